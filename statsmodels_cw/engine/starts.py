"""First partitions, of several kinds: no one kind suits every data set."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..runtime.memory import chunks
from .problem import PLAIN, Problem, Variants, smallest

_KMEANS_STEPS = 3


def random_starts(problem: Problem, count: int, rng: np.random.Generator) -> np.ndarray:
    """Deal the units out at random, evenly."""
    dealt = (np.arange(problem.n_units) % problem.n_clusters).astype(problem.label_type)
    return rng.permuted(np.tile(dealt, (count, 1)), axis=1)


def subset_starts(
    problem: Problem, count: int, rng: np.random.Generator, variants: Variants = PLAIN
) -> np.ndarray:
    """Fit each cluster to a few random units, and send the rest to the closest."""
    n_clusters = problem.n_clusters
    counted = np.flatnonzero(problem.unit_sizes)
    size = -(-problem.min_size * len(counted) // problem.unit_sizes.sum())
    picks = rng.choice(counted, (count, n_clusters, size))
    if problem.unit_of_row is None:
        slots = np.arange(count * n_clusters).repeat(size)
        rows = picks.ravel()
        y = None
        if variants.y is not None and variants.of_member is not None:
            y = variants.y[variants.of_member[slots // n_clusters], rows]
        weights = problem.weights[rows, None]
        sums = problem.tally.of_rows(
            slots[:, None], rows, weights, count * n_clusters, y
        )
    else:
        chosen = np.zeros((count, n_clusters, problem.n_units), bool)
        np.put_along_axis(chosen, picks, True, axis=2)
        sums = problem.sums(chosen, replace(variants, counts=None))
    planes = problem.fit(sums, np.zeros((count, n_clusters)))
    return problem.nearest(planes, variants)


def kmeans_starts(problem: Problem, count: int, rng: np.random.Generator) -> np.ndarray:
    """Group the units by their predictors, with a few steps of k-means."""
    q = problem.space.n_responses
    x = problem.mean_by_unit(problem.space.z[:, 1:-q].T)
    norms = np.einsum("pu,pu->u", x, x)
    seeds = rng.integers(problem.n_units, size=(count, problem.n_clusters))
    labels = np.empty((count, problem.n_units), problem.label_type)
    for run in chunks(count, problem.n_clusters * problem.n_units):
        centres = x.T[seeds[run]]
        for step in range(_KMEANS_STEPS):
            if step:
                inside = problem.indicators(labels[run]).astype(x.dtype)
                centres = inside @ x.T / np.maximum(inside.sum(2, keepdims=True), 1)
            lengths = np.sum(centres**2, axis=2, keepdims=True)
            labels[run] = smallest(norms - 2 * centres @ x + lengths)
    return labels


def mixed_starts(
    problem: Problem, count: int, rng: np.random.Generator, variants: Variants = PLAIN
) -> np.ndarray:
    """Return `count` starts, the three kinds in turn."""
    labels = np.empty((count, problem.n_units), problem.label_type)
    own_subsets = partial(subset_starts, variants=variants.members(slice(2, None, 3)))
    for first, kind in enumerate((kmeans_starts, random_starts, own_subsets)[:count]):
        labels[first::3] = kind(problem, len(labels[first::3]), rng)
    return labels
