"""Errors with a panel's own dependence, and no clusters among the entities."""

import numpy as np
from scipy import stats

from ...engine.dependence import renumber
from ...engine.panel.effects import Effects
from ...engine.panel.sample import places_in_time
from ...engine.sample import Sample
from ...engine.scaling import reciprocal
from ..explanation import LEVEL

_FIT_STEPS, _DRAW_STEPS = 20, 2


class Rival:
    """The entities' residual series, as draws from one elliptical law.

    Its covariance over the periods is free, which covers serial correlation and
    common shocks that entities feel unequally. Each entity keeps its own scale, found
    as in Tyler (1987): the scales give all entities the same leverage. Missing periods
    are drawn along the way, given the rest (stochastic EM).
    """

    def __init__(
        self,
        sample: Sample,
        residuals: np.ndarray,
        effects: Effects,
        rng: np.random.Generator,
    ) -> None:
        assert sample.time is not None
        entities, periods = sample.units, renumber(sample.time)
        if 4 * len(sample) < (entities.max() + 1) * (periods.max() + 1):
            periods = places_in_time(sample)[0]  # the entities hardly meet in time
        self.effects, self._cells = effects, (entities, periods)
        self._roots = np.sqrt(sample.w / sample.w.mean())
        self.series = np.full((entities.max() + 1, periods.max() + 1), np.nan)
        self.series[self._cells] = residuals * self._roots

        filled, scales = _nearest(self.series), np.ones((len(self.series), 1))
        floor = 1e-6 * np.abs(filled).max() + 1e-100
        # A cluster of one entity may fit it exactly, which says nothing of the errors.
        telling = np.abs(filled).max(axis=1) >= floor
        for _ in range(_FIT_STEPS):
            weights = telling / scales[:, 0]
            self._centre = weights @ filled / (weights.sum() or 1.0)
            standardised = (filled - self._centre) / scales * telling[:, None]
            scores, sizes, directions = np.linalg.svd(standardised, False)
            ridge = (
                np.median(sizes) * len(sizes) / len(filled) + 1e-6 * sizes[0] + 1e-100
            )
            self._axes = sizes[:, None] * directions
            self._metric = sizes**2 / (sizes**2 + ridge**2)
            self._lengths = scales * np.sqrt(scores**2 @ self._metric)[:, None]
            if np.isnan(self.series).any():
                filled = self._completed(scales, ridge, rng)
            scales = np.maximum(self._lengths, floor)

    def _completed(
        self, scales: np.ndarray, ridge: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the series, with the missing periods drawn given the others."""
        known, (count, length) = np.isfinite(self.series), self.series.shape
        noise = ridge * np.sqrt(len(self._axes) / length / count)
        axes = self._axes / np.sqrt(count) / noise
        if self.effects.entity:  # an entity's level is arbitrary
            axes = np.vstack([axes, np.full(length, 100 * np.abs(axes).max())])
        errors, units = rng.standard_normal(known.shape), scales * noise
        seen = np.where(known, (self.series - self._centre) / units - errors, 0.0)
        precisions = np.eye(len(axes)) + (axes * known[:, None]) @ axes.T
        targets = seen @ axes.T + rng.standard_normal((count, len(axes)))
        scores = np.linalg.solve(precisions, targets[..., None])[..., 0]
        drawn = self._centre + units * (scores @ axes + errors)
        filled = np.where(known, self.series, drawn)
        return filled - self.effects.entity * filled.mean(axis=1, keepdims=True)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `count` sets of errors, (n, count)."""
        shape = (count, len(self.series), len(self._axes))
        scores = rng.standard_normal(shape)
        for _ in range(_DRAW_STEPS):  # towards the data's covariance and leverages
            scores = np.linalg.qr(scores)[0]
            scores *= reciprocal(np.sqrt(scores**2 @ self._metric))[..., None]
        series = scores * self._lengths @ self._axes + self._centre
        return (series[:, *self._cells] / self._roots).T

    def features(self) -> tuple[str, ...]:
        """Name the ways in which the errors are not independent and alike."""
        series = self.series[np.isfinite(self.series).sum(axis=1) > 3]
        if len(series) < 4:
            return ()
        packed = np.take_along_axis(series, np.isnan(series).argsort(1, "stable"), 1)
        steps = np.diff(packed)
        # Differences of independent errors have autocorrelation -1/2.
        excess = np.nansum(steps[:, :-1] * (steps[:, 1:] + steps[:, :-1] / 2), axis=1)
        pvalues = {
            "persistence": _mean_is_zero(excess * reciprocal(np.nansum(steps**2, 1))),
            "unequal variance": _unrelated(
                np.abs(steps[:, 0]), _mean(steps[:, 2:] ** 2)
            ),
        }
        if not self.effects.entity:
            pvalues["group effects"] = _unrelated(packed[:, 0], _mean(packed[:, 3:]))
        if not self.effects.time:
            changes = np.nan_to_num(np.diff(series))
            ratios = changes.sum(axis=0) ** 2 * reciprocal(np.sum(changes**2, axis=0))
            pvalues["common shocks"] = stats.chi2.sf(
                ratios[::2].sum(), len(ratios[::2])
            )
        return tuple(name for name, p in pvalues.items() if p <= LEVEL / len(pvalues))


def _nearest(series: np.ndarray) -> np.ndarray:
    """Give each missing period its entity's nearest residual."""
    known, periods = np.isfinite(series), np.arange(series.shape[1])
    far = 2 * len(periods)
    before = np.maximum.accumulate(np.where(known, periods, -far), axis=1)
    after = np.minimum.accumulate(np.where(known, periods, far)[:, ::-1], 1)[:, ::-1]
    nearest = np.where(periods - before <= after - periods, before, after)
    return np.take_along_axis(series, nearest, axis=1)


def _mean(values: np.ndarray) -> np.ndarray:
    return np.nanmean(values, axis=1)


def _mean_is_zero(values: np.ndarray) -> float:
    """Return the p-value of a score test, for independent terms."""
    return float(stats.chi2.sf(values.sum() ** 2 / (values @ values or 1.0), 1))


def _unrelated(first: np.ndarray, second: np.ndarray) -> float:
    ranks = stats.rankdata([first, second], axis=1) - (len(first) + 1) / 2
    return _mean_is_zero(ranks[0] * ranks[1])
