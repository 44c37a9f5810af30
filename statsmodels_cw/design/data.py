"""What the design layer hands on: checked numbers, with their names."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .encoder import Encoder
from .errors import rows_removed
from .estimable import NullSpace
from .messages import listing
from .rows import Rows
from .submodel import design_info
from .syntax import one_sided
from .table import Table
from .values import missing_rows


@dataclass(frozen=True, kw_only=True)
class Names:
    """What is known of the training data apart from its rows."""

    encoder: Encoder
    response_names: list[str]
    constant: int | None  # the column of x that serves as the intercept
    constant_value: float = 1.0
    formula: str | None = None
    index: pd.Index | None = None  # the rows' labels; None if arrays came in
    n_given: int  # rows in the user's data, before `subset` and dropping
    n_dropped: int  # rows dropped for missing values
    shared: tuple[int, ...] = ()  # the columns of x with one coefficient for all
    response_lags: tuple[int, ...] = ()  # the columns of x that hold a lag of y
    group_dummies: bool = False  # x has a dummy for each group
    regularised: bool = False  # the fit settles the effects of collinear numbers

    @property
    def column_names(self) -> list[str]:
        """The names of the columns of x."""
        return self.encoder.predictors.column_names

    @property
    def constant_added(self) -> bool:
        """Whether the intercept is there without being asked for."""
        return self.encoder.predictors.constant_added

    @property
    def concomitant_names(self) -> list[str] | None:
        """The names of the concomitant columns, a constant first."""
        design = self.encoder.concomitant
        return None if design is None else design.column_names

    @property
    def group_names(self) -> pd.Index | None:
        """The groups, by first appearance."""
        return self.encoder.groups

    @property
    def periods(self) -> pd.Index | None:
        """The periods of the rows used, in order of time."""
        return self.encoder.periods

    @cached_property
    def terms(self) -> dict[str, slice]:
        """Each term's columns in x."""
        slices = self.encoder.predictors.slices.items()
        return {":".join(t) or self.column_names[run.start]: run for t, run in slices}

    @cached_property
    def term_factors(self) -> dict[str, frozenset[str]]:
        """The names of each term's factors."""
        factors = map(frozenset, self.encoder.predictors.terms)
        return dict(zip(self.terms, factors, strict=True))

    @cached_property
    def qualitative_terms(self) -> frozenset[str]:
        """The terms that have a qualitative factor."""
        design = self.encoder.predictors
        return frozenset(map(":".join, filter(design.is_qualitative, design.terms)))

    @property
    def levels(self) -> dict[str, list[str]]:
        """All the levels of each qualitative factor."""
        factors = self.encoder.predictors.factors.items()
        return {name: list(map(str, f.levels)) for name, f in factors if f.levels}


@dataclass(frozen=True, kw_only=True)
class Data(Names):
    """The complete training rows, sharing no memory with the user's objects."""

    y: np.ndarray  # (n, q)
    x: np.ndarray  # (n, p), the constant column included if there is one
    positions: np.ndarray  # (n,) where these rows stand in the user's data
    frame: pd.DataFrame | None = None  # these rows, with all the user's columns
    # These rows of the formula's variables that are not columns of `frame`.
    outside: dict[str, Any] = field(default_factory=dict)
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # (n,) places in `group_names`
    time: np.ndarray | None = None  # (n,) places in `periods`
    concomitant: np.ndarray | None = None  # (n, c), a constant first
    offset: np.ndarray | None = None  # with the logarithm of the exposure
    trials: np.ndarray | None = None  # successes plus failures; y is then the share

    @property
    def table(self) -> Table:
        """The variables of these rows."""
        frame = pd.DataFrame(index=self.index) if self.frame is None else self.frame
        table = Table(frame, self.outside)
        table.rows = Rows.every(len(self.y), self.index)
        return table

    @cached_property
    def null_space(self) -> NullSpace | None:
        """The combinations of coefficients that these rows leave open, if any."""
        design = self.encoder.predictors
        columns = np.arange(self.x.shape[1])
        if self.regularised or len(columns) >= len(self.x):
            levels = self.levels.keys()
            dummies = (term for term in design.terms if levels >= set(term))
            columns = np.array(design.columns(dummies), int)
        return NullSpace.of(self.x, columns, self.weights)

    def without_rows(self) -> "DataWithoutRows":
        """Return the names, the levels and the like, with no value of any row."""
        names = {part.name: getattr(self, part.name) for part in fields(Names)}
        names["encoder"] = replace(self.encoder, past=None)
        names["index"] = None if self.index is None else pd.RangeIndex(0)
        return DataWithoutRows(**names, null_space=self.null_space)

    @property
    def design_info(self) -> Any:
        """Patsy's description of x; None if x is not a formula's alone."""
        if self.formula is None or self.constant_added:
            return None
        design = self.encoder.predictors
        return design_info(design, design.terms, self.table)


@dataclass(frozen=True, kw_only=True)
class DataWithoutRows(Names):
    """What reading new rows needs. Asking for a training row is an error."""

    null_space: NullSpace | None

    def __getattr__(self, name: str) -> Any:
        if name in Data.__annotations__ or hasattr(Data, name):
            raise rows_removed()
        raise AttributeError(name)


def align(values: Any, data: Data, name: str) -> np.ndarray:
    """Give each training row its value of the argument `name`; none may be missing.

    `values` is a column's name, or a value for each row given or for each row kept.
    A Series is matched by its index.
    """
    if isinstance(values, str):
        found = data.table.argument(values, name)
    else:
        found = Rows(data.n_given, data.positions, data.index).vector(values, name)
    if (absent := missing_rows(found)).any():
        raise ValueError(
            f"{name} is missing for {absent.sum():,} of the {len(absent):,} rows used. "
            "Give every row a value."
        )
    return np.array(found)


class ColumnFinder:
    """Finds columns of x by term, by name or, with arrays, by position."""

    def __init__(self, data: Names) -> None:
        self.data = data
        places = np.arange(len(data.column_names))
        self.known: dict[Any, Any] = dict(
            zip(data.column_names, places[:, None], strict=True)
        )
        for term, columns in data.terms.items():
            if term.startswith("C("):
                self.known.setdefault(term[2:-1], places[columns])
            self.known[term] = self.known[data.term_factors[term]] = places[columns]
        if data.formula is None and not any(map(str.isdigit, data.column_names)):
            self.known |= dict(enumerate(places[data.constant_added :, None]))

    def find(self, item: Any, owner: str) -> np.ndarray:
        """Return the columns of `item`, which `owner` names."""
        for key in (item, str(item).strip("`")):
            if key in self.known:
                return self.known[key]
        if isinstance(item, frozenset):
            item = ":".join(sorted(item)) or "Intercept"
        near = get_close_matches(str(item), self.data.terms, 1)
        hint = (
            f"Did you mean {near[0]!r}?"
            if near
            else f"The terms are {listing(self.data.terms)}."
        )
        if isinstance(item, Integral):
            hint = "Positions count the columns of an array exog, from 0."
        raise ValueError(f"{owner} names {item!r}, which is not a term. {hint}")


def with_shared(data: Data, shared: Any, dot: Sequence[str] = ()) -> Data:
    """Mark as shared the terms of a one-sided formula, or a list of columns."""
    if isinstance(shared, str):
        terms = one_sided(shared, "shared", data.table.names, dot or data.column_names)
        shared = [frozenset(symbol.name for symbol in term) for term in terms]
    finder = ColumnFinder(data)
    items = shared if pd.api.types.is_list_like(shared) else [shared]
    found = {int(j) for item in items for j in finder.find(item, "shared")}
    return replace(data, shared=tuple(sorted(found)))
