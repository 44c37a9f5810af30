"""The space that some columns span, whether or not they are independent."""

import numpy as np

ROUNDING = 1e-11  # a shorter direction, among columns of length one, is noise
_LEAK = 1e-6  # how much of a determined combination may lie in the null space


def lengths(columns: np.ndarray) -> np.ndarray:
    """Return the divisors that give each column length one."""
    norms = np.linalg.norm(columns, axis=0)
    return np.where(norms > 0, norms, 1.0)


def orthonormal(columns: np.ndarray, tolerance: float = ROUNDING) -> np.ndarray:
    """Return a basis of the directions that are longer than `tolerance`."""
    if columns.shape[1] == 1:
        length = np.linalg.norm(columns)
        return columns / length if length > tolerance else columns[:, :0]
    basis, values, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, values > tolerance]


class Span:
    """Least squares on columns of length one at most.

    The coefficients are ``root @ basis.T @ y``, plus anything in `null`.
    """

    def __init__(self, columns: np.ndarray) -> None:
        wide = len(columns) < columns.shape[1]
        basis, values, axes = np.linalg.svd(columns, full_matrices=wide)
        self.rank = rank = int(np.sum(values > ROUNDING))
        self.basis = basis[:, :rank]
        self.root = axes[:rank].T / values[:rank]
        self.null = axes[rank:].T

    @property
    def estimable(self) -> np.ndarray:
        """Whether the rows determine each coefficient."""
        return np.linalg.norm(self.null, axis=1) <= _LEAK

    def testable(self, block: np.ndarray) -> np.ndarray:
        """Return, as rows, the determined combinations of a block's coefficients."""
        if not self.null.size:
            return np.eye(len(block))
        combinations, values, _ = np.linalg.svd(self.null[block])
        return combinations[:, np.sum(values > _LEAK) :].T

    def outside(self, columns: np.ndarray) -> np.ndarray:
        """Return the residuals of `columns`."""
        return columns - self.basis @ (self.basis.T @ columns)
