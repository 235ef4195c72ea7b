"""What `./dev package` has made works away from the checkout. Each test is skipped if its package is not there."""

import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.conformance.harness import EXAMPLES
from tests.python.test_examples import ROOT, python_blocks


def package(pattern):
    return next((ROOT / "build/packages").glob(pattern), None) or pytest.skip(f"./dev package has made no {pattern}")


def output_of(folder, *command):
    done = subprocess.run(command, cwd=folder, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_runs_the_readmes_example(tmp_path):
    wheel = package(f"*-cp3{min(sys.version_info.minor, 12)}-*manylinux_2_28*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert any("licenses/bundled/libzip" in name for name in names) and not any("Qt" in name for name in names)
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", "--no-deps", wheel], check=True)
    # PyTorch and NumPy are borrowed from the judges.
    next(tmp_path.glob("lib/*/site-packages")).joinpath("judges.pth").write_text(str(Path(pytest.__file__).parents[1]))
    assert "1 partition" in output_of(tmp_path, "bin/python", "-c", python_blocks("README.md")[0])
    assert "Right: yes" in output_of(tmp_path, "bin/delegraph-cli", "explain", EXAMPLES / "digits.json")


def test_the_tarball_runs_wherever_it_is_unpacked(tmp_path):
    with tarfile.open(package("*.tar.gz")) as tarball:
        tarball.extractall(tmp_path / "a folder", filter="data")
    (tree,) = (tmp_path / "a folder").iterdir()
    output_of(tree, "bin/delegraph-cli", "draw", "share/delegraph/examples/digits.json", "--out", "digits.svg")
    assert "centred" not in (tree / "digits.svg").read_text()
    assert f"{tree}/bin/../lib/libQt6Core" in output_of(tree, "ldd", "bin/delegraph")
    assert (tree / "share/doc/delegraph/licences/qt6-main/ABOUT").exists()
