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
        """Return the least-squares slopes."""
        return products.solve(self._diagonal(products, tuning))

    def smoother(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return the inverse of X'X."""
        system = add_to_diagonal(products.xx(), self._diagonal(products, tuning))
        return np.linalg.inv(system)

    def _diagonal(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return what is added to the diagonal of X'X."""
        return products.noise
