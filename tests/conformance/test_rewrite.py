"""The rewritten .pt2 under PyTorch, and the exported script under ExecuTorch."""

import json
import runpy
import subprocess
import sys
from contextlib import ExitStack
from unittest import mock

import numpy as np
import pytest
import timm
import torch
import torch.ao.quantization.fx._decomposed
from torch import nn

from tests.conformance import verdicts
from tests.conformance.coverage import COVERAGE
from tests.conformance.harness import EXAMPLES, Case, arrays_in, cli, flatten, outcome_of, sqnr, worst_error
from tests.conformance.neutron_judges import neutron_pipeline
from tests.conformance.streaming_models import HOP, wake_word
from tests.conformance.test_arm import U55, U85
from tests.conformance.test_neutron import TARGET as NEUTRON
from tests.conformance.test_pretrained import IMAGES, PREPARATION, data  # noqa: F401
from tests.conformance.tosa_judge import run_on_bytes
from tests.conformance.wider_ops import MORE_OPERATORS

quick = pytest.mark.quick
WIDE_LAYERS = "--cure", "conv2d_2=int16", "--cure", "linear=int16"


def rewritten(recipe, folder):
    cli("rewrite", *recipe, "--accept-loss", "--out", folder / "rewritten.pt2")
    return torch.export.load(folder / "rewritten.pt2").module()


def lowered_by_script(recipe, folder):
    cli("script", *recipe, "--out", folder / "lower.py")
    script = runpy.run_path(folder / "lower.py")
    with ExitStack() as stack:
        if NEUTRON in recipe:
            neutron_pipeline()
            from executorch.backends.nxp.nxp_backend import NeutronBackend
            from executorch.exir.backend.backend_details import PreprocessResult

            stack.enter_context(mock.patch.object(NeutronBackend, "preprocess", return_value=PreprocessResult(b"")))
        program = script["lower"]().exported_program()
    assert script["found_on_cpu"] == set(script["ON_CPU"])
    return program


def assert_executorch_places_it_as_we_do(recipe, folder):
    report = json.loads(cli("explain", *recipe, "--json"))
    assert verdicts.of_executorch(lowered_by_script(recipe, folder)) == verdicts.of_report(report)
    return report


def assert_pytorch_gives_our_qdq_results(recipe, model, samples, folder):
    """Sums in another order move a value to the next code now and then, which the later layers spread."""
    np.savez(folder / "samples.npz", *map(np.stack, zip(*map(flatten, samples), strict=True)))
    module = rewritten(recipe, folder)
    with torch.no_grad():
        expected, theirs = ([flatten(each(*sample)) for sample in samples] for each in (model, module))
    report = json.loads(cli("evaluate", *recipe, "--evaluation", folder / "samples.npz", "--json"))
    noise_db = report["outputs"][0]["qdq_sqnr_db"]
    assert sqnr(expected, theirs) == pytest.approx(noise_db, abs=0.5)

    cli(
        "run", folder / "rewritten.pt2", "--sequence", "--input", folder / "samples.npz", "--output", folder / "out.npz"
    )
    between_db = sqnr([[call] for call in arrays_in(folder / "out.npz")[0]], theirs)
    assert between_db > noise_db
    return f"{noise_db:.2f} dB, in PyTorch {sqnr(expected, theirs):.2f} dB, between the two {between_db:.1f} dB"


@pytest.mark.parametrize("name", sorted({*COVERAGE, *MORE_OPERATORS} - {"cond"}))
def test_each_op_is_written_as_pytorch_takes_it(case):
    for target in "cpu", "tosa-1.0+fp":
        module = rewritten([case.model, "--target", target], case.folder)
        assert worst_error(flatten(module(*case.evaluation[0])), case.expected[0]) <= 1e-4


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        pytest.param(U85, WIDE_LAYERS, marks=quick),
        (U55, ("--set", "activations=int16")),
        (U85, ("--cure", "linear=int4")),
        (NEUTRON, ("--remedy", "all", "--cure", "auto")),
    ],
)
@pytest.mark.parametrize("name", ["resnet8"])
def test_a_cured_model_goes_home(case, target, flags, record_property):
    recipe = case.recipe(target, flags)
    record_property("", assert_pytorch_gives_our_qdq_results(recipe, case.module, case.evaluation, case.folder))
    assert_executorch_places_it_as_we_do(recipe, case.folder)


class OnReferenceModel(torch.fx.Interpreter):
    def run_node(self, node):
        self.node = node
        return super().run_node(node)

    def call_function(self, target, args, kwargs):
        if target.__name__ != "executorch_call_delegate":
            return super().call_function(target, args, kwargs)
        results = run_on_bytes(args[0].processed_bytes, [operand.numpy().tobytes() for operand in args[1:]])
        declared = self.node.meta["val"]
        return [
            torch.frombuffer(bytearray(result), dtype=like.dtype).reshape(like.shape)
            for result, like in zip(results, declared, strict=True)
        ]


@pytest.mark.parametrize(
    "flags", [pytest.param(("--cure", "auto"), marks=quick), ("--cure", "conv2d_1=int16", "--cure", "conv2d_6=int16")]
)
def test_executorchs_tosa_gives_our_results(flags, tmp_path, record_property):
    """The example's squeeze-and-excitation has means at their own scales, and products of mixed widths."""
    recipe = [EXAMPLES / "fashion.json", "--target", "tosa-1.0+int+int16", "--set", "activations=int8", *flags]
    lowered = OnReferenceModel(lowered_by_script(recipe, tmp_path).module())
    model = torch.export.load(EXAMPLES / "fashion.pt2").module()
    images = np.load(EXAMPLES / "fashion_test.npz")["image"][:16]
    np.save(tmp_path / "images.npy", images)
    with torch.no_grad():
        expected, theirs = (
            [flatten(run(torch.from_numpy(image[None]))) for image in images] for run in (model, lowered.run)
        )
    report = json.loads(cli("evaluate", *recipe, "--evaluation", tmp_path / "images.npy", "--json"))
    ours_db = report["outputs"][0]["sqnr_db"]
    record_property("", f"{ours_db:.2f} dB, through ExecuTorch {sqnr(expected, theirs):.2f} dB")
    assert sqnr(expected, theirs) == pytest.approx(ours_db, abs=1)


@pytest.mark.skipif(not IMAGES, reason="DELEGRAPH_IMAGES names no folder of ImageNet images")
@pytest.mark.parametrize("target", [U85, NEUTRON])
def test_cured_mobilenet_v3_goes_home(target, data, tmp_path, record_property):  # noqa: F811
    from PIL import Image

    model = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    samples = [(prepare(Image.open(file).convert("RGB"))[None],) for file in sorted(data.glob("evaluation/*"))[::16]]
    torch.export.save(torch.export.export(model, samples[0]), tmp_path / "model.pt2")
    recipe = [tmp_path / "model.pt2", "--target", target, "--calibration", data / "calibration", *PREPARATION]
    recipe += ["--remedy", "all", "--cure", "auto"]
    record_property("results", assert_pytorch_gives_our_qdq_results(recipe, model, samples, tmp_path))
    record_property("partitions", len(assert_executorch_places_it_as_we_do(recipe, tmp_path)["partitions"]))


@pytest.mark.parametrize("target", [pytest.param(U55, marks=quick), "tosa-1.0+fp", "tosa-1.0+int+int16", NEUTRON])
@pytest.mark.parametrize("name", ["resnet8"])
def test_the_script_keeps_our_pins(case, target):
    recipe = case.recipe(target, ["--cpu", "conv2d_4", "--cpu", "op:adaptive_avg_pool2d"])
    assert len(assert_executorch_places_it_as_we_do(recipe, case.folder)["partitions"]) == 3


class Nested(nn.Module):
    def forward(self, pair, *, gain):
        return {"sum": (pair[0] + pair[1]) * gain, "parts": [pair[0].relu()]}


@quick
def test_it_is_called_as_the_model_was(tmp_path):
    pair = torch.randn(2, 3), torch.randn(2, 3)
    torch.export.save(torch.export.export(Nested(), (pair,), {"gain": 2.5}), tmp_path / "model.pt2")
    torch.testing.assert_close(
        rewritten([tmp_path / "model.pt2", "--target", "cpu"], tmp_path)(pair, gain=2.5), Nested()(pair, gain=2.5)
    )


@quick
def test_state_lasts_from_call_to_call(tmp_path):
    model, calls = wake_word().eval(), torch.randn(30, 1, HOP)
    torch.export.save(torch.export.export(model, (calls[0],)), tmp_path / "model.pt2")
    np.save(tmp_path / "calls.npy", calls)
    wide = "--target", U85, "--set", "activations=int16", "--calibration", tmp_path / "calls.npy"
    module = rewritten([tmp_path / "model.pt2", *wide], tmp_path)
    with torch.no_grad():
        assert sqnr([flatten(model(x)) for x in calls], [flatten(module(x)) for x in calls]) > 25


@quick
def test_what_is_lost_or_left_behind_is_named(tmp_path):
    case = Case("resnet8", tmp_path)
    out = "--out", tmp_path / "rewritten.pt2"
    left = outcome_of(
        "rewrite", *case.recipe(U55, ["--set", "integer_io=true", "--cpu", "linear", "--accept-loss"]), *out
    )
    assert left.returncode == 0 and "integer_io" in left.stderr and "pins" in left.stderr
    assert outcome_of("rewrite", case.model, *out).returncode == 2
    assert "model itself" in outcome_of("rewrite", *case.recipe(U55, []), "--out", case.model).stderr

    spoiled = case.recipe(U55, ["--cure", "relu=range:0:0.001"])
    assert outcome_of("rewrite", *spoiled, "--out", tmp_path / "spoiled.pt2").returncode == 3
    cli("script", *spoiled, "--out", tmp_path / "lower.py")
    ran = subprocess.run(
        [sys.executable, tmp_path / "lower.py", tmp_path / "spoiled.pte"], capture_output=True, text=True
    )
    assert "No .pte is written" in ran.stderr and not list(tmp_path.glob("spoiled.*"))
