"""Resample a panel's entities, search again, and see how far the estimates move."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...engine.dependence import Dependence
from ...engine.estimate import Estimate
from ...engine.panel.fit import PanelFit
from ...engine.panel.method import PanelMethod
from ...engine.panel.moves import exchange, seeded_starts
from ...engine.panel.problem import PanelProblem
from ...engine.partition.alternation import descend
from ...engine.partitioning import Variants
from ...runtime.memory import chunks
from ...runtime.progress import Progress
from ...runtime.seeds import Stream
from ...runtime.workers import run_tasks
from ..base import MixtureEstimate
from ..replicates import N_REPLICATES, match_clusters
from ..stability import label_stability
from .overlap import soft_memberships

_MOST_ENTITIES = 500  # of a cluster; past this, a subsample stands in for it
_FRESH_STARTS = 2
_MIXTURES = 50  # replicates, for the errors of the mixture's own estimate


class Replicates(NamedTuple):
    """Roots of the covariances, and how firmly the partition holds."""

    coefficients: np.ndarray  # (K, 1 + p, R)
    time_effects: np.ndarray  # (K, T, R)
    effective_entities: np.ndarray  # (K, 1 + p) behind each coefficient
    mixture: MixtureEstimate | None  # if overlap has moved the coefficients
    row_stability: np.ndarray  # NaN for an entity that was not resampled
    jaccard: np.ndarray  # (K,) mean overlap of each cluster with its match


def bootstrap(estimate: Estimate, search_again: bool) -> Replicates:
    """Run Rubin's (1981) bootstrap, which gives each entity a random weight.

    No entity drops out, so a small cluster or a rare predictor stays estimable. After
    a search, each root's last column is the distance from a mixture's estimate.
    """
    assert estimate.sample.groups is not None
    rng = Stream.BOOTSTRAP.rng(estimate.seed)
    entities = _Entities(estimate, rng)
    size = (1 + _FRESH_STARTS) * entities.problem.member_size
    runs = chunks(N_REPLICATES, size, 2**20)
    tasks = [
        (entities, search_again, run.stop - run.start, seed)
        for run, seed in zip(runs, rng.spawn(len(runs)), strict=True)
    ]
    progress = Progress("Resampling", N_REPLICATES, estimate.disp)
    parts = run_tasks(_replicate, tasks, estimate.n_jobs, progress)
    coefficients, paths, found = map(np.concatenate, zip(*parts, strict=True))

    hard = entities.estimator.within.memberships * entities.stand_for
    own = centres = entities.estimator.equations(hard[None])
    if entities.factors.max() > 1:  # a subsample's best partition is not the fit's
        centres = coefficients.mean(axis=0)[None], paths.mean(axis=0)[None]
    effective = entities.estimator.effective_entities() * entities.factors[:, None]
    sizes = hard.sum(axis=1, keepdims=True)
    behind_paths = (
        sizes if entities.estimator.within.columns.effects.by_cluster else sizes.sum()
    )
    roots = [
        _root(coefficients - centres[0], effective),
        _root(paths - centres[1], behind_paths),
    ]
    mixture = None
    if search_again:
        soft = entities.mixture(entities.stand_for[None])
        gaps = [a[0] - b[0] for a, b in zip(own, soft, strict=True)]
        telling = entities.estimator.within.estimable & (effective >= 2)
        if np.any(telling & (np.abs(gaps[0]) > np.linalg.norm(roots[0], axis=2))):
            weights = np.vstack([entities.stand_for, entities.weights(_MIXTURES, rng)])
            errors = entities.mixture(weights)[0].std(axis=0)
            fitted = np.stack(
                [cluster.coefficients.T for cluster in estimate.fit.clusters]
            )
            mixture = MixtureEstimate(fitted - gaps[0][:, None], errors[:, None])
        roots = [np.dstack(pair) for pair in zip(roots, gaps, strict=True)]

    kept = np.full(estimate.sample.groups.max() + 1, np.nan)
    kept[entities.codes], jaccard = label_stability(
        entities.problem, entities.labels, found
    )
    return Replicates(
        roots[0], roots[1], effective, mixture, kept[estimate.sample.groups], jaccard
    )


def _root(deviations: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Return the root of the variance of deviations (R, ...) that rest on n entities.

    For a mean, random weights give ``(n - 1) / (n + 1)`` of the variance. Like the
    jackknife, this adds another 1 / n for the entities' unequal influence.
    """
    n = np.maximum(n, 2)
    factor = np.sqrt((n + 1) / (n - 1) * (1 + 1 / n) / len(deviations))
    return np.moveaxis(deviations * factor, 0, 2)


class _Entities:
    """The entities to resample; in a large cluster, a few hundred stand for all."""

    def __init__(self, estimate: Estimate, rng: np.random.Generator) -> None:
        method, sample, fit = estimate.method, estimate.sample.counted(), estimate.fit
        assert isinstance(method, PanelMethod) and isinstance(fit, PanelFit)
        assert sample.groups is not None
        members = [
            np.flatnonzero(fit.entity_labels == k) for k in range(method.n_clusters)
        ]
        drawn = [rng.permutation(own)[:_MOST_ENTITIES] for own in members]
        self.codes = np.sort(np.concatenate(drawn))
        self.factors = np.array([max(len(own) / _MOST_ENTITIES, 1) for own in members])
        self.labels = fit.entity_labels[self.codes]
        self.stand_for = self.factors[self.labels]
        part = sample.take(np.flatnonzero(np.isin(sample.groups, self.codes)))
        columns = method.columns(part)
        self.estimator = method.estimator(part, columns, self.labels)
        if self.factors.max() > 1:
            method = replace(method, min_size=None)
        self.problem = method.entity_problem(columns)

    def weights(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return random weights (count, N), as variable as the sums they stand for."""
        draws = Dependence(np.arange(len(self.codes))).reweight(count, rng)
        return self.stand_for + np.sqrt(self.stand_for) * (draws - 1)

    def mixture(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a mixture's coefficients and time effects for each set of weights."""
        start = self.estimator.within.memberships
        soft = soft_memberships(self.problem, start, weights)
        return self.estimator.equations(soft * weights[:, None])


def _replicate(
    entities: _Entities, search_again: bool, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the coefficients, time effects and labels of `count` replicates."""
    problem, weights = entities.problem, entities.weights(count, rng)
    fitted = problem.unit_labels(entities.labels)
    labels = np.tile(fitted, (count, 1))
    if search_again:
        labels = _search_again(problem, labels, weights, rng)
        matches = match_clusters(problem, labels, fitted)
        labels = problem.unit_labels(np.take_along_axis(matches.argsort(), labels, 1))
    memberships = problem.indicators(labels) * weights[:, None]
    return *entities.estimator.equations(memberships), labels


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
