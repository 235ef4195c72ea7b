import json
import re

import numpy as np
import pytest
import torch
from torch import nn

from tests.conformance import executorch_delegates as executorch
from tests.conformance.answers import remembered
from tests.conformance.executorch_programs import arena_bytes, portable_program
from tests.conformance.harness import Case, arrays_in, cli, flatten, outcome_of, relative_error, sqnr, worst_error
from tests.conformance.models import MODELS, SHORT_FLOATS
from tests.conformance.neutron_judges import neutron_pipeline
from tests.conformance.program_models import ACCUMULATOR, BRANCHES, CrossedBranches
from tests.conformance.test_arm import FP, INT, U55, U85, WIDE, partitions_of, quick_for, short_float_floor
from tests.conformance.test_neutron import TARGET
from tests.conformance.tosa_judge import run_reference
from tests.conformance.wider_ops import MORE_OPERATORS
from tests.conformance.zoo import ZOO

QUANTIZED = "--set", "quantize=true"
# Each holds an op that ExecuTorch has no portable kernel for.
WITHOUT_KERNEL = {
    "sort_in_diamond": {"sort"},
    "sampling": {"upsample_bicubic2d", "_upsample_nearest_exact2d", "adaptive_max_pool2d"},
    "steps_thresholds": {"sort"},
    "line_resizing": {"adaptive_max_pool2d"},
    "steps_volume_pools": {"max_pool3d_with_indices", "avg_pool3d", "adaptive_avg_pool3d"},
}
SMALL = [name for name in MODELS | MORE_OPERATORS if name not in ZOO | SHORT_FLOATS | WITHOUT_KERNEL]
quick = pytest.mark.quick


def run_ours(file, case):
    cli("run", file, "--input", case.input(), "--output", case.folder / "out.npz")
    return arrays_in(case.folder / "out.npz")


def cpu_results(case, *flags):
    """From ExecuTorch's runtime, from our simulation, and from our reading of the file."""
    folder, report = case.compile("cpu", *flags)
    assert not report["without_kernel"]
    theirs = flatten(executorch.run_in_executorch(folder / "model.pte", case.evaluation[0]))
    return theirs, case.simulate("cpu", *flags), run_ours(folder / "model.pte", case)


@pytest.mark.parametrize("name", quick_for([*ZOO, *SMALL], "ds_cnn", "lstm_audio", "detector", "encoder"))
def test_executorch_runs_our_float_program(case, record_property):
    theirs, simulated, read_back = cpu_results(case)
    error = max(relative_error(*pair) for ours in (simulated, read_back) for pair in zip(ours, theirs, strict=True))
    if case.name in ZOO:
        record_property("relative error", f"{error:.1e}")
    assert error <= 1e-4


@pytest.mark.parametrize("name", WITHOUT_KERNEL)
def test_only_an_op_without_a_kernel_keeps_a_program_from_being_written(case):
    folder, report = case.compile("cpu")
    lacking = {re.search(r"\((?:aten\.)?(\w+)", message)[1] for message in report["without_kernel"]}
    assert lacking == WITHOUT_KERNEL[case.name]
    assert not (folder / "model.pte").exists()


@pytest.mark.parametrize("name", SHORT_FLOATS)
def test_executorch_runs_our_short_float_program(case):
    theirs, simulated, read_back = cpu_results(case)
    assert min(sqnr([theirs], [ours]) for ours in (simulated, read_back)) > short_float_floor(case.name)


@pytest.mark.parametrize("name", quick_for(ZOO, "ds_cnn", "lstm_audio", "detector"))
def test_executorch_runs_our_quantized_program(case, record_property):
    """A sum in another order can move a value to the next code, and a deep model spreads that as it does any noise."""
    theirs, simulated, read_back = cpu_results(case, *QUANTIZED)
    assert worst_error(read_back, simulated) == 0
    agreement, accuracy = sqnr([simulated], [theirs]), sqnr(case.expected[:1], [simulated])
    record_property("against ours", "equal" if agreement > 200 else f"{agreement:.1f} dB")
    record_property("ours against float", f"{accuracy:.1f} dB")
    assert agreement >= accuracy - 3


@pytest.mark.parametrize("name", ZOO)
def test_our_arena_is_no_larger_than_executorchs(case, record_property):
    memory, theirs = case.explain("cpu")["memory"], remembered(arena_bytes, case)
    record_property("bytes", f"{memory['arena_bytes']} against {theirs}, with {memory['peak_live_bytes']} live")
    assert memory["peak_live_bytes"] <= memory["arena_bytes"] <= theirs


@quick
def test_state_starts_at_its_saved_value_and_is_kept_between_runs(tmp_path):
    case = Case("accumulator", tmp_path, ACCUMULATOR)
    theirs = executorch.run_in_executorch(case.compile("cpu")[0] / "model.pte", case.evaluation[0], times=3)
    expected = [flatten(case.module(*case.evaluation[0])) for _ in range(3)][-1]
    assert worst_error(flatten(theirs), expected) <= 1e-6


@pytest.fixture(scope="module")
def branches(tmp_path_factory):
    return Case("branches", tmp_path_factory.mktemp("branches"), BRANCHES)


@pytest.mark.parametrize("target", [U55, U85, "vgf", INT, WIDE, pytest.param(FP, marks=quick)])
def test_delegate_calls_are_executorchs(branches, target):
    ours = (branches.compile(target, "--pte", vendor="require")[0] / "model.pte").read_bytes()
    theirs = remembered(executorch.delegated_program, branches, target)
    assert len(executorch.delegate_calls(ours)[0]) > 1
    assert executorch.delegate_calls(ours)[0] == executorch.delegate_calls(theirs)[0]


@pytest.mark.parametrize("target", [INT, FP])
def test_where_executorch_resorts_its_graph_the_arguments_are_still_the_same(target, tmp_path):
    case = Case("crossed", tmp_path, (CrossedBranches, BRANCHES[1]))
    files = (case.compile(target)[0] / "model.pte").read_bytes(), remembered(executorch.delegated_program, case, target)
    ours, theirs = ([sorted(call[2]) for call in executorch.delegate_calls(file)[0]] for file in files)
    assert len(ours) == 2 and ours == theirs


@quick
def test_ethos_payloads_are_executorchs(branches):
    folder, report = branches.compile(U55, vendor="require")
    expected = [executorch.ethos_payload(folder / partition["vendor_file"]) for partition in report["partitions"]]
    assert len(expected) == 2 and executorch.delegate_calls((folder / "model.pte").read_bytes())[1] == expected


@quick
@pytest.mark.parametrize("version", [0, 1])
def test_neutron_payloads_and_specs_are_executorchs(branches, version):
    folder, report = branches.compile(TARGET)
    converted = [
        executorch.stand_in_for_converted((folder / entry["file"]).read_bytes(), version)
        for entry in report["partitions"]
    ]
    for index, file in enumerate(converted):
        (folder / f"partition_{index}_converted.tflite").write_bytes(file)
    branches.compile(TARGET, "--converted", folder)
    calls, payloads = executorch.delegate_calls((folder / "model.pte").read_bytes())
    assert len(payloads) == 2 and payloads == list(map(executorch.neutron_payload, converted))
    specs = [(spec.key, spec.value.decode()) for spec in neutron_pipeline().generate_neutron_compile_spec(TARGET)]
    assert calls[0][:2] == ("NeutronBackend", specs)


@quick
def test_a_converted_file_of_other_weights_is_refused(tmp_path):
    """Swapping two hidden units, and what reads them, changes no shape, scale or result."""
    model = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 2))
    case = Case("stale", tmp_path, (lambda: model, [(1, 4)]))
    folder, _ = case.compile(TARGET)
    converted = executorch.stand_in_for_converted((folder / "partition_0.tflite").read_bytes(), 1)
    (folder / "partition_0_converted.tflite").write_bytes(converted)
    report = case.compile(TARGET, "--converted", folder, "--memory-budget", "1MB")[1]
    assert report["program"] and report["assessment"]["fits"]["status"] == "yes"

    order = [1, 0, 2, 3]
    model[0].weight.data, model[0].bias.data = model[0].weight[order], model[0].bias[order]
    model[2].weight.data = model[2].weight[:, order]
    case = Case("stale", tmp_path, (lambda: model, [(1, 4)]))
    outcome = outcome_of("compile", *case.recipe(TARGET, ["--converted", folder]), "--out", folder, "--accept-loss")
    assert outcome.returncode == 1 and "converted from another export" in outcome.stderr


@pytest.mark.parametrize(
    "name", ["mobilenet_v3_small", "detector", "unet", "gru_audio", "lstm_audio", "minilm", "whisper_encoder"]
)
def test_we_run_executorchs_portable_program(case):
    file = case.folder / "theirs.pte"
    file.write_bytes(portable_program(torch.export.export(case.module, case.calibration[0])).buffer)
    assert worst_error(run_ours(file, case), case.expected[0]) <= 1e-4


@pytest.mark.parametrize("target", [FP, INT, WIDE])
@pytest.mark.parametrize("name", ["ds_cnn", "encoder"])
def test_we_run_executorchs_tosa(case, target):
    from tosa.TosaGraph import TosaGraph

    artifact = executorch.delegate_calls(remembered(executorch.delegated_program, case, target))[1][0]
    (case.folder / "theirs.tosa").write_bytes(artifact)
    (given,) = json.loads(cli("inspect", case.folder / "theirs.tosa", "--json"))["inputs"]
    codes = next(iter(partitions_of(case, target)[0][1].values())).reshape(given["shape"])
    np.save(case.folder / "codes.npy", codes)
    cli("run", case.folder / "theirs.tosa", "--input", case.folder / "codes.npy", "--output", case.folder / "out.npz")
    name = TosaGraph.GetRootAs(artifact).Regions(0).Blocks(0).Inputs(0).decode()
    errors = map(relative_error, arrays_in(case.folder / "out.npz"), run_reference(artifact, {name: codes}).values())
    assert max(errors) <= (1e-4 if target == FP else 0)
