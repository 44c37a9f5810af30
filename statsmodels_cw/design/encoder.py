"""Turn rows to predict into the training columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .columns import Columns
from .concomitant import encode_concomitant
from .matrix import Recipe
from .pairing import IndexLevel, one_per_row
from .rows import Rows
from .table import Table, as_new_table
from .training import total_offset
from .values import as_numbers, plain_labels


@dataclass(frozen=True)
class NewRows:
    """Rows to predict: one for each row given, in the order given."""

    x: np.ndarray  # (m, p); incomplete rows may hold anything
    complete: np.ndarray  # (m,) False where a predictor is missing
    index: pd.Index | None  # None if an array came in
    groups: np.ndarray | None = None  # (m,) training group codes, -1 if unseen
    concomitant: np.ndarray | None = None
    time: np.ndarray | None = None  # (m,) training periods, -1 if unseen
    offset: np.ndarray | None = None


@dataclass(frozen=True)
class RowEncoder:
    """Turns new rows into the training columns, by a formula or by name."""

    predictors: Recipe | Columns
    concomitant: Recipe | Columns | None
    sources: dict[str, Any]  # where groups, time and offsets came from
    group_labels: list[Any] | None
    period_labels: list[Any] | None = None

    def encode(
        self, new: Any, groups: Any = None, concomitant: Any = None, **given: Any
    ) -> NewRows:
        """Encode `new`: a frame, a dict, one row or, without a formula, an array."""
        given["groups"] = groups
        extra = self._other_names(given)
        table: Table | None
        if isinstance(self.predictors, Recipe):
            variables = self.predictors.variables
            wanted = {variable.name for variable in variables}.union(
                extra, *(map(str, v.labels) for v in variables if v.labels)
            )
            table = as_new_table(new, wanted, {v.name for v in variables if v.shape})
            x, complete = self.predictors.encode(table)
        else:
            table = self.predictors.as_table(new, extra)
            x, complete = self.predictors.encode(table or new)
        rows = Rows.every(len(x), table.frame.index if table else None)
        z = None
        if self.concomitant is not None:
            z, known = encode_concomitant(self.concomitant, table, concomitant, rows)
            complete &= known
        elif concomitant is not None:
            raise ValueError("The model has no concomitant variables. Leave them out.")
        beside = self._beside(given, table, rows)
        if (offset := total_offset(beside)) is not None:
            complete &= ~np.isnan(offset)
        codes = _codes(beside.get("groups"), self.group_labels)
        time = _codes(beside.get("time"), self.period_labels)
        return NewRows(x, complete, rows.index, codes, z, time, offset)

    def forget_rows(self) -> None:
        """Drop the few training rows on which a formula's code is checked."""
        for side in (self.predictors, self.concomitant):
            for factor in side.factors.values() if isinstance(side, Recipe) else ():
                if factor.expression:
                    factor.expression.forget_rows()

    def _other_names(self, given: dict[str, Any]) -> list[str]:
        names = [
            n for n in (*self.sources.values(), *given.values()) if isinstance(n, str)
        ]
        if isinstance(self.concomitant, Recipe):
            return names + [variable.name for variable in self.concomitant.variables]
        return names + (self.concomitant.column_names if self.concomitant else [])

    def _beside(
        self, given: dict[str, Any], table: Table | None, rows: Rows
    ) -> dict[str, Any]:
        found = {}
        for name in ("groups", "time", "offset", "exposure"):
            value = given.get(name)
            if name not in self.sources:
                if value is not None:
                    raise ValueError(
                        f"The model was built without {name}. Leave it out."
                    )
                continue
            if value is None and _holds(table, self.sources[name]):
                value = self.sources[name]
            if name in ("groups", "time"):
                if value is not None:
                    found[name] = one_per_row(value, rows, table, name)
            elif value is None:
                raise ValueError(
                    f"The model has an {name}, and the new rows need theirs. Pass {name}=."
                )
            else:
                found[name] = as_numbers(one_per_row(value, rows, table, name), name)
        return found


def _holds(table: Table | None, source: Any) -> bool:
    if table is None or source is None:
        return False
    if isinstance(source, IndexLevel):
        return table.frame.index.nlevels > 1
    return source in table.names or source in table.frame.index.names


def _codes(values: Any, labels: list[Any] | None) -> np.ndarray | None:
    if values is None or labels is None:
        return None
    codes, distinct = pd.factorize(values)
    places = {label: place for place, label in enumerate(labels)}
    found = [places.get(label, -1) for label in plain_labels(distinct)]
    return np.array([*found, -1])[codes]
