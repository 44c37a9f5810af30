"""Least squares."""

import numpy as np

from .base import LocalModel
from .products import CrossProducts, add_to_diagonal


class OLS(LocalModel):
    """Least squares; a direction in which the rows do not vary gets no weight."""

    name = "OLS"
    shrinks = False
    rotation_invariant = True
    affine_invariant = True

    def solve(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return the least-squares coefficients."""
        return np.linalg.solve(self._system(products, tuning), products.xy)

    def smoother(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return the inverse of X'X."""
        return np.linalg.inv(self._system(products, tuning))

    def _system(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        return add_to_diagonal(products.xx(), products.noise)
