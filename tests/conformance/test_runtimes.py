"""Our programs for NPUs, in real runtimes. Each must give just what `simulate` does."""

import json
import math
import wave

import numpy as np
import pytest
from torch import nn

from tests.conformance.executorch_delegates import stand_in_for_converted
from tests.conformance.firmware_judge import run_firmware
from tests.conformance.harness import EXAMPLES, Case, arrays_in, cli, flatten
from tests.conformance.program_models import BRANCHES
from tests.conformance.stand_in_runtime import ethos_npu, neutron_npu, run_with_npu, vgf_npu
from tests.conformance.test_arm import U55, U85, quick_for
from tests.conformance.test_neutron import TARGET as NEUTRON
from tests.conformance.vgf_judge import run_vgf

EXAMPLE_MODELS = {file.stem: file for file in sorted(EXAMPLES.glob("*.pt2"))}
NPUS = [NEUTRON, U55, "ethos-u65-256", U85, "vgf"]
quick = pytest.mark.quick


def assert_equal(found, expected):
    for theirs, ours in zip(found, expected, strict=True):
        np.testing.assert_array_equal(theirs, ours, strict=True)


def assert_runtime_agrees(case, target, *flags):
    """Returns the number of partitions."""
    folder, report = case.compile(target, *flags, vendor="require")
    if target == NEUTRON:
        for file in (folder / partition["file"] for partition in report["partitions"]):
            file.with_stem(f"{file.stem}_converted").write_bytes(stand_in_for_converted(file.read_bytes(), 1))
        case.compile(target, *flags, "--converted", folder)
    npu = {NEUTRON: neutron_npu, "vgf": vgf_npu}.get(target, ethos_npu(folder))
    outputs, calls = run_with_npu(folder / "model.pte", case.evaluation[0], npu)
    assert_equal(flatten(outputs), case.simulate(target, *flags))
    assert calls == len(report["partitions"])
    return calls


@pytest.mark.parametrize("target", NPUS)
@pytest.mark.parametrize("name", ["mobilenet_v2"])
def test_executorch_runs_a_network(case, target):
    assert assert_runtime_agrees(case, target) == 1


@pytest.mark.parametrize("target", quick_for(NPUS, NEUTRON, U55))
def test_executorch_runs_several_partitions(target, tmp_path):
    assert assert_runtime_agrees(Case("branches", tmp_path, BRANCHES), target) > 1


@pytest.mark.parametrize("target", [U55, U85])
def test_executorch_runs_16_bit_partitions(target, tmp_path):
    assert assert_runtime_agrees(Case("branches", tmp_path, BRANCHES), target, "--set", "activations=int16") > 1


def exported_example(name, target, folder, *flags):
    """Its report, one sample, and what we simulate for that."""
    (samples,) = EXAMPLES.glob(f"{name}_calibration.*")
    recipe = EXAMPLE_MODELS[name], "--target", target, "--calibration", samples, *flags
    cli("compile", *recipe, "--out", folder, "--vendor", "require", "--pte")
    report = json.loads((folder / "report.json").read_text())
    shapes = [given["shape"] for given in report["inputs"]]
    if samples.suffix == ".wav":
        with wave.open(str(samples)) as sound:
            inputs = [np.frombuffer(sound.readframes(math.prod(shape)), np.int16).reshape(shape) for shape in shapes]
    else:
        inputs = [stack[0].reshape(shape) for stack, shape in zip(arrays_in(samples), shapes, strict=True)]
    np.savez(folder / "in.npz", *inputs)
    cli("simulate", *recipe, "--input", folder / "in.npz", "--output", folder / "out.npz")
    return report, inputs, arrays_in(folder / "out.npz")


def assert_firmware_agrees(folder, inputs, expected):
    found, calls = run_firmware(folder, inputs, sum(array.nbytes for array in expected))
    np.testing.assert_array_equal(np.frombuffer(found, np.float32), np.concatenate([*map(np.ravel, expected)]))
    return calls


@pytest.mark.parametrize("name", quick_for(EXAMPLE_MODELS, "keyword_spotter"))
def test_arms_firmware_runs_an_example(name, tmp_path):
    report, inputs, expected = exported_example(name, U55, tmp_path)
    conversions = [kernel for kernel in report["memory"]["kernels"] if "quantize" in kernel]
    assert conversions == ["cortex_m::dequantize_per_tensor.out", "cortex_m::quantize_per_tensor.out"]
    assert assert_firmware_agrees(tmp_path, inputs, expected) == len(report["partitions"]) > 0


def test_arms_firmware_runs_an_op_between_partitions(tmp_path):
    _, inputs, expected = exported_example("keyword_spotter", U55, tmp_path, "--cpu", "add")
    assert assert_firmware_agrees(tmp_path, inputs, expected) == 2


class MaskedScores(nn.Module):
    def __init__(self):
        super().__init__()
        self.scores = nn.Linear(32, 32)

    def forward(self, x):
        return self.scores(x).masked_fill(x > 0, -1e9).softmax(-1)


def test_arms_firmware_quantizes_a_mask(tmp_path):
    case = Case("masked", tmp_path, (MaskedScores, [(4, 32)]))
    folder, _ = case.compile(U55, vendor="require")
    assert assert_firmware_agrees(folder, flatten(case.evaluation[0]), case.simulate(U55)) == 2


# The state of "notes" is kept by the program around the file.
@pytest.mark.parametrize("name", quick_for([name for name in EXAMPLE_MODELS if name != "notes"], "keyword_spotter"))
def test_the_emulation_layer_runs_an_example(name, tmp_path):
    _, inputs, expected = exported_example(name, "vgf", tmp_path)
    file = (tmp_path / "partition_0.vgf").read_bytes()
    assert tuple(file[8:10]) <= (0, 4)
    assert_equal(run_vgf(file, [array.tobytes() for array in inputs]), expected)
