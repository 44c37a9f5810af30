"""Refit a partition on resampled rows, the search included."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..engine.dependence import Dependence, Stretches
from ..engine.estimate import Estimate
from ..engine.m_step import m_step
from ..engine.partition.search import descend
from ..engine.partition.starts import layer_starts, mixed_starts, subset_starts
from ..engine.partitioning import Partitioning, Variants
from ..engine.problem import Problem, Tuning
from ..runtime.memory import chunks
from ..runtime.progress import Progress
from ..runtime.seeds import Stream
from ..runtime.workers import run_tasks

N_REPLICATES = 200
MAX_ROWS = 3_000  # past this, replicates run on a subsample and are scaled to size
_FRESH = (subset_starts, subset_starts, layer_starts)
_STEPS = 20
_TRACE = 1e-4  # the weight of a row left out, so that a rare level stays estimable


@dataclass(frozen=True)
class Replicates:
    """How the replicates depart from the fit."""

    problem: Problem  # on all the rows of some weight
    labels: np.ndarray  # (units,) the fit's
    moves: np.ndarray  # (R, K, 1 + r, q) of the coefficients on the working matrix
    found: np.ndarray | None  # (R, units) labels; None if a subsample was used

    @property
    def deviations(self) -> np.ndarray:
        """The moves in the user's units, (R, K, 1 + p, q)."""
        matrix, still = self.problem.matrix, np.zeros_like(self.moves[0, 0])
        moved = matrix.equations(self.moves[:, :, 0], self.moves[:, :, 1:])
        return moved - matrix.equations(still[0], still[1:])


class _Plan(NamedTuple):
    problem: Problem
    dependence: Dependence
    labels: np.ndarray  # (units,) the fitted partition
    search: bool


def replicate(
    estimate: Estimate, search: bool, n_stretches: int | None = None
) -> Replicates:
    """Resample the independent blocks of rows, and fit again.

    Without `search` every row keeps its label. Stretches of time are merged into
    `n_stretches`, if there are more.
    """
    sample, fit, rng = (
        estimate.sample,
        estimate.fit,
        Stream.BOOTSTRAP.rng(estimate.seed),
    )
    labels, whole = fit.labels[sample.w > 0], estimate.method.problem(sample.counted())
    whole = whole.with_tuning(Tuning(np.maximum(fit.tuning, 0.0)))
    size = max(MAX_ROWS, 40 * whole.n_clusters * whole.matrix.rank)
    problem, rows = whole.draw(size, rng)
    # A replicate has about two thirds as many distinct rows.
    fewest = min(problem.min_size, problem.matrix.min_rows(fit.tuning.min()) - 1)
    problem.min_size = max(problem.min_size * 2 // 3, fewest)
    dependence = problem.sample.dependence
    share = dependence.n_blocks / whole.sample.dependence.n_blocks
    if isinstance(dependence, Stretches):
        share, count = len(rows) / whole.n_rows, dependence.n_blocks
        merged = dependence.blocks * min(n_stretches or count, count) // count
        dependence = replace(dependence, blocks=merged)
    plan = _Plan(problem, dependence, problem.unit_labels(labels[rows]), search)

    runs = chunks(N_REPLICATES, (1 + len(_FRESH)) * problem.member_size, 2**20)
    tasks = [
        (plan, run.stop - run.start, seed)
        for run, seed in zip(runs, rng.spawn(len(runs)), strict=True)
    ]
    progress = Progress("Resampling", N_REPLICATES, estimate.disp)
    parts = run_tasks(_replicate, tasks, estimate.n_jobs, progress)
    equations, found = (np.concatenate(part) for part in zip(*parts, strict=True))
    own = whole.unit_labels(labels)
    if problem is whole:
        centre = _equations(problem, own[None], np.ones((1, problem.n_units)))
        return Replicates(whole, own, equations - centre, found)
    # The subsample has a fit of its own, which the replicates surround.
    moves = (equations - equations.mean(axis=0)) * np.sqrt(share)
    return Replicates(whole, own, moves, None)


def match_clusters(
    problem: Partitioning, labels: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """Return (B, K): the cluster that shares most rows with each reference cluster."""
    inside = problem.indicators(reference[None])[0] * problem.unit_sizes
    shared = problem.indicators(labels).astype(np.float32) @ inside.T.astype(np.float32)
    return np.stack([linear_sum_assignment(-table.T)[1] for table in shared])


def _replicate(
    plan: _Plan, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the equations and labels of `count` replicates, matched to the fit."""
    problem = plan.problem
    counts = plan.dependence.resample(count, rng).astype(np.float32)
    if problem.unit_of_row is not None:
        counts = problem.sum_by_unit(counts) / problem.unit_sizes.astype(np.float32)
    if not plan.search:
        labels = np.tile(plan.labels, (count, 1))
        return _equations(problem, labels, counts), labels
    labels = _search_again(plan, counts, rng)
    matches, each = match_clusters(problem, labels, plan.labels), np.c_[:count]
    renamed = np.argsort(matches, axis=1).astype(labels.dtype)[each, labels]
    return _equations(problem, labels, counts)[each, matches], renamed


def _search_again(
    plan: _Plan, counts: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return each replicate's best partition, from the fit's and from fresh ones."""
    problem, count, each = plan.problem, len(counts), 1 + len(_FRESH)
    starts = np.tile(plan.labels, (count, each, 1))
    own = Variants(counts=counts, of_member=np.arange(count).repeat(len(_FRESH)))
    fresh = mixed_starts(problem, count * len(_FRESH), rng, own, _FRESH)
    starts[:, 1:] = fresh.reshape(count, len(_FRESH), -1)
    variants = Variants(counts=counts, of_member=np.arange(count).repeat(each))
    found = descend(problem, starts.reshape(count * each, -1), variants, _STEPS)
    best = found.criterion.reshape(count, each).argmin(axis=1)
    return found.labels[np.arange(count) * each + best]


def _equations(problem: Problem, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the coefficients on the working matrix, (B, K, 1 + r, q)."""
    each, matrix = np.arange(len(labels)), problem.matrix
    drawn = Variants(counts=np.maximum(counts, _TRACE), of_member=each)
    products = problem.statistics.products(
        problem.sums(problem.indicators(labels), drawn)
    )
    tuning = np.broadcast_to(problem.tuning.values, (len(labels), problem.n_clusters))
    return m_step(matrix.local, products, tuning, matrix.shared)[0]
