"""The coordinates in which rows are classified."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from ..engine.scaling import mean_and_sd, reciprocal
from ..runtime.memory import chunks

_ROWS_PER_FEATURE = 5
_MOST_FEATURES = 50
_COLLINEAR = 1e-4  # ratio of the correlation matrix's extreme eigenvalues
_ENTRY_LEVEL = 0.05


@dataclass(frozen=True)
class Features:
    """An affine map of the predictors."""

    mean: np.ndarray  # (p,)
    axes: np.ndarray  # (p, r)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return the features of some rows."""
        runs = chunks(*x.shape)
        return np.concatenate([(x[run] - self.mean) @ self.axes for run in runs])


def fit_features(
    x: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_clusters: int
) -> Features:
    """Return all principal components or, if many or collinear, a stepwise choice.

    Keeping them all only changes the basis, which no rule here notices.
    """
    n, p = x.shape
    mean, sd = mean_and_sd(x, weights)
    unit, root = reciprocal(sd), np.sqrt(weights / weights.sum())[:, None]
    if p > n:
        scaled = (x - mean) * unit * root
        values, vectors = np.linalg.eigh(scaled @ scaled.T)
        values, vectors = values[-_MOST_FEATURES:], vectors[:, -_MOST_FEATURES:]
        vectors = scaled.T @ vectors * reciprocal(np.sqrt(np.abs(values)))
    else:
        parts = ((x[run] - mean) * unit * root[run] for run in chunks(n, p))
        values, vectors = np.linalg.eigh(sum(part.T @ part for part in parts))
    top = values.max(initial=0.0)
    kept = np.flatnonzero(values > 1e-11 * top)[::-1][:_MOST_FEATURES]
    axes = vectors[:, kept] * unit[:, None] / np.sqrt(values[kept])
    features = Features(mean, axes)
    varying = np.count_nonzero(sd)
    few = varying <= min(n / _ROWS_PER_FEATURE, _MOST_FEATURES)
    if few and np.count_nonzero(values > _COLLINEAR * top) == varying:
        return features
    chosen = _forward_wilks(features(x), labels, weights, n_clusters)
    return Features(mean, axes[:, chosen])


def class_means(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cluster's total weight and mean."""
    inside = (labels == np.arange(n_clusters)[:, None]) * weights
    totals = inside.sum(axis=1)
    return totals, inside @ features * reciprocal(totals)[:, None]


def _forward_wilks(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_clusters: int
) -> list[int]:
    """Add the uncorrelated unit-variance scores that lower Wilks' lambda clearly."""
    n, count = scores.shape
    totals, means = class_means(scores, labels, weights, n_clusters)
    within = np.eye(count) - (means.T * totals / totals.sum()) @ means
    chosen: list[int] = []
    while len(chosen) < min(count, max(1, n // _ROWS_PER_FEATURE)):
        ratios = np.maximum(np.diag(within), 1e-12)
        ratios[chosen] = np.inf
        best, df = int(ratios.argmin()), max(1, n - n_clusters - len(chosen))
        statistic = (1 / ratios[best] - 1) * df / (n_clusters - 1)
        level = _ENTRY_LEVEL / (count - len(chosen))
        if chosen and statistic < fdtri(n_clusters - 1, df, 1 - level):
            break
        chosen.append(best)
        within = within - np.outer(within[best], within[best]) / ratios[best]
    return chosen
