"""Python, NumPy and pandas values as JSON and arrays, which any version can read.

What JSON lacks is written as ``{"$kind": [arguments]}``.
"""

import datetime
import pickle
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from ..report.equations import Equations
from ..report.side_by_side import PaperTable, Section, SectionedTable
from ..report.tables import Report, Table
from .trust import untrusted

# Types that their own constructor, or its ISO twin, reads back from str().
_FROM_TEXT: dict[str, Any] = {"decimal": Decimal, "uuid": UUID, "complex": complex}
_FROM_TEXT |= {
    "date": datetime.date,
    "time": datetime.time,
    "datetime": datetime.datetime,
}
_FROM_ITEMS: dict[str, Any] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "equations": Equations,
}
_KINDS = {cls: kind for kind, cls in (_FROM_TEXT | _FROM_ITEMS).items()}


class Writer:
    """Makes values plain, and collects their arrays."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.has_pickles = False
        self._numbers: dict[int, int] = {}

    def plain(self, value: Any) -> Any:
        """Return `value` in JSON's types."""
        if isinstance(value, np.generic) and value.dtype.char != "g":
            value = value.item() if value.dtype.kind in "biufU" else value
        if value is None or type(value) in (str, bool, int, float):
            return value
        if type(value) is list:
            return [self.plain(item) for item in value]
        if type(value) is dict and all(type(k) is str and k[:1] != "$" for k in value):
            return {key: self.plain(item) for key, item in value.items()}
        if type(value) is np.ndarray and value.dtype.char not in "Og":
            if id(value) not in self._numbers:
                self._numbers[id(value)] = len(self.arrays)
                self.arrays.append(value)
            return {"$array": self._numbers[id(value)]}
        kind, *arguments = _taken_apart(value)
        self.has_pickles |= kind == "pickle"
        return {f"${kind}": self.plain(arguments)}


class Reader:
    """Undoes `Writer`; it unpickles nothing unless the file is `trusted`."""

    def __init__(self, array: Callable[[int], np.ndarray], trusted: bool) -> None:
        self._array, self.trusted = cache(array), trusted

    def value(self, plain: Any) -> Any:
        """Return the value that `plain` stands for."""
        if isinstance(plain, list):
            return [self.value(item) for item in plain]
        if not isinstance(plain, dict):
            return plain
        key = next(iter(plain), "")
        if key.startswith("$"):
            return self.build(key[1:], plain[key])
        return {key: self.value(item) for key, item in plain.items()}

    def build(self, kind: str, content: Any) -> Any:
        """Return a value that JSON lacks."""
        if kind == "array":
            return self._array(content)
        arguments = self.value(content)
        if kind == "pickle" and not self.trusted:
            raise untrusted("holds a classifier, or another object of an unusual type")
        if kind in _FROM_TEXT:
            return getattr(_FROM_TEXT[kind], "fromisoformat", _FROM_TEXT[kind])(
                *arguments
            )
        return (_FROM_ITEMS | _BUILDERS)[kind](*arguments)


def _taken_apart(value: Any) -> tuple[Any, ...]:
    """Return a kind, and the arguments from which its builder makes `value`."""
    if kind := _KINDS.get(type(value)):
        return kind, str(value) if kind in _FROM_TEXT else list(value)
    if value is pd.NA or value is pd.NaT:
        return ("NA" if value is pd.NA else "NaT",)
    match value:
        case Mapping():
            return "dict", list(value), list(value.values())
        case slice() | range():
            return type(value).__name__, value.start, value.stop, value.step
        case bytes():
            return "bytes", np.frombuffer(value, np.uint8)
        case np.ndarray() | np.generic() if value.dtype.char == "g":
            # patsy's means are long doubles, whose bytes differ between processors.
            high = np.asarray(value, float)
            return "sum", high, np.asarray(value - high, float)
        case np.ndarray():
            return "objects", list(value.flat), value.shape
        case np.generic():
            return "only", np.array([value])
        case pd.Timestamp() | pd.Timedelta() | pd.Period() | pd.Interval():
            return "only", pd.Index([value])
        case datetime.timedelta():
            return "duration", value.days, value.seconds, value.microseconds
        case pd.DataFrame():
            columns = [_values(column) for _, column in value.items()]
            return "frame", value.index, value.columns, columns
        case pd.Series():
            return "series", value.index, value.name, _values(value)
        case pd.RangeIndex():
            return "index", range(value.start, value.stop, value.step), value.name
        case pd.MultiIndex():
            return "multi-index", *map(list, (value.levels, value.codes, value.names))
        case pd.DatetimeIndex() if value.freq:  # whose names change between versions
            return "regular dates", _values(value), value.name
        case pd.Index():
            return "index", _values(value), value.name
        case pd.Categorical():
            return "categorical", value.codes, value.categories, value.ordered
        case pd.arrays.DatetimeArray():
            return "zoned", np.asarray(value.tz_convert(None)), _zone_name(value)
        case pd.arrays.PeriodArray():
            return "periods", value.asi8, str(value.dtype)
        case pd.arrays.IntervalArray():
            return "intervals", value.left, value.right, value.closed
        case pd.api.extensions.ExtensionArray():
            return "extension", value.tolist(), str(value.dtype)
        case PaperTable():
            _, (header, sections, title) = value.tables[0].__reduce__()
            sections = list(map(list, sections))
            return "paper table", header, sections, title, value.extra_txt
        case Report():
            return "report", value.tables, value.extra_txt, value.headline
        case Table():
            return "table", *value._asdict().values()
    try:
        return "pickle", pickle.dumps(value, protocol=5)
    except (pickle.PickleError, AttributeError, TypeError) as error:
        raise TypeError(
            f"The fit holds a {type(value).__name__} that cannot be saved ({error}). "
            "Define classifiers at the top level of a module, and keep such objects "
            "out of the data."
        ) from error


def _values(labelled: pd.Series | pd.Index) -> Any:
    in_numpy = isinstance(labelled.dtype, np.dtype)
    return labelled.to_numpy() if in_numpy else labelled.array


def _zone_name(dates: Any) -> str:
    """Return the time zone's offset if it is fixed, or else pandas' own name for it."""
    if (offset := dates.tz.utcoffset(None)) is not None:
        return str(datetime.timezone(offset))
    (field,) = pd.io.json.build_table_schema(pd.Series(dates[:0]), False)["fields"]
    return field["tz"] if isinstance(field.get("tz"), str) else "UTC"


def _zone(name: str) -> str:
    # dateutil may name a zone by its file, which lies elsewhere on another machine.
    if not (zone := re.search(r"(?:.*zoneinfo|^dateutil)/([\w/+-]+)", name)):
        return name
    # pandas 2.1 cannot read dateutil's zones from today's files.
    return zone[1] if pd.__version__ < "2.2" else f"dateutil/{zone[1]}"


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
    if dtype == "str" and pd.__version__ < "3":  # pandas 2 holds such text as objects
        return _objects(items, (-1,))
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
    return pd.Index(
        values, getattr(values, "dtype", None), name=name, tupleize_cols=False
    )


def _zoned(utc: np.ndarray, zone: str) -> Any:
    return pd.DatetimeIndex(utc, tz="UTC").tz_convert(_zone(zone)).array


def _report(tables: list[Table], notes: str | None, headline: str) -> Report:
    report = Report(tables, headline=headline)
    report.extra_txt = notes
    return report


def _paper_table(header: list[str], sections: Any, title: str, notes: str) -> Report:
    table = SectionedTable(header, [Section(*part) for part in sections], title)
    report = PaperTable(table, [])
    report.extra_txt = notes
    return report


_BUILDERS: dict[str, Callable[..., Any]] = {
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "slice": slice,
    "range": range,
    "bytes": np.ndarray.tobytes,
    "sum": lambda high, low: high.astype(np.longdouble) + low,
    "objects": _objects,
    "only": lambda values: values[0],
    "duration": datetime.timedelta,
    "frame": _frame,
    "series": _series,
    "index": _index,
    "regular dates": lambda dates, name: pd.DatetimeIndex(dates, "infer", name=name),
    "multi-index": lambda levels, codes, n: pd.MultiIndex(levels, codes, names=n),
    "categorical": pd.Categorical.from_codes,
    "zoned": _zoned,
    "periods": lambda ordinals, dtype: pd.arrays.PeriodArray(
        ordinals, pd.PeriodDtype(dtype)
    ),
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "extension": _extension,
    "report": _report,
    "table": Table,
    "paper table": _paper_table,
    "pickle": _unpickled,
}
