"""The user's data, whatever its container, as named variables."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ..runtime.memory import chunks
from .messages import listing, unknown_column
from .rows import IndexLevel, Rows
from .values import Values, as_numbers, is_numeric, tidy, to_pandas

_TRAILING_ZEROS = re.compile(r"^(\d+)(?:\.0*|(\.\d*?)0*)$")
_RUN = 2**14  # rows that the processor's cache can turn into columns
_CURE = "For qualitative predictors, use a formula or pd.get_dummies."


class Table:
    """Some `rows` of a data frame, and of other variables such as matrices."""

    named = True  # the columns' names are the user's own

    def __init__(self, frame: pd.DataFrame, others: Mapping[str, Any] = {}) -> None:
        self.frame, self.others = frame, dict(others)
        self.dtypes = frame.dtypes.tolist()
        labels = [str(label) for label in frame.columns.tolist()]
        self.places = {label: place for place, label in enumerate(labels)}
        self.repeated = {n for j, n in enumerate(labels) if self.places[n] != j}
        self.names = dict.fromkeys([*labels, *self.others])
        self.rows = Rows.every(len(frame), frame.index)
        self._tidied: dict[str, Values] = {}
        self._selections: dict[tuple[str, ...], Any] = {}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {_TRAILING_ZEROS.sub(r"\1\2", name): name for name in self.places}

    def place(self, name: str) -> int:
        """Find a column; ``400`` and ``"400.0"`` are the same name."""
        if name not in self.places:
            name = self._spellings.get(_TRAILING_ZEROS.sub(r"\1\2", name), name)
        if name not in self.places:
            raise unknown_column(name, self.names)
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
        if name not in self._tidied:
            self._tidied[name] = tidy(self[name], keep_text=True)
        return self.rows.take(self._tidied[name])

    def is_number(self, name: str) -> bool:
        """Tell whether `name` is a column of real numbers."""
        if name not in self.places:
            return False
        kind = self.dtypes[self.places[name]].kind
        return kind in "fiu" or is_numeric(self.read(name))

    def numbers(self, names: Sequence[str]) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield runs of rows of numeric columns; the fast path past patsy."""
        if not names:
            return
        if (key := tuple(names)) not in self._selections:
            self._selections[key] = self._select(names)
        part, rows = self._selections[key], self.rows
        for run in chunks(len(rows), min(len(names), 16), 16 * _RUN):
            chosen = run if rows.whole else as_slice(rows.positions[run])
            block = part[chosen]
            yield run, block.to_numpy(float) if hasattr(block, "iloc") else block

    def _select(self, names: Sequence[str]) -> Any:
        """Return some columns, in a form that takes the positions of rows."""
        part = self.frame.iloc[:, as_slice([self.place(name) for name in names])]
        dtypes = set(part.dtypes)
        if any(dtype.kind not in "fiub" for dtype in dtypes):
            pairs = zip(part.to_numpy(object).T, names, strict=True)
            return np.array([as_numbers(*pair, _CURE) for pair in pairs], float).T
        if not all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return part.to_numpy(float, na_value=np.nan)
        # pandas charges by the column, so short ones are joined once.
        return part.iloc if len(part) > _RUN else part.to_numpy(float)

    def argument(self, values: Any, name: str) -> Values:
        """Read a column, a level of the index, or values given for the rows."""
        index = self.frame.index
        if isinstance(values, IndexLevel):
            return self.rows.take(tidy(index.get_level_values(values.position)))
        if not isinstance(values, str):
            return self.rows.vector(values, name)
        if values not in self.names and values in index.names:
            return self.argument(IndexLevel(index.names.index(values)), name)
        if self.rows.index is None:
            raise ValueError(
                f"{name}={values!r} names a column, but the data has no named columns. "
                "Pass the values themselves."
            )
        return tidy(self.read(values))

    def arguments(self, given: Mapping[str, Any]) -> dict[str, Values]:
        """Read the arguments that give each row a value, such as groups and weights."""
        found = {name: self.argument(value, name) for name, value in given.items()}
        numeric = found.keys() - {"groups", "time"}
        return found | {name: as_numbers(found[name], name) for name in numeric}


def as_slice(places: Any) -> Any:
    """Return a slice if there is one, since NumPy and pandas then copy nothing."""
    if len(places) and (np.diff(places) == 1).all():
        return slice(places[0], places[-1] + 1)
    return places


def has_names(data: Any) -> bool:
    """Tell whether a container names its columns."""
    if isinstance(data, list):
        return bool(data) and isinstance(data[0], Mapping)
    fields = getattr(getattr(data, "dtype", None), "names", None)
    return isinstance(data, pd.DataFrame | Mapping) or bool(fields)


def as_frame(data: Any) -> pd.DataFrame | None:
    """Return any container with named columns as a frame; None for other things."""
    return as_table(data).frame if has_names(to_pandas(data)) else None


def as_table(data: Any) -> Table:
    """Wrap a data frame, a dict, a record array or a list of dicts."""
    data = to_pandas(data)
    if not has_names(data):
        raise TypeError(
            "A formula needs data with named columns, such as a DataFrame or a dict, "
            f"not {type(data).__name__}."
        )
    if not isinstance(data, Mapping):
        return Table(data if isinstance(data, pd.DataFrame) else pd.DataFrame(data))
    entries = {str(name): value for name, value in data.items()}
    lengths = {name: len(v) for name, v in entries.items() if is_list_like(v)}
    if len(set(lengths.values())) > 1:
        raise ValueError(
            "The variables must have one value for each row, but their lengths are "
            f"{listing(lengths.items())}."
        )
    labelled = {name: v for name, v in entries.items() if hasattr(v, "iloc")}
    count = max(lengths.values(), default=1)
    index = next((value.index for value in labelled.values()), pd.RangeIndex(count))
    rows = Rows.every(count, index)
    entries |= {n: rows.pair(value, n).set_axis(index) for n, value in labelled.items()}
    matrices = {n: entries.pop(n) for n in lengths if np.ndim(entries[n]) > 1}
    return Table(pd.DataFrame(entries, index=index), matrices)


def as_new_table(new: Any, wanted: Collection[str], matrices: Collection[str]) -> Table:
    """Wrap rows to predict; a Series or a dict of single values is one row."""
    if isinstance(new, pd.Series):
        is_row = str(new.name) not in wanted or any(str(k) in wanted for k in new.index)
        return Table(new.to_frame().T if is_row else new.to_frame())
    if not isinstance(new, Mapping):
        return as_table(new)
    used = {str(name): value for name, value in new.items() if str(name) in wanted}
    for name in used.keys() & matrices:
        used[name] = used[name] if np.ndim(used[name]) > 1 else [used[name]]
    table = as_table(used or new)
    table.names = dict.fromkeys(map(str, new))  # to be listed when a name is misspelt
    return table


def as_columns(source: Any, name: str, names: Any) -> Table:
    """Wrap an array, without copying it; `names` gives the names of so many columns."""
    if hasattr(source, "toarray"):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    array = tidy(source)
    if not 1 <= array.ndim <= 2:
        raise ValueError(
            f"{name} must be a vector or a matrix with a row for each observation, "
            f"but has shape {array.shape}."
        )
    cure = "Regression needs a numeric response." if name == "endog" else _CURE
    index = source.index if hasattr(source, "iloc") else None
    array = as_numbers(array, name, cure)
    native = array.astype(array.dtype.newbyteorder("="), copy=False)  # for pandas
    frame = pd.DataFrame(native, index, copy=False)
    frame.columns = pd.Index(names(frame.shape[1]), object)
    table = Table(frame)
    table.rows, table.named = Rows.every(len(frame), index), False
    return table


def frame_beside(
    x: np.ndarray, in_x: np.ndarray, others: pd.DataFrame, columns: pd.Index
) -> pd.DataFrame:
    """Join views of the columns `in_x` with `others`, which stand where that is -1."""
    own = (column for _, column in others.reset_index(drop=True).items())
    parts = [next(own) if j < 0 else x[:, j] for j in in_x]
    frame = pd.DataFrame(dict(enumerate(parts)), range(len(x)), copy=False)
    frame.index, frame.columns = others.index, columns
    return frame
