"""Rows that sit in a cluster only because a coefficient is theirs alone.

Where a level is absent from a cluster, its dummy can fit any one row of that level
exactly. The criterion then gains from taking the row out of its true cluster, and
the fit reports a large effect that does not exist.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ...runtime.memory import chunks
from ..exact import LocalFit
from ..sample import Sample

# m rows that share a coefficient have a leverage of 1 / m or more.
_LEVERAGE, _TIMES_MEAN = 0.15, 4
_FOREIGN, _AT_HOME = 10.0, 5.0  # residuals, in standard deviations


def _misfit(fit: LocalFit, rows: Sample) -> np.ndarray:
    squares = (rows.y - fit.predict(rows.x)) ** 2 * rows.w[:, None]
    return np.sqrt(np.mean(squares / np.maximum(fit.variance, 1e-200), axis=1))


def _suspects(
    sample: Sample, inside: np.ndarray, fit: LocalFit, most: int
) -> np.ndarray:
    squares = [
        np.sum(fit.unit_scores(sample.x[inside[run]]) ** 2, axis=1)
        for run in chunks(len(inside), len(fit.root))
    ]
    leverage = sample.w[inside] * np.concatenate(squares)
    high = np.flatnonzero(leverage > min(_LEVERAGE, _TIMES_MEAN * leverage.mean()))
    return inside[high[np.argsort(-leverage[high], kind="stable")[: max(most, 0)]]]


def reassign_rare_levels(
    sample: Sample,
    labels: np.ndarray,
    clusters: Sequence[LocalFit],
    min_size: int,
    refit: Callable[[Sample, float], LocalFit],
) -> np.ndarray:
    """Return the labels with such rows moved, if another cluster plainly fits them."""
    labels, probe = labels.copy(), sample.x[:200]
    if not np.any(probe[1:] == probe[:-1]):  # no column is qualitative
        return labels
    units, counted = sample.units, sample.w > 0
    for k, fit in enumerate(clusters):
        inside = np.flatnonzero((labels == k) & counted)
        most = min(len(inside) // 4, len(inside) - min_size)
        suspects = _suspects(sample, inside, fit, most)
        if not len(suspects):
            continue
        others = np.setdiff1d(inside, suspects, assume_unique=True)
        rest, rows = refit(sample.take(others), fit.tuning_value), sample.take(suspects)
        misfits = np.array([_misfit(other, rows) for other in clusters])
        misfits[k] = np.inf
        homes = misfits.argmin(axis=0)
        lodging = (_misfit(rest, rows) > _FOREIGN) & (misfits.min(axis=0) < _AT_HOME)
        lost = (fit.estimable & ~rest.estimable)[1:]
        holders = ~np.isclose(rows.x[:, lost], rest.x_mean[lost]).T
        # If one holder of a coefficient has no other home, its effect is real.
        moving = holders[(lodging | ~holders).all(axis=1)].any(axis=0)
        for unit in np.unique(units[suspects[moving]]):
            members, chosen = units == unit, moving & (units[suspects] == unit)
            if chosen.sum() == counted[members].sum():  # a group moves only whole
                labels[members] = homes[chosen][0]
    return labels
