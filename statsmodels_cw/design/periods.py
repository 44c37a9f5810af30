"""The order of time."""

import re
from typing import Any

import numpy as np
import pandas as pd

from .values import Values

_DIGITS = re.compile(r"\d+")


def order_periods(values: Values) -> tuple[np.ndarray, pd.Index]:
    """Return each row's period, counted from 0 in order of time, and the periods."""
    codes, found = pd.factorize(values, sort=isinstance(values, pd.Categorical))
    periods = pd.Index(np.asarray(found), tupleize_cols=False).infer_objects()
    if isinstance(values, pd.Categorical):
        return codes, periods
    keys: Any = _numbers_in(periods) if periods.inferred_type == "string" else periods
    order = keys.argsort()
    return np.argsort(order)[codes], periods[order]


def _numbers_in(labels: pd.Index) -> pd.MultiIndex:
    """Read text whose order is plain, such as "2001-03", "2001Q1" or "wave 10"."""
    numbers = [_DIGITS.findall(label) for label in labels]
    alike = len({_DIGITS.sub("0", label) for label in labels}) == 1
    if not alike or not all(len(n) == 1 or (n and len(n[0]) == 4) for n in numbers):
        raise ValueError(
            f"time holds text, such as {labels[0]!r}, whose order is not plain. "
            "Convert it with pd.to_datetime, or to an ordered Categorical."
        )
    return pd.MultiIndex.from_tuples([tuple(map(int, found)) for found in numbers])
