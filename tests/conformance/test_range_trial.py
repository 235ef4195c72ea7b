"""What `explain --range` says of a range, beside PyTorch's fake quantization of the same tensor."""

import re

import numpy as np
import pytest
import torch

from tests.conformance.harness import EXAMPLES, cli


class KeepsResults(torch.fx.Interpreter):
    def __init__(self, module):
        super().__init__(module, garbage_collect_values=False)

    def result_of(self, name, sample):
        self.run(sample[None])
        return next(value for node, value in self.env.items() if node.name == name)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("node", "low", "high", "bits"), [("relu", 0, 1, 4), ("relu_1", 0, 4, 8), ("linear", -9, 5, 6)]
)
def test_the_error_is_pytorchs(node, low, high, bits):
    model = KeepsResults(torch.export.load(EXAMPLES / "digits.pt2").module())
    (samples,) = np.load(EXAMPLES / "digits_calibration.npz").values()
    with torch.no_grad():
        values = torch.cat([model.result_of(node, sample) for sample in torch.from_numpy(samples)])
    scale = (high - low) / (2**bits - 1)
    restored = torch.fake_quantize_per_tensor_affine(values, scale, round(-low / scale), 0, 2**bits - 1)
    expected_db = 10 * torch.log10(values.square().sum() / (values - restored).square().sum())

    said = cli("explain", EXAMPLES / "digits.json", "--node", node, f"--range={low}:{high}", "--bits", bits)
    assert float(re.search(r"SQNR +(\S+) dB", said)[1]) == pytest.approx(float(expected_db), abs=0.06)
    assert f"{len(restored.unique())} of {2**bits}" in said
