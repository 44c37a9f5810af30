"""The covariance of a fit's coefficients, and the user's request for one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from ..engine.scaling import reciprocal


@dataclass(frozen=True)
class MixtureEstimate:
    """A mixture's coefficients and errors, matched to a partition's clusters."""

    coefficients: np.ndarray  # (K, q, 1 + p)
    errors: np.ndarray


@dataclass(frozen=True)
class Covariance:
    """The joint covariance of all the clusters' coefficients, for each response.

    It is kept as a root: ``root[a, j] @ root[b, j].T`` is the covariance of the
    equations of clusters a and b for response j, intercept first. That is never
    negative, loses no digits to the user's units, and stays small on wide data.
    """

    root: np.ndarray  # (K, q, 1 + p, R); the intercept's row is zero if there is none
    df: np.ndarray  # (K,) of each cluster's t and F tests; may be infinite
    cov_type: str
    note: str  # where the standard errors come from, for the summary
    use_t: bool = True  # False: normal and chi-squared tests, as statsmodels' default
    logit_root: np.ndarray | None = None  # (K, c, R) of a mixture's membership logit
    # (K,) where the matrix is as noisy as a sample covariance with these degrees of
    # freedom. Joint tests then use Hotelling's T-squared.
    wishart_df: np.ndarray | None = None
    shared_df: float | None = None  # of the shared coefficients, if not `df`
    # Set if the clusters are independent, and reuse the root's columns to save memory.
    separate: bool = False
    mixture: MixtureEstimate | None = None  # where overlap biases a hard partition

    @property
    def test_df(self) -> np.ndarray:
        """The degrees of freedom of intervals and t tests; infinite for normal ones."""
        return self.df if self.use_t else np.full(len(self.df), np.inf)

    def widened(self, root: np.ndarray, sentence: str = "") -> Self:
        """Return the sum of this covariance and that of another root."""
        wider = np.concatenate([self.root, root], axis=-1)
        return replace(self, root=wider).noting(sentence)

    def noting(self, sentence: str) -> Self:
        """Return the covariance with one more sentence in its note."""
        return replace(self, note=f"{self.note} {sentence}".strip())


@dataclass(frozen=True)
class CovarianceRequest:
    """The user's `cov_type`, and `cov_kwds` once they are checked."""

    kind: str = "auto"  # or bootstrap, nonrobust, HC0 to HC3, cluster, HAC
    groups: np.ndarray | None = None  # (n, 1 or 2) codes, for "cluster"
    lag_weights: np.ndarray | None = None  # for "HAC": the kernel, from lag 0
    use_correction: bool = False  # of a sandwich, for small samples
    df_correction: bool = True  # "cluster" has one less than its groups as df
    use_t: bool = True

    def take(self, rows: np.ndarray) -> Self:
        """Return the request for some of the rows."""
        return self if self.groups is None else replace(self, groups=self.groups[rows])


def square_root(matrix: np.ndarray) -> np.ndarray:
    """Return F with F F' the symmetric matrix, less any negative eigenvalues."""
    scale = np.sqrt(np.abs(np.diag(matrix)))
    unit = reciprocal(scale)
    values, vectors = np.linalg.eigh(matrix * unit * unit[:, None])
    rounding = len(values) * np.finfo(float).eps * values.max(initial=0.0)
    return scale[:, None] * vectors * np.sqrt(np.where(values > rounding, values, 0.0))


def padded(roots: Sequence[np.ndarray]) -> np.ndarray:
    """Stack roots that differ in their number of columns."""
    stacked = np.zeros(
        (len(roots), *roots[0].shape[:-1], max(r.shape[-1] for r in roots))
    )
    for place, root in zip(stacked, roots, strict=True):
        place[..., : root.shape[-1]] = root
    return stacked


def independent(roots: Sequence[np.ndarray]) -> np.ndarray:
    """Return the joint root of independent clusters, from their own (q, 1 + p, r)."""
    by_response = [block_diag(*own) for own in zip(*roots, strict=True)]
    return np.stack(np.split(np.stack(by_response), len(roots), axis=1))
