"""Runs clang-tidy on each source of a finished build, except those that passed before and have not changed since."""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = "clang-tidy-19"


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def included_files(build: Path) -> dict[Path, list[Path]]:
    """For each source, itself and all that it includes, as Ninja recorded them."""
    resolve = functools.cache(lambda name: (build / name).resolve())
    blocks = output_of("ninja", "-C", str(build), "-t", "deps").split("\n\n")
    lists = [[resolve(line.strip()) for line in block.splitlines()[1:]] for block in blocks]
    return {files[0]: files for files in lists if files}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("cache", type=Path)
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    includes = included_files(build)
    setup = output_of(CLANG_TIDY, "--version").encode() + digest_of(ROOT / ".clang-tidy")
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    # A folder is checked as it is compiled: as one file, which includes its sources.
    sources = [source for source in commands if build not in source.parents or source.parent.name == "Unity"]

    def passes(source: Path) -> bool:
        flags = commands[source].replace(str(ROOT), "").replace(" -Werror", "")
        # What moc and CMake write follows from the sources, and names the checkout's folder.
        contents = b"".join(digest_of(file) for file in includes[source] if file.suffix not in (".moc", ".cxx"))
        stamp: Path = arguments.cache / hashlib.sha256(setup + flags.encode() + contents).hexdigest()
        if not stamp.exists():
            command = [CLANG_TIDY, "-p", str(build), "--quiet", "--extra-arg=-w", str(source)]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
                return False
            stamp.touch()
        return True

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes, sources)).count(False)
    print(f"clang-tidy: {len(sources) - failures} of {len(sources)} files are clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
