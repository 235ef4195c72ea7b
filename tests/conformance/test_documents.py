"""Scripts, reports and pictures under other parsers."""

import ast
import html.parser
import json
import subprocess
import zipfile
from unittest import mock
from xml.etree import ElementTree

import pytest
import torch
import torch.ao.quantization.fx._decomposed

from tests.conformance.harness import cli

HOSTILE = '"\'\'\'"""\\\n</svg><script>alert(1)</script>\nimport os #&lt; ]; {x}'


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
    assert "import os" not in torch.export.load(out / "odd_rewritten.pt2").module().code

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
