"""What the design layer hands on: checked numbers, with their names."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .encoder import RowEncoder
from .pairing import named_column, one_per_row
from .rows import Rows
from .table import Table
from .values import missing_rows


@dataclass(frozen=True)
class Data:
    """The complete training rows, sharing no memory with the user's objects."""

    y: np.ndarray  # (n, q)
    x: np.ndarray  # (n, p), the constant column included if there is one
    response_names: list[str]
    column_names: list[str]
    terms: dict[str, slice]  # each term's columns in x
    constant: int | None  # the column of x that serves as the intercept
    encoder: RowEncoder
    positions: np.ndarray  # (n,) where these rows stand in the user's data
    n_given: int  # rows in the user's data, before `subset` and dropping
    n_dropped: int  # rows dropped for missing values
    index: pd.Index | None = None  # None if arrays came in
    frame: pd.DataFrame | None = None  # these rows, with all the user's columns
    formula: str | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # (n,) codes from 0, by first appearance
    group_names: pd.Index | None = None
    concomitant: np.ndarray | None = None  # (n, c), a constant first
    concomitant_names: list[str] | None = None
    time: np.ndarray | None = None  # (n,) places in `periods`
    periods: pd.Index | None = None  # in order of time
    offset: np.ndarray | None = None  # with the logarithm of the exposure
    trials: np.ndarray | None = None  # successes plus failures; y is then the share
    shared: tuple[int, ...] = ()  # the columns of x with one coefficient for all
    response_lags: tuple[int, ...] = ()  # the columns of x that hold a lag of y
    constant_added: bool = False  # the intercept is there without being asked for
    term_factors: dict[str, frozenset[str]] = field(default_factory=dict)
    qualitative_terms: frozenset[str] = frozenset()  # those with a qualitative factor
    # These rows of the formula's variables that are not columns of `frame`.
    outside: dict[str, Any] = field(default_factory=dict)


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
