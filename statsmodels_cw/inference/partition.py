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


@covariance_for.register(Method)
def partition_covariance(
    method: Method, estimate: Estimate, request: CovarianceRequest
) -> Covariance:
    """Return the covariance asked for, or the one that holds for the partition."""
    if request.kind == "auto":
        return replace(_default(_counted(estimate)), use_t=request.use_t)
    if request.kind == "bootstrap":
        covariance = bootstrap(estimate, estimate.searched)
        caveats = [
            "They leave out the bias of overlapping clusters."
        ] * estimate.searched
    else:
        nonrobust = request.kind == "nonrobust"
        covariance = classical(estimate) if nonrobust else sandwich(estimate, request)
        caveats = [
            "They take the clusters as given, and so are too small if those overlap."
        ] * estimate.searched
        caveats += [
            f"They take the {method.local.name} smoother as fixed."
        ] * method.local.shrinks
    note = " ".join([covariance.note, *caveats, _shrunk_note(method)]).strip()
    return replace(covariance, note=note, use_t=request.use_t)


def _default(estimate: Estimate) -> Covariance:
    """Return an unbiased estimate's covariance, plus its squared distance."""
    method, least_squares = estimate.method, _least_squares(estimate)
    if least_squares is None:
        covariance = bootstrap(estimate, estimate.searched)
        return replace(covariance, note=f"{covariance.note} {_shrunk_note(method)}")
    reference = _unbiased(least_squares)
    if method.local.shrinks and method.tuning is not None:
        return _shrunk(estimate, least_squares, reference)
    covariance = reference.covariance
    if (mixture := reference.mixture) is not None:
        bias = np.abs(coefficients_of(least_squares) - mixture.coefficients)
        if np.any(bias > _DIFFERENT * mixture.errors):
            covariance = replace(covariance, mixture=mixture)
    if estimate.searched or method.local.shrinks:
        distance = coefficients_of(estimate) - reference.coefficients
        note = (
            f"They start from least squares, and include the {method.local.name} "
            "coefficients' shrinkage, so that intervals cover the true slopes."
        )
        covariance = covariance.widened(
            distance[..., None], note * method.local.shrinks
        )
    if not estimate.searched:
        widened = method.local.shrinks and covariance.cov_type == "nonrobust"
        return replace(covariance, cov_type="bias-aware") if widened else covariance
    rivals = relabellings(least_squares.sample, least_squares.fit)
    note = (
        "Swapping two clusters within a level of a dummy fits almost as well, so the "
        "intervals reach both sets of coefficients."
    )
    return covariance.widened(rivals, note * bool(rivals.size))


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


def _shrunk(
    estimate: Estimate, least_squares: Estimate, reference: Unbiased
) -> Covariance:
    """Return the covariance of coefficients that the user chose to shrink."""
    covariance = bootstrap(estimate, search=reference.overlap)
    if not estimate.searched:
        return replace(
            covariance, note=f"{covariance.note} {_shrunk_note(estimate.method)}"
        )
    # The bias of least squares, shrunk as its coefficients are.
    bias = coefficients_of(least_squares) - reference.coefficients
    rivals = relabellings(least_squares.sample, least_squares.fit)
    root = np.concatenate([bias[..., None], rivals], axis=-1)
    for k, part in enumerate(regressions(estimate)):
        weighted = part.design.T * np.sqrt(part.rows.w)
        smoother = np.column_stack([weighted.sum(axis=1), weighted @ part.rows.x])
        root[k] = part.axes[0] @ (smoother @ root[k])
    note = "The clusters overlap, and they allow for the bias that this gives. "
    return covariance.widened(
        root, note * reference.overlap + _shrunk_note(estimate.method)
    )


def _shrunk_note(method: Method) -> str:
    return (
        f"They describe the {method.local.name} coefficients, which are shrunk and "
        "share an effect among correlated predictors."
    ) * method.local.shrinks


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
