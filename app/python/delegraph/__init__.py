"""Compiles PyTorch models for small NPUs, and says whether they are right, fast enough, and fit."""

from delegraph import _engine
from delegraph._engine import targets
from delegraph._errors import Error, InputError, InternalError, NotRight, UsageError, VendorError
from delegraph._files import Samples
from delegraph._model import Model, Recipe, Tuning, compile
from delegraph._results import (
    Answer,
    Assessment,
    Blocker,
    Cost,
    CpuOp,
    Edit,
    Evaluation,
    Export,
    LayerAccuracy,
    LayerCost,
    LayerError,
    ModuleCost,
    OutputAccuracy,
    OverTime,
    Partition,
    Point,
    Port,
    Profile,
    Reason,
    Report,
    Result,
    Simulation,
    Top1,
)
from delegraph._window import show

__version__ = _engine.version
__all__ = [
    "Answer",
    "Assessment",
    "Blocker",
    "Cost",
    "CpuOp",
    "Edit",
    "Error",
    "Evaluation",
    "Export",
    "InputError",
    "InternalError",
    "LayerAccuracy",
    "LayerCost",
    "LayerError",
    "Model",
    "ModuleCost",
    "NotRight",
    "OutputAccuracy",
    "OverTime",
    "Partition",
    "Point",
    "Port",
    "Profile",
    "Reason",
    "Recipe",
    "Report",
    "Result",
    "Samples",
    "Simulation",
    "Top1",
    "Tuning",
    "UsageError",
    "VendorError",
    "compile",
    "show",
    "targets",
]
