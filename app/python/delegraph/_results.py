"""What the calls give. The fields are the keys of the command line's JSON, which docs/formats.md describes."""

import builtins
import json
import types
import typing
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, Self

from numpy.typing import NDArray

from delegraph import _engine, _progress

Basis = Literal["unknown", "estimate", "vela", "measured"]


def _typed(hint: Any, value: Any) -> Any:
    """A JSON value as the type that a field is declared with."""
    if value is None:
        return None
    if typing.get_origin(hint) in (types.UnionType, typing.Union):
        return _typed(typing.get_args(hint)[0], value)
    if typing.get_origin(hint) is list:
        return [_typed(typing.get_args(hint)[0], item) for item in value]
    if isinstance(hint, type) and is_dataclass(hint):
        return hint(**{each.name: _typed(each.type, value.get(each.name)) for each in fields(hint)})
    return value


@dataclass(frozen=True)
class Answer:
    status: Literal["yes", "no", "unknown"]
    message: str
    node: str | None

    def __bool__(self) -> bool:
        """What is unknown never passes."""
        return self.status == "yes"


@dataclass(frozen=True)
class Assessment:
    right: Answer
    fast: Answer
    fits: Answer


@dataclass(frozen=True)
class Partition:
    id: int
    nodes: list[str]
    origins: list[str]
    macs: int
    file: str
    bytes: int


@dataclass(frozen=True)
class Reason:
    rule: str
    level: str
    message: str
    hint: str | None


@dataclass(frozen=True)
class CpuOp:
    node: str
    op: str
    module: str
    source: str
    reasons: list[Reason]
    cause: str | None


@dataclass(frozen=True)
class Blocker:
    op: str
    rule: str
    message: str
    nodes: list[str]
    cpu_ms: float | None


@dataclass(frozen=True)
class Cost:
    ms: float | None
    npu_cycles: int | None
    cpu_cycles: int | None
    basis: Basis
    rough: bool
    sram_bytes: int
    sram_is_estimate: bool
    flash_bytes: int
    flash_is_estimate: bool


@dataclass(frozen=True)
class Port:
    """An input or an output of the program."""

    name: str
    dtype: str
    shape: list[int]
    dim_order: list[int]
    scale: float | None
    zero_point: int | None
    sqnr_db: float | None


@dataclass(frozen=True)
class LayerError:
    node: str
    sqnr_db: float


@dataclass(frozen=True)
class OutputAccuracy:
    sqnr_db: float
    qdq_sqnr_db: float
    lowering_sqnr_db: float
    cosine: float
    max_error: float


@dataclass(frozen=True)
class LayerAccuracy(OutputAccuracy):
    node: str
    module: str
    own_sqnr_db: float
    clipped: float | None
    dtype: str | None
    scale: float | None
    zero_point: int | None


@dataclass(frozen=True)
class Top1:
    """Shares from 0 to 1. The last three need labels."""

    agreement: builtins.float
    labelled: int
    qdq: builtins.float | None
    program: builtins.float | None
    float: builtins.float | None


@dataclass(frozen=True)
class OverTime:
    calls: int
    calls_per_point: int
    sqnr_db: list[float]


@dataclass(frozen=True)
class ModuleCost:
    module: str
    engine: str
    cycles: int | None
    ms: float | None
    basis: Basis
    macs: int
    sram_bytes: int


@dataclass(frozen=True)
class LayerCost(ModuleCost):
    node: str
    op: str


@dataclass(frozen=True)
class Edit:
    text: str
    buys: dict[str, float | None] | None


@dataclass(frozen=True)
class Point:
    """A recipe that the search has tried."""

    target: str
    met: bool
    unmet: list[str]
    confirmed: bool
    trade_off: bool
    search_sqnr_db: float
    sqnr_db: float | None
    ms: float | None
    sram_bytes: int
    flash_bytes: int
    edits: list[Edit]
    recipe: dict[str, Any]


@dataclass(frozen=True, repr=False)
class Result:
    """It prints as the command line does, and in a notebook shows its cards, strip and graph."""

    #: All that the command prints with --json.
    json: dict[str, Any]
    notes: list[str]
    _outcome: _engine.Outcome = field(compare=False)
    #: The files that the outcome may still read.
    _owner: object = field(compare=False)

    @classmethod
    def _of(cls, outcome: _engine.Outcome, owner: object, **others: object) -> Self:
        report = json.loads(outcome.json)
        values: dict[str, Any] = {each.name: _typed(each.type, report.get(each.name)) for each in fields(cls)}
        values.update(others, json=report, notes=outcome.notes, _outcome=outcome, _owner=owner)
        return cls(**values)

    def __repr__(self) -> str:
        return self._outcome.text.rstrip()

    def _repr_html_(self) -> str:
        return _progress.run(self._outcome.html)


@dataclass(frozen=True, repr=False)
class Report(Result):
    target: str
    assessment: Assessment
    partitions: list[Partition]
    cpu: list[CpuOp]
    blockers: list[Blocker]
    cost: Cost | None
    inputs: list[Port]
    outputs: list[Port]
    warnings: list[str]


@dataclass(frozen=True, repr=False)
class Simulation(Report):
    #: What the program gives, an array for each output.
    arrays: list[NDArray[Any]] = field(compare=False)
    layers: list[LayerError]
    over_time: OverTime | None


@dataclass(frozen=True, repr=False)
class Export(Report):
    files: list[Path]


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    target: str
    assessment: Assessment
    samples: int
    worst_sample: str
    outputs: list[OutputAccuracy]
    layers: list[LayerAccuracy]
    top1: Top1 | None
    over_time: OverTime | None


@dataclass(frozen=True, repr=False)
class Profile(Result, Cost):
    target: str
    assessment: Assessment
    layers: list[LayerCost]
    modules: list[ModuleCost]
