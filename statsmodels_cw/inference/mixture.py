"""The covariance of a mixture's estimates, for every family and every `cov_type`."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..engine.estimate import Estimate
from ..engine.mixture.finish import equations_of
from ..engine.mixture.method import MixtureMethod
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .base import Covariance, CovarianceRequest
from .choice import covariance_for
from .mixture_errors import (
    Errors,
    Maximum,
    block_df,
    from_bootstrap,
    from_information,
    from_sandwich,
)
from .mixture_rivals import with_rivals
from .stability import STABILITY_REPLICATES, label_stability

_SINGLE_TRIALS = (
    "A mixture of single 0/1 trials is barely identified: very different components "
    "fit about equally well. So they have no standard errors, and only the overall "
    "prediction means anything. Use n_clusters=1, groups=, or several trials a row."
)
_WIDENED = " Other coefficients fit almost as well, and the errors are widened to them."


@dataclass(frozen=True, kw_only=True)
class MixtureCovariance(Covariance):
    """A covariance that holds the family's ancillary parameters too."""

    # (K, width, R) for each: the log scale, the log shape, the logit of an extra zero.
    ancillary_roots: tuple[np.ndarray, ...] = ()


@covariance_for.register(MixtureMethod)
def mixture_covariance(
    method: MixtureMethod, estimate: Estimate, request: CovarianceRequest
) -> Covariance:
    """Return the covariance asked for, or the one that holds for this fit."""
    separate = method.n_clusters == 1 or not method.shared
    if method.family.least_squares and not estimate.searched and separate:
        return _of_separate_regressions(method, estimate, request)
    at = Maximum(estimate)
    return _in_user_units(at, _errors(at, request), request.use_t)


def _errors(at: Maximum, request: CovarianceRequest) -> Errors:
    hidden = at.searched or at.method.family.inflated
    if hidden and not at.method.identifies(at.sample):
        unknown = np.full((*at.theta.shape[1:], 1), np.nan)
        return Errors(unknown, np.inf, "none", _SINGLE_TRIALS)
    if request.kind == "bootstrap":
        return from_bootstrap(at)
    if request.kind == "auto" and at.searched:
        return _after_a_search(at)
    if at.searched and at.flat:
        return _resampled_since(at, "the likelihood is flat in some direction")
    plain = request.kind == "auto" and at.sample.dependence.independent
    if request.kind == "nonrobust" or plain:
        return from_information(at)
    return from_sandwich(at, request)


def _after_a_search(at: Maximum) -> Errors:
    """Return the default errors of a mixture whose labels were not known."""
    family, independent = at.method.family, at.sample.dependence.independent
    if at.fit.held:
        errors = _resampled_since(at, "the fit lies on a bound")
    elif at.flat:
        errors = _resampled_since(at, "the likelihood is flat in some direction")
    elif independent and (family.scale_name or family.shape):
        errors = from_information(at)._replace(df=at.overlap_df, cov_type="information")
    else:  # where the mean fixes the variance, only a sandwich sees overdispersion
        errors = from_sandwich(
            at, CovarianceRequest("HC1" if independent else "auto"), True
        )
        df = np.minimum(np.minimum(errors.df, block_df(at)), at.overlap_df)
        errors = errors._replace(df=df)
    if (
        at.fit.search is None or len(at.fit.search.starts) == 1
    ):  # the user chose the peak
        return errors
    rng = Stream.SUBSAMPLE.rng(at.estimate.seed)
    root = with_rivals(at.mixture, at.theta, errors.root, rng)
    widened = root.shape != errors.root.shape
    return errors._replace(root=root, note=errors.note + _WIDENED * widened)


def _resampled_since(at: Maximum, cause: str) -> Errors:
    errors = from_bootstrap(at)
    return errors._replace(
        note=f"{errors.note} The information would mislead: {cause}."
    )


def _of_separate_regressions(
    method: MixtureMethod, estimate: Estimate, request: CovarianceRequest
) -> MixtureCovariance:
    """Return least squares' own covariance, and beside it the logit's."""
    plain, linear = method.plain(), method.linearised(estimate.sample)
    settings = estimate.seed, estimate.n_jobs, estimate.disp
    own = covariance_for(
        plain, Estimate(plain, linear, estimate.fit, *settings), request
    )
    logits = np.zeros(
        (1, 1 if linear.concomitant is None else linear.concomitant.shape[1], 0)
    )
    if method.n_clusters > 1:
        at = Maximum(estimate)
        logits = _logit_root(at, _errors(at, request).root)
    before, after = own.root.shape[-1], logits.shape[-1]
    parts = {field.name: getattr(own, field.name) for field in fields(Covariance)}
    parts["root"] = np.pad(own.root, [(0, 0)] * 3 + [(0, after)])
    parts["logit_root"] = np.pad(logits, [(0, 0)] * 2 + [(before, 0)])
    return MixtureCovariance(**parts)


def _logit_root(at: Maximum, root: np.ndarray) -> np.ndarray:
    logits = root[:, at.mixture.gate_block]
    return at.mixture.gate.basis @ (logits - logits[0])


def _in_user_units(at: Maximum, errors: Errors, use_t: bool) -> MixtureCovariance:
    mixture, root = at.mixture, errors.root
    linear = replace(mixture.problem.matrix, y_origin=np.zeros(1))
    equations = equations_of(linear, root.swapaxes(1, 2)).swapaxes(1, 2)
    ancillary = [root[:, block] for block in mixture.blocks[1:]]
    if at.method.family.inflated:
        ancillary[-1] = mixture.gate.basis @ ancillary[-1]
    df = np.broadcast_to(errors.df, len(root)).astype(float)
    return MixtureCovariance(
        equations[:, None],
        df,
        errors.cov_type,
        errors.note,
        use_t,
        _logit_root(at, root),
        shared_df=float(df.max()),
        ancillary_roots=tuple(ancillary),
    )


def mixture_stability(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each row keeps its label, and each cluster's Jaccard overlap."""
    with one_blas_thread():
        at = Maximum(estimate)
        mixture, others = at.mixture, at.theta + at.replicates[:STABILITY_REPLICATES]
        found = [mixture.log_joint(theta[None])[0].argmax(axis=0) for theta in others]
    own = mixture.problem.unit_labels(at.fit.labels[at.counted])
    rows = np.full(len(estimate.sample), np.nan)
    rows[at.counted], jaccard = label_stability(mixture.problem, own, np.array(found))
    return rows, jaccard
