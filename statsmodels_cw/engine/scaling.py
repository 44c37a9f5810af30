"""From the user's units to the columns that the local model sees."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from ..runtime.memory import chunks
from .sample import Sample

_CONSTANT = 1e-14  # a spread this small beside the mean is rounding


@dataclass(frozen=True, eq=False)
class Geometry:
    """How the predictors are weighed against one another."""

    intercept: bool = True
    scale: bool = True
    scale_y: bool = True  # matters only with several responses
    ddof: int = 0
    metric: np.ndarray | None = None  # (p,) weights in inner products: quadrature
    span: np.ndarray | None = None  # (p, m) the slopes must combine these columns
    blocks: np.ndarray | None = None  # (p,) each column's block
    block_weights: np.ndarray | None = None  # each block's share of the variance


@dataclass(frozen=True)
class Scaling:
    """A `Geometry` applied to training rows."""

    x_mean: np.ndarray
    x_sd: np.ndarray  # zero for a constant column
    factor: np.ndarray  # (p,) multiplies the centred columns
    basis: np.ndarray | None  # (p, m) orthonormal; applied after `factor`
    y_mean: np.ndarray
    y_sd: np.ndarray
    y_factor: np.ndarray  # (q,) weighs several responses against one another
    variance: float  # of the model's columns in all
    mean_weight: float

    def columns(self, centred: np.ndarray) -> np.ndarray:
        """Return the model's columns for centred rows."""
        scaled = centred * self.factor
        return scaled if self.basis is None else scaled @ self.basis

    def spread_out(self, vectors: np.ndarray) -> np.ndarray:
        """Return vectors over the model's columns (first axis) by predictor."""
        return vectors if self.basis is None else self.basis @ vectors

    def slopes(self, coef: np.ndarray) -> np.ndarray:
        """Return coefficients (..., m, q) in the user's units, (..., p, q)."""
        return self.spread_out(coef) * self.factor[:, None] / self.y_factor

    @property
    def n_columns(self) -> int:
        """The number of the model's columns."""
        return len(self.factor) if self.basis is None else self.basis.shape[1]

    @property
    def y_variance(self) -> float:
        """The total variance of the responses, in the criterion's units."""
        return float(np.sum((self.y_sd * self.y_factor) ** 2))


def mean_and_sd(
    values: np.ndarray, weights: np.ndarray, centre: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return weighted column means and standard deviations, without a full copy."""
    shares = weights / weights.sum()
    origin = values[weights.argmax()] * centre  # so a constant column is exactly zero
    runs = chunks(*values.shape)
    mean = origin + centre * sum(shares[run] @ (values[run] - origin) for run in runs)
    sd = np.sqrt(sum(shares[run] @ (values[run] - mean) ** 2 for run in runs))
    return mean, np.where(sd > _CONSTANT * np.abs(mean), sd, 0.0)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Return 1 / values, and zero for zero."""
    return np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values != 0)


def fit_scaling(sample: Sample, geometry: Geometry) -> Scaling:
    """Measure the training rows."""
    weights, count = sample.w, sample.n_counted
    x_mean, x_sd = mean_and_sd(sample.x, weights, geometry.intercept)
    y_mean, y_sd = mean_and_sd(sample.y, weights, geometry.intercept)
    unbias = np.sqrt(max(count - geometry.ddof, 1) / count)
    factor = reciprocal(x_sd) * unbias if geometry.scale else (x_sd > 0) * 1.0
    if geometry.metric is not None:
        factor *= np.sqrt(geometry.metric)
    if geometry.blocks is not None and geometry.block_weights is not None:
        inertia = np.bincount(geometry.blocks, (x_sd * factor) ** 2)
        factor *= np.sqrt(geometry.block_weights * reciprocal(inertia))[geometry.blocks]
    basis = None
    if geometry.span is not None:
        basis = orth(geometry.span * reciprocal(factor)[:, None])
    several = geometry.scale_y and len(y_sd) > 1
    y_factor = 1 / np.where(several & (y_sd > 0), y_sd, 1.0)
    variance = float(np.sum((x_sd * factor) ** 2))
    mean_weight = float(weights.sum() / count)
    return Scaling(
        x_mean, x_sd, factor, basis, y_mean, y_sd, y_factor, variance, mean_weight
    )
