"""Fits the factors of the instant Ethos-U estimate to Vela's figures for each layer."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor

from tests.conformance.answers import CACHE
from tests.conformance.harness import cli
from tests.costs.ethos_models import exported
from tests.costs.rates import cost_of, fitted, write_table

FOLDER = CACHE.with_name("ethos-fit")
TARGETS = ["ethos-u55-128", "ethos-u85-128", "ethos-u55-256", "ethos-u85-512"]


def recipe_for(model, target):
    return model, "--target", target, "--calibration", "example", "--cure", "none"


def npu_layers(model, target, vendor):
    layers = json.loads(cli("profile", *recipe_for(model, target), "--vendor", vendor, "--json"))["layers"]
    return {f"{layer['call']} {layer['node']}": layer for layer in layers if layer["engine"] == "npu"}


def compared(model, target):
    """Each layer's terms and Vela's cycles. Those are kept for as long as the partitions stay the same."""
    ours = npu_layers(model, target, "skip")
    partitions = json.loads(cli("explain", *recipe_for(model, target), "--json"))["partitions"]
    kept = FOLDER / f"{model.stem}-{target}-{hashlib.sha256(repr(partitions).encode()).hexdigest()[:12]}.json"
    if not kept.exists():
        kept.write_text(json.dumps(npu_layers(model, target, "require")))
    theirs = json.loads(kept.read_text())
    return [(ours.get(key, {}).get("terms", {}), theirs.get(key, {}).get("cycles", 0)) for key in ours | theirs]


def summed(layers):
    total = {}
    for terms, _ in layers:
        for name, amount in terms.items():
            total[name] = total.get(name, 0) + amount
    return total, sum(cycles for _, cycles in layers)


def usual_rate(name):
    """As single operators show them in Vela's tables. A layer such as attention has too many kinds to tell apart."""
    usual = {"operation": 200, "extreme": 4, "sum": 0.25, "transpose ": 0.7}
    return next((rate for part, rate in usual.items() if part in f"{name} "), 1)


FOLDER.mkdir(parents=True, exist_ok=True)
runs = [(model, target) for model in exported(FOLDER) for target in TARGETS]
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    programs = list(pool.map(compared, *zip(*runs, strict=True)))
totals = [summed(layers) for layers in programs]
# A layer's error counts against its own size and its program's, and the whole's against the whole.
cases = [(terms, cycles, cycles) for terms, cycles in totals]
for layers, (_, total) in zip(programs, totals, strict=True):
    cases += [(terms, cycles, (total * (cycles + total / len(layers))) ** 0.5) for terms, cycles in layers]
rates = fitted(cases, usual_rate, pull=0.03)
write_table("ethos_rates.inc", "Cycles for each term of ethos_model.cpp. `./dev fit ethos` writes this file.", rates)
for (model, target), (terms, cycles) in zip(runs, totals, strict=True):
    print(f"{model.stem:24} {target:15} {cycles:10} cycles, estimated {cost_of(terms, rates) / cycles - 1:+.0%}")
