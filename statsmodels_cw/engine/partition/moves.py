"""Moves: perturbations that take good partitions out of a local optimum.

Each move takes the population and the parents' positions in it, and returns one
child's labels for each.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..objective import Planes
from ..partitioning import ALL, Partitioning, smallest
from ..problem import Problem
from ..sufficient_statistics import TabulatedStatistics

_EXCHANGE_STEPS = 2


class Population:
    """Good partitions, with what the moves need to know of them."""

    def __init__(
        self, problem: Partitioning, labels: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.problem: Any = problem  # most moves need a `Problem`
        self.labels, self.rng = labels, rng
        self.planes = problem.fit_labels(labels)
        self.distances = np.abs(problem.distances(self.planes))

    @cached_property
    def residuals(self) -> np.ndarray:
        """Each unit's mean residual from each plane, for one of the responses."""
        residuals = self.problem.objective.residuals(self.planes, ALL, ALL, None)
        response = self.rng.integers(residuals.shape[2])
        return self.problem.mean_by_unit(residuals[:, :, response])

    @cached_property
    def spread(self) -> np.ndarray:
        """Each partition's mean distance from a unit to its cluster."""
        return self.distances.min(axis=1).mean(axis=1) + np.float32(1e-20)

    def pairs(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw two different clusters for each child, as columns."""
        n_clusters = self.problem.n_clusters
        first = self.rng.integers(n_clusters, size=(count, 1))
        second = (first + self.rng.integers(1, n_clusters, (count, 1))) % n_clusters
        kind = self.problem.label_type
        return first.astype(kind), second.astype(kind)

    def offsets(self, count: int) -> np.ndarray:
        """Draw for each child a predictor, less its value in a random unit."""
        matrix = self.problem.matrix
        width = matrix.z.shape[1] - matrix.n_responses
        columns = self.rng.integers(min(1, width - 1), width, count)
        values = self.problem.mean_by_unit(matrix.z.T[columns])
        cut = values[np.arange(count), self.rng.integers(values.shape[1], size=count)]
        return values - cut[:, None]

    def sides(self, count: int) -> np.ndarray:
        """Draw for each child the units on one side of some predictor's value."""
        return (self.offsets(count) > 0) ^ (self.rng.random((count, 1)) < 0.5)


Move = Callable[[Population, np.ndarray], np.ndarray]


def jolt(population: Population, parents: np.ndarray) -> np.ndarray:
    """Reassign the units with noise on their distances."""
    rng = population.rng
    sizes = np.sqrt(population.distances[parents])
    strength = np.sqrt(population.spread[parents]) * rng.uniform(1, 6, len(parents))
    noise = rng.random(sizes.shape, np.float32)
    noise *= strength.astype(np.float32)[:, None, None]
    return smallest(sizes + noise)


def uncross(population: Population, parents: np.ndarray) -> np.ndarray:
    """Pool two clusters and split them above and below the mean of their planes."""
    a, b = population.pairs(len(parents))
    labels, residuals = population.labels[parents], population.residuals
    above = residuals[parents, a[:, 0]] + residuals[parents, b[:, 0]] > 0
    pooled = (labels == a) | (labels == b)
    pooled[1::2] &= population.sides(len(parents) // 2)
    return np.where(pooled, np.where(above, a, b), labels)


def drop_and_split(population: Population, parents: np.ndarray) -> np.ndarray:
    """Dissolve one cluster, and split another by the sign of its residuals."""
    dropped, split = population.pairs(len(parents))
    distances = population.distances[parents]
    distances[np.arange(len(parents)), dropped[:, 0]] = np.finfo(np.float32).max
    labels = smallest(distances)
    half = population.residuals[parents, split[:, 0]] > 0
    half[1::2] ^= population.sides(len(parents) // 2)  # an X in place of two layers
    return np.where((labels == split) & half, dropped, labels)


def isolate(population: Population, parents: np.ndarray) -> np.ndarray:
    """Dissolve one cluster, and give it the units that the others fit worst."""
    problem, count = population.problem, len(parents)
    dropped, _ = population.pairs(count)
    distances = population.distances[parents]
    distances[np.arange(count), dropped[:, 0]] = np.finfo(np.float32).max
    ranks = np.argsort(np.argsort(-distances.min(axis=1)))
    fewest = problem.min_size * problem.n_units / problem.n_rows
    sizes = fewest * 2 ** population.rng.uniform(0, 5, (count, 1))
    return np.where(ranks < sizes, dropped, smallest(distances))


def swap_side(population: Population, parents: np.ndarray) -> np.ndarray:
    """Swap two clusters' units on one side of a predictor's value."""
    a, b = population.pairs(len(parents))
    labels = population.labels[parents]
    swapped = ((labels == a) | (labels == b)) & population.sides(len(parents))
    return np.where(swapped, a + b - labels, labels)


def cross(population: Population, parents: np.ndarray) -> np.ndarray:
    """Replace one cluster's plane with a plane from another partition."""
    rng, count = population.rng, len(parents)
    size, n_clusters = population.distances.shape[:2]
    distances = population.distances[parents]
    donors = (rng.integers(size, size=count), rng.integers(n_clusters, size=count))
    replaced = rng.integers(n_clusters, size=count)
    distances[np.arange(count), replaced] = population.distances[donors]
    return smallest(distances)


def restack(population: Population, parents: np.ndarray) -> np.ndarray:
    """Relabel by the rank of the planes at each row: uncross them all."""
    labels, residuals = population.labels[parents], population.residuals[parents]
    own = np.take_along_axis(residuals, labels[:, None], axis=1)
    return (residuals < own).sum(axis=1)


def shift_side(population: Population, parents: np.ndarray) -> np.ndarray:
    """On one side of a predictor's value, hand each unit to the next plane up."""
    count, top = len(parents), population.problem.n_clusters - 1
    labels, each = population.labels[parents], np.arange(count)[:, None]
    order = np.argsort(population.residuals.mean(axis=2), axis=1)[parents]
    ranks = np.argsort(order, axis=1) + population.rng.choice([-1, 1], (count, 1))
    successor = order[each, np.clip(ranks, 0, top)]
    return np.where(population.sides(count), successor[each, labels], labels)


def tilt(population: Population, parents: np.ndarray) -> np.ndarray:
    """Turn all the planes together about some predictor's value."""
    count = len(parents)
    angle = np.sqrt(population.spread[parents]) * population.rng.normal(0, 4, count)
    lift = population.offsets(count) * angle.astype(np.float32)[:, None]
    return smallest(population.residuals[parents] + lift[:, None])


def thin(population: Population, parents: np.ndarray) -> np.ndarray:
    """Refit each cluster on a random part of its units."""
    problem, rng = population.problem, population.rng
    labels = population.labels[parents]
    share = rng.uniform(0.1, 0.6, (len(parents), 1))
    kept = rng.random(labels.shape, np.float32) < share
    inside = problem.indicators(labels) & kept[:, None]
    return problem.nearest(problem.fit(problem.sums(inside), problem.sizes(labels)))


def flip(population: Population, parents: np.ndarray) -> np.ndarray:
    """Move up to three units at random: PLS's optimum need not be a fixed point."""
    problem, rng, count = population.problem, population.rng, len(parents)
    labels = population.labels[parents]
    units = rng.integers(problem.n_units, size=(count, 3))
    targets = rng.integers(problem.n_clusters, size=units.shape)
    labels[np.arange(count)[:, None], units] = targets
    return labels


def exchange(population: Population, parents: np.ndarray) -> np.ndarray:
    """Move rows by the change in the criterion that their leverage implies (Späth).

    The change is exact for least squares and one row, so about half of the rows
    that would gain move at a time. Where leverages are dear, flip instead.
    """
    problem = population.problem
    if (
        not isinstance(problem.statistics, TabulatedStatistics)
        or problem.unit_of_row is not None
    ):
        return flip(population, parents)
    labels = population.labels[parents]
    for _ in range(_EXCHANGE_STEPS):
        planes = problem.fit_labels(labels)
        leverage = problem.statistics.quadratic(_leverage_forms(problem, planes))
        leverage = leverage.reshape(len(labels), problem.n_clusters, -1)
        leverage *= problem.weights * (1 - 2 * problem.indicators(labels))
        best = smallest(problem.distances(planes) / np.maximum(1 + leverage, 1e-6))
        moving = population.rng.random(labels.shape, np.float32) < 0.6
        labels[moving] = best[moving]
    return labels


def _leverage_forms(problem: Problem, planes: Planes) -> np.ndarray:
    """Return each cluster's leverage as a quadratic form in the rows of z."""
    matrix, products = problem.matrix, planes.products
    width, x = matrix.z.shape[1], slice(1, -matrix.n_responses)
    smoother = matrix.local.smoother(products, planes.tuning)
    pull = np.einsum("nij,nj->ni", smoother, products.x_mean)
    forms = np.zeros((len(smoother), width, width))
    forms[:, x, x] = smoother
    forms[:, 0, x] = forms[:, x, 0] = -pull
    forms[:, 0, 0] = np.einsum("ni,ni->n", pull, products.x_mean)
    forms[:, 0, 0] += matrix.intercept / np.maximum(products.weight, 1e-9)
    return forms


STRUCTURAL_MOVES = (
    uncross,
    drop_and_split,
    swap_side,
    cross,
    restack,
    shift_side,
    tilt,
    thin,
)
MOVES = (*STRUCTURAL_MOVES, jolt, flip, exchange)
