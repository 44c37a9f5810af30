"""Data without more clusters: a fit's values plus its shuffled residuals."""

from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import fdtrc

from ..engine.method import Fit
from ..engine.sample import Sample
from ..engine.scaling import reciprocal

_MANY_PEAKS = 1.4  # times 1 / sqrt(n): a gap from every one-peaked distribution
_SMALL_PEAK = 2.1  # the same for any stretch of m values, times 1 / sqrt(m)
_FEW_GROUPS = 50  # too few to show the shape of their effects' distribution
_TREND_LEVEL = 0.01  # of the test for a trend in the errors' size
_LEAST_SPREAD = 0.15  # of the mean one


def unrounded(sample: Sample, rng: np.random.Generator) -> Sample:
    """Spread a response with many ties over its rounding step.

    Whole numbers lie on parallel planes, which are no sign of clusters.
    """
    y = sample.y.copy()
    for column in y.T:
        values = np.unique(column)
        if 1 < len(values) < 0.8 * len(column):
            column += np.median(np.diff(values)) * rng.uniform(-0.5, 0.5, len(column))
    return replace(sample, y=y)


def one_peaked(errors: np.ndarray) -> np.ndarray | None:
    """Return the errors with their gaps filled in; None unless they have clear peaks.

    Parallel regressions leave such residuals; merely permuted, these would rebuild
    the very clusters in question.
    """
    n, order = len(errors), np.argsort(errors)
    if n < 3:
        return None
    values = errors[order]
    gaps, ranks = np.diff(values), np.arange(n)
    least, filled = np.inf, values
    for peak in np.linspace(0, n - 1, 9).astype(int):
        # Under one peak, the gaps between sorted values narrow and then widen.
        sides = [(gaps[:peak], False), (gaps[peak:], True)]
        fits = [isotonic_regression(g, increasing=up) for g, up in sides if len(g)]
        even = np.concatenate([fit.x for fit in fits])
        candidate = values[0] + np.r_[0, even.cumsum()]
        shifts = np.abs(np.interp(values, candidate, ranks) - ranks)[1:]
        sizes = np.concatenate([np.diff(fit.blocks) for fit in fits])
        distance = max(
            shifts.max() / np.sqrt(n) / _MANY_PEAKS,
            np.max(shifts / np.sqrt(sizes.repeat(sizes))) / _SMALL_PEAK,
        )
        if distance < least:
            least, filled = distance, candidate
    if least < 1:
        return None
    return (filled - filled.mean())[np.argsort(order)]


def spreads(errors: np.ndarray, fitted: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return each error's expected size, if it has a clear trend; else ones.

    Errors that fan out would otherwise pass for a fan of regressions.
    """
    n, sizes = len(errors), np.abs(errors)
    columns = x if n >= 50 * x.shape[1] else fitted[:, None]
    centred = columns - columns.mean(axis=0)
    design = np.c_[np.ones(n), centred * reciprocal(centred.std(axis=0))]
    coef, _, rank, _ = np.linalg.lstsq(design, sizes, rcond=1e-8)
    expected = design @ coef
    left = np.var(sizes - expected) / max(n - rank, 1)
    if rank < 2 or not left:
        return np.ones(n)
    if fdtrc(rank - 1, n - rank, expected.var() / (rank - 1) / left) > _TREND_LEVEL:
        return np.ones(n)
    # A straight trend or an exponential one, each by a few steps of a gamma fit.
    sizes, straight, logs = sizes / sizes.mean(), expected / sizes.mean(), np.zeros(n)
    inverse = np.linalg.pinv(design, 1e-8)
    for _ in range(4):
        straight = np.maximum(straight, _LEAST_SPREAD)
        weighted = design / straight[:, None], sizes / straight
        straight = design @ np.linalg.lstsq(*weighted, rcond=1e-8)[0]
        logs = np.clip(design @ (inverse @ (logs + sizes * np.exp(-logs) - 1)), -3, 3)
    trends = np.maximum([straight, np.exp(logs)], _LEAST_SPREAD)
    return trends[np.sum(np.log(trends) + sizes / trends, axis=1).argmin()]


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
        pairs = zip(errors.T, self._fitted.T, strict=True)
        spread = np.column_stack([spreads(*pair, sample.x) for pair in pairs])
        errors, self._root = errors / spread, self._root / spread
        totals = np.column_stack([np.bincount(self._units, e) for e in errors.T])
        self._effects = totals / np.bincount(self._units)[:, None]
        rest = errors - self._effects[self._units]
        self._rest = None if sample.groups is None else rest
        self._labels = fit.labels[np.unique(self._units, return_index=True)[1]]
        self.many_peaks = False
        if errors.shape[1] == 1:
            for k in range(len(sizes)):
                inside = self._labels == k
                if (filled := one_peaked(self._effects[inside, 0])) is not None:
                    self._effects[inside, 0], self.many_peaks = filled, True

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
