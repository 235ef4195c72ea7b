"""The tuner beside every combination, the usual recipes and a random search. Each recipe is judged anew, by the gates
and by Vela."""

import json
import subprocess
import time

import numpy as np
import pytest
import torch
from torch import nn

from tests.conformance.harness import CLI, Case, cli, flatten, outcome_of, sample_of
from tests.conformance.zoo import ZOO

U55, U85, NEUTRON = "ethos-u55-128", "ethos-u85-128", "imxrt700"
SAMPLES = 64
WIDE = "--set", "activations=int16"


def uneven(layer):
    """Channels of very different size, as training leaves them."""
    layer.weight.data *= torch.logspace(-1, 0.5, layer.weight.shape[0]).reshape(-1, *[1] * (layer.weight.ndim - 1))
    return layer


SMALL = {
    "convolutions": (
        lambda: nn.Sequential(uneven(nn.Conv2d(8, 48, 3, padding=1)), nn.ReLU(), nn.Conv2d(48, 16, 3, 2)),
        [(1, 8, 16, 16)],
    ),
    "linears": (lambda: nn.Sequential(uneven(nn.Linear(96, 384)), nn.ReLU(), nn.Linear(384, 32)), [(1, 96)]),
    "gated": (
        lambda: nn.Sequential(uneven(nn.Conv2d(4, 16, 3)), nn.SiLU(), nn.Conv2d(16, 8, 1), nn.Hardsigmoid()),
        [(1, 4, 12, 12)],
    ),
}


def project_of(name, entry, target, folder):
    case = Case(name, folder, entry)
    for part in "calibration", "evaluation":
        samples = [flatten(tuple(map(sample_of, entry[1]))) for _ in range(SAMPLES)]
        np.savez(folder / f"{part}.npz", *map(np.stack, zip(*samples, strict=True)))
    project = {"format": 1, "model": case.model.name, "target": target}
    samples = {"calibration": "calibration.npz", "evaluation": "evaluation.npz"}
    (folder / "project.json").write_text(json.dumps(project | samples))
    return folder / "project.json"


def decibels(project, *flags):
    return min(output["sqnr_db"] for output in json.loads(cli("evaluate", project, *flags, "--json"))["outputs"])


def time_if_it_holds(project, goal, *flags):
    if not project.exists():
        return np.inf
    result = outcome_of("profile", project, "--min-sqnr", goal, "--json", *flags)
    assert result.returncode in (0, 3), result.stderr
    return json.loads(result.stdout)["ms"] if result.returncode == 0 else np.inf


def tuned(project, goal, *flags):
    """The recipe, and the seconds that it took."""
    start = time.perf_counter()
    cli("tune", project, "--min-sqnr", goal, "--out", project.with_name("tuned.json"), *flags)
    return project.with_name("tuned.json"), time.perf_counter() - start


def rival(project, goal, vendor, *seconds):
    """The recipe, which is missing if none holds, and how many were tried."""
    out = project.with_name("rival.json")
    out.unlink(missing_ok=True)
    command = [CLI.with_name("tuning-rivals"), project, goal, vendor, out, *seconds]
    return out, int(subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout)


@pytest.mark.parametrize(
    ("name", "target", "vendor", "gain"),
    [
        *(("convolutions", U55, "skip", gain) for gain in (-12, 2, 6)),
        *(("linears", U55, "skip", gain) for gain in (-12, 2, 6)),
        *(("gated", NEUTRON, "skip", gain) for gain in (-3, 3)),
        ("convolutions", U85, "require", 6),
        ("linears", U55, "require", 2),
    ],
)
def test_it_comes_within_2_percent_of_every_combination(name, target, vendor, gain, tmp_path, record_property):
    project = project_of(name, SMALL[name], target, tmp_path)
    goal = round(decibels(project, "--cure", "none") + gain, 1)
    best, combinations = rival(project, goal, vendor)
    ours, theirs = (
        time_if_it_holds(r, goal, "--vendor", vendor) for r in (tuned(project, goal, "--vendor", vendor)[0], best)
    )
    record_property("time", f"{ours / theirs:.3f} of the best of {combinations}")
    assert ours <= 1.02 * theirs < np.inf


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("resnet8", U55),
        ("ds_cnn", U55),
        ("mobilenet_v1", U85),
        ("autoencoder", U55),
        ("unet", U85),
        pytest.param("detector", NEUTRON, marks=pytest.mark.xfail(reason="docs/tune.md names this loss")),
    ],
)
def test_it_is_no_slower_than_the_usual_recipes_or_a_random_search(name, target, tmp_path, record_property):
    project = project_of(name, ZOO[name], target, tmp_path)
    plain = "--cure", "none"
    usual = {"int8": plain, "remedies": (*plain, "--remedy", "all")} | (
        {} if target == NEUTRON else {"16x8": plain + WIDE}
    )
    reached = {label: decibels(project, *flags) for label, flags in usual.items()}
    # One goal that the weakest of them meets, and one that only the most accurate does.
    for goal in sorted({round(figure - 1, 1) for figure in (min(reached.values()), max(reached.values()))}):
        recipe, seconds = tuned(project, goal, "--seconds", 30)
        times = {label: time_if_it_holds(project, goal, *flags) for label, flags in usual.items()}
        times["random"] = time_if_it_holds(rival(project, goal, "auto", seconds)[0], goal)
        ours = time_if_it_holds(recipe, goal)
        record_property(f"{goal} dB:", f"{ours:.4f} ms beside " + " ".join(f"{k} {v:.4f}" for k, v in times.items()))
        assert ours <= min(times.values()) < np.inf


def test_it_fits_mobilenet_v2_into_a_little_more_than_vela_needs(case_named, tmp_path, record_property):
    recipe = case_named("mobilenet_v2").recipe(U55, ["--accept-loss"])
    least = json.loads(cli("profile", *recipe, "--set", "optimise=size", "--json"))["sram_bytes"]
    out = "--out", tmp_path / "tuned.json", "--seconds", 30, "--json"
    # Random weights are not meant to be right.
    goal = "--min-sqnr", -100, "--evaluation", case_named("mobilenet_v2").input()
    found = json.loads(cli("tune", *recipe, *goal, "--memory-budget", least * 105 // 100, *out))["best"]
    record_property("SRAM", f"{found['sram_bytes']} beside {least}")
    assert json.loads(cli("profile", tmp_path / "tuned.json", "--json"))["assessment"]["fits"]["status"] == "yes"

    refused = outcome_of("tune", *recipe, *goal, "--memory-budget", "10KiB", *out)
    assert refused.returncode == 3
    assert "over the budget. The peak is at " in refused.stderr
