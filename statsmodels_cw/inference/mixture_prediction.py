"""Intervals from a mixture's own distribution, which keep to the response's range."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import stats

from ..engine.mixture.fit import MixtureFit
from ..engine.sample import Sample
from .mixture import MixtureCovariance
from .mixture_means import row_means
from .prediction import Bounds, Intervals

_DOUBLINGS, _HALVINGS = 60, 32


def mixture_intervals(
    fit: MixtureFit,
    covariance: MixtureCovariance,
    rows: Sample,
    memberships: np.ndarray,
    method: str,
) -> Intervals:
    """Return the intervals of rows with the given prior memberships (m, K)."""
    family, priors = fit.family, memberships.T
    if method == "direct":
        priors = np.eye(len(priors))[:, priors.argmax(axis=0)]
    mean, se = row_means(fit, covariance, rows, priors)

    def for_mean(alpha: float) -> Bounds:
        """Symmetric on the scale of the link, as in statsmodels' GLM."""
        centre = family.link_function(mean)
        slope = family.inverse_link(centre)[1]
        margin = stats.t.isf(alpha / 2, covariance.test_df.min()) * se
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(margin == 0, 0.0, margin / slope)
        lower, upper = family.inverse_link(centre + np.outer([-1, 1], reach))[0]
        upper = np.where(upper < lower, np.inf, upper)  # past the pole of an inverse
        lower, upper = np.clip([lower, upper], *family.bounds) + 0 * se
        return np.minimum(lower, mean)[:, None], np.maximum(upper, mean)[:, None]

    def for_observation(alpha: float) -> Bounds:
        cdf = _predictive_cdf(fit, covariance, rows, memberships.T)
        spread = np.sqrt(np.sum(memberships * fit.variances(rows)[..., 0], axis=1))
        step = family.discrete / np.asarray(fit.response_of(rows).trials)
        ends = (alpha / 2, 1 - alpha / 2)
        lower, upper = (
            _quantile(cdf, p, mean, spread, family.bounds, step) for p in ends
        )
        return lower[:, None], upper[:, None]

    return Intervals(mean[:, None], se[:, None], for_mean, for_observation)


def _predictive_cdf(
    fit: MixtureFit, covariance: MixtureCovariance, rows: Sample, priors: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the distribution of new responses, the equations' errors included.

    They are integrated out by Gauss-Hermite quadrature on three points.
    """
    (eta, *ancillary), response = fit.parameters(rows), fit.response_of(rows)
    errors = np.array(
        [
            np.linalg.norm(root[0] + rows.x @ root[1:], axis=1)
            for root in covariance.root[:, 0]
        ]
    )
    determined = np.array([[not part.separated] for part in fit.components])
    errors = np.where(determined, np.nan_to_num(errors), 0.0)
    etas = eta + np.sqrt(3) * np.multiply.outer([-1, 0, 1], errors)
    weights = np.multiply.outer([1 / 6, 2 / 3, 1 / 6], priors)

    def cdf(y: np.ndarray) -> np.ndarray:
        below = fit.family.cdf(replace(response, y=y), etas, *ancillary)
        return np.sum(weights * below, axis=(0, 1))

    return cdf


def _quantile(
    cdf: Callable[[np.ndarray], np.ndarray],
    level: float,
    centre: np.ndarray,
    spread: np.ndarray,
    bounds: tuple[float, float],
    step: np.ndarray,
) -> np.ndarray:
    """Return the least values whose cdf reaches the level; multiples of any `step`."""
    reach = 2 * spread + step + 1e-12 * np.abs(centre)
    for _ in range(_DOUBLINGS):
        low, high = np.clip([centre - reach, centre + reach], *bounds)
        early = cdf(low) >= level
        missed = (early & (low > bounds[0])) | (cdf(high) < level)
        if not missed.any():
            break
        reach = np.where(missed, 3 * reach, reach)
    high = np.where(early, low, high)  # a point mass at the end of the range
    for _ in range(_HALVINGS):
        if np.all(high - low < step / 2):
            break
        middle = (low + high) / 2
        reached = cdf(middle) >= level
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return np.floor(high / step + 1e-7) * step if np.all(step) else high
