"""The last checks and the fields that formulas and arrays fill alike."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.memory import require_memory
from .columns import Columns
from .concomitant import Concomitant, concomitant_names
from .data import Data
from .encoder import RowEncoder
from .learning import Learner
from .matrix import Recipe
from .pairing import IndexLevel
from .periods import order_periods
from .rows import Rows
from .table import Table
from .training import TrainingRows, total_offset
from .values import Values, is_numeric, plain_labels

_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_LONG_COLUMN = 10_000  # rows from which sharing a column is cheaper than copying it
_PROBED = 20  # columns, in the search for a row of totals


def assemble(
    training: TrainingRows,
    predictors: Recipe | Columns,
    concomitant: Concomitant,
    learner: Learner | None,
    binomial: bool,
    **fields: Any,
) -> Data:
    """Complete `fields`, which hold the matrices and their names, into `Data`."""
    if not predictors.column_names:
        raise ValueError("The model has no predictors and no intercept. Add a term.")
    weights = training.weights()
    if binomial and fields["y"].shape[1] == 2:
        fields["y"], fields["trials"] = _shares(fields["y"], fields["response_names"])
        fields["response_names"] = fields["response_names"][:1]
    if "time" in training.beside:
        fields["time"], fields["periods"] = order_periods(training.beside["time"])
    _require_variation(fields["y"], fields["response_names"], weights)
    columns: Iterable[Values] = chain(fields["y"].T, fields["x"].T)
    if learner is not None and fields.get("formula"):  # a logarithm would hide it
        columns = map(learner.kept, learner.values)
    _refuse_total_row(islice(columns, _PROBED))
    codes, group_names = training.groups()
    source, z = concomitant.learn(learner)
    return Data(
        column_names=list(predictors.column_names),
        encoder=RowEncoder(
            predictors,
            source,
            {
                name: value if isinstance(value, str | IndexLevel) else None
                for name, value in training.given.items()
            },
            None if group_names is None else plain_labels(group_names),
            plain_labels(fields["periods"]) if "periods" in fields else None,
        ),
        positions=training.rows.positions,
        n_given=training.rows.n_given,
        n_dropped=training.n_dropped,
        index=training.rows.index,
        weights=weights,
        offset=total_offset(training.beside),
        groups=codes,
        group_names=group_names,
        concomitant=z,
        concomitant_names=None if source is None else concomitant_names(source),
        **fields,
    )


def _shares(counts: np.ndarray, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    trials = counts.sum(axis=1)
    wrong = (counts < 0).any(axis=1) | (counts % 1 != 0).any(axis=1) | (trials == 0)
    if wrong.any():
        row = wrong.argmax()
        raise ValueError(
            f"{names[0]!r} and {names[1]!r} must count successes and failures, of one "
            f"trial at least, but row {row} has {counts[row, 0]:g} and "
            f"{counts[row, 1]:g}. Correct or drop such rows."
        )
    return counts[:, :1] / trials[:, None], trials


def snapshot(table: Table, rows: Rows, x: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Keep `rows` of the user's frame, whose columns `names` are those of `x`."""
    frame = table.frame
    if rows.whole and _COPY_ON_WRITE:
        return frame.copy(deep=False)
    shared = {}
    if len(rows) >= _LONG_COLUMN:
        dtypes = frame.dtypes.tolist()
        for name, values in zip(names, x.T, strict=True):
            if name in table.places and dtypes[table.places[name]] == np.float64:
                shared[table.places[name]] = values
    size = 8 * len(rows) * (frame.shape[1] - len(shared))
    require_memory(size, "A copy of the data", "Pass only the columns that are used.")
    if shared:
        rest = [place for place in range(frame.shape[1]) if place not in shared]
        copied = frame.iloc[:, rest].take(rows.positions).reset_index(drop=True)
        others = dict(zip(rest, (values for _, values in copied.items()), strict=True))
        columns = dict(sorted((shared | others).items()))
        kept = pd.DataFrame(columns, copy=False)
        kept.index = rows.index
    else:
        kept = frame.copy() if rows.whole else frame.take(rows.positions)
    kept.columns = frame.columns.copy()
    return kept


def _is_total(values: Values, row: int) -> bool:
    if values.ndim > 1 or not is_numeric(values):
        return False
    total = float(values[row])
    # The first test is cheap; the second spares a series that doubles.
    return bool(
        abs(total) > abs(float(values[len(values) // 2]))
        and np.count_nonzero(np.abs(values) > abs(total) / 2.5) == 1
        and np.isclose(values.sum(dtype=float) - total, total, 1e-3, 0)
    )


def _refuse_total_row(columns: Iterable[Values]) -> None:
    totals = Counter(row for c in columns for row in (0, -1) if _is_total(c, row))
    for row, place, kept in [(-1, "last", ":-1"), (0, "first", "1:")]:
        if totals[row] > 1:
            raise ValueError(
                f"The {place} row is the sum of the others, like a spreadsheet's "
                f"total. Drop it with data.iloc[{kept}]; if it is data, move it."
            )


def _require_variation(
    y: np.ndarray, names: list[str], weights: np.ndarray | None
) -> None:
    counted = y if weights is None else y[weights > 0]
    for name, values in zip(names, counted.T, strict=True):
        if values.min() == values.max():
            raise ValueError(
                f"The response {name!r} is constant ({values[0]:g} in all "
                f"{len(values):,} rows used), so there is nothing to explain. Check "
                "the column and the rows selected."
            )
