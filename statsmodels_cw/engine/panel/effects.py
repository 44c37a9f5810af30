"""Entity and time effects, absorbed without a dummy for any of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..dependence import renumber
from ..sample import Sample
from ..scaling import reciprocal

_ROUNDING = 4 * np.finfo(float).eps
_TOLERANCE = 1e-26  # on the sum of squares, for columns of length one
_NO_WEIGHT = 1e-11  # what running sums leave in an emptied period

Table = Any  # a row for each entity: an array, or a sparse array if mostly empty


@dataclass(frozen=True)
class Effects:
    """Which effects a model has."""

    entity: bool = True
    time: bool = False
    by_cluster: bool = False  # each cluster has time effects of its own

    @property
    def absorb_intercept(self) -> bool:
        """Whether the effects give each cluster a level of its own."""
        return self.entity or self.by_cluster

    def cells(self, periods: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return which of the time effects each row has, counted from 0."""
        return renumber(labels * self.by_cluster * (periods.max() + 1) + periods)

    def count(self, sample: Sample, labels: np.ndarray) -> int:
        """Return the number of free effects: the rank of their dummies."""
        assert sample.time is not None
        entities = sample.units
        n_entities = int(entities.max() + 1) * self.entity
        if not self.time:
            return n_entities
        cells = n_entities + self.cells(sample.time, labels)
        size = int(cells.max() + 1)
        if not self.entity:
            return size - (not self.by_cluster)  # common ones sum to zero
        # Each connected set of entities and periods has one effect too many.
        links = sparse.coo_array((np.ones(len(cells)), (entities, cells)), (size, size))
        return size - connected_components(links, directed=False)[0]


@dataclass(frozen=True)
class Calendar:
    """When each entity is observed, and with what weight."""

    effects: Effects
    weights: Table  # (N, T); no columns without time effects
    # (P, T) the distinct rows of `weights`, each over the root of its sum: what an
    # entity effect takes from the periods' dummies. A balanced panel has one.
    patterns: Table
    kinds: np.ndarray  # (N,) each entity's pattern

    @cached_property
    def pattern_of_entity(self) -> Table:
        """The indicators (N, P) of `kinds`."""
        count = len(self.kinds)
        shape = (count, self.patterns.shape[0])
        return _table(np.ones(count), np.arange(count), self.kinds, shape)

    def take(self, entities: np.ndarray) -> Self:
        """Return the calendar of some entities."""
        used, kinds = np.unique(self.kinds[entities], return_inverse=True)
        weights, patterns = self.weights[entities], self.patterns[used]
        return replace(self, weights=weights, patterns=patterns, kinds=kinds)

    def time_effects(
        self, totals: np.ndarray, weights: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """Regress columns on the periods' dummies, for many sets of entities at once.

        `totals` (..., c, T) are the columns' sums by period, net of entity effects.
        `weights` (..., T) and the patterns' `counts` (..., P) are summed likewise.
        """
        weights, counts = weights[..., None, :], counts[..., None, :]
        inverse = reciprocal(weights * (weights > _NO_WEIGHT))
        if not self.effects.entity:
            if self.effects.by_cluster or not self.effects.time:
                return totals * inverse
            level = totals.sum(-1, keepdims=True) / weights.sum(-1, keepdims=True)
            return totals * inverse - level
        # Conjugate gradients need no T x T matrix, and one step if all is balanced.
        found, missed, direction = np.zeros(totals.shape), totals, totals * inverse
        size = _inner(missed, direction)
        for _ in range(10 * totals.shape[-1]):
            if size.max(initial=0.0) <= _TOLERANCE:
                break
            means = counts * times(direction, self.patterns.T)
            image = weights * direction - times(means, self.patterns)
            step = size * reciprocal(_inner(direction, image) * (size > _TOLERANCE))
            found += step * direction
            missed = missed - step * image
            scaled = missed * inverse
            previous, size = size, _inner(missed, scaled) * (step > 0)
            direction = scaled + size * reciprocal(previous) * direction
        return found

    def squares(self, time_effects: np.ndarray) -> np.ndarray:
        """Return each entity's sum of squares (..., N) of time effects (..., T)."""
        squares = times(time_effects**2, self.weights.T)
        if self.effects.entity:
            squares -= (times(time_effects, self.patterns.T) ** 2)[..., self.kinds]
        return squares


class Grid:
    """The rows of a panel, all of some weight, laid out by entity and period."""

    def __init__(self, sample: Sample, effects: Effects) -> None:
        assert sample.time is not None
        self.effects, self.entities, self.periods = effects, sample.units, sample.time
        self.weights = sample.w / sample.w.mean()
        self.entity_weights = np.bincount(self.entities, self.weights)
        self.n_entities = len(self.entity_weights)
        self.n_periods = (int(sample.time.max()) + 1) * effects.time
        rows = np.arange(len(sample) + 1)
        self._sums = sparse.csc_array((self.weights, self.entities, rows))
        self.some_row = np.empty(self.n_entities, np.intp)  # of each entity
        self.some_row[self.entities] = rows[:-1]

    @cached_property
    def calendar(self) -> Calendar:
        """The weights by entity and period."""
        factors = self.effects.entity / np.sqrt(self.entity_weights)
        patterns = self.by_period(factors[self.entities, None])
        keys = patterns @ np.sin(np.arange(self.n_periods) + 1.0)
        _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
        weights = self.by_period(np.ones((len(self.entities), 1)))
        return Calendar(self.effects, weights, patterns[first], kinds)

    def by_entity(self, values: np.ndarray) -> np.ndarray:
        """Return each entity's weighted sums of the columns (n, c)."""
        return self._sums @ values

    def means(self, values: np.ndarray) -> np.ndarray:
        """Return each entity's weighted means of the columns (n, c)."""
        return self.by_entity(values) / self.entity_weights[:, None]

    def by_period(self, values: np.ndarray) -> Table:
        """Return the weighted columns (n, c) by entity, a run of periods for each."""
        count = values.shape[1]
        shape = (self.n_entities, count * self.n_periods)
        if not shape[1]:
            return np.empty(shape)
        places = self.periods[:, None] + self.n_periods * np.arange(count)
        cells = (values * self.weights[:, None]).ravel()
        return _table(cells, self.entities.repeat(count), places.ravel(), shape)

    def within(self, values: np.ndarray) -> np.ndarray:
        """Return the columns (n, c) less any entity effects."""
        if not self.effects.entity:
            return values
        changes = values - values[self.some_row][self.entities]
        changes[np.abs(changes) <= _ROUNDING * np.abs(values)] = 0.0
        return changes - self.means(changes)[self.entities]

    def lengths(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted norms of the columns (n, c); one for a zero column."""
        largest = np.abs(values).max(axis=0)  # squares of tiny units would vanish
        norms = np.sqrt(self.weights @ (values * reciprocal(largest)) ** 2) * largest
        return np.where(largest > 0, norms, 1.0)

    def time_effects(self, values: np.ndarray) -> np.ndarray:
        """Return the common time effects (c, T) of columns (n, c) that are `within`."""
        calendar, lengths = self.calendar, self.lengths(values)
        totals = self.by_period(values / lengths).sum(axis=0)
        return lengths[:, None] * calendar.time_effects(
            totals.reshape(len(lengths), self.n_periods),
            calendar.weights.sum(axis=0),
            np.bincount(calendar.kinds),
        )

    def less(self, values: np.ndarray, time_effects: np.ndarray) -> np.ndarray:
        """Return columns (n, c) that are `within`, less time effects (c, T)."""
        if not self.n_periods:
            return values
        return values - self.within(time_effects.T[self.periods])


def times(values: np.ndarray, table: Table) -> np.ndarray:
    """Return ``values @ table`` as one product, whatever the leading axes."""
    *leading, width = values.shape
    product = values.reshape(prod(leading), width) @ table
    return product.reshape(*leading, table.shape[1])


def _inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...t,...t->...", a, b)[..., None]


def _table(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> Table:
    table = sparse.coo_array((values, (rows, columns)), shape)
    return table.toarray() if 10 * len(values) >= prod(shape) else table.tocsr()
