"""The plug-in that the engine calls to fit a batch of clusters."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from .products import CrossProducts

SPARE_ROWS = 2  # residual degrees of freedom in the smallest cluster allowed


class LocalModel(ABC):
    """A regression method that fits a batch of clusters from their cross-products.

    A subclass gives `name`, `solve` and `smoother`. It sees centred and scaled
    predictors, and weights whose mean is one. Each fit has one tuning value, such
    as a number of components or a penalty.

    Attributes
    ----------
    shrinks : bool
        Whether the slopes are biased towards zero. They are then unique even with
        few rows, and the exact theory of least squares does not apply.
    rotation_invariant : bool
        Whether rotating the predictors leaves the fitted values unchanged. If so,
        the engine may reorder, reflect and rotate the columns, which is faster on
        wide data. If not, they are the user's columns, in their order.
    affine_invariant : bool
        Whether any change of basis leaves the fitted values unchanged.
    matrix_free : bool
        Whether `solve` needs X'X only through `CrossProducts.times`.
    """

    name: ClassVar[str]
    tuning_name: ClassVar[str | None] = None
    shrinks: ClassVar[bool] = True
    rotation_invariant: ClassVar[bool] = False
    affine_invariant: ClassVar[bool] = False
    matrix_free: ClassVar[bool] = False
    # Degrees of freedom lost in the standard deviations that scale the columns.
    ddof: ClassVar[int] = 0

    @abstractmethod
    def solve(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return the slopes (N, p, q), each fit at its own tuning value."""

    @abstractmethod
    def smoother(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return the symmetric A (N, p, p) that gives a row the leverage x'Ax.

        For a linear method, the slopes are A X'y.
        """

    def path(self, products: CrossProducts, candidates: np.ndarray) -> np.ndarray:
        """Return the slopes (N, L, p, q) of every fit at each of L tuning values."""
        count = len(products.weight)
        fits = [self.solve(products, np.full(count, value)) for value in candidates]
        return np.stack(fits, axis=1)

    def ssr(self, products: CrossProducts, slopes: np.ndarray) -> np.ndarray:
        """Return each fit's sum of squared residuals."""
        ssr = products.yy - 2 * np.einsum("npq,npq->n", slopes, products.xy)
        for column in slopes.transpose(2, 0, 1):
            ssr += np.einsum("np,np->n", column, products.times(column))
        return ssr

    def candidates(self, rank: int, variance: float) -> np.ndarray:
        """Return the tuning values worth trying, simplest first.

        `variance` is the sum of the columns' variances.
        """
        return np.zeros(1)

    def first_tuning_value(self, rows: float, rank: int, variance: float) -> float:
        """Return a value at which clusters of about `rows` rows do not overfit."""
        return 0.0

    def min_rows(self, rank: int, tuning_value: float) -> int:
        """Return the fewest rows that the model does not fit exactly, with a margin."""
        return rank + 1 + SPARE_ROWS

    def axes_needed(self, tuning: np.ndarray) -> float:
        """Return how many principal axes of all rows nearly determine K clusters."""
        return np.inf

    def for_weights(self, unit: float) -> Self:
        """Return the same model for weights that have been divided by `unit`."""
        return self
