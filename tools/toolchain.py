"""conda-forge's compiler and libraries for glibc 2.28, with which the wheel and the tarball run on other Linuxes."""

import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGE_LIST = ROOT / "packaging/portable-packages.txt"
# Headers that conda-forge lacks, or whose library is Debian's too.
FROM_DEBIAN = {"libfp16-dev": ["fp16.h", "fp16"], "libgemmlowp-dev": ["gemmlowp"], "libhwy-dev": ["hwy"]}
COMPILED_IN = ["cli11", "cpp-expected", "flatbuffers", "fmt", "libstdcxx", "nlohmann_json", "tsl_robin_map"]


def run(*command: str | Path, environment: dict[str, str] | None = None) -> None:
    subprocess.run(command, env=environment, check=True, cwd=ROOT)


class Toolchain:
    def __init__(self, cache: Path) -> None:
        self.cache, self.prefix = cache, cache / "portable"
        stamp = self.prefix / "installed.txt"
        if not stamp.exists() or stamp.read_text() != PACKAGE_LIST.read_text():
            self._install(self.prefix, "--file", PACKAGE_LIST)
            self._add_debians_headers()
            self._add_debians_highway()
            shutil.copy(PACKAGE_LIST, stamp)

    def python(self, version: str) -> Path:
        prefix = self.cache / f"python-{version}"
        if not (prefix / "bin/pip").exists():
            self._install(prefix, f"python={version}", "pip")
        return prefix / "bin/python"

    def environment(self) -> dict[str, str]:
        return os.environ | {
            "PATH": f"{os.environ['PATH']}:{self.prefix}/bin",
            "CXX": f"{self.prefix}/bin/x86_64-conda-linux-gnu-g++",
            "CXXFLAGS": f"-isystem {self.prefix}/include",
            "LDFLAGS": f"-L{self.prefix}/lib -Wl,-rpath,{self.prefix}/lib,-rpath-link,{self.prefix}/lib",
            "PKG_CONFIG_LIBDIR": f"{self.prefix}/lib/pkgconfig:{self.prefix}/share/pkgconfig",
            "CMAKE_PREFIX_PATH": str(self.prefix),
            "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
            "CMAKE_GENERATOR": "Ninja",
            "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count()),
        }

    def patch(self, *arguments: str | Path) -> None:
        run(self.prefix / "bin/patchelf", *arguments)

    def copy_licences(self, libraries: Iterable[str], folder: Path) -> None:
        """For the packages of those libraries, by their names up to ".so", and for those that are compiled in."""
        wanted = set(libraries)
        for record in (json.loads(file.read_text()) for file in (self.prefix / "conda-meta").glob("*.json")):
            files = (Path(file) for file in record["files"] if file.startswith("lib/") and ".so." in file)
            if record["name"] not in COMPILED_IN and wanted.isdisjoint(stem_of(file) for file in files):
                continue
            own, texts = folder / record["name"], Path(record["extracted_package_dir"]) / "info/licenses"
            shutil.copytree(texts, own) if texts.exists() else own.mkdir(parents=True)
            (own / "ABOUT").write_text(
                f"{record['name']} {record['version']}, under {record.get('license')}.\n"
                f"This is conda-forge's build {record['build']}, whose recipe names its source.\n"
            )
        for name in FROM_DEBIAN:
            (folder / name).mkdir()
            shutil.copy(f"/usr/share/doc/{name}/copyright", folder / name)

    def _install(self, prefix: Path, *packages: str | Path) -> None:
        if shutil.which("micromamba") is None:
            sys.exit("The wheel and the tarball are built with conda-forge's compiler. Install micromamba first.")
        shutil.rmtree(prefix, ignore_errors=True)
        where = "--root-prefix", self.cache / "conda", "--prefix", prefix
        run("micromamba", "create", "-qy", *where, "--override-channels", "--channel", "conda-forge", *packages)

    def _add_debians_headers(self) -> None:
        for name in (name for names in FROM_DEBIAN.values() for name in names):
            (self.prefix / "include" / name).symlink_to(Path("/usr/include") / name)

    def _add_debians_highway(self) -> None:
        """conda-forge's needs a newer libgcc than manylinux promises."""
        library = self.prefix / "lib/libhwy.so.1"
        shutil.copy(f"/usr/lib/{platform.machine()}-linux-gnu/{library.name}", library)
        (self.prefix / "lib/cmake/hwy").mkdir()
        (self.prefix / "lib/cmake/hwy/hwy-config.cmake").write_text(
            "add_library(hwy::hwy SHARED IMPORTED)\n"
            f'set_target_properties(hwy::hwy PROPERTIES IMPORTED_LOCATION "{library}")\n'
        )


def stem_of(library: Path) -> str:
    return library.name.split(".so")[0]
