"""What deployed models have around their network, and the other forms that they are saved in."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torch.export.pt2_archive._package import package_pt2

from tests.conformance.harness import Case, arrays_in, cli, flatten, outcome_of, sqnr, worst_error
from tests.conformance.models import Function
from tests.conformance.test_arm import U55
from tests.conformance.test_neutron import TARGET as NEUTRON

quick = pytest.mark.quick
SOUND, MAP, WINDOW = (1, 400), (2, 3, 9, 11), torch.hann_window(64)


def through_the_spectrum(x):
    spectrum = torch.stft(x, 64, 16, window=WINDOW, return_complex=True)
    return spectrum.abs() ** 2, torch.istft(spectrum * 0.5, 64, 16, window=WINDOW), torch.fft.rfft(x, 250).imag


def best_boxes(boxes, scores):
    corners = torch.cat([boxes[:, :2], boxes[:, :2] + boxes[:, 2:].abs() + 1], 1)
    return corners[torchvision.ops.nms(corners, scores, 0.2)], scores[scores > 0]


def fake_quantized(x):
    by_channel = torch.fake_quantize_per_channel_affine(
        x, torch.tensor([0.1, 0.02, 0.3]), torch.zeros(3).int(), 1, -8, 7
    )
    return torch.fake_quantize_per_tensor_affine(x, 0.05, 3, -128, 127), by_channel


RUNNING = {
    "spectrum": (through_the_spectrum, [SOUND]),
    "scatters": (
        lambda x: (x.diff(dim=2), x.index_add(1, torch.tensor([2, 2, 0]), x), x.index_fill(0, torch.tensor([1]), 3)),
        [MAP],
    ),
    "antialiased": (
        lambda x: [F.interpolate(x, (4, 5), mode=mode, antialias=True) for mode in ("bilinear", "bicubic")],
        [MAP],
    ),
    "own_statistics": (lambda x: F.batch_norm(x, None, None, training=True), [MAP]),
    "fake_quantized": (fake_quantized, [MAP]),
    "prims": (lambda x: torch.ops.prims.convert_element_type(torch.ops.prims.mul(x, x), torch.float64), [MAP]),
    "nms": (best_boxes, [(30, 4), (30,)]),
}


def ran(model, folder, *inputs, flags=()):
    np.savez(folder / "in.npz", *flatten(inputs))
    cli("run", model, "--input", folder / "in.npz", "--output", folder / "out.npz", *flags)
    return arrays_in(folder / "out.npz")


@quick
@pytest.mark.parametrize("decomposed", [False, True])
@pytest.mark.parametrize("name", RUNNING)
def test_it_matches_pytorch(name, decomposed, tmp_path):
    function, shapes = RUNNING[name]
    case = Case(name, tmp_path, (lambda: Function(function), shapes), decomposed)
    assert worst_error(case.run(), case.expected[0]) <= 1e-4


def small_network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 32)).eval().requires_grad_(False), torch.randn(
        4, 32
    )


@quick
@pytest.mark.parametrize(
    "config", ["Int8WeightOnlyConfig", "IntxWeightOnlyConfig", "Int8DynamicActivationIntxWeightConfig"]
)
def test_a_model_from_torchaos_quantize_matches(config, tmp_path):
    import torchao.quantization as torchao

    model, x = small_network()
    torchao.quantize_(model, getattr(torchao, config)())
    torch.export.save(torch.export.export(model, (x,)), tmp_path / "model.pt2")
    assert worst_error(ran(tmp_path / "model.pt2", tmp_path, x), flatten(model(x))) <= 1e-4


@quick
@pytest.mark.parametrize("form", ["edge", "bpte", "ptd"])
def test_executorchs_other_files_run(form, tmp_path):
    from executorch import exir
    from executorch.devtools import BundledProgram
    from executorch.devtools.bundled_program.config import MethodTestCase, MethodTestSuite
    from executorch.devtools.bundled_program.serialize import serialize_from_bundled_program_to_flatbuffer

    model, x = small_network()
    edge, file = exir.to_edge(torch.export.export(model, (x,))), tmp_path / "model.pte"
    if form == "edge":
        exir.save(edge.exported_program(), file := tmp_path / "model.pt2")
    elif form == "bpte":
        bundle = BundledProgram(edge.to_executorch(), [MethodTestSuite("forward", [MethodTestCase((x,), (model(x),))])])
        (file := tmp_path / "model.bpte").write_bytes(serialize_from_bundled_program_to_flatbuffer(bundle))
    else:
        program = edge.to_executorch(exir.ExecutorchBackendConfig(external_constants=True))
        file.write_bytes(program.buffer)
        assert ".ptd" in outcome_of("run", file, "--output", tmp_path / "out.npz").stderr
        program.write_tensor_data_to_file(str(tmp_path))
        assert "0.weight" in cli("inspect", next(tmp_path.glob("*.ptd")), "--graph")
    assert worst_error(ran(file, tmp_path, x), flatten(model(x))) <= 1e-4


@quick
def test_all_methods_share_their_weights_in_one_program(tmp_path):
    from executorch.runtime import Runtime

    model, x = small_network()
    inputs = {"prefill": x, "decode": x[:1]}
    package_pt2(
        tmp_path / "model.pt2", exported_programs={name: torch.export.export(model, (x,)) for name, x in inputs.items()}
    )
    cli("compile", tmp_path / "model.pt2", "--target", "cpu", "--all-methods", "--out", tmp_path)
    program = Runtime.get().load_program(tmp_path / "model.pte")
    for name, x in inputs.items():
        assert worst_error(flatten(program.load_method(name).execute([x])), flatten(model(x))) <= 1e-5
    assert (tmp_path / "model.pte").stat().st_size < 1.2 * (tmp_path / "method_0/model.pte").stat().st_size


@quick
def test_a_cut_model_takes_the_whole_ones_samples(tmp_path):
    def front_and_back(x, layer):
        return layer(torch.fft.rfft(x, 62).abs()).sort().values

    case = Case("cut", tmp_path, (lambda: Function(front_and_back, nn.Linear(32, 8)), [SOUND]))
    cut = "--start-at", "linear", "--stop-at", "linear"
    assert case.explain(U55, *cut)["cpu"] == []
    # Four samples of noise do not span a fifth one's range.
    (tmp_path / "calibration.npz").write_bytes(case.input().read_bytes())
    (simulated,) = case.simulate(U55, *cut)
    assert sqnr(case.expected[:1], [[np.sort(simulated)]]) > 20


class Detector(nn.Module):
    """SSDLite's own post-processing branches on its data, so it cannot be exported. This does it for one class."""

    def __init__(self):
        super().__init__()
        self.ssd = torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=21)

    def forward(self, image):
        found = self.ssd.head(list(self.ssd.backbone(image).values()))
        scores, best = found["cls_logits"][0].softmax(1)[:, 1].topk(100)
        return best_boxes(found["bbox_regression"][0, best], scores)


@pytest.mark.parametrize("target", [U55, NEUTRON])
def test_ssdlite_compiles_once_it_is_cut(target, tmp_path, record_property):
    case = Case("ssdlite", tmp_path, (Detector, [(1, 3, 320, 320)]))
    assert (
        "--stop-at" in outcome_of("compile", *case.recipe(target, ["--out", tmp_path, "--pte", "--accept-loss"])).stderr
    )
    _, report = case.compile(target, "--stop-at", "module:ssd.head", vendor="auto")
    record_property("partitions and CPU ops", (len(report["partitions"]), len(report["cpu"])))
    assert report["partitions"] and "nms" not in json.dumps(report["cpu"])
