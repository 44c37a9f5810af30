"""One clustering problem, and the steps that act on a batch of its partitions."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..runtime.memory import chunks
from .dependence import Dependence, renumber
from .objective import Members, Planes, SquaredResiduals
from .sufficient_statistics import make_statistics
from .working_matrix import WorkingMatrix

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


@dataclass(frozen=True)
class Tuning:
    """Each cluster's components or penalty."""

    values: np.ndarray  # (K,)
    by_size: bool = False  # the first value goes to the largest cluster, and so on

    def of(self, sizes: np.ndarray) -> np.ndarray:
        """Return the tuning (B, K) for clusters of these sizes."""
        if self.by_size:
            return self.values[np.argsort(np.argsort(-sizes, kind="stable"))]
        return np.tile(self.values, (len(sizes), 1))


class Problem:
    """Rows to split. Labels are (B, units): a unit is a group, or else a row."""

    def __init__(
        self,
        space: WorkingMatrix,
        weights: np.ndarray,
        groups: np.ndarray | None,
        make_objective: Callable[[WorkingMatrix, np.ndarray], SquaredResiduals],
        tuning: Tuning,
        min_size: int,
    ) -> None:
        self.space, self.tuning, self.min_size = space, tuning, min_size
        self.n_rows, self.weights = len(weights), weights
        self.weighted = bool(np.any(weights != 1))
        self._make_objective = make_objective
        self.objective = make_objective(space, weights)
        self.statistics = make_statistics(space, weights)
        self.unit_of_row = None if groups is None else renumber(groups)
        self.unit_sizes = (self.weights > 0).astype(np.int32)
        if self.unit_of_row is not None:
            self._by_unit = np.argsort(self.unit_of_row, kind="stable")
            rows_in_unit = np.bincount(self.unit_of_row)
            self._unit_starts = rows_in_unit.cumsum() - rows_in_unit
            self.unit_sizes = self.sum_by_unit(self.unit_sizes)
        self.n_units = len(self.unit_sizes)

    def with_tuning(self, tuning: Tuning) -> Self:
        """Return the same rows, to be split into other clusters."""
        other = copy(self)
        other.tuning = tuning
        return other

    def draw_rows(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return the positions of about `size` rows, in whole units."""
        units = Dependence(self.per_row(np.arange(self.n_units)))
        return units.subsample(self.weights, size, rng)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        """Return a problem on about `size` rows, weighing as all do, and the rows."""
        rows = self.draw_rows(size, rng)
        if len(rows) == self.n_rows:
            return self, rows
        share = len(rows) / self.unit_sizes.sum()
        floor = self.space.local.min_rows(self.space.rank, self.tuning.values.max())
        part = type(self)(
            replace(self.space, z=self.space.z[rows]),
            self.weights[rows] / share,
            None if self.unit_of_row is None else self.unit_of_row[rows],
            self._make_objective,
            self.tuning,
            max(int(self.min_size * share), min(self.min_size, floor)),
        )
        return part, rows

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self.tuning.values)

    @property
    def label_type(self) -> np.dtype:
        """The smallest integer type that holds a label."""
        return np.min_scalar_type(self.n_clusters)

    @property
    def member_size(self) -> int:
        """About how many numbers one partition of a batch keeps in play."""
        return self.n_clusters * (self.n_rows + self.statistics.slot_size)

    def per_row(self, values: np.ndarray) -> np.ndarray:
        """Repeat values by unit (last axis) for each row."""
        if self.unit_of_row is None:
            return values
        return values.take(self.unit_of_row, axis=-1)

    def sum_by_unit(self, values: np.ndarray) -> np.ndarray:
        """Sum values by row (last axis) over each unit."""
        if self.unit_of_row is None:
            return values
        ordered = values.take(self._by_unit, axis=-1)
        return np.add.reduceat(ordered, self._unit_starts, axis=-1)

    def mean_by_unit(self, values: np.ndarray) -> np.ndarray:
        """Average values by row (last axis) over each unit, with the weights."""
        if self.unit_of_row is None:
            return values
        shares = self.weights + 1e-12 * self.weights.max()  # a unit may have no weight
        shares /= self.per_row(self.sum_by_unit(shares))
        return self.sum_by_unit(values * shares.astype(values.dtype))

    def unit_labels(self, row_labels: np.ndarray) -> np.ndarray:
        """Return the labels of the units, from those of their rows."""
        if self.unit_of_row is not None:
            row_labels = row_labels[..., self._by_unit[self._unit_starts]]
        return row_labels.astype(self.label_type)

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
        if self.unit_of_row is None and not self.weighted and variants.counts is None:
            return np.add.reduce(inside, axis=2, dtype=np.int32)
        counted = self.counted_sizes(variants)[..., None, :]
        return np.einsum("...u,...u->...", inside, counted)

    def sums(self, shares: np.ndarray, variants: Variants = PLAIN) -> np.ndarray:
        """Return the sums of memberships (B, K, units), hard or soft."""
        parts = []
        for run in chunks(len(shares), shares[0].size, 2**19):
            some = variants.members(run)
            weights = self.per_row(shares[run]).astype(float)
            if (counts := some.member_counts()) is not None:
                weights *= self.per_row(counts)[:, None]
            if self.weighted:
                weights *= self.weights
            parts.append(self.statistics.of_weights(weights, some.responses()))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def fit(self, sums: np.ndarray, sizes: np.ndarray) -> Planes:
        """Fit every cluster of a batch from its sums."""
        return self.objective.fit(self.statistics.products(sums), self.tuning.of(sizes))

    def fit_labels(self, labels: np.ndarray, variants: Variants = PLAIN) -> Planes:
        """Fit every cluster of a batch from its labels."""
        sums = self.sums(self.indicators(labels), variants)
        return self.fit(sums, self.sizes(labels, variants))

    def distances(
        self, planes: Planes, variants: Variants = PLAIN, members: Members = ALL
    ) -> np.ndarray:
        """Return each unit's mean distance from each cluster, (B, K, units)."""
        y = variants.responses(members)
        return self.mean_by_unit(self.objective.distances(planes, members, ALL, y))

    def nearest(self, planes: Planes, variants: Variants = PLAIN) -> np.ndarray:
        """Return the labels that put each unit in its closest cluster."""
        count, n_clusters, q, _ = planes.residual_forms.shape
        labels = np.empty((count, self.n_units), self.label_type)
        signed = self.objective.residual_only and q == 1
        measure = self.objective.residuals if signed else self.objective.distances
        for members in chunks(count, n_clusters * q * self.n_rows, 2**17):
            if self.unit_of_row is not None:
                labels[members] = smallest(self.distances(planes, variants, members))
                continue
            for rows in chunks(self.n_rows, n_clusters * q, 2**17):
                y = variants.responses(members, rows)
                values = measure(planes, members, rows, y)
                values = values.reshape(len(values), n_clusters, -1)
                labels[members, rows] = smallest(values)
        return labels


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
