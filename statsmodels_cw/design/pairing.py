"""Arguments that give one value for each row: weights, groups, labels."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .rows import Rows
from .table import Table
from .values import Values, tidy


@dataclass(frozen=True)
class IndexLevel:
    """A level of the data's index, by position, where a column's name may stand."""

    position: int


def one_per_row(values: Any, rows: Rows, table: Table | None, name: str) -> Values:
    """Read a column name, list, array or Series for `rows`."""
    if isinstance(values, str):
        return rows.take(named_column(values, table, name))
    if isinstance(values, IndexLevel) and table is not None:
        return rows.take(tidy(table.frame.index.get_level_values(values.position)))
    found = tidy(rows.pair(values, name))
    if found.ndim == 2 and found.shape[1] == 1:
        return found[:, 0]
    if found.ndim != 1:
        raise ValueError(
            f"{name} needs one value for each row, but has shape {found.shape}."
        )
    return found


def named_column(column: str, table: Table | None, name: str) -> Values:
    """Read a column or, failing that, a level of the index."""
    if table is None:
        raise ValueError(
            f"{name}={column!r} names a column, but the data has no named columns. "
            "Pass the values themselves."
        )
    index: pd.Index = table.frame.index
    if column not in table.names and column in index.names:
        return tidy(index.get_level_values(column))
    return table.read([column])[column]
