"""Each coefficient's test, interval, standardised value and variance inflation."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..design.messages import listing
from ..results.layout import check_alpha
from .frame import HandTable
from .regression import as_regression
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
        and ``vif``. Its `notes` say where the standard errors come from.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> res = cw.clusterwise_ols("CO ~ .", cw.datasets.load_cigarettes(), n_clusters=1)
    >>> print(cw.coefficient_tests(res.fit()).loc["TAR", "t"].round(4))
    4.5405
    """
    check_alpha(alpha)
    fit = as_regression(results)
    results = fit.results
    notes = [
        f"The tests are two-sided, at the {100 * alpha:g}% level; the intervals cover "
        f"{100 * (1 - alpha):g}%."
    ]
    notes += fit.inference_notes
    law = stats.t(getattr(results, "df_resid_inference", results.df_resid))
    if not results.use_t:
        law = stats.norm()
        notes.append("As in the fit (use_t=False), t is referred to the normal law.")

    estimate = np.asarray(results.params)
    errors = np.full(len(estimate), np.nan)
    if results.df_resid > 0:
        errors[fit.estimable] = np.asarray(results.bse)[fit.estimable]
    else:
        notes.append("There is no test: no residual degree of freedom is left.")
    with np.errstate(divide="ignore", invalid="ignore"):
        t = estimate / errors
    critical = np.where(np.isnan(errors), np.nan, law.isf(alpha / 2))

    spread = np.linalg.norm(fit.deviations(fit.x), axis=0)
    spread[fit.makes_constant | ~fit.estimable] = np.nan
    if lost := [n for n, ok in zip(fit.names, fit.estimable, strict=True) if not ok]:
        notes.append(
            f"These rows cannot determine {listing(lost)}: each is constant, or a "
            "combination of other columns."
        )
    if not fit.least_squares:
        notes.append("vif is this estimator's own, and can be below one.")
    if not fit.has_constant:
        notes.append("There is no constant, so standardized and vif are not centred.")
    columns = {
        "estimate": estimate,
        "std_err": errors,
        "t": t,
        "t_critical": critical,
        "pvalue": 2 * law.sf(np.abs(t)),
        "ci_lower": estimate - critical * errors,
        "ci_upper": estimate + critical * errors,
        "standardized": estimate * spread / lengths(fit.deviations(fit.y)),
        "vif": (fit.unit_errors * spread) ** 2,
    }
    index = pd.Index(fit.names, name="term")
    return HandTable.of(columns, index, f"Coefficients: {fit.response}", notes)
