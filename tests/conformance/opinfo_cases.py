"""Exports the float32 cases of PyTorch's own OpInfo database, and keeps them between runs."""

import json
import os
import random
import shutil
import warnings
from importlib.metadata import version

import numpy as np
import torch
from torch.utils import _pytree as pytree

from tests.conformance.answers import CACHE
from tests.conformance.harness import flatten

SAMPLES_OF_EACH = int(os.environ.get("DELEGRAPH_OPINFO_SAMPLES", 4))
FOLDER = CACHE / f"opinfo-{version('torch')}"
# What they hold is not defined.
UNFILLED = (
    "empty",
    "empty_like",
    "empty_strided",
    "empty_permuted",
    "new_empty",
    "new_empty_strided",
    "resize_",
    "resize_as_",
)


class Call(torch.nn.Module):
    """One sample of an op, whose tensors are the inputs."""

    def __init__(self, op, sample):
        super().__init__()
        self.op = op
        self.leaves, self.tree = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        self.tensors = tuple(leaf.detach().clone() for leaf in self.leaves if isinstance(leaf, torch.Tensor))

    def forward(self, *tensors):
        given = iter(tensors)
        leaves = [next(given) if isinstance(leaf, torch.Tensor) else leaf for leaf in self.leaves]
        first, arguments, keywords = pytree.tree_unflatten(leaves, self.tree)
        return self.op(first, *arguments, **keywords)


def is_core(program):
    targets = [node.target for node in program.graph.nodes if isinstance(node.target, torch._ops.OperatorBase)]
    checks = torch.ops.aten._assert_tensor_metadata.default, torch.ops.aten._assert_scalar.default
    return all(target in checks or torch.Tag.core in getattr(target, "tags", ()) for target in targets)


def is_random(program):
    tags = (getattr(node.target, "tags", ()) for node in program.graph.nodes)
    return any(torch.Tag.nondeterministic_seeded in each for each in tags)


def write_case(op, sample, folder):
    """As users save it, and in core ATen ops if it has that form."""
    call = Call(op.op, sample)
    inputs = flatten(call.tensors)
    results = pytree.tree_leaves(call(*(tensor.clone() for tensor in call.tensors)))
    expected = flatten([torch.as_tensor(result) for result in results if result is not None])
    program = torch.export.export(call, call.tensors)
    decomposed = program.run_decompositions()
    if is_random(decomposed) or not expected:
        return
    folder.mkdir()
    np.savez(folder / "inputs.npz", *inputs)
    np.savez(folder / "expected.npz", *expected)
    torch.export.save(program, folder / "saved.pt2")
    if is_core(decomposed):
        torch.export.save(decomposed, folder / "core.pt2")


def write_cases(op, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    samples = list(op.sample_inputs("cpu", torch.float32))
    for index in random.Random(0).sample(range(len(samples)), min(len(samples), SAMPLES_OF_EACH)):
        try:
            write_case(op, samples[index], folder / str(index))
        except Exception:
            # PyTorch cannot export it, or NumPy cannot hold it.
            shutil.rmtree(folder / str(index), ignore_errors=True)
    (folder / "done.json").write_text(json.dumps(SAMPLES_OF_EACH))


def all_cases():
    """A folder for each."""
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    for op in op_db:
        if torch.float32 not in op.supported_dtypes("cpu") or op.name in UNFILLED:
            continue
        folder = FOLDER / f"{op.name}.{op.variant_test_name}".rstrip(".")
        if not (folder / "done.json").exists() or json.loads((folder / "done.json").read_text()) != SAMPLES_OF_EACH:
            write_cases(op, folder)
        yield from sorted(case for case in folder.iterdir() if case.is_dir())
