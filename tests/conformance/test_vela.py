"""Whatever we put on an Ethos-U, Vela takes: seeded graphs at and beyond each of its limits."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.conformance.harness import arrays_in, cli
from tests.conformance.limit_graphs import FAMILIES, limit_graph
from tests.conformance.test_arm import U55, U85, WIDE
from tests.conformance.tosa_judge import run_reference
from tests.conformance.vela_judge import vela_refusal

GRAPHS, U65 = 1008, "ethos-u65-256"
# Each family's default system and memory mode.
SYSTEMS = {
    U55: ("Ethos_U55_High_End_Embedded", "Shared_Sram"),
    U65: ("Ethos_U65_High_End", "Dedicated_Sram_384KB"),
    U85: ("Ethos_U85_SYS_DRAM_Mid", "Sram_Only"),
}
FORCE_ALL = [
    flag
    for op in ("convolution", "linear", "avg_pool2d", "max_pool2d_with_indices")
    for flag in ("--force", f"op:{op}")
]


def recipe(model, target, activations):
    return model, "--target", target, "--set", f"activations={activations}", "--calibration", "example"


def compiled(model, target, activations, *flags, beside=""):
    folder = model.with_name(f"{model.stem}_{target}{beside}_{activations}_{len(flags)}")
    cli("compile", *recipe(model, target, activations), *flags, "--vendor", "skip", "--accept-loss", "--out", folder)
    report = json.loads((folder / "report.json").read_text())
    return report, [folder / partition["file"] for partition in report["partitions"]]


def refusals_of(files, target):
    system, mode = SYSTEMS[target]
    flags = f"--accelerator-config={target}", f"--system-config={system}", f"--memory-mode={mode}"
    found = (vela_refusal(file, [*flags, "--config=Arm/vela.ini", "--output-format=raw"]) for file in files)
    return [f"{file.parent.name}: {refusal}" for file, refusal in zip(files, found, strict=True) if refusal]


def assert_fitting_changes_no_code(model, target, activations, file):
    """The NPU's file gives what plain TOSA does, here and in the reference model, which also checks its level."""
    outputs = [
        model.with_name(f"{model.stem}_{target}_{activations}_{name}.npz") for name in ("plain", "fitted", "tensors")
    ]
    cli("simulate", *recipe(model, WIDE, activations), "--output", outputs[0])
    cli("simulate", *recipe(model, target, activations), "--output", outputs[1], "--tensors", outputs[2])
    np.testing.assert_array_equal(*map(arrays_in, outputs[:2]), err_msg=model.stem)
    ours = {name.split("/", 1)[1]: array for name, array in np.load(outputs[2]).items()}
    for name, theirs in run_reference(file.read_bytes(), ours).items():
        np.testing.assert_array_equal(ours[name], theirs, err_msg=model.stem)


def trial(model, target, activations):
    """Whether it is all on the NPU, and what Vela refuses. Otherwise the U55 also tries Force and the remedies."""
    report, files = compiled(model, target, activations)
    is_whole = len(files) == 1 and not report["cpu"]
    if is_whole and target != U65:
        (plain,) = compiled(model, WIDE, activations, beside=target)[1]
        if files[0].read_bytes() != plain.read_bytes():
            assert_fitting_changes_no_code(model, target, activations, files[0])
    if not is_whole and target == U55:
        files += compiled(model, target, activations, *FORCE_ALL, "--remedy", "all")[1]
    return is_whole, refusals_of(files, target)


@pytest.mark.parametrize(
    "first",
    [pytest.param(first, marks=[pytest.mark.quick] * (first == 0)) for first in range(0, GRAPHS, len(FAMILIES))],
)
def test_vela_takes_all_that_is_delegated(first, tmp_path, record_property):
    models = [tmp_path / f"seed{seed}.pt2" for seed in range(first, first + len(FAMILIES))]
    for seed, model in enumerate(models, first):
        graph, shapes = limit_graph(seed)
        torch.export.save(torch.export.export(graph, tuple(map(torch.randn, shapes))), model)
    with ThreadPoolExecutor(2) as pool:
        trials = list(pool.map(lambda each: trial(*each), itertools.product(models, SYSTEMS, ("int8", "int16"))))
    assert not [refusal for _, refusals in trials for refusal in refusals]
    whole = sum(is_whole for is_whole, _ in trials)
    record_property("wholly on the NPU", f"{whole} of {len(trials)}")
    assert whole > len(trials) / 2
