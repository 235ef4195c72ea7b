"""Runs Delegraph and each peer in turn on the same files, and prints medians and ratios."""

import argparse
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.bench import calibration_memory, refusals
from tests.bench.models import IMAGE, chain_of, folder_of
from tests.conformance.answers import CACHE
from tests.conformance.harness import CLI

NEUTRON, U55, U85 = "imxrt700", "ethos-u55-128", "ethos-u85-128"
NETWORKS = "mobilenet_v2", "resnet18"
FRAME = 1 / 60
# Seconds after which a virtual machine has given freed memory back to its host.
MEMORY_GOES_COLD = 6

parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
parser.add_argument("rows", nargs="*", metavar="ROW")
parser.add_argument("--rounds", type=int, default=3)
options = parser.parse_args()
missed = []


def run(*command, threads=None):
    """The numbers on the last line that it prints; then its own seconds and peak megabytes."""
    environment = os.environ | {"DELEGRAPH_THREADS": str(threads or os.cpu_count())}
    start = time.perf_counter()
    # A child's peak starts at its parent's size, so a small program starts it.
    command = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    seconds = time.perf_counter() - start
    assert result.returncode == 0, result.stderr
    printed = [] if command[3] == str(CLI) else result.stdout.splitlines()[-1].split()
    return [*map(float, printed), seconds, int(result.stderr.split()[-1]) * 1024 / 1e6]


def medians(runs):
    return [statistics.median(figure) for figure in zip(*runs, strict=True)]


def in_turn(*commands, threads=None, brief=False, pause=0):
    """For each command, the medians of its figures. A brief run sees one mood of a shared machine, so it gets more."""

    def after_pause(command):
        time.sleep(pause)
        return run(*command, threads=threads)

    rounds = [[after_pause(command) for command in commands] for _ in range(options.rounds * (3 if brief else 1))]
    return [medians(runs) for runs in zip(*rounds, strict=True)]


def ours(*arguments):
    return CLI.with_name("delegraph-timings"), *arguments


def peer(*arguments):
    return sys.executable, "-m", "tests.bench.peers", *arguments


def recipe(name, target):
    return folder_of(name) / "model.pt2", target, folder_of(name) / "samples.npy"


def compiling(name, target, out, *more):
    model, _, samples = recipe(name, target)
    flags = "--target", target, "--calibration", samples, "--vendor", "skip", "--cure", "none", "--accept-loss"
    return CLI, "compile", model, *flags, *more, "--out", out


def report(work, figure, beside, other, unit="ms", at_least=None, at_most=None):
    """`at_least` is how many times smaller ours must be, and `at_most` how many times larger it may be."""
    ratio, goal = (other / figure, at_least) if at_least else (figure / other, at_most)
    holds = ratio >= goal if at_least else ratio <= goal
    missed.extend([] if holds else [work])
    shown = [f"{value * (1000 if unit == 'ms' else 1):,.1f} {unit}" for value in (figure, other)]
    verdict = f"{ratio:.3g} times {'less' if at_least else 'that'} | {'≥' if at_least else '≤'} {goal:g}"
    print(f"| {work} | {shown[0]} | {beside} | {shown[1]} | {verdict}{'' if holds else ', missed'} |", flush=True)


@functools.cache
def compilations(name, target):
    """Ours, less the check that it is right, which ExecuTorch does not make; and ExecuTorch's."""
    with tempfile.TemporaryDirectory() as out:
        mine, check = in_turn(compiling(name, target, out), ours("check", *recipe(name, target)), brief=True)
    (theirs,) = in_turn(peer("executorch", folder_of(name), target))
    return [mine[0] - check[0], mine[-1]], theirs


def compile_row():
    for name in *NETWORKS, "encoder":
        for target in NEUTRON, U55:
            mine, theirs = compilations(name, target)
            goal = 50 if name == "resnet18" else 100
            report(f"Compile {name} for {target}", mine[0], "ExecuTorch", theirs[0], at_least=goal)
            if name == "mobilenet_v2":
                report("Its peak memory", mine[-1], "ExecuTorch", theirs[-1], "MB", at_most=0.25)


def check_row():
    for name in NETWORKS:
        for target in NEUTRON, U55:
            (mine,) = in_turn(ours("check", *recipe(name, target)))
            report(f"Check {name} at its export for {target}, on 4 samples", mine[0], "The limit", 0.5, at_most=1)


def retune_row():
    for target in NEUTRON, U55:
        (mine,) = in_turn(ours("retune", *recipe("mobilenet_v2", target)), brief=True)
        theirs = compilations("mobilenet_v2", target)[1]
        report(f"Retune mobilenet_v2 for {target}", mine[0], "ExecuTorch", theirs[0], at_least=500)
        (mine,) = in_turn(ours("estimate", *recipe("mobilenet_v2", target)))
        report(f"Estimate mobilenet_v2's time for {target}", mine[0], "The limit", 0.02, at_most=1)


def open_row():
    for name, goal in ("mobilenet_v2", 4), ("densenet121", 15):
        file = folder_of(name) / "model.pt2"
        netron = CACHE.with_name("browser") / "bin/python", Path(__file__).with_name("netron_drawing.py"), file
        mine, theirs = in_turn(ours("open", file), netron)
        report(f"Open and draw {name}", mine[0], "Netron", theirs[0], at_least=goal)
    (mine,) = in_turn(ours("fold", folder_of("densenet121") / "model.pt2"))
    report("Fold or unfold in densenet121", mine[0], "The limit", 0.1, at_most=1)


@contextmanager
def artifact(name, target, *flags):
    """The file of a model that is one partition."""
    with tempfile.TemporaryDirectory() as out:
        run(*compiling(name, target, out, *flags))
        (file,) = Path(out).glob("partition_*")
        yield file


def references_row():
    """The two reference implementations use one thread."""
    for name in NETWORKS:
        with artifact(name, U55) as tosa, artifact(name, NEUTRON) as tflite:
            mine, theirs = in_turn(ours("inference", tosa), peer("tosa_reference", tosa), threads=1)
            report(f"Simulate {name}, one thread", mine[0], "TOSA reference model", theirs[0], at_least=50)
            mine, theirs = in_turn(ours("inference", tflite), peer("litert_reference", tflite), threads=1)
            report(f"Simulate {name}, one thread", mine[0], "LiteRT's reference kernels", theirs[0], at_least=10)


def simulate_row():
    for name in *NETWORKS, "mobilenet_v3_small":
        with artifact(name, NEUTRON, "--remedy", "all") as tflite:
            (both,) = in_turn(peer("xnnpack_in_turns", tflite, *ours()))
            report(f"Simulate {name}", both[0], "XNNPACK, with the ReLUs fused", both[1], at_most=1.2)
    with artifact("deit_tiny", U85) as tosa:
        mine, theirs = in_turn(ours("inference", tosa), peer("eager", folder_of("deit_tiny")))
        report("Simulate deit_tiny", mine[0], "PyTorch eager, in float", theirs[0], at_most=1)


def wide_row():
    for name in *NETWORKS, "mobilenet_v3_small":
        with artifact(name, U55, "--set", "activations=int16") as wide, artifact(name, U55) as narrow:
            mine, theirs = in_turn(ours("inference", wide), ours("inference", narrow), brief=True)
            report(f"Simulate {name} in 16x8", mine[0], "Our int8", theirs[0], at_most=2.5)


def evaluate_row():
    model, _, _ = recipe("mobilenet_v2", U55)
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder) / "samples.npy"
        np.save(samples, np.random.default_rng(0).standard_normal((200, *IMAGE[0]), np.float32))
        (mine,) = in_turn(ours("evaluate", model, U55, samples), brief=True)
    report("Evaluate mobilenet_v2, for each of 200 samples", mine[0], "Its three inferences", mine[1], at_most=1.5)


def attention_row():
    model, _, samples = recipe("whisper_tiny", U85)
    command = CLI, "evaluate", model, "--target", U85, "--calibration", samples
    usual, uncured = in_turn(command, (*command, "--cure", "none"))
    report("Memory to evaluate whisper_tiny's encoder", usual[-1], "The limit", 500, "MB", at_most=1)
    report("The same with no cure", uncured[-1], "The limit", 500, "MB", at_most=1)


def float_row():
    for name in *NETWORKS, "encoder":
        mine, theirs = in_turn(ours("inference", folder_of(name) / "model.pt2"), peer("eager", folder_of(name)))
        report(f"Run {name} in float", mine[0], "PyTorch eager", theirs[0], at_most=1)


def peak_row():
    """It has no goal."""
    of_bytes, of_floats, *rates = run(*ours("peak"), threads=1)[:6]
    layers = (
        ("3x3, 28x28x128 to 128, int8", of_bytes),
        ("1x1, 14x14x96 to 576, int8", of_bytes),
        ("depthwise 3x3, 56x56x144, int8", of_bytes),
        ("3x3, 28x28x128 to 128, float", of_floats),
    )
    for (layer, peak), rate in zip(layers, rates, strict=True):
        beside = f"{peak / 1e9:.0f} GMAC/s | {rate / peak:.0%} of it" if peak else "unknown | unknown"
        print(f"| Convolve {layer} | {rate / 1e9:.0f} GMAC/s | One core's peak | {beside} | |", flush=True)


def scale_row():
    for target in NEUTRON, U55:
        # Without a pause, only the small run would get memory that the other has just used.
        commands = (ours("scale", chain_of(ops), target) for ops in (50_000, 5_000))
        large, small = in_turn(*commands, pause=MEMORY_GOES_COLD)
        report(f"Load, compile and lay out 50,000 ops for {target}", large[0], "5,000 ops", small[0], at_most=12)
        report("Its peak memory", large[1], "5,000 ops", small[1], "MB", at_most=12)


def frames_row():
    (mine,) = in_turn(ours("frames", chain_of(50_000)))
    for work, seconds in zip(("Pan at 100%", "Pan at 20%", "The full overview"), mine, strict=False):
        report(f"{work}, 50,000 ops", seconds, "A 60 Hz frame", FRAME, at_most=1.5)


def weights_row():
    file = folder_of("gigabyte") / "model.pt2"
    (mine,) = in_turn(ours("open", file))
    report("Memory until 1 GB of weights is drawn", mine[1], "The file", file.stat().st_size / 1e6, "MB", at_most=0.25)


def stall_row():
    (mine,) = in_turn(ours("stall", *recipe("densenet121", NEUTRON)))
    report("Longest stall: open, calibrate, simulate densenet121", mine[0], "The limit", 0.1, at_most=1)
    (mine,) = in_turn(ours("tune", *recipe("mobilenet_v2", "ethos-u85-128")))
    report("Longest stall: tune mobilenet_v2, apply a point, cancel", mine[0], "The limit", 0.1, at_most=1)


def samples_row():
    for work, count, few, many in calibration_memory.peaks():
        report(f"Memory to {work}, {10 * count:,} samples", many, f"{count:,} samples", few, "MB", at_most=1.2)


def refusals_row():
    for work, seconds in refusals.timed():
        report(f"Refuse {work}, under a 4 GiB cap", seconds, "The limit", 1, at_most=1)


ROWS = {name.removesuffix("_row"): row for name, row in globals().items() if name.endswith("_row")}
if unknown := set(options.rows) - set(ROWS):
    parser.error(f"there is no row {unknown.pop()}; the rows are {', '.join(ROWS)}")
print("| Work | Delegraph | Beside | Its figure | Ratio | Goal |\n|---|---|---|---|---|---|")
for row in options.rows or ROWS:
    ROWS[row]()
sys.exit(1 if missed else 0)
