"""Exports a model with its data, and drives delegraph-cli on it."""

import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import torch

from tests.conformance.coverage import COVERAGE
from tests.conformance.models import MODELS, PRETRAINED
from tests.conformance.wider_ops import MORE_OPERATORS
from tests.conformance.zoo import ZOO
from tools.torch_models import save, settle

CLI = Path(os.environ.get("DELEGRAPH_CLI", Path(__file__).parents[2] / "build/bin/delegraph-cli"))
EXAMPLES = Path(__file__).parents[2] / "resources/examples"
CALIBRATION_SAMPLES = 4
EVALUATION_SAMPLES = 4


def outcome_of(*arguments):
    return subprocess.run([CLI, *map(str, arguments)], capture_output=True, text=True, check=False)


def cli(*arguments):
    result = outcome_of(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def sample_of(spec):
    """A spec is a shape, which gives normal noise, or a function that makes the tensor."""
    return spec() if callable(spec) else torch.randn(spec)


def flatten(outputs):
    tensors = torch.utils._pytree.tree_leaves(outputs)
    return [(t.float() if t.dtype == torch.bfloat16 else t).detach().numpy() for t in tensors]


def arrays_in(path):
    with np.load(path) as archive:
        return list(archive.values())


def relative_error(ours, theirs):
    """The largest difference, over the largest magnitude. Infinities must be equal, and NaN equals nothing."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    finite = np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite]) or not np.isfinite(ours[finite]).all():
        return np.inf
    ours, theirs = ours[finite].astype(float), theirs[finite].astype(float)
    return np.abs(ours - theirs).max(initial=0) / np.abs(theirs).max(initial=1e-30)


def worst_error(ours, theirs):
    """Over the outputs of one run, of which both must have as many."""
    return max(relative_error(*pair) for pair in zip(ours, theirs, strict=True))


def sqnr(references, results):
    """Over all outputs of all samples, in dB."""
    expected, found = (
        np.concatenate([a.ravel() for run in runs for a in run]).astype(float) for runs in (references, results)
    )
    return 10 * np.log10(np.sum(expected**2) / max(np.sum((expected - found) ** 2), 1e-30))


class Case:
    def __init__(self, name, folder, entry=None, decomposed=False, strict=False):
        build, shapes = entry or (MODELS | COVERAGE | MORE_OPERATORS | ZOO)[name]
        torch.manual_seed(0)
        self.name, self.folder = name, folder
        self.module = build().eval() if name in PRETRAINED else settle(build(), shapes)
        samples = [tuple(map(sample_of, shapes)) for _ in range(CALIBRATION_SAMPLES + EVALUATION_SAMPLES)]
        self.calibration, self.evaluation = samples[:CALIBRATION_SAMPLES], samples[CALIBRATION_SAMPLES:]
        self.model = folder / "model.pt2"
        program = torch.export.export(self.module, self.calibration[0], strict=strict)
        self.code = program.graph_module.code
        self.calls = [(node.name, str(node.target)) for node in program.graph.nodes if node.op == "call_function"]
        save(program.run_decompositions() if decomposed else program, self.model)
        np.savez(folder / "calibration.npz", *map(np.stack, zip(*map(flatten, self.calibration), strict=True)))
        for index, sample in enumerate(self.evaluation):
            np.savez(self.input(index), *flatten(sample))

    def input(self, index=0):
        return self.folder / f"input_{index}.npz"

    @functools.cached_property
    def expected(self):
        with torch.no_grad():
            return [flatten(self.module(*sample)) for sample in self.evaluation]

    def run(self):
        cli("run", self.model, "--input", self.input(), "--output", self.folder / "float.npz")
        return arrays_in(self.folder / "float.npz")

    def recipe(self, target, flags):
        """Uncured, as ExecuTorch's, unless the flags name a cure of the whole model."""
        samples = self.folder / "calibration.npz"
        return [self.model, "--target", target, "--calibration", samples, "--cure", "none", *flags]

    def explain(self, target, *flags):
        return json.loads(cli("explain", *self.recipe(target, flags), "--json"))

    def compile(self, target, *flags, vendor="skip"):
        out = self.folder / target
        (out / "model.pte").unlink(missing_ok=True)
        # These tests judge the files, whatever random weights make of the accuracy.
        cli("compile", *self.recipe(target, flags), "--out", out, "--vendor", vendor, "--accept-loss")
        return out, json.loads((out / "report.json").read_text())

    def simulate(self, target, *flags, index=0):
        out = self.folder / "simulated.npz"
        cli("simulate", *self.recipe(target, flags), "--input", self.input(index), "--output", out)
        return arrays_in(out)

    def simulated_tensors(self, target, *flags):
        """For each partition, its tensors by their names in the artifact."""
        self.simulate(target, *flags, "--tensors", self.folder / "tensors.npz")
        partitions = {}
        with np.load(self.folder / "tensors.npz") as archive:
            for path, array in archive.items():
                partition, name = path.split("/", 1)
                partitions.setdefault(partition, {})[name] = array
        return list(partitions.values())

    def simulated_sqnr(self, target, *flags):
        return sqnr(self.expected, [self.simulate(target, *flags, index=i) for i in range(EVALUATION_SAMPLES)])

    def sqnr_of(self, module):
        with torch.no_grad():
            return sqnr(self.expected, [flatten(module(*sample)) for sample in self.evaluation])
