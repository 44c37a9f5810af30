"""Ridge regression."""

import numpy as np

from .ols import OLS
from .products import CrossProducts, add_to_diagonal

# Ridge never fits exactly, so wide data needs no more rows than this many slopes do.
_SLOPES_COUNTED = 10


class Ridge(OLS):
    """Least squares plus `tuning_value` times the squared length of the slopes."""

    name = "Ridge"
    tuning_name = "alpha"
    affine_invariant = False

    def _system(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        return add_to_diagonal(products.xx(), products.noise + tuning[:, None])

    def path(self, products: CrossProducts, candidates: np.ndarray) -> np.ndarray:
        """Return the coefficients at every penalty, from one decomposition."""
        values, vectors = np.linalg.eigh(products.xx())
        rotated = vectors.swapaxes(1, 2) @ products.xy
        shrunk = np.maximum(values, 0)[:, None, :] + candidates[:, None]
        return vectors[:, None] @ (rotated[:, None] / shrunk[..., None])

    def ssr(
        self, products: CrossProducts, coef: np.ndarray, tuning: np.ndarray
    ) -> np.ndarray:
        """Return the squared residuals, without the penalty."""
        penalty = tuning * np.einsum("npq,npq->n", coef, coef)
        return super().ssr(products, coef, tuning) - penalty

    def candidates(self, rank: int, inertia: float) -> np.ndarray:
        """Return ten decades of penalties, strongest first."""
        return inertia * np.logspace(3, -7, 21)

    def first_tuning_value(self, rows: float, rank: int, inertia: float) -> float:
        """Return a penalty that weighs as much as one row for each predictor."""
        return inertia

    def min_rows(self, rank: int, tuning_value: float) -> int:
        """Return the fewest rows allowed in a cluster."""
        return super().min_rows(
            min(rank, _SLOPES_COUNTED) if tuning_value else rank, tuning_value
        )
