"""Estimates that are free of the bias which overlap gives a hard partition.

Where clusters overlap, giving each row to the nearest equation pushes the equations
apart, however many rows there are (Bryant and Williamson, 1978). A mixture's maximum
likelihood has no such bias.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..engine.estimate import Estimate
from ..engine.method import TooFewRowsError
from .base import Covariance, MixtureEstimate, padded
from .bootstrap import bootstrap
from .least_squares import by_least_squares, coefficients_of
from .memberships import Memberships, weigh_memberships
from .sandwich import robust
from .soft_partition import soften

# With less of the information missing, one Newton step stands in for the mixture.
_LITTLE_MISSING = 0.15
_RELABELLINGS = 3


class Unbiased(NamedTuple):
    """Coefficients (K, q, 1 + p) that centre on the truth, and their covariance."""

    coefficients: np.ndarray
    covariance: Covariance
    overlap: bool = False
    mixture: MixtureEstimate | None = None  # if one was fitted, and needs K components


def without_overlap_bias(estimate: Estimate) -> Unbiased:
    """Return what a mixture makes of a searched least-squares partition's rows."""
    estimate, memberships = _without_strays(estimate)
    own = coefficients_of(estimate)
    if memberships.missing < _LITTLE_MISSING and memberships.beats_one_regression:
        note = "The clusters hardly overlap, so the search adds little to them."
        covariance = robust(estimate).widened(memberships.extra, note)
        return Unbiased(own + memberships.step, covariance)
    try:
        found = [
            soften(estimate, memberships.discriminants, j) for j in range(own.shape[1])
        ]
    except TooFewRowsError:
        return Unbiased(own, bootstrap(estimate, search=True), True)
    coefficients, covariances, resolved = zip(*found, strict=True)
    root = padded([c.root[:, 0] for c in covariances]).swapaxes(0, 1)
    note = (
        "The clusters overlap, which biases a hard partition. So the standard errors "
        "include those of a mixture fitted to the same rows, and the distance between "
        "the two estimates."
    )
    if not all(resolved):
        note += (
            " That mixture cannot tell some clusters apart, and their errors allow for "
            "any difference too small to detect."
        )
    mixture = MixtureEstimate(np.hstack(coefficients), np.linalg.norm(root, axis=-1))
    # In small samples a component narrows by chance, and its information overstates
    # what is known. Adding the partition's own variance makes up for that.
    covariance = replace(covariances[0], root=root, note=note)
    covariance = covariance.widened(robust(estimate).root)
    return Unbiased(
        mixture.coefficients, covariance, True, mixture if all(resolved) else None
    )


def _without_strays(estimate: Estimate) -> tuple[Estimate, Memberships]:
    """Where the clusters lie apart in X, move each row to its likeliest one.

    The search goes by residuals, so a row may sit in a cluster far from it in X. Its
    leverage there would make the slopes look surer than they are.
    """
    memberships = weigh_memberships(estimate)
    for _ in range(_RELABELLINGS if memberships.discriminants is not None else 0):
        labels, fit = memberships.labels, estimate.fit
        fewest = max(fit.min_size, estimate.sample.x.shape[1] + 3)
        too_small = np.bincount(labels, minlength=len(fit.clusters)).min() < fewest
        if too_small or np.array_equal(labels, fit.labels):
            break
        estimate = by_least_squares(estimate, labels)
        memberships = weigh_memberships(estimate)
    return estimate, memberships
