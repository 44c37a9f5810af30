"""Nearest neighbours in the within-cluster Mahalanobis distance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..runtime.memory import chunks
from .discriminant import Linear

MAX_REFERENCE_ROWS = 5_000  # keeps prediction linear in the size of the data
_TIED = 1e-8


@dataclass(frozen=True)
class Neighbours:
    """The weighted vote of the `k` closest training rows, and of any tied with them."""

    whitening: np.ndarray
    points: np.ndarray  # (n, r), whitened
    votes: np.ndarray  # (n, K)
    k: int

    @classmethod
    def fit(
        cls,
        pooled: Linear,
        features: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        k: int,
    ) -> Self:
        """Keep the rows, or an even draw from each cluster of too many."""
        order = np.lexsort((np.sum(features**2, axis=1), labels))
        rows = order[:: -(-len(labels) // MAX_REFERENCE_ROWS)]
        votes = np.eye(len(pooled.means))[labels[rows]] * weights[rows, None]
        return cls(pooled.whitening, features[rows] @ pooled.whitening, votes, k)

    def for_each(self, features: np.ndarray, ks: list[int]) -> np.ndarray:
        """Return probabilities (len(ks), m, K) for several numbers of neighbours."""
        size = len(self.points)
        counts = np.minimum(ks, size)
        most = counts.max()
        norms = np.sum(self.points**2, axis=1) / 2
        totals = np.empty((len(ks), len(features), self.votes.shape[1]))
        for run in chunks(len(features), size, 2**15):
            distances = -features[run] @ self.whitening @ self.points.T
            distances += norms
            nearest = np.partition(distances, most - 1, axis=1)[:, :most]
            reach = np.sort(nearest, axis=1)[:, counts - 1]
            reach += _TIED * (1 + np.abs(reach))
            for i in range(len(ks)):
                voters = distances <= reach[:, i, None]
                totals[i, run] = voters.astype(float) @ self.votes
        return totals / totals.sum(axis=2, keepdims=True)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return each row's probability of each cluster."""
        return self.for_each(features, [self.k])[0]
