"""The training rows, narrowed to those that have every value, and their factors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from . import checks
from .factor import Factor, Outcome, Variable
from .matrix import Design
from .messages import listing
from .rows import Rows
from .scope import Scope
from .syntax import Terms, symbols_of
from .table import Table
from .time import Calendar, Series
from .values import Values, as_numbers, missing_rows

_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_LONG_COLUMN = 10_000  # rows from which sharing a column is cheaper than copying it


def read_beside(
    table: Table, rows: Rows, given: Mapping[str, Any]
) -> dict[str, Values]:
    """Read the arguments that give each row a value, such as groups and weights."""
    found = {name: table.argument(value, rows, name) for name, value in given.items()}
    numeric = found.keys() - {"groups", "time"}
    return found | {name: as_numbers(found[name], name) for name in numeric}


class Training:
    """The rows still in play, with the arguments that must stay beside them."""

    def __init__(
        self, table: Table, rows: Rows, missing: str, given: Mapping[str, Any]
    ) -> None:
        if missing not in ("drop", "raise"):
            raise ValueError(f"missing must be 'drop' or 'raise', not {missing!r}.")
        if not len(rows):
            cause = "subset selects none" if rows.n_given else "the data is empty"
            raise ValueError(f"There are no rows to fit: {cause}.")
        self.table, self.rows, self.missing = table, rows, missing
        self.given = {name: value for name, value in given.items() if value is not None}
        self.beside = read_beside(table, rows, self.given)
        self.n_dropped = 0
        self.coded: dict[str, Outcome] = {}
        self.concomitant_names: list[str] = []
        self.calendar: Calendar | None = None
        self.past: Series | None = None

    @property
    def columns(self) -> set[str]:
        """The columns that the arguments name, which are therefore no predictors."""
        return {name for name in self.given.values() if isinstance(name, str)}

    def learn(
        self,
        scope: Scope,
        responses: Terms,
        predictors: Terms,
        membership: Terms,
        binomial: bool,
        plain: Sequence[str] = (),
    ) -> tuple[Design, ...]:
        """Drop the incomplete rows, and learn each side's design from the rest."""
        sides = (responses, predictors, membership)
        terms = [*responses, *predictors, *membership]
        crossed = {symbol for term in terms if len(term) > 1 for symbol in term}
        factors, plain = {}, list(plain)
        for symbol in symbols_of(terms):
            if (
                symbol.code
                or symbol in crossed
                or not self.table.is_number(symbol.name)
            ):
                factors[symbol.name] = scope.factor(symbol)
            else:
                plain.append(symbol.name)
        checks.refuse_leak(
            responses, terms[len(responses) :], factors, self.given.get("groups")
        )
        self._add_lags([v for f in factors.values() for v in f.variables if v.lag])
        inputs, outcomes = self._complete(list(factors.values()), plain)
        for name in factors.keys() & {symbol.name for symbol in symbols_of(responses)}:
            outcomes[name] = checks.as_response(name, outcomes[name], binomial)
        for name, factor in factors.items():
            factor.define(inputs[name], outcomes[name])
            self.coded[name] = factor.coded(outcomes[name])
        named = ([tuple([s.name for s in term]) for term in side] for side in sides)
        return tuple(Design.of(side, factors, self.coded) for side in named)

    def build(self, design: Design, spare: bool = False) -> np.ndarray:
        """Make the matrix of one side, after a `spare` constant."""
        return design.build(self.table, self.rows, self.coded, spare)

    def snapshot(self, design: Design, x: np.ndarray) -> pd.DataFrame:
        """Keep these rows of the user's frame; long columns of `x` are not copied."""
        table, rows = self.table, self.rows
        if rows.whole and _COPY_ON_WRITE:
            return table.frame.copy(deep=False)
        if len(rows) < _LONG_COLUMN:
            return table.frame.take(rows.positions).rename_axis(
                columns=table.frame.columns.name
            )
        slices = design.slices
        copies = {table.place(name): x[:, slices[name,].start] for name in design.plain}
        columns = {
            j: copies[j]
            if j in copies and dtype == np.float64
            else table.frame.iloc[:, j].take(rows.positions).reset_index(drop=True)
            for j, dtype in enumerate(table.dtypes)
        }
        kept = pd.DataFrame(columns, copy=False)
        kept.index, kept.columns = rows.index, table.frame.columns.copy()
        return kept

    def outside(self, design: Design, x: np.ndarray) -> dict[str, Any]:
        """Keep these rows of the predictors that are not columns of the frame."""
        found, slices = {}, design.slices if self.table.others else {}
        for factor in design.factors.values():
            for v in factor.variables:
                if v.kind == "matrix" and not factor.code and (v.name,) in slices:
                    found[v.key] = x[:, slices[v.name,]]
                elif v.key in self.table.others:
                    found[v.key] = self.rows.take(v.read(self.table)).copy()
        return found

    def _add_lags(self, lags: list[Variable]) -> None:
        """Take lags among all the rows, those dropped or not selected too."""
        if lags:
            table = self.table
            names = {"time", "groups"} & self.given.keys()
            keys = {
                n: table.argument(self.given[n], table.rows, n).copy() for n in names
            }
            values = {v.name: v._replace(lag=0).read(table).copy() for v in lags}
            self.calendar = Calendar.of(keys["time"])
            self.past = Series(keys["time"], keys.get("groups"), values)
            self.past.add_lags(table, lags, self.calendar)

    def _complete(
        self, factors: list[Factor], plain: list[str]
    ) -> tuple[dict[str, list[Values]], dict[str, Outcome]]:
        """Drop the incomplete rows; return the factors' inputs and values."""
        values = {v.key: v.read(self.table) for f in factors for v in f.variables}
        needed = [v for f in factors if not f.reads_gaps for v in f.variables]
        gaps = {v.key: self.rows.take(missing_rows(values[v.key])) for v in needed}
        gaps |= {name: missing_rows(found) for name, found in self.beside.items()}
        for run, columns, numbers in self.table.numbers(plain, self.rows):
            if (absent := np.isnan(numbers)).any():
                names = plain[columns]
                for j in np.flatnonzero(absent.any(axis=0)):
                    marks = np.zeros(len(self.rows), bool)
                    gaps.setdefault(names[j], marks)[run] = absent[:, j]
        # One gap would otherwise spread to every row through center() or bs().
        self._drop(gaps, expected={v.key for v in needed if v.lag})
        for _ in range(2):
            inputs = {
                f.name: [self.rows.take(values[v.key]) for v in f.variables]
                for f in factors
            }
            outcomes = {f.name: self._evaluate(f, inputs[f.name]) for f in factors}
            undefined = {
                f.name: missing_rows(outcomes[f.name].values) for f in factors if f.code
            }
            if not self._drop(undefined):
                return inputs, outcomes
        raise ValueError(
            f"{listing(undefined)} depends on the other rows, and dropping its "
            "missing values makes more. Compute the column before fitting."
        )

    def _evaluate(self, factor: Factor, inputs: list[Values]) -> Outcome:
        outcome = factor.train(inputs)
        shape = outcome.values.shape
        if len(shape) not in (1, 2) or shape[0] != len(self.rows):
            raise ValueError(
                f"{factor.name!r} must give a value or a row of values for each row, "
                f"but gives shape {shape} for {len(self.rows):,} rows."
            )
        return outcome

    def _drop(self, gaps: Mapping[str, np.ndarray], expected: Any = ()) -> bool:
        """Drop the rows that any mask marks, and tell whether there were some."""
        names = sorted((n for n in gaps if gaps[n].any()), key=lambda n: -gaps[n].sum())
        if not names:
            return False
        absent = np.logical_or.reduce([gaps[name] for name in names])
        if self.missing == "raise" and not set(names) <= set(expected):
            raise ValueError(
                f"Values are missing (NaN) in {listing(names)}, in {absent.sum():,} of "
                f"{len(absent):,} rows. Fill them, or pass missing='drop'."
            )
        if absent.all():
            raise ValueError(
                "There are no rows left to fit: every row has a missing or undefined "
                f"value in {listing(names)}. Fill them, or leave that out of the model."
            )
        self.n_dropped += int(absent.sum())
        self.rows = self.rows.narrow(~absent)
        self.beside = {name: values[~absent] for name, values in self.beside.items()}
        return True
