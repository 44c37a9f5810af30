"""The textbook covariance: independent errors of one variance."""

import numpy as np

from ..engine.estimate import Estimate
from .base import Covariance, independent, padded, square_root
from .least_squares import joint_axes, regressions

_NOTE = "Standard errors assume independent errors of constant variance."
_MOST_JOINT = 2_000  # coefficients; a joint root grows as their square


def classical(estimate: Estimate) -> Covariance:
    """Return s^2 (X'WX)^-1; clusters that share coefficients share s^2 too."""
    clusters = estimate.fit.clusters
    df = np.array([cluster.df_resid for cluster in clusters])
    if clusters[0].shared_root is not None:
        sigma = np.sqrt(sum(cluster.ssr for cluster in clusters) / max(df.sum(), 1))
        root = joint_axes(clusters)[:, None] * sigma[:, None, None]
        return Covariance(root, np.full_like(df, df.sum()), "nonrobust", _NOTE)
    axes = [cluster.own_root for cluster in clusters]
    if estimate.method.local.shrinks:  # the axes of a ridge fit are not orthonormal
        axes = [
            r.axes[0] @ square_root(r.design.T @ r.design)
            for r in regressions(estimate)
        ]
    pairs = zip(axes, clusters, strict=True)
    roots = [own * np.sqrt(cluster.variance)[:, None, None] for own, cluster in pairs]
    separate = len(axes) * len(axes[0]) > _MOST_JOINT
    root = padded(roots) if separate else independent(roots)
    return Covariance(root, df, "nonrobust", _NOTE, separate=separate)
