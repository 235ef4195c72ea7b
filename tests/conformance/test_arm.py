import json
import subprocess

import numpy as np
import pytest

from tests.conformance import verdicts
from tests.conformance.executorch_arm import executorch_answer, vela_cycles
from tests.conformance.harness import cli, sqnr
from tests.conformance.models import ARM_NETWORKS, ARM_OPERATORS, CASTS, OPERATORS, RELUS, SHORT_FLOATS, U55_LIMITS
from tests.conformance.tosa_judge import float_error_ratios, run_reference

FP, INT, WIDE, BOTH, U55, U85 = (
    "tosa-1.0+fp",
    "tosa-1.0+int",
    "tosa-1.0+int+int16",
    "tosa-1.0+int+fp",
    "ethos-u55-128",
    "ethos-u85-128",
)
SMALL = [name for name in OPERATORS | ARM_OPERATORS | RELUS if name != "lone_view"]
LIMITS_KEPT = """conv_kernel_area conv_padded_stride conv_dilation_at_stride_4 transposed_kernel_area
avg_pool_kernel_area max_pool_kernel_area resize_factor resize_equal_factors rank"""
PAST_THE_U55 = {f"{name}_beyond" for name in LIMITS_KEPT.split()}
quick = pytest.mark.quick


def quick_for(names, *chosen):
    return [pytest.param(name, marks=[quick] if name in chosen else []) for name in names]


def partitions_of(case, target, *flags):
    """Each partition's file, and our simulation's tensors for it."""
    folder, report = case.compile(target, *flags)
    files = [(folder / partition["file"]).read_bytes() for partition in report["partitions"]]
    return list(zip(files, case.simulated_tensors(target, *flags), strict=True))


def assert_within_specification(case, target):
    partitions = partitions_of(case, target)
    worst = max(
        (ratio, name) for artifact, ours in partitions for name, ratio in float_error_ratios(artifact, ours).items()
    )
    assert worst[0] <= 1, worst[1]
    return worst[0]


def assert_reference_agrees(case, target, *flags):
    partitions = partitions_of(case, target, *flags)
    for artifact, ours in partitions:
        for name, theirs in run_reference(artifact, ours).items():
            np.testing.assert_array_equal(ours[name].astype(theirs.dtype), theirs, err_msg=name, strict=True)
    return len(partitions)


@quick
@pytest.mark.parametrize("target", [FP, INT, U55, U85])
@pytest.mark.parametrize("name", ARM_NETWORKS)
def test_network_is_one_partition_with_few_transposes(case, target):
    folder, report = case.compile(target)
    assert verdicts.of_report(report) == (1, set())
    ops = json.loads(cli("inspect", folder / "partition_0.tosa", "--json"))["ops"]
    assert case.name == "encoder" or ops.get("tosa.TRANSPOSE", 0) <= 1


@pytest.mark.parametrize("target", quick_for([INT, WIDE, U55, BOTH], INT, WIDE))
@pytest.mark.parametrize("name", [*quick_for(ARM_NETWORKS, "encoder", "mobilenet_v3_small"), *quick_for(SMALL, *SMALL)])
def test_reference_model_equals_integer_simulation(case, target):
    assert assert_reference_agrees(case, target) > 0


@pytest.mark.parametrize(
    "name", [*quick_for(ARM_NETWORKS, "encoder"), *quick_for([*SMALL, *SHORT_FLOATS], *SMALL, *SHORT_FLOATS)]
)
def test_float_simulation_is_within_the_specification(case, record_property):
    worst = assert_within_specification(case, FP + "+bf16")
    if case.name in ARM_NETWORKS:
        record_property("largest error over its bound", f"{worst:.2f}")


@quick
@pytest.mark.parametrize("name", [*ARM_NETWORKS, *SMALL])
def test_float_program_matches_pytorch(case):
    for ours, theirs in zip(case.simulate(FP), case.expected[0], strict=True):
        assert np.abs(ours - theirs).max() <= 1e-4 * np.abs(theirs).max()


def short_float_floor(name):
    """An f16 step is 66 dB down, and a bf16 step 48 dB; a few roundings add up."""
    return 36 if name.endswith("bf16") else 54


@quick
@pytest.mark.parametrize("name", SHORT_FLOATS)
def test_short_float_program_is_close_to_pytorch(case):
    assert sqnr(case.expected[:1], [case.simulate(FP + "+bf16")]) > short_float_floor(case.name)


@pytest.mark.parametrize("target", [INT, WIDE])
@pytest.mark.parametrize("name", [*ARM_NETWORKS, *ARM_OPERATORS, "masked_attention", "volume"])
def test_accuracy_is_within_2_db_of_executorch(case, target, record_property):
    ours, theirs = case.simulated_sqnr(target), executorch_answer(case, target, "sqnr")
    if case.name in ARM_NETWORKS:
        record_property("ours", f"{ours:.2f} dB")
        record_property("ExecuTorch", f"{theirs:.2f} dB")
    assert ours >= theirs - 2


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("name", ARM_NETWORKS)
def test_vela_needs_at_most_5_percent_more_cycles_than_for_executorch(case, target, record_property):
    ours = case.compile(target, vendor="require")[1]["partitions"][0]["vendor"]["cycles"]
    (tosa,) = executorch_answer(case, target, "tosa")
    theirs = vela_cycles(tosa, target)
    record_property("ours", ours)
    record_property("ExecuTorch", int(theirs))
    assert ours <= 1.05 * theirs


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize(
    "name", quick_for([*SMALL, *(n for n in U55_LIMITS if n not in PAST_THE_U55)], "gelu_between", "attention")
)
def test_vela_compiles_what_is_delegated(case, target):
    folder, report = case.compile(target, vendor="require")
    assert report["partitions"]
    for partition in report["partitions"]:
        assert partition["vendor"]["cycles"] > 0 and partition["vendor"]["version"] == "5.1.0"
        with np.load(folder / partition["vendor_file"]) as stream:
            assert stream["cmd_data"].tobytes().startswith(b"COP")


@pytest.mark.parametrize("target", ["ethos-u55-32", "ethos-u65-256", "ethos-u65-512", "ethos-u85-2048"])
@pytest.mark.parametrize("name", ["conv_relu"])
def test_vela_takes_each_family_with_its_defaults(case, target):
    assert case.compile(target, vendor="require")[1]["partitions"][0]["vendor"]["sram_bytes"] > 0


@pytest.mark.parametrize("quantize", ["true", "false"])
@pytest.mark.parametrize("name", quick_for([*ARM_NETWORKS, *RELUS], "encoder"))
def test_vgf_library_reads_the_converted_file(case, quantize):
    folder, report = case.compile("vgf", "--set", f"quantize={quantize}", vendor="require")
    assert verdicts.of_report(report) == (1, set())
    assert (folder / "partition_0.vgf").read_bytes()[8:10] == bytes([0, 4])
    dump = json.loads(
        subprocess.run(["vgf_dump", "-i", folder / "partition_0.vgf"], capture_output=True, check=True).stdout
    )
    shapes = [resource["shape"] for resource in dump["resources"] if resource["category"] in ("INPUT", "OUTPUT")]
    assert shapes == [tensor["shape"] for tensor in report["inputs"] + report["outputs"]]


@quick
@pytest.mark.parametrize("name", CASTS)
def test_casts_give_what_pytorch_and_the_reference_model_do(case):
    target, flags = BOTH + "+bf16", ["--set", "quantize=false"]
    assert_reference_agrees(case, target, *flags)
    np.testing.assert_array_equal(case.simulate(target, *flags)[0], case.expected[0][0])


@pytest.mark.parametrize("name", U55_LIMITS)
def test_past_executorchs_u55_limits_we_refuse_only_what_we_must(case):
    is_delegated = verdicts.of_report(case.explain(U55)) == (1, set())
    assert is_delegated == (case.name not in PAST_THE_U55)
    assert executorch_answer(case, U55, "verdicts")[0] == (1 if case.name.endswith("_at") else 0)
    assert_reference_agrees(case, U55)
