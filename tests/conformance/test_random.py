"""The generator's graphs, rebuilt in PyTorch from their text."""

import ast
import subprocess

import pytest
import torch
from torch import nn

from tests.conformance.harness import CLI, Case, worst_error
from tests.conformance.test_arm import FP, U55, U85, assert_reference_agrees
from tests.conformance.test_neutron import assert_litert_agrees

WORDS = {"true": True, "false": False, "none": None}
NOTHING_FOR_NEUTRON = {77}


class FromText(nn.Module):
    def __init__(self, text):
        super().__init__()
        *self.lines, self.returned = (line.split() for line in text.splitlines())
        self.shapes = [ast.literal_eval(line[3][3:]) for line in self.lines if line[2] == "input"]
        for name, _, kind, *rest in self.lines:
            if kind == "constant":
                self.register_buffer(f"c{name[1:]}", torch.randn(ast.literal_eval(rest[0][3:])))

    def forward(self, *inputs):
        values, inputs = {}, iter(inputs)
        for name, _, kind, *rest in self.lines:
            if kind in ("input", "constant"):
                values[name] = next(inputs) if kind == "input" else getattr(self, f"c{name[1:]}")
                continue
            _, op, overload = kind.split(".")
            operands = [values[word] for word in rest if word.startswith("%")]
            settings = (word.split("=") for word in rest if not word.startswith("%"))
            keywords = {key: WORDS[text] if text in WORDS else ast.literal_eval(text) for key, text in settings}
            function = getattr(getattr(torch.ops.aten, op), overload)
            takes_list = "List" in str(function._schema.arguments[0].type)
            unset = {argument.name: None for argument in function._schema.arguments if op.startswith("upsample")}
            values[name] = function(
                *([operands] if takes_list else operands), **dict(list(unset.items())[1:]) | keywords
            )
        return tuple(values[name] for name in self.returned[1:])


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.quick] * (seed < 10)) for seed in range(100)])
def test_judges_agree_on_a_random_graph(seed, tmp_path):
    text = subprocess.run([CLI.with_name("random-graph"), str(seed)], capture_output=True, text=True, check=True).stdout
    case = Case(f"random_{seed}", tmp_path, entry=(lambda: FromText(text), FromText(text).shapes))
    for run in (case.run(), case.simulate(FP)):
        assert worst_error(run, case.expected[0]) <= 1e-4
    assert case.explain(FP)["partitions"]
    assert bool(assert_litert_agrees(case)) == (seed not in NOTHING_FOR_NEUTRON)
    assert assert_reference_agrees(case, U55) > 0 and assert_reference_agrees(case, U85) > 0
