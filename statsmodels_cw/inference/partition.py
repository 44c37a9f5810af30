"""Which covariance a hard partition gets."""

from dataclasses import replace

import numpy as np
from scipy import stats

from ..engine.estimate import Estimate
from ..engine.method import Method
from ..engine.tuning import FEW_ROWS
from .base import Covariance, CovarianceRequest
from .bootstrap import bootstrap
from .choice import covariance_for
from .classical import classical
from .least_squares import by_least_squares, coefficients_of, regressions
from .overlap import Unbiased, without_overlap_bias
from .relabelling import relabellings
from .sandwich import has_independent_rows, robust, sandwich

_DIFFERENT = 2.0  # standard errors between two estimates that the summary shows

_AS_GIVEN = "They take the clusters as given, and so are too small if those overlap."
_NO_BIAS = "They leave out the bias that overlapping clusters give a hard partition."
_BIAS = "The clusters overlap, and the errors include the bias that this gives."
_FIXED = "They hold the components, or the penalty, fixed."
_SHRUNK = (
    "They describe the {} coefficients, which are shrunk and share an effect among "
    "correlated predictors."
)
_SHRINKAGE = (
    "They start from least squares, and include the {} coefficients' shrinkage, so "
    "that intervals cover the true slopes."
)
_RIVALS = (
    "Swapping two clusters within a level of a dummy fits almost as well, so the "
    "intervals reach both sets of coefficients."
)


@covariance_for.register(Method)
def partition_covariance(
    method: Method, estimate: Estimate, request: CovarianceRequest
) -> Covariance:
    """Return the covariance asked for, or the one that holds for the partition."""
    if request.kind == "auto":
        covariance = _default(_counted(estimate))
    else:
        covariance = _as_requested(estimate, request)
    return replace(covariance, use_t=request.use_t)


def _as_requested(estimate: Estimate, request: CovarianceRequest) -> Covariance:
    """Return the kind that the user named, with what it leaves out."""
    local, searched = estimate.method.local, estimate.searched
    if request.kind == "bootstrap":
        covariance = bootstrap(estimate, searched).noting(_NO_BIAS * searched)
    else:
        nonrobust = request.kind == "nonrobust"
        covariance = classical(estimate) if nonrobust else sandwich(estimate, request)
        covariance = covariance.noting(_AS_GIVEN * searched)
        covariance = covariance.noting(_FIXED * local.shrinks)
    return covariance.noting(_SHRUNK.format(local.name) * local.shrinks)


def _default(estimate: Estimate) -> Covariance:
    """Return a covariance whose intervals cover what the user asks about."""
    method, least_squares = estimate.method, _least_squares(estimate)
    if least_squares is None:
        covariance = bootstrap(estimate, estimate.searched)
    elif method.local.shrinks and method.tuning is not None:
        covariance = _of_shrunk(estimate, least_squares)
    else:
        return _of_true_coefficients(estimate, least_squares)
    return covariance.noting(_SHRUNK.format(method.local.name))


def _of_true_coefficients(estimate: Estimate, least_squares: Estimate) -> Covariance:
    """Return an unbiased estimate's covariance, plus the fit's squared distance."""
    local, reference = estimate.method.local, _unbiased(least_squares)
    covariance = reference.covariance
    if estimate.searched or local.shrinks:
        distance = coefficients_of(estimate) - reference.coefficients
        covariance = covariance.widened(distance[..., None])
    if local.shrinks:
        kind = covariance.cov_type.replace("nonrobust", "bias-aware")
        covariance = replace(covariance, cov_type=kind)
        covariance = covariance.noting(_SHRINKAGE.format(local.name))
    if (mixture := reference.mixture) is not None:
        bias = np.abs(coefficients_of(least_squares) - mixture.coefficients)
        if np.any(bias > _DIFFERENT * mixture.errors):
            covariance = replace(covariance, mixture=mixture)
    if estimate.searched:
        rivals = relabellings(least_squares.sample, least_squares.fit)
        covariance = covariance.widened(rivals, _RIVALS * bool(rivals.size))
    return covariance


def _of_shrunk(estimate: Estimate, least_squares: Estimate) -> Covariance:
    """Return the covariance of coefficients that the user chose to shrink."""
    if not estimate.searched:
        return bootstrap(estimate, search=False)
    reference = without_overlap_bias(least_squares)
    bias = coefficients_of(least_squares) - reference.coefficients
    rivals = relabellings(least_squares.sample, least_squares.fit)
    root = np.concatenate([bias[..., None], rivals], axis=-1)
    for k, part in enumerate(regressions(estimate)):  # shrunk as the coefficients are
        weighted = part.design.T * np.sqrt(part.rows.w)
        smoother = np.column_stack([weighted.sum(axis=1), weighted @ part.rows.x])
        root[k] = part.axes[0] @ (smoother @ root[k])
    covariance = bootstrap(estimate, search=reference.overlap).widened(root)
    covariance = covariance.noting(_BIAS * reference.overlap)
    return covariance.noting(_RIVALS * bool(rivals.size))


def _unbiased(estimate: Estimate) -> Unbiased:
    if estimate.searched:
        return without_overlap_bias(estimate)
    textbook = has_independent_rows(estimate.sample) and _one_variance(estimate)
    covariance = classical(estimate) if textbook else robust(estimate)
    return Unbiased(coefficients_of(estimate), covariance)


def _one_variance(estimate: Estimate) -> bool:
    """Return whether clusters that share coefficients pass Bartlett's test at 1%."""
    clusters = estimate.fit.clusters
    if clusters[0].shared_root is None:
        return True
    df = np.array([max(cluster.df_resid, 1) for cluster in clusters])
    variances = np.array([cluster.variance for cluster in clusters]) + 1e-300
    statistic = df @ np.log(df @ variances / df.sum() / variances)
    return bool(stats.chi2.sf(statistic.max(), len(df) - 1) > 0.01)


def _counted(estimate: Estimate) -> Estimate:
    """Return the estimate without its rows of weight zero."""
    sample, fit = estimate.sample, estimate.fit
    fit = replace(fit, labels=fit.labels[sample.w > 0])
    settings = estimate.seed, estimate.n_jobs, estimate.disp
    return Estimate(estimate.method, sample.counted(), fit, *settings)


def _least_squares(estimate: Estimate) -> Estimate | None:
    """Return least squares on the same partition, if every cluster has rows enough."""
    method, fit = estimate.method, estimate.fit
    if not method.local.shrinks:
        return estimate
    if np.bincount(fit.labels).min() < FEW_ROWS * fit.scaling.n_columns + 1:
        return None
    return by_least_squares(estimate, fit.labels)
