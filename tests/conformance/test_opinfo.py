"""PyTorch's own database of op tests: what runs must be right, and nearly all that is in core ATen ops must run."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.conformance.harness import arrays_in, flatten, outcome_of
from tests.conformance.opinfo_cases import all_cases


def are_close(ours, theirs):
    if theirs.dtype.kind == "c":
        theirs = np.stack([theirs.real, theirs.imag], -1)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    largest = np.abs(theirs[np.isfinite(theirs)].astype(float)).max(initial=0)
    return np.allclose(ours, theirs, rtol=1e-4, atol=1e-5 * largest + 1e-7, equal_nan=True)


def all_close(ours, theirs):
    return len(ours) == len(theirs) and all(map(are_close, ours, theirs))


def verdict_on(model):
    inputs, found = model.with_name("inputs.npz"), model.with_name("found.npz")
    outcome = outcome_of("run", model, *(["--input", inputs] if arrays_in(inputs) else []), "--output", found)
    if outcome.returncode != 0:
        return "refused" if outcome.returncode == 1 else "wrong"
    return "right" if all_close(arrays_in(found), arrays_in(model.with_name("expected.npz"))) else "wrong"


def is_faithful(model):
    """For a few cases, PyTorch's own run of the exported program is not what the op gave."""
    results = torch.export.load(model).module()(*map(torch.from_numpy, arrays_in(model.with_name("inputs.npz"))))
    leaves = [torch.as_tensor(leaf) for leaf in torch.utils._pytree.tree_leaves(results) if leaf is not None]
    real = [torch.view_as_real(leaf.resolve_conj()) if leaf.is_complex() else leaf for leaf in leaves]
    return all_close(flatten(real), arrays_in(model.with_name("expected.npz")))


@pytest.mark.parametrize(("form", "least_share"), [("core", 0.95), ("saved", 0.5)])
def test_cases_run_rightly_or_are_refused(form, least_share, record_property):
    models = [model for case in all_cases() if (model := case / f"{form}.pt2").exists()]
    with ThreadPoolExecutor(2) as threads:
        verdicts = dict(zip(models, threads.map(verdict_on, models), strict=True))
    wrong = [model for model, verdict in verdicts.items() if verdict == "wrong"]
    unfaithful = [model for model in wrong if not is_faithful(model)]
    right, judged = list(verdicts.values()).count("right"), len(models) - len(unfaithful)
    record_property("right", f"{right} of {judged}, with {len(unfaithful)} left out")
    assert [str(model) for model in wrong if model not in unfaithful] == []
    assert right >= least_share * judged
