"""The whole search: many starts, rounds of improvement, and racing on many rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...runtime.memory import require_memory
from ...runtime.progress import Progress
from ..partitioning import Partitioning
from .alternation import Partitions, descend, refill
from .effort import Effort, SearchReport
from .moves import isolate
from .rounds import SAME_PARTITION, distinct_best, refine
from .starts import mixed_starts
from .strategy import Starts, Strategy

__all__ = [
    "Effort",
    "SearchReport",
    "Strategy",
    "descend",
    "first_partitions",
    "search",
]

_FINALISTS = 3
_ROUNDS_FOR_OUTLYING = 3


def search(
    problem: Partitioning,
    effort: Effort,
    rng: np.random.Generator,
    start: np.ndarray | None,
    strategy: Strategy,
) -> tuple[np.ndarray, SearchReport]:
    """Return the best row labels found. `start`, by row, counts as the first start.

    On many rows, the starts and the rounds race on a subsample, the arena.
    """
    size, racing = problem.race_size, problem.races
    arena, rows = problem.draw(size, rng) if racing else (problem, slice(None))
    given = None if start is None else start[rows]
    labels = first_partitions(arena, effort.n_starts, rng, given, strategy.starts)
    progress = Progress("Starts", len(labels), effort.disp)
    starts = descend(arena, labels, n_jobs=effort.n_jobs, progress=progress)
    pool, trace, spent = refine(arena, starts, strategy, effort, rng)
    pool = distinct_best(arena, pool, _FINALISTS if racing else 1, SAME_PARTITION)
    if spent:  # a round stops short of convergence
        pool = descend(arena, pool.labels)
        trace[-1] = pool.criterion.min()
    if racing:
        planes = arena.fit_labels(pool.labels)
        if effort.refine != 0 and (focused := problem.with_outlying_rows(planes)):
            problem = focused
            planes = _race_again(problem, planes, strategy, effort, rng)
        pool = _finish(problem, planes, start, effort, rng)
    best = pool.criterion.argmin()
    report = SearchReport(
        problem.in_user_units(starts.criterion),
        problem.in_user_units(np.r_[trace, pool.criterion[best]]),
        int(starts.steps.sum()) + spent,
        arena.n_rows,
    )
    return problem.per_row(pool.labels[best]).astype(np.intp), report


def first_partitions(
    problem: Partitioning,
    count: int,
    rng: np.random.Generator,
    start: np.ndarray | None,
    starts: Starts = mixed_starts,
) -> np.ndarray:
    """Return `count` starts; `start`, by row, is the first of them."""
    what = f"A search from {count:,} starts"
    require_memory(16.0 * count * problem.n_units, what, "Lower n_starts.")
    if start is None:
        return starts(problem, count, rng)
    return np.vstack([problem.unit_labels(start), starts(problem, count - 1, rng)])


def _labels_under(planes: Any, problem: Partitioning) -> np.ndarray:
    """Return the labels that planes fitted to other rows imply for a problem's."""
    labels = problem.nearest(planes)
    sizes = problem.sizes(labels)
    if sizes.min() < problem.min_size:
        refill(problem, planes, labels, sizes)
    return labels


def _race_again(
    problem: Partitioning,
    planes: Any,
    strategy: Strategy,
    effort: Effort,
    rng: np.random.Generator,
) -> Any:
    """Return the finalists' planes, once the outlying rows have had their chance."""
    arena, _ = problem.draw(problem.race_size, rng)
    pool = descend(arena, _labels_under(planes, arena))
    strategy = strategy._replace(moves=(isolate, isolate, *strategy.moves))
    effort = replace(effort, refine=_ROUNDS_FOR_OUTLYING)
    pool = refine(arena, pool, strategy, effort, rng)[0]
    return arena.fit_labels(
        distinct_best(arena, pool, _FINALISTS, SAME_PARTITION).labels
    )


def _finish(
    problem: Partitioning,
    planes: Any,
    start: np.ndarray | None,
    effort: Effort,
    rng: np.random.Generator,
) -> Partitions:
    """Settle the finalists on more rows, and the winner on all."""
    with Progress("Finishing", 2, effort.disp) as progress:
        if problem.n_rows > 20 * problem.race_size:
            wider, _ = problem.draw(8 * problem.race_size, rng)
            pool = descend(wider, _labels_under(planes, wider))
            planes = wider.fit_labels(pool.labels[[pool.criterion.argmin()]])
        progress.advance()
        labels = _labels_under(planes, problem)
        if start is not None:  # the result must be no worse than the user's own start
            labels = np.vstack([labels, problem.unit_labels(start)])
        return descend(problem, labels)
