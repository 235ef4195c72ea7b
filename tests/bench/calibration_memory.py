"""Peak memory of calibrating, evaluating and curing on few samples and on ten times as many, in each kind of file."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from tests.conformance.harness import CLI
from tools.torch_models import save

SHAPE = (3, 128, 128)


def write_images(path, samples):
    path.mkdir()
    for index, sample in enumerate(samples):
        Image.fromarray((sample.transpose(1, 2, 0) * 255).astype(np.uint8)).save(path / f"{index:04}.jpg")


WRITERS = {
    "stack.npy": np.save,
    "stack.npz": np.savez_compressed,
    "stack.pt": lambda path, samples: torch.save(torch.tensor(samples), path),
    "stack.bin": lambda path, samples: samples.tofile(path),
    "images": write_images,
}


def peak_megabytes(*arguments):
    """A child's peak starts at its parent's size, so a small program starts it."""
    command = ["/usr/bin/time", "-f", "%M", CLI, *arguments]
    return int(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[-1]) / 1000


def peaks():
    """The work, the smaller count, and the peak for that and for ten times as many."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        torch.manual_seed(0)
        model = nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.ReLU(), nn.Conv2d(8, 8, 3, 2), nn.AdaptiveAvgPool2d(1))
        save(torch.export.export(model, (torch.zeros(1, *SHAPE),)), folder / "model.pt2")

        def peak(command, kind, count, cure):
            samples = folder / f"{count}_{kind}"
            if not samples.exists():
                WRITERS[kind](samples, np.random.default_rng(0).random((count, *SHAPE), np.float32))
            return peak_megabytes(command, folder / "model.pt2", "--calibration", samples, "--cure", cure)

        for kind in WRITERS:
            for command in "explain", "evaluate":
                yield f"{command} on {kind}", 100, *(peak(command, kind, count, "none") for count in (100, 1000))
        # A cure keeps samples up to its limits, which 100 do not reach.
        yield "cure on images", 1000, *(peak("evaluate", "images", count, "auto") for count in (1000, 10_000))
