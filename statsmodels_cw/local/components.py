"""Regression on a few uncorrelated combinations of the predictors."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from .base import LocalModel
from .ols import OLS
from .products import CrossProducts

MAX_AUTO_COMPONENTS = 20
_ROWS_PER_COMPONENT = 15


class Components(NamedTuple):
    """H directions for each fit, all (N, H, p); zero once the data is exhausted."""

    rotations: np.ndarray  # X times these gives scores of unit length
    loadings: np.ndarray  # X' times those scores
    weights: np.ndarray  # the directions in the deflated X
    # With `weights`, term by term, what each column adds to the component's criterion.
    covariances: np.ndarray

    def for_weights(self, unit: float) -> "Components":
        """Return the components once the rows' weights are multiplied by `unit`."""
        root = np.sqrt(unit)
        return Components(
            self.rotations / root,
            self.loadings * root,
            self.weights,
            self.covariances * unit,
        )


class ComponentModel(LocalModel):
    """A model defined by its components; the tuning value is how many are kept."""

    tuning_name = "n_components"
    rotation_invariant = True
    ddof = 1  # as in R's pls, so that scores agree

    @abstractmethod
    def components(self, products: CrossProducts, count: int) -> Components:
        """Return the first `count` components of every fit."""

    def kept(self, products: CrossProducts, tuning: np.ndarray) -> Components:
        """Return the components, with rotations past each fit's count set to zero."""
        count = min(int(tuning.max()), products.xy.shape[1])
        components = self.components(products, count)
        if tuning.min() < count:
            components.rotations[np.arange(count) >= tuning[:, None]] = 0
        return components

    def solve(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return the coefficients of the regression on the kept components."""
        if tuning.min() >= products.xy.shape[1]:
            return OLS().solve(products, tuning)
        rotations = self.kept(products, tuning).rotations
        slopes = np.einsum("nhp,npq->nhq", rotations, products.xy)
        return np.einsum("nhp,nhq->npq", rotations, slopes)

    def smoother(self, products: CrossProducts, tuning: np.ndarray) -> np.ndarray:
        """Return the smoother that holds the components fixed."""
        rotations = self.kept(products, tuning).rotations
        return rotations.swapaxes(1, 2) @ rotations

    def path(self, products: CrossProducts, candidates: np.ndarray) -> np.ndarray:
        """Return the coefficients for each number of components, in one pass."""
        rotations = self.kept(products, candidates.max(keepdims=True)).rotations
        steps = rotations[..., None] * (rotations @ products.xy)[:, :, None, :]
        last = np.minimum(candidates, rotations.shape[1]).astype(int) - 1
        return steps.cumsum(axis=1)[:, last]

    def ssr(self, products: CrossProducts, slopes: np.ndarray) -> np.ndarray:
        """Return the squared residuals, which are orthogonal to the fitted values."""
        return products.yy - np.einsum("npq,npq->n", slopes, products.xy)

    def candidates(self, rank: int, variance: float) -> np.ndarray:
        """Return one component, two, and so on."""
        return np.arange(1.0, min(rank, MAX_AUTO_COMPONENTS) + 1)

    def first_tuning_value(self, rows: float, rank: int, variance: float) -> float:
        """Return as many components as the rows support with ease."""
        return max(1, min(rows // _ROWS_PER_COMPONENT, rank, MAX_AUTO_COMPONENTS))

    def min_rows(self, rank: int, tuning_value: float) -> int:
        """Return the fewest rows allowed in a cluster."""
        return super().min_rows(min(rank, int(tuning_value)), tuning_value)
