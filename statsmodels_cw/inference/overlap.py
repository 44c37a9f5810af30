"""Estimates that are free of the bias which overlap gives a hard partition.

Where clusters overlap, giving each row to the nearest equation pushes the equations
apart, however many rows there are (Bryant and Williamson, 1978). A mixture's maximum
likelihood has no such bias.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..engine.estimate import Estimate
from ..engine.method import TooFewRowsError
from ..engine.mixture.method import MixtureMethod
from ..engine.partition.search import Effort
from ..local import OLS
from ..runtime.seeds import Stream
from .base import Covariance, CovarianceRequest
from .bootstrap import bootstrap
from .choice import estimate_covariance
from .least_squares import by_least_squares
from .meat import totals
from .memberships import Memberships, weigh_memberships
from .sandwich import robust

# With less of the information missing, one step of EM stands in for the mixture.
_LITTLE_MISSING = 0.1
_MIXTURE_ROWS = 20_000  # past this, the bias dwarfs the mixture's own error
_STARTS = 8
_RELABELLINGS = 3


class Unbiased(NamedTuple):
    """Coefficients (K, q, 1 + p) that centre on the truth, and their covariance."""

    coefficients: np.ndarray
    covariance: Covariance
    overlap: bool = False


def coefficients_of(estimate: Estimate) -> np.ndarray:
    """Return a fit's coefficients, (K, q, 1 + p)."""
    return np.stack([cluster.coefficients.T for cluster in estimate.fit.clusters])


def without_overlap_bias(estimate: Estimate) -> Unbiased:
    """Return what a mixture makes of a searched least-squares partition's rows."""
    estimate, memberships = _without_strays(estimate)
    own = coefficients_of(estimate)
    if memberships.missing < _LITTLE_MISSING and memberships.beats_one_regression:
        # EM closes this share of its distance at each step (Dempster et al., 1977).
        kept, covariance = 1 - memberships.missing, robust(estimate)
        note = "The clusters hardly overlap, so the search adds little to them."
        covariance = replace(
            covariance,
            root=covariance.root / np.sqrt(kept),
            note=f"{covariance.note} {note}",
        )
        return Unbiased(own + memberships.step / kept, covariance)
    try:
        found = [_mixture(estimate, memberships, j) for j in range(own.shape[1])]
    except TooFewRowsError:
        return Unbiased(own, bootstrap(estimate, search=True), True)
    width = max(covariance.root.shape[-1] for _, covariance in found)
    root = np.zeros((*own.shape, width))
    for j, (_, covariance) in enumerate(found):
        root[:, j, :, : covariance.root.shape[-1]] = covariance.root[:, 0]
    note = (
        "The clusters overlap, which biases a hard partition. So each standard error "
        "is that of a mixture fitted to the same rows, widened by the distance between "
        "the two estimates."
    )
    covariance = replace(found[0][1], root=root, note=note, logit_root=None)
    return Unbiased(np.hstack([values for values, _ in found]), covariance, True)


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


def _mixture(
    estimate: Estimate, memberships: Memberships, response: int
) -> tuple[np.ndarray, Covariance]:
    """Fit a mixture to one response; its components are matched to the clusters."""
    method, rng = estimate.method, Stream.BOOTSTRAP.rng(estimate.seed)
    gate = memberships.discriminants
    concomitant = None if gate is None else np.insert(gate, 0, 1.0, axis=1)
    sample = replace(
        estimate.sample, y=estimate.sample.y[:, [response]], concomitant=concomitant
    )
    rows = sample.draw_rows(
        max(_MIXTURE_ROWS, 100 * coefficients_of(estimate).size), rng
    )
    sample, labels = sample.take(rows), estimate.fit.labels[rows]
    mixture = MixtureMethod(
        OLS(), method.geometry, method.n_clusters, shared=method.shared
    )
    effort = Effort(n_starts=_STARTS, n_jobs=estimate.n_jobs, disp=estimate.disp)
    fit = mixture.fit(sample, effort, rng, labels)
    fitted = Estimate(
        mixture, sample, fit, estimate.seed, estimate.n_jobs, estimate.disp
    )
    covariance = estimate_covariance(fitted, CovarianceRequest())
    common = totals(fit.memberships, labels, method.n_clusters)
    order = linear_sum_assignment(-common)[1]
    wishart_df = None if covariance.wishart_df is None else covariance.wishart_df[order]
    matched = replace(
        covariance,
        root=covariance.root[order],
        df=covariance.df[order],
        wishart_df=wishart_df,
    )
    return coefficients_of(fitted)[order], matched
