"""Seeded calls with mixed types, Python numbers and special values, against PyTorch."""

import math
import os
import random
import re
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tests.conformance.executorch_delegates import run_in_executorch
from tests.conformance.harness import arrays_in, flatten, outcome_of
from tests.conformance.sweep_ops import ACTIVATIONS, BINARY, CALLS, JUDGED_IN_FLOAT64, UNARY, WINDOWS
from tests.conformance.test_arm import FP

ROUNDS = int(os.environ.get("DELEGRAPH_SEEDS", 24))
CALLS_IN_A_MODEL = 32
SHAPE = 2, 4, 8
FLOATS = [torch.float32, torch.float32, torch.float16, torch.float16, torch.bfloat16, torch.float64]
# Of an element, or of the usual magnitude. A bfloat16 has three bits less than a float16.
TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 8e-2}
DTYPES = [*FLOATS, torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
NUMBERS = [True, 0, 1, 2, 3, -1, -3, 300, 70000, 0.0, 0.5, -1.5, 2.0, 0.1, 1e-8, 1e5, math.inf, -math.inf]
SPECIAL = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan, 1e-6, 300.0, -300.0, 30000.0]
NAMES = {"torch": torch, "F": F, "math": math}


@pytest.fixture(autouse=True)
def own_kernels(monkeypatch):
    """oneDNN's can contradict PyTorch's own: its GELU of infinity is NaN on some processors."""
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)


def tensor_of(draw, dtype, shape, special):
    count = math.prod(shape)
    if dtype == torch.bool:
        values = [draw.random() < 0.5 for _ in range(count)]
    elif dtype.is_floating_point:
        spread = draw.choice([3, 3, 200]) if special else 1
        values = [draw.gauss(0, spread) for _ in range(count)]
        if special and draw.random() < 0.7:
            values = [draw.choice(SPECIAL) if draw.random() < 0.2 else value for value in values]
            if count > 8:
                values[:8] = [draw.choice(SPECIAL)] * 8
    else:
        limits = torch.iinfo(dtype)
        reach = draw.choice([9, 120, 100000]) if special else 9
        values = [draw.randint(max(limits.min, -reach), min(limits.max, reach)) for _ in range(count)]
        if draw.random() < 0.7:
            values = [value or 1 for value in values]
    return torch.tensor(values, dtype=dtype).view(shape)


@dataclass
class Call:
    text: str
    operands: dict
    expected: torch.Tensor

    @staticmethod
    def drawn(text, draw):
        """Draws again while PyTorch refuses the operands."""
        for _ in range(200):
            special, float_type = text not in WINDOWS and draw.random() < 0.6, draw.choice(FLOATS)
            operands = {}
            for letter in sorted(set(re.findall(r"\b[abcxyzstm]\b", text))):
                shape = draw.choice([SHAPE, SHAPE, SHAPE[-1:], ()]) if letter in "bcyz" else SHAPE
                dtype = torch.bool if letter == "m" else float_type if letter in "xyz" else draw.choice(DTYPES)
                operands[letter] = draw.choice(NUMBERS) if letter in "st" else tensor_of(draw, dtype, shape, special)
            try:
                expected = eval(text, NAMES | operands)
                if text in JUDGED_IN_FLOAT64 and expected.is_floating_point():
                    expected = eval(text, NAMES | {letter: t.double() for letter, t in operands.items()}).to(
                        expected.dtype
                    )
                return Call(text, operands, expected)
            except (RuntimeError, TypeError, IndexError):
                continue
        raise AssertionError(f"PyTorch takes no operands for {text}")

    def tensors(self):
        return {letter: value for letter, value in self.operands.items() if isinstance(value, torch.Tensor)}

    def __str__(self):
        described = {letter: f"{value.dtype}{list(value.shape)}" for letter, value in self.tensors().items()}
        return f"{self.text} with {self.operands | described}".replace("torch.", "")

    def difference_from(self, found):
        """Element by element, so that one huge value hides nothing."""
        (expected,) = flatten(self.expected)
        if (found.dtype, found.shape) != (expected.dtype, expected.shape):
            return f"{found.dtype}{found.shape}, expected {expected.dtype}{expected.shape}"
        same = found == expected
        if self.expected.is_floating_point():
            tolerance = TOLERANCES.get(self.expected.dtype, 1e-4)
            finite = np.abs(expected[np.isfinite(expected)].astype(float))
            usual = np.median(finite) if finite.size else 0
            same = np.isclose(found.astype(float), expected, tolerance, tolerance * max(usual, 0.1), equal_nan=True)
        if same.all():
            return None
        at = tuple(np.argwhere(~same)[0])
        shape = torch.broadcast_shapes(*(t.shape for t in self.tensors().values()))
        given = [t.expand(shape)[at].item() for t in self.tensors().values()] if expected.shape == shape else ""
        return f"{found[at]}, expected {expected[at]} {given}"


class Calls(nn.Module):
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def forward(self, *tensors):
        given = iter(tensors)
        return [eval(c.text, NAMES | c.operands | {name: next(given) for name in c.tensors()}) for c in self.calls]


class Refused(Exception):
    pass


def delegraph(*arguments):
    result = outcome_of(*arguments)
    if result.returncode != 0:
        raise Refused(result.stderr.splitlines()[-1])


def as_stored(folder, _):
    delegraph("run", folder / "model.pt2", "--input", folder / "in.npz", "--output", folder / "out.npz")
    return arrays_in(folder / "out.npz")


def as_tosa(folder, _):
    delegraph(
        "simulate", folder / "model.pt2", "--target", FP, "--input", folder / "in.npz", "--output", folder / "out.npz"
    )
    return arrays_in(folder / "out.npz")


def in_executorch(folder, inputs):
    delegraph("compile", folder / "model.pt2", "--target", "cpu", "--out", folder, "--pte", "--accept-loss")
    try:
        return flatten(run_in_executorch(folder / "model.pte", inputs))
    except RuntimeError as error:
        raise Refused(str(error)) from error


def differences(calls, ways, folder):
    """One model holds all the calls. Where it is refused, its halves find the call to blame."""
    inputs = tuple(tensor for call in calls for tensor in call.tensors().values())
    torch.export.save(torch.export.export(Calls(calls), inputs), folder / "model.pt2")
    np.savez(folder / "in.npz", *flatten(inputs))
    found, refusing = [], []
    for way in ways:
        try:
            pairs = [(call, call.difference_from(got)) for call, got in zip(calls, way(folder, inputs), strict=True)]
            found += [f"{way.__name__}: {call}: {difference}" for call, difference in pairs if difference]
        except Refused as refusal:
            if len(calls) == 1:
                found.append(f"{way.__name__}: {calls[0]}: {refusal}")
            else:
                refusing.append(way)
    for half in (calls[: len(calls) // 2], calls[len(calls) // 2 :]) if refusing else ():
        found += differences(half, refusing, folder)
    return found


@pytest.mark.parametrize("first", range(0, len(CALLS), CALLS_IN_A_MODEL))
@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.quick] * (seed < 2)) for seed in range(ROUNDS)])
def test_no_result_differs_from_pytorch(seed, first, tmp_path):
    calls = [Call.drawn(text, random.Random(f"{seed} {text}")) for text in CALLS[first : first + CALLS_IN_A_MODEL]]
    found = differences(calls, [as_stored, as_tosa, in_executorch], tmp_path)
    assert not found, "\n".join(found)


@pytest.mark.quick
def test_no_function_differs_from_pytorch_at_any_special_value(tmp_path):
    """Drawing seldom meets a given pair, so this takes them all."""
    reals = [*SPECIAL, 2, 3, -3, 0.5, -0.5, 0.1, -0.3, -1.5, 65, 70001, 0.99998, -1.00005]
    x = torch.tensor(reals)
    pairs = dict(zip("xy", torch.cartesian_prod(x, x).T.contiguous(), strict=True))
    drawn = [
        *((f"torch.{name}(x)", {"x": x}) for name in UNARY.split() if name != "bitwise_not"),
        *((f"F.{name}(x)", {"x": x}) for name in ACTIVATIONS.split()),
        *((f"torch.{name}(x, y)", pairs) for name in BINARY.split() if not name.startswith("bitwise")),
        *((f"torch.div(x, y, rounding_mode={mode!r})", pairs) for mode in ("floor", "trunc")),
        *(("x ** s", {"x": x, "s": exponent}) for exponent in reals),
    ]
    calls = [Call(text, operands, eval(text, NAMES | operands)) for text, operands in drawn]
    found = differences(calls, [as_stored, as_tosa], tmp_path)
    assert not found, "\n".join(found)
