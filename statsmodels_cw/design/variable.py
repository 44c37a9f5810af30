"""What a variable was like in training, so that new values can be made alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .messages import listing
from .table import Table
from .values import Values, as_numbers, is_numeric, plain_labels, tidy


class Variable(NamedTuple):
    """A column of the data, or one of the caller's arrays."""

    name: str
    kind: str  # NumPy's letter for the type of the values
    shape: tuple[int, ...] = ()  # of one row
    categories: list[Any] | None = None  # of a Categorical
    labels: list[Any] | None = None  # the columns of a DataFrame used as a matrix

    def conform(self, values: Values) -> Values:
        """Check new values against the training ones."""
        if values.shape[1:] != self.shape:
            raise ValueError(
                f"Each row of {self.name!r} had shape {self.shape} in training, but "
                f"has shape {values.shape[1:]} in the new data."
            )
        if self.kind in "fiu":
            return as_numbers(values, self.name)
        if self.kind == "b" and values.dtype != bool and not self.shape:
            codes = level_codes(values, [False, True], self.name)
            return np.array([False, True, None])[codes]
        return values

    def for_code(self, values: Values) -> Any:
        """Present values to a formula's code: a copy, as pandas if possible."""
        if self.categories is not None:
            codes = level_codes(values, self.categories, self.name)
            return pd.Series(pd.Categorical.from_codes(codes, self.categories))
        values = tidy(np.asarray(values))
        if is_numeric(values):  # small integers would overflow when squared
            whole = self.kind != "f" and _are_integers(values)
            values = values.astype(np.int64 if whole else float)
        elif self.kind in "fiu":
            values = values.astype(float)
        else:
            values = values.copy()
        if values.ndim == 1:
            return pd.Series(values, name=self.name, copy=False)
        if self.labels is None:
            return values
        return pd.DataFrame(values, columns=self.labels, copy=False)


def _are_integers(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return True
    return bool(((np.abs(values) < 2**53) & (values == np.trunc(values))).all())


def describe(name: str, values: Values, source: Any = None) -> Variable:
    """Record a training variable, read from `source`."""
    if isinstance(values, pd.Categorical):
        return Variable(name, "O", categories=values.categories.tolist())
    labels = plain_labels(source.columns) if isinstance(source, pd.DataFrame) else None
    kind = values.dtype.kind
    if kind == "O" and pd.api.types.infer_dtype(values) == "boolean":
        kind = "b"
    return Variable(name, kind, values.shape[1:], None, labels)


def read_new(variables: Sequence[Variable], table: Table) -> dict[str, Values]:
    """Read `variables` from rows to predict."""
    found = {}
    for variable in variables:
        if variable.labels is None:
            continue
        source = table.matrices.get(variable.name, table.frame)
        if isinstance(source, pd.DataFrame):
            names = [str(label) for label in variable.labels]
            columns = Table(source).read(names)
            found[variable.name] = np.column_stack([columns[n] for n in names])
    found |= table.read([v.name for v in variables if v.name not in found])
    return {v.name: v.conform(found[v.name]) for v in variables}


def level_codes(values: Values, levels: Sequence[Any], name: str) -> np.ndarray:
    """Find each value's place among `levels`; -1 where it is missing."""
    codes, distinct = pd.factorize(values)
    places = {level: place for place, level in enumerate(levels)}
    try:
        found = [places[label] for label in plain_labels(distinct)]
    except KeyError as error:
        raise ValueError(
            f"{name!r} has the level {error.args[0]!r}, which the model does not know. "
            f"The known levels are {listing(levels)}. Correct or drop those rows."
        ) from None
    return np.array([*found, -1])[codes]
