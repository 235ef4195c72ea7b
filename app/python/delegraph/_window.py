"""Opens the desktop program from Python."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Unpack

from delegraph import _programs
from delegraph._errors import UsageError
from delegraph._model import Model, Recipe, compile

HOW_TO_GET_IT = (
    "the Delegraph window is not installed; it does not come with the Python package. In a checkout of Delegraph, "
    "'./dev package' makes a .deb and a tarball for any Linux. Put its program 'delegraph' on PATH, or set "
    "DELEGRAPH_WINDOW to its path"
)


def show(model: object, example_inputs: object = None, **recipe: Unpack[Recipe]) -> subprocess.Popen[bytes]:
    """Opens the window on a compiled model, or on whatever `compile` takes, and returns at once."""
    program = shutil.which(os.environ.get("DELEGRAPH_WINDOW", "delegraph"))
    if program is None:
        raise UsageError(HOW_TO_GET_IT)
    if not isinstance(model, Model):
        model = compile(model, example_inputs, **recipe)
    elif recipe:
        model = model.replace(**recipe)
    # The user may save a project that names these files, so they are not removed when the window closes.
    project = Path(tempfile.mkdtemp(prefix="delegraph-shown-")) / "from_python.json"
    model.save(project)
    return subprocess.Popen([program, project], env=_programs.environment())
