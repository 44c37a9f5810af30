"""Ridge regression."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .ols import OLS
from .products import CrossProducts

# Ridge never fits exactly, so wide data needs no more rows than this many slopes do.
_SLOPES_COUNTED = 10


@dataclass(frozen=True)
class Ridge(OLS):
    """Least squares plus a penalty times the squared length of the slopes."""

    weight_unit: float = 1.0  # the penalty is in the units of the user's weights

    name = "Ridge"
    tuning_name = "alpha"
    shrinks = True
    affine_invariant = False

    def for_weights(self, unit: float) -> Self:
        """Return the model that divides its penalties by `unit` too."""
        return replace(self, weight_unit=unit)

    def _diagonal(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        return products.noise + tuning[:, None] / self.weight_unit

    def path(self, products: CrossProducts, candidates: np.ndarray) -> np.ndarray:
        """Return the slopes at every penalty, from one decomposition."""
        values, vectors = np.linalg.eigh(products.xx())
        rotated = vectors.swapaxes(1, 2) @ products.xy
        shrunk = values.clip(0)[:, None, :] + candidates[:, None] / self.weight_unit
        return vectors[:, None] @ (rotated[:, None] / shrunk[..., None])

    def candidates(self, rank: int, variance: float) -> np.ndarray:
        """Return ten decades of penalties, strongest first."""
        return variance * self.weight_unit * np.logspace(3, -7, 21)

    def first_tuning_value(self, rows: float, rank: int, variance: float) -> float:
        """Return a penalty that weighs as much as one row for each predictor."""
        return variance * self.weight_unit

    def min_rows(self, rank: int, tuning_value: float) -> int:
        """Return the fewest rows allowed in a cluster."""
        counted = min(rank, _SLOPES_COUNTED) if tuning_value else rank
        return super().min_rows(counted, tuning_value)
