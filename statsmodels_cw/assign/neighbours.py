"""Nearest neighbours in the within-cluster Mahalanobis distance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..runtime.memory import chunks
from .discriminant import Linear

MAX_REFERENCE_ROWS = 5_000  # keeps prediction linear in the size of the data
_TIED = 1e-8
_CELL_ROWS = 5  # the fewest rows behind a point, once the data is removed


@dataclass(frozen=True)
class Neighbours:
    """The weighted vote of the `k` closest training rows, and of any tied with them."""

    whitening: np.ndarray
    points: np.ndarray  # (n, r), whitened
    votes: np.ndarray  # (n, K)
    k: int
    aggregated: bool = False  # whether each point is the mean of several rows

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
        size, count = self.votes.shape
        ranks = np.minimum(ks, size) - 1
        most = ranks.max()
        # Half the squared distance, less what is the same for every point.
        halves = np.sum(self.points**2, axis=1) / 2
        form = np.vstack([-self.whitening @ self.points.T, halves])
        features = np.column_stack([features, np.ones(len(features))])
        totals = np.empty((len(ks), len(features), count))
        for run in chunks(len(features), size, 2**16):
            distances = features[run] @ form
            nearest = np.partition(distances, most, axis=1)[:, : most + 1]
            reach = np.sort(nearest, axis=1)[:, ranks]
            reach += _TIED * (1 + np.abs(reach))
            near = np.flatnonzero(distances <= reach.max(axis=1, keepdims=True))
            rows, voters = np.divmod(near, size)
            voting = distances.take(near) <= reach[rows].T
            firsts = np.searchsorted(rows, np.arange(len(distances)))
            votes = voting[..., None] * self.votes[voters]
            totals[:, run] = np.add.reduceat(votes, firsts, axis=1)
        return totals / totals.sum(axis=2, keepdims=True)

    def aggregate(self) -> Self:
        """Return the rule on the means of small cells of rows: microaggregation.

        A cell keeps to one cluster, if each cluster has rows enough for that.
        """
        labels = self.votes.argmax(axis=1)
        if np.unique(labels, return_counts=True)[1].min() < _CELL_ROWS:
            labels = np.zeros_like(labels)
        clusters = (np.flatnonzero(labels == k) for k in np.unique(labels))
        cells = [cell for rows in clusters for cell in _cells(self.points, rows)]
        return replace(
            self,
            points=np.array([self.points[cell].mean(axis=0) for cell in cells]),
            votes=np.array([self.votes[cell].sum(axis=0) for cell in cells]),
            k=int(np.ceil(self.k * len(cells) / len(labels))),
            aggregated=True,
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return each row's probability of each cluster."""
        return self.for_each(features, [self.k])[0]


def _cells(points: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Halve the rows along their widest axis, for as long as the halves are large."""
    if len(rows) < 2 * _CELL_ROWS:
        return [rows]
    values = points[rows]
    rows = rows[np.argsort(values[:, values.var(axis=0).argmax()], kind="stable")]
    middle = len(rows) // (2 * _CELL_ROWS) * _CELL_ROWS
    return _cells(points, rows[:middle]) + _cells(points, rows[middle:])
