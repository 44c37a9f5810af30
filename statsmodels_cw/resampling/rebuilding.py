"""Data without more clusters: a fit's values plus its shuffled residuals."""

import numpy as np
from scipy.optimize import isotonic_regression

from ..engine.method import Fit
from ..engine.sample import Sample

_MANY_PEAKS = 1.4  # times 1 / sqrt(n): a gap from every one-peaked distribution
_FEW_GROUPS = 50  # too few to show the shape of their effects' distribution
_FEW_VALUES = 12  # a response with no more has peaks that are no sign of clusters


def one_peaked(errors: np.ndarray) -> np.ndarray:
    """Return the errors, with the gaps filled in if they clearly have several peaks.

    Parallel regressions leave such residuals; merely permuted, these would rebuild
    the very clusters in question.
    """
    n, order = len(errors), np.argsort(errors)
    if n < 3:
        return errors
    values = errors[order]
    gaps, ranks = np.diff(values), np.arange(n)
    least, filled = np.inf, values
    for peak in np.linspace(0, n - 1, 9).astype(int):
        # Under one peak, the gaps between sorted values narrow and then widen.
        sides = [(gaps[:peak], False), (gaps[peak:], True)]
        even = [isotonic_regression(g, increasing=up).x for g, up in sides if len(g)]
        candidate = values[0] + np.r_[0, np.concatenate(even).cumsum()]
        distance = np.abs(np.interp(values, candidate, ranks) - ranks).max()
        if distance < least:
            least, filled = distance, candidate
    if least < _MANY_PEAKS * np.sqrt(n):
        return errors
    return (filled - filled.mean())[np.argsort(order)]


def _shuffled(
    values: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    result = np.empty_like(values)
    order = np.argsort(strata + rng.random(len(strata)))
    result[np.argsort(strata, kind="stable")] = values[order]
    return result


class Rebuilder:
    """Splits the residuals into an effect for each unit and, in groups, a remainder.

    Effects are shuffled inside their cluster and remainders inside their group, so
    groups that merely differ in level, each by its own amount, make no clusters.
    """

    def __init__(self, sample: Sample, fit: Fit) -> None:
        self._fitted, self._root = fit.fitted(sample.x), np.sqrt(sample.w)[:, None]
        self._units, sizes = sample.units, np.bincount(fit.labels)
        df = np.array([max(cluster.df_resid, 1) for cluster in fit.clusters])
        errors = (sample.y - self._fitted) * self._root
        errors *= np.sqrt(sizes / df)[fit.labels, None]
        totals = np.column_stack([np.bincount(self._units, e) for e in errors.T])
        self._effects = totals / np.bincount(self._units)[:, None]
        self._rest = (
            None if sample.groups is None else errors - self._effects[self._units]
        )
        self._labels = fit.labels[np.unique(self._units, return_index=True)[1]]
        if errors.shape[1] == 1 and len(np.unique(sample.y)) > _FEW_VALUES:
            for k in range(len(sizes)):
                inside = self._labels == k
                self._effects[inside, 0] = one_peaked(self._effects[inside, 0])

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Return one rebuilt response, (n, q)."""
        effects = _shuffled(self._effects, self._labels, rng)
        if self._rest is None:
            return self._fitted + effects / self._root
        if len(effects) < _FEW_GROUPS:  # normal effects, with each cluster's covariance
            together = self._labels[:, None] == self._labels
            mixing = rng.normal(size=together.shape) * together
            effects = mixing @ effects / np.sqrt(together.sum(axis=1, keepdims=True))
        errors = effects[self._units] + _shuffled(self._rest, self._units, rng)
        return self._fitted + errors / self._root
