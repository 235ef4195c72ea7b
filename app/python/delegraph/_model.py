"""A model with its recipe, and all that can be asked of it."""

import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from delegraph import _engine, _programs, _progress
from delegraph._errors import InputError, NotRight, UsageError
from delegraph._files import PathLike, Samples, Scratch
from delegraph._results import Assessment, Evaluation, Export, Point, Profile, Report, Result, Simulation

SAMPLE_KEYS = ("calibration", "evaluation", "labels")


class Recipe(TypedDict, total=False):
    """The entries of a recipe file. Samples may also be given in memory."""

    target: str
    calibration: Samples
    evaluation: Samples
    labels: Samples
    hold_out: bool
    images: Mapping[str, object]
    audio: Mapping[str, int]
    sequence: bool
    feed_back: Sequence[str]
    start_at: Sequence[str]
    stop_at: Sequence[str]
    method: str
    shapes: Mapping[str, str]
    options: Mapping[str, object]
    memory_budget: int
    flash_budget: int
    max_ms: float
    cpu: Sequence[str]
    force: Sequence[str]
    drop_partitions: Sequence[str]
    skip_passes: Sequence[str]
    remedies: Sequence[str]
    cures: Sequence[str]
    accept_loss: bool


def _entries(recipe: Recipe, scratch: Scratch) -> str:
    entries: dict[str, Any] = dict(recipe)
    for key in SAMPLE_KEYS:
        given = entries.get(key)
        if given is None:
            entries.pop(key, None)
        elif not (isinstance(given, str) and given == "example"):
            is_numbers = key == "labels" and isinstance(given, list | tuple)
            entries[key] = str(scratch.samples_path(key, np.asarray(given) if is_numbers else given))
    try:
        return json.dumps(entries, default=os.fspath)
    except TypeError as error:
        raise UsageError(f"a recipe holds text, numbers, lists and dicts: {error}") from None


class Model:
    """A compiled model, which `delegraph.compile` gives. It never changes, and any thread may use it."""

    def __init__(self, compiled: _engine.CompiledModel, scratches: Sequence[Scratch]) -> None:
        self._compiled, self._scratches = compiled, scratches

    def replace(self, **recipe: Unpack[Recipe]) -> "Model":
        """The model with these entries of its recipe replaced. Steps that they do not affect are reused."""
        scratch = Scratch()
        entries = _entries(recipe, scratch)
        return Model(_progress.run(lambda job: self._compiled.replace(entries, job)), [*self._scratches, scratch])

    def explain(self, *, min_sqnr: float | None = None, max_top1_drop: float | None = None) -> Report:
        """Where each op runs and why, and the three answers. A goal replaces the usual threshold for `right`."""
        goal = _engine.Goal(min_sqnr, max_top1_drop)
        return Report._of(_progress.run(lambda job: self._compiled.explain(_programs.tools(), goal, job)), self)

    def simulate(self, inputs: Samples | None = None) -> Simulation:
        """Runs the exported bytes on one sample, by default the example input; or on the calls of a sequence."""
        scratch = Scratch()
        source, outputs = None if inputs is None else scratch.samples_path("inputs", inputs), scratch.folder / "out.npz"
        outcome = _progress.run(lambda job: self._compiled.simulate(source, outputs, _programs.tools(), job))
        with np.load(outputs) as arrays:
            return Simulation._of(outcome, self, arrays=list(arrays.values()))

    def evaluate(
        self, samples: Samples | None = None, *, min_sqnr: float | None = None, max_top1_drop: float | None = None
    ) -> Evaluation:
        """The accuracy, layer by layer: on these samples, or else on the recipe's."""
        model = self if samples is None else self._on_other_samples(samples)
        goal = _engine.Goal(min_sqnr, max_top1_drop)
        return Evaluation._of(_progress.run(lambda job: model._compiled.evaluate(_programs.tools(), goal, job)), model)

    def profile(self) -> Profile:
        """Time and memory, layer by layer. For an Ethos-U, it runs Vela if that is installed."""
        return Profile._of(_progress.run(lambda job: self._compiled.profile(_programs.tools(), job)), self)

    def tune(
        self,
        *,
        min_sqnr: float | None = None,
        max_top1_drop: float | None = None,
        seconds: float = 120,
        seed: int = 0,
        keep_edges: bool = False,
        targets: Sequence[str] = (),
    ) -> "Tuning":
        """Searches for a recipe that meets these goals and the recipe's budgets. Ctrl-C gives the best so far."""
        goal, chips = _engine.Goal(min_sqnr, max_top1_drop), [targets] if isinstance(targets, str) else list(targets)
        outcome = _progress.run(
            lambda job: self._compiled.tune(_programs.tools(), goal, seconds, seed, keep_edges, chips, job),
            ends_early=True,
        )
        return Tuning._of(outcome, self, model=Model(_progress.run(outcome.model), self._scratches))

    def export(self, folder: PathLike, *, converted: PathLike | None = None) -> Export:
        """Writes each partition's files, model.pte if it can be made, and report.json."""
        source = None if converted is None else Path(converted)
        return self._written(
            _progress.run(lambda job: self._compiled.export(Path(folder), source, _programs.tools(), job))
        )

    def rewrite(self, file: PathLike) -> Export:
        """Writes a .pt2 of the model after remedies and cures. The notes name what it does not carry."""
        return self._written(_progress.run(lambda job: self._compiled.rewrite(Path(file), job)))

    def save(self, file: PathLike) -> None:
        """Writes a project. A model or samples that were given in memory go into a new folder beside it."""
        file = Path(file).resolve()
        if file.suffix != ".json":
            raise UsageError(f"a project's name ends in .json, found {file.name!r}")
        project = json.loads(self._compiled.project(file.parent))
        try:
            self._keep_temporary_files(project, file)
            with tempfile.TemporaryDirectory(prefix=".delegraph-", dir=file.parent) as staging:
                staged = Path(staging) / file.name
                staged.write_text(json.dumps(project, indent=2) + "\n", encoding="utf-8")
                staged.replace(file)
        except OSError as error:
            raise InputError(f"{file} cannot be written: {error}") from error

    def __repr__(self) -> str:
        return repr(self.explain())

    def _repr_html_(self) -> str:
        return self.explain()._repr_html_()

    def _on_other_samples(self, samples: Samples) -> "Model":
        """The recipe's labels are not theirs, and they must not change which program is measured."""
        scratch = Scratch()
        cures = json.loads(self._compiled.project(scratch.folder)).get("cures", ["none"])
        entries = json.dumps(
            {"evaluation": str(scratch.samples_path("evaluation", samples)), "labels": "", "cures": cures}
        )
        return Model(_progress.run(lambda job: self._compiled.replace(entries, job)), [*self._scratches, scratch])

    def _written(self, outcome: _engine.Outcome) -> Export:
        export = Export._of(outcome, self, files=outcome.files)
        if not export.files:
            raise NotRight(f"not exported: {export.assessment.right.message}")
        return export

    def _keep_temporary_files(self, project: dict[str, Any], file: Path) -> None:
        temporary = {scratch.folder for scratch in self._scratches}
        paths = {key: (file.parent / project[key]).resolve() for key in ("model", *SAMPLE_KEYS) if key in project}
        paths = {key: path for key, path in paths.items() if path.parent in temporary}
        if not paths:
            return
        # An earlier project may still need the folder that it was saved with.
        folder, number = file.with_name(f"{file.stem}_files"), 1
        while folder.exists():
            number += 1
            folder = file.with_name(f"{file.stem}_files_{number}")
        folder.mkdir()
        for key, path in paths.items():
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, folder / path.name)
            project[key] = f"{folder.name}/{path.name}"


@dataclass(frozen=True, repr=False)
class Tuning(Result):
    #: The best recipe, compiled.
    model: Model = field(compare=False)
    met: bool
    unmet: list[str]
    state: Literal["done", "out_of_time", "stopped"]
    seconds: float
    trials: int
    assessment: Assessment | None
    best: Point
    points: list[Point]


def compile(model: object, example_inputs: object = None, **recipe: Unpack[Recipe]) -> Model:
    """Compiles a model, and cures it if it is not right.

    `model` is the path of a .pt2 or a project, an ExportedProgram, or a module with `example_inputs`.
    """
    scratch = Scratch()
    file, entries = scratch.model_file(model, example_inputs), _entries(recipe, scratch)
    compiled = _progress.run(lambda job: _engine.CompiledModel.open(file, entries, _programs.LAYOUT_WORKER, job))
    return Model(compiled, [scratch])
