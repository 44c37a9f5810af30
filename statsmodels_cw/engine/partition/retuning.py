"""Choose the tuning values for a partition, and search again under them, in turn."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...local import ComponentModel
from ..problem import Problem, Tuning
from ..tuning import repeats
from .effort import Effort
from .rows import search_rows

_TURNS = 3
_ROWS_PER_COMPONENT = 5  # with fewer, a search fits noise


def retune(
    problem: Problem,
    labels: np.ndarray,
    choose: Callable[[Problem, np.ndarray], np.ndarray],
    effort: Effort,
    rng: np.random.Generator,
) -> tuple[Problem, np.ndarray]:
    """Return the problem at the values that `choose` gives, and its labels."""
    settle, most = replace(effort, n_starts=1, refine=0), 0
    if isinstance(problem.matrix.local, ComponentModel):
        most = np.sum(1 / repeats(problem.sample)).round() // (
            _ROWS_PER_COMPONENT * problem.n_clusters
        )
    for _ in range(_TURNS):
        tuning = choose(problem, labels)
        needed = min(tuning.max(), most)
        # With far too few components, the clusters are only layers of their residuals.
        if most and needed > 1.4 * problem.tuning.values.max() + 1:
            problem = problem.with_tuning(Tuning(np.full_like(tuning, needed)))
            floor = problem.matrix.min_rows(needed)
            problem.min_size = max(problem.min_size, floor)
            labels, _ = search_rows(problem, effort, rng, labels)
            tuning = choose(problem, labels)
        if np.array_equal(tuning, problem.tuning.values):
            break
        problem, before = problem.with_tuning(Tuning(tuning)), labels
        labels, _ = search_rows(problem, settle, rng, labels)
        if np.array_equal(labels, before):
            break
    return problem, labels
