"""The user's data, whatever its container, as named variables."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.memory import chunks
from .messages import listing, unknown_column
from .rows import Rows
from .values import Values, tidy


class Table:
    """A data frame, with the matrices that a dict may hold beside its columns."""

    def __init__(
        self, frame: pd.DataFrame, matrices: Mapping[str, Any] | None = None
    ) -> None:
        self.frame = frame
        self.matrices = dict(matrices or {})
        labels = [str(label) for label in frame.columns.tolist()]
        self.places = {label: place for place, label in enumerate(labels)}
        self.repeated = {
            label for place, label in enumerate(labels) if self.places[label] != place
        }
        self.names = dict.fromkeys([*labels, *self.matrices])

    def only(self, names: Sequence[str]) -> "Table":
        """Show just `names`, in that order, without copying any data."""
        self.require(names)
        narrowed = copy(self)
        narrowed.names = dict.fromkeys(names)
        return narrowed

    def require(self, names: Sequence[str]) -> None:
        """Raise unless each of `names` is exactly one variable."""
        for name in names:
            if name not in self.names:
                raise unknown_column(name, self.names)
            if name in self.repeated:
                raise ValueError(
                    f"The data has several columns named {name!r}. Rename or drop one."
                )

    def read(self, names: Sequence[str]) -> dict[str, Values]:
        """Return the named variables, tidy; they may be views of the user's data."""
        self.require(names)
        found = {n: tidy(self.matrices[n]) for n in names if n in self.matrices}
        dtypes = self.frame.dtypes.tolist()
        alike: dict[np.dtype, list[str]] = {}
        for name in names:
            if name not in found:
                dtype = dtypes[self.places[name]]
                if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
                    alike.setdefault(dtype, []).append(name)
                else:
                    found[name] = tidy(self.frame.iloc[:, self.places[name]])
        # pandas charges by the call, so short columns are fetched many at a time.
        for batch in alike.values():
            for run in chunks(len(batch), len(self.frame)):
                found.update(zip(batch[run], self._columns(batch[run]), strict=True))
        return found

    def _columns(self, names: list[str]) -> np.ndarray:
        places = [self.places[name] for name in names]
        run = range(places[0], places[0] + len(places))
        wanted = slice(run.start, run.stop) if places == list(run) else places
        return self.frame.iloc[:, wanted].to_numpy().T


def as_table(data: Any) -> Table:
    """Wrap a data frame, a dict, a record array or a list of dicts."""
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if isinstance(data, Mapping):
        return _from_mapping({str(name): value for name, value in data.items()})
    if hasattr(data, "to_pandas"):
        return Table(data.to_pandas())
    records = isinstance(data, list) and all(isinstance(row, Mapping) for row in data)
    if records or getattr(getattr(data, "dtype", None), "names", None):
        return Table(pd.DataFrame(data))
    raise TypeError(
        "A formula needs data with named columns, such as a DataFrame or a dict, "
        f"not {type(data).__name__}."
    )


def as_new_table(new: Any, wanted: Collection[str], matrices: Collection[str]) -> Table:
    """Wrap rows to predict; a Series or a dict of single values is one row."""
    index = None
    if isinstance(new, pd.Series):
        if str(new.name) in wanted and not any(str(k) in wanted for k in new.index):
            return Table(new.to_frame())
        index = pd.Index([0 if new.name is None else new.name])
        if not new.index.is_unique:
            return Table(new.to_frame().T)
        new = new.to_dict()
    if not isinstance(new, Mapping):
        return as_table(new)
    entries = {str(name): value for name, value in new.items()}
    used = {
        name: np.atleast_2d(value) if name in matrices and np.ndim(value) < 2 else value
        for name, value in entries.items()
        if name in wanted
    }
    table = _from_mapping(used or entries)
    table.names = dict.fromkeys(entries)  # to be listed when a name is misspelt
    if index is not None:
        table.frame.index = index
    return table


def _from_mapping(entries: dict[str, Any]) -> Table:
    lengths = {
        name: len(value)
        for name, value in entries.items()
        if pd.api.types.is_list_like(value)
    }
    if len(set(lengths.values())) > 1:
        raise ValueError(
            "The variables must have one value for each row, but their lengths are "
            f"{listing(lengths.items())}."
        )
    indexes = [
        value.index
        for value in entries.values()
        if isinstance(value, pd.Series | pd.DataFrame)
    ]
    index = indexes[0] if indexes else pd.RangeIndex(max(lengths.values(), default=1))
    rows = Rows.every(len(index), index)
    columns, matrices = {}, {}
    for name, value in entries.items():
        if isinstance(value, pd.Series | pd.DataFrame):
            value = rows.pair(value, name).set_axis(index)
        if name in lengths and np.ndim(value) > 1:
            matrices[name] = value
        else:
            columns[name] = tidy(value) if isinstance(value, np.ndarray) else value
    return Table(pd.DataFrame(columns, index=index), matrices)
