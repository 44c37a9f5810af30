"""Predictions with intervals for their means and for new observations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

Bounds = tuple[np.ndarray, np.ndarray]  # lower and upper, each (m, q)


@dataclass(frozen=True)
class Intervals:
    """Predictions (m, q), their standard errors, and their bounds at any alpha."""

    mean: np.ndarray
    se: np.ndarray
    for_mean: Callable[[float], Bounds]
    for_observation: Callable[[float], Bounds]


def normal_theory(
    mean: np.ndarray, se: np.ndarray, variance: np.ndarray, df: float
) -> Intervals:
    """Return the textbook's t intervals, for new errors of the given variance."""
    spread = np.sqrt(se**2 + variance)
    return Intervals(
        mean,
        se,
        lambda alpha: _around(mean, stats.t.isf(alpha / 2, df) * se),
        lambda alpha: _around(mean, stats.t.isf(alpha / 2, df) * spread),
    )


def calibrated(
    mean: np.ndarray,
    se: np.ndarray,
    df: float,
    half_width: Callable[[float], np.ndarray],
) -> Intervals:
    """Return intervals whose half-width for an observation comes from held-out rows.

    Held-out errors include the usual error of the mean, taken as up to a quarter
    of their variance. Far from the data the mean is less sure, and the rest is added.
    """

    def margin(alpha: float) -> np.ndarray:
        return stats.t.isf(alpha / 2, df) * se

    def for_observation(alpha: float) -> Bounds:
        half = half_width(alpha)
        excess = np.maximum(margin(alpha) ** 2 - half**2 / 4, 0.0)
        return _around(mean, np.sqrt(half**2 + excess))

    return Intervals(mean, se, lambda a: _around(mean, margin(a)), for_observation)


def _around(centre: np.ndarray, margin: np.ndarray) -> Bounds:
    return centre - margin, centre + margin
