"""Trains the bundled example that collapses in plain int8, and writes it with its samples as a project.

The data is Fashion-MNIST, by H. Xiao, K. Rasul and R. Vollgraf (Zalando Research, 2017, MIT licence), from Debian's
dataset-fashion-mnist.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import torch
from torch import nn

from tools.make_examples import EXAMPLES
from tools.torch_models import save

DATA = Path("/usr/share/datasets/fashion-mnist")
CALIBRATION_SAMPLES, TEST_SAMPLES = 100, 300
EPOCHS, BATCH = 2, 128
# Long training leaves MobileNetV3's channels about this uneven. A short one needs them so from the start.
GAIN_SPREAD = 1000


def normed(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):
    """MobileNetV3's block, with hardswish and squeeze-and-excitation."""

    def __init__(self, inputs: int, hidden: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.expand = normed(inputs, hidden)
        with torch.no_grad():
            self.expand.get_parameter("1.weight").copy_(GAIN_SPREAD ** torch.rand(hidden).pow(3))
        self.depthwise = normed(hidden, hidden, 3, stride, groups=hidden)
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(hidden, 8, 1), nn.ReLU(), nn.Conv2d(8, hidden, 1), nn.Hardsigmoid()
        )
        self.project = normed(hidden, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = nn.functional.hardswish(self.depthwise(nn.functional.hardswish(self.expand(x))))
        result: torch.Tensor = self.project(hidden * self.excite(hidden))
        return result


class Fashion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(normed(1, 12, 3, 2), nn.Hardswish())
        self.blocks = nn.Sequential(Bottleneck(12, 32, 16, 2), Bottleneck(16, 48, 24, 1), Bottleneck(24, 64, 24, 2))
        self.classifier = nn.Linear(24 * 4 * 4, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.classifier(self.blocks(self.stem(image)).flatten(1))
        return scores


def read(part: str) -> tuple[torch.Tensor, torch.Tensor]:
    pixels = np.frombuffer(gzip.decompress((DATA / f"{part}-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16)
    labels = np.frombuffer(gzip.decompress((DATA / f"{part}-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    return torch.tensor(pixels.reshape(-1, 1, 28, 28)) / 256, torch.tensor(labels, dtype=torch.int64)


def trained(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    model = Fashion()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=EPOCHS * -(-len(images) // BATCH))
    for _ in range(EPOCHS):
        for batch in torch.split(torch.randperm(len(images)), BATCH):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(images[batch]), labels[batch]))
            optimizer.step()
            schedule.step()
    return model.eval()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    images, labels = read("train")
    save(torch.export.export(trained(images, labels), (images[:1].clone(),)), EXAMPLES / "fashion.pt2")
    np.savez_compressed(EXAMPLES / "fashion_calibration.npz", image=images[:CALIBRATION_SAMPLES].numpy())
    images, labels = read("t10k")
    np.savez_compressed(
        EXAMPLES / "fashion_test.npz", image=images[:TEST_SAMPLES].numpy(), labels=labels[:TEST_SAMPLES].numpy()
    )
    project = {
        "format": 1,
        "model": "fashion.pt2",
        "target": "ethos-u55-128",
        "calibration": "fashion_calibration.npz",
        "evaluation": "fashion_test.npz",
    }
    (EXAMPLES / "fashion.json").write_text(json.dumps(project, indent=2) + "\n")


if __name__ == "__main__":
    main()
