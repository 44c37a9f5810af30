"""The user's data, whatever its container, as named variables."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from ..runtime.memory import chunks
from .messages import listing, unknown_column
from .rows import IndexLevel, Rows
from .values import Values, as_numbers, is_numeric, tidy, to_pandas

_TRAILING_ZEROS = re.compile(r"(\d+\.\d*?)0*")
_SHORT = 4_096  # rows
_CURE = "For qualitative predictors, use a formula or pd.get_dummies."


class Table:
    """A data frame, and other variables with as many rows, such as matrices."""

    def __init__(self, frame: pd.DataFrame, others: Mapping[str, Any] = {}) -> None:
        self.frame, self.others = frame, dict(others)
        self.dtypes = frame.dtypes.tolist()
        labels = [str(label) for label in frame.columns.tolist()]
        self.places = {label: place for place, label in enumerate(labels)}
        self.repeated = set()
        if len(self.places) < len(labels):
            self.repeated = {n for j, n in enumerate(labels) if self.places[n] != j}
        self.names = dict.fromkeys([*labels, *self.others])
        self.rows = Rows.every(len(frame), frame.index)
        self._read: dict[str, Values] = {}
        self._spellings: dict[str, str] = {}
        self._fetched: dict[str, int] = {}  # the columns of `_matrix`
        self._matrix = np.empty((0, 0))

    @classmethod
    def of_matrix(cls, matrix: np.ndarray, names: list[str], index: Any) -> Self:
        """Name the columns of an array, without copying it."""
        table = cls(pd.DataFrame(matrix, index, pd.Index(names, object), copy=False))
        table.rows = Rows.every(len(matrix), index)
        table._fetched, table._matrix = table.places, matrix
        return table

    def place(self, name: str) -> int:
        """Find a column; ``400`` and ``"400.0"`` are the same name."""
        if name not in self.places:
            self._spellings = self._spellings or {_plain(n): n for n in self.places}
            if _plain(name) not in self._spellings:
                raise unknown_column(name, self.names)
            name = self._spellings[_plain(name)]
        if name in self.repeated:
            raise ValueError(
                f"The data has several columns named {name!r}. Rename or drop one."
            )
        return self.places[name]

    def __getitem__(self, name: str) -> Any:
        if name in self.others:
            return self.others[name]
        return self.frame.iloc[:, self.place(name)]

    def read(self, name: str) -> Values:
        """Return a variable, tidy; it may be a view of the user's data."""
        if name in self.others:
            return tidy(self.others[name])
        if name not in self._read:
            self._read[name] = tidy(self[name])
        return self._read[name]

    def is_number(self, name: str) -> bool:
        """Tell whether `name` is a column of real numbers."""
        if name not in self.places:
            return False
        dtype = self.dtypes[self.places[name]]
        return dtype.kind in "fiu" or (
            dtype == np.dtype(object) and is_numeric(self.read(name))
        )

    def numbers(
        self, names: Sequence[str], rows: Rows
    ) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Yield numeric columns in blocks, each with its runs of rows and names."""
        # pandas charges by the call, so short columns are fetched together, and once.
        if len(self.frame) <= _SHORT and not self._fetched.keys() >= set(names):
            self._fetched = {name: j for j, name in enumerate(names)}
            self._matrix = self._floats(names)
        if names and self._fetched.keys() >= set(names):
            places = as_slice([self._fetched[name] for name in names])
            for run in chunks(len(rows), 1, _SHORT):  # which the cache can turn
                chosen = run if rows.whole else rows.positions[run]
                yield run, slice(None), self._matrix[chosen][:, places]
        elif names:
            for run in chunks(len(names), len(self.frame)):
                yield slice(None), run, rows.take(self._floats(names[run]))

    def _floats(self, names: Sequence[str]) -> np.ndarray:
        part = self.frame.iloc[:, as_slice([self.place(name) for name in names])]
        dtypes = set(part.dtypes)
        if all(dtype.kind in "fiub" for dtype in dtypes):
            nullable = not all(isinstance(dtype, np.dtype) for dtype in dtypes)
            return part.to_numpy(float, **{"na_value": np.nan} if nullable else {})
        pairs = zip(part.to_numpy(object).T, names, strict=True)
        return np.array(
            [as_numbers(cells, name, _CURE) for cells, name in pairs], float
        ).T

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """Return a copy of some numeric columns."""
        matrix = np.empty((len(self.frame), len(names)), order="F")
        for run, columns, numbers in self.numbers(names, self.rows):
            matrix[run, columns] = numbers
        return matrix

    def argument(self, values: Any, rows: Rows, name: str) -> Values:
        """Read `rows` of a column, of a level of the index, or of given values."""
        index = self.frame.index
        if isinstance(values, IndexLevel):
            return rows.take(tidy(index.get_level_values(values.position)))
        if not isinstance(values, str):
            return rows.vector(values, name)
        if values not in self.names and values in index.names:
            return rows.take(tidy(index.get_level_values(values)))
        if rows.index is None:
            raise ValueError(
                f"{name}={values!r} names a column, but the data has no named columns. "
                "Pass the values themselves."
            )
        return rows.take(self.read(values))


def _plain(name: str) -> str:
    number = _TRAILING_ZEROS.fullmatch(name)
    return number[1].rstrip(".") if number else name


def as_slice(places: list[int]) -> slice | list[int]:
    """Return a slice if there is one, since pandas then copies nothing."""
    run = range(places[0], places[-1] + 1) if places else range(0)
    return slice(run.start, run.stop) if places == list(run) else places


def as_table(data: Any) -> Table:
    """Wrap a data frame, a dict, a record array or a list of dicts."""
    data = to_pandas(data)
    if isinstance(data, Mapping):
        return _from_mapping({str(name): value for name, value in data.items()})
    if not has_names(data):
        raise TypeError(
            "A formula needs data with named columns, such as a DataFrame or a dict, "
            f"not {type(data).__name__}."
        )
    return Table(data if isinstance(data, pd.DataFrame) else pd.DataFrame(data))


def as_matrix(source: Any, name: str) -> np.ndarray:
    """Return a vector or a matrix of numbers as a matrix, without copying it."""
    if hasattr(source, "toarray"):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    array = tidy(source)
    if not 1 <= array.ndim <= 2:
        raise ValueError(
            f"{name} must be a vector or a matrix with a row for each observation, "
            f"but has shape {array.shape}."
        )
    array = as_numbers(
        array,
        name,
        "Regression needs a numeric response." if name == "endog" else _CURE,
    )
    return array if array.ndim == 2 else array[:, None]


def as_frame(data: Any) -> pd.DataFrame | None:
    """Return any container with named columns as a frame; None for other things."""
    return as_table(data).frame if has_names(to_pandas(data)) else None


def has_names(data: Any) -> bool:
    """Tell whether a container names its columns."""
    if isinstance(data, list):
        return bool(data) and isinstance(data[0], Mapping)
    fields = getattr(getattr(data, "dtype", None), "names", None)
    return isinstance(data, pd.DataFrame | Mapping) or bool(fields)


def as_new_table(new: Any, wanted: Collection[str], matrices: Collection[str]) -> Table:
    """Wrap rows to predict; a Series or a dict of single values is one row."""
    if isinstance(new, pd.Series):
        column = str(new.name) in wanted and not any(
            str(k) in wanted for k in new.index
        )
        return Table(new.to_frame() if column else new.to_frame().T)
    if not isinstance(new, Mapping):
        return as_table(new)
    entries = {str(name): value for name, value in new.items()}
    used = {name: value for name, value in entries.items() if name in wanted}
    for name in used.keys() & matrices:
        used[name] = used[name] if np.ndim(used[name]) > 1 else [used[name]]
    table = _from_mapping(used or entries)
    table.names = dict.fromkeys(entries)  # to be listed when a name is misspelt
    return table


def _from_mapping(entries: dict[str, Any]) -> Table:
    lengths = {n: len(v) for n, v in entries.items() if pd.api.types.is_list_like(v)}
    if len(set(lengths.values())) > 1:
        raise ValueError(
            "The variables must have one value for each row, but their lengths are "
            f"{listing(lengths.items())}."
        )
    labelled = {
        n: v for n, v in entries.items() if isinstance(v, pd.Series | pd.DataFrame)
    }
    count = max(lengths.values(), default=1)
    index = next((value.index for value in labelled.values()), pd.RangeIndex(count))
    rows = Rows.every(count, index)
    entries |= {n: rows.pair(value, n).set_axis(index) for n, value in labelled.items()}
    matrices = {n: entries.pop(n) for n in lengths if np.ndim(entries[n]) > 1}
    return Table(pd.DataFrame(entries, index=index), matrices)
