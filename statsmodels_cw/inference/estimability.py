"""Which linear combinations of a cluster's coefficients its rows determine."""

import numpy as np

from ..engine.fit import Fit
from ..engine.method import Method
from ..engine.scaling import reciprocal

_ROUNDING = 1e-7


def determined(
    method: Method, fit: Fit, k: int, combinations: np.ndarray
) -> np.ndarray:
    """Mark the combinations (m, 1 + p), intercept first, that cluster k can estimate.

    For one least-squares regression they are those in the row space of its design.
    Otherwise they must leave out every coefficient that is not estimable.
    """
    cluster, factor = fit.clusters[k], fit.scaling.factor
    avoided = np.count_nonzero(combinations[:, ~cluster.estimable], axis=1) == 0
    if method.local.shrinks or cluster.shared_root is not None or avoided.all():
        return avoided
    centred = combinations[:, 1:] - combinations[:, :1] * cluster.x_mean
    # A column that is constant in all clusters has no spread to measure it by.
    size = np.where(cluster.x_mean == 0, 1.0, np.abs(cluster.x_mean))
    wanted = centred * np.where(factor > 0, factor, 1 / size)
    axes = cluster.root * reciprocal(factor)[:, None]
    axes /= np.linalg.norm(axes, axis=0)
    missed = np.linalg.norm(wanted - wanted @ axes @ axes.T, axis=1)
    lengths = np.linalg.norm(wanted, axis=1) + np.abs(combinations[:, 0])
    return missed <= _ROUNDING * lengths
