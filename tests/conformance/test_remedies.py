import pytest

from tests.conformance.answers import remembered
from tests.conformance.executorch_sides import edge_ops
from tests.conformance.test_neutron import TARGET, assert_litert_agrees

ALL = "--remedy", "all"


@pytest.mark.parametrize("name", ["mobilenet_v3_small", "efficientnet_b0", "gru_audio", "lstm_audio", "squeezenet1_1"])
def test_remedies_give_fewer_partitions_than_executorch(case, record_property):
    theirs = len({tag for *_, tag in remembered(edge_ops, case, TARGET)[1]} - {None})
    ours = len(assert_litert_agrees(case, *ALL))
    record_property("partitions", f"{ours} against {theirs}")
    without, remedied = case.simulated_sqnr(TARGET), case.simulated_sqnr(TARGET, *ALL)
    record_property("without", f"{without:.1f} dB")
    record_property("with", f"{remedied:.1f} dB")
    offers = case.explain(TARGET, "--remedies")["remedies"]
    assert offers and all(offer["float_sqnr_db"] > 80 for offer in offers)
    # Remedies quantize ops that were in float, which may double the noise.
    assert remedied > without - 3
    assert 0 < ours < theirs
