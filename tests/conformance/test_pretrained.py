"""Whether the check at an export stops the pretrained classifiers that lose their accuracy, and no others.

DELEGRAPH_IMAGES names a folder with one image for each ImageNet class, whose names sort as the classes do.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import timm
import torch

from tests.conformance.harness import cli, outcome_of
from tests.conformance.test_arm import U85

IMAGES = os.environ.get("DELEGRAPH_IMAGES")
pytestmark = pytest.mark.skipif(not IMAGES, reason="DELEGRAPH_IMAGES names no folder of ImageNet images")
CLASSIFIERS = """mobilenetv2_100.ra_in1k resnet18.a1_in1k mobilenetv3_small_100.lamb_in1k regnety_002.pycls_in1k
mobilenetv3_small_050.lamb_in1k mobilenetv3_large_100.ra_in1k mobilenetv4_conv_small.e2400_r224_in1k resnet50.a1_in1k
efficientnet_lite0.ra_in1k efficientnet_b0.ra_in1k deit_tiny_patch16_224.fb_in1k"""
PREPARATION = "--image", "resize=256", "--image", "mean=0.485,0.456,0.406", "--image", "std=0.229,0.224,0.225"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Every tenth image to calibrate on, and every second to evaluate on."""
    folder, labels = tmp_path_factory.mktemp("imagenet"), range(1, 1000, 2)
    images = sorted(file for file in Path(IMAGES).iterdir() if file.suffix.lower() in (".jpg", ".jpeg"))
    assert len(images) == 1000
    for name, chosen in ("calibration", range(0, 1000, 10)), ("evaluation", labels):
        (folder / name).mkdir()
        for label in chosen:
            (folder / name / f"{label:03}.jpg").symlink_to(images[label])
    np.save(folder / "labels.npy", labels)
    return folder


@pytest.mark.parametrize("name", CLASSIFIERS.split())
def test_a_lost_classifier_is_stopped_and_a_good_one_is_not(name, data, tmp_path, record_property):
    model = timm.create_model(name, pretrained=True).eval()
    torch.export.save(torch.export.export(model, (torch.randn(1, 3, 224, 224),)), tmp_path / "model.pt2")
    recipe = (
        tmp_path / "model.pt2",
        "--target",
        U85,
        "--calibration",
        data / "calibration",
        "--cure",
        "none",
        *PREPARATION,
    )
    evaluation = "--evaluation", data / "evaluation"
    labelled = json.loads(cli("evaluate", *recipe, *evaluation, "--labels", data / "labels.npy", "--json"))
    loss = 100 * (labelled["top1"]["float"] - labelled["top1"]["program"])
    answers = [
        json.loads(cli("explain", *recipe, *flags, "--json"))["assessment"]["right"] for flags in ((), evaluation)
    ]
    statuses = [answer["status"] for answer in [*answers, labelled["assessment"]["right"]]]
    exported = outcome_of("compile", *recipe, "--vendor", "skip", "--out", tmp_path / "out")
    record_property("top-1", f"{labelled['top1']['float']:.1%} to {labelled['top1']['program']:.1%}")
    record_property("on calibration, evaluation and labelled images", " ".join(statuses))
    record_property("says", answers[1]["message"])

    assert exported.returncode == (3 if statuses[0] == "no" else 0)
    assert (tmp_path / "out").exists() == (statuses[0] != "no")
    if loss > 8:
        assert statuses == ["no"] * 3 and all(answer["node"] in answer["message"] for answer in answers)
    if loss < 2:
        assert statuses == ["unknown", "yes", "yes"]
