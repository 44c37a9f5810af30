"""The search for a mixture's highest likelihood: a race of many starts."""

from dataclasses import replace

import numpy as np

from ...runtime.progress import Progress
from ..outlying import including
from ..partition.search import Effort, SearchReport, first_partitions
from .em import Runs, climb, merit
from .moves import from_worst_fitted, rearranged, relabelled, split
from .newton import settle
from .steps import Mixture

HEAT_CYCLES, ROUGH = 6, 1e-3  # what a start needs, and a gain too small to matter
_FIRST_CYCLES, _FINAL_CYCLES = 2, 60
SAME_PEAK = 0.5  # a difference in log-likelihood that matters little
_ROUNDS, _MOST_ROUNDS = 2, 4  # without a gain, and in all
_FINALISTS = 3
# On a subsample, a run this far behind for each parameter may yet be the best.
_LUCK = 0.5
_WORST_ROWS = 250
_QUIET = Effort(n_jobs=1, disp=False)


def _best(mixture: Mixture, runs: Runs, count: int = 1) -> np.ndarray:
    return np.argsort(-merit(mixture, runs), kind="stable")[:count]


def _distinct(
    mixture: Mixture, runs: Runs, count: int, rough: float = ROUGH
) -> np.ndarray:
    """Return up to `count` of the best runs, without those that repeat a better one."""
    order = _best(mixture, runs, count)
    apart = np.abs(np.diff(runs.value[order], prepend=np.inf)) > 10 * rough
    return order[apart | (np.arange(len(order)) == 0)]


def race(mixture: Mixture, theta: np.ndarray, effort: Effort = _QUIET) -> Runs:
    """Give every start a few cycles, the better half some more, and a few the rest."""
    progress, n_jobs = Progress("Starts", len(theta), effort.disp), effort.n_jobs
    rough = effort.tolerance or ROUGH
    runs = climb(mixture, theta, _FIRST_CYCLES, rough, n_jobs=n_jobs, progress=progress)
    for share, cycles in ((2, HEAT_CYCLES - _FIRST_CYCLES), (5, _FINAL_CYCLES)):
        leaders = _distinct(mixture, runs, -(-len(theta) // share))
        if len(leaders := leaders[~runs.converged[leaders]]):
            later = climb(mixture, runs.theta[leaders], cycles, rough, n_jobs=n_jobs)
            later.steps[:] += runs.steps[leaders]
            for whole, part in zip(runs, later, strict=True):
                whole[leaders] = part
    return runs


def draw_arena(
    mixture: Mixture, rng: np.random.Generator
) -> tuple[Mixture, np.ndarray]:
    """Return the likelihood that starts are raced on, and its rows."""
    problem = mixture.problem
    if problem.n_rows <= 1.5 * problem.race_size:
        return mixture, np.arange(problem.n_rows)
    rows = mixture.sample.draw_rows(problem.race_size, rng)
    return mixture.take(rows), rows


def search_mixture(
    mixture: Mixture,
    effort: Effort,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
    nested: np.ndarray | None = None,
) -> tuple[Runs, SearchReport]:
    """Return the best run, and a report whose criterion is minus the log-likelihood.

    `nested` is a fit with a component fewer, one of them written twice. Its
    components are split for further starts, and the result is no worse than it.
    """
    arena, rows = draw_arena(mixture, rng)
    given = None if start is None else start[rows]
    labels = first_partitions(arena.problem, effort.n_starts, rng, given)
    if nested is not None:
        labels = np.vstack([labels, split(arena, nested, rng)])
    pool = starts = race(arena, arena.from_labels(labels), effort)
    winner = pool.take(_best(arena, pool))
    trace, quiet = [winner.value[0]], replace(effort, disp=False)
    usual = round(effort.share * _ROUNDS) if len(labels) > 1 else 0
    rounds = usual if effort.refine is None else effort.refine
    while len(trace) <= rounds:
        children = arena.from_labels(rearranged(arena, winner.theta, rng))
        children = np.concatenate([children, relabelled(arena, winner.theta)])
        pool = Runs.join([pool, race(arena, children, quiet)])
        winner = pool.take(_best(arena, pool))
        trace.append(winner.value[0])
        if effort.refine is None and trace[-1] > trace[-2] + SAME_PEAK:
            rounds = min(len(trace) - 1 + usual, _MOST_ROUNDS * usual // _ROUNDS)

    with Progress("Finishing", 2, effort.disp) as progress:
        theta = winner.theta
        if arena is not mixture and len(labels) > 1:
            theta = _best_on_more_rows(mixture, arena, rows, pool, rng)
        progress.advance()
        if arena is not mixture or not effort.tolerance:
            winner = _to_the_top(mixture, theta, effort)
        if nested is not None and winner.value < mixture.evaluate(nested)[0]:
            winner = _grown_on_all_rows(mixture, nested, quiet, rng)
    scale = mixture.problem.n_rows / len(rows)
    report = SearchReport(
        -scale * starts.value,
        -np.r_[scale * np.array(trace), winner.value],
        int(pool.steps.sum() + winner.steps[0]),
        len(rows),
    )
    return winner, report


def _to_the_top(mixture: Mixture, theta: np.ndarray, effort: Effort) -> Runs:
    """Return the run at its maximum, or as near as the effort asks."""
    if effort.tolerance:
        return climb(mixture, theta, _FINAL_CYCLES, effort.tolerance)
    return settle(mixture, theta, 2 * mixture.family.least_squares)


def _grown_on_all_rows(
    mixture: Mixture, nested: np.ndarray, effort: Effort, rng: np.random.Generator
) -> Runs:
    """Return the best split of a smaller fit; at worst, that fit itself."""
    runs = race(mixture, mixture.from_labels(split(mixture, nested, rng)), effort)
    runs = Runs.join([runs, climb(mixture, nested, 0, ROUGH)])
    return _to_the_top(mixture, runs.theta[[runs.value.argmax()]], effort)


def _best_on_more_rows(
    mixture: Mixture,
    arena: Mixture,
    rows: np.ndarray,
    pool: Runs,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the best of the finalists, and of a start for a law too rare to be drawn.

    Such a law's rows are among those that the winner fits worst. They join the
    subsample, each counting for itself alone.
    """
    problem, luck = mixture.problem, _LUCK * pool.theta[0].size
    finalists = _distinct(arena, pool, len(pool.value))[:_FINALISTS]
    theta = pool.theta[
        finalists[pool.value[finalists] >= pool.value[finalists[0]] - luck]
    ]
    by_unit = mixture.expect(mixture.log_joint(theta[:1])).by_unit[0]
    fits = problem.per_row(by_unit / problem.unit_sizes)
    worst = np.flatnonzero(fits <= np.partition(fits, _WORST_ROWS)[_WORST_ROWS])
    worst = worst if len(worst) < len(rows) else worst[:0]  # all tied: none stands out

    rare = from_worst_fitted(enriched := enrich(mixture, rows, worst), theta[:1])
    runs = climb(enriched, np.concatenate([theta[:1], rare]), _FIRST_CYCLES, ROUGH)
    leader = 1 + runs.value[1:].argmax()
    if runs.value[leader] > runs.value[0] - luck * problem.n_rows / len(rows):
        theta = np.concatenate([theta, runs.theta[[leader]]])
    wider = mixture
    if problem.n_rows > 20 * len(rows):
        wider = enrich(mixture, mixture.sample.draw_rows(8 * len(rows), rng), worst)
    elif len(theta) == 1:
        return theta
    tolerance = ROUGH * problem.n_rows / len(rows)
    runs = climb(wider, theta, HEAT_CYCLES, tolerance)
    runs = runs.take(_distinct(wider, runs, len(theta), tolerance))
    if wider is not mixture and len(runs.theta) > 1:
        runs.value[:] = [mixture.evaluate(run[None])[0][0] for run in runs.theta]
    return runs.theta[_best(mixture, runs)]


def enrich(mixture: Mixture, drawn: np.ndarray, certain: np.ndarray) -> Mixture:
    """Return the likelihood of all rows, estimated from some and a draw of the rest."""
    return mixture.take(*including(certain, drawn, mixture.problem.n_rows))
