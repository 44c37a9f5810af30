"""The search for a partition of rows among regressions."""

from dataclasses import replace

import numpy as np

from ..dummy_statistics import DummyStatistics
from ..problem import Problem
from .annealing import Annealing, suits_annealing
from .effort import Effort, SearchReport
from .moves import MOVES, STRUCTURAL_MOVES
from .search import search
from .starts import mixed_starts
from .strategy import Strategy


def search_rows(
    problem: Problem,
    effort: Effort,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
) -> tuple[np.ndarray, SearchReport]:
    """Return the best row labels found, by the strategy that suits the problem."""
    strategy = _strategy(problem, effort)
    settle = replace(effort, n_starts=1, refine=0)
    narrow = problem if effort == settle else problem.on_leading_axes()
    labels, report = search(narrow, effort, rng, start, strategy)
    if narrow is problem:
        return labels, report
    # The result must hold on all the axes, and be no worse than a given start.
    finalists = [labels] if start is None else [labels, start]
    ends = [search(problem, settle, rng, first, strategy) for first in finalists]
    labels, last = min(ends, key=lambda end: end[1].trace[-1])
    return labels, replace(report, trace=np.r_[report.trace[:-1], last.trace[-1]])


def _strategy(problem: Problem, effort: Effort) -> Strategy:
    thorough = effort.refine != 0 and effort.share >= 1
    if thorough and suits_annealing(problem):  # in place of the small moves
        return Strategy(mixed_starts, STRUCTURAL_MOVES, True, Annealing(problem))
    return Strategy(
        mixed_starts, MOVES, isinstance(problem.statistics, DummyStatistics)
    )
