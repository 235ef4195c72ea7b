"""Prepares and saves the PyTorch models that the examples and the tests are made from."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn


def settle(model: nn.Module, shapes: Sequence[Sequence[int]]) -> nn.Module:
    """Gives each batch norm real statistics. With the initial ones, a random model's activations vanish."""
    norms = [m for m in model.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]
    model.eval()
    if norms:
        for norm in norms:
            norm.momentum = None
            norm.train()
        with torch.no_grad():
            model(*(torch.randn(8, *shape[1:]) for shape in shapes))
    return model.eval()


def save(program: torch.export.ExportedProgram, path: Path) -> None:
    """Saves with stack traces that name files but not the folders of this machine."""

    def shorten(match: re.Match[str]) -> str:
        _, found, tail = match[1].rpartition("site-packages/")
        return f'File "{tail if found else Path(tail).name}"'

    for module in program.graph_module.modules():
        if isinstance(module, torch.fx.GraphModule):
            for node in module.graph.nodes:
                node.meta.pop("from_node", None)
                if trace := node.meta.get("stack_trace"):
                    node.meta["stack_trace"] = re.sub(r'File "([^"]*)"', shorten, trace)
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, path)
