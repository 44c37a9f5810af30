"""Rounds of improvement: move the best distinct partitions, and keep what gains."""

import numpy as np

from ...runtime.progress import Progress
from ..partitioning import Partitioning
from .alternation import BATCH_SIZE, Partitions, descend
from .effort import Effort
from .moves import Population
from .strategy import Strategy

SAME_PARTITION = 0.97  # share of units that two partitions agree on
_SAME_BASIN = 0.55
_SURVIVORS = (12, 3)  # in the first round and the last
_STEPS_PER_ROUND, _STEPS_AFTER_ANNEALING = 12, 3
_FEWEST_ROUNDS, _MOST_ROUNDS_PER_CLUSTER, _MOST_ROUNDS = 10, 12, 80
_ROUNDS_IF_AGREED = 3
_WORTH_MORE_ROUNDS = 5e-4  # relative gain
_MANY_ROWS = 2_000
_LIGHT_SHARE = 0.2  # so light a search stops if half of its starts agree
_LARGE_SLOT, _MOST_DEAR_ROUNDS = 4_000, 12  # where each fit solves a large system


def refine(
    problem: Partitioning,
    pool: Partitions,
    strategy: Strategy,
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
            first, last = _SURVIVORS
            survivors = round(first * (last / first) ** lateness)
            same = float(np.interp(lateness, (0, 1), (_SAME_BASIN, SAME_PARTITION)))
            parents = distinct_best(problem, pool, survivors, same)
            children = _children(problem, parents, strategy, rng, effort.n_jobs)
            pool = Partitions.join([parents, children])
            steps += int(children.steps.sum())
            trace.append(pool.criterion.min())
            progress.advance()
            if done == trial and trace[-1] > trace[0] * (1 - _WORTH_MORE_ROUNDS):
                break
    return pool, trace, steps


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


def _children(
    problem: Partitioning,
    pool: Partitions,
    strategy: Strategy,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Partitions:
    """Apply each move to a few of the partitions, and let the results settle."""
    population = Population(problem, pool.labels, rng)
    per_move = 5 if problem.n_rows <= _MANY_ROWS else 4
    if strategy.costly or problem.slot_size > _LARGE_SLOT:
        per_move = 2
    parents = rng.permutation(len(strategy.moves) * per_move) % len(pool)
    labels = np.empty((len(parents), problem.n_units), problem.label_type)
    for i, move in enumerate(strategy.moves):
        some = slice(i * per_move, (i + 1) * per_move)
        labels[some] = move(population, parents[some])
    steps = _STEPS_PER_ROUND
    if strategy.anneal:
        labels, steps = strategy.anneal(labels, rng), _STEPS_AFTER_ANNEALING
    if len(parents) * problem.member_size <= 4 * BATCH_SIZE:
        n_jobs = 1
    to_beat = pool.criterion[parents]
    return descend(problem, labels, max_steps=steps, to_beat=to_beat, n_jobs=n_jobs)


def _usual_rounds(
    problem: Partitioning, starts: Partitions, share: float
) -> tuple[int, int]:
    """Return the default rounds, and the one by which they must have gained, or 0."""
    agreeing = np.isclose(starts.criterion, starts.criterion.min(), 1e-3, 0)
    agreed = agreeing.mean() >= 0.5
    if agreed and share < _LIGHT_SHARE:
        return 0, 0
    # Starts that are slow to settle are a sign of many local optima.
    usual = problem.n_clusters * min(starts.steps.mean() / 2, _MOST_ROUNDS_PER_CLUSTER)
    many_rows = problem.n_rows > _MANY_ROWS
    fewest = _FEWEST_ROUNDS // 2 if many_rows else _FEWEST_ROUNDS
    most = _MOST_DEAR_ROUNDS if problem.slot_size > _LARGE_SLOT else _MOST_ROUNDS
    rounds = round(share * np.clip(usual, fewest, most))
    # Where the starts agree or the rows are many, what they missed shows at once.
    if agreed and len(starts) > 1:
        return rounds, _ROUNDS_IF_AGREED
    return rounds, max(1, round(share * fewest)) if many_rows else 0
