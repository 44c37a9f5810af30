"""The textbook covariance: independent errors of one variance."""

import numpy as np
from scipy.linalg import block_diag

from ..engine.estimate import Estimate
from .base import Covariance, square_root
from .least_squares import joint_axes, regressions

_NOTE = "Standard errors assume independent errors of constant variance."


def classical(estimate: Estimate) -> Covariance:
    """Return s^2 (X'WX)^-1; clusters that share coefficients share s^2 too."""
    clusters = estimate.fit.clusters
    df = np.array([cluster.df_resid for cluster in clusters])
    ssr = np.array([cluster.ssr for cluster in clusters])
    if clusters[0].shared_root is not None:
        df, ssr = np.full_like(df, df.sum()), np.tile(ssr.sum(axis=0), (len(df), 1))
    axes = joint_axes(clusters)
    if estimate.method.local.shrinks:  # the axes of a ridge fit are not orthonormal
        lengths = [square_root(r.design.T @ r.design) for r in regressions(estimate)]
        axes = axes @ block_diag(*lengths)
    sigma = np.sqrt(ssr / np.maximum(df, 1)[:, None])
    return Covariance(axes[:, None] * sigma[..., None, None], df, "nonrobust", _NOTE)
