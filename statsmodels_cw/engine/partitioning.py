"""What the search needs of a problem: units, their additive sums, and distances."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

Members = slice | np.ndarray  # some partitions of a batch
ALL = slice(None)


@dataclass(frozen=True)
class Variants:
    """How the members of a batch depart from the problem's own data."""

    counts: np.ndarray | None = None  # (V, units) times each unit is drawn
    y: np.ndarray | None = None  # (V, n, q) other responses
    of_member: np.ndarray | None = None  # (B,) each member's variant

    def members(self, chosen: Members) -> Self:
        """Return the variants of some members."""
        if self.of_member is None:
            return self
        return replace(self, of_member=self.of_member[chosen])

    def responses(self, members: Members = ALL, rows: slice = ALL) -> np.ndarray | None:
        """Return the members' own responses, if they have any."""
        if self.y is None or self.of_member is None:
            return None
        return self.y[self.of_member[members], rows]

    def member_counts(self) -> np.ndarray | None:
        """Return the members' own counts, if they have any."""
        return None if self.counts is None else self.counts[self.of_member]


PLAIN = Variants()


class Change(NamedTuple):
    """What moving some units does to a batch of partitions."""

    sums: np.ndarray  # (B * K, ...)
    sizes: np.ndarray  # (B, K)
    moved: np.ndarray  # (B,) whether any unit moved


class Partitioning(ABC):
    """Units to split into clusters. Labels are (B, units), for a batch of B splits.

    The *planes* that `fit` returns are the problem's own affair, but for their
    `criterion`, (B,).
    """

    n_rows: int
    n_units: int
    unit_sizes: np.ndarray  # (units,) rows in each
    min_size: int  # rows in a cluster

    @property
    @abstractmethod
    def n_clusters(self) -> int:
        """The number of clusters."""

    @property
    @abstractmethod
    def slot_size(self) -> int:
        """How many numbers one cluster's sums are."""

    @property
    @abstractmethod
    def race_size(self) -> int:
        """The rows that the starts need."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        """Return a problem on about `size` rows, weighing as all do, and the rows."""

    @abstractmethod
    def per_row(self, values: np.ndarray) -> np.ndarray:
        """Repeat values by unit (last axis) for each row."""

    @abstractmethod
    def unit_labels(self, row_labels: np.ndarray) -> np.ndarray:
        """Return the labels of the units, from those of their rows."""

    @abstractmethod
    def sums(self, shares: np.ndarray, variants: Variants = PLAIN) -> np.ndarray:
        """Return the sums (B * K, ...) of memberships (B, K, units), hard or soft."""

    @abstractmethod
    def changes(self, old: np.ndarray, new: np.ndarray, variants: Variants) -> Change:
        """Return what going from the `old` labels to the `new` ones changes."""

    @abstractmethod
    def fit(self, sums: np.ndarray, sizes: np.ndarray) -> Any:
        """Fit every cluster of a batch from its sums, and return the planes."""

    @abstractmethod
    def distances(
        self, planes: Any, variants: Variants = PLAIN, members: Members = ALL
    ) -> np.ndarray:
        """Return each unit's mean distance from each cluster, (B, K, units)."""

    @abstractmethod
    def in_user_units(self, criterion: np.ndarray) -> np.ndarray:
        """Return criteria as the user reads them."""

    @property
    def races(self) -> bool:
        """Whether the starts and the rounds run on a subsample of `race_size` rows."""
        return self.n_rows > 2 * self.race_size

    def with_outlying_rows(self, planes: Any) -> Self | None:
        """Return the problem whose draws hold the rows that the planes miss, if due."""
        return None

    @property
    def label_type(self) -> np.dtype:
        """The smallest integer type that holds a label."""
        return np.min_scalar_type(self.n_clusters)

    @property
    def member_size(self) -> int:
        """About how many numbers one partition of a batch keeps in play."""
        return self.n_clusters * (self.n_rows + self.slot_size)

    def counted_sizes(self, variants: Variants) -> np.ndarray:
        """Return how many distinct rows each unit brings, (units,) or (B, units)."""
        counts = variants.member_counts()
        return self.unit_sizes if counts is None else self.unit_sizes * (counts > 0)

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        """Return labels (B, units) as booleans (B, K, units)."""
        clusters = np.arange(self.n_clusters, dtype=labels.dtype)
        return labels[:, None] == clusters[:, None]

    def sizes(self, labels: np.ndarray, variants: Variants = PLAIN) -> np.ndarray:
        """Return the number of distinct rows in each cluster, (B, K)."""
        inside = self.indicators(labels)
        if variants.counts is None and np.all(self.unit_sizes == 1):
            return np.add.reduce(inside, axis=2, dtype=np.int32)
        counted = self.counted_sizes(variants)[..., None, :]
        return np.einsum("...u,...u->...", inside, counted)

    def fit_labels(self, labels: np.ndarray, variants: Variants = PLAIN) -> Any:
        """Fit every cluster of a batch from its labels."""
        sums = self.sums(self.indicators(labels), variants)
        return self.fit(sums, self.sizes(labels, variants))

    def nearest(self, planes: Any, variants: Variants = PLAIN) -> np.ndarray:
        """Return the labels that put each unit in its closest cluster."""
        return smallest(self.distances(planes, variants)).astype(self.label_type)


def smallest(values: np.ndarray) -> np.ndarray:
    """Return where along axis 1 the absolute value is least; overwrites `values`.

    Positive floats sort as their bits do. With the position written into the last
    bits, a plain minimum does the job several times faster than ``argmin``.
    """
    count = values.shape[1]
    bits = values.view(f"i{values.itemsize}")
    position_bits = (1 << (count - 1).bit_length()) - 1
    bits &= (1 << 8 * values.itemsize - 1) - 1 - position_bits
    bits |= np.arange(count, dtype=bits.dtype)[:, None]
    least = np.minimum.reduce(bits, axis=1)
    least &= position_bits
    return least
