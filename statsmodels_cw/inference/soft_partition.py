"""A mixture of normal regressions, matched to the clusters of a hard partition."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy import stats
from scipy.linalg import block_diag
from scipy.optimize import linear_sum_assignment

from ..engine.estimate import Estimate
from ..engine.exact import fit_cluster
from ..engine.mixture.fit import MixtureFit
from ..engine.mixture.method import MixtureMethod
from ..engine.partition.search import Effort
from ..engine.sample import Sample
from ..engine.scaling import Geometry, reciprocal
from ..local import OLS
from ..runtime.seeds import Stream
from .base import Covariance, CovarianceRequest
from .choice import estimate_covariance
from .least_squares import coefficients_of, joint_axes
from .meat import totals
from .memberships import find_discriminants
from .sandwich import has_independent_rows

_MOST_ROWS = 20_000  # past this, the bias dwarfs the mixture's own error
_STARTS = 8
_ROWS_FOR_STARTS = 20  # for each coefficient; with fewer, fresh starts only overfit
_COSTLY = 500  # coefficients; a larger mixture is tested against one regression only
_LEVEL = 0.01  # of the test that the mixture needs all its components


def soften(
    estimate: Estimate, discriminants: np.ndarray | None, response: int
) -> tuple[np.ndarray, Covariance, bool]:
    """Return a response's coefficients, their covariance, and whether K is needed.

    Membership depends on the `discriminants`, if there are any.
    """
    hard, rng = estimate.method, Stream.BOOTSTRAP.rng(estimate.seed)
    sample = replace(estimate.sample, y=estimate.sample.y[:, [response]])
    sample, geometry, shared = _gated(sample, discriminants), hard.geometry, hard.shared
    if sample.groups is not None:
        residuals = sample.y[:, 0] - estimate.fit.fitted(sample.x)[:, response]
        sample = _quasi_demeaned(sample, residuals, geometry.intercept)
        span = None if geometry.span is None else block_diag(1, geometry.span)
        geometry, shared = Geometry(False, span=span), tuple(j + 1 for j in shared)
    size = hard.n_clusters * (1 + estimate.fit.scaling.n_columns)
    rows = sample.draw_rows(max(_MOST_ROWS, 100 * size), rng)
    sample, labels = sample.take(rows), estimate.fit.labels[rows]

    def fitted(count: int, start: np.ndarray, n_starts: int) -> Estimate:
        method = MixtureMethod(OLS(), geometry, count, shared=shared)
        effort = Effort(n_starts, refine=0, n_jobs=estimate.n_jobs, disp=estimate.disp)
        fit = method.fit(sample, effort, rng, start)
        return Estimate(
            method, sample, fit, estimate.seed, estimate.n_jobs, estimate.disp
        )

    n_starts = _STARTS if len(sample) >= _ROWS_FOR_STARTS * size else 1
    full = fitted(hard.n_clusters, labels, n_starts)
    if discriminants is None and sample.groups is None:
        # The components may lie apart in X, though the partition's clusters do not.
        pooled = fit_cluster(sample, OLS(), 0.0, full.fit.scaling, geometry.intercept)
        sample = _gated(
            sample, find_discriminants(sample, full.fit.memberships, pooled)
        )
        if sample.concomitant is not None:
            full = fitted(hard.n_clusters, full.fit.labels, n_starts)
    fewer = fitted(hard.n_clusters - 1 if size <= _COSTLY else 1, _merged(full), 1)
    # Wolfe (1971): the likelihood ratio has about twice the usual degrees of freedom.
    # Bartlett's factor takes out what the parameters fit by chance in a small sample.
    n_params = cast(MixtureFit, full.fit).n_params
    df = 2 * max(n_params - cast(MixtureFit, fewer.fit).n_params - 1, 1)
    factor = max(1 - n_params / len(sample), 0.0)
    critical = stats.chi2.isf(_LEVEL, df)
    if 2 * factor * (fewer.fit.criterion - full.fit.criterion) > critical:
        common = totals(full.fit.memberships, labels, hard.n_clusters)
        return *_matched(full, linear_sum_assignment(-common)[1]), True
    order = totals(fewer.fit.memberships, labels, hard.n_clusters).argmax(axis=1)
    coefficients, covariance = _matched(fewer, order)
    # The test would miss this noncentrality about one time in forty.
    hidden = _undetectable(estimate, fewer, order, (np.sqrt(critical) + 2) ** 2)
    return coefficients, covariance.widened(hidden[:, None]), False


def _gated(sample: Sample, discriminants: np.ndarray | None) -> Sample:
    gate = None if discriminants is None else np.insert(discriminants, 0, 1.0, axis=1)
    return replace(sample, concomitant=gate)


def _quasi_demeaned(sample: Sample, residuals: np.ndarray, intercept: bool) -> Sample:
    """Return rows whose errors share no group effect, as in a random-effects model.

    A mixture would take those effects for components. The constant becomes a column.
    """
    units, weights = sample.units, sample.w
    sizes = np.bincount(units, weights)
    means = np.bincount(units, weights * residuals) / sizes
    within = weights @ (residuals - means[units]) ** 2 / max(len(units) - len(sizes), 1)
    between = max(np.average(means**2 - within / sizes, weights=sizes), 0.0)
    taken = 1 - np.sqrt(within * reciprocal(within + sizes * between))
    constant = np.full(len(units), float(intercept))
    values = np.column_stack([constant, sample.x, sample.y])
    centres = totals(values * weights[:, None], units) / sizes[:, None]
    values -= (centres * taken[:, None] * (within > 0))[units]
    return replace(sample, x=values[:, :-1], y=values[:, -1:])


def _merged(mixture: Estimate) -> np.ndarray:
    """Return the labels once the two components that overlap most are one."""
    memberships, labels = mixture.fit.memberships, mixture.fit.labels
    shared = memberships.T @ memberships
    overlap = shared * reciprocal(np.diag(shared))[:, None]
    np.fill_diagonal(overlap, -1.0)
    lost, kept = np.unravel_index(overlap.argmax(), overlap.shape)
    labels = np.where(labels == lost, kept, labels)
    return labels - (labels > lost)


def _matched(mixture: Estimate, order: np.ndarray) -> tuple[np.ndarray, Covariance]:
    """Return the coefficients and the covariance of the components in `order`."""
    # For independent rows the default would also pay for a search of other maxima.
    request = "nonrobust" if has_independent_rows(mixture.sample) else "auto"
    found = estimate_covariance(mixture, CovarianceRequest(request))
    kind = "mixture" if found.cov_type == "nonrobust" else found.cov_type
    wishart_df = None if found.wishart_df is None else found.wishart_df[order]
    covariance = Covariance(
        found.root[order], found.df[order], kind, "", wishart_df=wishart_df
    )
    if mixture.method.shared:
        covariance = replace(covariance, shared_df=found.df.sum())
    first = int(mixture.sample.groups is not None)  # whose constant is a column
    root = covariance.root[:, :, first:]
    return coefficients_of(mixture)[order, :, first:], replace(covariance, root=root)


def _undetectable(
    estimate: Estimate, fewer: Estimate, order: np.ndarray, noncentrality: float
) -> np.ndarray:
    """Return a root (K, 1 + p, r) of the differences that one component could hide.

    Two laws that lie d standard deviations to each side of it show only in the errors'
    variance, with a noncentrality of about n d^4. So d shrinks as the fourth root of n
    (Chen, 1995). It is taken as two standard errors.
    """
    clusters, merged = estimate.fit.clusters, np.bincount(order)[order] > 1
    rows = fewer.fit.memberships.sum(axis=0)[order]
    sigma = np.sqrt([fewer.fit.clusters[k].variance[0] for k in order])
    sizes = np.bincount(estimate.fit.labels)
    reach = sigma * (noncentrality / rows) ** 0.25 * np.sqrt(sizes)
    axes = joint_axes(clusters)
    shared = clusters[0].shared_root
    own = axes if shared is None else axes[..., : axes.shape[-1] - shared.shape[1]]
    return own * (merged * reach / 2)[:, None, None]
