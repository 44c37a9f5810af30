"""Python, NumPy and pandas values as JSON and arrays, which any version can read.

What JSON lacks is written as ``{kind: content}``.
"""

import datetime
import pickle
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from .records import KINDS, build, fields_of

_COLLECTIONS: dict[Any, str] = {tuple: "tuple", set: "set", frozenset: "frozenset"}


class Writer:
    """Makes values plain, and collects their arrays."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._numbers: dict[int, int] = {}

    def plain(self, value: Any) -> Any:
        """Return `value` in JSON's types."""
        if value is None or type(value) in (str, bool, int, float):
            return value
        if type(value) is list:
            return [self.plain(item) for item in value]
        if type(value) in KINDS:
            parts = {name: self.plain(v) for name, v in fields_of(value).items()}
            return {"record": [KINDS[type(value)], parts]}
        if isinstance(value, np.ndarray | np.generic) and value.dtype.char == "g":
            # patsy's means are long doubles, whose bytes differ between processors.
            high = np.asarray(value, float)
            return {"sum": self.plain([high, np.asarray(value - high, float)])}
        if isinstance(value, np.ndarray) and value.dtype != object:
            if id(value) not in self._numbers:
                self._numbers[id(value)] = len(self.arrays)
                self.arrays.append(value)
            return {"array": self._numbers[id(value)]}
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return value.item()
        kind, *arguments = _taken_apart(value)
        return {kind: self.plain(arguments)}


class Reader:
    """Undoes `Writer`."""

    def __init__(self, array: Callable[[int], np.ndarray]) -> None:
        self._array = cache(array)

    def value(self, plain: Any) -> Any:
        """Return the value that `plain` stands for."""
        if isinstance(plain, list):
            return [self.value(item) for item in plain]
        if not isinstance(plain, dict):
            return plain
        ((kind, content),) = plain.items()
        if kind == "array":
            return self._array(content)
        if kind == "record":
            return build(content[0], {k: self.value(v) for k, v in content[1].items()})
        return _BUILDERS[kind](*self.value(content))


def _taken_apart(value: Any) -> tuple[Any, ...]:
    """Return a kind, and the arguments from which its builder makes `value`."""
    if type(value) in _COLLECTIONS:
        return _COLLECTIONS[type(value)], list(value)
    if value is pd.NA or value is pd.NaT:
        return ("NA" if value is pd.NA else "NaT",)
    match value:
        case Mapping():
            return "dict", list(value), list(value.values())
        case slice() | range():
            return type(value).__name__, value.start, value.stop, value.step
        case bytes():
            return "bytes", np.frombuffer(value, np.uint8)
        case np.ndarray():
            return "objects", list(value.flat), value.shape
        case pd.DataFrame():
            columns = [_values(column) for _, column in value.items()]
            return "frame", value.index, value.columns, columns
        case pd.Series():
            return "series", value.index, value.name, _values(value)
        case pd.RangeIndex():
            return "index", range(value.start, value.stop, value.step), value.name
        case pd.MultiIndex():
            parts = (value.levels, value.codes, value.names)
            return "multi-index", *map(list, parts)
        case pd.DatetimeIndex() if value.freq:  # whose names change between versions
            return "regular dates", _values(value), value.name
        case pd.Index():
            return "index", _values(value), value.name
        case pd.Categorical():
            return "categorical", value.codes, value.categories, value.ordered
        case pd.arrays.DatetimeArray():
            return "zoned", np.asarray(value.tz_convert(None)), _zone(value.tz)
        case pd.arrays.IntervalArray():
            return "intervals", value.left, value.right, value.closed
        case pd.api.extensions.ExtensionArray():
            return "extension", value.tolist(), str(value.dtype)
        case pd.Timestamp():
            return "timestamp", value.isoformat(), _zone(value.tz)
        case pd.Timedelta():
            return "timedelta", value.isoformat()
        case pd.Period():
            return "period", str(value), value.freqstr
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
        case datetime.date():
            timed = isinstance(value, datetime.datetime)
            return "datetime" if timed else "date", value.isoformat()
    return "pickle", _pickled(value)


def _values(labelled: pd.Series | pd.Index) -> Any:
    in_numpy = isinstance(labelled.dtype, np.dtype)
    return labelled.to_numpy() if in_numpy else labelled.array


def _zone(zone: datetime.tzinfo | None) -> str | None:
    return None if zone is None else str(zone)


def _pickled(value: Any) -> bytes:
    cls = type(value)
    if cls.__module__.startswith("statsmodels_cw."):
        raise TypeError(f"{cls.__name__} has no place in the format of saved files.")
    try:
        return pickle.dumps(value, protocol=5)
    except (pickle.PickleError, AttributeError, TypeError) as error:
        raise TypeError(
            f"The fit holds a {cls.__name__} that cannot be saved ({error}). Define "
            "classifiers at the top level of a module, and keep such objects out of "
            "the data."
        ) from error


def _unpickled(pickled: bytes) -> Any:
    try:
        return pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise ImportError(
            f"The fit holds a classifier or another object that cannot be restored "
            f"here ({error}). Install or define it as it was when the fit was saved."
        ) from error


def _objects(items: list[Any], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _extension(items: list[Any], dtype: str) -> Any:
    if dtype == "str":  # pandas 3's text, which pandas 2 holds as objects
        before_3 = pd.__version__ < "3"
        return _objects(items, (-1,)) if before_3 else pd.array(items, dtype)
    try:
        return pd.array(items, dtype)
    except (TypeError, ImportError, NotImplementedError):  # as Arrow without pyarrow
        return pd.Series(items).array


def _series(index: pd.Index, name: Any, values: Any) -> pd.Series:
    return pd.Series(values, index, values.dtype, name)


def _frame(index: pd.Index, names: pd.Index, columns: list[Any]) -> pd.DataFrame:
    rows = pd.RangeIndex(len(index))
    frame = pd.DataFrame({j: _series(rows, j, c) for j, c in enumerate(columns)}, rows)
    frame.index, frame.columns = index, names
    return frame


def _index(values: Any, name: Any) -> pd.Index:
    dtype = getattr(values, "dtype", None)
    return pd.Index(values, dtype, name=name, tupleize_cols=False)


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text) if zone is None else pd.Timestamp(text).tz_convert(zone)


_BUILDERS: dict[str, Callable[..., Any]] = {
    **{kind: cls for cls, kind in _COLLECTIONS.items()},
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "slice": slice,
    "range": range,
    "bytes": np.ndarray.tobytes,
    "sum": lambda high, low: high.astype(np.longdouble) + low,
    "objects": _objects,
    "frame": _frame,
    "series": _series,
    "index": _index,
    "regular dates": lambda dates, name: pd.DatetimeIndex(dates, "infer", name=name),
    "multi-index": lambda levels, codes, n: pd.MultiIndex(levels, codes, names=n),
    "categorical": pd.Categorical.from_codes,
    "zoned": lambda utc, zone: pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).array,
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "extension": _extension,
    "timestamp": _timestamp,
    "timedelta": pd.Timedelta,
    "period": pd.Period,
    "interval": pd.Interval,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "pickle": _unpickled,
}
