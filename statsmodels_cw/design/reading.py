"""Training data from a formula, or from arrays."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from patsy import EvalEnvironment

from . import checks
from .data import Data, with_shared
from .encoder import Encoder
from .factor import Factor, Outcome
from .matrix import Design, find_constant
from .messages import listing
from .rows import IndexLevel, Rows
from .scope import Scope, capture_environment
from .syntax import Terms, expand, one_sided, parse, symbols_of
from .table import Table, as_columns, as_table, frame_beside, has_names
from .time import Calendar, Series, period_codes
from .values import missing_rows, to_pandas

_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_LONG_COLUMN = 10_000  # rows from which sharing a column is cheaper than copying it
_PROBED = 20  # columns, in the search for a row of totals
_STEMS = {"endog": "y", "exog": "x", "concomitant": "z"}  # of bare columns' names


def from_formula(
    formula: str, data: Any, *, env: EvalEnvironment, shared: Any = None, **options: Any
) -> Data:
    """Build checked training data from a formula; `data` is never changed.

    The `options` are those of `_Training`.
    """
    left, right = parse(formula)
    table = as_table(data)
    responses = expand(left, table.names, []) if left else []
    if not responses or () in responses:
        raise ValueError(f"The formula {formula!r} has no response. Write 'y ~ x'.")
    training = _Training(table, env, **options)
    explained = [training.scope.factor(symbol) for symbol in symbols_of(responses)]
    taken = {v.name for factor in explained for v in factor.variables}
    dot = [n for n in training.free if n not in taken]
    dot = [n for n in dot if not checks.is_saved_index(table, n)]
    terms = expand(right, table.names, dot, intercept=True)
    if isinstance(shared, str):
        known = set(map(frozenset, terms))
        common = one_sided(shared, "shared", table.names, dot)
        terms += [term for term in common if frozenset(term) not in known]
    found = training.read({"endog": responses, "exog": terms}, {}, dot, formula)
    return found if shared is None else with_shared(found, shared, dot)


def from_arrays(
    endog: Any, exog: Any, *, env: Any = None, missing: str = "raise", **options: Any
) -> Data:
    """Build checked training data from responses and predictors.

    Two pandas objects are matched by index, in the order of `exog`. The `options` are
    those of `_Training`; a column that one of them names is not a predictor.
    """
    if isinstance(endog, str):
        raise TypeError(f"endog is the text {endog!r}. Formulas go to from_formula.")
    if isinstance(getattr(endog, "dtype", None), pd.CategoricalDtype):
        raise ValueError("endog is qualitative. Regression needs a numeric response.")
    table = _columns(exog, "exog")
    if (count := len(endog) if hasattr(endog, "__len__") else 0) != len(table.rows):
        raise ValueError(
            f"endog has {count:,} rows and exog has {len(table.rows):,}. Give both "
            "one row for each observation."
        )
    if table.rows.index is None and hasattr(endog, "iloc"):
        table.rows = Rows.every(count, endog.index)
    if hasattr(endog, "to_pandas"):  # polars has no index to match
        endog = to_pandas(endog).set_axis(table.frame.index)
    env = env or capture_environment({})
    training = _Training(table, env, missing=missing, **options)
    training.matrices["exog"] = table, training.free
    return training.read({}, {"endog": endog}, training.free, None)


def _columns(source: Any, role: str) -> Table:
    """Wrap a frame, a Series or an array."""
    source = to_pandas(source)
    if isinstance(source, pd.Series) and source.name is not None:
        source = source.to_frame()
    if has_names(source):
        return as_table(source)
    return as_columns(source, role, lambda count: _numbered(role, count))


def _numbered(role: str, count: int) -> list[str]:
    if role == "endog" and count == 1:
        return ["y"]
    return [f"{_STEMS[role]}{number}" for number in range(1, count + 1)]


class _Training:
    """Reads a model's sides: "endog", "exog" and "concomitant", as terms or matrices.

    `given` holds ``weights``, ``groups``, ``time``, ``offset`` and ``exposure``: each
    a column or values. With `binomial`, the response may be boolean, or successes and
    failures. `ensure_constant` adds an intercept if no column is constant.
    """

    def __init__(
        self,
        table: Table,
        env: EvalEnvironment,
        *,
        subset: Any = None,
        missing: str = "drop",
        concomitant: Any = None,
        binomial: bool = False,
        ensure_constant: bool = False,
        **given: Any,
    ) -> None:
        if missing not in ("drop", "raise"):
            raise ValueError(f"missing must be 'drop' or 'raise', not {missing!r}.")
        self.table, self.selected = table, table.rows.select(subset)
        if not len(self.selected):
            cause = "subset selects none" if len(table.rows) else "the data is empty"
            raise ValueError(f"There are no rows to fit: {cause}.")
        self.missing, self.concomitant = missing, concomitant
        self.binomial, self.ensure_constant = binomial, ensure_constant
        self.given = {name: value for name, value in given.items() if value is not None}
        self.scope = Scope(table, env, "time" in self.given)
        named = {name for name in self.given.values() if isinstance(name, str)}
        self.free = [name for name in table.names if name not in named]
        self.matrices: dict[str, tuple[Table, list[str]]] = {}
        self.factors: dict[str, Factor] = {}
        self.coded: dict[str, Outcome] = {}
        self.history: dict[str, Any] = {}  # what the encoder needs for lags

    def read(
        self,
        sides: dict[str, Terms],
        arrays: dict[str, Any],
        dot: list[str],
        formula: str | None,
    ) -> Data:
        """Drop the incomplete rows, and learn each side from the rest."""
        table = self.table
        if isinstance(self.concomitant, str):
            terms = one_sided(self.concomitant, "concomitant", table.names, dot)
            sides["concomitant"] = [(), *filter(None, terms)]
        elif self.concomitant is not None:
            arrays["concomitant"] = self.concomitant
        self.sides = sides
        self._bind()
        table.rows = self.selected
        self.beside = table.arguments(self.given)
        for role, source in arrays.items():
            own = _columns(table.rows.pair(source, role), role)
            self.matrices[role] = own, list(own.names)
        outcomes = self._complete()
        responses = {symbol.name for symbol in symbols_of(sides.get("endog", []))}
        for name, factor in self.factors.items():
            if name in responses:
                outcomes[name] = checks.as_response(name, outcomes[name], self.binomial)
            self.coded[name] = factor.define(table, outcomes[name])
        return self._assemble(formula)

    def _bind(self) -> None:
        """Make the factors; a column of numbers that stands alone needs none."""
        table = self.table
        terms = [term for side in self.sides.values() for term in side]
        crossed = {symbol for term in terms if len(term) > 1 for symbol in term}
        for symbol in symbols_of(terms):
            if symbol.code or symbol in crossed or not table.is_number(symbol.name):
                self.factors[symbol.name] = self.scope.factor(symbol)
        responses = self.sides.get("endog", [])
        others, groups = terms[len(responses) :], self.given.get("groups")
        checks.refuse_leak(responses, others, self.factors, groups)
        # Lags are taken among all the rows, those dropped or not selected too.
        if lags := [v for f in self.factors.values() for v in f.variables if v.lag]:
            keys = {n: v for n, v in self.given.items() if n in ("time", "groups")}
            past = Series.of(table, table.arguments(keys), lags)
            self.history = {"calendar": Calendar.of(past.time), "past": past}
            past.add_lags(table, lags, self.history["calendar"])

    def _complete(self) -> dict[str, Outcome]:
        """Drop the incomplete rows, and return the factors' values on the rest."""
        table, factors = self.table, self.factors.items()
        needed = {v.key: v for _, f in factors if not f.reads_gaps for v in f.variables}
        gaps = {key: missing_rows(v.read(table)) for key, v in needed.items()}
        gaps |= {name: missing_rows(found) for name, found in self.beside.items()}
        plain = [
            (table, [s.name for s in symbols_of(side) if s.name not in self.factors])
            for side in self.sides.values()
        ]
        for source, names in [*plain, *self.matrices.values()]:
            for run, numbers in source.numbers(names):
                absent = np.isnan(numbers)
                for j in np.flatnonzero(absent.any(axis=0)) if absent.any() else ():
                    marks = gaps.setdefault(names[j], np.zeros(len(table.rows), bool))
                    marks[run] |= absent[:, j]
        # One gap would otherwise spread to every row through center() or bs().
        self._drop(gaps, expected={key for key, v in needed.items() if v.lag})
        for _ in range(2):
            found = {name: factor.train(table) for name, factor in factors}
            gaps = {n: missing_rows(found[n].values) for n, f in factors if f.code}
            if not self._drop(gaps):
                return found
        raise ValueError(
            f"{listing(gaps)} depends on the other rows, and dropping its missing "
            "values makes more. Compute the column before fitting."
        )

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
        for table in {self.table, *(table for table, _ in self.matrices.values())}:
            table.rows = table.rows.narrow(~absent)
        self.beside = {name: values[~absent] for name, values in self.beside.items()}
        return True

    def _side(self, role: str, spare: bool = False) -> tuple[Design, np.ndarray]:
        """Return a side's design, and its matrix after a `spare` constant."""
        if role in self.sides:
            terms = [tuple([s.name for s in term]) for term in self.sides[role]]
            design = Design.of(terms, self.factors, self.coded)
            return design, design.build(self.table, self.coded, spare)
        table, names = self.matrices[role]
        matrix = Design.of_columns(names, table.named).build(table, {}, spare)
        place = None if role == "endog" else find_constant(matrix[:, spare:])
        if not table.named and place is not None:  # as statsmodels names them
            names = _numbered(role, len(names) - 1)
            names.insert(place, "const")
        return Design.of_columns(names, table.named, place), matrix

    def _predictors(self) -> tuple[Design, np.ndarray]:
        design, x = self._side("exog", self.ensure_constant)
        if self.ensure_constant and find_constant(x[:, 1:]) is None:
            as_formula = design.by_position is None or "const" in design.column_names
            return design.with_constant("Intercept" if as_formula else "const"), x
        if not design.terms:
            raise ValueError(
                "The model has no predictors and no intercept. Add a term."
            )
        return design, x[:, self.ensure_constant :]

    def _membership(self) -> tuple[Design | None, np.ndarray | None]:
        if self.concomitant is None:
            return None, None
        design, z = self._side("concomitant")
        if design.by_position is None:
            return design, z
        varying = z[:, [bool(term) for term in design.terms]]
        return design.constant_first(), np.c_[np.ones(len(z)), varying]

    def _assemble(self, formula: str | None) -> Data:
        """Build the matrices, and make the last checks."""
        rows, beside = self.table.rows, self.beside
        (response, y), (design, x) = self._side("endog"), self._predictors()
        membership, z = self._membership()
        checks.require_distinct(design.column_names)
        variables = dict.fromkeys([*response.variables, *design.variables])
        raw = map(self.table.read, variables) if formula else chain(y.T, x.T)
        checks.refuse_total_row(islice(raw, _PROBED))
        names, trials = response.column_names, None
        if self.binomial and len(names) == 2:
            labels = rows.positions if rows.index is None else rows.index
            trials = checks.count_trials(y, names, labels)
            y, names = y[:, :1] / trials[:, None], names[:1]
        weights = checks.checked_weights(beside.get("weights"))
        checks.require_variation(y if weights is None else y[weights > 0], names)
        checks.require_ordinary_size(y, names)
        checks.require_ordinary_size(x, design.column_names)
        groups, group_names = checks.group_codes(beside.get("groups"))
        time, periods = period_codes(beside.get("time"))
        levels = [self.coded[n].values for n, f in design.factors.items() if f.levels]
        constant = find_constant(x)
        sources = {
            name: value if isinstance(value, str | IndexLevel) else None
            for name, value in self.given.items()
        }
        named = response if response.named else None
        encoder = Encoder(design, named, membership, sources, group_names, periods)
        return Data(
            encoder=replace(encoder, **self.history),
            formula=formula,
            response_names=names,
            constant=constant,
            constant_value=1.0 if constant is None else float(x[0, constant]),
            n_given=rows.n_given,
            n_dropped=len(self.selected) - len(rows),
            response_lags=design.lags_of(response.variables),
            group_dummies=checks.has_group_dummies(x, levels, groups),
            y=y,
            x=x,
            positions=rows.positions,
            index=rows.index,
            frame=_snapshot(self.table, design, x) if design.named else None,
            outside=_outside(self.table, design, x),
            weights=weights,
            groups=groups,
            time=time,
            concomitant=z,
            offset=checks.total_offset(beside),
            trials=trials,
        )


def _snapshot(table: Table, design: Design, x: np.ndarray) -> pd.DataFrame:
    """Keep these rows of the user's frame; long columns of `x` are not copied."""
    frame, rows = table.frame, table.rows
    if rows.whole and _COPY_ON_WRITE:
        return frame.copy(deep=False)
    if len(rows) < _LONG_COLUMN:
        return frame.take(rows.positions).rename_axis(columns=frame.columns.name)
    in_x = design.copies(table)
    others = frame.iloc[:, in_x < 0].take(rows.positions)
    return frame_beside(x, in_x, others, frame.columns.copy())


def _outside(table: Table, design: Design, x: np.ndarray) -> dict[str, Any]:
    """Keep these rows of the predictors that are not columns of the frame."""
    found = {}
    for factor in design.factors.values():
        for v in factor.variables:
            if v.kind == "matrix" and not factor.code and (v.name,) in design.slices:
                found[v.key] = x[:, design.slices[v.name,]]
            elif v.key in table.others:
                found[v.key] = v.read(table).copy()
    return found
