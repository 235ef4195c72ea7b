import pytest

from tests.conformance import verdicts
from tests.conformance.answers import remembered
from tests.conformance.coverage import COVERAGE
from tests.conformance.executorch_sides import edge_ops
from tests.conformance.harness import Case, worst_error
from tests.conformance.models import ARM_OPERATORS
from tests.conformance.neutron_judges import executorch_qdq_module
from tests.conformance.test_arm import FP, INT, U55, U85, WIDE, assert_reference_agrees, assert_within_specification
from tests.conformance.test_neutron import TARGET, assert_litert_agrees
from tests.conformance.wider_ops import MORE_OPERATORS, NEUTRON_OPERATORS, SELECTING, UPSTREAM_BUGS, WIDER

quick = pytest.mark.quick
NOTHING_FOR_NEUTRON = {"layer_norm", "matmul", "attention", "volume", "lstm", "rnn", "masked_attention"}
NOTHING_FOR_NEUTRON |= {"steps_volume_pools", "cells", "grouped_query_attention"}


@quick
@pytest.mark.parametrize("name", NEUTRON_OPERATORS | UPSTREAM_BUGS)
def test_neutron_takes_it_whole_and_litert_agrees(case):
    assert verdicts.of_report(case.explain(TARGET)) == (1, set())
    assert assert_litert_agrees(case)


@pytest.mark.parametrize("name", ARM_OPERATORS | COVERAGE | WIDER)
def test_litert_agrees_on_what_is_delegated(case):
    assert bool(assert_litert_agrees(case)) == (case.name not in NOTHING_FOR_NEUTRON)


@quick
@pytest.mark.parametrize("name", ["conv_relu", "sub_row", "gelu_between"])
def test_channels_last_files_give_the_same_result(case):
    flags = "--set", "use_neutron_for_format_conversion=false"
    assert assert_litert_agrees(case, *flags)
    image = case.calibration[0][0].permute(0, 2, 3, 1)
    assert case.explain(TARGET, *flags)["partitions"][0]["inputs"][0]["shape"] == list(image.shape)
    assert worst_error(case.simulate(TARGET, *flags), case.simulate(TARGET)) == 0


@pytest.mark.parametrize("name", NEUTRON_OPERATORS)
def test_neutron_accuracy_is_within_2_db_of_executorch(case):
    assert case.simulated_sqnr(TARGET) >= case.sqnr_of(executorch_qdq_module(case)) - 2


@pytest.mark.parametrize("target", [pytest.param(INT, marks=quick), WIDE, U55])
@pytest.mark.parametrize("name", NEUTRON_OPERATORS | SELECTING | {"border_pads": None, "embedding": None})
def test_reference_model_agrees(case, target):
    assert assert_reference_agrees(case, target) > 0


@pytest.mark.parametrize("name", NEUTRON_OPERATORS | SELECTING | {"trigonometry": None})
def test_float_operators_are_within_the_specification(case):
    assert_within_specification(case, FP)


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("name", NEUTRON_OPERATORS | SELECTING | {"border_pads": None, "embedding": None})
def test_vela_compiles_what_is_delegated(case, target):
    report = case.compile(target, vendor="require")[1]
    assert report["partitions"] and all(partition["vendor"]["cycles"] > 0 for partition in report["partitions"])


@pytest.mark.parametrize(
    ("name", "target"),
    [(name, TARGET) for name in NEUTRON_OPERATORS] + [(name, target) for name in SELECTING for target in (U55, U85)],
)
def test_ops_land_where_executorch_puts_them(case, target):
    sides = verdicts.sides(remembered(edge_ops, case, target)[1], case.explain(target))
    assert sides and not verdicts.differences(sides)


@pytest.mark.parametrize("name", [*COVERAGE, *MORE_OPERATORS])
def test_a_decomposed_export_gives_the_same_result(name, tmp_path):
    case = Case(name, tmp_path, decomposed=True)
    assert worst_error(case.run(), case.expected[0]) <= 1e-4
