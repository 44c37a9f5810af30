"""A fitted panel: the clusters' equations, and the effects beside them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..fit import Fit
from ..sample import Sample


@dataclass(frozen=True, kw_only=True)
class PanelFit(Fit):
    """A `Fit` with effects. They have mean zero: the intercepts hold the levels."""

    entity_effects: np.ndarray  # by the entity's code; NaN if it was not fitted
    time_effects: np.ndarray  # (T, K) by the period's code
    observed: np.ndarray  # (T, K) whether the rows determine each time effect
    effect_variances: np.ndarray  # (K,) of the entity effects
    corrected: np.ndarray  # (K, 1 + p) the coefficients that the jackknife corrected
    df_resid: int
    within_tss: float  # the response's sum of squares around each entity's mean
    within_ssr: float  # and the residuals'
    row_effects: np.ndarray  # (n,) each training row's two effects together

    def effects(self, rows: Sample) -> np.ndarray:
        """Return the rows' effects in every cluster, (m, K); unknown ones are zero."""
        entity = _look_up(self.entity_effects, rows.groups, len(rows))
        time = _look_up(self.time_effects, rows.time, len(rows))
        return np.nan_to_num(entity)[:, None] + np.nan_to_num(time)

    def fitted(self, x: np.ndarray) -> np.ndarray:
        """Return each training row's value in its own cluster, with its effects."""
        return super().fitted(x) + self.row_effects[:, None]

    def means(self, rows: Sample) -> np.ndarray:
        """Return each row's mean response in every cluster, (m, K, 1)."""
        return super().means(rows) + self.effects(rows)[..., None]

    def variances(self, rows: Sample) -> np.ndarray:
        """Return the variances around `means`; a new entity's effect adds to them."""
        new = np.isnan(_look_up(self.entity_effects, rows.groups, len(rows)))
        unknown = np.outer(new, self.effect_variances * self.scaling.mean_weight)
        return super().variances(rows) + unknown[..., None]

    def without_rows(self) -> Self:
        """Return the fit without anything that describes a training row."""
        return replace(super().without_rows(), row_effects=np.empty(0))

    def on_all_rows(self, sample: Sample) -> Self:
        """Extend a fit of `sample.counted()` to the rows of weight zero."""
        fit = super().on_all_rows(sample)
        effects = self.effects(sample)[np.arange(len(sample)), fit.labels]
        return replace(fit, row_effects=effects)


def _look_up(table: np.ndarray, codes: np.ndarray | None, count: int) -> np.ndarray:
    """Return the table's row for each code; NaN for a code that it lacks."""
    padded = np.concatenate([table, np.full((1, *table.shape[1:]), np.nan)])
    return padded[np.full(count, -1) if codes is None else codes.clip(-1, len(table))]
