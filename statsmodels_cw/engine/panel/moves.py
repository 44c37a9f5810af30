"""First partitions of a panel's entities, and ways out of a local optimum."""

from functools import partial

import numpy as np

from ..partition.moves import Population, jolt, thin
from ..partition.strategy import Strategy
from ..partitioning import PLAIN, Partitioning, Variants, smallest

_EXCHANGE_STEPS, _SHARE_MOVED = 4, 0.7


def seeded_starts(
    problem: Partitioning,
    count: int,
    rng: np.random.Generator,
    variants: Variants = PLAIN,
) -> np.ndarray:
    """Fit each cluster to one to three random entities; the rest join the closest."""
    if not count:
        return np.empty((0, problem.n_units), problem.label_type)
    ranks = rng.permuted(np.tile(np.arange(problem.n_units), (count, 1)), axis=1)
    labels = (ranks % problem.n_clusters).astype(problem.label_type)
    seeds = ranks < problem.n_clusters * (1 + np.c_[:count] % 3)
    inside = problem.indicators(labels) & seeds[:, None]
    planes = problem.fit(problem.sums(inside, variants), problem.sizes(labels))
    return problem.nearest(planes, variants)


def draw_in_proportion(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a position along the last axis, with chances in proportion to `sizes`."""
    return np.argmax(sizes / rng.exponential(size=sizes.shape), axis=-1)


def relocate(population: Population, parents: np.ndarray) -> np.ndarray:
    """Dissolve one cluster, and found another on an entity that fits badly."""
    rng, each = population.rng, np.arange(len(parents))
    distances = population.distances[parents]
    dissolved = rng.integers(distances.shape[1], size=len(parents))
    distances[each, dissolved] = np.finfo(np.float32).max
    founders = draw_in_proportion(distances.min(axis=1), rng)
    labels = smallest(distances)
    labels[each, founders] = dissolved
    return labels


def graft(population: Population, parents: np.ndarray) -> np.ndarray:
    """Replace the clusters closest to a random entity with another partition's."""
    rng, count = population.rng, len(parents)
    size, n_clusters, n_entities = population.distances.shape
    centres = rng.integers(n_entities, size=count)

    def closest_first(partitions: np.ndarray) -> np.ndarray:
        order = np.argsort(population.distances[partitions, :, centres], axis=1)
        return population.distances[partitions[:, None], order]

    grafted = np.arange(n_clusters) < rng.integers(1, n_clusters, (count, 1))
    donors = closest_first(rng.integers(size, size=count))
    return smallest(np.where(grafted[..., None], donors, closest_first(parents)))


def exchange(
    problem: Partitioning,
    labels: np.ndarray,
    rng: np.random.Generator,
    variants: Variants = PLAIN,
) -> np.ndarray:
    """Move entities by their gain once the clusters are refitted, as Hartigan does.

    An entity draws a cluster of n towards itself by about 1 / n, which is what
    keeps it in a small one. The gains hold for one move at a time, so each step
    makes only some of the moves.
    """
    labels = labels.astype(problem.label_type)
    for _ in range(_EXCHANGE_STEPS):
        sizes = problem.sizes(labels)[..., None]
        after = sizes + 1 - 2 * problem.indicators(labels)
        distances = problem.distances(problem.fit_labels(labels, variants), variants)
        costs = np.where(after > 0, distances * sizes / after.clip(1), 0.0)
        moving = rng.random(labels.shape) < _SHARE_MOVED
        labels[moving] = smallest(costs)[moving]
    return labels


def strategy_for(problem: Partitioning) -> Strategy:
    """Return the starts and the moves; among very many entities none needs exchange."""
    moves = (relocate, relocate, graft, graft, thin, jolt)
    if problem.n_units > problem.race_size:
        return Strategy(seeded_starts, moves)
    return Strategy(seeded_starts, moves, anneal=partial(exchange, problem))
