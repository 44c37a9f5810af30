"""Training data from a formula."""

from typing import Any

import numpy as np
from patsy import EvalEnvironment

from .assembly import assemble, snapshot
from .columns import find_constant
from .concomitant import Concomitant
from .data import Data
from .factor import Factor
from .learning import Learner
from .matrix import Recipe
from .rows import Rows
from .scope import Scope
from .shared import shared_terms, with_shared
from .syntax import Symbol, Terms, expand, parse, symbols_of
from .table import as_table
from .training import TrainingRows
from .values import is_numeric, refuse_numbers_as_text, tidy


def from_formula(
    formula: str,
    data: Any,
    *,
    env: EvalEnvironment,
    subset: Any = None,
    missing: str = "drop",
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    offset: Any = None,
    exposure: Any = None,
    binomial: bool = False,
    shared: Any = None,
    concomitant: Any = None,
    ensure_constant: bool = False,
) -> Data:
    """Build checked training data from a formula.

    Parameters
    ----------
    formula : str
        A patsy formula. ``.`` is every column but the responses and those named
        as `weights` or `groups`; backticks quote an awkward name.
    data : DataFrame or dict
        The variables. It is never changed.
    env : patsy.EvalEnvironment
        Where other names are found; see `capture_environment`.
    subset : array_like, optional
        A mask, or labels of the index.
    missing : {"drop", "raise"}
        What to do with a row that lacks a value.
    weights, groups : str or array_like, optional
        A column name, or a value for each row.
    concomitant : str or array_like, optional
        A one-sided formula, or a matrix with a row for each row.
    ensure_constant : bool
        Whether to add an intercept if no column is constant.

    Returns
    -------
    Data
    """
    left, right = parse(formula)
    table = as_table(data)
    scope = Scope(table, env)
    responses = expand(left, table.names, [], intercept=False) if left else []
    if not responses:
        raise ValueError(f"The formula {formula!r} has no response. Write 'y ~ x'.")
    given = {"weights": weights, "groups": groups, "time": time}
    given |= {"offset": offset, "exposure": exposure}
    taken = {name for name in given.values() if isinstance(name, str)}
    taken.update(*map(scope.inputs, symbols_of(responses)))
    dot = [name for name in table.names if name not in taken]
    terms = expand(right, table.names, dot, intercept=True)
    if isinstance(shared, str):
        known = set(map(frozenset, terms))
        terms += [
            t
            for t in shared_terms(shared, table.names, dot)
            if frozenset(t) not in known
        ]

    rows = Rows.every(len(table.frame), table.frame.index).select(subset)
    training = TrainingRows(rows, table, missing, given)
    membership = Concomitant(concomitant, training, table, dot)
    _refuse_leak(responses, [*terms, *membership.terms], groups, scope)
    learner = Learner([responses, terms, membership.terms], scope, training)
    response = _response(responses, learner, binomial)
    recipe = learner.recipe(terms)
    x = learner.build(recipe)
    constant = find_constant(x.T)
    added = ensure_constant and constant is None
    if added:
        del x  # so that two matrices never exist at once
        recipe.add_intercept()
        x, constant = learner.build(recipe), 0

    qualitative = {s for s, f in recipe.factors.items() if f.levels is not None}
    plain = [
        n if recipe.terms.get(n) == (Symbol(n),) else "" for n in recipe.column_names
    ]
    found = assemble(
        training,
        recipe,
        membership,
        learner,
        binomial,
        y=learner.build(response),
        x=x,
        response_names=response.column_names,
        terms=dict(recipe.slices),
        constant=constant,
        constant_added=added,
        frame=snapshot(table, training.rows, x, plain),
        formula=formula,
        term_factors={
            name: frozenset([symbol.name for symbol in term])
            for name, term in recipe.terms.items()
        },
        qualitative_terms=frozenset(
            name
            for name, term in recipe.terms.items()
            if not qualitative.isdisjoint(term)
        ),
        outside={name: _own(name, learner, recipe, x) for name in learner.outside},
    )
    return found if shared is None else with_shared(found, shared, dot)


def _refuse_leak(responses: Terms, others: Terms, groups: Any, scope: Scope) -> None:
    used = {name for symbol in symbols_of(others) for name in scope.inputs(symbol)}
    if isinstance(groups, str):
        used.add(groups)
    for names in map(scope.inputs, symbols_of(responses)):
        # A response made of several columns, such as a ratio, may share some of them.
        if len(names) == 1 and names[0] in used:
            raise ValueError(
                f"The response {names[0]!r} is also a predictor, a concomitant "
                "variable or the groups, so predicting it would need it. Leave it out "
                "there."
            )


def _response(terms: Terms, learner: Learner, binomial: bool) -> Recipe:
    for symbol in symbols_of(terms):
        outcome = learner.outcome(symbol)
        if binomial and tidy(outcome.values).dtype == bool:
            return Recipe(
                [(symbol,)],
                {symbol: Factor(symbol.name, learner.expressions.get(symbol))},
                {},
                learner.variables,
            )
        if outcome.declared_qualitative or not is_numeric(outcome.values):
            refuse_numbers_as_text(outcome.values, symbol.name)
            raise ValueError(
                f"The response {symbol.name!r} is text or qualitative (such as "
                f"{str(outcome.values[0])!r}), but regression needs numbers. Choose a "
                "numeric response, or convert this one."
            )
    return learner.recipe(terms)


def _own(name: str, learner: Learner, recipe: Recipe, x: np.ndarray) -> Any:
    """Keep a variable that is not in the frame, without copying a matrix again."""
    if learner.values[name].ndim == 2 and recipe.terms.get(name) == (Symbol(name),):
        return x[:, recipe.slices[name]]
    return learner.kept(name).copy()
