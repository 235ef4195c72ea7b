"""Our Cortex-M programs, against ExecuTorch's flow, its reference kernels, and CMSIS-NN itself in Arm's firmware."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tests.conformance.answers import remembered
from tests.conformance.executorch_cortex_m import ReferenceRun, for_older_kernels, lowered, ops_in_float
from tests.conformance.firmware_judge import run_firmware
from tests.conformance.harness import Case, arrays_in, cli, flatten
from tests.conformance.models import Function
from tests.conformance.test_arm import U55, quick_for

M55 = "cortex-m55"
NETWORKS = ["ds_cnn", "resnet8", "mobilenet_v1", "autoencoder", "mobilenet_v2", "mobilenet_v3_small", "resnet18"]
NETWORKS += ["squeezenet1_1", "mnasnet0_5", "efficientnet_b0", "regnet_y_400mf", "unet"]
SHUFFLED = "shufflenet_v2_x0_5"
MAP = (1, 8, 9, 10)


def one(layer, *shapes):
    return lambda: layer if isinstance(layer, nn.Module) else Function(layer), shapes or [MAP]


def after(function, layer=None):
    return lambda: Function(lambda x, first: function(first(x)), layer or nn.Conv2d(8, 8, 3, padding=1)), [MAP]


# Arm's firmware has the kernels of these.
IN_FIRMWARE = {
    "convolution": one(nn.Sequential(nn.Conv2d(8, 6, (3, 2), (2, 1), (1, 0), (2, 1)), nn.Hardtanh(-0.3, 0.5))),
    "pointwise": one(nn.Conv2d(8, 20, 1, 2, bias=False)),
    "grouped": one(nn.Conv2d(8, 6, 3, groups=2)),
    "depthwise": one(nn.Conv2d(8, 8, 3, 2, 1, groups=8)),
    "multiplied": one(nn.Conv2d(8, 16, 5, padding=2, groups=8)),
    "one_channel": one(nn.Conv2d(1, 12, 3), (1, 1, 9, 10)),
    "batched_depthwise": one(nn.Conv2d(8, 8, 3, groups=8), (2, 8, 5, 6)),
    "row": one(nn.Conv1d(8, 6, 3, 2, 1), (1, 8, 20)),
    "one_pixel_row": one(nn.Conv1d(8, 6, 3, padding=1), (1, 8, 1)),
    "linear": one(nn.Sequential(nn.Linear(10, 33), nn.ReLU(), nn.Linear(33, 5, bias=False))),
    "sums": one(lambda x, y: torch.sub(x + y, y * x, alpha=0.5), MAP, MAP),
    "by_channel": one(lambda x, y: (y + x) * y, MAP, (1, 8, 1, 1)),
    "extremes": one(lambda x, y: torch.minimum(x, y).maximum(y.flip(1)), MAP, MAP),
    "joined": after(
        lambda x: (
            torch.cat([x[:, 2:5], x], 1)[:, :, 1:].mean((2, 3), keepdim=True) * x[:, :1, :1, :1].repeat(1, 11, 1, 1)
        )
    ),
    "moves": after(lambda x: x.permute(0, 2, 3, 1).flatten(1, 2).transpose(1, 2)),
    "average": after(lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)),
    "softmax": after(lambda x: (4 * x).softmax(-1) + x.softmax(1)),
}
OTHERS = {
    "transposed": one(nn.ConvTranspose2d(8, 5, 4, 2, 1)),
    "wide_transposed": one(nn.ConvTranspose2d(24, 5, 3, 2), (1, 24, 4, 5)),
    "max_pool": after(lambda x: F.max_pool2d(x, 3, 2, 1)),
    "padded": after(lambda x: F.pad(x, (1, 2, 0, 3), value=0.5)),
    "tables": after(lambda x: F.gelu(x).tanh().sigmoid().sqrt() + F.hardswish(x) + F.silu(x)),
    "sum_and_relu": one(lambda x, y: (x + y).clamp(0.2, 2), MAP, MAP),
    "quotient": one(lambda x, y: x / y.sigmoid(), MAP, MAP),
    "product": one(lambda x, y: x @ y, (2, 3, 5, 20), (2, 3, 20, 7)),
    "in_float": after(lambda x: F.max_pool2d(F.leaky_relu(x), 2, dilation=2).relu()),
    "overhanging_pool": after(lambda x: F.max_pool2d(x, 3, 2, (0, 1), ceil_mode=True)),
}
KERNELS = IN_FIRMWARE | OTHERS


def kernel_case(name, folder):
    return Case(name, folder, KERNELS[name])


def placements(case):
    """The ops that do any work, those that we leave in float, and those that ExecuTorch does."""
    calls, theirs = remembered(ops_in_float, case)
    assert calls == [name for name, _ in case.calls], "both compilers are given the same ops"
    ops = case.explain(M55)["cpu"]
    ours = {origin for op in ops if op["reasons"][0]["rule"] == "float-kernel" for origin in op["origins"]}
    placed = {origin for op in ops for origin in op["origins"]} & set(calls)
    assert None not in theirs
    return placed, ours & placed, theirs & placed


@pytest.mark.parametrize("name", quick_for(NETWORKS, "ds_cnn"))
def test_ops_run_in_int8_where_executorchs_do(case, record_property):
    placed, ours, theirs = placements(case)
    record_property("same side", f"{len(placed) - len(ours ^ theirs)} of {len(placed)}")
    assert len(ours ^ theirs) <= 0.02 * len(placed), (ours - theirs, theirs - ours)


@pytest.mark.parametrize("name", [SHUFFLED])
def test_we_keep_int8_where_executorch_loses_the_channels_last_order(case, record_property):
    """It leaves a convolution in float unless its operand happens to lie channels-last. We reorder the operand."""
    placed, ours, theirs = placements(case)
    record_property("in float", f"ours {len(ours)}, theirs {len(theirs)}, of {len(placed)}")
    assert ours < theirs


def assert_references_agree(case, core, *flags):
    folder, _ = case.compile(core, *flags)
    found = ReferenceRun(folder / "model.pte", core).run(case.evaluation[0])
    for theirs, simulated in zip(found, case.simulate(core, *flags), strict=True):
        np.testing.assert_array_equal(theirs, simulated, strict=True)


@pytest.mark.parametrize("core", [M55, "cortex-m4"])
@pytest.mark.parametrize("name", quick_for([name for name in KERNELS if name != "softmax"], "convolution"))
def test_a_kernel_equals_its_reference(name, core, tmp_path):
    assert_references_agree(kernel_case(name, tmp_path), core)


def test_softmax_is_within_a_code_of_its_reference(tmp_path):
    """The reference computes in float. CMSIS-NN itself is matched exactly, below."""
    case = Case("softmax", tmp_path, after(lambda x: x.softmax(-1)))
    (theirs,) = ReferenceRun(case.compile(M55)[0] / "model.pte").run(case.evaluation[0])
    assert np.abs(theirs - case.simulate(M55)[0]).max() <= 1 / 256


@pytest.mark.parametrize("name", [*NETWORKS, SHUFFLED])
def test_a_network_equals_the_references(case):
    assert_references_agree(case, M55)


def assert_cmsis_agrees(case, target, *flags):
    folder, report = case.compile(target, *flags, vendor="require")
    for_older_kernels(folder / "model.pte")
    expected = case.simulate(target, *flags)
    inputs = [
        x.permute(given["dim_order"]).contiguous().numpy()
        for x, given in zip(case.evaluation[0], report["inputs"], strict=True)
    ]
    in_memory = [y.transpose(given["dim_order"]).ravel() for y, given in zip(expected, report["outputs"], strict=True)]
    found, _ = run_firmware(folder, inputs, sum(array.nbytes for array in expected))
    np.testing.assert_array_equal(np.frombuffer(found, np.float32), np.concatenate(in_memory))
    return report


@pytest.mark.parametrize("name", quick_for(IN_FIRMWARE, "average"))
def test_a_kernel_equals_cmsis(name, tmp_path):
    assert_cmsis_agrees(kernel_case(name, tmp_path), M55)


@pytest.mark.parametrize("name", ["ds_cnn", "resnet8", "mobilenet_v1", "autoencoder"])
def test_a_network_equals_cmsis(case):
    assert_cmsis_agrees(case, M55)


def test_channels_last_edges_need_no_transpose(tmp_path):
    edges = "--remedy", "channels-last-input", "--remedy", "channels-last-output"
    report = assert_cmsis_agrees(kernel_case("depthwise", tmp_path), M55, *edges)
    assert "cortex_m::transpose.out" not in report["memory"]["kernels"]


@pytest.mark.parametrize("name", ["resnet8"])
def test_kernels_run_beside_an_ethos(case):
    pins = "--cpu", "conv2d_3", "--cpu", "op:linear", "--cpu", "add"
    report = assert_cmsis_agrees(case, U55, "--set", "cpu_kernels=cortex-m", *pins)
    assert report["partitions"] and all(kernel.startswith("cortex_m::") for kernel in report["memory"]["kernels"])


@pytest.mark.parametrize("name", ["resnet8", "mobilenet_v1"])
def test_we_run_executorchs_program(case, tmp_path):
    (tmp_path / "theirs.pte").write_bytes(lowered(case)[1].to_executorch().buffer)
    cli("run", tmp_path / "theirs.pte", "--input", case.input(), "--output", tmp_path / "out.npz")
    for_older_kernels(tmp_path / "theirs.pte")
    (tmp_path / "theirs.pte").rename(tmp_path / "model.pte")
    (ours,) = arrays_in(tmp_path / "out.npz")
    found, _ = run_firmware(tmp_path, [flatten(case.evaluation[0])[0].transpose(0, 2, 3, 1).copy()], ours.nbytes)
    np.testing.assert_array_equal(np.frombuffer(found, np.float32), ours.ravel())
