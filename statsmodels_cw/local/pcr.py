"""Principal component regression."""

import numpy as np
from scipy.linalg import eigh

from .components import ComponentModel, Components
from .products import CrossProducts

# From this size it pays to skip the other eigenvectors, one matrix at a time.
_LARGE = 30
_SPARE_AXES = 6


def _leading_pairs(matrices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return at least `count` of the largest eigenvalues, rising, and their vectors."""
    size = matrices.shape[1]
    if size < max(_LARGE, 5 * count):
        return np.linalg.eigh(matrices)
    wanted = (size - count, size - 1)
    pairs = [eigh(matrix, subset_by_index=wanted, driver="evx") for matrix in matrices]
    return np.stack([pair[0] for pair in pairs]), np.stack([pair[1] for pair in pairs])


class PCR(ComponentModel):
    """Regression on the directions in which the predictors vary most."""

    name = "PCR"

    def candidates(self, rank: int, variance: float) -> np.ndarray:
        """Return counts up to the rank: the response may lie in the last components."""
        first = super().candidates(rank, variance)
        return np.unique(np.r_[first, np.geomspace(first[-1], rank, 8).round()])

    def axes_needed(self, tuning: np.ndarray) -> float:
        """Return room for each cluster's components and centre, and a few to spare.

        No cluster can vary more along an axis than all the rows do.
        """
        return tuning.sum() + len(tuning) + _SPARE_AXES

    def components(self, products: CrossProducts, count: int) -> Components:
        """Return the leading principal components."""
        values, vectors = _leading_pairs(products.xx(), count)
        values = values[:, ::-1][:, :count]
        axes = vectors.swapaxes(1, 2)[:, ::-1][:, :count]
        live = values > axes**2 @ products.noise
        lengths = np.sqrt(np.where(live, values, 1.0))[..., None]
        axes = axes * live[..., None]
        return Components(axes / lengths, axes * lengths, axes, axes * lengths**2)
