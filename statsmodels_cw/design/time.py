"""The order of time, and lags that respect groups and gaps."""

import re
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from .factor import Variable
from .table import Table
from .values import Values, as_index, is_numeric, missing_rows, places_of, tidy

_DIGITS = re.compile(r"\d+")
_DAY = 86_400.0


@dataclass(frozen=True)
class Calendar:
    """The periods of the training data, in order of time."""

    periods: pd.Index
    ranked: bool = False  # only their order is known, as for ordered categories

    @classmethod
    def of(cls, time: Values) -> "Calendar":
        """Sort the periods that occur in `time`."""
        ordered = isinstance(time, pd.Categorical) and time.ordered
        if ordered and time.categories.inferred_type in ("string", "interval"):
            return cls(time.categories, ranked=True)
        periods = as_index(pd.factorize(time)[1])
        return cls(periods[_instants(periods).argsort()])

    def steps(self, time: Values) -> np.ndarray:
        """Count the periods from the first, gaps included; NaN if unknown."""
        places = places_of(time, self.periods)
        if self.ranked:
            return np.where(places < 0, np.nan, places)
        unseen = (places < 0) & ~missing_rows(time)
        codes, later = pd.factorize(time[unseen])
        count = len(self.periods)
        places[unseen] = count + codes
        periods = self.periods.append(as_index(later)) if len(later) else self.periods
        instants = _instants(periods, count)
        gaps = np.diff(np.unique(instants[:count]))
        # Months and years are of unequal length, so the step is the mean short gap.
        step = gaps[gaps < 1.5 * gaps.min()].mean() if len(gaps) else 1.0
        if 2 * np.count_nonzero(gaps < 1.5 * step) < len(gaps):
            raise ValueError(
                "time is not evenly spaced, so a lag of one period is not defined. To "
                "lag by one observation, number the periods 1, 2, 3, ... with "
                ".rank(method='dense')."
            )
        distinct, which = np.unique(instants, return_inverse=True)
        counted = np.r_[0, np.rint(np.diff(distinct) / step).cumsum()]
        return np.r_[counted[which], np.nan][places]


def period_codes(time: Values) -> tuple[np.ndarray | None, pd.Index | None]:
    """Return each row's period, counted from 0, and the periods in order."""
    if time is None:
        return None, None
    periods = Calendar.of(time).periods
    used, codes = np.unique(places_of(time, periods), return_inverse=True)
    return codes, periods[used]


def _instants(periods: pd.Index, n_known: int | None = None) -> np.ndarray:
    """Place periods on a line; the first `n_known` say whether weekends count."""
    if periods.inferred_type == "string":
        periods = _read_text(periods)
    if isinstance(periods, pd.PeriodIndex):
        return periods.asi8.astype(float)
    if is_numeric(periods.to_numpy()):
        return periods.to_numpy(float)
    if isinstance(periods, pd.TimedeltaIndex):
        return periods.total_seconds().to_numpy()
    try:
        dates = pd.DatetimeIndex(periods)
    except (TypeError, ValueError):
        raise ValueError(
            "time must hold numbers, dates or periods, all of one kind, but has "
            f"{periods[0]!r} and {periods[-1]!r}."
        ) from None
    seconds = (dates - dates[0]).total_seconds().to_numpy()
    gaps = np.diff(np.sort(seconds[:n_known]))
    is_daily = len(gaps) and round(gaps.min() / _DAY) == 1
    if is_daily and dates[:n_known].day_of_week.max() < 5:
        days = dates.tz_localize(None).to_numpy("datetime64[D]")
        return np.busday_count(days[0], days).astype(float)
    return seconds


def _read_text(labels: pd.Index) -> pd.Index:
    """Read text whose order is plain: "wave 10", "2001Q1" or "2001-03-31"."""
    parts = [_DIGITS.findall(label) for label in labels]
    if len({_DIGITS.sub("0", label) for label in labels}) == 1 and parts[0]:
        numbers = np.array(parts, dtype=float)
        if len(parts[0]) == 1:
            return pd.Index(numbers[:, 0])
        if all(len(found[0]) == 4 for found in parts):
            if len(parts[0]) > 2:
                return pd.to_datetime(labels, format="mixed", yearfirst=True)
            most = numbers[:, 1].max()
            a_year = 4 if "q" in labels[0].lower() else 12 if "-" in labels[0] else 0
            return pd.Index(numbers @ [max(most, a_year), 1])
    raise ValueError(
        f"time holds text, such as {labels[0]!r}, whose order is not plain. Convert it "
        "with pd.to_datetime, or to an ordered Categorical."
    )


@dataclass(frozen=True)
class Series:
    """Variables with each row's period and group: where lags are looked up."""

    time: Values
    groups: Values | None
    values: dict[str, Values]

    @classmethod
    def of(cls, table: Table, keys: dict[str, Any], lags: list[Variable]) -> "Series":
        """Copy the lagged variables of `table`, with its "time" and "groups"."""
        values = {v.name: tidy(v._replace(lag=0).read(table)).copy() for v in lags}
        return cls(keys["time"].copy(), copy(keys.get("groups")), values)

    def add_lags(
        self,
        table: Table,
        lags: Iterable[Variable],
        calendar: Calendar,
        past: "Series | None" = None,
    ) -> None:
        """Add each lag to `table`, from these rows or else from `past` ones."""
        sources = [self] if past is None else [self, past]
        steps = calendar.steps(_joined([source.time for source in sources]))
        keys = steps
        if self.groups is not None:
            groups = pd.factorize(_joined([source.groups for source in sources]))[0]
            longest = np.nanmax(steps, initial=0) + max(v.lag for v in lags) + 1
            keys = np.where(groups < 0, np.nan, groups * longest + steps)
        own = keys[: len(self.time)]
        if past is None:
            self._require_distinct(own)
        for variable in lags:
            name = variable.name
            parts = [s.values.get(name, np.full(len(s.time), np.nan)) for s in sources]
            values = _joined(parts)
            known = np.flatnonzero(~missing_rows(values) & ~np.isnan(keys))
            known = known[~pd.Index(keys[known]).duplicated()]
            found = pd.Index(keys[known]).get_indexer(own - variable.lag)
            rows = np.r_[known, -1][found]
            table.others[variable.key] = take(values, rows, allow_fill=True)

    def _require_distinct(self, keys: np.ndarray) -> None:
        repeated = pd.Index(keys).duplicated() & ~np.isnan(keys)
        if repeated.any():
            row = repeated.argmax()
            where, cure = "", "Pass groups= to tell the series apart"
            if self.groups is not None:
                where, cure = f" of {self.groups[row]}", "Keep one row for each"
            raise ValueError(
                f"The period {self.time[row]}{where} has several rows, so its lag is "
                f"not defined. {cure}."
            )


def _joined(parts: list[Any]) -> Values:
    if len(parts) == 1:
        return parts[0]
    if len({part.dtype for part in parts}) == 1 and isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return tidy(np.concatenate([pd.Series(part).to_numpy(object) for part in parts]))
