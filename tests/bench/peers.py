"""Times one peer on one model, and prints the seconds. Each run is a process of its own."""

import importlib
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import flatbuffers
import numpy as np
import torch

from tests.bench.models import module_of

THREADS = int(os.environ["DELEGRAPH_THREADS"])


def median_seconds(work, count):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(count))


def to_neutron(program, samples, stack):
    from tests.conformance.executorch_delegates import stand_in_for_converted
    from tests.conformance.neutron_judges import neutron_pipeline

    nxp = neutron_pipeline()
    backend = "executorch.backends.nxp.nxp_backend"
    converter = stack.enter_context(mock.patch(f"{backend}.NeutronConverterManager"))
    converter.return_value.convert = lambda tflite, *_: stand_in_for_converted(tflite, 0)
    stack.enter_context(mock.patch(f"{backend}.NeutronMap")).return_value.get_neutron_to_edge_map.return_value = {}
    shapes = [tuple(tensor.shape) for tensor in samples[0]]
    # Its pipeline starts by exporting the model, which is done already.
    exports = iter([program])
    export = torch.export.export
    stack.enter_context(mock.patch("torch.export.export", lambda *a, **k: next(exports, None) or export(*a, **k)))
    return nxp.to_quantized_edge_program(torch.nn.Identity(), shapes, get_calibration_inputs_fn=lambda _: samples)


def to_ethos(program, samples, stack, target):
    from executorch.backends.arm.ethosu.backend import EthosUBackend
    from executorch.backends.arm.quantizer import get_symmetric_quantization_config
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    from tests.conformance.executorch_arm import arm_backend

    def skip_vela(tosa, *_, **__):
        return SimpleNamespace(processed_bytes=tosa, external_blocks=[])

    stack.enter_context(mock.patch.object(EthosUBackend, "_compile_tosa_flatbuffer", skip_vela))
    quantizer, partitioner = arm_backend(target)
    module = prepare_pt2e(program.module(check_guards=False), quantizer.set_global(get_symmetric_quantization_config()))
    with torch.no_grad():
        for sample in samples:
            module(*sample)
    quantized = torch.export.export(convert_pt2e(module), samples[0], strict=True)
    config = EdgeCompileConfig(_check_ir_validity=False)
    return to_edge_transform_and_lower(quantized, partitioner=[partitioner], compile_config=config)


def executorch(folder, target):
    def seconds(module, samples):
        program = torch.export.export(module, samples[0], strict=True)

        def lower():
            with ExitStack() as stack:
                arguments = program, samples, stack
                manager = to_neutron(*arguments) if target == "imxrt700" else to_ethos(*arguments, target)
                assert manager.to_executorch().buffer

        return median_seconds(lower, 1)

    # Q and DQ on the CPU need these kernels, which register with the runtime.
    for package in "executorch.runtime", "executorch.kernels.quantized":
        importlib.import_module(package)
    # A tiny model first, so that what ExecuTorch imports on first use is not counted.
    seconds(torch.nn.Conv2d(8, 8, 1).eval(), [(torch.randn(1, 8, 4, 4),)])
    samples = [(torch.from_numpy(sample),) for sample in np.load(Path(folder) / "samples.npy")]
    return seconds(module_of(Path(folder).name), samples)


def eager(folder):
    module, sample = module_of(Path(folder).name), torch.from_numpy(np.load(Path(folder) / "samples.npy")[0])
    with torch.inference_mode():
        return median_seconds(lambda: module(sample), 41)


def with_fused_activations(file):
    """XNNPACK leaves a lone int8 ReLU to slower kernels. Google's own converter would have fused it."""
    from ai_edge_litert import schema_py_generated as tflite

    model = tflite.ModelT.InitFromPackedBuf(Path(file).read_bytes(), 0)
    graph, kinds = model.subgraphs[0], tflite.BuiltinOperator
    fusable = {kinds.RELU: tflite.ActivationFunctionType.RELU, kinds.RELU6: tflite.ActivationFunctionType.RELU6}
    producers = {operator.outputs[0]: operator for operator in graph.operators}
    for operator in list(graph.operators):
        activation = fusable.get(model.operatorCodes[operator.opcodeIndex].builtinCode)
        layer = producers.get(operator.inputs[0])
        if activation and layer and hasattr(layer.builtinOptions, "fusedActivationFunction"):
            layer.builtinOptions.fusedActivationFunction, layer.outputs = activation, operator.outputs
            graph.operators.remove(operator)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def litert_interpreter(file, fast):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=with_fused_activations(file) if fast else Path(file).read_bytes(),
        experimental_op_resolver_type=OpResolverType.AUTO if fast else OpResolverType.BUILTIN_REF,
        num_threads=THREADS,
    )
    interpreter.allocate_tensors()
    assert any(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details()) == fast
    (given,) = interpreter.get_input_details()
    interpreter.set_tensor(given["index"], np.random.default_rng(0).integers(-128, 128, given["shape"], np.int8))
    return interpreter


def litert_reference(file):
    return median_seconds(litert_interpreter(file, fast=False).invoke, 1)


def xnnpack_in_turns(file, timings):
    """Delegraph's seconds, then XNNPACK's. A shared machine's speed changes within a second, so the turns are short."""
    interpreter = litert_interpreter(file, fast=True)
    mine, theirs = [], []
    pipe = subprocess.PIPE
    with subprocess.Popen([timings, "turns", file], stdin=pipe, stdout=pipe, bufsize=0) as ours:
        for _ in range(40):
            # Each side's threads spin for a while after its turn.
            time.sleep(0.05)
            ours.stdin.write(b"\n")
            mine.append(float(ours.stdout.readline()))
            time.sleep(0.05)
            theirs.append(median_seconds(interpreter.invoke, 15))
    return f"{statistics.median(mine)} {statistics.median(theirs)}"


def tosa_reference(file):
    from collections import defaultdict

    from tests.conformance.tosa_judge import run_reference

    inputs = defaultdict(lambda: np.random.default_rng(0).integers(-128, 128, (1, 3, 224, 224), np.int8))
    return median_seconds(lambda: run_reference(Path(file).read_bytes(), inputs), 1)


if __name__ == "__main__":
    torch.set_num_threads(THREADS)
    peers = {peer.__name__: peer for peer in (executorch, eager, litert_reference, xnnpack_in_turns, tosa_reference)}
    print(f"\n{peers[sys.argv[1]](*sys.argv[2:])}")
