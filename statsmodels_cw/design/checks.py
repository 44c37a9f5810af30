"""Faults of the training data that would otherwise be fitted in silence."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .factor import Factor, Outcome
from .syntax import Symbol, Terms, symbols_of
from .table import Table
from .values import (
    Values,
    as_index,
    is_numeric,
    refuse_infinite,
    refuse_merged,
    refuse_numbers_as_text,
)

_NO_HEADER = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?")
_ROW_NUMBERS = ("index", "level_0", "rownames")


def is_saved_index(table: Table, name: str) -> bool:
    """Tell whether a column is an index that was written to a file, or is blank."""
    if name in _ROW_NUMBERS and table.is_number(name):
        values = np.sort(table.read(name))
        return values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    if not _NO_HEADER.fullmatch(name) or name in table.repeated:
        return False
    values = table.read(name)
    return values.dtype.kind != "f" or not np.nan_to_num(values % 1).any()


def refuse_leak(
    responses: Terms, others: Terms, factors: dict[str, Factor], groups: Any
) -> None:
    """Raise if predicting the response would need it; its lags may be used."""

    def reads(symbol: Symbol) -> list[str]:
        if symbol.name not in factors:
            return [symbol.name]
        return [v.name for v in factors[symbol.name].variables if not v.lag]

    used = {name for term in others for symbol in term for name in reads(symbol)}
    used.add(groups if isinstance(groups, str) else "")
    for names in map(reads, symbols_of(responses)):
        # A response made of several columns, such as a ratio, may share some of them.
        if len(names) == 1 and names[0] in used:
            raise ValueError(
                f"The response {names[0]!r} is also a predictor, a concomitant "
                "variable or the groups, so predicting it would need it. Leave it out "
                "there."
            )


def as_response(name: str, outcome: Outcome, binomial: bool) -> Outcome:
    """Return a response's values as numbers, or refuse them."""
    values = outcome.values
    countable = is_numeric(values) or (binomial and values.dtype == bool)
    if countable and not outcome.qualitative:
        return Outcome(values.astype(float))
    refuse_numbers_as_text(values, name)
    other = ", or use RegressionMixture(family='binomial')" * (values.dtype == bool)
    raise ValueError(
        f"The response {name!r} is text or qualitative (such as {str(values[0])!r}), "
        f"but regression needs numbers. Convert it{other}."
    )


def refuse_total_row(columns: Iterable[Values]) -> None:
    """Raise if the first or the last row is the sum of the others."""
    totals = Counter(row for c in columns for row in (0, -1) if _is_total(c, row))
    for row, place, kept in [(-1, "last", ":-1"), (0, "first", "1:")]:
        if totals[row] > 1:
            raise ValueError(
                f"The {place} row is the sum of the others, like a spreadsheet's "
                f"total. Drop it with data.iloc[{kept}]; if it is data, move it."
            )


def _is_total(values: Values, row: int) -> bool:
    if values.ndim > 1 or values.dtype.kind not in "fiu":
        return False
    total = float(values[row])
    sample = values[1 : -1 : len(values) // 1_000 + 1].astype(float)
    # The first test is cheap; the second spares a series that doubles.
    return bool(
        abs(total) >= 2.5 * np.abs(sample).max(initial=0)
        and np.count_nonzero(np.abs(values) > abs(total) / 2.5) == 1
        and np.isclose(values.sum(dtype=float) - total, total, 1e-3, 0)
    )


def checked_weights(weights: np.ndarray | None) -> np.ndarray | None:
    """Return a copy of the weights, or refuse them."""
    if weights is None:
        return None
    weights = weights.astype(float)
    refuse_infinite(weights[:, None], ["weights"])
    if weights.min() < 0:
        raise ValueError(
            f"weights cannot be negative, but the least is {weights.min():g}. Give "
            "weight 0 to a row that should not count."
        )
    if not weights.any():
        raise ValueError("The weights are all zero. Give some rows a positive one.")
    require_ordinary_size(weights[:, None], ["weights"], 1e120)
    return weights


def total_offset(beside: dict[str, Values]) -> np.ndarray | None:
    """Return the offset plus the logarithm of the exposure, if there is either."""
    total = beside["offset"].astype(float) if "offset" in beside else None
    if (exposure := beside.get("exposure")) is not None:
        if (exposure <= 0).any():
            raise ValueError(
                f"exposure must be positive, but the least is {np.nanmin(exposure):g}. "
                "Drop the rows with no exposure."
            )
        total = np.log(exposure, dtype=float) + (0 if total is None else total)
    if total is not None:
        refuse_infinite(total[:, None], ["offset"])
    return total


def count_trials(counts: np.ndarray, names: list[str], rows: Any) -> np.ndarray:
    """Add up successes and failures, or refuse them."""
    trials = counts.sum(axis=1)
    wrong = ((counts < 0) | (counts % 1 != 0)).any(axis=1) | (trials == 0)
    if wrong.any():
        row = wrong.argmax()
        raise ValueError(
            f"{names[0]!r} and {names[1]!r} must count successes and failures, of one "
            f"trial at least, but row {rows[row]} has {counts[row, 0]:g} and "
            f"{counts[row, 1]:g}. Correct or drop such rows."
        )
    return trials


def require_variation(y: np.ndarray, names: list[str]) -> None:
    """Raise if a response is constant."""
    for name, values in zip(names, y.T, strict=True):
        if values.min() == values.max():
            raise ValueError(
                f"The response {name!r} is constant ({values[0]:g} in all "
                f"{len(values):,} rows used), so there is nothing to explain. Check "
                "the column and the rows selected."
            )


def require_ordinary_size(x: np.ndarray, names: list[str], most: float = 1e60) -> None:
    """Raise if a column is so large or so small that its squares' products are lost."""
    cells = x.ravel("K")
    with np.errstate(over="ignore"):
        some_large = cells @ cells > most**2
    for j in np.flatnonzero(some_large | (np.abs(x[0]) < 1 / most)):
        size = max(x[:, j].max(), -x[:, j].min())
        if size and not 1 / most <= size <= most:
            raise ValueError(
                f"{names[j]!r} has values of about {size:.0e}, outside the range that "
                f"can be fitted ({1 / most:.0e} to {most:.0e}). Change its unit."
            )


def require_distinct(names: list[str]) -> None:
    """Raise if two columns would share a name."""
    if len(set(names)) < len(names):
        ((name, _),) = Counter(names).most_common(1)
        raise ValueError(f"Two columns would be named {name!r}. Rename or drop one.")


def group_codes(groups: Values) -> tuple[np.ndarray | None, pd.Index | None]:
    """Return each row's group, counted from 0, and the groups' names."""
    if groups is None:
        return None, None
    refuse_merged(groups, "groups")
    codes, names = pd.factorize(groups)
    return codes, as_index(names)


def has_group_dummies(x: np.ndarray, factors: list[Values], groups: Values) -> bool:
    """Tell whether a factor's codes, or some columns of `x`, single out each group."""
    if groups is None:
        return False
    firsts = np.unique(groups, return_index=True)[1]
    for codes in factors:
        own = codes[firsts]
        if len(np.unique(own)) == len(firsts) > 1 and (own[groups] == codes).all():
            return True
    if not 2 < len(firsts) <= x.shape[1] + 1:
        return False
    single = np.flatnonzero(np.count_nonzero(x[firsts], axis=0) == 1)
    dummies = [j for j in single if (x[firsts, j][groups] == x[:, j]).all()]
    return len(dummies) >= len(firsts) - 1
