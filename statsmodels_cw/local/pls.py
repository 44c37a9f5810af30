"""Partial least squares, by the kernel algorithm of Dayal and MacGregor."""

import numpy as np

from .components import ComponentModel, Components
from .products import CrossProducts

_EXHAUSTED = 1e-28  # squared share of X'y below which only rounding is left


class PLS(ComponentModel):
    """Regression on the directions that covary most with the responses."""

    name = "PLS"
    matrix_free = True

    def components(self, products: CrossProducts, count: int) -> Components:
        """Return the components, each found in what the earlier ones leave."""
        xy = products.xy
        shape = (len(xy), count, xy.shape[1])
        rotations, loadings, weights, covariances = np.zeros((4, *shape))
        floor = _EXHAUSTED * np.einsum("npq,npq->n", xy, xy)
        for h in range(count):
            weight, covariance = self._direction(products, xy, loadings[:, :h])
            rotation = weight
            if h:
                overlap = np.einsum("nhp,np->nh", loadings[:, :h], weight)
                rotation = weight - np.einsum("nhp,nh->np", rotations[:, :h], overlap)
            loading = products.times(rotation)
            length = np.einsum("np,np->n", rotation, loading)
            live = length > rotation**2 @ products.noise
            if h:
                live &= np.einsum("np,np->n", covariance, covariance) > floor
            factor = np.where(live, length, np.inf)[:, None] ** -0.5
            rotations[:, h] = rotation * factor
            loadings[:, h] = loading * factor
            weights[:, h], covariances[:, h] = weight, covariance
            if h + 1 < count:
                slope = np.einsum("np,npq->nq", rotations[:, h], xy)
                xy = xy - loadings[:, h, :, None] * slope[:, None, :]
        return Components(rotations, loadings, weights, covariances)

    def _direction(
        self, products: CrossProducts, xy: np.ndarray, loadings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the next weights, and the covariances with the response's score."""
        if xy.shape[2] == 1:
            return xy[..., 0], xy[..., 0]
        covariance = (xy @ leading_vector(xy.swapaxes(1, 2) @ xy))[..., 0]
        return covariance, covariance


def leading_vector(matrices: np.ndarray) -> np.ndarray:
    """Return each symmetric matrix's leading eigenvector, as a column."""
    return np.linalg.eigh(matrices)[1][..., -1:]
