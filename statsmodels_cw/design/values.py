"""One variable's values, in the few forms that the rest of the layer handles."""

import re
from typing import Any

import numpy as np
import pandas as pd

Values = Any  # an ndarray with a row for each observation, or a pandas Categorical

_NUMBER_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_WRITTEN_NUMBER = re.compile(
    r"[\s'($€£+\-\u2212]*[.,]?\d[\d\s.,'\u2019]*([eE][+-]?\d+)?[\s%$€£)-]*"
)


def tidy(values: Any) -> Values:
    """Bring nullable, Arrow and object columns to their plain NumPy form."""
    if isinstance(values, np.ma.MaskedArray):
        kept = values.astype(float if values.dtype.kind in "fiu" else object)
        values = np.ma.filled(kept, np.nan)
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = pd.Index(plain_labels(dtype.categories), tupleize_cols=False)
        return pd.Categorical.from_codes(pd.Categorical(values).codes, levels)
    if isinstance(values, list | tuple):  # NumPy would turn ["a", nan] into text
        values = np.array(values, dtype=object)
    elif isinstance(dtype, pd.api.extensions.ExtensionDtype):
        if dtype.kind in "iuf":
            if dtype.kind != "f" and not values.isna().any():
                return values.to_numpy(dtype=np.int64)
            return values.to_numpy(dtype=float, na_value=np.nan)
        values = values.astype(object)
    array = np.asarray(values)
    if array.dtype.kind in "US":
        return array.astype(object)
    return _from_objects(array) if array.dtype == object else array


def _from_objects(array: np.ndarray) -> np.ndarray:
    kind = pd.api.types.infer_dtype(array.ravel(), skipna=True)
    if kind == "string":
        return array
    absent = pd.isna(array)
    if kind in ("boolean", "integer") and not absent.any():
        try:
            return array.astype(bool if kind == "boolean" else np.int64)
        except OverflowError:  # long identifiers, which floats would merge
            return array
    if kind in _NUMBER_TYPES or absent.all():
        return np.where(absent, np.nan, array).astype(float)
    return array


def plain_labels(labels: Any) -> list[Any]:
    """List distinct labels as Python values, which any pandas can unpickle."""
    index = pd.Index(labels, tupleize_cols=False)
    if index.dtype.kind in "iufb":
        return index.tolist()
    return [_plain(label) for label in index.tolist()]


def _plain(label: Any) -> Any:
    if isinstance(label, pd.Timestamp | pd.Timedelta | pd.Period | pd.Interval):
        return str(label)
    return label.item() if isinstance(label, np.generic) else label


def is_numeric(values: Values) -> bool:
    """Tell whether tidy values are real numbers."""
    return values.dtype.kind in "fiu"


def missing_rows(values: Values) -> np.ndarray | None:
    """Mark the rows with a missing value; None if there are none."""
    kind = values.dtype.kind
    if kind in "iub":
        return None
    absent = np.isnan(values) if kind == "f" else pd.isna(values)
    if not np.count_nonzero(absent):
        return None
    return absent if absent.ndim == 1 else absent.any(axis=1)


def as_numbers(values: Values, name: str, cure: str = "") -> np.ndarray:
    """Return tidy values as numbers, or say why they are not."""
    if values.dtype.kind in "fiub":
        return values
    array = tidy(np.asarray(values))
    if array.dtype.kind in "fiub":
        return array
    present = array[~pd.isna(array)]
    if pd.api.types.infer_dtype(present) == "boolean":
        return np.where(pd.isna(array), np.nan, array).astype(float)
    refuse_numbers_as_text(present, name)
    example = next((v for v in present[:1000] if isinstance(v, str)), present[0])
    problem = f"{name!r} must hold real numbers, but has the value {example!r}."
    raise ValueError(f"{problem} {cure}".strip())


def refuse_numbers_as_text(values: Values, name: str, alternative: str = "") -> None:
    """Raise if a text column is mostly numbers that pandas could not read."""
    if values.dtype != object:
        return
    present = values[~pd.isna(values)]
    if pd.api.types.infer_dtype(present) != "string":
        present = np.array([str(value) for value in present], dtype=object)
    distinct = pd.unique(present)
    sample = distinct[:: len(distinct) // 200 + 1]
    numbers = [text for text in sample if _WRITTEN_NUMBER.fullmatch(text)]
    if not numbers or 2 * len(numbers) < len(sample):
        return
    unread = pd.isna(pd.to_numeric(distinct, errors="coerce"))
    example = distinct[int(unread.argmax())]
    if not unread.any():
        cure = "Convert it with pd.to_numeric"
    elif not _WRITTEN_NUMBER.fullmatch(example):
        cure = f"Correct that value, or read the file with na_values=[{example!r}]"
    else:
        cure = (
            'Read the file with decimal="," or thousands= as it needs, or remove the '
            "symbols and call pd.to_numeric"
        )
    raise ValueError(
        f"{name!r} holds numbers as text, such as {example!r}. {cure}{alternative}."
    )


def refuse_infinite(matrix: np.ndarray, names: list[str]) -> None:
    """Raise if a column of `matrix` has an infinite value."""
    with np.errstate(all="ignore"):
        suspects = np.flatnonzero(~np.isfinite(matrix.sum(axis=0)))
    for column in suspects:
        if count := np.count_nonzero(np.isinf(matrix[:, column])):
            raise ValueError(
                f"{names[column]!r} is infinite (inf) in {count:,} of {len(matrix):,} "
                "rows. Correct those values, or replace them with NaN."
            )
