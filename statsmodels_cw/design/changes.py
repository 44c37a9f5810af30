"""The training rows with one predictor changed, for marginal effects."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .data import Data
from .matrix import Design
from .table import Table

_STEP = 2e-4  # of a central difference, in standard deviations
_MOST_LEVELS = 50  # of a number that the formula makes qualitative

Matrices = list[np.ndarray]  # the predictors, then any concomitant variables


class Change(NamedTuple):
    """The design before and after one predictor moves."""

    name: str
    before: Matrices
    after: Matrices
    distance: float | None  # None for a change of level


def predictor_changes(data: Data, dummy: bool) -> Iterator[Change]:
    """Yield a small step in each number, and with `dummy` each change of level.

    A column moves alone if it can. A variable that enters several columns, as in
    ``x + I(x**2)`` or ``x * f``, moves through the formula.
    """
    designs = [data.encoder.predictors, *filter(None, [data.encoder.concomitant])]
    matrices = [m for m in (data.x, data.concomitant) if m is not None]
    owners = {term: j for j in range(len(designs))[::-1] for term in designs[j].slices}
    terms = list(dict.fromkeys(term for design in designs for term in design.slices))
    sources = {term: designs[owners[term]].keys([term]) for term in terms}
    uses = Counter(name for names in sources.values() for name in names)
    done: set[str] = set()
    for term in terms:
        design = designs[owners[term]]
        columns = matrices[owners[term]][:, design.slices[term]]
        names = design.column_names[design.slices[term]]
        if not np.ptp(columns, axis=0).any():
            continue
        alone = len(term) == 1 and all(uses[name] == 1 for name in sources[term])
        simple = len(names) == 1 or _are_dummies(columns)
        if (alone and simple) or not all(_is_column(data, v) for v in sources[term]):
            yield from _of_columns(designs, matrices, names, columns, dummy)
            continue
        for name in sources[term]:
            if name not in done:
                done.add(name)
                labels = any(
                    designs[owners[t]].is_qualitative((factor,))
                    for t in terms
                    for factor in t
                    if name in designs[owners[t]].keys([(factor,)])
                )
                yield from _of_variable(data.table, designs, name, labels, dummy)


def _is_column(data: Data, name: str) -> bool:
    table = data.table
    return (
        data.formula is not None and name in table.names and np.ndim(table[name]) == 1
    )


def _are_dummies(columns: np.ndarray) -> bool:
    """Return whether the columns mark disjoint levels, and leave a base level out."""
    marks = columns.sum(axis=1)
    return bool(np.isin(columns, (0, 1)).all() and marks.max() == 1 and not marks.all())


def _step(values: np.ndarray) -> float:
    """Return a small step, which keeps positive values positive."""
    step = _STEP * values.std()
    return float(min(step, values.min() / 100) if values.min() > 0 else step)


def _of_columns(
    designs: list[Design],
    matrices: Matrices,
    names: list[str],
    columns: np.ndarray,
    dummy: bool,
) -> Iterator[Change]:
    def changed(values: dict[str, Any]) -> Matrices:
        found = [matrix.copy() for matrix in matrices]
        for design, matrix in zip(designs, found, strict=True):
            for name in values.keys() & set(design.column_names):
                matrix[:, design.column_names.index(name)] = values[name]
        return found

    for name, values in zip(names, columns.T, strict=True):
        if dummy and _are_dummies(values[:, None]):
            base = dict.fromkeys(names if _are_dummies(columns) else [name], 0.0)
            yield Change(name, changed(base), changed(base | {name: 1.0}), None)
        elif step := _step(values):
            before, after = (changed({name: values + h}) for h in (-step, step))
            yield Change(name, before, after, 2 * step)


def _of_variable(
    table: Table, designs: list[Design], name: str, qualitative: bool, dummy: bool
) -> Iterator[Change]:
    def changed(values: Any) -> Matrices:
        other = Table(table.frame, table.others | {name: values})
        if name not in table.others:
            frame = table.frame.copy(deep=False)
            frame.isetitem(table.place(name), values)
            other = Table(frame, table.others)
        return [design.encode(other) for design in designs]

    column = pd.Series(table[name])
    codes, levels = pd.factorize(column, sort=True)
    numeric = column.dtype.kind in "fiu"
    binary = numeric and dummy and set(levels) == {0, 1}
    if numeric and not binary and not (qualitative and len(levels) <= _MOST_LEVELS):
        values = column.to_numpy(float)
        if step := _step(values):
            yield Change(name, changed(values - step), changed(values + step), 2 * step)
        return

    def at_level(j: int) -> Matrices:
        return changed(column.array.take(np.full(len(codes), np.argmax(codes == j))))

    base = at_level(0)
    for j in range(1, len(levels)):
        label = f"{name}[T.{levels[j]}]" if qualitative else name
        yield Change(label, base, at_level(j), None)
