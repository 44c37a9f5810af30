"""Arguments that give one value for each row: weights, groups, labels."""

from typing import Any

import numpy as np
import pandas as pd

from .data import Data
from .rows import Rows
from .table import Table
from .values import Values, missing_rows, tidy


def align(values: Any, data: Data, name: str) -> np.ndarray:
    """Give each training row its value.

    Parameters
    ----------
    values : str or array_like
        A column name, or a value for each row given or for each row kept. A
        Series is matched by its index.
    data : Data
        The training rows.
    name : str
        The argument's name, for error messages.

    Returns
    -------
    numpy.ndarray
        One value for each kept row, none of them missing.
    """
    if isinstance(values, str):
        table = None if data.frame is None else Table(data.frame)
        found = named_column(values, table, name)
    else:
        rows = Rows(data.n_given, data.positions, data.index)
        found = one_per_row(values, rows, None, name)
    if (absent := missing_rows(found)) is not None:
        raise ValueError(
            f"{name} is missing for {absent.sum():,} of the {len(absent):,} rows used. "
            "Give every row a value."
        )
    return np.array(found)


def one_per_row(values: Any, rows: Rows, table: Table | None, name: str) -> Values:
    """Read a column name, list, array or Series for `rows`."""
    if isinstance(values, str):
        return rows.take(named_column(values, table, name))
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
