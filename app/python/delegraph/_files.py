"""Turns models and samples in memory into the files that the engine reads."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from delegraph._errors import UsageError

PathLike: TypeAlias = str | os.PathLike[str]
#: A path; an array or a tensor; a tuple or dict with one for each input; or an iterable of those, such as a DataLoader.
Samples: TypeAlias = PathLike | Iterable[Any]


class Scratch:
    """A temporary folder, which lasts as long as something refers to this."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="delegraph-")).resolve()
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def model_file(self, model: object, example_inputs: object) -> Path:
        if isinstance(model, str | os.PathLike):
            if example_inputs is not None:
                raise UsageError("example_inputs are for a module; a file has its own")
            return Path(model).absolute()
        import torch

        name = "model"
        if isinstance(model, torch.nn.Module):
            if example_inputs is None:
                raise UsageError("a module needs example_inputs, as torch.export.export does")
            name = type(model).__name__
            model = _exported(model, example_inputs)
        if not isinstance(model, torch.export.ExportedProgram):
            raise UsageError(f"the model must be a path, an ExportedProgram or a module, found {type(model).__name__}")
        torch.export.save(model, self.folder / f"{name}.pt2")
        return self.folder / f"{name}.pt2"

    def samples_path(self, name: str, samples: Samples) -> Path:
        """An iterable is read once, and only one of its items is in memory at a time."""
        if isinstance(samples, str | os.PathLike):
            return Path(samples).absolute()
        if _is_array(samples):
            np.save(self.folder / f"{name}.npy", _as_numpy(samples), allow_pickle=False)
            return self.folder / f"{name}.npy"
        if isinstance(samples, tuple | Mapping):
            return _save_arrays(self.folder / f"{name}.npz", samples)
        folder = self.folder / name
        folder.mkdir()
        for index, item in enumerate(samples):
            _save_arrays(folder / f"{index:09}.npz", item)
        if not any(folder.iterdir()):
            raise UsageError(f"{name} has no samples. An iterator can be read only once")
        return folder


def _exported(module: Any, example_inputs: object) -> object:
    import torch

    if any(part.training and _depends_on_mode(part) for part in module.modules()):
        raise UsageError("the module is in training mode. Call .eval() first")
    if isinstance(example_inputs, dict):
        return torch.export.export(module, (), example_inputs)
    return torch.export.export(module, example_inputs if isinstance(example_inputs, tuple) else (example_inputs,))


def _depends_on_mode(module: object) -> bool:
    return any(word in type(module).__name__ for word in ("BatchNorm", "Dropout"))


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__")


def _as_numpy(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        # NumPy has no bfloat16.
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise UsageError(f"a sample must hold arrays or tensors of numbers, found {type(value).__name__}")
    return array


def _leaves(item: object) -> Iterator[object]:
    if isinstance(item, tuple | list | Mapping):
        for part in item.values() if isinstance(item, Mapping) else item:
            yield from _leaves(part)
    else:
        yield item


def _save_arrays(file: Path, item: object) -> Path:
    if isinstance(item, Mapping):
        named: dict[str, Any] = {str(name): _as_numpy(value) for name, value in item.items()}
        np.savez(file, **named)
    else:
        np.savez(file, *map(_as_numpy, _leaves(item)))
    return file
