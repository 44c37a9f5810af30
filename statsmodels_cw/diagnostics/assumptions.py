"""Tests of the assumptions behind least squares."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.stattools import jarque_bera

from ..models.arguments import whole_number
from ..report.tables import counted
from .autocorrelation import breusch_godfrey, durbin_watson, has_lagged_response
from .frame import NotedFrame
from .regression import Regression, as_regression
from .span import ROUNDING, Span, lengths, orthonormal

MAX_SHAPIRO_ROWS = 5_000  # SciPy's p-value is not accurate beyond
Outcome = tuple[str, float, float]  # the test's name, its statistic and its p-value


def residual_tests(results: Any, lags: int = 1) -> pd.DataFrame:
    """Test the residuals for normality, constant variance, independence and linearity.

    The tests are Shapiro-Wilk (Jarque-Bera beyond 5,000 rows), Koenker's form of
    Breusch-Pagan, two-sided Durbin-Watson, Breusch-Godfrey, and Ramsey's RESET with
    the square and the cube of the fitted values. Rows are taken in the order of the
    model's ``time`` within its ``groups``, or else as they stand.

    Parameters
    ----------
    results : results
        statsmodels' OLS or WLS results, a one-cluster fit, or ``res.clusters[k]``.
    lags : int
        The order of autocorrelation that Breusch-Godfrey tests.

    Returns
    -------
    DataFrame
        Rows ``normality``, ``constant variance``, ``autocorrelation``, ``serial
        correlation`` and ``linearity``; columns ``test``, ``statistic`` and ``pvalue``.
        A p-value that does not hold is NaN, and `notes` says why: all of them in a
        searched cluster and for PLS, PCR and ridge; Durbin-Watson's if a predictor is
        a lag of the response.

    References
    ----------
    Greene, *Econometric Analysis*, chapters on heteroscedasticity and on serial
    correlation.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> res = cw.clusterwise_ols("CO ~ .", cw.datasets.load_cigarettes(), n_clusters=1)
    >>> cw.residual_tests(res.fit()).loc["normality", "test"]
    'Shapiro-Wilk'
    """
    lags = whole_number(lags, "lags")
    fit = as_regression(results)
    fit.require_residuals()
    resid = fit.resid / fit.resid.std()
    span = Span(fit.scores / lengths(fit.scores))
    outcomes = {
        "normality": _normality(resid),
        "constant variance": _breusch_pagan(fit, resid),
        "autocorrelation": ("Durbin-Watson", *durbin_watson(fit, span)),
        "serial correlation": ("Breusch-Godfrey", *breusch_godfrey(fit, span, lags)),
        "linearity": _reset(fit, span),
    }
    table = pd.DataFrame(outcomes.values(), outcomes, ["test", "statistic", "pvalue"])
    table.index.name = "assumption"
    notes = ["A small p-value speaks against the assumption."]
    if fit.objection:
        table["pvalue"] = np.nan
        notes = [f"The p-values do not hold, and are left out: {fit.objection}."]
    elif reason := _against_durbin_watson(fit):
        table.loc["autocorrelation", "pvalue"] = np.nan
        notes.append(f"Durbin-Watson has no p-value: {reason}. Use Breusch-Godfrey.")
    order = f"Breusch-Godfrey tests {counted(lags, 'lag')}."
    if fit.time is None:
        order += " Both tests of correlation assume that the rows are in time order."
    notes.append(order)
    if table["statistic"].isna().any():
        notes.append("A blank test needs more rows, or more distinct fitted values.")
    if fit.robust:
        notes.append(
            "These tests examine the textbook's assumptions; they do not use the "
            f"fit's {fit.results.cov_type} covariance."
        )
    return NotedFrame.of(table, None, f"Tests on the Residuals: {fit.response}", notes)


def _against_durbin_watson(fit: Regression) -> str:
    if has_lagged_response(fit):
        return "a predictor is a lag of the response, which biases d towards 2"
    return "" if fit.groups is None else "its law is for one series, not for groups"


def _normality(resid: np.ndarray) -> Outcome:
    if len(resid) > MAX_SHAPIRO_ROWS:
        statistic, pvalue, _, _ = jarque_bera(resid)
        return "Jarque-Bera", statistic, pvalue
    statistic, pvalue = stats.shapiro(resid)
    return "Shapiro-Wilk", statistic, pvalue


def _breusch_pagan(fit: Regression, resid: np.ndarray) -> Outcome:
    # statsmodels' own needs a constant column and a design of full rank.
    predictors = fit.scores / fit.root_weights[:, None]
    centred = predictors - predictors.mean(axis=0)
    basis = orthonormal(centred / lengths(predictors), 1e-8)
    n, df = basis.shape
    squares = resid**2 - np.mean(resid**2)
    if not 0 < df < n - 1 or squares.std() < ROUNDING:
        return "Breusch-Pagan", np.nan, np.nan
    statistic = n * np.sum((squares @ basis) ** 2) / (squares @ squares)
    return "Breusch-Pagan", statistic, stats.chi2.sf(statistic, df)


def _reset(fit: Regression, span: Span) -> Outcome:
    fitted = np.asarray(fit.results.fittedvalues)
    # Centring changes no test, and keeps the powers of large values apart.
    centred = fitted - fitted.mean() * fit.has_constant
    reach = np.abs(centred).max()
    if reach <= ROUNDING * np.abs(fitted).max():
        return "RESET", np.nan, np.nan
    powers = (centred[:, None] / reach) ** [2, 3] * fit.root_weights[:, None]
    added = orthonormal(span.outside(powers / lengths(powers)), 1e-7)
    count = added.shape[1]
    df = len(fitted) - span.rank - count
    if not count or df < 1:
        return "RESET", np.nan, np.nan
    resid = span.outside(fit.resid)
    gain = resid @ added
    statistic = (gain @ gain / count) / (np.sum((resid - added @ gain) ** 2) / df)
    return "RESET", statistic, stats.f.sf(statistic, count, df)
