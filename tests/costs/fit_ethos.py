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
# A target, and its options.
SETUPS = [
    *(f"ethos-u55-{macs}" for macs in (32, 128, 256)),
    *(f"ethos-u85-{macs}" for macs in (128, 512, 2048)),
    "ethos-u55-64 memory_mode=Sram_Only",
    "ethos-u55-128 activations=int16",
    "ethos-u85-256 activations=int16",
]


def recipe_for(model, setup):
    target, *options = setup.split()
    return model, "--target", target, *(f"--set={each}" for each in options), "--calibration=example", "--cure=none"


def npu_layers(model, setup, vendor):
    layers = json.loads(cli("profile", *recipe_for(model, setup), "--vendor", vendor, "--json"))["layers"]
    return {f"{layer['call']} {layer['node']}": layer for layer in layers if layer["engine"] == "npu"}


def compared(model, setup):
    """Each layer's terms and Vela's cycles. Those are kept for as long as the partitions stay the same."""
    ours = npu_layers(model, setup, "skip")
    partitions = json.loads(cli("explain", *recipe_for(model, setup), "--json"))["partitions"]
    kept = FOLDER / f"{model.stem}-{setup}-{hashlib.sha256(repr(partitions).encode()).hexdigest()[:12]}.json"
    if not kept.exists():
        kept.write_text(json.dumps(npu_layers(model, setup, "require")))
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
    usual = {"wide table operation": 1600, "operation": 200, "extreme": 4, "sum": 0.25, "transpose ": 0.7}
    return next((rate for part, rate in usual.items() if part in f"{name} "), 1)


FOLDER.mkdir(parents=True, exist_ok=True)
runs = [(model, setup) for model in exported(FOLDER) for setup in SETUPS]
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    programs = list(pool.map(compared, *zip(*runs, strict=True)))
totals = [summed(layers) for layers in programs]
# A layer's error counts against its own size and its program's, and the whole's against the whole.
cases = [(terms, cycles, cycles) for terms, cycles in totals]
for layers, (_, total) in zip(programs, totals, strict=True):
    cases += [(terms, cycles, (total * (cycles + total / len(layers))) ** 0.5) for terms, cycles in layers]
rates = fitted(cases, usual_rate, pull=0.03)
write_table("ethos_rates.inc", "Cycles for each term of ethos_model.cpp. `./dev fit ethos` writes this file.", rates)
for (model, setup), (terms, cycles) in zip(runs, totals, strict=True):
    print(f"{model.stem:24} {setup:40} {cycles:10} cycles, estimated {cost_of(terms, rates) / cycles - 1:+.0%}")
