"""The covariance of a mixture's estimates, for every family and every `cov_type`."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, cast

import numpy as np

from ..engine.estimate import Estimate
from ..engine.mixture.finish import equations_of, parameters_of
from ..engine.mixture.fit import MixtureFit
from ..engine.mixture.information import Information, leverages, row_scores
from ..engine.mixture.method import MixtureMethod
from ..engine.mixture.steps import Mixture
from ..engine.partition.search import Effort
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .base import Covariance, CovarianceRequest, square_root
from .bootstrap import N_REPLICATES
from .choice import covariance_for
from .meat import meat
from .mixture_bootstrap import replicates
from .mixture_rivals import with_rivals
from .stability import STABILITY_REPLICATES, label_stability

_FLAT = 1e-9  # share of the information of known labels that is taken as none
_SINGLE_TRIALS = (
    "A mixture of single 0/1 trials is barely identified: very different components "
    "fit about equally well. So they have no standard errors, and only the overall "
    "prediction means anything. Use n_clusters=1, groups=, or several trials a row."
)


@dataclass(frozen=True, kw_only=True)
class MixtureCovariance(Covariance):
    """A covariance that holds the family's ancillary parameters too."""

    # (K, width, R) for each: the log scale, the log shape, the logit of an extra zero.
    ancillary_roots: tuple[np.ndarray, ...] = ()


class _Errors(NamedTuple):
    root: np.ndarray  # (K, w, R), of the parameters as the search holds them
    df: np.ndarray | float
    cov_type: str
    note: str


class Maximum:
    """A fit at its maximum of the likelihood, on the rows of some weight."""

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self.fit = estimate, cast(MixtureFit, estimate.fit)
        self.method, self.sample = (
            cast(MixtureMethod, estimate.method),
            estimate.sample.counted(),
        )
        known = None if estimate.searched else self.fit.labels[estimate.sample.w > 0]
        self.mixture: Mixture = self.method.mixture(self.sample, known)
        self.theta = parameters_of(self.mixture, self.fit)
        self.shares = self.mixture.evaluate(self.theta)[1].shares[0]

    def replicates(self) -> np.ndarray:
        """Return how the bootstrap's parameters (R, K, w) depart from the fit's."""
        estimate = self.estimate
        rng = Stream.BOOTSTRAP.rng(estimate.seed)
        return replicates(self.mixture, self.theta, rng, estimate.n_jobs, estimate.disp)


@covariance_for.register(MixtureMethod)
def mixture_covariance(
    method: MixtureMethod, estimate: Estimate, request: CovarianceRequest
) -> Covariance:
    """Return the covariance asked for, or the one that holds for this fit."""
    fit = cast(MixtureFit, estimate.fit)
    separate = method.n_clusters == 1 or not method.shared
    if method.family.least_squares and not estimate.searched and separate:
        return _of_separate_regressions(method, estimate, request)
    at, request = Maximum(estimate), request.take(np.flatnonzero(estimate.sample.w))
    if estimate.searched and not method.identifies(at.sample):
        unknown = np.full((*at.theta.shape[1:], 1), np.nan)
        errors = _Errors(unknown, np.inf, "none", _SINGLE_TRIALS)
    elif request.kind == "bootstrap":
        errors = _resampled(at)
    else:
        errors = _asymptotic(at, request)
    if request.kind == "auto" and fit.search is not None and len(fit.search.starts) > 1:
        errors = _widened(at, errors)
    return _in_user_units(at, errors, request.use_t)


def _of_separate_regressions(
    method: MixtureMethod, estimate: Estimate, request: CovarianceRequest
) -> MixtureCovariance:
    """Return least squares' own covariance, and beside it the logit's."""
    plain, linear = method.plain(), method.linearised(estimate.sample)
    settings = estimate.seed, estimate.n_jobs, estimate.disp
    own = covariance_for(
        plain, Estimate(plain, linear, estimate.fit, *settings), request
    )
    parts = {field.name: getattr(own, field.name) for field in fields(Covariance)}
    logits = np.zeros((1, len(cast(MixtureFit, estimate.fit).logits), 0))
    if method.n_clusters > 1:
        at, request = Maximum(estimate), request.take(np.flatnonzero(estimate.sample.w))
        request = replace(request, kind=request.kind.replace("bootstrap", "auto"))
        found = _in_user_units(at, _asymptotic(at, request), True).logit_root
        logits = cast(np.ndarray, found)
    before, after = own.root.shape[-1], logits.shape[-1]
    parts["root"] = np.pad(own.root, [(0, 0)] * 3 + [(0, after)])
    parts["logit_root"] = np.pad(logits, [(0, 0)] * 2 + [(before, 0)])
    return MixtureCovariance(**parts)


def _asymptotic(at: Maximum, request: CovarianceRequest) -> _Errors:
    """Return the inverse of the information, or a sandwich around it."""
    information = Information.at(at.mixture, at.theta[0], at.shares)
    values, vectors = np.linalg.eigh(information.observed)
    searched, auto = at.estimate.searched, request.kind == "auto"
    doubt = (
        ""
        if values.min(initial=1) > _FLAT
        else "the likelihood is flat in some direction"
    )
    if searched and auto:
        doubt = doubt or _doubt(at)
    if doubt and searched:
        errors = _resampled(at)
        return errors._replace(
            note=f"{errors.note} The information would mislead: {doubt}."
        )
    axes = information.axes @ (vectors / np.sqrt(np.maximum(np.abs(values), _FLAT)))
    family, independent = at.method.family, at.sample.dependence.independent
    # Where the mean fixes the variance, nothing else allows for overdispersion.
    rigid = searched and not (family.scale_name or family.shape)
    if request.kind == "nonrobust" or (auto and independent and not rigid):
        if not searched and family.generalised_linear:
            return _as_glm(at, information.axes)
        note = "Standard errors come from the observed information."
        kind = "information" if auto and searched else "nonrobust"
        return _Errors(axes, _likelihood_df(at), kind, note)
    return _sandwich(at, axes, request)


def _doubt(at: Maximum) -> str:
    """Return why the information would mislead, if it would."""
    if at.fit.held:
        return "the fit lies on a bound"
    effort, count = Effort(n_starts=6, refine=0, disp=False), at.method.n_clusters
    rng = Stream.SEARCH.rng(at.estimate.seed)
    simpler = at.method.with_clusters(count - 1).fit(at.sample, effort, rng)
    return "BIC prefers fewer components" * (
        cast(MixtureFit, simpler).score <= at.fit.score
    )


def _as_glm(at: Maximum, axes: np.ndarray) -> _Errors:
    """Return Fisher's information with Pearson's dispersion, as statsmodels' GLM."""
    family, mixture = at.method.family, at.mixture
    if family.scale_name:
        parameters = mixture.parameters(at.theta[0])
        errors = mixture.response.y - family.mean(mixture.response, *parameters)
        squares = errors**2 / family.variance(mixture.response, *parameters)
        pearson = np.sum(squares * mixture.problem.per_row(at.shares), axis=1)
        df = np.array([max(part.df_resid, 1) for part in at.fit.components])
        pooled = at.method.equal_variance or at.method.shared
        ratio = pearson.sum(keepdims=True) / df.sum() if pooled else pearson / df
        axes = axes.copy()
        axes[:, mixture.blocks[0]] *= np.sqrt(ratio)[:, None, None]
    return _Errors(
        axes, np.inf, "nonrobust", "Standard errors come from Fisher's information."
    )


def _likelihood_df(at: Maximum) -> np.ndarray | float:
    """Return degrees of freedom that make up for the likelihood's low variances."""
    if not at.method.family.scale_name or (
        not at.estimate.searched and not at.method.family.least_squares
    ):
        return np.inf
    used = (
        np.array([part.df_model for part in at.fit.components])
        + at.method.geometry.intercept
    )
    rows = np.array([part.rows for part in at.fit.components])
    # A variance is short by a share used / rows. To first order, this many degrees of
    # freedom widen a 95% interval by just that much.
    return np.maximum((rows - used) / (1 + used / 2.42), 1.0)


def _sandwich(at: Maximum, axes: np.ndarray, request: CovarianceRequest) -> _Errors:
    """Return White's (1982) sandwich; along `axes` the information is the identity."""
    mixture, rows = at.mixture, at.sample
    scores = row_scores(mixture, at.theta[0], at.shares, axes)
    n_params = at.fit.n_params
    if at.method.family.generalised_linear and at.method.family.scale_name:
        n_params -= 1 if at.method.equal_variance else at.method.n_clusters
    auto, searched = request.kind == "auto", at.estimate.searched
    leverage: np.ndarray | float = 0.0
    if request.kind in ("HC2", "HC3"):
        leverage = leverages(mixture, at.theta[0], at.shares)
    if auto and rows.dependence.independent:
        request = replace(request, kind="HC1")
    if request.kind.startswith("HC") and searched and rows.groups is not None:
        scores = scores / np.sqrt(1 - np.minimum(leverage, 0.99))[..., None] ** (
            1 + (request.kind == "HC3")
        )
        scores, leverage = mixture.problem.sum_by_unit(scores.T).T, 0.0
    found = meat(scores, rows, request, n_params, leverage)
    df: np.ndarray | float = found.df
    if not (auto and searched):
        return _Errors(axes @ square_root(found.matrix), df, found.cov_type, found.note)
    # A sandwich of few blocks is noisy, so by default it is not let below the information.
    values, vectors = np.linalg.eigh(found.matrix)
    root = axes @ (vectors * np.sqrt(np.maximum(values, 1.0)))
    if rows.groups is not None:
        df = np.maximum(at.shares.sum(axis=1) - 1, 1)
    df = np.minimum(df, _likelihood_df(at))
    return _Errors(root, df, found.cov_type, found.note)


def _resampled(at: Maximum) -> _Errors:
    moves, dependence = at.replicates(), at.sample.dependence
    root = np.moveaxis(moves, 0, 2) / np.sqrt(len(moves))
    blocks = at.shares.mean(axis=1) * dependence.n_blocks
    if at.sample.groups is None and not dependence.independent:
        blocks = np.full(len(blocks), dependence.n_blocks)
    df = np.minimum(np.maximum(blocks - 1, 1), _likelihood_df(at))
    again = ", each searched again" * at.estimate.searched
    note = (
        f"Standard errors come from {N_REPLICATES} reweightings of the "
        f"{dependence.noun}{again}."
    )
    return _Errors(root, df, "bootstrap", note)


def _widened(at: Maximum, errors: _Errors) -> _Errors:
    """Stretch the errors to the other maxima that fit almost as well."""
    if np.isnan(errors.root).any():
        return errors
    rng = Stream.SUBSAMPLE.rng(at.estimate.seed)
    root = with_rivals(at.mixture, at.theta, errors.root, rng)
    if root.shape == errors.root.shape:
        return errors
    note = " Other coefficients fit almost as well, and the errors are widened to them."
    return errors._replace(root=root, note=errors.note + note)


def _in_user_units(at: Maximum, errors: _Errors, use_t: bool) -> MixtureCovariance:
    mixture, root, matrix = at.mixture, errors.root, at.mixture.problem.matrix
    linear = replace(matrix, y_origin=np.zeros(1))
    equations = equations_of(linear, root.swapaxes(1, 2)).swapaxes(1, 2)
    ancillary = [root[:, block] for block in mixture.blocks[1:]]
    if at.method.family.inflated:
        ancillary[-1] = mixture.gate.basis @ ancillary[-1]
    logits = root[:, mixture.gate_block]
    return MixtureCovariance(
        equations[:, None],
        np.broadcast_to(errors.df, len(root)).astype(float),
        errors.cov_type,
        errors.note,
        use_t,
        mixture.gate.basis @ (logits - logits[0]),
        ancillary_roots=tuple(ancillary),
    )


def mixture_stability(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each row keeps its label, and each cluster's Jaccard overlap."""
    with one_blas_thread():
        at = Maximum(estimate)
        mixture, counted = at.mixture, estimate.sample.w > 0
        others = at.theta + at.replicates()[:STABILITY_REPLICATES]
        found = [mixture.log_joint(theta[None])[0].argmax(axis=0) for theta in others]
    own = mixture.problem.unit_labels(at.fit.labels[counted])
    rows = np.full(len(counted), np.nan)
    rows[counted], jaccard = label_stability(mixture.problem, own, np.array(found))
    return rows, jaccard
