"""From a sample to the criterion, and from its parameters to the user's units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..exact import LocalFit
from ..fit import Fit
from ..sample import Sample
from ..scaling import Scaling, reciprocal
from .columns import Columns
from .criterion import Criterion, Parameters


@dataclass(frozen=True)
class Basis:
    """One ridge regression, and the columns on which the equations depart from it.

    The regression's own prediction is a last column. Among collinear predictors,
    such as spectra, the penalty would otherwise forbid the direction that matters.
    """

    sample: Sample  # with weights of mean one
    pooled: LocalFit
    scaling: Scaling
    axes: np.ndarray  # (p, r) on which both the ridge's loss and penalty are diagonal
    intercept: bool
    columns: Columns
    sigma: float  # the unit of the response

    @classmethod
    def fit(cls, sample: Sample, single: Fit, intercept: bool) -> Self:
        """Measure the training rows, given their ridge regression."""
        pooled, columns = single.clusters[0], Columns.fit(sample, intercept)
        sigma = max(np.sqrt(pooled.variance[0]), 1e-4 * sample.y.std()) or 1.0
        standardised = pooled.root * single.scaling.x_sd[:, None]
        rotation = np.linalg.svd(standardised, full_matrices=False)[2].T
        axes = np.sqrt(len(sample)) * pooled.root @ rotation
        return cls(sample, pooled, single.scaling, axes, intercept, columns, sigma)

    @property
    def _prediction_is_used(self) -> np.ndarray:
        """Whether the equations and the logit can express the prediction."""
        in_equations, in_logit = self.columns.unit > 0
        return np.array([self.intercept, in_logit[in_equations].all()])

    def criterion(self, trained: np.ndarray) -> Criterion:
        """Return the criterion for folds that train on the rows marked, (B, n)."""
        sample, n = self.sample, len(self.sample)
        weights, y = trained * sample.w, (sample.y - self.pooled.y_mean)[:, 0]
        scores = self.axes.T @ (sample.x - self.pooled.x_mean).T
        scores = np.vstack([np.full(n, self.intercept), scores])
        sizes = self.scaling.x_sd**2 @ self.axes**2
        ridge = np.r_[0, self.pooled.tuning_value * sizes].clip(1e-9)
        systems = [(scores * w) @ scores.T + np.diag(ridge) for w in weights]
        pooled = np.linalg.solve(systems, ((weights * y) @ scores.T)[..., None])[..., 0]
        residuals = y - pooled @ scores

        prediction = pooled[:, 1:] @ scores[1:]
        prediction *= reciprocal(prediction.std(axis=1, keepdims=True))
        columns = self.columns(sample)
        extended = np.empty((len(trained), 2, len(columns[0]) + 1, n), np.float32)
        extended[:, :, :-1] = columns
        extended[:, :, -1] = prediction[:, None] * self._prediction_is_used[:, None]
        parts = weights, residuals / self.sigma, extended, scores, ridge
        slope = ridge * pooled / self.sigma
        return Criterion(*(np.asarray(part, np.float32) for part in (*parts, slope)))

    def in_user_units(self, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """Return the equations (K, 1 + p) and logits (K, c) of a fit to all rows."""
        pooled, common = self.pooled, parameters.common[0].astype(float)
        own = parameters.own[0].astype(float)

        def equation(slopes: np.ndarray) -> np.ndarray:
            return np.r_[-pooled.x_mean @ slopes, slopes]

        slopes = pooled.slopes[:, 0]
        prediction = equation(slopes * reciprocal(np.std(self.sample.x @ slopes)))
        plain = self.columns.unscaled(own[..., :-1])
        multiples = own[..., -1:] * self._prediction_is_used[:, None, None]
        plain[..., : len(prediction)] += multiples * prediction
        equations = plain[0, :, : len(prediction)]
        equations += equation(self.axes @ common[1:])
        equations[:, 0] += common[0] * self.intercept
        logits = self.columns.by_concomitant(plain[1])
        return pooled.coefficients.T + self.sigma * equations, logits
