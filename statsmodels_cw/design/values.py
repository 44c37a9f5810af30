"""One variable's values, in the few forms that the rest of the layer handles."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_string_dtype

Values = Any  # an ndarray, or pandas' array of categories, periods or zoned dates

_KEPT = pd.CategoricalDtype | pd.DatetimeTZDtype | pd.PeriodDtype
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_WRITTEN_NUMBER = re.compile(
    r"[\s'($€£+\-\u2212]*[.,]?\d[\d\s.,'\u2019]*([eE][+-]?\d+)?[\s%$€£)-]*"
)


def to_pandas(data: Any) -> Any:
    """Convert a frame or a column of polars or Arrow; leave anything else as it is."""
    if not hasattr(type(data), "to_pandas"):
        return data
    if type(data).__module__.startswith(("polars", "pyarrow")):
        return data.to_pandas(integer_object_nulls=True)  # floats would merge ids
    return data.to_pandas()


def tidy(values: Any, keep_text: bool = False) -> Values:
    """Bring nullable, Arrow and object columns to their plain NumPy form.

    `keep_text` spares pandas' own strings, which it tells apart much faster.
    """
    values = to_pandas(values)
    dtype = getattr(values, "dtype", None)
    is_text = isinstance(dtype, pd.StringDtype)
    if isinstance(dtype, _KEPT) or (keep_text and is_text):
        return pd.array(values, copy=False)
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    elif isinstance(values, list | tuple):  # NumPy would turn ["a", nan] into text
        values = np.array(values, dtype=object)
    elif isinstance(dtype, pd.api.extensions.ExtensionDtype):
        if dtype.kind == "f":
            return values.to_numpy(dtype=float, na_value=np.nan)
        values = values.astype(object)
    array = np.asarray(values)
    return _from_objects(array) if array.dtype.kind in "OUS" else array


def _from_objects(array: np.ndarray) -> np.ndarray:
    array = np.asarray(array, object)
    kind = infer_dtype(array.ravel())
    if kind == "string":
        return array
    absent = pd.isna(array)
    if kind == "integer" and np.abs(array[~absent]).max() > 2**53:
        return array  # identifiers, which floats would merge
    if kind in ("boolean", "integer") and not absent.any():
        return array.astype(bool if kind == "boolean" else np.int64)
    if kind in _NUMBERS or absent.all():
        return np.where(absent, np.nan, array).astype(float)
    return array


def is_numeric(values: Values) -> bool:
    """Tell whether tidy values are real numbers."""
    if values.dtype == object:
        return infer_dtype(values[:1]) != "string" and infer_dtype(values) in _NUMBERS
    return values.dtype.kind in "fiu"


def missing_rows(values: Values) -> np.ndarray:
    """Mark the rows with a missing value."""
    absent = np.isnan(values) if values.dtype.kind == "f" else pd.isna(values)
    if absent.ndim == 1:
        return absent
    return absent.any(axis=1) if absent.any() else np.zeros(len(absent), bool)


def as_index(labels: Any) -> pd.Index:
    """Return labels as an index of their own type."""
    if isinstance(labels, pd.Categorical):
        return labels.categories.take(labels.codes)
    return pd.Index(labels, tupleize_cols=False).infer_objects()


def places_of(values: Values, labels: Any) -> np.ndarray:
    """Find each value among `labels`, as it is or as text; -1 if it is not there."""
    codes, distinct = pd.factorize(values)
    distinct, labels = as_index(distinct), as_index(labels)
    if distinct.inferred_type == labels.inferred_type != "interval":
        found = labels.get_indexer(distinct)
    else:
        places = {key: j for j, own in enumerate(labels) for key in (str(own), own)}
        found = [places.get(value, places.get(str(value), -1)) for value in distinct]
    return np.r_[found, -1].astype(np.intp)[codes]


def as_numbers(values: Values, name: str, cure: str = "") -> np.ndarray:
    """Return tidy values as numbers, or say why they are not."""
    array = np.asarray(values)
    if array.dtype.kind in "fiub":
        return array
    absent = pd.isna(array)
    present = array[~absent]
    if infer_dtype(present) in {*_NUMBERS, "boolean"}:
        return np.where(absent, np.nan, array.astype(object)).astype(float)
    refuse_numbers_as_text(present, name)
    example = next((v for v in present[:1000] if isinstance(v, str)), present[0])
    problem = f"{name!r} must hold real numbers, but has the value {example!r}."
    raise ValueError(f"{problem} {cure}".strip())


def refuse_numbers_as_text(values: Values, name: str, alternative: str = "") -> None:
    """Raise if a text column is mostly numbers that pandas could not read."""
    if not is_string_dtype(values.dtype) or is_numeric(values):
        return
    distinct = np.array(list(map(str, pd.factorize(values.ravel())[1])), object)
    sample = distinct[:: len(distinct) // 200 + 1]
    numbers = [text for text in sample if _WRITTEN_NUMBER.fullmatch(text)]
    if not numbers or 2 * len(numbers) < len(sample):
        return
    unread = pd.isna(pd.to_numeric(distinct, errors="coerce"))
    example = distinct[int(unread.argmax())]
    if not unread.any():
        cure = "Convert it with pd.to_numeric, or skip a row of units (skiprows=[1])"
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


def refuse_merged(labels: Values, name: str) -> None:
    """Raise if identifiers have been through floats too coarse to tell them apart."""
    if labels.dtype.kind == "f" and np.abs(labels).max() > 2**53:
        raise ValueError(
            f"{name!r} holds floats so large that different identifiers may have "
            "merged. Read that column with dtype='Int64' or dtype=str."
        )
