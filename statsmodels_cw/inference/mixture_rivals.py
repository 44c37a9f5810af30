"""Other values of a mixture's parameters that the data cannot rule out.

Standard errors describe a quadratic log-likelihood. A mixture's may have a second
peak, or a long ridge, that is nearly as high as its top.
"""

import numpy as np
from scipy.special import chdtri

from ..engine.mixture.em import Runs, climb, merit
from ..engine.mixture.moves import relabelled
from ..engine.mixture.search import HEAT_CYCLES, ROUGH, draw_arena, race
from ..engine.mixture.steps import Mixture
from ..engine.partition.starts import mixed_starts
from .mixture_bootstrap import matched

_STARTS = 12
_MOST = 3  # that are taken on from a subsample to all the rows
_LEVEL = 0.01  # of the likelihood-ratio test that rules a rival out
_BENT = 1.25  # a rival is this many times further off than a quadratic would put it
_REACHED = 1.5  # standard errors


def with_rivals(
    mixture: Mixture, theta: np.ndarray, root: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the root (K, w, R) with a column for each rival that it does not reach.

    A column is the rival's distance over the root of 2, so that 95% intervals go a
    little past it.
    """
    arena, rows = draw_arena(mixture, rng)
    fresh = arena.from_labels(mixed_starts(arena.problem, _STARTS, rng))
    early = climb(arena, fresh, 1, ROUGH)
    trades = np.concatenate([theta, relabelled(arena, theta)])
    runs = [climb(arena, trades, HEAT_CYCLES, ROUGH), race(arena, early.theta), early]
    scale = np.sqrt(mixture.problem.n_rows / len(rows))
    gaps = _unreached(arena, Runs.join(runs), root * scale)
    if arena is not mixture and gaps:
        starts = np.concatenate([theta, runs[0].theta[0] + gaps[:_MOST]])
        gaps = _unreached(mixture, climb(mixture, starts, HEAT_CYCLES, ROUGH), root)
    return np.dstack([root, *(gap / np.sqrt(2) for gap in gaps)])


def _unreached(mixture: Mixture, runs: Runs, root: np.ndarray) -> list[np.ndarray]:
    """Return the distances (K, w) from the first run to its rivals, likeliest first."""
    ranks, theta, block = merit(mixture, runs), runs.theta[:1], mixture.blocks[0]
    falls = np.maximum(ranks[0] - ranks, 0.5)
    order = np.argsort(-ranks, kind="stable")
    order = order[2 * falls[order] < chdtri(theta.shape[2], _LEVEL)]
    errors = np.linalg.norm(root[:, block], axis=2)
    errors[errors == 0] = np.inf  # nothing is claimed of such a coefficient
    reach, found = errors, []
    gaps = matched(mixture, runs.theta[order], theta) - theta
    for gap, fall in zip(gaps, falls[order], strict=True):
        distance = np.abs(gap[:, block])
        bent = distance > _BENT * np.sqrt(2 * fall) * errors
        if bent.any() and np.any(distance > _REACHED * reach):
            found.append(gap)
            reach = np.hypot(reach, distance / np.sqrt(2))
    return found
