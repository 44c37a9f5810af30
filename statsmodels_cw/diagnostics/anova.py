"""The analysis of variance of a regression."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..results import InvalidStatisticError
from ..results.layout import check_alpha
from .block import joint_test
from .frame import HandTable
from .regression import EXACT, Regression, as_regression
from .span import orthonormal


def anova_table(results: Any, alpha: float = 0.05) -> pd.DataFrame:
    """Split the response's sum of squares, and test all the slopes together.

    Parameters
    ----------
    results : results
        statsmodels' OLS or WLS results, a one-cluster fit, or ``res.clusters[k]``.
    alpha : float
        The level of the critical value.

    Returns
    -------
    DataFrame
        Rows ``Explained``, ``Residual`` and ``Total``; columns ``sum_sq``, ``df``,
        ``mean_sq``, ``F``, ``F_critical``, ``pvalue``, ``rsquared``,
        ``rsquared_adj`` and ``sigma``. Its `notes` say how F was obtained, or why it
        is NaN, as for PLS, PCR and ridge.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> res = cw.clusterwise_ols("CO ~ .", cw.datasets.load_cigarettes(), n_clusters=1)
    >>> print(cw.anova_table(res.fit()).loc["Explained", "F"].round(4))
    95.8585
    """
    check_alpha(alpha)
    fit = as_regression(results)
    total, ssr = np.sum(fit.deviations(fit.y) ** 2), fit.results.ssr
    if total <= EXACT * np.sum((fit.y * fit.root_weights) ** 2):
        raise ValueError(
            f"The response {fit.response!r} is constant on these rows: there is no "
            "variance to analyse."
        )
    df_total, df_resid = len(fit.rows) - fit.has_constant, fit.results.df_resid
    df = np.array([df_total - df_resid, df_resid, df_total], float)
    squares = np.array([total - ssr if df[0] > 0 else 0, ssr, total])
    means = squares / np.where(df > 0, df, np.nan)

    notes = [f"F_critical is at the {100 * alpha:g}% level.", *fit.inference_notes]
    with np.errstate(divide="ignore"):
        statistic, df_test = means[0] / means[1], list(df[:2])
    if not fit.least_squares:
        statistic = np.nan
        notes = [
            "F is left out: it holds for least squares only. cross_validate tells "
            "whether this fit predicts."
        ]
    elif fit.inference_notes and df[0] > 0:
        try:
            statistic, *df_test = joint_test(fit, _slopes(fit))
            notes.append(
                "F is the Wald statistic on {:g} and {:g} degrees of freedom, not the "
                "ratio of the mean squares.".format(*df_test)
            )
        except InvalidStatisticError as reason:
            statistic = np.nan
            notes.append(f"F is left out. {reason}")
    if fit.searched:
        notes.append("R-squared is too high: the rows were chosen to fit well.")
    if fit.shrinks or fit.soft:
        notes.append("The fit is not a projection: Explained is Total less Residual.")
    if not fit.has_constant:
        notes.append("There is no constant, so sums of squares are taken about zero.")

    overall = {
        "F": statistic,
        "F_critical": np.nan if np.isnan(statistic) else stats.f.isf(alpha, *df_test),
        "pvalue": stats.f.sf(statistic, *df_test),
        "rsquared": squares[0] / total,
        "rsquared_adj": 1 - means[1] / means[2],
    }
    columns: dict[str, Any] = {"sum_sq": squares, "df": df, "mean_sq": means}
    columns |= {name: [value, np.nan, np.nan] for name, value in overall.items()}
    columns["sigma"] = [np.nan, np.sqrt(means[1]), np.nan]
    index = pd.Index(["Explained", "Residual", "Total"], name="source")
    return HandTable.of(columns, index, f"Analysis of Variance: {fit.response}", notes)


def _slopes(fit: Regression) -> np.ndarray:
    """Return the constraints for a flat fit, whichever columns give the constant."""
    axes = orthonormal((fit.deviations(fit.x) / fit.column_lengths).T)
    return axes.T * fit.column_lengths
