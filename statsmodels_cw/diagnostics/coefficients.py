"""Each coefficient's test, interval, standardised value and variance inflation."""

from typing import Any

import numpy as np
import pandas as pd

from ..design.messages import listing
from ..results.layout import check_alpha
from .frame import HandTable
from .regression import Regression, as_equation
from .span import lengths


def coefficient_tests(results: Any, alpha: float = 0.05) -> pd.DataFrame:
    """Test each coefficient against zero.

    Parameters
    ----------
    results : results
        statsmodels' OLS or WLS results, a one-cluster fit, or ``res.clusters[k]``.
    alpha : float
        The level of the critical value; intervals cover ``1 - alpha``.

    Returns
    -------
    DataFrame
        A row for each coefficient; columns ``estimate``, ``std_err``, ``t``,
        ``t_critical``, ``pvalue``, ``ci_lower``, ``ci_upper``, ``standardized``
        and ``vif``; the last two only for a linear regression on rows of its own. Its
        `notes` say where the standard errors come from.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> res = cw.clusterwise_ols("CO ~ .", cw.datasets.load_cigarettes(), n_clusters=1)
    >>> print(cw.coefficient_tests(res.fit()).loc["TAR", "t"].round(4))
    4.5405
    """
    check_alpha(alpha)
    fit = as_equation(results)
    results = fit.results
    notes = [
        f"The tests are two-sided, at the {100 * alpha:g}% level; the intervals cover "
        f"{100 * (1 - alpha):g}%."
    ]
    notes += fit.inference_notes
    if not results.use_t:
        notes.append("As in the fit (use_t=False), t is referred to the normal law.")
    if lost := [n for n, ok in zip(fit.names, fit.estimable, strict=True) if not ok]:
        notes.append(
            f"These rows cannot determine {listing(lost)}: each is constant, or a "
            "combination of other columns."
        )

    estimate = np.asarray(results.params)
    tests = np.full((len(estimate), 4), np.nan)
    if isinstance(fit, Regression) and results.df_resid <= 0:
        notes.append("There is no test: no residual degree of freedom is left.")
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            found = results.bse, results.pvalues, results.conf_int(alpha)
        tests[fit.estimable] = np.column_stack(found)[fit.estimable]
    errors, pvalues, lower, upper = tests.T
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = {
            "estimate": estimate,
            "std_err": errors,
            "t": estimate / errors,
            "t_critical": (upper - lower) / (2 * errors),
            "pvalue": pvalues,
            "ci_lower": lower,
            "ci_upper": upper,
        }
    if isinstance(fit, Regression):
        columns |= _scaled_columns(fit)
        if not fit.least_squares:
            notes.append("vif is this estimator's own, and can be below one.")
        if not fit.has_constant:
            notes.append("With no constant, standardized and vif are not centred.")
    index = pd.Index(fit.names, name="term")
    return HandTable.of(columns, index, f"Coefficients: {fit.response}", notes)


def _scaled_columns(fit: Regression) -> dict[str, np.ndarray]:
    """Return the standardised coefficients and the variance inflation factors."""
    spread = np.linalg.norm(fit.deviations(fit.x), axis=0)
    spread[fit.makes_constant | ~fit.estimable] = np.nan
    estimate = np.asarray(fit.results.params)
    return {
        "standardized": estimate * spread / lengths(fit.deviations(fit.y)),
        "vif": (fit.unit_errors * spread) ** 2,
    }
