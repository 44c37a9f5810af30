"""Predictors given without a formula: matched by name or by position."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.memory import chunks
from .matrix import allocate, incomplete_rows, require_distinct
from .messages import listing
from .rows import Rows
from .table import Table, as_new_table, as_table
from .values import as_numbers, refuse_infinite, tidy

_CURE = "For qualitative predictors, use a formula or pd.get_dummies."


class Numbers:
    """The numeric columns of a frame, a Series or an array, not yet copied."""

    def __init__(self, source: Any, name: str, cure: str = _CURE) -> None:
        self.name = name
        self.array: np.ndarray | None = None
        self.names: list[str] | None = None
        if isinstance(source, pd.Series) and source.name is not None:
            source = source.to_frame()
        if isinstance(source, pd.DataFrame):
            source = Table(source)
        if isinstance(source, Table):
            self.names = list(source.names)
            self.n_rows = len(source.frame)
            found = source.read(self.names)
            self.columns = [as_numbers(found[n], n, cure) for n in self.names]
            return
        if hasattr(source, "toarray"):
            raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
        array = tidy(source)
        if not 1 <= array.ndim <= 2:
            raise ValueError(
                f"{name} must be a vector or a matrix with a row for each observation, "
                f"but has shape {array.shape}."
            )
        array = as_numbers(array, name, cure)
        self.array = array if array.ndim == 2 else array[:, None]
        self.n_rows = len(array)
        self.columns = list(self.array.T)

    def variables(self) -> dict[str, np.ndarray]:
        """Return the values under the names that an error message would use."""
        if self.array is not None:
            return {self.name: self.array}
        pairs = zip(self.names or (), self.columns, strict=True)
        return {f"{self.name}: {name}": values for name, values in pairs}

    def copy(self, rows: Rows, constant: tuple[int, float] | None = None) -> np.ndarray:
        """Copy `rows` to a new matrix, inserting a `constant` (place, value)."""
        width = len(self.columns)
        matrix = allocate(len(rows), width + (constant is not None))
        place = width
        if constant is not None:
            place, matrix[:, constant[0]] = constant
        if self.array is None:
            for column, values in enumerate(self.columns):
                matrix[:, column + (column >= place)] = rows.take(values)
            return matrix
        for run in chunks(len(rows), width, budget=2**15):  # transposed in the cache
            block = self.array[run if rows.whole else rows.positions[run]]
            matrix[run, :place] = block[:, :place]
            matrix[run, place + 1 :] = block[:, place:]
        return matrix


def find_constant(columns: Any, rows: Rows | None = None) -> int | None:
    """Find the first of `columns` that is constant, and not zero, on `rows`."""
    first, last = (0, -1) if rows is None else rows.positions[[0, -1]]
    for place, values in enumerate(columns):
        value = values[first]
        if value == values[last] != 0:
            used = values if rows is None else rows.take(values)
            if (used == value).all():
                return place
    return None


@dataclass(frozen=True)
class Columns:
    """The training columns of a matrix, the constant included."""

    column_names: list[str]
    named: bool  # the names are the user's own
    constant: tuple[int, float] | None  # its place and value
    constant_added: bool

    @property
    def varying(self) -> list[str]:
        """The names of the columns that new rows must have."""
        place = self.constant[0] if self.constant else -1
        return [name for i, name in enumerate(self.column_names) if i != place]

    def as_table(self, new: Any, extra: list[str]) -> Table | None:
        """Wrap `new` if it has labels, keeping the `extra` columns within reach."""
        wanted = {*self.column_names, *extra}
        if isinstance(new, pd.Series) and not wanted & set(map(str, new.index)):
            if len(self.varying) == 1:
                return Table(new.to_frame(self.varying[0]))
            return Table(new.to_frame().T)
        records = isinstance(new, list) and new and isinstance(new[0], Mapping)
        if records or isinstance(new, pd.DataFrame | pd.Series | Mapping):
            return as_new_table(new, wanted, ())
        return as_table(new) if hasattr(new, "to_pandas") else None

    def encode(self, new: Any, name: str = "exog") -> tuple[np.ndarray, np.ndarray]:
        """Return the matrix of a Table or an array, and which rows are complete."""
        varying, every = self.varying, self.column_names
        if isinstance(new, Table):
            if self.named or all(column in new.names for column in varying):
                given = not self.constant_added and all(c in new.names for c in every)
                new = new.only(every if given else varying)
        elif np.ndim(new := tidy(new)) < 2:
            shape = (-1, 1) if len(varying) == 1 else (1, -1)
            new = new.reshape(shape) if new.size else np.empty((0, len(varying)))
        numbers = Numbers(new, name)
        width = len(numbers.columns)
        if width != len(varying) and (width != len(every) or self.constant_added):
            expected = varying if self.constant_added else every
            raise ValueError(
                f"The new {name} has {width} columns, but the model was built on "
                f"{len(expected)}: {listing(expected)}."
            )
        rows = Rows.every(numbers.n_rows, None)
        matrix = numbers.copy(rows, self.constant if width < len(every) else None)
        refuse_infinite(matrix, every)
        return matrix, ~incomplete_rows(matrix)


def learn_columns(
    numbers: Numbers, rows: Rows, *, ensure_constant: bool, stem: str = "x"
) -> tuple[Columns, np.ndarray]:
    """Name the columns as statsmodels does, and copy `rows` of them."""
    place = find_constant(numbers.columns, rows)
    names = numbers.names
    if names is None:
        count = len(numbers.columns) - (place is not None)
        names = [f"{stem}{number}" for number in range(1, count + 1)]
        if place is not None:
            names.insert(place, "const")
    added = ensure_constant and place is None
    matrix = numbers.copy(rows, (0, 1.0) if added else None)
    if added:
        names, place = ["Intercept" if "const" in names else "const", *names], 0
    require_distinct(names)
    refuse_infinite(matrix, names)
    constant = None if place is None else (place, float(matrix[0, place]))
    return Columns(names, numbers.names is not None, constant, added), matrix
