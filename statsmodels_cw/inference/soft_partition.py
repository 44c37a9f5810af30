"""A mixture of normal regressions on a hard partition's rows, matched to its clusters."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment

from ..engine.estimate import Estimate
from ..engine.mixture.fit import MixtureFit
from ..engine.mixture.method import MixtureMethod
from ..engine.partition.search import Effort
from ..local import OLS
from ..runtime.seeds import Stream
from .base import Covariance, CovarianceRequest
from .choice import estimate_covariance
from .least_squares import coefficients_of, joint_axes
from .meat import totals
from .sandwich import has_independent_rows

_MOST_ROWS = 20_000  # past this, the bias dwarfs the mixture's own error
_STARTS = 8
_ROWS_FOR_STARTS = 20  # for each coefficient; with fewer, fresh starts only overfit
_LEVEL = 0.001  # of the test that the mixture needs all its components


def soften(
    estimate: Estimate, discriminants: np.ndarray | None, response: int
) -> tuple[np.ndarray, Covariance, bool]:
    """Return one response's coefficients and covariance, and if K components are needed.

    Membership depends on the `discriminants`, if there are any.
    """
    hard, rng = estimate.method, Stream.BOOTSTRAP.rng(estimate.seed)
    gate = None if discriminants is None else np.insert(discriminants, 0, 1.0, axis=1)
    sample = replace(estimate.sample, y=estimate.sample.y[:, [response]], concomitant=gate)
    size = hard.n_clusters * (1 + sample.x.shape[1])
    rows = sample.draw_rows(max(_MOST_ROWS, 100 * size), rng)
    sample, labels = sample.take(rows), estimate.fit.labels[rows]

    def fitted(count: int, start: np.ndarray, n_starts: int) -> Estimate:
        method = MixtureMethod(OLS(), hard.geometry, count, shared=hard.shared)
        effort = Effort(n_starts, refine=0, n_jobs=estimate.n_jobs, disp=estimate.disp)
        fit = method.fit(sample, effort, rng, start)
        return Estimate(method, sample, fit, estimate.seed, estimate.n_jobs, estimate.disp)

    n_starts = _STARTS if len(sample) >= _ROWS_FOR_STARTS * size else 1
    full = fitted(hard.n_clusters, labels, n_starts)
    fewer = fitted(hard.n_clusters - 1, _merged(full), 1)
    # Wolfe (1971): the likelihood ratio has about twice the usual degrees of freedom.
    more = cast(MixtureFit, full.fit).n_params - cast(MixtureFit, fewer.fit).n_params
    df = 2 * max(more - 1, 1)
    critical = stats.chi2.isf(_LEVEL, df)
    if 2 * (fewer.fit.criterion - full.fit.criterion) > critical:
        common = totals(full.fit.memberships, labels, hard.n_clusters)
        return *_matched(full, linear_sum_assignment(-common)[1]), True
    order = totals(fewer.fit.memberships, labels, hard.n_clusters).argmax(axis=1)
    coefficients, covariance = _matched(fewer, order)
    hidden = _undetectable(estimate, fewer, order, critical - df)
    return coefficients, covariance.widened(hidden[:, None]), False


def _merged(mixture: Estimate) -> np.ndarray:
    """Return the labels once the two components that overlap most are one."""
    memberships, labels = mixture.fit.memberships, mixture.fit.labels
    shared = memberships.T @ memberships
    overlap = shared / (np.diag(shared)[:, None] + 1e-12) - np.diag(np.full(len(shared), np.inf))
    lost, kept = np.unravel_index(overlap.argmax(), overlap.shape)
    labels = np.where(labels == lost, kept, labels)
    return labels - (labels > lost)


def _matched(mixture: Estimate, order: np.ndarray) -> tuple[np.ndarray, Covariance]:
    """Return the coefficients and the covariance of the components in `order`."""
    # The default also seeks other maxima, which the distance from the partition covers.
    independent = has_independent_rows(mixture.sample)
    found = estimate_covariance(mixture, CovarianceRequest("nonrobust" if independent else "auto"))
    kind = "information" if found.cov_type == "nonrobust" else found.cov_type
    wishart_df = None if found.wishart_df is None else found.wishart_df[order]
    covariance = Covariance(found.root[order], found.df[order], kind, "", wishart_df=wishart_df)
    if mixture.method.shared:
        covariance = replace(covariance, shared_df=found.df.sum())
    return coefficients_of(mixture)[order], covariance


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
    reach = sigma * (noncentrality / rows) ** 0.25 * np.sqrt(np.bincount(estimate.fit.labels))
    axes = joint_axes(clusters)
    shared = clusters[0].shared_root
    own = axes if shared is None else axes[..., : axes.shape[-1] - shared.shape[1]]
    return own * (merged * reach / 2)[:, None, None]
