"""Blocks of predictors, for multiblock models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from .data import ColumnFinder, Data


@dataclass(frozen=True)
class Blocks:
    """Which block each predictor is in, and how much each block counts."""

    names: list[Any]
    of_column: np.ndarray  # without the constant
    weights: np.ndarray | None  # shares of the total variance; None leaves it be


def make_blocks(data: Data, blocks: Any, weights: Any) -> Blocks:
    """Check that every predictor is in exactly one block."""
    if not isinstance(blocks, Mapping) or not blocks:
        raise TypeError(
            "blocks must map each block's name to its terms, as in "
            f"{{'farm': ['Area', 'Heat'], 'flock': ['Strain']}}; got {blocks!r}."
        )
    names, finder = list(blocks), ColumnFinder(data)
    of_column = np.full(len(data.column_names), -1)
    for position, name in enumerate(names):
        terms = _listed(blocks[name], len(of_column) - data.constant_added)
        if not terms:
            raise ValueError(f"The block {name!r} is empty. Give it terms, or drop it.")
        for term in terms:
            columns = finder.find(term, f"The block {name!r}")
            other = of_column[columns].max()
            if other not in (-1, position):
                raise ValueError(
                    f"The term {term!r} is in two blocks, {names[other]!r} and "
                    f"{name!r}. Put it in one."
                )
            of_column[columns] = position
    left = [
        name
        for j, name in enumerate(data.column_names)
        if of_column[j] < 0 and j != data.constant
    ]
    if left:
        raise ValueError(
            f"These terms are in no block: {', '.join(map(repr, left[:10]))}. Add each "
            "to a block, or take it out of the model."
        )
    of_column = np.delete(of_column, [] if data.constant is None else data.constant)
    return Blocks(names, of_column, _block_weights(weights, names))


def _listed(terms: Any, width: int) -> list[Any]:
    if isinstance(terms, slice) and not {type(terms.start), type(terms.stop)} & {str}:
        return list(range(width)[terms])
    if isinstance(terms, Iterable) and not isinstance(terms, str):
        return list(terms)
    return [str(terms) if isinstance(terms, slice) else terms]


def _block_weights(weights: Any, names: list[Any]) -> np.ndarray | None:
    if weights is None or (isinstance(weights, str) and weights in ("equal", "none")):
        return np.full(len(names), 1 / len(names)) if weights == "equal" else None
    if isinstance(weights, Mapping) and set(weights) == set(names):
        values = [weights[name] for name in names]
        if all(isinstance(v, Real) and 0 < float(v) < np.inf for v in values):
            return np.array(values, float) / sum(values)
    raise ValueError(
        f"block_weights={weights!r} is not understood. Use 'equal', 'none', or a "
        f"positive number for each of the blocks {names}, in a dict."
    )
