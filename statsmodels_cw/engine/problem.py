"""One clustering problem, and the steps that act on a batch of its partitions."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..runtime.memory import chunks
from .dependence import renumber
from .dummy_statistics import DummyStatistics, exclusive_columns
from .objective import MakeObjective, Planes
from .outlying import draw_including, outlying_rows
from .partitioning import ALL, PLAIN, Change, Members, Partitioning, Variants, smallest
from .sample import Sample
from .sufficient_statistics import make_statistics
from .working_matrix import WorkingMatrix

_RACE_ROWS, _MANY_COEFFICIENTS = 5_000, 50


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


class Problem(Partitioning):
    """Rows to split among regressions. A unit is a group, or else a row."""

    def __init__(
        self,
        matrix: WorkingMatrix,
        sample: Sample,
        make_objective: MakeObjective,
        tuning: Tuning,
        min_size: int,
    ) -> None:
        self.matrix, self.sample = matrix, sample
        self.tuning, self.min_size = tuning, min_size
        self.n_rows, groups = len(sample), sample.groups
        self.weights = weights = sample.w / matrix.scaling.mean_weight
        self.weighted = bool(np.any(weights != 1))
        self._make_objective = make_objective
        self.objective = make_objective(matrix, weights)
        dummies = exclusive_columns(matrix)
        self.statistics = (
            make_statistics(matrix, weights)
            if dummies is None
            else DummyStatistics(matrix, weights, dummies)
        )
        self.unit_of_row = None if groups is None else renumber(groups)
        self.unit_sizes = np.ones(self.n_rows, np.int32)
        if self.unit_of_row is not None:
            self._by_unit = np.argsort(self.unit_of_row, kind="stable")
            self.unit_sizes = np.bincount(self.unit_of_row).astype(np.int32)
            self._unit_starts = self.unit_sizes.cumsum() - self.unit_sizes
        self.n_units = len(self.unit_sizes)
        self._always_drawn = np.empty(0, np.intp)

    def with_tuning(self, tuning: Tuning) -> Self:
        """Return the same rows, to be split into other clusters."""
        other = copy(self)
        other.tuning = tuning
        return other

    def take(self, rows: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """Return the problem on some rows, with their weights multiplied."""
        sample, share = self.sample.take(rows), len(rows) / self.n_rows
        if weights is not None:
            sample = replace(sample, weights=sample.w * weights)
        fewest = min(self.min_size, self.matrix.min_rows(self.tuning.values.max()))
        matrix = replace(self.matrix, z=self.matrix.z[rows])
        min_size = max(int(self.min_size * share), fewest)
        return type(self)(matrix, sample, self._make_objective, self.tuning, min_size)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        """Return a problem on about `size` rows, weighing as all do, and the rows."""
        rows, weights = draw_including(self.sample, self._always_drawn, size, rng)
        return self if len(rows) == self.n_rows else self.take(rows, weights), rows

    def with_outlying_rows(self, planes: Planes) -> Self | None:
        """Return the problem whose draws hold the rows that the planes miss, if due."""
        if not self.objective.residual_only:
            return None
        closest = self.distances(planes, members=slice(1))[0].min(axis=0)
        losses = self.weights * self.per_row(closest)
        rows = outlying_rows(losses, self.race_size // 4)
        # Giving up one of K clusters for them adds about 2 / K to the others' loss.
        if losses[rows].sum() <= losses.sum() / (2 * self.n_clusters):
            return None
        other = copy(self)
        other._always_drawn = rows
        return other

    def on_leading_axes(self) -> Self:
        """Return the problem on the principal axes that the local model can reach."""
        matrix = self.matrix
        count = matrix.local.axes_needed(self.tuning.values)
        if 2 * count > matrix.rank or not self.objective.residual_only:
            return self
        matrix = matrix.on_leading_axes(int(count), self.weights)
        parts = (self.sample, self._make_objective, self.tuning, self.min_size)
        return type(self)(matrix, *parts)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self.tuning.values)

    @property
    def slot_size(self) -> int:
        """How many numbers one cluster's sums are."""
        return self.statistics.slot_size

    @property
    def race_size(self) -> int:
        """The rows that the starts need."""
        return max(_RACE_ROWS, 20 * self.n_clusters * self.matrix.z.shape[1])

    @property
    def races(self) -> bool:
        """Whether to start on a subsample: sooner if the coefficients are many."""
        many = self.n_clusters * self.matrix.rank >= _MANY_COEFFICIENTS
        return self.n_rows > (1.5 if many else 2) * self.race_size

    def in_user_units(self, criterion: np.ndarray) -> np.ndarray:
        """Return criteria as the user reads them."""
        return self.objective.in_user_units(criterion)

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
        shares = self.weights / self.per_row(self.sum_by_unit(self.weights))
        return self.sum_by_unit(values * shares.astype(values.dtype))

    def unit_labels(self, row_labels: np.ndarray) -> np.ndarray:
        """Return the labels of the units, from those of their rows."""
        if self.unit_of_row is not None:
            row_labels = row_labels[..., self._by_unit[self._unit_starts]]
        return row_labels.astype(self.label_type)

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

    def changes(self, old: np.ndarray, new: np.ndarray, variants: Variants) -> Change:
        """Return the change in the sums, from the rows that move alone."""
        count, n_clusters = len(old), self.n_clusters
        old, new = self.per_row(old), self.per_row(new)
        places = np.flatnonzero(old != new)
        members = places // self.n_rows
        rows = places - members * self.n_rows
        slots = np.empty((len(rows), 2), np.intp)
        slots[:, 0], slots[:, 1] = new.take(places), old.take(places)
        slots += (members * n_clusters)[:, None]
        weights, y = self.weights.take(rows), None
        if variants.of_member is not None:
            variant = variants.of_member[members]
            if variants.counts is not None:
                units = rows if self.unit_of_row is None else self.unit_of_row[rows]
                weights = weights * variants.counts[variant, units]
            if variants.y is not None:
                y = variants.y[variant, rows]
        signed = np.empty(slots.shape)
        signed[:, 0], signed[:, 1] = weights, -weights
        n_slots = count * n_clusters
        change = self.statistics.of_rows(slots, rows, signed, n_slots, y)
        resized = np.bincount(slots.ravel(), np.sign(signed).ravel(), n_slots)
        busy = np.zeros(count, bool)
        busy[members] = True
        return Change(change, resized.astype(int).reshape(count, n_clusters), busy)

    def fit(self, sums: np.ndarray, sizes: np.ndarray) -> Planes:
        """Fit every cluster of a batch from its sums."""
        return self.objective.fit(self.statistics.products(sums), self.tuning.of(sizes))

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
