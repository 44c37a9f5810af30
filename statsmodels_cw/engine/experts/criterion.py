"""The penalised squared error of a mixture of experts, for several folds at once."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .lbfgs import minimise

OWN_ERROR = 0.02  # the share of the loss that makes each equation fit its own rows
_BEND = 10.0  # the penalty grows as a group lasso's up to here, then as a logarithm
_ROUNDING = 0.3  # of the penalty's corner at zero
_LOGIT_STEP = np.array([1, 2], np.float32)[:, None, None]  # evens out the curvatures
_LEAST_LOG = -30.0  # further down, products turn subnormal and slow


class Parameters(NamedTuple):
    """A model for each of B folds, relative to the fold's ridge regression."""

    common: np.ndarray  # (B, r) added to every equation, on the whitened predictors
    own: np.ndarray  # (B, 2, K, d) each equation's departure, and its log-odds

    def flat(self) -> np.ndarray:
        """Return the optimiser's points, (B, P)."""
        return np.hstack([self.common, self.own.reshape(len(self.own), -1)])

    def like(self, points: np.ndarray) -> "Parameters":
        """Return points in the shape of these parameters."""
        width = self.common.shape[1]
        return Parameters(points[:, :width], points[:, width:].reshape(self.own.shape))

    @property
    def n_clusters(self) -> int:
        """The number of equations."""
        return self.own.shape[2]


@dataclass(frozen=True)
class Criterion:
    """The rows as each of B folds sees them, in single precision."""

    weights: np.ndarray  # (B, n), zero for a held-out row
    residuals: np.ndarray  # (B, n) of the fold's ridge regression, standardised
    columns: np.ndarray  # (B, 2, d, n)
    scores: np.ndarray  # (r, n) the whitened predictors
    ridge: np.ndarray  # (r,) the penalty on each score's squared coefficient
    ridge_slope: np.ndarray  # (B, r) half its gradient at the fold's ridge regression

    def take(self, rows: np.ndarray) -> Self:
        """Return the criterion on some rows."""
        by_row = ("weights", "residuals", "columns", "scores")
        parts = {name: getattr(self, name).take(rows, axis=-1) for name in by_row}
        return replace(self, **parts)

    def _forward(self, parameters: Parameters) -> np.ndarray:
        """Return each equation's errors, then its probabilities, (B, 2, K, n)."""
        both = parameters.own @ self.columns
        errors, shares = both[:, 0], both[:, 1]
        errors += (parameters.common @ self.scores - self.residuals)[:, None]
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(np.maximum(shares, _LEAST_LOG, out=shares), out=shares)
        shares *= 1 / shares.sum(axis=1, keepdims=True)
        return both

    def errors(self, parameters: Parameters) -> np.ndarray:
        """Return the errors (B, n) of the probability-weighted prediction."""
        return self._forward(parameters).prod(axis=1).sum(axis=1)

    def _loss(self, parameters: Parameters) -> tuple[np.ndarray, Parameters]:
        """Return the loss and half its gradient. The arrays are reused, for speed."""
        both = self._forward(parameters)
        errors, shares = both[:, 0], both[:, 1]
        parts = shares * errors
        error = parts.sum(axis=1)
        joint = (1 - OWN_ERROR) * self.weights * error
        own_weights = OWN_ERROR * self.weights
        own = own_weights * np.einsum("bkn,bkn->bn", parts, errors)
        loss = np.sum(joint * error + own, axis=1, dtype=float)

        # By log-odds: share * (joint * error_k + own weight * error_k**2 / 2, centred).
        by_equation = shares * joint[:, None]
        parts *= own_weights[:, None]
        shares *= -(joint * error + own / 2)[:, None]
        parts /= 2
        by_equation += parts
        errors *= by_equation
        shares += errors
        np.add(by_equation, parts, out=errors)
        common = (self.weights * error) @ self.scores.T
        return loss, Parameters(common, both @ self.columns.swapaxes(2, 3))

    def __call__(
        self, parameters: Parameters, alpha: float
    ) -> tuple[np.ndarray, Parameters]:
        """Return the penalised loss (B,), and its gradient."""
        loss, half = self._loss(parameters)
        common, own = parameters
        slope = self.ridge_slope + self.ridge * common
        loss += np.sum((self.ridge_slope + slope) * common, axis=1, dtype=float)
        sizes = np.sqrt(np.sum(own**2, axis=(1, 2), keepdims=True) + _ROUNDING**2)
        loss += alpha * _BEND * np.log1p(sizes / _BEND).sum((1, 2, 3), float)
        shrinkage = alpha / (sizes * (1 + sizes / _BEND)) * own
        return loss, Parameters(2 * (half.common + slope), 2 * half.own + shrinkage)

    def descend(self, start: Parameters, alpha: float, n_steps: int) -> Parameters:
        """Return parameters of a lower criterion."""
        ones = start.like(np.ones_like(start.flat()))
        stretch = Parameters(ones.common, ones.own * _LOGIT_STEP).flat()
        n_rows = self.weights.shape[1]

        def function(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            value, gradient = self(start.like(points * stretch), float(alpha))
            return value / n_rows, gradient.flat() * stretch / n_rows

        return start.like(minimise(function, start.flat() / stretch, n_steps) * stretch)

    def without_one(self, parameters: Parameters) -> Parameters:
        """Drop from each model the equation whose absence adds the least error."""
        count = parameters.n_clusters
        options = [np.delete(parameters.own, k, axis=2) for k in range(count)]
        errors = np.array(
            [self.errors(parameters._replace(own=own)) for own in options]
        )
        best = np.sum(self.weights * errors**2, axis=2).argmin(axis=0)
        return parameters._replace(own=np.array(options)[best, np.arange(len(best))])
