"""Prediction intervals from the errors on held-out rows."""

import numpy as np
from scipy import stats

from ..engine.sample import Sample
from .folds import OutOfFold


def error_multiple(held_out: OutOfFold, alpha: float) -> np.ndarray:
    """Return, by response, the multiple of a row's spread that covers 1 - `alpha`."""
    scores = held_out.scores
    n = len(scores)
    position = (n + 1) * (1 - alpha)
    if position <= n:  # a new error falls below the j-th of n with chance j / (n + 1)
        return np.quantile(scores, max(position - 1, 0) / max(n - 1, 1), axis=0)
    # Too few rows to see that far into the tail: extend it as a heavy one would go.
    tail = stats.t(4)
    return scores[-1] * tail.isf(alpha / 2) / tail.isf(0.5 / (n + 1))


def jackknife_se(held_out: OutOfFold, rows: Sample, method: str) -> np.ndarray:
    """Return the standard error of predictions, from how the folds' models differ."""
    values = np.stack([p.predict(rows, method) for p in held_out.predictors])
    return np.sqrt((len(values) - 1) * values.var(axis=0))
