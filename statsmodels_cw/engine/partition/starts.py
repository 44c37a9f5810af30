"""First partitions, of several kinds: no one kind suits every data set."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...local import ComponentModel
from ...runtime.memory import chunks
from ..partitioning import ALL, PLAIN, Partitioning, Variants, smallest
from ..problem import Problem, Tuning
from ..scaling import reciprocal
from ..tuning import FEW_ROWS
from .alternation import alternate

_KMEANS_STEPS, _COARSE_STEPS = 4, 6


def random_starts(
    problem: Partitioning,
    count: int,
    rng: np.random.Generator,
    variants: Variants = PLAIN,
) -> np.ndarray:
    """Deal the units out at random, evenly."""
    dealt = (np.arange(problem.n_units) % problem.n_clusters).astype(problem.label_type)
    return rng.permuted(np.tile(dealt, (count, 1)), axis=1)


def subset_starts(
    problem: Problem, count: int, rng: np.random.Generator, variants: Variants = PLAIN
) -> np.ndarray:
    """Fit each cluster to a few random units, and send the rest to the closest."""
    n_clusters = problem.n_clusters
    needed = problem.min_size + -(-problem.matrix.n_shared // n_clusters)
    size = -(-needed * problem.n_units // problem.n_rows)
    picks = rng.choice(problem.n_units, (count, n_clusters, size))
    if problem.unit_of_row is None:
        slots = np.arange(count * n_clusters).repeat(size)
        rows = picks.ravel()
        y = None
        if variants.y is not None and variants.of_member is not None:
            y = variants.y[variants.of_member[slots // n_clusters], rows]
        weights = problem.weights[rows, None]
        sums = problem.statistics.of_rows(
            slots[:, None], rows, weights, count * n_clusters, y
        )
    else:
        chosen = np.zeros((count, n_clusters, problem.n_units), bool)
        np.put_along_axis(chosen, picks, True, axis=2)
        sums = problem.sums(chosen, replace(variants, counts=None))
    planes = problem.fit(sums, np.zeros((count, n_clusters)))
    return problem.nearest(planes, variants)


def kmeans_starts(
    problem: Problem, count: int, rng: np.random.Generator, variants: Variants = PLAIN
) -> np.ndarray:
    """Group the units by a few steps of k-means.

    Three starts in four weigh the predictors and the responses at random, since
    clusters often stand apart on just one of them.
    """
    q, n_clusters = problem.matrix.n_responses, problem.n_clusters
    shared = problem.mean_by_unit(problem.matrix.z[:, 1:].T)
    x, squares = shared[:-q], shared[:-q] ** 2
    emphasis = rng.gamma(0.3, size=(count, 1, len(shared))).astype(x.dtype)
    emphasis[..., :-q] *= _two_peakedness(x)
    emphasis[..., -q:] *= max(1, squares.sum(axis=0).mean() / 3)
    emphasis[::4, :, :-q], emphasis[::4, :, -q:] = 1, 0
    seeds = rng.integers(problem.n_units, size=(count, n_clusters))
    labels = np.empty((count, problem.n_units), problem.label_type)
    for run in chunks(count, n_clusters * problem.n_units):
        own = variants.responses(run)
        y = shared[None, -q:]
        if own is not None:
            y = problem.mean_by_unit(own.swapaxes(1, 2))
        on_x, on_y = emphasis[run, :, :-q], emphasis[run, :, -q:]
        norms = on_x @ squares + on_y @ y**2
        inside = seeds[run, :, None] == np.arange(problem.n_units)
        for _ in range(_KMEANS_STEPS):
            shares = inside.astype(x.dtype)
            shares /= np.maximum(shares.sum(axis=2, keepdims=True), 1)
            distances = np.repeat(norms, n_clusters, axis=1)
            for values, weights in ((x[None], on_x), (y, on_y)):
                centres = shares @ values.swapaxes(1, 2)
                distances -= 2 * weights * centres @ values
                distances += np.sum(weights * centres**2, axis=2, keepdims=True)
            labels[run] = smallest(distances)
            inside = problem.indicators(labels[run])
    return labels


def _two_peakedness(x: np.ndarray) -> np.ndarray:
    """Return for each row of `x` about 1 if normal, and up to 16 if two-peaked."""
    probe = x[:, :: -(-x.shape[1] // 500)].astype(float)
    probe -= probe.mean(axis=1, keepdims=True)
    probe *= reciprocal(probe.std(axis=1, keepdims=True))
    squares = probe * probe
    # Pearson's gap between kurtosis and squared skewness vanishes for two points.
    gap = np.mean(squares**2, axis=1) - np.mean(squares * probe, axis=1) ** 2 - 1
    return (2 / np.clip(gap, 0.5, 2)) ** 2


def layer_starts(
    problem: Problem, count: int, rng: np.random.Generator, variants: Variants = PLAIN
) -> np.ndarray:
    """Cut the residuals of one regression into layers of about equal size."""
    single = problem.with_tuning(Tuning(problem.tuning.values[:1]))
    together = np.zeros((count, problem.n_units), single.label_type)
    planes = single.fit_labels(together, variants)
    residuals = single.objective.residuals(planes, ALL, ALL, variants.responses())
    each = np.arange(count)
    residuals = residuals[each, 0, rng.integers(residuals.shape[2], size=count)]
    residuals = problem.mean_by_unit(residuals)
    shares = rng.dirichlet(np.full(problem.n_clusters, 10), count).cumsum(axis=1)
    places = (shares[:, :-1] * (problem.n_units - 1)).astype(int)
    cuts = np.sort(residuals, axis=1)[each[:, None], places]
    above = residuals[:, None] > cuts[..., None]
    return above.sum(axis=1, dtype=problem.label_type)


def _coarser(problem: Problem) -> Problem | None:
    """Return the problem with half the components, if they could fit noise.

    A cluster that fits its rows exactly never gives them up.
    """
    matrix, tuning = problem.matrix, problem.tuning.values
    wide = problem.n_rows < FEW_ROWS * problem.n_clusters * matrix.rank
    if wide and isinstance(matrix.local, ComponentModel) and tuning.min() >= 3:
        return problem.with_tuning(Tuning(tuning // 2))
    return None


Kind = Callable[[Problem, int, np.random.Generator, Variants], np.ndarray]
MIX: tuple[Kind, ...] = (kmeans_starts, random_starts, layer_starts, kmeans_starts)
MIX += (subset_starts, kmeans_starts, subset_starts, kmeans_starts)


def mixed_starts(
    problem: Problem,
    count: int,
    rng: np.random.Generator,
    variants: Variants = PLAIN,
    mix: tuple[Kind, ...] = MIX,
) -> np.ndarray:
    """Return `count` starts, of the kinds in `mix` in turn."""
    labels = np.empty((count, problem.n_units), problem.label_type)
    coarse = _coarser(problem)
    for make in dict.fromkeys(mix[:count]):
        members = np.flatnonzero(np.resize([kind is make for kind in mix], count))
        for run in chunks(len(members), problem.member_size, 2**21):
            some = members[run]
            own = variants.members(some)
            if coarse and make in (random_starts, subset_starts):
                first = make(coarse, len(some), rng, own)
                labels[some] = alternate(coarse, first, own, _COARSE_STEPS).labels
            else:
                labels[some] = make(problem, len(some), rng, own)
    return labels
