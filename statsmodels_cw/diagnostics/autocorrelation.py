"""Tests for autocorrelated errors."""

import numpy as np
from scipy import stats
from statsmodels.stats import stattools

from .regression import Regression
from .span import Span, lengths, orthonormal

_MAX_LAG, _ROWS_COMPARED = 12, 500


def time_order(fit: Regression) -> np.ndarray:
    """Return the rows' positions by group, then by time, else as they stand."""
    keys = [key for key in (fit.time, fit.groups) if key is not None]
    return np.lexsort([np.arange(len(fit.rows)), *keys])


def has_lagged_response(fit: Regression) -> bool:
    """Return whether a predictor is an earlier response, even if made by hand."""
    if fit.response_lags:
        return True
    rows = time_order(fit)[:_ROWS_COMPARED]
    x, y = fit.x[rows], fit.y[rows, None]
    return _follows(x, y) or _follows(x[::-1], y[::-1])  # newest first


def _follows(x: np.ndarray, y: np.ndarray) -> bool:
    """Return whether a column repeats earlier values of y, but where gaps break it."""
    # The change in a series is often regressed on its earlier level.
    x = np.hstack([x, np.diff(x, axis=0, prepend=np.nan)])
    by_chance = np.sum((np.unique(y, return_counts=True)[1] / len(y)) ** 2)
    for k in range(1, min(_MAX_LAG, len(y) // 2) + 1):
        equal = np.isclose(x[k:], y[:-k], rtol=0, atol=1e-6 * y.std())
        if equal.mean(axis=0).max() > (1 + by_chance) / 2:
            return True
    return False


def durbin_watson(fit: Regression, span: Span) -> tuple[float, float]:
    """Return d, and its p-value from the beta law of its exact mean and variance."""
    order = time_order(fit)
    basis, statistic = span.basis[order], stattools.durbin_watson(fit.resid[order])
    n, df = len(basis), len(basis) - basis.shape[1]
    if df < 2:
        return statistic, np.nan
    # d = e'Ae / e'e, with A = D'D for the differences D; M makes residuals.
    steps = np.diff(basis, axis=0)
    bends = np.diff(steps, axis=0, prepend=0, append=0)
    trace = 2 * (n - 1) - np.sum(steps**2)  # of MA
    trace_of_square = 6 * n - 8 - 2 * np.sum(bends**2) + np.sum((steps.T @ steps) ** 2)
    mean = trace / df
    variance = 2 * (trace_of_square - trace * mean) / (df * (df + 2))
    size = mean * (4 - mean) / variance - 1
    law = stats.beta(size * mean / 4, size * (1 - mean / 4), scale=4)
    return statistic, 2 * min(law.cdf(statistic), law.sf(statistic))


def breusch_godfrey(fit: Regression, span: Span, lags: int) -> tuple[float, float]:
    """Return n R² of the residuals on the predictors and their own lags, and p.

    A lag before the first row, or the first of a group, is zero.
    """
    order, resid = time_order(fit), fit.resid
    groups = np.zeros(len(order)) if fit.groups is None else fit.groups
    if lags >= len(order) - span.rank:
        return np.nan, np.nan
    lagged = np.zeros((len(order), lags))
    for k in range(1, lags + 1):
        later, earlier = order[k:], order[:-k]
        lagged[later, k - 1] = resid[earlier] * (groups[later] == groups[earlier])
    added = orthonormal(span.outside(lagged / lengths(lagged)), 1e-7)
    if not added.shape[1]:
        return np.nan, np.nan
    statistic = len(order) * np.sum((resid @ added) ** 2) / (resid @ resid)
    return statistic, stats.chi2.sf(statistic, added.shape[1])
