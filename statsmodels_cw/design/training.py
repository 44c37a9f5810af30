"""The training rows, narrowed to those that have every value."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .messages import listing
from .pairing import one_per_row
from .rows import Rows
from .table import Table
from .values import Values, as_numbers, missing_rows, refuse_infinite


class TrainingRows:
    """The rows still in play, with the arguments that must stay beside them."""

    def __init__(
        self, rows: Rows, table: Table | None, missing: str, given: dict[str, Any]
    ) -> None:
        if missing not in ("drop", "raise"):
            raise ValueError(f"missing must be 'drop' or 'raise', not {missing!r}.")
        if not len(rows):
            cause = "subset selects none" if rows.n_given else "the data is empty"
            raise ValueError(f"There are no rows to fit: {cause}.")
        self.rows, self.missing = rows, missing
        self.n_dropped = 0
        self.beside: dict[str, Values] = {}
        self.given = {name: v for name, v in given.items() if v is not None}
        for name, values in self.given.items():
            found = one_per_row(values, rows, table, name)
            labels = name in ("groups", "time")
            self.beside[name] = found if labels else as_numbers(found, name)

    def drop_incomplete(self, variables: Mapping[str, Values]) -> None:
        """Drop the rows where one of `variables` or an argument is missing."""
        gaps = {name: self.rows.take(g) for name, g in find_gaps(variables).items()}
        self.drop(gaps | find_gaps(self.beside))

    def drop(self, gaps: Mapping[str, np.ndarray]) -> None:
        """Drop the rows that any of the named masks marks."""
        names = [name for name, absent in gaps.items() if absent.any()]
        if not names:
            return
        absent = np.logical_or.reduce([gaps[name] for name in names])
        names.sort(key=lambda name: -gaps[name].sum())
        if self.missing == "raise":
            raise ValueError(
                f"Values are missing (NaN) in {listing(names)}, in {absent.sum():,} of "
                f"{len(absent):,} rows. Fill them, or pass missing='drop'."
            )
        if absent.all():
            raise ValueError(
                "There are no rows left to fit: every row has a missing or undefined "
                f"value in {listing(names)}. Fill them, or leave that out of the model."
            )
        self.n_dropped += int(absent.sum())
        self.rows = self.rows.narrow(~absent)
        self.beside = {name: values[~absent] for name, values in self.beside.items()}

    def weights(self) -> np.ndarray | None:
        """Return the checked weights."""
        if "weights" not in self.beside:
            return None
        weights = np.array(self.beside["weights"], dtype=float)
        refuse_infinite(weights[:, None], ["weights"])
        if weights.min() < 0:
            raise ValueError(
                f"weights cannot be negative, but the least is {weights.min():g}. Give "
                "weight 0 to a row that should not count."
            )
        if not weights.any():
            raise ValueError("The weights are all zero. Give some rows a positive one.")
        return weights

    def groups(self) -> tuple[np.ndarray, pd.Index] | tuple[None, None]:
        """Return each row's group code, and the groups' names."""
        if "groups" not in self.beside:
            return None, None
        codes, names = pd.factorize(self.beside["groups"])
        return codes, pd.Index(np.asarray(names), tupleize_cols=False)


def total_offset(beside: Mapping[str, Values]) -> np.ndarray | None:
    """Return the offset plus the logarithm of the exposure, if there is either."""
    parts = [beside["offset"].astype(float)] if "offset" in beside else []
    if "exposure" in beside:
        if (beside["exposure"] <= 0).any():
            raise ValueError(
                "exposure must be positive, but the least is "
                f"{np.nanmin(beside['exposure']):g}. Drop the rows with no exposure."
            )
        parts.append(np.log(beside["exposure"].astype(float)))
    if not parts:
        return None
    total = np.sum(parts, axis=0)
    refuse_infinite(total[:, None], ["offset"])
    return total


def find_gaps(variables: Mapping[str, Values]) -> dict[str, np.ndarray]:
    """Mark the missing rows of each variable that has some."""
    found = {name: missing_rows(values) for name, values in variables.items()}
    return {name: absent for name, absent in found.items() if absent is not None}
