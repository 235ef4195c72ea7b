import pytest

from tests.conformance import verdicts
from tests.conformance.answers import remembered
from tests.conformance.executorch_sides import edge_ops
from tests.conformance.harness import Case, relative_error, worst_error
from tests.conformance.test_arm import FP, U55, U85, assert_reference_agrees, partitions_of
from tests.conformance.test_neutron import TARGET, assert_litert_agrees
from tests.conformance.tosa_judge import run_reference
from tests.conformance.zoo import ZOO

pytestmark = pytest.mark.parametrize("name", ZOO, scope="module")

# Ops that ExecuTorch refuses by a limit that Vela does not have. They must be on the NPU; see docs/executorch.md.
WRONGLY_REFUSED = {("ds_cnn", U55): ["avg_pool2d"]}


def test_float_results_match_pytorch(case, record_property):
    stored, lowered = (worst_error(run, case.expected[0]) for run in (case.run(), case.simulate(FP)))
    assert case.explain(FP)["partitions"]
    record_property("relative error", f"{stored:.1e} as stored, {lowered:.1e} as TOSA")
    assert max(stored, lowered) <= 1e-4


def test_litert_agrees(case):
    assert assert_litert_agrees(case)


@pytest.mark.parametrize("target", [U55, U85])
def test_reference_model_agrees(case, target):
    assert assert_reference_agrees(case, target) > 0


def test_reference_model_agrees_in_float(case):
    errors = [
        relative_error(ours[name], theirs)
        for artifact, ours in partitions_of(case, FP)
        for name, theirs in run_reference(artifact, ours).items()
    ]
    assert max(errors) <= 1e-4


@pytest.mark.parametrize("target", [U55, U85])
def test_vela_compiles_each_partition(case, target):
    partitions = case.compile(target, vendor="require")[1]["partitions"]
    assert partitions and all(partition["vendor"]["cycles"] > 0 for partition in partitions)


@pytest.mark.parametrize("target", [TARGET, U55, U85, FP])
def test_ops_land_where_executorch_puts_them(case, target, record_property, tmp_path):
    if (case.name, target) == ("minilm", TARGET):
        pytest.skip("ExecuTorch fails: its NXP quantizer quantizes the int64 tokens")
    calls, ops = remembered(edge_ops, case, target)
    if calls != case.calls:
        case = Case(case.name, tmp_path, strict=True)
    assert calls == case.calls, "both compilers are given the same ops"
    report = case.explain(target)
    sides = verdicts.sides(ops, report)
    differences = verdicts.differences(sides)
    record_property("same side", f"{len(sides) - len(differences)} of {len(sides)}")
    record_property("partitions", f"{len(report['partitions'])} against {len({tag for *_, tag in ops} - {None})}")
    for origin in WRONGLY_REFUSED.get((case.name, target), []):
        assert differences.pop(origin) == ("cpu", "npu")
        (partition,) = case.compile(target, vendor="require")[1]["partitions"]
        assert origin in partition["origins"] and partition["vendor"]["cycles"] > 0
    assert sides and report["partitions"] and len(differences) <= 0.02 * len(sides), differences
