"""Training data from arrays, Series and data frames."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from patsy import EvalEnvironment

from .assembly import assemble, snapshot
from .columns import Numbers, learn_columns
from .concomitant import Concomitant
from .data import Data
from .environment import capture_environment
from .learning import Learner
from .rows import Rows
from .scope import Scope
from .table import as_table
from .training import TrainingRows
from .values import refuse_infinite

_PANDAS = (pd.Series, pd.DataFrame)


def from_arrays(
    endog: Any,
    exog: Any,
    *,
    missing: str = "raise",
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    offset: Any = None,
    exposure: Any = None,
    binomial: bool = False,
    concomitant: Any = None,
    ensure_constant: bool = False,
    env: EvalEnvironment | None = None,
) -> Data:
    """Build checked training data from responses and predictors.

    Parameters
    ----------
    endog, exog : array_like
        Responses and predictors, a row for each observation. Two pandas objects
        are matched by index, in the order of `exog`.
    missing : {"raise", "drop"}
        What to do with a row that lacks a value.
    weights, groups : str or array_like, optional
        A value for each row, or the name of a column of `exog`, which is then
        not a predictor.
    concomitant : str or array_like, optional
        A one-sided formula on the columns of `exog`, or a matrix.
    ensure_constant : bool
        Whether to put a ``const`` column first if no column is constant.
    env : patsy.EvalEnvironment, optional
        Where a `concomitant` formula finds the caller's functions.

    Returns
    -------
    Data
    """
    if isinstance(endog, str):
        raise TypeError(
            f"endog is the text {endog!r}. For a formula, use from_formula."
        )
    if isinstance(exog, pd.Series) and exog.name is not None:
        exog = exog.to_frame()
    labelled = isinstance(exog, pd.DataFrame | Mapping) or hasattr(exog, "to_pandas")
    table = as_table(exog) if labelled else None
    given = {"weights": weights, "groups": groups, "time": time}
    given |= {"offset": offset, "exposure": exposure}
    taken = {name for name in given.values() if isinstance(name, str)}
    names = [name for name in table.names if name not in taken] if table else []
    predictors = Numbers(table.only(names) if table else exog, "exog")

    indexed = (exog, endog, table and table.frame)
    index = next((given.index for given in indexed if isinstance(given, _PANDAS)), None)
    if (count := len(endog) if hasattr(endog, "__len__") else 0) != predictors.n_rows:
        raise ValueError(
            f"endog has {count:,} rows and exog has {predictors.n_rows:,}. Give both "
            "one row for each observation."
        )
    rows = Rows.every(predictors.n_rows, index)
    cure = "Regression needs a numeric response."
    if isinstance(getattr(endog, "dtype", None), pd.CategoricalDtype):
        raise ValueError(f"The response (endog) is qualitative. {cure}")
    responses = Numbers(rows.pair(endog, "endog"), "endog", cure)
    width = len(responses.columns)
    response_names = responses.names or (
        ["y"] if width == 1 else [f"y{number}" for number in range(1, width + 1)]
    )

    training = TrainingRows(rows, table, missing, given)
    membership = Concomitant(concomitant, training, table, names)
    training.drop_incomplete(responses.variables() | predictors.variables())
    learner = None
    if table and membership.terms:
        scope = Scope(table, capture_environment(env or {}))
        learner = Learner([membership.terms], scope, training)
    y = responses.copy(training.rows)
    refuse_infinite(y, response_names)
    columns, x = learn_columns(
        predictors, training.rows, ensure_constant=ensure_constant
    )
    varying = set(columns.varying)
    return assemble(
        training,
        columns,
        membership,
        learner,
        binomial,
        y=y,
        x=x,
        response_names=response_names,
        terms={name: slice(i, i + 1) for i, name in enumerate(columns.column_names)},
        constant=columns.constant[0] if columns.constant else None,
        constant_added=columns.constant_added,
        frame=snapshot(table, training.rows, x, columns.column_names)
        if table
        else None,
        term_factors={
            name: frozenset([name] if name in varying else [])
            for name in columns.column_names
        },
    )
