"""The programs that come with the package, and the vendors' tools beside it."""

import os
import sys
import sysconfig
from pathlib import Path

BIN = Path(__file__).absolute().parent / "bin"
LAYOUT_WORKER = BIN / "delegraph-layout"
#: Where pip puts programs. It is not on PATH unless the environment was activated, as in most notebooks.
SCRIPTS = Path(sysconfig.get_path("scripts"))


def tools() -> dict[str, Path]:
    return {name: SCRIPTS / name for name in ("vela", "model-converter") if (SCRIPTS / name).exists()}


def environment() -> dict[str, str]:
    return os.environ | {"PATH": os.pathsep.join([*os.get_exec_path(), str(SCRIPTS)])}


def command_line() -> None:
    os.execve(BIN / "delegraph-cli", ["delegraph-cli", *sys.argv[1:]], environment())
