"""Resample a panel's entities, search again, and see how far the estimates move."""

from dataclasses import dataclass, replace

import numpy as np

from ...engine.dependence import Dependence
from ...engine.estimate import Estimate
from ...engine.panel.estimator import Estimator
from ...engine.panel.method import PanelMethod
from ...engine.panel.moves import exchange, seeded_starts
from ...engine.panel.problem import PanelProblem
from ...engine.partition.alternation import descend
from ...engine.partitioning import Variants
from ...runtime.memory import chunks
from ...runtime.progress import Progress
from ...runtime.seeds import Stream
from ...runtime.workers import run_tasks
from ..replicates import N_REPLICATES, match_clusters
from ..stability import label_stability

_MOST_ENTITIES = 500  # of a cluster; past this, a subsample stands in for it
_FRESH_STARTS = 2


@dataclass(frozen=True)
class Replicates:
    """Roots of the covariances: departures from the fit, over the root of R."""

    coefficients: np.ndarray  # (K, 1 + p, R)
    time_effects: np.ndarray  # (K, T, R)
    effective_entities: np.ndarray  # (K, 1 + p) behind each coefficient
    # How often each row keeps its cluster: NaN if it was not resampled.
    row_stability: np.ndarray
    jaccard: np.ndarray  # (K,) mean overlap of each cluster with its match


def bootstrap(estimate: Estimate, search_again: bool) -> Replicates:
    """Run Rubin's (1981) bootstrap, which gives each entity a random weight.

    No entity drops out, so a small cluster or a rare predictor stays estimable.
    """
    method, sample = estimate.method, estimate.sample
    assert isinstance(method, PanelMethod) and sample.groups is not None
    rng, rows = Stream.BOOTSTRAP.rng(estimate.seed), np.flatnonzero(sample.w)
    codes, first = np.unique(sample.groups[rows], return_index=True)
    labels = estimate.fit.labels[rows[first]]
    sizes = np.bincount(labels)
    members = [rng.permutation(np.flatnonzero(labels == k)) for k in range(len(sizes))]
    drawn = np.sort(np.concatenate([own[:_MOST_ENTITIES] for own in members]))
    part = sample.take(rows[np.isin(sample.groups[rows], codes[drawn])])
    labels, stands_for = labels[drawn], (sizes / _MOST_ENTITIES).clip(1)[labels[drawn]]

    columns = method.columns(part)
    estimator = method.estimator(part, columns, labels)
    problem = replace(method, min_size=None).entity_problem(columns)
    if len(drawn) == len(codes):
        problem = replace(problem, min_size=method.min_size or 1)
    runs = chunks(N_REPLICATES, (1 + _FRESH_STARTS) * problem.member_size, 2**20)
    tasks = [
        (estimator, problem, stands_for, search_again, run.stop - run.start, seed)
        for run, seed in zip(runs, rng.spawn(len(runs)), strict=True)
    ]
    progress = Progress("Resampling", N_REPLICATES, estimate.disp)
    parts = run_tasks(_replicate, tasks, estimate.n_jobs, progress)
    coefficients, paths, found = map(np.concatenate, zip(*parts, strict=True))

    centres = estimator.equations(estimator.within.memberships[None] * stands_for)
    if len(drawn) < len(codes):  # a subsample's best partition is not quite the fit's
        centres = coefficients.mean(axis=0), paths.mean(axis=0)
    effective = estimator.effective_entities() * (sizes[:, None] / _MOST_ENTITIES).clip(
        1
    )
    behind_paths = sizes[:, None] if method.effects.by_cluster else sizes.sum()

    def root(deviations: np.ndarray, n: np.ndarray) -> np.ndarray:
        n = np.maximum(n, 2)  # random weights give (n - 1) / (n + 1) of the variance
        factor = np.sqrt((n + 1) / (n - 1) / N_REPLICATES)
        return np.moveaxis(deviations * factor, 0, 2)

    by_code = np.full(sample.groups.max() + 1, np.nan)
    by_code[codes[drawn]], jaccard = label_stability(problem, labels, found)
    return Replicates(
        root(coefficients - centres[0], effective),
        root(paths - centres[1], behind_paths),
        effective,
        by_code[sample.groups],
        jaccard,
    )


def _replicate(
    estimator: Estimator,
    problem: PanelProblem,
    stands_for: np.ndarray,
    search_again: bool,
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the coefficients, time effects and labels of `count` replicates."""
    draws = Dependence(np.arange(problem.n_units)).reweight(count, rng)
    # As in Rao and Wu (1988), a stand-in's weight varies as its entities' sum would.
    weights = stands_for + np.sqrt(stands_for) * (draws - 1)
    fitted = problem.unit_labels(estimator.within.memberships.argmax(axis=0))
    labels = np.tile(fitted, (count, 1))
    if search_again:
        labels = _search_again(problem, labels, weights, rng)
        matches = match_clusters(problem, labels, fitted)
        labels = np.take_along_axis(matches.argsort(axis=1), labels, axis=1)
    labels = problem.unit_labels(labels)
    return *estimator.equations(problem.indicators(labels) * weights[:, None]), labels


def _search_again(
    problem: PanelProblem,
    fitted: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return each replicate's best partition, from the fit's and from fresh starts."""
    count, each = len(fitted), np.arange(len(fitted))
    variants = Variants(weights, of_member=np.tile(each, 1 + _FRESH_STARTS))
    starts = np.vstack([fitted, seeded_starts(problem, count * _FRESH_STARTS, rng)])
    found = descend(problem, exchange(problem, starts, rng, variants), variants)
    best = found.criterion.reshape(-1, count).argmin(axis=0)
    return found.labels[best * count + each]
