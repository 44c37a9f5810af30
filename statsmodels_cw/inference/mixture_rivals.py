"""Other maxima of a mixture's likelihood that the data cannot rule out."""

import numpy as np
from scipy.special import chdtri

from ..engine.mixture.em import climb, merit
from ..engine.mixture.moves import relabelled
from ..engine.mixture.search import HEAT_CYCLES, ROUGH, draw_arena, race
from ..engine.mixture.steps import Mixture
from ..engine.partition.starts import mixed_starts
from .mixture_bootstrap import matched

_STARTS = 8
_MOST = 4  # that are taken on from a subsample to all the rows
# The fall in log-likelihood at which the likelihood-ratio test rejects, at 1%.
_REJECTED = chdtri(1, 0.01) / 2
_SUBSAMPLE_LUCK = 10.0
_COVERED = 2.0  # standard errors


def with_rivals(
    mixture: Mixture, theta: np.ndarray, root: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the root (K, w, R) with a column for each rival that it does not reach.

    A column is the rival's distance over the root of 2, so that 95% intervals go a
    little past it.
    """
    coefficients = mixture.blocks[0]

    def is_new(gap: np.ndarray, share: float = 1.0) -> bool:
        errors = np.linalg.norm(root[:, coefficients], axis=2) / np.sqrt(share)
        return bool(
            np.any((np.abs(gap[:, coefficients]) > _COVERED * errors) & (errors > 0))
        )

    arena, rows = draw_arena(mixture, rng)
    fresh = arena.from_labels(mixed_starts(arena.problem, _STARTS, rng))
    trades = np.concatenate([theta, relabelled(arena, theta)])
    others = race(arena, fresh)
    runs = others.join([climb(arena, trades, 2 * HEAT_CYCLES, ROUGH), others])
    if arena is not mixture:
        near = runs.value > runs.value[0] - _SUBSAMPLE_LUCK
        found = matched(arena, runs.theta[near], theta)
        new = [
            is_new(gap, len(rows) / mixture.problem.n_rows) for gap in found - found[0]
        ]
        if not any(new):
            return root
        starts = np.concatenate([theta, found[new][:_MOST]])
        runs = climb(mixture, starts, 2 * HEAT_CYCLES, ROUGH)
    ranks = merit(mixture, runs)
    order = np.argsort(-ranks, kind="stable")
    order = order[ranks[order] >= ranks[0] - _REJECTED]
    for gap in matched(mixture, runs.theta[order], theta) - theta:
        if is_new(gap):
            root = np.concatenate([root, gap[..., None] / np.sqrt(2)], axis=2)
    return root
