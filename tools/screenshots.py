"""Remakes the manual's pictures, and checks that pretrained models can be read in the first screen."""

import argparse
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import timm
import torch

ROOT = Path(__file__).parents[1]
PROJECTS = ROOT / "build/screenshots"
# Each model's name in timm, and its recipe.
MODELS: dict[str, tuple[str, dict[str, object]]] = {
    "mobilenet_v2": ("mobilenetv2_100.ra_in1k", {"target": "ethos-u55-128", "max_ms": 25, "memory_budget": 1_500_000}),
    "mobilenet_v3_small": ("mobilenetv3_small_100.lamb_in1k", {"target": "imxrt700", "max_ms": 10}),
    "deit_tiny": ("deit_tiny_patch16_224.fb_in1k", {"target": "ethos-u85-256"}),
}
PICTURES = {"window.png": "mobilenet_v3_small-Light-2x.png", "window-dark.png": "mobilenet_v2-Dark-2x.png"}


def link_samples(files: list[Path]) -> None:
    for part, first in ("calibration", 0), ("evaluation", 5):
        (PROJECTS / part).mkdir()
        for label in range(first, len(files), 10):
            (PROJECTS / part / f"{label:03}.jpg").symlink_to(files[label].resolve())
    np.save(PROJECTS / "labels.npy", np.arange(5, len(files), 10))


def write_project(name: str, pretrained: str, recipe: dict[str, object]) -> None:
    module = timm.create_model(pretrained, pretrained=True).eval()
    torch.export.save(torch.export.export(module, (torch.randn(1, 3, 224, 224),)), PROJECTS / f"{name}.pt2")
    samples = {"calibration": "calibration", "evaluation": "evaluation", "labels": "labels.npy"}
    images = {"resize": 256, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    project = {"format": 1, "model": f"{name}.pt2", "images": images, **samples, **recipe}
    (PROJECTS / f"{name}.json").write_text(json.dumps(project))


def picture_of(name: str, file: Path, *flags: str) -> None:
    window = ROOT / "build/bin/delegraph", file, "--size", "1366x768", "--appearance", "light"
    settings = {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(PROJECTS)}
    subprocess.run([*window, *flags, "--screenshot", ROOT / "docs" / name], env=os.environ | settings, check=True)


def picture_tutorial(files: list[Path]) -> None:
    """With the tutorial's own project and samples."""
    folder = PROJECTS / "tutorial"
    for name, part in ("calibration", files[::10]), ("evaluation", files[2::5]):
        (folder / name).mkdir(parents=True)
        for file in part:
            (folder / name / file.name).symlink_to(file.resolve())
    (folder / "model.pt2").symlink_to(PROJECTS / "mobilenet_v3_small.pt2")
    project = (ROOT / "docs/tutorial.md").read_text().split("```json")[1].split("```")[0]
    (folder / "model.json").write_text(project)
    picture_of("tutorial-lost.png", folder / "model.json")
    mended = "--cure", "auto", "--remedy", "integer-io", "--max-ms", "20", "--memory-budget", "1MB"
    picture_of("tutorial-done.png", folder / "model.json", *mended)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev screenshots", description=__doc__)
    parser.add_argument(
        "images", type=Path, help="one image for each ImageNet class, whose names sort as the classes do"
    )
    images = parser.parse_args().images
    shutil.rmtree(PROJECTS, ignore_errors=True)
    PROJECTS.mkdir()
    files = sorted(file for file in images.iterdir() if file.suffix.lower() in (".jpg", ".jpeg"))
    link_samples(files)
    for name, (pretrained, recipe) in MODELS.items():
        write_project(name, pretrained, recipe)
    for scale in "1", "2":
        settings = {"DELEGRAPH_PROJECTS": str(PROJECTS), "QT_SCALE_FACTOR": scale, "QT_QPA_PLATFORM": "offscreen"}
        check = [str(ROOT / "build/bin/test_first_screen"), "allOfAModelIsInViewAndCanBeRead"]
        subprocess.run(check, env=os.environ | settings, check=True)
    for name, source in PICTURES.items():
        shutil.copy(PROJECTS / source, ROOT / "docs" / name)
    picture_tutorial(files)
    picture_of("close-up.png", ROOT / "resources/lessons/03-integers.md")


if __name__ == "__main__":
    main()
