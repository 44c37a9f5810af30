"""A fitted panel: the clusters' equations, and the effects beside them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..fit import Fit
from ..sample import Sample


@dataclass(frozen=True)
class Surface:
    """The clusters' equations with the effects, whose means are in the intercepts."""

    coefficients: np.ndarray  # (K, 1 + p)
    entity_effects: np.ndarray  # by the entity's code
    time_effects: np.ndarray  # (T, K) by the period's code

    def effects(self, rows: Sample) -> np.ndarray:
        """Return the rows' effects in every cluster, (m, K); unknown ones are zero."""
        entity = _look_up(self.entity_effects, rows.groups, len(rows), 0.0)
        return entity[:, None] + _look_up(self.time_effects, rows.time, len(rows), 0.0)

    def values(self, rows: Sample) -> np.ndarray:
        """Return the rows' values in every cluster, (m, K)."""
        intercepts, slopes = self.coefficients[:, 0], self.coefficients[:, 1:]
        return intercepts + rows.x @ slopes.T + self.effects(rows)


@dataclass(frozen=True, kw_only=True)
class PanelFit(Fit):
    """A `Fit` with entity and time effects."""

    surface: Surface
    # Another that fits the rows as well, if they leave some coefficient open.
    alternative: Surface | None
    entity_labels: np.ndarray  # by the entity's code; -1 if it was not fitted
    observed: np.ndarray  # (T, K) whether the rows determine each time effect
    effect_variances: np.ndarray  # (K,) of the entity effects
    corrected: np.ndarray  # (K, 1 + p) the coefficients that the jackknife corrected
    df_resid: int
    # (2, K) the residuals' and the response's squares around each entity's mean.
    within_squares: np.ndarray
    row_effects: np.ndarray  # (n,) each training row's two effects together

    def fitted(self, x: np.ndarray) -> np.ndarray:
        """Return each training row's value in its own cluster, with its effects."""
        return super().fitted(x) + self.row_effects[:, None]

    def means(self, rows: Sample) -> np.ndarray:
        """Return each row's mean response in every cluster, (m, K, 1)."""
        return self.surface.values(rows)[..., None]

    def known_labels(self, rows: Sample) -> np.ndarray:
        """Return the cluster of each row's entity; -1 for a new one."""
        return _look_up(self.entity_labels, rows.groups, len(rows), -1)

    def determines(self, rows: Sample) -> np.ndarray:
        """Return (m, K): whether the training rows settle each of `means`."""
        found = _look_up(self.observed, rows.time, len(rows), not len(self.observed))
        if self.alternative is None:
            return found
        gaps = self.alternative.values(rows) - self.surface.values(rows)
        length = np.sqrt(self.within_squares[1].sum() / self.scaling.mean_weight)
        return found & (np.abs(gaps) <= 1e-6 * length)

    def variances(self, rows: Sample) -> np.ndarray:
        """Return the variances around `means`; a new entity's effect adds to them."""
        new = self.known_labels(rows) < 0
        unknown = np.outer(new, self.effect_variances * self.scaling.mean_weight)
        return super().variances(rows) + unknown[..., None]

    def without_rows(self) -> Self:
        """Return the fit without anything that describes a training row."""
        return replace(super().without_rows(), row_effects=np.empty(0))

    def on_all_rows(self, sample: Sample) -> Self:
        """Extend a fit of `sample.counted()` to the rows of weight zero."""
        fit = super().on_all_rows(sample)
        effects = self.surface.effects(sample)[np.arange(len(sample)), fit.labels]
        return replace(fit, row_effects=effects)


def _look_up(
    table: np.ndarray, codes: np.ndarray | None, count: int, default: float
) -> np.ndarray:
    """Return the table's row for each of `count` codes, or else the default."""
    padded = np.concatenate([table, np.full((1, *table.shape[1:]), default)])
    return padded[np.full(count, -1) if codes is None else codes.clip(-1, len(table))]
