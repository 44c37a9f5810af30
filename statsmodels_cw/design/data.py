"""What the design layer hands on: checked numbers, with their names."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class NewRows:
    """Rows to predict: one for each row given, in the order given."""

    x: np.ndarray  # (m, p); incomplete rows may hold anything
    complete: np.ndarray  # (m,) False where a predictor is missing
    index: pd.Index | None  # None if an array came in
    groups: np.ndarray | None = None  # (m,) training group codes, -1 if unseen
    concomitant: np.ndarray | None = None


class Encoder(Protocol):
    """Turns new rows into the training columns. Picklable; holds no full data."""

    def encode(self, new: Any, groups: Any = None, concomitant: Any = None) -> NewRows:
        """Encode `new`; `groups` overrides the group column, if there is one.

        `concomitant` is for a model whose concomitant variables came as an array.
        """

    def forget_rows(self) -> None:
        """Drop the few training rows on which a formula's code is checked."""


@dataclass(frozen=True)
class Data:
    """The complete training rows, sharing no memory with the user's objects."""

    y: np.ndarray  # (n, q)
    x: np.ndarray  # (n, p), the constant column included if there is one
    response_names: list[str]
    column_names: list[str]
    terms: dict[str, slice]  # each term's columns in x
    constant: int | None  # the column of x that serves as the intercept
    encoder: Encoder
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
    constant_added: bool = False  # the intercept is there without being asked for
    term_factors: dict[str, frozenset[str]] = field(default_factory=dict)
    qualitative_terms: frozenset[str] = frozenset()  # those with a qualitative factor
    # These rows of the formula's variables that are not columns of `frame`.
    outside: dict[str, Any] = field(default_factory=dict)
