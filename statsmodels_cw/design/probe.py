"""A few rows that reveal whether code still does what it did."""

import numpy as np
import pandas as pd

from .values import Values, is_numeric, missing_rows, tidy


def telling_rows(variables: list[Values], spread: int = 4) -> np.ndarray:
    """Pick extremes and gaps, where a mean, a rank or a quantile shows the most."""
    last = len(variables[0]) - 1
    rows = {last * step // max(1, spread - 1) for step in range(spread)}
    for values in variables[-4:]:
        if (absent := missing_rows(values)) is not None:
            rows.add(int(absent.argmax()))
        column = values if values.ndim == 1 else values[:, 0]
        if not is_numeric(column):
            column = pd.factorize(column)[0]
        elif absent is not None:
            column = np.nan_to_num(column)
        rows |= {int(column.argmin()), int(column.argmax())}
    return np.array(sorted(rows))


def portable(values: Values) -> np.ndarray:
    """Copy a few values, with Python's objects in place of pandas' own."""
    array = np.array(values)
    if array.dtype == object:
        array[pd.isna(array)] = None
        for place, value in np.ndenumerate(array):
            if isinstance(value, pd.Timestamp):
                array[place] = value.to_pydatetime(warn=False)
    return array


def agree(found: Values, expected: Values) -> bool:
    """Compare two results up to rounding, which may vary with the number of rows."""
    found, expected = tidy(np.asarray(found)), tidy(np.asarray(expected))
    if found.shape != expected.shape:
        return False
    if is_numeric(found) and is_numeric(expected):
        size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        return np.allclose(found, expected, 1e-12, 1e-12 * size, equal_nan=True)
    present = ~pd.isna(expected)
    same_gaps = np.array_equal(pd.isna(found), ~present)
    return same_gaps and bool((found[present] == expected[present]).all())
