"""TFLite files that other converters wrote open, and run as LiteRT's reference kernels do."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.conformance.harness import cli, outcome_of
from tests.conformance.tflite_judge import File, assert_equals_litert, packed

quick = pytest.mark.quick
IMAGE = (1, 6, 6, 4)
STRIDES = {"strideH": 2, "strideW": 2}
# Checkouts of mlcommons/tiny and tensorflow/tflite-micro, or any other folders of files.
FOLDERS = [Path(name) for name in os.environ.get("DELEGRAPH_TFLITE_FOLDERS", "").split(os.pathsep) if name]
REAL_FILES = sorted(file for folder in FOLDERS for file in folder.rglob("*.tflite"))


def codes(dtype, reach):
    """A scale and a zero point for about ±reach."""
    return reach / (32768 if dtype == "int16" else 128), {"int8": -5, "uint8": 120}.get(dtype, 0)


def fractions(dtype, signed):
    if dtype == "int16":
        return 1 / 32768, 0
    return (1 / 128 if signed else 1 / 256), (0 if signed else -128) + (128 if dtype == "uint8" else 0)


def weighted(name, options, weight, result, axis=0, bias="int64", **fields):
    def build(file, dtype):
        x = file.input(dtype, IMAGE, *codes(dtype, 2.1))
        scales = np.linspace(0.002, 0.004, weight[axis]).astype(np.float32)
        if dtype == "uint8" or name == "FULLY_CONNECTED":
            scales = scales[0]
        kind = dtype if dtype in {"uint8", "float32"} else "int8"
        w = file.random(kind, weight, scales, 131 if dtype == "uint8" else 0, axis=axis)
        offsets = file.rng.integers(-999, 999, weight[axis]).astype(
            {"float32": dtype, "int16": bias}.get(dtype, "int32")
        )
        operands = [x, w, file.constant(offsets, scales * np.float32(codes(dtype, 2.1)[0]))]
        if name == "TRANSPOSE_CONV":
            operands = [file.constant(result), w, x, operands[2]]
        file.add(name, operands, [file.output(dtype, result, *codes(dtype, 5.3))], options, **fields)

    return build


def unary(name, result=IMAGE, lists=(), options=None, scale="same", **fields):
    def build(file, dtype):
        stated = {"same": codes(dtype, 7.3), "other": codes(dtype, 5.1)}.get(scale) or fractions(
            dtype, scale == "signed"
        )
        x = file.input(dtype, IMAGE, *codes(dtype, 7.3))
        file.add(name, [x, *map(file.constant, lists)], [file.output(dtype, result, *stated)], options, **fields)

    return build


def binary(name, options, **fields):
    def build(file, dtype):
        operands = [file.input(dtype, IMAGE, *codes(dtype, 2.1)), file.input(dtype, IMAGE[-1:], *codes(dtype, 1.3))]
        file.add(name, operands, [file.output(dtype, IMAGE, *codes(dtype, 2.9))], options, **fields)

    return build


def apart_and_together(file, dtype):
    def made(*shape):
        return file.output(dtype, shape, *codes(dtype, 1))

    x, halves, rows = (
        file.input(dtype, IMAGE, *codes(dtype, 1)),
        [made(1, 6, 6, 2), made(1, 6, 6, 2)],
        [made(1, 6, 6), made(1, 6, 6)],
    )
    file.add("SPLIT", [file.constant(3), x], halves, "Split", numSplits=2)
    file.add(
        "SPLIT_V",
        [x, file.constant([1, -1]), file.constant(1)],
        [made(1, 1, 6, 4), made(1, 5, 6, 4)],
        "SplitV",
        numSplits=2,
    )
    file.add("UNPACK", halves[:1], rows, "Unpack", num=2, axis=-1)
    file.add("PACK", rows, [made(1, 2, 6, 6)], "Pack", valuesCount=2, axis=1)
    file.add("CONCATENATION", halves[::-1], [made(1, 12, 6, 2)], "Concatenation", axis=1)
    file.add("GATHER", [x, file.constant([[5, 0]])], [made(1, 6, 1, 2, 4)], "Gather", axis=2)


POOL = {"options": "Pool2D", "filterHeight": 3, "filterWidth": 2, **STRIDES}
CASES = {
    "conv": weighted("CONV_2D", "Conv2D", (5, 3, 3, 4), (1, 3, 3, 5), fusedActivationFunction=1, **STRIDES),
    "conv_short_bias": weighted("CONV_2D", "Conv2D", (5, 3, 3, 4), (1, 3, 3, 5), bias="int32", **STRIDES),
    "depthwise": weighted(
        "DEPTHWISE_CONV_2D", "DepthwiseConv2D", (1, 3, 3, 4), (1, 3, 3, 4), 3, depthMultiplier=1, **STRIDES
    ),
    "transposed": weighted("TRANSPOSE_CONV", "TransposeConv", (5, 3, 3, 4), (1, 12, 12, 5), **STRIDES),
    "connected": weighted("FULLY_CONNECTED", "FullyConnected", (40, 4), (36, 40)),
    "add": binary("ADD", "Add", fusedActivationFunction=3),
    "sub": binary("SUB", "Sub"),
    "mul": binary("MUL", "Mul"),
    "average_pool": unary("AVERAGE_POOL_2D", (1, 3, 3, 4), **POOL),
    "max_pool": unary("MAX_POOL_2D", (1, 3, 3, 4), **POOL),
    "mean": unary("MEAN", (1, 4), [[1, 2]], "Reducer", "other"),
    "relu": unary("RELU", scale="other"),
    "leaky_relu": unary("LEAKY_RELU", options="LeakyRelu", scale="other", alpha=0.2),
    "softmax": unary("SOFTMAX", options="Softmax", scale="positive", beta=1.0),
    "logistic": unary("LOGISTIC", scale="positive"),
    "tanh": unary("TANH", scale="signed"),
    "pad": unary("PAD", (1, 9, 6, 5), [[[0, 0], [1, 2], [0, 0], [0, 1]]]),
    "strided_slice": unary(
        "STRIDED_SLICE",
        (1, 3, 2),
        [[0, -1, 2, 1], [1, 0, 3, 0], [1, -2, 1, 2]],
        "StridedSlice",
        endMask=0b1010,
        shrinkAxisMask=0b100,
    ),
    "ellipsis": unary(
        "STRIDED_SLICE",
        (1, 6, 6, 1, 2),
        [[0, 0, 1], [0, 0, 3], [1, 1, 1]],
        "StridedSlice",
        ellipsisMask=1,
        newAxisMask=2,
    ),
    "apart_and_together": apart_and_together,
}


def judged(file, folder):
    (folder / "model.tflite").write_bytes(packed(file.model))
    assert_equals_litert(folder / "model.tflite", folder)


@quick
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize("name", CASES)
def test_an_operator_equals_litert(name, dtype, tmp_path):
    file = File()
    CASES[name](file, dtype)
    judged(file, tmp_path)


@quick
def test_numbers_equal_litert(tmp_path):
    file = File()
    x, whole = file.input("int16", (9,)), file.tensor("int32", (9,))
    file.add("CAST", [x], [whole])
    file.add("DIV", [whole, file.constant([-7])], [file.output("int32", (9,))], "Div")
    file.add(
        "ARG_MAX", [whole, file.constant(0)], [file.output("int32", ())], "ArgMax", outputType=schema.TensorType.INT32
    )
    judged(file, tmp_path)


@quick
@pytest.mark.parametrize("asymmetric", [False, True])
def test_a_hybrid_layer_equals_litert(asymmetric, tmp_path):
    file = File()
    operands = [file.input("float32", (3, 16)), file.random("int8", (8, 16), 0.01), file.random("float32", (8,))]
    file.add(
        "FULLY_CONNECTED",
        operands,
        [file.output("float32", (3, 8))],
        "FullyConnected",
        asymmetricQuantizeInputs=asymmetric,
    )
    judged(file, tmp_path)


@quick
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_an_lstm_keeps_its_state_as_in_litert(dtype, tmp_path):
    file, real = File(), dtype == "float32"
    x = file.input(dtype, (2, 5, 3), 0.02, 3)
    weights = [file.random(dtype, (4, width), 0.004 + 0.001 * gate) for width in (3, 4) for gate in range(4)]
    biases = [
        file.constant(np.linspace(-2, 2, 4, dtype=dtype) if real else [-900, 5, 70, 4000], 1e-4) for _ in range(4)
    ]
    state = [
        file.tensor(dtype, (2, 4), 0.007, -4, variable=True),
        file.tensor(dtype if real else "int16", (2, 4), 2**-11, variable=True),
    ]
    operands = [x, *weights, -1, -1, -1, *biases, -1, -1, *state, -1, -1, -1, -1]
    result = file.output(dtype, (2, 5, 4), 0.007, -4)
    file.add(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        operands,
        [result],
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=4,
        cellClip=1.5,
    )
    if not real:
        file.graph.operators[0].intermediates = [file.tensor("int8", (0,), 0.007, -4) for _ in range(5)]
    judged(file, tmp_path)


@quick
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_an_svdf_keeps_its_state_as_in_litert(dtype, tmp_path):
    file, wide = File(), dtype if dtype == "float32" else "int16"
    operands = [
        file.input(dtype, (2, 5), 0.02, 3),
        file.random(dtype, (6, 5), 0.01),
        file.random(wide, (6, 2), 3e-5),
        -1,
    ]
    operands.append(file.tensor(wide, (2, 12), 1e-3, variable=True))
    file.add("SVDF", operands, [file.output(dtype, (2, 3), 0.1, -9)], "SVDF", rank=2, fusedActivationFunction=1)
    judged(file, tmp_path)


@quick
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_resource_variable_lasts_from_call_to_call(dtype, tmp_path):
    def handle():
        tensor = file.tensor("resource", ())
        file.add("VAR_HANDLE", [], [tensor], "VarHandle", sharedName="history")
        return tensor

    file = File()
    file.add("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    variable, past, kept = handle(), file.tensor(dtype, (4,), 0.1), file.tensor(dtype, (4,), 0.1)
    both = file.output(dtype, (6,), 0.1)
    file.add("READ_VARIABLE", [variable], [past])
    file.add("CONCATENATION", [past, file.input(dtype, (2,), 0.1)], [both], "Concatenation")
    file.add("SLICE", [both, file.constant([2]), file.constant([4])], [kept])
    file.add("ASSIGN_VARIABLE", [variable, kept], [])
    file.subgraph()
    file.add("ASSIGN_VARIABLE", [handle(), file.random(dtype, (4,), 0.1)], [])
    judged(file, tmp_path)


@quick
def test_an_operator_with_no_result_is_drawn_and_blocks_the_run(tmp_path):
    file, path = File(), tmp_path / "model.tflite"
    x = file.input("float32", (2,))
    file.add("HASHTABLE_IMPORT", [x], [])
    file.add("RELU", [x], [file.output("float32", (2,))])
    path.write_bytes(packed(file.model))
    assert "HASHTABLE_IMPORT" in cli("inspect", path, "--graph")
    assert "HASHTABLE_IMPORT" in outcome_of("run", path, "--output", tmp_path / "out.npz").stderr


def with_biases_along_their_axis(model):
    """LiteRT no longer loads what old converters wrote."""
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return packed(model)


def has_svdf_with_8_bit_state(model):
    graph = model.subgraphs[0]
    svdfs = [op for op in graph.operators if op.builtinOptionsType == schema.BuiltinOptions.SVDFOptions]
    return any(graph.tensors[op.inputs[4]].type == schema.TensorType.INT8 for op in svdfs)


@pytest.mark.parametrize("path", REAL_FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_real_file_opens_and_equals_litert(path, tmp_path):
    assert json.loads(cli("inspect", path, "--json"))
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    if any(code.customCode for code in model.operatorCodes):
        pytest.skip("it has custom operators")
    try:
        if has_svdf_with_8_bit_state(model):
            raise RuntimeError("it would read an 8-bit SVDF state as 16 bits")
        assert_equals_litert(path, tmp_path, content=with_biases_along_their_axis(model))
    except RuntimeError as refusal:
        cli("run", path, "--output", tmp_path / "out.npz")
        pytest.skip(f"it runs, but LiteRT refuses it: {refusal}")
