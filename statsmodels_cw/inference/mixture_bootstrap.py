"""Refit a mixture on reweighted rows, search included."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..engine.mixture.em import climb, merit
from ..engine.mixture.likelihood import by_unit
from ..engine.mixture.search import HEAT_CYCLES, ROUGH, enrich
from ..engine.mixture.steps import Mixture
from ..engine.partition.starts import mixed_starts
from ..runtime.memory import chunks
from ..runtime.progress import Progress
from ..runtime.workers import run_tasks
from .replicates import N_REPLICATES

_FRESH_STARTS = 2  # for each replicate, beside the fit
_ROWS, _ROWS_PER_PARAMETER = 3_000, 40  # past these, replicates run on a subsample
_RARE = 0.05  # a component with a smaller share keeps its rows in the subsample


def replicates(
    mixture: Mixture,
    theta: np.ndarray,
    rng: np.random.Generator,
    n_jobs: int | None = None,
    disp: bool | None = None,
) -> np.ndarray:
    """Return how the replicates' parameters (R, K, w) depart from `theta`.

    Rows get Rubin's (1981) exponential weights, not counts: a component would
    collapse onto the copies of a few rows.
    """
    part = _subsample(mixture, theta, rng)
    centre = theta if part is mixture else climb(part, theta, 20, ROUGH).theta
    runs = chunks(N_REPLICATES, (1 + _FRESH_STARTS) * part.problem.member_size)
    share = np.ones(part.problem.n_units)
    if part.counts is not None:
        share = 1 / part.counts
        if mixture.sample.groups is not None:  # rows may be drawn within few groups
            share = np.maximum(share, part.problem.n_units / mixture.problem.n_units)
    tasks = [
        (part, centre, np.sqrt(share), run.stop - run.start, seed)
        for run, seed in zip(runs, rng.spawn(len(runs)), strict=True)
    ]
    progress = Progress("Resampling", N_REPLICATES, disp)
    return np.concatenate(run_tasks(_replicate, tasks, n_jobs, progress)) - centre


def _subsample(
    mixture: Mixture, theta: np.ndarray, rng: np.random.Generator
) -> Mixture:
    size = max(_ROWS, _ROWS_PER_PARAMETER * theta.size)
    if mixture.problem.n_rows <= size:
        return mixture
    shares = mixture.problem.per_row(mixture.evaluate(theta)[1].shares[0])
    rare = (shares.mean(axis=1) < _RARE) & (shares.sum(axis=1) < size)
    certain = np.flatnonzero(shares[rare].sum(axis=0) > 0.5)
    return enrich(mixture, mixture.sample.draw_rows(size, rng), certain)


def _replicate(
    mixture: Mixture,
    theta: np.ndarray,
    spread: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the parameters of `count` replicates, matched to those of `theta`.

    A unit that stands for m has the mean and variance of the sum of m weights.
    """
    problem, each = mixture.problem, np.arange(count)
    weights = by_unit(problem, mixture.sample.dependence.reweight(count, rng).T).T
    weights = 1 + spread * (weights - 1)
    if mixture.counts is not None:
        weights *= mixture.counts
    starts = theta.repeat(count, axis=0)
    if mixture.known is None:
        fresh = mixture.from_labels(mixed_starts(problem, count * _FRESH_STARTS, rng))
        counts = np.tile(weights, (1 + _FRESH_STARTS, 1))
        starts = np.concatenate([starts, fresh])
        runs = climb(mixture, starts, HEAT_CYCLES, ROUGH, counts=counts)
        best = merit(mixture, runs).reshape(-1, count).argmax(axis=0)
        starts = runs.theta[best * count + each]
    return matched(
        mixture, climb(mixture, starts, 12, ROUGH, counts=weights).theta, theta
    )


def matched(mixture: Mixture, others: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Reorder other fits' components to match the posterior of `theta`."""
    own = np.sqrt(mixture.expect(mixture.log_joint(theta)).shares[0])
    found = []
    for run in chunks(len(others), mixture.problem.member_size):
        shares = np.sqrt(mixture.expect(mixture.log_joint(others[run])).shares)
        for other, overlap in zip(
            others[run], own @ shares.swapaxes(1, 2), strict=True
        ):
            found.append(other[linear_sum_assignment(-overlap)[1]])
    return np.reshape(found, others.shape)
