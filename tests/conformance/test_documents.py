"""Exported scripts under ExecuTorch, and reports and pictures under other parsers."""

import ast
import html.parser
import json
import runpy
import subprocess
import zipfile
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from tests.conformance import verdicts
from tests.conformance.harness import Case, arrays_in, cli
from tests.conformance.images import write_images
from tests.conformance.neutron_judges import neutron_pipeline

HOSTILE = '"\'\'\'"""\\\n</svg><script>alert(1)</script>\nimport os #&lt; ]; {x}'


def lowered_by_script(case, target, flags):
    cli("script", *case.recipe(target, flags), "--out", case.folder / "lower.py")
    script = runpy.run_path(case.folder / "lower.py")
    program = script["lower"]().exported_program()
    assert script["found_on_cpu"] == set(script["ON_CPU"]) != set()
    return program


def cpu_origins(program):
    calls = (node for node in program.graph.nodes if node.op == "call_function" and "aten" in str(node.target))
    return {node.meta["custom"]["origin"] for node in calls}


@pytest.mark.parametrize(
    "target", [pytest.param("ethos-u55-128", marks=pytest.mark.quick), "tosa-1.0+fp", "tosa-1.0+int+int16", "imxrt700"]
)
@pytest.mark.parametrize("name", ["resnet8"])
def test_script_gives_our_partitions(case, target):
    flags = ["--cpu", "conv2d_4", "--cpu", "op:adaptive_avg_pool2d"]
    report = case.explain(target, *flags)
    if target == "imxrt700":
        neutron_pipeline()
        from executorch.backends.nxp.nxp_backend import NeutronBackend
        from executorch.exir.backend.backend_details import PreprocessResult

        with mock.patch.object(NeutronBackend, "preprocess", return_value=PreprocessResult(b"")):
            program = lowered_by_script(case, target, flags)
    else:
        program = lowered_by_script(case, target, flags)
    assert verdicts.of_executorch(program)[0] == len(report["partitions"]) == 3
    assert cpu_origins(program) == {op["origins"][0] for op in report["cpu"]}


@pytest.mark.quick
@pytest.mark.parametrize("settings", [[], ["resize=20", "crop=16", "mean=0.4,0.5,0.6", "std=0.2", "channels=bgr"]])
def test_script_calibrates_on_the_images_that_we_do(settings, tmp_path):
    case = Case("images", tmp_path, (lambda: torch.nn.Flatten(), [(1, 3, 16, 16)]))
    (tmp_path / "images").mkdir()
    files = sorted(write_images(tmp_path / "images", 30, 41))
    flags = [word for setting in settings for word in ("--image", setting)]
    cli("script", case.model, "--calibration", tmp_path / "images", *flags, "--out", tmp_path / "lower.py")
    samples = list(runpy.run_path(tmp_path / "lower.py")["samples_like"]((case.calibration[0], {}), ["input"]))
    for file, ((theirs,), _) in zip(files, samples, strict=True):
        cli("run", case.model, "--input", file, *flags, "--output", tmp_path / "out.npz")
        level = 1 / 255 / (0.2 if settings else 1)
        assert np.abs(arrays_in(tmp_path / "out.npz")[0] - theirs.flatten(1).numpy()).max() < 1.01 * level, file.name


@pytest.mark.quick
def test_script_reads_each_form_of_samples(tmp_path):
    case = Case("arrays", tmp_path, (lambda: torch.nn.Flatten(), [(1, 2, 3)]))
    stack = torch.randn(5, 1, 2, 3)
    torch.save([{"image": sample, "label": torch.tensor(0)} for sample in stack], tmp_path / "list.pt")
    torch.save({"input": list(stack)}, tmp_path / "dict.pt")
    torch.save((stack, torch.arange(5)), tmp_path / "pair.pt")
    stack.numpy().tofile(tmp_path / "raw.bin")
    for file in "list.pt", "dict.pt", "pair.pt", "raw.bin":
        cli("script", case.model, "--calibration", tmp_path / file, "--out", tmp_path / "lower.py")
        samples = runpy.run_path(tmp_path / "lower.py")["samples_like"]((case.calibration[0], {}), ["input"])
        assert torch.equal(torch.stack([args[0] for args, _ in samples]), stack), file


def with_hostile_names(case):
    """As the file name, a node's name and its module's."""
    path = case.folder / (HOSTILE.replace("/", "") + ".pt2")
    with zipfile.ZipFile(case.model) as source, zipfile.ZipFile(path, "w") as target:
        for member in source.namelist():
            data = source.read(member)
            if member.endswith("models/model.json"):
                program = json.loads(data)
                node = program["graph_module"]["graph"]["nodes"][1]
                node["name"] = HOSTILE
                node["metadata"]["nn_module_stack"] = f"key,{HOSTILE.replace(';', '')},Type"
                data = json.dumps(program)
            target.writestr(member, data)
    return path


def without_strings(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.value = None
    return ast.dump(tree)


@pytest.mark.quick
@pytest.mark.parametrize("name", ["gelu_between"])
def test_names_stay_text(case):
    model, out = with_hostile_names(case), case.folder
    cli("script", model, "--cpu", HOSTILE, "--out", out / "odd.py")
    cli("script", case.model, "--cpu", "gelu", "--out", out / "plain.py")
    source = (out / "odd.py").read_text()
    assert without_strings(source) == without_strings((out / "plain.py").read_text())
    assert HOSTILE in [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]

    shown = HOSTILE.replace("\n", " ")
    cli("report", model, "--out", out / "odd.html")
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = mock.Mock(), mock.Mock()
    parser.feed((out / "odd.html").read_text())
    assert "script" not in [call.args[0] for call in parser.handle_starttag.call_args_list]
    assert mock.call(shown) in parser.handle_data.call_args_list

    cli("draw", model, "--by-module", "--out", out / "odd.svg")
    cli("draw", model, "--out", out / "odd.dot")
    through_dot = subprocess.run(["dot", "-Tsvg", out / "odd.dot"], capture_output=True, check=True).stdout
    for svg in ((out / "odd.svg").read_bytes(), through_dot):
        assert any(shown in text for text in ElementTree.fromstring(svg).itertext())
