"""Our estimate of each step of a program, beside the instructions that it takes in Arm's firmware."""

import json

from tests.conformance.executorch_cortex_m import for_older_kernels
from tests.conformance.firmware_judge import count_instructions
from tests.conformance.harness import cli


def in_memory_order(tensor, described):
    return tensor.permute(described["dim_order"]).contiguous().numpy()


def counted_steps(case, target, *flags):
    """Each CPU layer of the profile, with its count."""
    folder, report = case.compile(target, *flags, vendor="require")
    if any("::quantized_" in kernel for kernel in report["memory"]["kernels"]):
        for_older_kernels(folder / "model.pte")
    profile = json.loads(cli("profile", *case.recipe(target, flags), "--vendor", "skip", "--json"))
    inputs = map(in_memory_order, case.evaluation[0], report["inputs"])
    layers = [layer for layer in profile["layers"] if layer["engine"] == "cpu"]
    return list(zip(layers, count_instructions(folder / "model.pte", inputs), strict=True))
