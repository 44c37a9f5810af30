"""Multiblock redundancy analysis (Bougeard and Qannari)."""

from dataclasses import dataclass

import numpy as np

from .pls import PLS, leading_vector
from .products import CrossProducts, add_to_diagonal

_JITTER = 1e-12  # keeps a block that earlier components used up from being inverted


@dataclass(frozen=True, eq=False)
class Redundancy(PLS):
    """As PLS, but each block proposes its least-squares fit of the responses."""

    blocks: np.ndarray  # (p,) each column's block

    name = "Redundancy"
    rotation_invariant = False
    matrix_free = False

    def _direction(
        self, products: CrossProducts, xy: np.ndarray, loadings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        deflated = products.xx() - loadings.swapaxes(1, 2) @ loadings
        within_blocks = deflated * (self.blocks[:, None] == self.blocks)
        jitter = products.noise + _JITTER * products.squares() + np.finfo(float).tiny
        fits = np.linalg.solve(add_to_diagonal(within_blocks, jitter), xy)
        response = leading_vector(xy.swapaxes(1, 2) @ fits)
        return (fits @ response)[..., 0], (xy @ response)[..., 0]
