"""Turn rows to predict into the training columns."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .checks import total_offset
from .factor import Variable
from .matrix import Design
from .messages import listing
from .rows import IndexLevel
from .table import Table, as_columns, as_new_table, has_names
from .time import Calendar, Series
from .values import missing_rows, places_of, tidy, to_pandas


@dataclass(frozen=True)
class NewRows:
    """Rows to predict: one for each row given, in the order given."""

    x: np.ndarray  # (m, p); incomplete rows may hold anything
    complete: np.ndarray  # (m,) False where a predictor is missing
    index: pd.Index | None  # None if an array came in
    groups: np.ndarray | None = None  # (m,) training group codes, -1 if unseen
    concomitant: np.ndarray | None = None
    time: np.ndarray | None = None  # (m,) training periods, -1 if unseen
    offset: np.ndarray | None = None


@dataclass(frozen=True)
class Encoder:
    """Reads new rows as the training rows were read."""

    predictors: Design
    responses: Design | None = None  # None if they had no names
    concomitant: Design | None = None
    # Of "groups", "time", "offset" and the like: a column, or None for values.
    sources: dict[str, str | IndexLevel | None] = field(default_factory=dict)
    groups: pd.Index | None = None
    periods: pd.Index | None = None
    calendar: Calendar | None = None  # for lags
    past: Series | None = None  # the training rows of the lagged variables

    @property
    def designs(self) -> list[Design]:
        """The sides that the model has."""
        return list(filter(None, [self.predictors, self.responses, self.concomitant]))

    @property
    def variables(self) -> set[str]:
        """The names of all the columns that the model reads."""
        names = {name for name in self.sources.values() if isinstance(name, str)}
        for design in self.designs:
            names.update(design.variables, design.by_position or ())
        return names

    def encode(
        self, new: Any, groups: Any = None, concomitant: Any = None, **given: Any
    ) -> NewRows:
        """Encode `new`: a frame, a dict, one row or, without a formula, an array."""
        table, beside = self._read(new, self.predictors, given | {"groups": groups})
        x = self.predictors.encode(table)
        z = self._concomitant(table, concomitant)
        offset = total_offset(beside)
        absent = [missing_rows(part) for part in (x, z, offset) if part is not None]
        codes = {
            name: places_of(beside[name], labels)
            for name, labels in (("groups", self.groups), ("time", self.periods))
            if name in beside
        }
        complete = ~np.logical_or.reduce(absent)
        return NewRows(
            x, complete, table.rows.index, concomitant=z, offset=offset, **codes
        )

    def encode_responses(self, new: Any) -> np.ndarray:
        """Return the responses of new rows, (m, q), NaN where they are missing."""
        if self.responses is None or not has_names(to_pandas(new)):
            raise ValueError(
                "The response has no column in these rows. Pass its values."
            )
        return self.responses.encode(self._read(new, self.responses, {})[0])

    def _read(
        self, new: Any, design: Design, given: dict[str, Any]
    ) -> tuple[Table, dict[str, Any]]:
        for name in given.keys() - self.sources.keys():
            if given[name] is not None:
                raise ValueError(f"The model was built without {name}. Leave it out.")
        sides = [design, *filter(None, [self.concomitant])]
        variables = [v for s in sides for f in s.factors.values() for v in f.variables]
        matrices = {v.name: v.labels or [] for v in variables if v.kind == "matrix"}
        wanted = {name for side in sides for name in side.variables}
        wanted.update(
            n for n in (*self.sources.values(), *given.values()) if isinstance(n, str)
        )
        wanted.update(str(label) for labels in matrices.values() for label in labels)
        table = _new_table(new, design, wanted, set(matrices), "exog")
        found = {}
        for name in self.sources.keys() - {"weights"}:
            if given.get(name) is not None:
                found[name] = given[name]
            elif _holds(table, self.sources[name]):
                found[name] = self.sources[name]
            elif name in ("offset", "exposure") and design is self.predictors:
                raise ValueError(
                    f"The model has an {name}, and the new rows need theirs. Pass "
                    f"{name}=."
                )
        beside = table.arguments(found)
        if lags := [v for v in variables if v.lag]:
            self._add_lags(table, beside, lags)
        return table, beside

    def _add_lags(
        self, table: Table, beside: dict[str, Any], lags: list[Variable]
    ) -> None:
        for name in {"time", "groups"} & self.sources.keys() - beside.keys():
            raise ValueError(
                f"The formula has a lag, so the new rows need their {name}: "
                f"{self.sources[name] or name!r}."
            )
        assert self.calendar is not None
        known = [v for v in lags if v.name in table.names or self.past is None]
        Series.of(table, beside, known).add_lags(table, lags, self.calendar, self.past)
        if self.past is None and any(pd.isna(table[v.key]).any() for v in lags):
            warnings.warn(
                "Some rows get no prediction, since their earlier periods are not "
                "among the new rows, and remove_data() dropped the training ones.",
                stacklevel=6,
            )

    def _concomitant(self, table: Table, given: Any) -> np.ndarray | None:
        design = self.concomitant
        if design is None:
            if given is not None:
                raise ValueError(
                    "The model has no concomitant variables. Leave them out."
                )
            return None
        count = len(table.rows)
        if given is not None:
            given = to_pandas(given)
            if count > 1 or (not has_names(given) and np.ndim(given) > 1):
                given = table.rows.pair(given, "concomitant")
            table = _new_table(given, design, {*design.variables}, set(), "concomitant")
        elif design.by_position and not (
            design.named and {*design.plain} <= table.names.keys()
        ):
            raise ValueError(
                "The model was built with a matrix of concomitant variables, and the "
                "new rows need theirs too. Pass concomitant=."
            )
        if len(table.rows) != count:
            raise ValueError(
                f"concomitant has {len(table.rows)} rows for {count} new ones."
            )
        return design.encode(table)


def _holds(table: Table, source: Any) -> bool:
    index = table.frame.index
    if isinstance(source, IndexLevel):
        return index.nlevels > 1
    return source is not None and (source in table.names or source in index.names)


def _new_table(
    new: Any, design: Design, wanted: set[str], matrices: set[str], name: str
) -> Table:
    """Wrap new rows; without a formula, columns that lack names go by position."""
    new, needed = to_pandas(new), design.plain
    if design.by_position is None:
        return as_new_table(new, wanted, matrices)
    is_series = isinstance(new, pd.Series)
    if is_series and len(needed) == 1 and needed[0] not in map(str, new.index):
        new = new.to_frame(needed[0])
    if has_names(new) or is_series:
        table = as_new_table(new, wanted, matrices)
        if design.named or table.names.keys() >= set(needed):
            return table
        new = table.frame
    elif (new := tidy(new)).ndim < 2:
        is_row = new.size and len(needed) != 1
        new = np.reshape(new, (1, -1) if is_row else (-1, len(needed)))

    def names(count: int) -> list[str]:
        every = design.by_position or []
        if count not in (len(needed), len(every)):  # the constant may be left out
            raise ValueError(
                f"The new {name} has {count} columns, but the model was built on "
                f"{len(every)}: {listing(every)}."
            )
        return needed if count == len(needed) else every

    return as_columns(new, name, names)
