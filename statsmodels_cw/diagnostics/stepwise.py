"""Stepwise selection of a regression's terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import design
from ..design.messages import listing
from ..report.tables import Displayed, Report, counted
from ..results import InvalidStatisticError
from .chosen import fit_columns, fit_terms, term_columns
from .frame import NotedFrame
from .path import Candidates, Rule, Step
from .regression import Regression, as_regression
from .terms import factors


@dataclass(frozen=True, repr=False)
class Stepwise(Displayed):
    """The outcome of stepwise selection.

    Attributes
    ----------
    terms : list of str
        The terms kept, with the intercept.
    history : DataFrame
        The start and each step: ``action``, ``term``, its ``df``, partial ``F``
        and ``pvalue``, then the model's ``df_resid``, ``ssr``, ``aic`` and ``bic``.
    """

    terms: list[str]
    history: NotedFrame
    _results: Any

    @property
    def results(self) -> Any:
        """The chosen model, as statsmodels' results."""
        if self._results is None:
            raise InvalidStatisticError(
                "statsmodels' tests would not hold on this cluster's rows, which were "
                "chosen to fit well. Fit the clusterwise model again with `terms`."
            )
        return self._results

    def summary(self) -> Report:
        """Return the terms kept, and the steps."""
        report = self.history.summary(max_rows=None)
        report.headline = f"Terms kept: {listing(self.terms, 40) or 'none'}."
        return report


def stepwise(
    formula: Any,
    data: Any = None,
    direction: str = "both",
    criterion: str = "aic",
    *,
    alpha_enter: float = 0.05,
    alpha_remove: float = 0.10,
    subset: Any = None,
    weights: Any = None,
    missing: str = "drop",
    eval_env: Any = 0,
) -> Stepwise:
    """Choose a least-squares model's terms, one step at a time.

    Terms move whole, an interaction is in the model only with its main effects,
    and every model uses the rows that are complete for the whole formula.

    Parameters
    ----------
    formula : str or results
        The largest model. A least-squares fit or cluster can stand for `formula`
        and `data`; the chosen model is then fitted to its columns, with no formula.
    data : DataFrame or dict
        The variables.
    direction : {"both", "forward", "backward"}
        ``"forward"`` starts from the intercept, the others from the largest model.
    criterion : {"aic", "bic", "f"}
        What each step improves; ``"f"`` is the partial F test.
    alpha_enter, alpha_remove : float
        With ``"f"``, a term enters below the first p-value and leaves above the
        second.
    subset, weights, missing, eval_env
        As in `ClusterwiseOLS.from_formula`.

    Returns
    -------
    Stepwise
        With `results`, `history` and `terms`.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> cw.stepwise("CO ~ .", cw.datasets.load_cigarettes()).terms
    ['Intercept', 'TAR']
    """
    rule = Rule(
        _one_of("direction", direction, ["both", "forward", "backward"]),
        _one_of("criterion", criterion, ["aic", "bic", "f"]),
        alpha_enter,
        alpha_remove,
    )
    if not (0 < alpha_enter < 1 and 0 < alpha_remove < 1) or (
        rule.direction == "both" and alpha_enter > alpha_remove
    ):
        raise ValueError(
            f"alpha_enter={alpha_enter!r} and alpha_remove={alpha_remove!r} must be "
            "between 0 and 1, and in both directions the first cannot be the larger."
        )
    if isinstance(formula, str):
        options = {"subset": subset, "weights": weights, "missing": missing}
        env = design.capture_environment(eval_env)
        return _from_data(design.from_formula(formula, data, env=env, **options), rule)
    fit = as_regression(formula)
    if any(given is not None for given in (data, subset, weights)):
        raise TypeError("A fit has its own rows: give no data, subset or weights.")
    return _from_fit(fit, rule)


def _one_of(name: str, value: Any, allowed: list[str]) -> str:
    if str(value).lower() not in allowed:
        raise ValueError(f"{name}={value!r} must be one of {listing(allowed)}.")
    return value.lower()


def _from_data(data: design.Data, rule: Rule) -> Stepwise:
    if len(data.response_names) > 1:
        raise ValueError(
            f"stepwise takes one response, not {listing(data.response_names)}."
        )
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    if not weights.all():
        raise ValueError(
            "statsmodels counts rows of weight zero in the degrees of freedom. Leave "
            "them out with subset=."
        )
    columns = {term: term_columns(data, term) for term in data.terms}
    movable = {term: own for term, own in data.term_factors.items() if own}
    candidates = Candidates(columns, data.y[:, 0], np.sqrt(weights), movable)
    terms, steps = _walk(candidates, rule)
    history = _history(steps, weights, rule, data.response_names[0])
    if data.n_dropped:
        history.notes.append(f"{counted(data.n_dropped, 'incomplete row')} left out.")
    return Stepwise(terms, history, fit_terms(data, terms))


def _from_fit(fit: Regression, rule: Rule) -> Stepwise:
    if not fit.least_squares or fit.robust:
        raise InvalidStatisticError(
            "stepwise compares least-squares fits by their residual variance, so it "
            "takes no PLS, PCR, ridge or robust covariance. Pass a formula and data."
        )
    if fit.searched and rule.criterion == "f":
        raise InvalidStatisticError(
            f"The partial F test does not hold: {fit.objection}. Use block_test, or "
            "criterion='bic' as a description."
        )
    columns = {term: fit.x[:, run] for term, run in fit.terms.items()}
    movable = {
        term: factors(term)
        for term, run in fit.terms.items()
        if not fit.makes_constant[run].any()
    }
    terms, steps = _walk(Candidates(columns, fit.y, fit.root_weights, movable), rule)
    weights = fit.root_weights**2
    history = _history(steps, weights, rule, fit.response)
    if fit.searched:
        history["pvalue"] = np.nan
        history.notes[0] = (
            f"The steps only describe, and have no p-values: {fit.objection}, with "
            "every term in the model."
        )
        return Stepwise(terms, history, None)
    kept = np.r_[tuple(fit.terms[term] for term in terms)]
    endog = pd.Series(fit.y, fit.rows, name=fit.response, copy=True)
    exog = pd.DataFrame(fit.x, fit.rows, fit.names).iloc[:, kept].copy()
    return Stepwise(terms, history, fit_columns(endog, exog, weights))


def _walk(candidates: Candidates, rule: Rule) -> tuple[list[str], list[Step]]:
    terms, steps = candidates.walk(rule)
    if not terms:
        raise ValueError(
            "No term is worth keeping, and without an intercept that leaves nothing "
            "to fit. Give the model an intercept."
        )
    return terms, steps


def _history(
    steps: list[Step], weights: np.ndarray, rule: Rule, response: str
) -> NotedFrame:
    table, n = pd.DataFrame(steps).rename_axis("step"), len(weights)
    rank, ssr = table.pop("rank"), table.pop("ssr")
    deviance = n * (np.log(2 * np.pi * ssr / n) + 1) - np.log(weights).sum()
    table = table.assign(
        df_resid=n - rank,
        ssr=ssr,
        aic=deviance + 2 * rank,
        bic=deviance + np.log(n) * rank,
    )
    title = f"Stepwise Selection by {rule.criterion.upper()}: {response}"
    notes = [
        "The same rows chose the terms, so these p-values and those of the final "
        "model are too small.",
        f"Every model uses the same {counted(n, 'row')}.",
    ]
    return NotedFrame.of(table, None, title, notes)
