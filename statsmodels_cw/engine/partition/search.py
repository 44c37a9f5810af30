"""The whole search: many starts, rounds of improvement, and racing on many rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...runtime.memory import chunks, require_memory
from ...runtime.progress import Progress
from ...runtime.workers import run_tasks
from ..partitioning import PLAIN, Partitioning, Variants
from .alternation import MAX_STEPS, Partitions, alternate, refill
from .moves import MOVES, Move, Population
from .starts import mixed_starts

_BATCH_SIZE = 2**19  # numbers in play in one task
_CHILDREN_PER_MOVE = 5
_STEPS_PER_ROUND = 12
_FEWEST_ROUNDS, _MOST_ROUNDS_PER_CLUSTER, _MOST_ROUNDS = 10, 12, 80
_WORTH_MORE_ROUNDS = 5e-4  # relative gain
_SURVIVORS = (12, 3)  # in the first round and the last
_SAME_NICHE = (0.55, 0.97)  # share of units two partitions agree on, first and last
_FINALISTS = 3
_MANY_ROWS = 2_000
_LIGHT_SHARE = 0.2  # so light a search stops if half of its starts agree
_LARGE_SLOT, _MOST_DEAR_ROUNDS = 4_000, 12  # where each fit solves a large system


class Strategy(NamedTuple):
    """The first partitions, and the moves, that suit one kind of problem."""

    starts: Callable[[Any, int, np.random.Generator], np.ndarray]
    moves: tuple[Move, ...]


ROW_STRATEGY = Strategy(mixed_starts, MOVES)


@dataclass(frozen=True)
class Effort:
    """How hard to search."""

    n_starts: int = 20
    refine: int | None = None  # None: in step with how long the starts took to settle
    share: float = 1.0  # of that default number of rounds
    n_jobs: int | None = None
    disp: bool | None = None


@dataclass(frozen=True)
class SearchReport:
    """What the search met on its way.

    Attributes
    ----------
    starts : ndarray
        The criterion at which each start ended.
    trace : ndarray
        The best criterion after the starts, after each round, and at the end.
    n_steps : int
        The number of partitions fitted.
    n_rows : int
        The rows that the starts ran on. On large data this is a subsample, and
        the criteria, but for the last in `trace`, are estimates for all rows.
    """

    starts: np.ndarray
    trace: np.ndarray
    n_steps: int
    n_rows: int

    @property
    def n_best(self) -> int:
        """How many starts reached the best criterion without further help."""
        return int(np.isclose(self.starts, self.trace[-2], rtol=1e-6, atol=0).sum())

    @property
    def n_rounds(self) -> int:
        """The number of improvement rounds."""
        return len(self.trace) - 2

    def ending_at(self, criterion: float) -> "SearchReport":
        """Return the report with the exact criterion in place of the search's own.

        The search may run in single precision. If no more than that sets the two
        apart, all the figures are corrected alike.
        """
        ratio = criterion / self.trace[-1] if self.trace[-1] else 1.0
        ratio = ratio if abs(ratio - 1) < 1e-4 else 1.0
        trace = np.r_[self.trace[:-1] * ratio, criterion]
        return replace(self, starts=self.starts * ratio, trace=trace)


def descend(
    problem: Partitioning,
    labels: np.ndarray,
    variants: Variants = PLAIN,
    max_steps: int = MAX_STEPS,
    *,
    to_beat: np.ndarray | None = None,
    n_jobs: int | None = 1,
    progress: Progress | None = None,
) -> Partitions:
    """Run `alternate` on any number of partitions, in batches of bounded size."""
    tasks = []
    for run in chunks(len(labels), problem.member_size, _BATCH_SIZE):
        target = None if to_beat is None else to_beat[run]
        tasks.append((problem, labels[run], variants.members(run), max_steps, target))
    return Partitions.join(run_tasks(alternate, tasks, n_jobs, progress))


def distinct_best(
    problem: Partitioning, pool: Partitions, count: int, same: float
) -> Partitions:
    """Return the best partitions that agree on less than a share `same` of units.

    Without this the population soon sits in one basin, often not the best.
    """
    pool = pool[np.argsort(pool.criterion.astype(np.float32), kind="stable")]
    probe = pool.labels[:, :: max(1, problem.n_units // 200)]
    inside = problem.indicators(probe).astype(np.float32)
    size, n_clusters, n_units = inside.shape
    flat = inside.reshape(-1, n_units)
    kept: list[int] = []
    eligible = np.isfinite(pool.criterion)
    while len(kept) < count and (eligible.any() or not kept):
        kept.append(int(eligible.argmax()))
        shared = (inside[kept[-1]] @ flat.T).reshape(n_clusters, size, n_clusters)
        agreement = shared.max(axis=0).sum(axis=1) + shared.max(axis=2).sum(axis=0)
        eligible &= agreement < 2 * n_units * same
        eligible[kept[-1]] = False
    return pool[np.array(kept)]


def _improve(
    problem: Partitioning,
    pool: Partitions,
    moves: tuple[Move, ...],
    lateness: float,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Partitions, int]:
    """Run one round; return parents and children together, and the steps spent."""
    survivors = round(_SURVIVORS[0] * (_SURVIVORS[1] / _SURVIVORS[0]) ** lateness)
    same = float(np.interp(lateness, (0, 1), _SAME_NICHE))
    pool = distinct_best(problem, pool, survivors, same)
    population = Population(problem, pool.labels, rng)
    per_move = _CHILDREN_PER_MOVE if problem.n_rows <= _MANY_ROWS else 4
    if problem.slot_size > _LARGE_SLOT:  # keeps the cost in step with the starts'
        per_move = 2
    parents = rng.permutation(len(moves) * per_move) % len(pool)
    children = np.empty((len(parents), problem.n_units), problem.label_type)
    for i, move in enumerate(moves):
        brood = slice(i * per_move, (i + 1) * per_move)
        children[brood] = move(population, parents[brood])
    if len(parents) * problem.member_size <= 4 * _BATCH_SIZE:
        n_jobs = 1
    to_beat = pool.criterion[parents]
    grown = descend(
        problem, children, max_steps=_STEPS_PER_ROUND, to_beat=to_beat, n_jobs=n_jobs
    )
    return Partitions.join([pool, grown]), int(grown.steps.sum())


def _usual_rounds(
    problem: Partitioning, starts: Partitions, share: float
) -> tuple[int, int]:
    """Return the default rounds, and the one by which they must have gained, or 0."""
    agreeing = np.isclose(starts.criterion, starts.criterion.min(), 1e-3, 0)
    if share < _LIGHT_SHARE and agreeing.mean() >= 0.5:
        return 0, 0
    # Starts that are slow to settle are the sign of rough ground.
    usual = problem.n_clusters * min(starts.steps.mean() / 2, _MOST_ROUNDS_PER_CLUSTER)
    many_rows = problem.n_rows > _MANY_ROWS
    fewest = _FEWEST_ROUNDS // 2 if many_rows else _FEWEST_ROUNDS
    most = _MOST_DEAR_ROUNDS if problem.slot_size > _LARGE_SLOT else _MOST_ROUNDS
    rounds = max(1, round(share * np.clip(usual, fewest, most)))
    return rounds, max(1, round(share * fewest)) if many_rows else 0


def _refine(
    problem: Partitioning,
    pool: Partitions,
    moves: tuple[Move, ...],
    effort: Effort,
    rng: np.random.Generator,
) -> tuple[Partitions, list[float], int]:
    """Run the rounds; return the population, the trace and the steps spent."""
    rounds, trial = effort.refine, 0
    if rounds is None:
        rounds, trial = _usual_rounds(problem, pool, effort.share)
    trace, steps = [pool.criterion.min()], 0
    with Progress("Improving", rounds, effort.disp) as progress:
        for done, lateness in enumerate(np.linspace(0, 1, rounds), 1):
            pool, spent = _improve(problem, pool, moves, lateness, rng, effort.n_jobs)
            steps += spent
            trace.append(pool.criterion.min())
            progress.advance()
            # On many rows the ground is smooth: what the starts missed shows at once.
            if done == trial and trace[-1] > trace[0] * (1 - _WORTH_MORE_ROUNDS):
                break
    return pool, trace, steps


def _carry_over(
    source: Partitioning, labels: np.ndarray, target: Partitioning
) -> np.ndarray:
    """Return the labels that partitions of one problem imply for another's units."""
    planes = source.fit_labels(labels)
    moved = target.nearest(planes)
    sizes = target.sizes(moved)
    if sizes.min() < target.min_size:
        refill(target, planes, moved, sizes)
    return moved


def race_size(problem: Partitioning) -> int:  # noqa: D103 TRANSITION
    return problem.race_size


def first_partitions(
    problem: Partitioning,
    count: int,
    rng: np.random.Generator,
    start: np.ndarray | None,
    strategy: Strategy = ROW_STRATEGY,
) -> np.ndarray:
    """Return `count` starts; `start`, by row, is the first of them."""
    what = f"A search from {count:,} starts"
    require_memory(16.0 * count * problem.n_units, what, "Lower n_starts.")
    if start is None:
        return strategy.starts(problem, count, rng)
    others = strategy.starts(problem, count - 1, rng)
    return np.vstack([problem.unit_labels(start), others])


def search(
    problem: Partitioning,
    effort: Effort,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
    strategy: Strategy = ROW_STRATEGY,
) -> tuple[np.ndarray, SearchReport]:
    """Return the best row labels found. `start`, by row, counts as the first start."""
    size = problem.race_size
    racing = problem.n_rows > 2 * size
    arena, rows = problem.draw(size, rng) if racing else (problem, slice(None))
    given = None if start is None else start[rows]
    labels = first_partitions(arena, effort.n_starts, rng, given, strategy)
    progress = Progress("Starts", len(labels), effort.disp)
    pool = descend(arena, labels, n_jobs=effort.n_jobs, progress=progress)
    starts, steps = pool.criterion, int(pool.steps.sum())
    pool, trace, spent = _refine(arena, pool, strategy.moves, effort, rng)
    finalists = _FINALISTS if racing else 1
    pool = distinct_best(arena, pool, finalists, _SAME_NICHE[1])
    if spent:  # a round stops short of convergence
        pool = descend(arena, pool.labels)
        trace[-1] = pool.criterion.min()
    if racing:
        pool = _finish(problem, arena, pool, start, rng, effort)
    best = pool.criterion.argmin()
    in_units = problem.in_user_units
    trace_in_units = in_units(np.r_[trace, pool.criterion[best]])
    report = SearchReport(in_units(starts), trace_in_units, steps + spent, arena.n_rows)
    return problem.per_row(pool.labels[best]).astype(np.intp), report


def _finish(
    problem: Partitioning,
    arena: Partitioning,
    pool: Partitions,
    start: np.ndarray | None,
    rng: np.random.Generator,
    effort: Effort,
) -> Partitions:
    """Settle the finalists on more rows, and the winner on all."""
    with Progress("Finishing", 2, effort.disp) as progress:
        if problem.n_rows > 20 * arena.n_rows:
            wider, _ = problem.draw(8 * arena.n_rows, rng)
            pool = descend(wider, _carry_over(arena, pool.labels, wider))
            arena, pool = wider, distinct_best(wider, pool, 1, 1.0)
        progress.advance()
        labels = _carry_over(arena, pool.labels, problem)
        if start is not None:  # the result must be no worse than the user's own start
            labels = np.vstack([labels, problem.unit_labels(start)])
        return descend(problem, labels)
