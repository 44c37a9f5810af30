"""The kinds of standard errors of a mixture: information, sandwich and bootstrap."""

from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from ..engine.estimate import Estimate
from ..engine.mixture.finish import parameters_of
from ..engine.mixture.fit import MixtureFit
from ..engine.mixture.information import Information, leverages, row_scores
from ..engine.mixture.method import MixtureMethod
from ..runtime.seeds import Stream
from .base import CovarianceRequest, square_root
from .meat import meat
from .mixture_bootstrap import replicates

_FLAT = 1e-9  # share of the information of known labels that is taken as none
_UNSEEN = 0.1  # share of the variance of known labels that resampling may not go below
_FEWEST_DF = 3.0  # that overlap can leave


class Errors(NamedTuple):
    """A covariance of the parameters as the search holds them."""

    root: np.ndarray  # (K, w, R)
    df: np.ndarray | float
    cov_type: str
    note: str


class Maximum:
    """A fit at its maximum of the likelihood, on the rows of some weight."""

    def __init__(self, estimate: Estimate) -> None:
        self.estimate, self.searched = estimate, estimate.searched
        self.fit = cast(MixtureFit, estimate.fit)
        self.method = cast(MixtureMethod, estimate.method)
        self.counted = np.flatnonzero(estimate.sample.w)
        self.sample = estimate.sample.counted()
        known = None if self.searched else self.fit.labels[self.counted]
        self.mixture = self.method.mixture(self.sample, known)
        self.theta = parameters_of(self.mixture, self.fit)
        self.shares = self.mixture.evaluate(self.theta)[1].shares[0]

    @cached_property
    def information(self) -> Information:
        """The derivatives of the log-likelihood."""
        return Information.at(self.mixture, self.theta[0], self.shares)

    @cached_property
    def _principal(self) -> tuple[np.ndarray, np.ndarray]:
        return np.linalg.eigh(self.information.observed)

    @property
    def flat(self) -> bool:
        """Whether the likelihood fails to fall in some direction."""
        return bool(self._principal[0].min(initial=1) <= _FLAT)

    @cached_property
    def root(self) -> np.ndarray:
        """A root (K, w, P) of the inverse of the observed information."""
        values, vectors = self._principal
        return self.information.axes @ (vectors / np.sqrt(np.abs(values).clip(_FLAT)))

    @cached_property
    def replicates(self) -> np.ndarray:
        """How the bootstrap's parameters (R, K, w) depart from the fit's."""
        estimate = self.estimate
        rng = Stream.BOOTSTRAP.rng(estimate.seed)
        return replicates(self.mixture, self.theta, rng, estimate.n_jobs, estimate.disp)

    @property
    def _spare_rows(self) -> np.ndarray:
        """Each component's rows less its coefficients, as degrees of freedom."""
        parts, intercept = self.fit.components, self.method.geometry.intercept
        used = np.array([part.df_model + intercept for part in parts])
        spare = np.array([part.rows for part in parts]) - used
        if self.method.family.scale_name:
            # The likelihood's variance is short by a share used / rows. To first order,
            # this many degrees of freedom widen a 95% interval by just that much.
            spare /= 1 + used / 2.42
        return np.maximum(spare, 1.0)

    @property
    def df(self) -> np.ndarray | float:
        """The degrees of freedom that an estimated scale leaves."""
        family = self.method.family
        in_use = family.least_squares or (self.searched and family.scale_name)
        return self._spare_rows if in_use else np.inf

    @property
    def overlap_df(self) -> np.ndarray:
        """The spare rows, times the share of their information that overlap leaves.

        That share is the least along the directions that matter to the component.
        """
        squares = self.root[:, self.mixture.blocks[0]] ** 2
        loads = np.max(squares / (squares.sum(axis=2, keepdims=True) + 1e-300), axis=1)
        involved = loads >= loads.max(axis=1, keepdims=True, initial=0.0) / 4
        left = np.where(involved, self._principal[0], 1.0).min(axis=1, initial=1.0)
        return np.clip(self._spare_rows * left, _FEWEST_DF, self._spare_rows)


def from_information(at: Maximum) -> Errors:
    """Return the inverse of the information; for a plain GLM, as statsmodels has it."""
    family, mixture = at.method.family, at.mixture
    if at.searched or family.least_squares or not family.generalised_linear:
        note = "Standard errors come from the observed information."
        return Errors(at.root, at.df, "nonrobust", note)
    root = at.information.axes.copy()
    if family.scale_name:  # Pearson's estimate of the dispersion
        parameters = mixture.parameters(at.theta[0])
        errors = mixture.response.y - family.mean(mixture.response, *parameters)
        squares = errors**2 / family.variance(mixture.response, *parameters)
        pearson = np.sum(squares * mixture.problem.per_row(at.shares), axis=1)
        df = np.array([max(part.df_resid, 1) for part in at.fit.components])
        pooled = at.method.equal_variance or at.method.shared
        ratio = pearson.sum(keepdims=True) / df.sum() if pooled else pearson / df
        root[:, mixture.blocks[0]] *= np.sqrt(ratio)[:, None, None]
    note = "Standard errors come from Fisher's information."
    return Errors(root, np.inf, "nonrobust", note)


def from_sandwich(
    at: Maximum, request: CovarianceRequest, floor: bool = False
) -> Errors:
    """Return White's (1982) sandwich; with `floor`, nowhere below the information's."""
    mixture, family, request = at.mixture, at.method.family, request.take(at.counted)
    scores = row_scores(mixture, at.theta[0], at.shares, at.root)
    n_params = at.fit.n_params
    if family.generalised_linear and family.scale_name:  # statsmodels counts no scale
        n_params -= 1 if at.method.equal_variance else at.method.n_clusters
    leverage: np.ndarray | float = 0.0
    if request.kind in ("HC2", "HC3"):
        leverage = leverages(mixture, at.theta[0], at.shares, at.information.axes)
    if request.kind.startswith("HC") and at.searched and at.sample.groups is not None:
        # The likelihood has one term for each group.
        power = 1.0 if request.kind == "HC3" else 0.5
        scores = scores.T / (1 - np.minimum(leverage, 0.99)) ** power
        scores, leverage = mixture.problem.sum_by_unit(scores).T, 0.0
    found = meat(scores, at.sample, request, n_params, leverage)
    middle = _lifted(found.matrix, 1.0) if floor else square_root(found.matrix)
    return Errors(at.root @ middle, found.df, found.cov_type, found.note)


def from_bootstrap(at: Maximum) -> Errors:
    """Return the replicates' covariance around the fit."""
    moves, dependence = at.replicates.copy(), at.sample.dependence
    moves[..., at.mixture.gate_block] -= moves[:, :1, at.mixture.gate_block]
    axes = at.information.axes
    flat = axes.reshape(-1, axes.shape[2])
    along = np.linalg.lstsq(flat, moves.reshape(len(moves), -1).T, rcond=None)[0]
    # Resampling cannot see the noise in a coefficient that rests on a row or two.
    root = axes @ _lifted(along @ along.T / len(moves), _UNSEEN)
    note = (
        f"Standard errors come from {len(moves)} reweightings of the "
        f"{dependence.noun}{', each searched again' * at.searched}."
    )
    return Errors(root, np.minimum(block_df(at), at.df), "bootstrap", note)


def block_df(at: Maximum) -> np.ndarray | float:
    """Return one less than the independent blocks of rows behind each component."""
    if at.sample.groups is None:
        return max(at.sample.dependence.n_blocks - 1, 1)
    return np.maximum(at.shares.sum(axis=1) - 1, 1)


def _lifted(matrix: np.ndarray, least: float) -> np.ndarray:
    """Return a root of the matrix, with its eigenvalues below `least` set to one."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.where(values < least, 1.0, values))
