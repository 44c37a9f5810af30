"""What in the errors of one panel regression can pass for clusters."""

import numpy as np
from scipy import stats

from ...engine.panel.effects import Effects
from ...engine.scaling import reciprocal
from ..explanation import LEVEL


def features_of(series: np.ndarray, effects: Effects) -> tuple[str, ...]:
    """Name the ways in which residuals (entities, periods) are not white noise."""
    series = series[np.isfinite(series).sum(axis=1) > 3]
    if len(series) < 4:
        return ()
    packed = np.take_along_axis(series, np.isnan(series).argsort(1, "stable"), 1)
    steps = np.diff(packed)
    # Differences of independent errors have autocorrelation -1/2.
    excess = np.nansum(steps[:, :-1] * (steps[:, 1:] + steps[:, :-1] / 2), axis=1)
    pvalues = {
        "persistence": _mean_is_zero(excess * reciprocal(np.nansum(steps**2, 1))),
        "unequal variance": _unrelated(np.abs(steps[:, 0]), _mean(steps[:, 2:] ** 2)),
    }
    # Without skew, an entity's mean is as likely above its median as below.
    centred = packed - np.nanmedian(packed, axis=1, keepdims=True)
    pvalues["skew"] = _mean_is_zero(_mean(centred) * reciprocal(_mean(np.abs(centred))))
    if not effects.entity:
        pvalues["group effects"] = _unrelated(packed[:, 0], _mean(packed[:, 3:]))
    if not effects.time:
        changes = np.nan_to_num(np.diff(series))
        ratios = changes.sum(axis=0) ** 2 * reciprocal(np.sum(changes**2, axis=0))
        pvalues["common shocks"] = stats.chi2.sf(ratios[::2].sum(), len(ratios[::2]))
    return tuple(name for name, p in pvalues.items() if p <= LEVEL / len(pvalues))


def _mean(values: np.ndarray) -> np.ndarray:
    return np.nanmean(values, axis=1)


def _mean_is_zero(values: np.ndarray) -> float:
    """Return the p-value of a score test, for independent terms."""
    return float(stats.chi2.sf(values.sum() ** 2 / (values @ values or 1.0), 1))


def _unrelated(first: np.ndarray, second: np.ndarray) -> float:
    ranks = stats.rankdata([first, second], axis=1) - (len(first) + 1) / 2
    return _mean_is_zero(ranks[0] * ranks[1])
