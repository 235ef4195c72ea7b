"""Builds the manylinux wheels, or the relocatable tarball, into build/packages."""

import argparse
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

from tools.toolchain import ROOT, Toolchain, run, stem_of

PACKAGES = ROOT / "build/packages"
# The last one's wheel uses the stable ABI, so it serves all later versions too.
PYTHON_VERSIONS = ["3.11", "3.12"]
QT_PLUGINS = [
    "iconengines/libqsvgicon.so",
    "imageformats/libqsvg.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforms/libqoffscreen.so",
    "platforms/libqxcb.so",
]
# Every desktop has these, and they must match its own fonts, keyboard maps and servers.
DESKTOPS_OWN = {"libX11", "libX11-xcb", "libxcb", "libdbus-1", "libfontconfig", "libfreetype", "libxkbcommon"}
DESKTOPS_OWN |= {"libxkbcommon-x11"}


def build_wheel(toolchain: Toolchain, version: str, work: Path) -> None:
    environment = toolchain.environment()
    environment["LDFLAGS"] += " -static-libstdc++"
    shutil.rmtree(ROOT / "build/wheel", ignore_errors=True)
    pip = toolchain.python(version), "-m", "pip", "wheel", "--no-deps", "-Cbuild-dir=build/wheel"
    run(*pip, "--wheel-dir", work / "plain", ROOT, environment=environment)

    repair = sys.executable, "-m", "auditwheel", "repair", "--plat", f"manylinux_2_28_{platform.machine()}"
    run(*repair, "--only-plat", "-w", work / "repaired", *work.glob("plain/*.whl"), environment=environment)
    run(sys.executable, "-m", "wheel", "unpack", "--dest", work / "open", *work.glob("repaired/*.whl"))
    (contents,) = work.glob("open/*")
    (metadata,) = contents.glob("*.dist-info")
    # auditwheel adds a digest to each name.
    bundled = [re.sub(r"-[0-9a-f]{8}$", "", stem_of(file)) for file in contents.glob("delegraph.libs/*")]
    toolchain.copy_licences(bundled, metadata / "licenses/bundled")
    shutil.copy(ROOT / "build/wheel/app/python/nanobind-licence.txt", metadata / "licenses/bundled")
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", PACKAGES, contents)


def libraries_needed(toolchain: Toolchain, programs: list[Path]) -> dict[str, Path]:
    """By the names that they are asked for under."""
    folders = toolchain.prefix / "lib", toolchain.prefix / "lib/graphviz"
    found: dict[str, Path] = {}
    waiting = list(programs)
    while waiting:
        command = toolchain.prefix / "bin/patchelf", "--print-needed", waiting.pop()
        for name in subprocess.check_output(command, text=True).split():
            ours = [folder / name for folder in folders if (folder / name).exists()]
            if ours and name not in found and stem_of(ours[0]) not in DESKTOPS_OWN:
                found[name] = ours[0]
                waiting.append(ours[0])
    return found


def bundle_libraries(toolchain: Toolchain, tree: Path) -> None:
    plugins = [tree / "lib/plugins" / name for name in QT_PLUGINS]
    for name, plugin in zip(QT_PLUGINS, plugins, strict=True):
        plugin.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(toolchain.prefix / "lib/qt6/plugins" / name, plugin)
    programs = [*tree.glob("bin/*"), *plugins]
    libraries = libraries_needed(toolchain, programs)
    copies = [Path(shutil.copy(source, tree / "lib" / name)) for name, source in libraries.items()]
    for file in [*programs, *copies]:
        way_up = "../" * (len(file.relative_to(tree).parts) - 1)
        toolchain.patch("--force-rpath", "--set-rpath", f"$ORIGIN/{way_up}lib", file)
    (tree / "bin/qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = lib/plugins\n")
    licences = tree / "share/doc/delegraph/licences"
    shutil.rmtree(licences, ignore_errors=True)
    toolchain.copy_licences(map(stem_of, copies), licences)


def build_tarball(toolchain: Toolchain, work: Path) -> None:
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    build, tree = ROOT / "build/portable", work / f"delegraph-{version}-linux-{platform.machine()}"
    settings = "-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF"
    run("cmake", "-B", build, *settings, environment=toolchain.environment())
    run("cmake", "--build", build, environment=toolchain.environment())
    run("cmake", "--install", build, "--strip", "--component", "Unspecified", "--prefix", tree)
    bundle_libraries(toolchain, tree)
    with tarfile.open(PACKAGES / f"{tree.name}.tar.gz", "w:gz", compresslevel=6) as tarball:
        tarball.add(tree, tree.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["wheel", "tarball"])
    parser.add_argument("cache", type=Path)
    arguments = parser.parse_args()
    toolchain = Toolchain(arguments.cache)
    PACKAGES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        if arguments.kind == "tarball":
            return build_tarball(toolchain, Path(work))
        for version in PYTHON_VERSIONS:
            build_wheel(toolchain, version, Path(work) / version)


if __name__ == "__main__":
    main()
