"""Errors like a panel's residuals, but with no clusters among the entities."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...engine.dependence import renumber
from ...engine.panel.columns import Columns
from ...engine.panel.effects import Effects
from ...engine.panel.sample import places_in_time
from ...engine.sample import Sample
from ...engine.scaling import reciprocal

_FIT_STEPS, _DRAW_STEPS = 20, 2
_LIKE_SIZE = 10  # residuals that trade signs

Cells = tuple[np.ndarray, np.ndarray]
Draw = Callable[[int, np.random.Generator], np.ndarray]  # so many sets, (n, count)


def series_of(sample: Sample, residuals: np.ndarray) -> tuple[np.ndarray, Cells]:
    """Return the weighted residuals by entity and period, and each row's cell."""
    assert sample.time is not None
    entities, periods = sample.units, renumber(sample.time)
    if 4 * len(sample) < (entities.max() + 1) * (periods.max() + 1):
        periods = places_in_time(sample)[0]  # the entities hardly meet in time
    series = np.full((entities.max() + 1, periods.max() + 1), np.nan)
    series[entities, periods] = residuals * np.sqrt(sample.w / sample.w.mean())
    return series, (entities, periods)


def rivals(
    sample: Sample, residuals: np.ndarray, columns: Columns, rng: np.random.Generator
) -> Iterator[Draw]:
    """Yield each kind of errors that could pass for the clusters of this model."""
    grid, effects = columns.grid, columns.effects
    yield DependentErrors(sample, residuals, effects, rng).draw
    roots = np.sqrt(grid.weights)
    if columns.moments.n_own:
        yield partial(_with_traded_signs, residuals, np.abs(residuals) * roots)
    if effects.by_cluster:  # wild errors that meet in a period look like a path
        blocks = grid.entities if effects.entity else grid.periods
        yield lambda *args: _shuffled(residuals * roots, blocks, *args) / roots[:, None]


def _shuffled(
    values: np.ndarray, blocks: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return `count` permutations of the values within their blocks, (n, count)."""
    found = np.empty((len(values), count))
    keys = blocks + rng.random((count, len(values)))
    found[blocks.argsort()] = values[keys.argsort()].T
    return found


def _with_traded_signs(
    residuals: np.ndarray, sizes: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Shuffle signs among residuals of like size, which keeps skew and a fan in x."""
    blocks = np.argsort(np.argsort(-sizes)) // _LIKE_SIZE
    signs = _shuffled(np.sign(residuals), blocks, count, rng)
    return signs * np.abs(residuals)[:, None]


class DependentErrors:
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
        self.effects, self._roots = effects, np.sqrt(sample.w / sample.w.mean())
        self.series, self._cells = series_of(sample, residuals)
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


def _nearest(series: np.ndarray) -> np.ndarray:
    """Give each missing period its entity's nearest residual."""
    known, periods = np.isfinite(series), np.arange(series.shape[1])
    far = 2 * len(periods)
    before = np.maximum.accumulate(np.where(known, periods, -far), axis=1)
    after = np.minimum.accumulate(np.where(known, periods, far)[:, ::-1], 1)[:, ::-1]
    nearest = np.where(periods - before <= after - periods, before, after)
    return np.take_along_axis(series, nearest, axis=1)
