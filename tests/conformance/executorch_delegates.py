"""ExecuTorch's programs with delegates, its reader, and its code that makes payloads."""

import importlib
import shutil
from pathlib import Path
from unittest import mock

import flatbuffers
import numpy as np
import torch
from ai_edge_litert import schema_py_generated as tflite

from tests.conformance.executorch_arm import _quantized, arm_backend
from tests.conformance.neutron_judges import neutron_pipeline


def delegated_program(case, target):
    from executorch.backends.arm import quantizer as quantizers
    from executorch.backends.arm import vgf
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower

    if target == "vgf":
        spec = vgf.VgfCompileSpec()
        quantizer, partitioner = quantizers.VgfQuantizer(spec), vgf.VgfPartitioner(spec)
    else:
        quantizer, partitioner = arm_backend(target)
    module = _quantized(case, quantizer, "int16" in target) if quantizer else case.module
    # The partitioner took its specs before the quantizer added to them.
    partitioner = type(partitioner)(quantizer.compile_spec) if quantizer else partitioner
    program = torch.export.export(module, case.calibration[0], strict=True)
    config = EdgeCompileConfig(_check_ir_validity=False)
    return to_edge_transform_and_lower(program, partitioner=[partitioner], compile_config=config).to_executorch().buffer


def deserialized(file):
    from executorch.exir._serialize._program import deserialize_pte_binary

    return deserialize_pte_binary(file).program


def delegate_calls(file):
    """In running order: each call's backend, specs and argument types; and its payload."""
    from executorch.exir.schema import DelegateCall

    program = deserialized(file)
    plan = program.execution_plan[0]
    calls, payloads = [], []
    for call in (instruction.instr_args for instruction in plan.chains[0].instructions):
        if isinstance(call, DelegateCall):
            delegate, tensors = plan.delegates[call.delegate_index], [plan.values[slot].val for slot in call.args]
            specs = [(spec.key, bytes(spec.value).decode()) for spec in delegate.compile_specs]
            calls.append((delegate.id, specs, [(t.scalar_type.name, t.sizes, t.dim_order) for t in tensors]))
            payloads.append(bytes(program.backend_delegate_data[delegate.processed.index].data))
    return calls, payloads


def loaded_in_executorch(file, method="forward"):
    from executorch.runtime import Runtime, Verification

    # Its kernels register with the runtime, so it comes second.
    importlib.import_module("executorch.kernels.quantized")

    return Runtime.get().load_program(file, verification=Verification.InternalConsistency).load_method(method)


def run_in_executorch(file, inputs, method="forward", times=1):
    loaded = loaded_in_executorch(file, method)
    runs = [[output.clone() for output in loaded.execute([tensor.clone() for tensor in inputs])] for _ in range(times)]
    return runs[-1]


def ethos_payload(vela_output):
    from executorch.backends.arm import arm_vela

    def hand_over(arguments):
        folder = Path(arguments[0].removeprefix("--output-dir="))
        folder.mkdir()
        shutil.copy(vela_output, folder / "out_vela.npz")

    with mock.patch.object(arm_vela.vela, "main", hand_over):
        return arm_vela.vela_compile(b"", []).processed_bytes


def stand_in_for_converted(partition, version):
    """The partition as one NeutronGraph, with its inputs and outputs in reverse. Its last blob is the partition."""
    model = tflite.ModelT.InitFromPackedBuf(partition, 0)
    graph = model.subgraphs[0]

    def add_tensor(data):
        buffer, tensor = tflite.BufferT(), tflite.TensorT()
        buffer.data = data
        tensor.type, tensor.buffer, tensor.name = (
            tflite.TensorType.UINT8,
            len(model.buffers),
            f"blob{len(graph.tensors)}",
        )
        tensor.shape = [1 if data is None else len(data)]
        model.buffers.append(buffer)
        graph.tensors.append(tensor)
        return len(graph.tensors) - 1

    microcode = np.array([0x64434D6E, 0, 0, 0, 0, 0, 60, 21, 0, 4096, 0, 0, 0, 0, 0], "<u4").view(np.uint8)
    blobs = [microcode, np.arange(21, dtype=np.uint8), np.frombuffer(partition, np.uint8)]
    kind, node = tflite.OperatorCodeT(), tflite.OperatorT()
    kind.builtinCode = kind.deprecatedBuiltinCode = tflite.BuiltinOperator.CUSTOM
    kind.customCode = "NeutronGraph"
    node.inputs = [*graph.inputs[::-1], *map(add_tensor, blobs)]
    node.outputs = [*graph.outputs[::-1], *(add_tensor(None) for _ in range(1 + 2 * version))]
    model.operatorCodes, graph.operators = [kind], [node]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def neutron_payload(converted):
    neutron_pipeline()
    from executorch.backends.nxp.nxp_backend import DataFormat, PayloadComposer

    graph = tflite.ModelT.InitFromPackedBuf(converted, 0).subgraphs[0]
    formats = {
        side: {graph.tensors[index].name.decode(): DataFormat.FORMATLESS for index in indices}
        for side, indices in (("inputs", graph.inputs), ("outputs", graph.outputs))
    }
    return PayloadComposer().get_binary_payload(formats, converted)
