"""LiteRT's reference kernels as the judge of files that other converters wrote, and a writer of small such files."""

import faulthandler
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.conformance.harness import arrays_in, cli, relative_error

CALLS = 3
TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "int8": schema.TensorType.INT8,
    "uint8": schema.TensorType.UINT8,
    "int16": schema.TensorType.INT16,
    "int32": schema.TensorType.INT32,
    "int64": schema.TensorType.INT64,
    "resource": schema.TensorType.RESOURCE,
}


def noise(shape, dtype, rng):
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def _calls_in_litert(content):
    judge = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    judge.allocate_tensors()
    rng = np.random.default_rng(0)
    inputs = [noise((CALLS, *each["shape"]), each["dtype"], rng) for each in judge.get_input_details()]
    outputs = []
    for call in range(CALLS):
        for each, stack in zip(judge.get_input_details(), inputs, strict=True):
            judge.set_tensor(each["index"], stack[call])
        judge.invoke()
        outputs.append([judge.get_tensor(each["index"]) for each in judge.get_output_details()])
    return inputs, [np.stack(each) for each in zip(*outputs, strict=True)]


def assert_equals_litert(file, folder, content=None):
    """Over consecutive calls. Codes must be equal, and floats within 1e-4. LiteRT gets `content` if that is given.

    It runs in a child, since it aborts on some files. That, like a refusal, is a RuntimeError.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), faulthandler.disable) as child:
        inputs, outputs = child.submit(_calls_in_litert, content or file.read_bytes()).result()
    np.savez(folder / "in.npz", *inputs)
    cli("run", file, "--sequence", "--input", folder / "in.npz", "--output", folder / "out.npz")
    for ours, theirs in zip(arrays_in(folder / "out.npz"), outputs, strict=True):
        error = relative_error(ours, theirs)
        assert error <= (1e-4 if theirs.dtype.kind == "f" else 0), f"{error}, in {np.mean(ours != theirs):.1%}"


class File:
    """Each method gives the index of what it adds."""

    def __init__(self):
        self.model = schema.ModelT()
        self.model.version, self.model.buffers = 3, [schema.BufferT()]
        self.model.operatorCodes, self.model.subgraphs = [], []
        self.rng = np.random.default_rng(1)
        self.subgraph()

    def subgraph(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs, self.graph.outputs = [], [], [], []
        self.model.subgraphs.append(self.graph)
        return len(self.model.subgraphs) - 1

    def tensor(self, dtype, shape, scale=None, zero=0, axis=0, variable=False):
        tensor = schema.TensorT()
        tensor.name, tensor.type, tensor.shape = f"t{len(self.graph.tensors)}", TYPES[dtype], list(shape)
        tensor.isVariable = variable
        if scale is not None and dtype != "float32":
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(scale).tolist()
            tensor.quantization.zeroPoint = [zero] * np.size(scale)
            tensor.quantization.quantizedDimension = axis
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *arguments):
        self.graph.inputs.append(self.tensor(*arguments))
        return self.graph.inputs[-1]

    def output(self, *arguments):
        self.graph.outputs.append(self.tensor(*arguments))
        return self.graph.outputs[-1]

    def constant(self, values, *quantization, **more):
        values = np.asarray(values, getattr(values, "dtype", np.int32))
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(values.tobytes(), np.uint8)
        self.model.buffers.append(buffer)
        index = self.tensor(values.dtype.name, values.shape, *quantization, **more)
        self.graph.tensors[index].buffer = len(self.model.buffers) - 1
        return index

    def random(self, dtype, shape, *quantization, **more):
        values = noise(shape, dtype, self.rng)
        return self.constant(np.maximum(values, -127) if dtype == "int8" else values, *quantization, **more)

    def add(self, name, inputs, outputs, options=None, version=1, **fields):
        code = schema.OperatorCodeT()
        code.builtinCode, code.version = getattr(schema.BuiltinOperator, name), version
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        self.model.operatorCodes.append(code)
        op = schema.OperatorT()
        op.opcodeIndex, op.inputs, op.outputs = len(self.model.operatorCodes) - 1, inputs, outputs
        if options:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            op.builtinOptions = getattr(schema, f"{options}OptionsT")()
            for field, value in fields.items():
                assert hasattr(op.builtinOptions, field)
                setattr(op.builtinOptions, field, value)
        self.graph.operators.append(op)


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
