"""The manual's Python runs as it is printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.conformance.harness import EXAMPLES

pytestmark = pytest.mark.quick
ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def package_on_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"), prepend=os.pathsep)


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_in(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)


def test_the_readmes_example_runs(tmp_path):
    ran = run_in(tmp_path, "-c", python_blocks("README.md")[0])
    assert ran.returncode == 0 and "1 partition" in ran.stdout, ran.stderr


def test_the_gate_passes_and_then_notices_a_worse_model(tmp_path):
    (tmp_path / "test_npu.py").write_text(next(code for code in python_blocks("docs/python.md") if "def test_" in code))
    for file in EXAMPLES.glob("digits*"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    assert "3 passed" in run_in(tmp_path, "-m", "pytest").stdout
    worse = (tmp_path / "digits.json").read_text().replace("{", '{"cures": ["relu=range:0:0.5"], "cpu": ["conv2d_1"],')
    (tmp_path / "digits.json").write_text(worse)
    assert "3 failed" in run_in(tmp_path, "-m", "pytest").stdout


def test_the_notebook_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}).get("text/html", "") for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert sum("Is it right?" in html for html in shown) == 3
    assert not any("Trying" in str(cell.get("outputs")) for cell in notebook.cells)
    assert (tmp_path / "out/model.pte").exists()
    if kept := os.environ.get("DELEGRAPH_NOTEBOOK"):
        nbformat.write(notebook, kept)
