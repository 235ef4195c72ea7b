"""Fits rates to terms, and writes them as a table for the engine."""

from pathlib import Path

import numpy as np
from scipy.optimize import nnls

FOLDER = Path(__file__).parents[2] / "engine/cost"


def fitted(cases, usual=None, pull=0.0):
    """Each case is its terms, its true cost, and the size that its error is measured against.

    `pull` holds each rate to `usual(name)`, so that a term which hardly occurs is not fitted to chance."""
    names = sorted({name for terms, _, _ in cases for name in terms})
    amounts = np.array([[terms.get(name, 0) / size for name in names] for terms, _, size in cases])
    costs = np.array([cost / size for _, cost, size in cases])
    if usual:
        rates = np.array([usual(name) for name in names])
        amounts, costs = np.vstack([amounts, np.diag(pull / rates)]), np.append(costs, np.full(len(names), pull))
    lengths = np.maximum(np.linalg.norm(amounts, axis=0), 1e-30)
    return dict(zip(names, nnls(amounts / lengths, costs, maxiter=100_000)[0] / lengths, strict=True))


def cost_of(terms, rates):
    return sum(rates[name] * amount for name, amount in terms.items())


def write_table(name, heading, rates):
    rows = "".join(f'{{"{term}", {rate:.4g}}},\n' for term, rate in sorted(rates.items()))
    (FOLDER / name).write_text(f"// {heading}\n{rows}")
