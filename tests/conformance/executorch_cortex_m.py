"""ExecuTorch's Cortex-M flow: where it puts each op, and a .pte run on its reference kernels."""

import copy
import operator
from unittest import mock

import torch
from executorch.backends.cortex_m.edge_compile_config import cortex_m_edge_compile_config
from executorch.backends.cortex_m.passes.cortex_m_pass_manager import CortexMPassManager
from executorch.backends.cortex_m.passes.scratch_buffer_sizes import required_cmsis_nn_buffer_sizes
from executorch.backends.cortex_m.quantizer.quantizer import CortexMQuantizer
from executorch.backends.cortex_m.target_config import CortexMTargetConfig
from executorch.exir import schema, to_edge
from executorch.exir._serialize._program import deserialize_pte_binary, serialize_pte_binary
from executorch.exir.dialects._ops import ops as exir_ops
from executorch.exir.tensor import get_scalar_type
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def lowered(case):
    """The flow wants images channels-last. Each node is marked with the imported op that it came from."""
    sample = tuple(x.to(memory_format=torch.channels_last) if x.dim() == 4 else x for x in case.calibration[0])
    exported = torch.export.export(copy.deepcopy(case.module), sample)
    module = exported.module(check_guards=False)
    for node in module.graph.nodes:
        node.meta["custom"] = {"origin": node.name}
    module = prepare_pt2e(module, CortexMQuantizer())
    with torch.no_grad():
        module(*sample)
    edge = to_edge(torch.export.export(convert_pt2e(module), sample), compile_config=cortex_m_edge_compile_config())
    edge._edge_programs["forward"] = CortexMPassManager(edge.exported_program()).transform()
    return exported, edge


def ops_in_float(case):
    """The imported ops' names, and those of which a part computes in float."""
    exported, edge = lowered(case)
    in_float = set()
    for node in edge.exported_program().graph.nodes:
        if node.op != "call_function" or node.target is operator.getitem or "quantize_per" in str(node.target):
            continue
        if any(value.is_floating_point() for value in torch.utils._pytree.tree_leaves(node.meta.get("val", []))):
            in_float.add(node.meta.get("custom", {}).get("origin"))
    return [node.name for node in exported.graph.nodes if node.op == "call_function"], in_float


def _kernel_calls(plan):
    for instruction in plan.chains[0].instructions:
        if isinstance(call := instruction.instr_args, schema.KernelCall):
            yield plan.operators[call.op_index], call


def _with_ties_as_in_cmsis(found, codes, kernel, stride, padding, ceil_mode, *_):
    """The reference averages in float, so only an exact tie may differ from CMSIS-NN, which takes it away from zero."""
    exact = torch.nn.functional.avg_pool2d(codes.double(), kernel, stride, padding, ceil_mode, count_include_pad=False)
    return torch.where(exact.frac().abs() == 0.5, (exact + exact.sign() / 2).to(torch.int8), found)


def _integer_conv2d(*tensors, **window):
    """The references call this on int32, which PyTorch cannot dilate. Doubles hold those sums exactly."""
    return torch.conv2d(*(tensor.double() for tensor in tensors), **window).to(torch.int32)


class ReferenceRun:
    """Runs each step in Python, on tensors that lie in one arena as the plan says."""

    def __init__(self, file, core="cortex-m55"):
        self.program = deserialize_pte_binary(file.read_bytes()).program
        self.plan, self.backend = self.program.execution_plan[0], CortexMTargetConfig.from_target_string(core).backend
        self.arena = torch.zeros(self.plan.non_const_buffer_sizes[1], dtype=torch.uint8)

    def value(self, slot):
        held = self.plan.values[slot].val
        if isinstance(held, schema.Tensor):
            return self.tensor(held)
        if isinstance(held, schema.IntList | schema.TensorList | schema.OptionalTensorList):
            return [None if item < 0 else self.value(item) for item in held.items]
        return next(iter(vars(held).values()), None)

    def tensor(self, held):
        dtype, in_memory = get_scalar_type(held.scalar_type), [held.sizes[axis] for axis in held.dim_order]
        if held.allocation_info:
            stored = self.arena[held.allocation_info.memory_offset :]
        else:
            stored = torch.frombuffer(
                bytearray(self.program.constant_buffer[held.data_buffer_idx].storage), dtype=torch.uint8
            )
        tensor = stored[: torch.Size(in_memory).numel() * dtype.itemsize].view(dtype).view(in_memory)
        return tensor.permute([list(held.dim_order).index(axis) for axis in range(len(in_memory))])

    def check_scratch(self, name, arguments, result):
        graph = torch.fx.Graph()

        def node_of(value):
            node = graph.placeholder("tensor")
            node.meta["val"] = value
            return node

        nodes = tuple(node_of(value) if isinstance(value, torch.Tensor) else value for value in arguments)
        call = graph.call_function(getattr(exir_ops.edge.cortex_m, name).default, nodes)
        call.meta["val"] = result
        sizes = required_cmsis_nn_buffer_sizes(call, self.backend) or []
        assert sizes == [scratch.numel() for scratch in arguments[len(arguments) - len(sizes) :]], name

    def step(self, kernel, call):
        """Gives what the kernel has computed, and the tensors that this belongs in."""
        library, name = kernel.name.split("::")
        values = [self.value(slot) for slot in call.args]
        results = values[-1] if isinstance(values[-1], list) else [values[-1]]
        if library == "dim_order_ops":
            return [values[0].clone()], results
        op = getattr(getattr(getattr(torch.ops, library), name), kernel.overload)
        parameters = op._schema.arguments
        pairs = [
            (each, get_scalar_type(schema.ScalarType(value)) if "dtype" in each.name and value is not None else value)
            for each, value in zip(parameters, values, strict=False)
        ]
        positional = [value for each, value in pairs if not each.kwarg_only]
        if library == "cortex_m":
            self.check_scratch(name, positional, results[0])
        if library != "aten":
            found = getattr(getattr(torch.ops, library), name).default(*positional)
            return [_with_ties_as_in_cmsis(found, *positional) if name == "quantized_avg_pool2d" else found], results
        named = {each.name: value.clone() if each.is_out else value for each, value in pairs if each.kwarg_only}
        found = op(*positional, **named)
        return found if isinstance(found, tuple) else [found], results

    @mock.patch("torch.nn.functional.conv2d", _integer_conv2d)
    def run(self, inputs):
        for slot, given in zip(self.plan.inputs, inputs, strict=True):
            self.value(slot).copy_(given)
        for kernel, call in _kernel_calls(self.plan):
            for value, result in zip(*self.step(kernel, call), strict=True):
                result.copy_(value)
        return [self.value(slot).clone().numpy() for slot in self.plan.outputs]


# Arm's prebuilt firmware has these kernels as they were before ExecuTorch 1.5. The arguments that they lack, counted
# back from the result:
_NEWER_ARGUMENTS = {
    "quantized_conv2d": [1],
    "quantized_depthwise_conv2d": [1],
    "quantized_avg_pool2d": [1, 5],
    "quantized_add": [1, 2],
}


def for_older_kernels(file):
    """The same program, with the arguments that the prebuilt firmware's kernels take."""
    stored = deserialize_pte_binary(file.read_bytes())
    for kernel, call in _kernel_calls(stored.program.execution_plan[0]):
        newer = [len(call.args) - 2 - back for back in _NEWER_ARGUMENTS.get(kernel.name.split("::")[1], [])]
        call.args = [slot for index, slot in enumerate(call.args) if index not in newer]
    file.write_bytes(bytes(serialize_pte_binary(stored)))
