"""Writes the bundled examples. Their weights are random: they show structure, not accuracy."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from tools.torch_models import save, settle

EXAMPLES = Path(__file__).parents[1] / "resources" / "examples"
SAMPLES = 8


def block(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class KeywordSpotter(nn.Module):
    """Depthwise-separable convolutions over a spectrogram, with a residual connection."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = block(1, 24, 5, stride=2)
        self.depthwise = block(24, 24, 3, groups=24)
        self.pointwise = nn.Conv2d(24, 24, 1)
        self.head = block(24, 32, 3, stride=2)
        self.classifier = nn.Linear(32, 12)

    def forward(self, spectrogram: torch.Tensor) -> torch.Tensor:
        features = self.stem(spectrogram)
        features = features + self.pointwise(self.depthwise(features))
        pooled = self.head(features).mean((2, 3))
        return torch.softmax(self.classifier(pooled), dim=1)


class GeluClassifier(nn.Module):
    """A GELU, which Neutron lacks, between two halves that it can run."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = block(3, 16, 3, stride=2)
        self.mix = nn.Conv2d(16, 24, 3, padding=1)
        self.head = block(24, 32, 3, stride=2)
        self.classifier = nn.Linear(32, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.mix(self.stem(image))
        features = nn.functional.gelu(features)
        scores: torch.Tensor = self.classifier(self.head(features).mean((2, 3)))
        return scores


class SensorGru(nn.Module):
    """Readings arrive as 16-bit integers, and a two-layer GRU follows them."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(4, 8, num_layers=2, batch_first=True)
        self.classifier = nn.Linear(8, 3)

    def forward(self, readings: torch.Tensor) -> torch.Tensor:
        states, _ = self.gru(readings.to(torch.float32) * (1 / 1024), torch.zeros(2, 1, 8))
        scores: torch.Tensor = self.classifier(states[:, -1])
        return scores


def write(name: str, model: nn.Module, draw: Callable[[], torch.Tensor]) -> None:
    """Delegraph finds the samples beside the model by their name."""
    save(torch.export.export(model, (draw(),)), EXAMPLES / f"{name}.pt2")
    np.savez_compressed(EXAMPLES / f"{name}_calibration.npz", torch.cat([draw() for _ in range(SAMPLES)]).numpy())


def main() -> None:
    torch.manual_seed(0)
    readings = [torch.randint(-2048, 2048, (1, 2, 4), dtype=torch.int16)]
    model: nn.Module = SensorGru().eval()
    readings += [torch.randint(-2048, 2048, (1, 2, 4), dtype=torch.int16) for _ in range(SAMPLES)]
    write("sensor_gru", model, iter(readings).__next__)
    for name, kind, shape in [
        ("keyword_spotter", KeywordSpotter, (1, 1, 49, 10)),
        ("gelu_classifier", GeluClassifier, (1, 3, 32, 32)),
    ]:
        torch.manual_seed(0)
        write(name, settle(kind(), [shape]), functools.partial(torch.randn, shape))


if __name__ == "__main__":
    main()
