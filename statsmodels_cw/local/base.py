"""The plug-in that the engine calls to fit a batch of clusters."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from .products import CrossProducts

SPARE_ROWS = 2  # residual degrees of freedom in the smallest cluster allowed


class LocalModel(ABC):
    """A regression method with one tuning value for each fit.

    The tuning value is the number of components, or the ridge penalty.
    """

    name: ClassVar[str]
    tuning_name: ClassVar[str | None] = None
    # Whether the fit survives any change of basis, a rotation, or neither.
    affine_invariant: ClassVar[bool] = False
    rotation_invariant: ClassVar[bool] = True
    # Whether `solve` needs X'X only through products with vectors.
    matrix_free: ClassVar[bool] = False
    # Degrees of freedom lost in the standard deviations that scale the columns.
    ddof: ClassVar[int] = 0

    @abstractmethod
    def solve(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return the coefficients (N, p, q), each fit at its own tuning value."""

    @abstractmethod
    def smoother(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return A (N, p, p): the coefficients are A X'y, the leverages x'Ax."""

    def path(self, products: CrossProducts, candidates: np.ndarray) -> np.ndarray:
        """Return the coefficients (N, L, p, q) of every fit at L tuning."""
        count = len(products.weight)
        fits = [
            self.solve(products, np.full(count, tuning_value))
            for tuning_value in candidates
        ]
        return np.stack(fits, axis=1)

    def ssr(
        self, products: CrossProducts, coef: np.ndarray, tuning: np.ndarray
    ) -> np.ndarray:
        """Return each fit's sum of squared residuals, from `solve`'s output."""
        return products.yy - np.einsum("npq,npq->n", coef, products.xy)

    def candidates(self, rank: int, inertia: float) -> np.ndarray:
        """Return the tuning worth trying, simplest first.

        `inertia` is what one row adds to the trace of X'X, on average.
        """
        return np.zeros(1)

    def first_tuning_value(self, rows: float, rank: int, inertia: float) -> float:
        """Return a value at which clusters of about `rows` rows do not overfit."""
        return 0.0

    def min_rows(self, rank: int, tuning_value: float) -> int:
        """Return the fewest rows that the model does not fit exactly, with a margin."""
        return rank + 1 + SPARE_ROWS

    def on_columns(self, columns: np.ndarray) -> Self:
        """Return the same model for a reordered subset of the columns."""
        return self
