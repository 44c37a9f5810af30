"""The way to a fit: lower the penalty step by step, then drop spare equations.

The criterion has many local minima. Starting with a few equations finds poor ones;
starting with eight under a heavy penalty, where they are nearly one, does not.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .criterion import Criterion, Parameters

MOST_CLUSTERS = 8
PENALTIES = 2.0 ** np.arange(5, -9, -1)
N_STEPS = 150  # of L-BFGS for each penalty
_STEPS_AFTER_DROP = 60
_JITTER = np.array([0.01, 0.2], np.float32)[:, None, None]  # equations, log-odds


def penalties_down_to(alpha: float) -> list[float]:
    """Return the path that ends at a penalty."""
    return [*PENALTIES[alpha < PENALTIES], alpha]


def at_pooled(criterion: Criterion, count: int) -> Parameters:
    """Return models whose equations are all the ridge regression."""
    size, _, width, _ = criterion.columns.shape
    own = np.zeros((size, 2, count, width), np.float32)
    return Parameters(np.zeros_like(criterion.ridge_slope), own)


def lowering(
    criterion: Criterion,
    penalties: Sequence[float],
    count: int,
    rng: np.random.Generator,
) -> Iterator[Parameters]:
    """Yield the fit at each penalty, with at least `MOST_CLUSTERS` equations."""
    found = at_pooled(criterion, max(count, MOST_CLUSTERS))
    shape = found.own.shape[1:]
    for alpha in penalties:
        # Equations that a heavier penalty made equal would otherwise stay so.
        jitter = _JITTER * rng.standard_normal(shape, np.float32) / shape[-1] ** 0.5
        start = found._replace(own=found.own + jitter)
        found = criterion.descend(start, alpha, N_STEPS)
        yield found


def pruning(
    criterion: Criterion, found: Parameters, alpha: float, count: int
) -> Iterator[Parameters]:
    """Yield a fit, then fits of one equation fewer each, down to `count`."""
    yield found
    while found.n_clusters > count:
        start = criterion.without_one(found)
        found = criterion.descend(start, alpha, _STEPS_AFTER_DROP)
        yield found
