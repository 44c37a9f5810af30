"""Soft memberships, which are free of the bias that overlap gives a partition.

With few periods some entities fit another cluster best by chance. Assigning them to it
pushes the clusters apart, however many entities there are.
"""

import numpy as np
from scipy.special import softmax

from ...engine.panel.problem import PanelProblem, Planes
from ...engine.partitioning import Variants
from ...engine.scaling import reciprocal

_STEPS, _SETTLED = 100, 1e-3


def soft_memberships(
    problem: PanelProblem, start: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Run EM from memberships (K, N), for each of B sets of entity weights (B, N).

    An entity's chance of a cluster goes as ``exp(-SSR / (2 v))``. Under serial
    correlation, v is not the errors' variance but their long-run one. The first set
    of weights estimates it.
    """
    variants = Variants(weights, of_member=np.arange(len(weights)))
    soft = np.tile(start, (len(weights), 1, 1))
    for _ in range(_STEPS):
        sizes = np.sum(soft * weights[:, None], axis=2)
        planes = problem.fit(problem.sums(soft, variants), sizes)
        distances = problem.distances(planes)
        variance = _variance(problem, planes, distances[0], soft[0] * weights[0])
        logits = np.log(sizes + 1e-300)[..., None] - distances / (2 * variance)
        # A trace of the start keeps every cluster estimable.
        previous, soft = soft, softmax(logits, axis=1) + 1e-6 * start
        if np.abs(soft[0] - previous[0]).max() < _SETTLED:
            break
    return soft


def _variance(
    problem: PanelProblem, planes: Planes, distances: np.ndarray, shares: np.ndarray
) -> float:
    """Return the errors' variance along the differences between the clusters.

    If an entity's fitted values in two clusters are a squared distance g apart, the
    wrong one adds to its SSR an amount of mean g and variance 4 g v.
    """
    forms, paths = planes.forms[0], planes.paths[0]
    gaps = problem.moments.distances(forms[:, None] - forms, paths[:, None] - paths)
    surprises = (distances - distances[:, None] - gaps) ** 2 * reciprocal(4 * gaps)
    counted = shares[:, None] * (gaps > 1e-12 * gaps.max())
    return float(np.sum(counted * surprises) / max(counted.sum(), 1)) + 1e-30
