import json

import numpy as np
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from torch import nn

from tests.conformance.harness import EXAMPLES, Case, arrays_in, cli, flatten
from tests.conformance.images import torchvision_input, write_images
from tests.conformance.neutron_judges import litert_tensors
from tests.conformance.test_arm import U55, U85, assert_reference_agrees
from tests.conformance.test_neutron import TARGET, assert_litert_agrees
from tools.torch_models import save

IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Recorder(torch.fx.Interpreter):
    def run_node(self, node):
        result = super().run_node(node)
        if isinstance(result, torch.Tensor):
            self.results[node.name] = result.detach().clone().numpy().astype(float)
        return result

    def results_for(self, sample):
        self.results = {}
        self.run(*sample)
        return self.results


def litert_results(path, image):
    """Every tensor in real values and in PyTorch's layout, with the range that it can hold."""
    interpreter = Interpreter(str(path))
    quants = {detail["name"]: detail["quantization"] for detail in interpreter.get_tensor_details()}
    first = interpreter.get_input_details()[0]["name"]
    inputs = {first: torch.quantize_per_tensor(image, *quants[first], torch.qint8).int_repr().numpy()}
    for name, codes in litert_tensors(path, inputs).items():
        scale, zero = quants[name]
        real = (codes.astype(float) - zero) * scale
        yield (
            real.transpose(0, 3, 1, 2) if real.ndim == 4 and name != first else real,
            (np.array([-128.5, 127.5]) - zero) * scale,
        )


@pytest.mark.parametrize("name", [pytest.param("cifar_net", marks=pytest.mark.quick), "resnet18"])
def test_layer_figures_match_pytorch_and_litert(case, record_property):
    samples = case.folder / "evaluation.npy"
    np.save(samples, np.stack([flatten(sample)[0] for sample in case.evaluation]))
    layers = json.loads(cli("evaluate", *case.recipe(TARGET, ["--evaluation", samples]), "--json"))["layers"]
    artifact = case.compile(TARGET)[0] / "partition_0.tflite"
    recorder = Recorder(torch.export.load(case.model).module(check_guards=False))
    floats = [recorder.results_for(sample) for sample in case.evaluation]
    runs = [list(litert_results(artifact, sample[0])) for sample in case.evaluation]
    tensors = [(np.stack([real for real, _ in same]), same[0][1]) for same in zip(*runs, strict=True)]

    gaps = []
    for layer in layers:
        key = (
            layer["node"]
            if layer["node"] in floats[0]
            else next(iter(recorder.graph.find_nodes(op="placeholder"))).name
        )
        expected = np.stack([results[key] for results in floats])
        # The tensor that holds a layer is found by its values, not by any name that we gave it.
        candidates = [(real.reshape(expected.shape), ends) for real, ends in tensors if real.size == expected.size]
        found, (low, high) = min(candidates, key=lambda entry: np.sum((entry[0] - expected) ** 2))
        gaps.append(abs(layer["sqnr_db"] - 10 * np.log10(np.sum(expected**2) / np.sum((found - expected) ** 2))))
        cosine = np.sum(found * expected) / np.linalg.norm(found) / np.linalg.norm(expected)
        assert layer["cosine"] == pytest.approx(cosine, abs=1e-4), key
        assert layer["max_error"] == pytest.approx(np.abs(found - expected).max(), rel=0.01), key
        assert layer["clipped"] == pytest.approx(np.mean((expected < low) | (expected > high)), abs=1e-4), key
    record_property("largest gap", f"{max(gaps):.5f} dB over {len(gaps)} layers")
    assert len(gaps) > 5 and max(gaps) <= 0.5


@pytest.mark.quick
@pytest.mark.parametrize(
    ("stored", "resize", "crop", "channels"),
    [((375, 500), [256], (224, 224), 3), ((31, 23), [40, 35], (33, 32), 3), ((90, 61), [29], (28, 28), 1)],
)
def test_images_are_within_one_level_of_torchvision(stored, resize, crop, channels, tmp_path, record_property):
    save(torch.export.export(nn.Identity(), (torch.zeros(1, channels, *crop),)), tmp_path / "model.pt2")
    mean, std = (values[:channels] for values in IMAGENET)
    settings = {"resize": resize, "crop": list(crop), "mean": mean, "std": std}
    flags = [word for key, value in settings.items() for word in ("--image", f"{key}={value}")]
    (tmp_path / "images").mkdir()
    levels = []
    for file in write_images(tmp_path / "images", *stored):
        cli("run", tmp_path / "model.pt2", "--input", file, "--output", tmp_path / "out.npz", *flags)
        expected = torchvision_input(file, resize, crop, mean, std, "RGB" if channels == 3 else "L")
        levels.append(np.abs(arrays_in(tmp_path / "out.npz")[0][0] - expected) * 255 * np.reshape(std, (-1, 1, 1)))
        assert levels[-1].max() <= 1.001, file.name
    record_property("values that differ", f"{np.mean(np.array(levels) > 0.5):.3%}")


@pytest.mark.quick
def test_digits_accuracy_matches_pytorch_and_litert(tmp_path, record_property):
    top = json.loads(cli("evaluate", EXAMPLES / "digits.json", "--json"))["top1"]
    cli("compile", EXAMPLES / "digits.json", "--out", tmp_path)
    images, labels = arrays_in(EXAMPLES / "digits_test.npz")
    model = torch.export.load(EXAMPLES / "digits.pt2").module()
    images = torch.tensor(images)[:, None]
    floats = np.array([model(image).argmax() for image in images])
    codes = np.array([list(litert_results(tmp_path / "partition_0.tflite", image))[-1][0].argmax() for image in images])
    record_property("top-1", top)
    assert [top["float"], top["program"], top["agreement"]] == [
        np.mean(floats == labels),
        np.mean(codes == labels),
        np.mean(codes == floats),
    ]


def cured_case(folder):
    layers = [
        nn.Conv2d(4, 8, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 8, 1),
        nn.Tanh(),
        nn.Flatten(),
        nn.Linear(128, 5),
    ]
    return Case("cured", folder, (lambda: nn.Sequential(*layers), [(1, 4, 10, 10)]))


@pytest.mark.quick
@pytest.mark.parametrize("cure", ["linear=per-channel", "conv2d_1=float"])
def test_litert_agrees_after_a_cure(cure, tmp_path):
    assert assert_litert_agrees(cured_case(tmp_path), "--cure", cure)


@pytest.mark.parametrize("target", [pytest.param(U55, marks=pytest.mark.quick), U85])
@pytest.mark.parametrize("layer", ["conv2d", "conv2d_1", "linear"])
def test_a_16_bit_layer_passes_the_reference_model_and_vela(layer, target, tmp_path):
    case, flags = cured_case(tmp_path), ("--cure", f"{layer}=int16")
    assert assert_reference_agrees(case, target, *flags) == 1
    assert case.compile(target, *flags, vendor="require")[1]["partitions"][0]["vendor"]["cycles"] > 0
