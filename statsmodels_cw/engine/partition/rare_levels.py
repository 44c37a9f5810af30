"""Rows that sit in a cluster only because a coefficient is theirs alone.

Where a level is absent from a cluster, its dummy can fit any one row of that level
exactly. The criterion then gains from taking the row out of its true cluster, and
the fit reports a large effect that does not exist.
"""

import numpy as np

from ...runtime.memory import chunks
from ..exact import LocalFit
from ..fit import Fit
from ..sample import Sample
from ..specification import Specification

# m rows that share a coefficient have a leverage of 1 / m or more.
_LEVERAGE, _TIMES_MEAN = 0.15, 4
_OUTLYING, _FITTING = 10.0, 5.0  # residuals, in standard deviations


def reassign_rare_levels(
    spec: Specification, sample: Sample, fit: Fit
) -> np.ndarray | None:
    """Return the labels with such rows moved to a cluster that fits them, if any."""
    labels, probe = fit.labels.copy(), sample.x[:200]
    if not np.any(probe[1:] == probe[:-1]):  # no column is qualitative
        return None
    units = sample.units
    for k, cluster in enumerate(fit.clusters):
        inside = np.flatnonzero(labels == k)
        most = min(len(inside) // 4, len(inside) - fit.min_size)
        suspects = _high_leverage(sample, inside, cluster, most)
        rows = sample.take(suspects)
        misfits = np.array([_misfit(other, rows) for other in fit.clusters])
        misfits[k] = np.inf
        fits_elsewhere = misfits.min(axis=0) < _FITTING
        if not fits_elsewhere.any():
            continue
        without = labels.copy()
        without[suspects] = -1
        rest = _refit(spec, sample, fit, without, k)
        misplaced = (_misfit(rest, rows) > _OUTLYING) & fits_elsewhere
        lost = (cluster.estimable & ~rest.estimable)[1:]
        carriers = ~np.isclose(rows.x[:, lost], sample.x[without == k][0, lost], atol=0)
        # If one row of a level fits no other cluster, the level's effect is real.
        moving = carriers[:, (misplaced | ~carriers.T).all(axis=1)].any(axis=1)
        for unit in np.unique(units[suspects[moving]]):
            members, chosen = units == unit, moving & (units[suspects] == unit)
            if chosen.sum() == members.sum():  # a group moves only whole
                labels[members] = misfits.argmin(axis=0)[chosen][0]
    return None if np.array_equal(labels, fit.labels) else labels


def _misfit(cluster: LocalFit, rows: Sample) -> np.ndarray:
    """Return the rows' residuals, in the cluster's standard deviations."""
    squares = (rows.y - cluster.predict(rows.x)) ** 2 * rows.w[:, None]
    variance = np.maximum(cluster.variance, 1e-30 * squares.max(initial=1e-270))
    return np.sqrt(np.mean(squares / variance, axis=1))


def _high_leverage(
    sample: Sample, inside: np.ndarray, cluster: LocalFit, most: int
) -> np.ndarray:
    """Return at most `most` of the rows `inside`, highest leverage first."""
    squares = [
        np.sum(cluster.unit_scores(sample.x[inside[run]]) ** 2, axis=1)
        for run in chunks(len(inside), len(cluster.root))
    ]
    leverage = sample.w[inside] * np.concatenate(squares)
    high = np.flatnonzero(leverage > min(_LEVERAGE, _TIMES_MEAN * leverage.mean()))
    return inside[high[np.argsort(-leverage[high], kind="stable")[: max(most, 0)]]]


def _refit(
    spec: Specification, sample: Sample, fit: Fit, labels: np.ndarray, k: int
) -> LocalFit:
    """Return cluster k under other labels; shared terms involve the others too."""
    involved = list(range(len(fit.clusters))) if spec.shared else [k]
    parts = [sample.take(np.flatnonzero(labels == j)) for j in involved]
    clusters = spec.fit_clusters(parts, fit.tuning[involved], fit.scaling)
    return clusters[involved.index(k)]
