"""Each `console` block of the manual is run, and must print what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conformance.test_pretrained import IMAGES
from tests.python.test_examples import ROOT, python_blocks, run_in

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NUMBER = r"-?\d+(?:\.\d+)?"


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def assert_shows(shown, printed):
    """An ellipsis stands for any text. A figure may differ as it does between processors, whose float sums differ."""
    literal = [re.escape(part) for part in re.split(NUMBER, shown)]
    pattern = f"({NUMBER})".join(literal).replace("…\\\n", r"(?:.*\n)??")
    found = re.fullmatch(re.sub(r"(\\ )+", " +", pattern), printed, re.DOTALL)
    assert found, printed
    for expected, actual in zip(re.findall(NUMBER, shown), found.groups(), strict=True):
        assert (
            actual == expected if "." not in expected else float(actual) == pytest.approx(float(expected), rel=0.02)
        ), printed


def run_block(block, folder):
    path = os.pathsep.join([str(ROOT / "build/bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    steps = [step.partition("\n")[::2] for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    for index, (command, shown) in enumerate(steps):
        if command == "echo $?":
            continue
        done = subprocess.run(
            command, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        status = next((int(output) for asked, output in steps[index + 1 : index + 2] if asked == "echo $?"), 0)
        assert done.returncode == status, done.stderr
        assert_shows(shown, done.stdout)


@pytest.mark.quick
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "$ delegraph-cli" in page.read_text()], ids=lambda page: page.name
)
def test_the_commands_on_the_examples_print_what_is_shown(page, tmp_path):
    (tmp_path / "resources").symlink_to(ROOT / "resources")
    blocks = blocks_of(page, "console")
    assert sum(block.count("$ delegraph-cli") for block in blocks) == page.read_text().count("$ delegraph-cli")
    for block in blocks:
        if " model.json" not in block:
            run_block(block, tmp_path)


@pytest.mark.skipif(not IMAGES, reason="DELEGRAPH_IMAGES names no folder of ImageNet images")
def test_the_tutorial_goes_as_it_is_told(tmp_path):
    tutorial = ROOT / "docs/tutorial.md"
    (tmp_path / "photos").symlink_to(Path(IMAGES).resolve())
    (script,), (project,) = python_blocks(tutorial), blocks_of(tutorial, "json")
    assert run_in(tmp_path, "-c", script).returncode == 0
    (tmp_path / "model.json").write_text(project)
    for block in blocks_of(tutorial, "console"):
        run_block(block, tmp_path)
    assert (tmp_path / "out/model.pte").stat().st_size > 2_000_000


@pytest.mark.quick
@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.quick
def test_the_readmes_first_command_opens_the_window(tmp_path):
    """Its second is the one that runs the C++ tests in CI."""
    first, second = (line.partition("#")[0].split() for line in blocks_of(ROOT / "README.md", "sh")[0].splitlines())
    assert " ".join(second) in (ROOT / ".ci/run").read_text()
    subprocess.run([*first, "--screenshot", tmp_path / "window.png"], cwd=ROOT, check=True)
    assert (tmp_path / "window.png").read_bytes().startswith(b"\x89PNG")
