"""Training data from a formula, or from arrays."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from patsy import EvalEnvironment

from . import checks
from .checks import is_saved_index
from .data import Data, with_shared
from .encoder import Encoder
from .matrix import Design, Term
from .rows import IndexLevel, Rows
from .scope import Scope, capture_environment
from .syntax import Terms, expand, one_sided, parse, symbols_of
from .table import Table, as_matrix, as_table, has_names
from .time import Calendar
from .training import Training
from .values import Values, places_of, refuse_infinite, to_pandas

_PROBED = 20  # columns, in the search for a row of totals


def from_formula(
    formula: str,
    data: Any,
    *,
    env: EvalEnvironment,
    subset: Any = None,
    missing: str = "drop",
    shared: Any = None,
    concomitant: Any = None,
    binomial: bool = False,
    ensure_constant: bool = False,
    **given: Any,
) -> Data:
    """Build checked training data from a formula; `data` is never changed.

    `given` holds ``weights``, ``groups``, ``time``, ``offset`` and ``exposure``: each
    a column, which ``.`` then leaves out, or values. With `binomial`, the response may
    be boolean, or successes and failures. `ensure_constant` adds an intercept if no
    column is constant.
    """
    left, right = parse(formula)
    table = as_table(data)
    responses = expand(left, table.names, []) if left else []
    if not responses or () in responses:
        raise ValueError(f"The formula {formula!r} has no response. Write 'y ~ x'.")
    training = Training(table, table.rows.select(subset), missing, given)
    scope = Scope(table, env, "time" in training.given)
    explained = [scope.factor(symbol) for symbol in symbols_of(responses)]
    taken = training.columns | {v.name for f in explained for v in f.variables}
    dot = [n for n in table.names if n not in taken and not is_saved_index(table, n)]
    terms = expand(right, table.names, dot, intercept=True)
    if isinstance(shared, str):
        known = set(map(frozenset, terms))
        common = one_sided(shared, "shared", table.names, dot)
        terms += [term for term in common if frozenset(term) not in known]
    membership = _membership(concomitant, training, dot)
    sides = training.learn(scope, responses, terms, membership, binomial)
    response, design, _ = sides
    y, x = training.build(response), training.build(design, spare=ensure_constant)
    names = dict.fromkeys([*response.variables, *design.variables])
    raw = (training.rows.take(table.read(name)) for name in names)
    found = _assemble(
        training, sides, x, y, raw, binomial, "Intercept", formula=formula
    )
    return found if shared is None else with_shared(found, shared, dot)


def from_arrays(
    endog: Any,
    exog: Any,
    *,
    missing: str = "raise",
    concomitant: Any = None,
    binomial: bool = False,
    ensure_constant: bool = False,
    env: EvalEnvironment | None = None,
    **given: Any,
) -> Data:
    """Build checked training data from responses and predictors.

    Two pandas objects are matched by index, in the order of `exog`. The other
    arguments are those of `from_formula`; a column that one of them names is not a
    predictor.
    """
    if isinstance(endog, str):
        raise TypeError(
            f"endog is the text {endog!r}. For a formula, use from_formula."
        )
    if isinstance(getattr(endog, "dtype", None), pd.CategoricalDtype):
        raise ValueError(
            "The response (endog) is qualitative. Regression needs a numeric response."
        )
    table, named = _columns(exog, "exog")
    if (count := len(endog) if hasattr(endog, "__len__") else 0) != len(table.frame):
        raise ValueError(
            f"endog has {count:,} rows and exog has {len(table.frame):,}. Give both "
            "one row for each observation."
        )
    if table.rows.index is None and isinstance(endog, pd.Series | pd.DataFrame):
        table.rows = Rows.every(count, endog.index)
    training = Training(table, table.rows, missing, given)
    taken = training.columns
    names = [name for name in table.names if name not in taken]
    if hasattr(endog, "to_pandas"):  # polars has no index to match
        endog = to_pandas(endog).set_axis(table.frame.index)
    response_names = _set_beside(training, endog, "endog")
    membership = _membership(concomitant, training, names)
    scope = Scope(table, env or capture_environment({}), "time" in training.given)
    logit = training.learn(scope, [], [], membership, binomial, plain=names)[2]
    y = training.beside["endog"]
    numbered = ["y"] if y.shape[1] == 1 else _numbered("y", y.shape[1])
    response = Design.of_columns(response_names or numbered, named=bool(response_names))
    refuse_infinite(y, response.column_names)
    design = Design.of_columns(names, named=named)
    x = training.build(design, spare=ensure_constant)
    own = x[:, int(ensure_constant) :]
    design = _with_own_constant(design, _find_constant(own), "x")
    constant = "Intercept" if "const" in names else "const"
    return _assemble(
        training, (response, design, logit), x, y, chain(y.T, own.T), binomial, constant
    )


def _columns(source: Any, name: str) -> tuple[Table, bool]:
    """Wrap a frame, a Series or an array, and tell whether its columns have names."""
    source = to_pandas(source)
    if isinstance(source, pd.Series) and source.name is not None:
        source = source.to_frame()
    if has_names(source):
        return as_table(source), True
    index = source.index if isinstance(source, pd.Series) else None
    matrix = as_matrix(source, name)
    return Table.of_matrix(matrix, _numbered("x", matrix.shape[1]), index), False


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{number}" for number in range(1, count + 1)]


def _set_beside(training: Training, source: Any, name: str) -> list[str]:
    """Keep a matrix in step with the rows, and return its columns' names, if any."""
    table, named = _columns(training.rows.pair(source, name), name)
    training.beside[name] = table.matrix(list(table.names))
    return list(table.names) if named else []


def _membership(concomitant: Any, training: Training, dot: list[str]) -> Terms:
    """Return the terms of a concomitant formula; a matrix goes beside the rows."""
    if isinstance(concomitant, str):
        terms = one_sided(concomitant, "concomitant", training.table.names, dot)
        return [(), *filter(None, terms)]
    if concomitant is not None:
        training.concomitant_names = _set_beside(training, concomitant, "concomitant")
    return []


def _find_constant(x: np.ndarray) -> int | None:
    suspects = np.flatnonzero((x[0] == x[-1]) & (x[0] != 0))
    return next((int(j) for j in suspects if (x[:, j] == x[0, j]).all()), None)


def _with_own_constant(design: Design, place: int | None, stem: str) -> Design:
    """Let new rows leave out a constant; name bare columns as statsmodels does."""
    names = design.column_names
    if not design.named:
        names = _numbered(stem, len(names) - (place is not None))
        if place is not None:
            names.insert(place, "const")
    terms: list[Term] = [() if j == place else (name,) for j, name in enumerate(names)]
    return replace(Design.of_columns(names, design.named), terms=terms)


def _concomitant(
    training: Training, design: Design
) -> tuple[Design | None, np.ndarray | None]:
    if design.terms:
        return design, training.build(design)
    if (z := training.beside.get("concomitant")) is None:
        return None, None
    names, place = training.concomitant_names, _find_constant(z)
    given = _with_own_constant(
        Design.of_columns(names or [""] * z.shape[1], bool(names)), place, "z"
    )
    refuse_infinite(z, given.column_names)
    design = replace(
        Design.of_columns(given.plain, given.named), by_position=given.column_names
    )
    varying = np.delete(z, [] if place is None else place, axis=1)
    return design.with_constant("const"), np.c_[np.ones(len(z)), varying]


def _assemble(
    training: Training,
    sides: tuple[Design, ...],
    x: np.ndarray,
    y: np.ndarray,
    raw: Iterable[Values],
    binomial: bool,
    constant_name: str,
    **fields: Any,
) -> Data:
    """Make the last checks; `x` may start with a spare constant."""
    (response, design, logit), rows, beside = sides, training.rows, training.beside
    spare = x.shape[1] - len(design.column_names)
    constant = _find_constant(x[:, spare:])
    if spare and constant is None:
        design, constant = design.with_constant(constant_name), 0
    else:
        x = x[:, spare:]
    if not design.terms:
        raise ValueError("The model has no predictors and no intercept. Add a term.")
    checks.require_distinct(design.column_names)
    checks.refuse_total_row(islice(raw, _PROBED))
    names = response.column_names
    if binomial and len(names) == 2:
        labels = rows.positions if rows.index is None else rows.index
        trials = fields["trials"] = checks.count_trials(y, names, labels)
        y, names = y[:, :1] / trials[:, None], names[:1]
    weights = checks.checked_weights(beside["weights"]) if "weights" in beside else None
    checks.require_variation(y if weights is None else y[weights > 0], names)
    checks.require_ordinary_size(y, names)
    checks.require_ordinary_size(x, design.column_names)

    groups = periods = None
    if "groups" in beside:
        fields["groups"], groups = checks.group_codes(beside["groups"])
        dummies = [
            training.coded[n].values for n, f in design.factors.items() if f.levels
        ]
        fields["group_dummies"] = checks.has_group_dummies(x, dummies, fields["groups"])
    if "time" in beside:
        periods = Calendar.of(beside["time"]).periods
        used, fields["time"] = np.unique(
            places_of(beside["time"], periods), return_inverse=True
        )
        periods = periods[used]
    membership, z = _concomitant(training, logit)
    sources = {
        n: v if isinstance(v, str | IndexLevel) else None
        for n, v in training.given.items()
    }
    named = response if response.named else None
    encoder = Encoder(
        design,
        named,
        membership,
        sources,
        groups,
        periods,
        training.calendar,
        training.past,
    )
    return Data(
        encoder=encoder,
        response_names=names,
        constant=constant,
        constant_value=1.0 if constant is None else float(x[0, constant]),
        n_given=rows.n_given,
        n_dropped=training.n_dropped,
        response_lags=design.lags_of(response.variables),
        y=y,
        x=x,
        positions=rows.positions,
        index=rows.index,
        frame=training.snapshot(design, x) if design.named else None,
        outside=training.outside(design, x),
        weights=weights,
        concomitant=z,
        offset=checks.total_offset(beside),
        **fields,
    )
