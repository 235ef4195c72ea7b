"""Fits the CPU's rates to the instructions that each step takes in Arm's firmware, on QEMU's Cortex-M55."""

import tempfile
from collections import defaultdict
from pathlib import Path

from tests.conformance.harness import Case
from tests.conformance.instruction_counts import counted_steps
from tests.costs.cpu_models import programs
from tests.costs.rates import cost_of, fitted, write_table

by_kernel = defaultdict(list)
for build, shapes, recipe in programs():
    with tempfile.TemporaryDirectory() as folder:
        for layer, count in counted_steps(Case("kernels", Path(folder), (build, shapes)), *recipe):
            by_kernel[next(iter(layer["terms"])).split(": ")[0]].append((layer["terms"], count, count))

rates = {}
for kernel, cases in sorted(by_kernel.items()):
    rates |= fitted(cases)
    errors = sorted(abs(cost_of(terms, rates) / count - 1) for terms, count, _ in cases)
    print(f"{kernel:60} {len(cases):4} steps, median error {errors[len(errors) // 2]:4.0%}, worst {errors[-1]:4.0%}")
write_table("cpu_rates.inc", "Instructions for each term of cpu_cost.cpp. `./dev fit cpu` writes this file.", rates)
