"""Turn rows to predict into the training columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .columns import Columns
from .concomitant import encode_concomitant
from .matrix import Recipe
from .pairing import one_per_row
from .rows import Rows
from .table import Table, as_new_table
from .values import plain_labels


@dataclass(frozen=True)
class NewRows:
    """Rows to predict: one for each row given, in the order given."""

    x: np.ndarray  # (m, p); incomplete rows may hold anything
    complete: np.ndarray  # (m,) False where a predictor is missing
    index: pd.Index | None  # None if an array came in
    groups: np.ndarray | None = None  # (m,) training group codes, -1 if unseen
    concomitant: np.ndarray | None = None


@dataclass(frozen=True)
class RowEncoder:
    """Turns new rows into the training columns, by a formula or by name."""

    predictors: Recipe | Columns
    concomitant: Recipe | Columns | None
    group_column: str | None
    group_labels: list[Any] | None

    def encode(self, new: Any, groups: Any = None, concomitant: Any = None) -> NewRows:
        """Encode `new`: a frame, a dict, one row or, without a formula, an array."""
        extra = self._other_names(groups)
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
        return NewRows(x, complete, rows.index, self._groups(groups, table, rows), z)

    def forget_rows(self) -> None:
        """Drop the few training rows on which a formula's code is checked."""
        for side in (self.predictors, self.concomitant):
            for factor in side.factors.values() if isinstance(side, Recipe) else ():
                if factor.expression:
                    factor.expression.forget_rows()

    def _other_names(self, groups: Any) -> list[str]:
        names = [name for name in (self.group_column, groups) if isinstance(name, str)]
        if isinstance(self.concomitant, Recipe):
            return names + [variable.name for variable in self.concomitant.variables]
        return names + (self.concomitant.column_names if self.concomitant else [])

    def _groups(
        self, groups: Any, table: Table | None, rows: Rows
    ) -> np.ndarray | None:
        if self.group_labels is None:
            if groups is not None:
                raise ValueError("The model was built without groups. Leave them out.")
            return None
        if groups is None:
            groups = self.group_column
            if groups is None or table is None:
                return None
            if groups not in table.names and groups not in table.frame.index.names:
                return None
        codes, distinct = pd.factorize(one_per_row(groups, rows, table, "groups"))
        places = {label: place for place, label in enumerate(self.group_labels)}
        found = [places.get(label, -1) for label in plain_labels(distinct)]
        return np.array([*found, -1])[codes]
