"""The search for a mixture's highest likelihood: a race of many starts."""

import numpy as np

from ...runtime.progress import Progress
from ..partition.search import Effort, SearchReport, first_partitions, race_size
from .em import Mixture, Runs, climb

HEAT_CYCLES, ROUGH = 6, 1e-3  # what every start gets, and a gain too small to matter
_FINAL_CYCLES, _LAST_CYCLES = 60, 300
_ROUNDS, _CUTS, _CORES = 2, 4, 2


def _best(mixture: Mixture, runs: Runs, count: int = 1) -> np.ndarray:
    return np.argsort(-mixture.merit(runs), kind="stable")[:count]


def _race(mixture: Mixture, labels: np.ndarray, effort: Effort) -> Runs:
    """Give every start a few cycles, and let the leading third go on."""
    theta, n_jobs = mixture.from_labels(labels), effort.n_jobs
    progress = Progress("Starts", len(theta), effort.disp)
    runs = climb(mixture, theta, HEAT_CYCLES, ROUGH, n_jobs=n_jobs, progress=progress)
    leaders = _best(mixture, runs, -(-len(theta) // 3))
    if len(leaders := leaders[~runs.converged[leaders]]):
        later = climb(mixture, runs.theta[leaders], _FINAL_CYCLES, ROUGH, n_jobs=n_jobs)
        later.steps[:] += runs.steps[leaders]
        for whole, part in zip(runs, later, strict=True):
            whole[leaders] = part
    return runs


def _children(
    mixture: Mixture, theta: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return partitions in which one component is dissolved, and made anew."""
    problem = mixture.problem
    residuals = mixture.residuals(theta)
    means = problem.mean_by_unit(residuals[0]).copy()
    logs = mixture.log_joint(theta, residuals)[0]
    x = problem.mean_by_unit(problem.space.z[:, :-1].T)
    sizes = np.bincount(logs.argmax(axis=0), minlength=len(logs))
    labels = np.empty((_CUTS + _CORES, problem.n_units), problem.label_type)
    order = rng.permutation(problem.n_clusters)
    for i, child in enumerate(labels):
        gone = order[i % len(order)]
        others = np.delete(np.arange(problem.n_clusters), gone)
        cut = rng.choice(others)
        child[:] = others[logs[others].argmax(axis=0)]
        if i >= _CUTS:  # the component comes back, from the units that it fits best
            child[np.argsort(-logs[gone])[: sizes[gone] // 2]] = gone
        elif (inside := child == cut).any():
            along = rng.normal(size=len(x)) @ x
            along -= np.median(along[inside])
            # Into parallel planes, crossing ones, a core and its fringe, or two ends.
            keys = means[cut], means[cut] * along, logs[cut], along
            key = keys[i]
            child[inside & (key > np.median(key[inside]))] = gone
    return labels


def search_mixture(
    mixture: Mixture, effort: Effort, rng: np.random.Generator, start: np.ndarray | None
) -> tuple[Runs, SearchReport]:
    """Return the best run, and a report whose criterion is minus the log-likelihood."""
    problem = mixture.problem
    size = race_size(problem)
    arena, rows = mixture, np.arange(problem.n_rows)
    if problem.n_rows > 2 * size:
        arena, rows = mixture.draw(size, rng)
    given = None if start is None else start[rows]
    labels = first_partitions(arena.problem, effort.n_starts, rng, given)
    pool = starts = _race(arena, labels, effort)
    winner = pool.take(_best(arena, pool))
    trace = [winner.value[0]]
    usual = round(effort.share * _ROUNDS) if len(labels) > 1 else 0
    for _ in range(usual if effort.refine is None else effort.refine):
        children = _children(arena, winner.theta, rng)
        pool = Runs.join([pool, _race(arena, children, effort)])
        winner = pool.take(_best(arena, pool))
        trace.append(winner.value[0])

    # On many rows a step is dear, and a small gain is a small part of a standard error.
    tolerance = max(1e-11, (3e-8 * problem.n_rows) ** 2)
    with Progress("Finishing", 2, effort.disp) as progress:
        if problem.n_rows > 20 * len(rows):
            wider, _ = mixture.draw(8 * len(rows), rng)
            winner = climb(wider, winner.theta, _FINAL_CYCLES, ROUGH)
        progress.advance()
        winner = climb(mixture, winner.theta, _LAST_CYCLES, tolerance)
    scale = problem.unit_sizes.sum() / arena.problem.unit_sizes.sum()
    report = SearchReport(
        -scale * (starts.value + arena.offset),
        -np.r_[scale * (np.array(trace) + arena.offset), winner.value + mixture.offset],
        int(pool.steps.sum() + winner.steps[0]),
        len(rows),
    )
    return winner, report
