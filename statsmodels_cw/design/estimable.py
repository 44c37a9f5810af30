"""New rows whose prediction the training rows do not determine."""

from dataclasses import dataclass

import numpy as np

from ..runtime.memory import chunks

_ROUNDING = 1e-11  # a shorter direction, among columns of length one, is noise
_LEAK = 1e-6  # how much of an estimable row may lie in the null space


@dataclass(frozen=True)
class NullSpace:
    """The vectors v with X v = 0. A row x is estimable if x'v = 0 for them all."""

    columns: np.ndarray  # of the design
    lengths: np.ndarray  # which scale those columns
    basis: np.ndarray

    @classmethod
    def of(
        cls, x: np.ndarray, columns: np.ndarray, weights: np.ndarray | None
    ) -> "NullSpace | None":
        """Find the null space of some columns, or None if they are independent."""
        rows = np.arange(len(x)) if weights is None else np.flatnonzero(weights)
        width = len(columns)
        if not 0 < width < len(rows):
            return None
        # A few rows mostly show that the rank is full.
        few = x[np.ix_(rows[:: max(1, len(rows) // (1_000 + 10 * width))], columns)]
        few = few / _lengths(few)
        if np.linalg.eigvalsh(few.T @ few)[0] > _LEAK**2 * width:
            return None
        root = np.empty((0, width))
        for run in chunks(len(rows), 1, max(4_096, 4 * width)):
            stacked = np.vstack([root, x[np.ix_(rows[run], columns)]])
            root = np.asarray(np.linalg.qr(stacked, "r"))
        _, values, axes = np.linalg.svd(root / _lengths(root))
        basis = axes[values < _ROUNDING].T
        return cls(columns, _lengths(root), basis) if basis.size else None

    def outside(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mark the rows that are not estimable, and give the columns most at fault."""
        scaled = x[:, self.columns] / self.lengths
        parts = scaled @ self.basis
        marked = np.linalg.norm(parts, axis=1) > _LEAK * np.linalg.norm(scaled, axis=1)
        blame = np.abs(self.basis @ parts[marked.argmax()]) if len(x) else self.lengths
        return marked, self.columns[blame > blame.max() / 10]


def _lengths(x: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(x, axis=0)
    return np.where(norms > 0, norms, 1.0)
