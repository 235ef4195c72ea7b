import numpy as np
import pytest

from tests.conformance.coverage import COVERAGE
from tests.conformance.harness import relative_error
from tests.conformance.models import ARM_NETWORKS, FLOAT32_MODELS, NETWORKS
from tests.conformance.wider_ops import MORE_OPERATORS


@pytest.mark.quick
@pytest.mark.parametrize("name", FLOAT32_MODELS | COVERAGE | MORE_OPERATORS)
def test_float_results_match_pytorch(case, record_property):
    errors = [relative_error(ours, theirs) for ours, theirs in zip(case.run(), case.expected[0], strict=True)]
    if case.name in NETWORKS | ARM_NETWORKS:
        record_property("relative error", f"{max(errors):.1e}")
    assert max(errors) <= 1e-4


@pytest.mark.quick
@pytest.mark.parametrize("name", NETWORKS | ARM_NETWORKS)
def test_outputs_depend_on_the_input(case):
    """Otherwise every comparison would pass."""
    first, second = case.expected[0][0], case.expected[1][0]
    assert np.abs(first - second).max() > 0.01 * np.abs(first).max()
