"""One Newton step from a hard partition towards the mixture's maximum likelihood."""

from typing import NamedTuple

import numpy as np

from ..engine.estimate import Estimate
from ..runtime.memory import chunks
from .least_squares import joint_axes, side_by_side, unit_design
from .meat import totals

_NEGLIGIBLE = 1e-6  # a posterior probability
_MOST_LOST = 0.75  # of the information along one axis; past it the step would overshoot


class NewtonStep(NamedTuple):
    """What doubt about the labels does to one response's coefficients."""

    missing: float  # the largest share of a cluster's information that it costs
    step: np.ndarray  # (K, 1 + p)
    extra: np.ndarray  # (K, 1 + p, R) a root of the variance that it adds


def newton_step(
    estimate: Estimate, posterior: np.ndarray, errors: np.ndarray, scales: np.ndarray
) -> NewtonStep:
    """Step from the units' `posterior`, the errors (K, n) and their sizes (K,).

    With known labels the information is the identity on the clusters' axes. Unknown
    ones lose the variance of the score under the posterior (Louis, 1982).
    """
    clusters, units = estimate.fit.clusters, estimate.sample.units
    moved = posterior.copy()
    labels = np.empty(len(posterior), np.intp)
    labels[units] = estimate.fit.labels
    moved[np.arange(len(labels)), labels] -= 1
    # A unit that is sure of its own cluster adds nothing to any sum.
    doubtful = np.abs(moved).max(axis=1) > _NEGLIGIBLE
    chances, moved = posterior[doubtful].T, moved[doubtful].T
    rows = np.flatnonzero(doubtful[units])
    part, codes = estimate.sample.take(rows), (doubtful.cumsum() - 1)[units[rows]]
    standardised = errors[:, rows, None] / scales[:, None, None]
    scores = [
        totals(unit_design(cluster, part) * own, codes)
        for cluster, own in zip(clusters, standardised, strict=True)
    ]
    squares = np.array([np.sum(s**2, axis=1) / max(s.shape[1], 1) for s in scores])
    missing = np.sum(chances * (1 - chances) * squares, axis=1).max()

    axes = joint_axes(clusters)
    size = axes.shape[-1]
    gradient, (lost, hidden) = np.zeros(size), np.zeros((2, size, size))
    for run in chunks(chances.shape[1], len(clusters) * size, 2**20):
        joint = side_by_side(clusters, [own[run] for own in scores])
        weighted = joint * chances[:, run].reshape(-1, 1)
        mean = sum(np.split(weighted, len(clusters)))
        gradient += moved[:, run].ravel() @ joint
        lost += weighted.T @ joint - np.transpose(mean) @ mean
        # A row keeps the smaller of its residuals, so a sandwich misses this much.
        hidden += (joint.T * moved[:, run].ravel()) @ joint
    values, vectors = np.linalg.eigh(lost)
    inverse = vectors / (1 - values.clip(0, _MOST_LOST)) @ vectors.T
    common = scales if clusters[0].shared_root is None else scales.mean(keepdims=True)
    axes *= common[:, None, None]
    values, vectors = np.linalg.eigh(inverse - np.eye(size) + hidden)
    extra = vectors * np.sqrt(values.clip(0))
    return NewtonStep(float(missing), axes @ (inverse @ gradient), axes @ extra)
