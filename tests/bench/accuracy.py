"""Cures pretrained models, runs the exported bytes on other samples, and puts NNCF's results beside ours."""

import argparse
import json
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image
from torchvision import transforms

from tests.bench import nncf_peer
from tests.bench.models import WhisperEncoder
from tests.conformance.executorch_arm import vela_cycles
from tests.conformance.harness import cli
from tests.conformance.models import Function

NEUTRON, U55, U85 = "imxrt700", "ethos-u55-128", "ethos-u85-128"
# The largest loss of top-1 accuracy, in points, for each target.
CLASSIFIERS = {
    "mobilenetv3_small_100.lamb_in1k": {U85: 4, U55: 4, NEUTRON: 4},
    "deit_tiny_patch16_224.fb_in1k": {U85: 2},
    "mobilenetv2_100.ra_in1k": {U85: 1},
    "efficientnet_lite0.ra_in1k": {U85: 1},
    "resnet18.a1_in1k": {U85: 1},
}
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TOKENS = 64

parser = argparse.ArgumentParser(prog="./dev accuracy", description=__doc__)
parser.add_argument("--images", type=Path, help="one image for each ImageNet class, whose names sort as the classes do")
parser.add_argument("--speech", type=Path, help="a folder of at least ten 16 kHz WAV files")
parser.add_argument("--sentences", type=Path, help="a text file with one on each line")
parser.add_argument("--model", action="append", help="a timm classifier, in place of the usual ones")
parser.add_argument("--without-nncf", action="store_true")
options = parser.parse_args()
missed = []


def check(work, holds):
    missed.extend([] if holds else [work])
    return "" if holds else ", missed"


def exported(module, sample, folder):
    torch.export.save(torch.export.export(module.eval(), sample), folder / "model.pt2")
    return folder / "model.pt2"


def export_program(recipe, folder):
    """The report, and the seconds of the whole command without Vela. Vela must then take each TOSA file."""
    start = time.perf_counter()
    cli("compile", *recipe, "--vendor", "skip", "--accept-loss", "--out", folder / "out")
    seconds = time.perf_counter() - start
    report = json.loads((folder / "out/report.json").read_text())
    for file in (folder / "out").glob("*.tosa"):
        vela_cycles(file.read_bytes(), report["target"])
    return report, seconds


def top_one(recipe, folder, *flags):
    report = json.loads(
        cli("evaluate", *recipe, "--evaluation", folder / "others", "--labels", folder / "labels.npy", "--json", *flags)
    )
    return 100 * report["top1"]["float"], 100 * report["top1"]["program"]


def split_images(folder):
    """Every tenth calibrates, and the others are evaluated. Gives both as tensors too, with the others' labels."""
    files = sorted(file for file in options.images.iterdir() if file.suffix.lower() in (".jpg", ".jpeg"))
    if len(files) != 1000:
        parser.error(f"{options.images} holds {len(files)} images, not 1,000")
    prepare = transforms.Compose(
        [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    )
    tensors = {"calibration": [], "others": []}
    for label, file in enumerate(files):
        part = "others" if label % 10 else "calibration"
        (folder / part).mkdir(exist_ok=True)
        (folder / part / f"{label:03}.jpg").symlink_to(file.resolve())
        if not options.without_nncf:
            tensors[part].append(prepare(Image.open(file).convert("RGB"))[None])
    labels = [label for label in range(1000) if label % 10]
    np.save(folder / "labels.npy", labels)
    return tensors["calibration"], tensors["others"], labels


def classifiers(folder):
    calibration, others, labels = split_images(folder)
    images = ["resize=256", "mean=" + ",".join(map(str, MEAN)), "std=" + ",".join(map(str, STD))]
    print("| Model | Target | Float | Plain | Cured | Goal | Seconds | NNCF | Seconds | Accurate | Seconds | Cures |")
    for name in options.model or CLASSIFIERS:
        module = timm.create_model(name, pretrained=True)
        model = exported(module, (torch.randn(1, 3, 224, 224),), folder)
        for target, goal in CLASSIFIERS.get(name, {U85: None}).items():
            recipe = [model, "--target", target, "--calibration", folder / "calibration"]
            recipe += [f"--image={setting}" for setting in images] + (["--remedy", "all"] if target == NEUTRON else [])
            in_float, plain = top_one(recipe, folder, "--cure", "none")
            recipe += ["--cure", "auto"]
            report, seconds = export_program(recipe, folder)
            cured = top_one(recipe, folder)[1]
            verdict = "" if goal is None else f"{goal}{check(name, in_float - cured <= goal)}"
            row = [name, target, f"{in_float:.1f}", f"{plain:.1f}", f"{cured:.1f}", verdict, f"{seconds:.1f}"]
            for accurate in () if options.without_nncf else (False, True):
                theirs, their_seconds = nncf_peer.top_one(module, target, accurate, calibration, others, labels)
                row += [f"{theirs:.1f}{check(f'{name} beside NNCF', cured >= theirs - 1)}", f"{their_seconds:.1f}"]
            print(f"| {' | '.join(row)} | {', '.join(report['cure']['steps'])}", flush=True)


def in_16x8(module, calibration, others, folder):
    """The report of an evaluation, with the default cures."""
    model = exported(module, calibration[0], folder)
    np.savez(folder / "calibration.npz", *map(np.stack, zip(*calibration, strict=True)))
    np.savez(folder / "others.npz", *map(np.stack, zip(*others, strict=True)))
    recipe = model, "--target", U85, "--set", "activations=int16", "--calibration", folder / "calibration.npz"
    export_program([*recipe, "--max-partitions", 1], folder)
    return json.loads(cli("evaluate", *recipe, "--evaluation", folder / "others.npz", "--json"))


def speech(folder):
    extractor = transformers.WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
    clips = []
    for file in sorted(options.speech.rglob("*.wav")):
        with wave.open(str(file)) as sound:
            samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16) / 32768
            clips.append((extractor(samples, sampling_rate=sound.getframerate(), return_tensors="pt").input_features,))
    report = in_16x8(WhisperEncoder(), clips[::2], clips[1::2], folder)
    decibels = report["outputs"][0]["sqnr_db"]
    verdict = f"{decibels:.1f} dB, goal 20{check('speech', decibels >= 20)}"
    print(f"Whisper-tiny's encoder, on {report['samples']} clips: {verdict}")
    print(f"  Cure: {report['cure']['message']}", flush=True)


def sentiment(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(SENTIMENT)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(SENTIMENT)
    lines = [line for line in dict.fromkeys(options.sentences.read_text().splitlines()) if len(line.split()) > 3]
    encoded = tokenizer(lines, padding="max_length", truncation=True, max_length=TOKENS, return_tensors="pt")
    samples = [
        (tokens[None].clone(), mask[None].clone())
        for tokens, mask in zip(encoded.input_ids, encoded.attention_mask, strict=True)
    ]
    module = Function(lambda tokens, mask, model: model(tokens, mask).logits, model)
    report = in_16x8(module, samples[::6], [sample for i, sample in enumerate(samples) if i % 6], folder)
    agreement, decibels = 100 * report["top1"]["agreement"], report["outputs"][0]["sqnr_db"]
    verdict = f"{agreement:.1f}% agree, goal 99{check('sentiment', agreement >= 99)}"
    print(f"DistilBERT, on {report['samples']} sentences: {decibels:.1f} dB, {verdict}")
    print(f"  Cure: {report['cure']['message']}", flush=True)


if not (options.images or options.speech or options.sentences):
    parser.error("give --images, --speech or --sentences")
for given, part in (options.images, classifiers), (options.speech, speech), (options.sentences, sentiment):
    with tempfile.TemporaryDirectory() as scratch:
        part(Path(scratch)) if given else print(f"Skipped: {part.__name__}")
sys.exit(1 if missed else 0)
