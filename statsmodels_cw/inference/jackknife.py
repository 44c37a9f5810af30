"""The cluster jackknife of a regression, without refitting it."""

import numpy as np

from ..runtime.memory import chunks
from .meat import totals

_WHOLE = 1 - 1e-8  # a leverage this high means that a block alone sets a direction


def jackknife(
    design: np.ndarray, residuals: np.ndarray, blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Leave each block out of a regression on orthonormal columns (n, r).

    Returns how far the coefficients move, (blocks, r, q), and the projection (r, r)
    on the directions that rest on one block, of which the jackknife says nothing.
    """
    sizes, width = np.bincount(blocks), design.shape[1]
    by_block, starts = np.argsort(blocks, kind="stable"), sizes.cumsum() - sizes
    moves = np.zeros((len(sizes), width, residuals.shape[1]))
    unseen = np.zeros((width, width))
    # The leverages sum to r, so at most r blocks can be singular.
    heavy = totals(np.einsum("ir,ir->i", design, design), blocks) > _WHOLE
    for block in np.flatnonzero(heavy):
        rows = by_block[starts[block] : starts[block] + sizes[block]]
        scores, values, axes = np.linalg.svd(design[rows], full_matrices=False)
        seen = values**2 < _WHOLE
        gains = values[seen] / (1 - values[seen] ** 2)
        moves[block] = (axes[seen].T * gains) @ (scores[:, seen].T @ residuals[rows])
        unseen += axes[~seen].T @ axes[~seen]
    for size in np.unique(sizes[~heavy]):
        alike = np.flatnonzero(~heavy & (sizes == size))
        for run in chunks(len(alike), size * width):
            rows = by_block[starts[alike[run], None] + np.arange(size)]
            moves[alike[run]] = _moves(design[rows], residuals[rows])
    return moves, unseen


def _moves(x: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Return (I - X'X)^-1 X'e for a batch of blocks, by the smaller system."""
    size, width, across = *x.shape[1:], x.swapaxes(1, 2)
    if size < width:
        return across @ np.linalg.solve(np.eye(size) - x @ across, residuals)
    return np.linalg.solve(np.eye(width) - across @ x, across @ residuals)
