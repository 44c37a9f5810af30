"""The centred cross-products of N regressions on p predictors and q responses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class CrossProducts(ABC):
    """What a local model may know of its rows."""

    weight: np.ndarray  # (N,) total weight
    centre: np.ndarray  # (N, p) the weighted mean of x
    x_mean: np.ndarray  # (N, p) what x is centred on: zero without an intercept
    y_mean: np.ndarray  # (N, q)
    xy: np.ndarray  # (N, p, q)
    yy: np.ndarray  # (N,) summed over the responses
    noise: np.ndarray  # (p,) a column's sum of squares below this is rounding

    @abstractmethod
    def xx(self) -> np.ndarray:
        """Return X'X, of shape (N, p, p)."""

    @abstractmethod
    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Return X'X v for one vector (N, p) for each regression."""

    @abstractmethod
    def squares(self) -> np.ndarray:
        """Return the diagonal of X'X, of shape (N, p)."""

    def solve(self, diagonal: np.ndarray) -> np.ndarray:
        """Return the b that solves (X'X + diag(diagonal)) b = X'y, (N, p, q)."""
        return np.linalg.solve(add_to_diagonal(self.xx(), diagonal), self.xy)

    def scaled(self, factor: np.ndarray) -> "CrossProducts":
        """Return the products once each regression's columns are multiplied (N, p)."""
        return DenseProducts(
            self.weight,
            self.centre * factor,
            self.x_mean * factor,
            self.y_mean,
            self.xy * factor[..., None],
            self.yy,
            self.noise,
            self.xx() * factor[:, None] * factor[..., None],
        )


@dataclass(frozen=True)
class DenseProducts(CrossProducts):
    """Cross-products with X'X in hand."""

    matrix: np.ndarray

    def xx(self) -> np.ndarray:
        """Return X'X."""
        return self.matrix

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Return X'X v."""
        return np.einsum("nij,nj->ni", self.matrix, vectors)

    def squares(self) -> np.ndarray:
        """Return the diagonal of X'X."""
        return np.einsum("nii->ni", self.matrix)


@dataclass(frozen=True)
class RowProducts(CrossProducts):
    """Cross-products that apply X'X through the rows: cheaper when p is large."""

    x: np.ndarray  # (n, p), shared by the batch
    row_weights: np.ndarray  # (N, n)

    def xx(self) -> np.ndarray:
        """Return X'X."""
        fits = zip(self.x_mean, self.row_weights, strict=True)
        return np.stack([((self.x - mean).T * w) @ (self.x - mean) for mean, w in fits])

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Return X'X v."""
        scores = vectors @ self.x.T
        scores -= np.einsum("np,np->n", vectors, self.x_mean)[:, None]
        scores *= self.row_weights
        return scores @ self.x

    def squares(self) -> np.ndarray:
        """Return the diagonal of X'X."""
        return self.row_weights @ self.x**2 - self.weight[:, None] * self.x_mean**2


def add_to_diagonal(matrices: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return a copy of the stack of matrices with `values` added to each diagonal."""
    result = matrices.copy()
    np.einsum("...ii->...i", result)[...] += values
    return result
