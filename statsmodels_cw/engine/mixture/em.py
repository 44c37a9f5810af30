"""EM for a batch of starts, accelerated by SQUAREM (Varadhan and Roland, 2008)."""

from typing import NamedTuple

import numpy as np

from ...runtime.memory import chunks
from ...runtime.progress import Progress
from ...runtime.workers import run_tasks
from .steps import BATCH_SIZE, Mixture


class Runs(NamedTuple):
    """Where a batch of starts has got to."""

    theta: np.ndarray
    value: np.ndarray  # (B,) the log-likelihood, less the cost of pinned units
    held: np.ndarray  # (B,) whether a bound keeps a component from collapsing
    converged: np.ndarray
    steps: np.ndarray

    def take(self, members: np.ndarray | slice) -> "Runs":
        """Return some members."""
        return Runs(*(part[members] for part in self))

    @staticmethod
    def join(batches: list["Runs"]) -> "Runs":
        """Return several batches as one."""
        return Runs(*map(np.concatenate, zip(*batches, strict=True)))


def merit(mixture: Mixture, runs: Runs) -> np.ndarray:
    """Rank runs. One that is held must win by what BIC asks of a component."""
    margin = (runs.theta.shape[2] / 2) * np.log(mixture.problem.n_rows)
    return runs.value - margin * runs.held


def _cycle(
    mixture: Mixture,
    theta: np.ndarray,
    once: np.ndarray,
    reach: np.ndarray,
    stride: np.ndarray,
    free: np.ndarray,
    counts: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Leap along two steps of EM; return the next parameters and the next reach.

    A leap is dropped if it loses, or if it takes a `free` member onto a bound.
    """
    once = theta + stride * (once - theta)
    plain, _, twice = mixture.step(once, counts)
    twice = once + stride * (twice - once)
    first, second = once - theta, twice - 2 * once + theta
    ratio = np.sum(first**2, (1, 2)) / (np.sum(second**2, (1, 2)) + 1e-200)
    tried = np.clip(np.sqrt(ratio), 1, reach)
    length = tried[:, None, None]
    leap = mixture.clip(theta + 2 * length * first + length**2 * second)
    value, held, landed = mixture.step(leap, counts)
    good = (value >= plain) & ~(free & held)
    following = np.where(good[:, None, None], leap + stride * (landed - leap), twice)
    return following, np.where(good, np.maximum(reach, 4 * tried), tried / 2).clip(
        2, 1e4
    )


@np.errstate(over="ignore", invalid="ignore")  # of a leap too far, which is dropped
def _climb(
    mixture: Mixture,
    theta: np.ndarray,
    cycles: int,
    tolerance: float,
    counts: np.ndarray | None,
) -> Runs:
    size = len(theta)
    value, steps = np.full(size, -np.inf), np.zeros(size, int)
    held, converged = np.zeros((2, size), bool)
    best, onward = Runs(theta.copy(), value, held, converged, steps), theta.copy()
    active, reach, stride = np.arange(size), np.full(size, 4.0), np.ones(size)
    for cycle in range(cycles + 1):
        value, held, once = mixture.step(theta, _of(counts, active))
        gain = value - best.value[active]
        better = value >= best.value[active]
        kept, overshot = active[better], ~(gain >= -tolerance - 1e-13 * np.abs(value))
        best.theta[kept], best.value[kept] = theta[better], value[better]
        onward[kept] = once[better]
        # A bound can make a step lose, so it marks the point before it too.
        best.held[active] = held | (best.held[active] & ~better)
        stride[active] = np.minimum(stride[active] * np.where(overshot, 0.25, 2), 1)
        retry = overshot & (stride[active] >= mixture.shortest_stride)
        going = (gain > tolerance) | retry
        best.converged[active], best.steps[active] = ~going, 3 * cycle + 1
        if cycle == cycles or not len(active := active[going]):
            break
        theta, reach[active] = _cycle(
            mixture,
            best.theta[active],
            onward[active],
            reach[active],
            stride[active, None, None],
            ~best.held[active],
            _of(counts, active),
        )
    return best


def _of(counts: np.ndarray | None, members: np.ndarray | slice) -> np.ndarray | None:
    return None if counts is None else counts[members]


def climb(
    mixture: Mixture,
    theta: np.ndarray,
    cycles: int,
    tolerance: float,
    *,
    n_jobs: int | None = 1,
    counts: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Runs:
    """Raise each member's likelihood, until a cycle gains less than `tolerance`.

    `counts` (B, units) says how much each unit counts for each member.
    """
    tasks = [
        (mixture, theta[run], cycles, tolerance, _of(counts, run))
        for run in chunks(len(theta), mixture.problem.member_size, BATCH_SIZE)
    ]
    workers = n_jobs if len(tasks) > 1 else 1
    return Runs.join(run_tasks(_climb, tasks, workers, progress))
