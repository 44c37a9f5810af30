"""How sure the memberships of a least-squares partition are.

A hard partition is a mixture of normal regressions whose posterior probabilities are
rounded to zero and one. One Newton step from it shows whether the rounding matters.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from ..engine.estimate import Estimate
from ..engine.exact import LocalFit, fit_cluster
from ..engine.sample import Sample
from ..engine.scaling import reciprocal
from ..local import OLS
from .least_squares import weighted_residuals
from .meat import totals
from .newton_step import newton_step

_APART_LEVEL = 0.001  # of the test that the clusters differ in their predictors


class Memberships(NamedTuple):
    """What one step from the partition towards the mixture finds."""

    missing: float  # the largest share of a cluster's information that doubt costs
    step: np.ndarray  # (K, q, 1 + p) towards the mixture's coefficients
    extra: np.ndarray  # (K, q, 1 + p, R) a root of the variance that doubt adds
    beats_one_regression: bool  # by BIC
    discriminants: np.ndarray | None  # (n, < K), if the clusters lie apart in X
    labels: np.ndarray  # (n,) each row's likeliest cluster


def weigh_memberships(estimate: Estimate) -> Memberships:
    """Take one Newton step; the estimate has no row of weight zero."""
    sample, fit, units = estimate.sample, estimate.fit, estimate.sample.units
    intercept, clusters = estimate.method.geometry.intercept, fit.clusters
    pooled = fit_cluster(sample, OLS(), 0.0, fit.scaling, intercept)
    labels = np.empty(units.max() + 1, np.intp)
    labels[units] = fit.labels
    errors = np.stack([weighted_residuals(cluster, sample) for cluster in clusters])
    own = [part[fit.labels == k] for k, part in enumerate(errors)]
    floor = (1e-10 * fit.scaling.y_sd) ** 2 * fit.scaling.mean_weight + 1e-300
    pairs = zip(errors, own, clusters, strict=True)
    by_row = [_log_density(e, inside, c.df_resid, floor) for e, inside, c in pairs]
    tempering = 1 / _design_effect(estimate, errors)
    by_unit = totals(np.column_stack(by_row), units) * tempering
    shares = np.log(np.bincount(labels) / len(labels))

    alone = weighted_residuals(pooled, sample)
    single = _log_density(alone, alone, pooled.df_resid, floor).sum() * tempering
    gain = logsumexp(by_unit + shares, axis=1).sum() - single
    more = pooled.df_resid - sum(cluster.df_resid for cluster in clusters)
    penalty = (more * sample.y.shape[1] + 2 * (len(clusters) - 1)) * np.log(len(labels))
    # With few rows for each coefficient, BIC needs McQuarrie's (1999) correction.
    spare = sum(cluster.df_resid - 2 for cluster in clusters)

    discriminants = find_discriminants(sample, fit.memberships, pooled)
    joint = by_unit + shares + _log_gate(discriminants, labels)
    posterior = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    scales = np.sqrt([(c.variance + floor) / tempering for c in clusters])
    steps = [
        newton_step(estimate, posterior, errors[..., j], scales[:, j])
        for j in range(len(floor))
    ]
    missing, step, extra = zip(*steps, strict=True)
    return Memberships(
        max(missing),
        np.stack(step, axis=1),
        np.stack(extra, axis=1),
        bool(spare > 0 and 2 * gain * spare > penalty * len(sample)),
        discriminants,
        posterior.argmax(axis=1)[units],
    )


def _log_density(
    errors: np.ndarray, fitted: np.ndarray, df: float, floor: np.ndarray
) -> np.ndarray:
    """Return the errors' normal log density, with the covariance of `fitted`."""
    covariance = fitted.T @ fitted / max(df, 1)
    # Responses may be collinear, and a fit may be exact.
    root = np.linalg.cholesky(covariance + np.diag(1e-6 * np.diag(covariance) + floor))
    standardised = errors @ np.linalg.inv(root).T
    return -np.sum(standardised**2, axis=1) / 2 - np.log(np.diag(root)).sum()


def _design_effect(estimate: Estimate, errors: np.ndarray) -> float:
    """Return how many rows of a group tell as much as one independent row (Kish)."""
    sample, labels = estimate.sample, estimate.fit.labels
    if sample.groups is None:
        return 1.0
    own = errors[labels, np.arange(len(labels))]
    by_group = np.sum(totals(own, sample.units) ** 2, axis=0)
    return max(1.0, np.max(by_group * reciprocal(np.sum(own**2, axis=0))))


def find_discriminants(
    sample: Sample, memberships: np.ndarray, pooled: LocalFit
) -> np.ndarray | None:
    """Return Fisher's discriminants, if the clusters differ in X by Pillai's test.

    They have variance one within the clusters.
    """
    scores = pooled.unit_scores(sample.x)
    if sample.groups is not None or not scores.shape[1]:
        return None
    scores -= np.average(scores, axis=0, weights=sample.w)
    weights = sample.w @ memberships
    # Canonical correlations, between the predictors and the memberships.
    centred = (memberships - weights / weights.sum()) * np.sqrt(sample.w)[:, None]
    basis = np.linalg.qr(centred[:, 1:])[0] * np.sqrt(sample.w)[:, None]
    _, correlations, axes = np.linalg.svd(basis.T @ scores, full_matrices=False)
    count = len(weights) - 1
    n = min(sample.w.sum() ** 2 / np.sum(sample.w**2), len(sample))
    critical = stats.chi2.isf(_APART_LEVEL, scores.shape[1] * count)
    if n * np.sum(correlations**2) < critical:
        return None
    within = np.maximum(1 - correlations**2, 1e-6) / weights.sum()
    return scores @ axes.T / np.sqrt(within)


def _log_gate(
    discriminants: np.ndarray | None, labels: np.ndarray
) -> np.ndarray | float:
    """Return each row's log density in every cluster, by its predictors alone."""
    if discriminants is None:
        return 0.0
    centres = totals(discriminants, labels) / np.bincount(labels)[:, None]
    return discriminants @ centres.T - np.sum(centres**2, axis=1) / 2
