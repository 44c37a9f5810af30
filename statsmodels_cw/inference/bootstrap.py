"""The bootstrap covariance of a partition's coefficients."""

import numpy as np

from ..engine.dependence import Stretches
from ..engine.estimate import Estimate
from .base import Covariance, independent, square_root
from .jackknife import jackknife
from .least_squares import regressions
from .replicates import N_REPLICATES, replicate
from .sandwich import count_blocks, robust

_RARE_ROWS = 20  # a column is rare if fewer rows than this differ from its median
_MOST_RARE = 500
_FEWEST_STRETCHES = 4


def bootstrap(estimate: Estimate, search: bool) -> Covariance:
    """Return the mean square of the replicates' departures from the fit."""
    clusters, dependence = estimate.fit.clusters, estimate.sample.dependence
    counts, n_stretches = count_blocks(estimate), None
    if isinstance(dependence, Stretches):
        # No more stretches than the errors' persistence leaves independent ones.
        n_stretches = max(int(robust(estimate).df.min()) + 1, _FEWEST_STRETCHES)
        counts = np.minimum(counts, n_stretches)
    deviations = replicate(estimate, search, n_stretches).deviations
    # Blocks vary about their own mean, which costs one of them.
    separate = counts if clusters[0].shared_root is None else counts.min(keepdims=True)
    factor = np.sqrt(separate / np.maximum(separate - 1, 1) / N_REPLICATES)
    root = deviations.transpose(1, 3, 2, 0) * factor[:, None, None, None]

    df = np.minimum([cluster.df_resid for cluster in clusters], counts - 1).clip(1)
    note = (
        f"Standard errors come from {N_REPLICATES} resamples of the {dependence.noun}"
    )
    covariance = Covariance(
        root,
        df,
        "bootstrap",
        note + ", each searched again" * search + ".",
        wishart_df=1 / (2 / counts + 1 / N_REPLICATES),
        shared_df=None if clusters[0].shared_root is None else df.sum(),
    )
    unseen = _rare_columns if estimate.method.local.shrinks else _fitted_noise
    return covariance.widened(unseen(estimate))


def _fitted_noise(estimate: Estimate) -> np.ndarray:
    """Return a root of the variance that residuals hide: s^2 times the leverage.

    It is all of the variance of a coefficient that rests on one row, or one group.
    """
    roots = []
    for part in regressions(estimate):
        matrix = (part.design.T * part.leverage) @ part.design
        if part.rows.groups is not None:
            matrix += jackknife(part.design, part.residuals, part.rows.units)[1]
        hidden = part.axes @ square_root(matrix)
        roots.append(hidden[:, None] * np.sqrt(part.variance)[:, None, None])
    return roots[0] if len(roots) == 1 else independent([root[0] for root in roots])


def _rare_columns(estimate: Estimate) -> np.ndarray:
    """Return a root of the variance that residuals hide in a rare column's slope."""
    roots = []
    for k, cluster in enumerate(estimate.fit.clusters):
        rows = estimate.sample.take(estimate.rows_of(k))
        # Rows off a column's usual value; they alone set its slope.
        carriers = np.count_nonzero(rows.x != np.median(rows.x, axis=0), axis=0)
        rare = cluster.estimable[1:] & (carriers < min(_RARE_ROWS, len(rows) / 6))
        columns = np.flatnonzero(rare)[:_MOST_RARE]
        squares = rows.w @ (rows.x - cluster.x_mean)[:, columns] ** 2
        root = np.zeros((1 + len(rare), len(columns)))
        root[1 + columns, np.arange(len(columns))] = (
            squares * carriers[columns]
        ) ** -0.5
        root[0] = -cluster.x_mean @ root[1:]
        roots.append(root * np.sqrt(cluster.variance)[:, None, None])
    return independent(roots)
