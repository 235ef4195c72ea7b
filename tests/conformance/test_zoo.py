import pytest

from tests.conformance.coverage import ZOO
from tests.conformance.harness import relative_error
from tests.conformance.test_arm import FP, U55, U85, assert_reference_agrees
from tests.conformance.test_neutron import assert_litert_agrees


@pytest.mark.parametrize("name", ZOO)
def test_float_results_match_pytorch(case, record_property):
    stored, lowered = (max(map(relative_error, run, case.expected[0])) for run in (case.run(), case.simulate(FP)))
    record_property("relative error", f"{stored:.1e} as stored, {lowered:.1e} as TOSA")
    assert max(stored, lowered) <= 1e-4


@pytest.mark.parametrize("name", ZOO)
def test_litert_agrees(case, record_property):
    record_property("partitions", len(assert_litert_agrees(case)))


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("name", ZOO)
def test_reference_model_agrees(case, target, record_property):
    count = assert_reference_agrees(case, target)
    record_property("partitions", count)
    assert count > 0
