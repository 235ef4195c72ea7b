"""Our profile, against Vela's figures, QEMU's instruction counts, and the events of ExecuTorch's runtime."""

import json

import numpy as np
import pytest
from executorch.devtools.etdump.serialize import deserialize_from_etdump_flatcc
from torch import nn

from tests.conformance.executorch_arm import vela_cycles
from tests.conformance.firmware_judge import run_firmware
from tests.conformance.harness import Case, cli, outcome_of
from tests.conformance.instruction_counts import counted_steps, in_memory_order
from tests.conformance.program_models import BRANCHES
from tests.conformance.stand_in_runtime import ethos_npu, recorded_etdump, run_with_npu
from tests.conformance.test_arm import U55, U85, quick_for
from tests.conformance.test_neutron import TARGET as NEUTRON
from tests.conformance.zoo import ZOO

M55, CMSIS = "cortex-m55", ("--set", "cpu_kernels=cortex-m")
SETUPS = [U55, U85, f"{U55} activations=int16", "ethos-u55-32 memory_mode=Sram_Only", "ethos-u85-512"]
# None of these networks is among those that the rates were fitted on.
PROGRAMS = [
    ("ds_cnn", ["cpu"]),
    ("autoencoder", ["cpu"]),
    ("gru_audio", ["cpu"]),
    ("lstm_audio", ["cpu", "--set", "quantize=true"]),
    ("detector", ["cpu"]),
    ("unet", ["cpu", "--set", "quantize=true"]),
    ("ds_cnn", [M55]),
    ("resnet8", [M55]),
    ("mobilenet_v1", [M55]),
    ("autoencoder", [M55]),
    ("resnet8", [U55, "--cpu", "op:add", "--cpu", "op:linear"]),
    ("mobilenet_v1", [U55, "--cpu", "conv2d_3", *CMSIS]),
    ("mobilenet_v3_small", [U55]),
]


def profile(case, target, *flags):
    return json.loads(cli("profile", *case.recipe(target, flags), "--json"))


@pytest.mark.parametrize("target", [U55, U85])
def test_vela_lands_on_the_layers_and_the_estimate_is_near(target, case_named, record_property):
    errors = {}
    for name in ZOO:
        case = case_named(name)
        theirs, ours = (profile(case, target, "--vendor", vendor) for vendor in ("require", "skip"))
        layers = [layer for layer in theirs["layers"] if layer["engine"] == "npu"]
        named = sum(layer["cycles"] for layer in layers if layer["node"] in dict(case.calls))
        assert sum(layer["cycles"] for layer in layers) == theirs["npu_cycles"], name
        assert all(layer["basis"] == "vela" for layer in layers) and named >= 0.99 * theirs["npu_cycles"], name
        errors[name] = ours["npu_cycles"] / theirs["npu_cycles"] - 1
    misses = {name: f"{error:+.0%}" for name, error in errors.items() if abs(error) > 0.15}
    record_property("median error", f"{np.median(np.abs(list(errors.values()))):.1%}")
    record_property(f"beyond 15%, of {len(errors)}", misses)
    assert len(misses) <= len(errors) / 10


@pytest.mark.parametrize("setup", SETUPS)
def test_no_answer_on_time_is_overturned_by_vela(setup, case_named, record_property):
    target, *options = setup.split()
    flags, shares = [f"--set={option}" for option in options], []
    for name in ZOO:
        case = case_named(name)
        theirs = profile(case, target, *flags, "--vendor=require")

        def answer_at(budget, case=case):
            asked = "--vendor=skip", "--json", f"--max-ms={budget}"
            return json.loads(outcome_of("profile", *case.recipe(target, flags), *asked).stdout)

        under, over = answer_at(0.999 * theirs["ms"]), answer_at(1.001 * theirs["ms"])
        assert under["assessment"]["fast"]["status"] != "yes" and over["assessment"]["fast"]["status"] != "no", name
        if not any(layer["rough"] for layer in under["layers"] if layer["engine"] == "npu"):
            shares.append(theirs["npu_cycles"] / under["npu_cycles"])
    record_property(f"Vela over ours, in {len(shares)} models", f"{min(shares):.2f} to {max(shares):.2f}")


@pytest.mark.quick
@pytest.mark.parametrize("name", ["ds_cnn"])
def test_the_total_is_velas_own(case):
    folder, _ = case.compile(U55)
    assert profile(case, U55)["npu_cycles"] == vela_cycles((folder / "partition_0.tosa").read_bytes(), U55)


@pytest.mark.parametrize(("name", "recipe"), PROGRAMS)
def test_cpu_estimates_are_near_qemus_counts(case, recipe, record_property):
    steps = counted_steps(case, *recipe)
    ours, theirs = sum(layer["cycles"] for layer, _ in steps), sum(count for _, count in steps)
    record_property(" ".join(recipe), f"{theirs} instructions, estimated {ours / theirs - 1:+.1%}")
    assert abs(ours / theirs - 1) <= 0.2


@pytest.mark.parametrize("name", ["mobilenet_v2"])
def test_optimising_for_size_is_offered_where_it_fits(case):
    recipe = *case.recipe(U55, ["--remedy", "integer-io"]), "--json", "--memory-budget"
    missed = outcome_of("profile", *recipe, "800kB")
    assert missed.returncode == 3 and "With --set optimise=size it takes" in missed.stderr
    assert (
        json.loads(cli("profile", *recipe, "800kB", "--set", "optimise=size"))["assessment"]["fits"]["status"] == "yes"
    )
    fits = json.loads(outcome_of("profile", *recipe, "200kB").stdout)["assessment"]["fits"]
    assert fits["status"] == "no" and "Even with --set optimise=size" in fits["message"]


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("name", ["mobilenet_v2"])
def test_channels_last_input_saves_what_vela_says(case, target, record_property):
    (offer,) = (
        each for each in profile(case, target, "--remedies")["remedies"] if each["name"] == "channels-last-input"
    )
    cycles = [
        vela_cycles((case.compile(target, *flags)[0] / "partition_0.tosa").read_bytes(), target)
        for flags in ([], ["--remedy", offer["name"]])
    ]
    record_property("cycles", f"{cycles[0]} to {cycles[1]}")
    assert offer["without"]["npu_cycles"] - offer["with"]["npu_cycles"] == cycles[0] - cycles[1] > 0


IMAGE_TO_IMAGE = (lambda: nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 5, 3))), [(1, 3, 12, 14)]
EDGES = ["channels-last-input", "channels-last-output", "uint8-io", "channels-last-input channels-last-output uint8-io"]


@pytest.mark.parametrize("edges", quick_for(EDGES, EDGES[-1]))
def test_cheaper_edges_keep_the_result_in_arms_firmware(edges, tmp_path):
    case = Case("image_to_image", tmp_path, IMAGE_TO_IMAGE)
    (expected,) = case.simulate(U55)
    flags = [f"--remedy={name}" for name in edges.split()]
    folder, report = case.compile(U55, *flags, vendor="require")
    (given,), (taken,) = report["inputs"], report["outputs"]
    image, is_unsigned = in_memory_order(case.evaluation[0][0], given), "uint8-io" in edges
    assert (given["dim_order"] == [0, 2, 3, 1]) == ("channels-last-input" in edges)
    assert (taken["dim_order"] == [0, 2, 3, 1]) == ("channels-last-output" in edges)
    assert len(report["memory"]["kernels"]) == (0 if is_unsigned else 2)
    if is_unsigned:
        image = (np.round(image * (1 / np.float32(given["scale"]))) + given["zero_point"]).clip(0, 255).astype(np.uint8)
    found, _ = run_firmware(folder, [image], expected.size * image.itemsize)
    found = np.frombuffer(found, image.dtype)
    np.testing.assert_array_equal(
        found, case.simulate(U55, *flags)[0].transpose(taken["dim_order"]).ravel(), strict=True
    )
    real = (found.astype(np.float32) - taken["zero_point"]) * np.float32(taken["scale"]) if is_unsigned else found
    np.testing.assert_array_equal(real, expected.transpose(taken["dim_order"]).ravel())


def assert_events_land(case, target, dump, *flags):
    (run,) = (run for run in deserialize_from_etdump_flatcc(dump.read_bytes()).run_data if run.name == "Execute")
    events = [event.profile_event for event in run.events if event.profile_event]
    calls = {e.instruction_id: e.end_time - e.start_time for e in events if e.name.endswith("_CALL")}
    kernels = {e.instruction_id: e.name for e in events if e.name.startswith("native_call_")}
    measured = [
        layer
        for layer in profile(case, target, *flags, "--etdump", dump, "--etdump-unit=ns")["layers"]
        if layer["basis"] == "measured"
    ]
    assert [round(layer["ms"] * 1e6) for layer in measured] == [calls[step] for step in range(len(calls))]
    for step, layer in enumerate(measured):
        assert kernels.get(step, "native_call_call.").startswith(f"native_call_{layer['op']}."), layer
    return measured


@pytest.mark.quick
@pytest.mark.parametrize("name", ["ds_cnn"])
def test_an_etdump_lands_on_the_right_nodes(case, case_named, tmp_path):
    dump = recorded_etdump(case.compile("cpu")[0] / "model.pte", case.evaluation[0])
    convolutions = [layer["node"] for layer in assert_events_land(case, "cpu", dump) if layer["op"] == "convolution"]
    assert convolutions == [name for name, op in case.calls if "conv2d" in op]

    def refusal(case, dump):
        outcome = outcome_of("profile", *case.recipe("cpu", []), "--etdump", dump)
        assert outcome.returncode == 1
        return outcome.stderr

    assert "from another program" in refusal(case_named("autoencoder"), dump)
    (tmp_path / "cut.etdp").write_bytes(dump.read_bytes()[:-100])
    assert "cut short or damaged" in refusal(case, tmp_path / "cut.etdp")


def test_an_etdump_has_the_delegates_calls(tmp_path):
    case = Case("branches", tmp_path, BRANCHES)
    folder, report = case.compile(U55, vendor="require")
    # This also puts the stand-in in place for the recorded run.
    run_with_npu(folder / "model.pte", case.evaluation[0], ethos_npu(folder))
    measured = assert_events_land(case, U55, recorded_etdump(folder / "model.pte", case.evaluation[0]))
    assert sum(layer["kind"] == "call" for layer in measured) == len(report["partitions"]) > 1


@pytest.mark.parametrize("name", ["resnet8"])
def test_a_tflite_goes_through_vela_too(case):
    file = case.compile(NEUTRON, "--remedy", "all")[0] / "partition_0.tflite"
    found = json.loads(cli("profile", file, "--target", U55, "--json"))
    assert (
        sum(layer["cycles"] for layer in found["layers"] if layer["node"] and layer["engine"] == "npu")
        == found["npu_cycles"]
        > 0
    )
    assert "Convolutions" in cli("compare", *case.recipe(U55, []), file)
