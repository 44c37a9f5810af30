"""Regressions whose errors may be skewed, heavy or light, and of unequal variance.

The errors follow Theodossiou's (1998) skewed generalised t, with density in proportion
to (1 + |u|^p / q)^-(q + 1/p), where u is the error over its side's scale. The normal
(p = 2, q infinite), t, Laplace, exponential and uniform laws are cases or limits of it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, digamma

# The shape: the log of the ratio of the sides' scales, halved; log p; and 1 / q.
SKEW, POWER, TAILS = range(3)
NORMAL = np.array([0.0, np.log(2), 1e-6])
_SHAPE_BOUNDS = np.array([[-2.5, 2.5], [0.0, 4.0], [1e-6, 4.0]])
_MOST_STEPS = 60


class Parameters(NamedTuple):
    """What the likelihood is maximised over."""

    coef: np.ndarray
    log_scale: np.ndarray  # one for each component, or one for all
    logit: np.ndarray  # added to each component's log prior
    scale_coef: np.ndarray
    shape: np.ndarray


class _Terms(NamedTuple):
    loglik: np.ndarray  # (n,)
    posterior: np.ndarray  # (K, n)
    scale_score: np.ndarray  # (n,) the derivative in the row's log scale
    gradient: Parameters


@dataclass(frozen=True)
class Flexible:
    """A mixture of K such regressions with one shape and one variance function."""

    y: np.ndarray
    design: np.ndarray  # (n, d), orthogonal columns with mean square one
    places: np.ndarray  # (K, d) each component's positions in `coef`
    log_prior: np.ndarray  # (K, n) or (K, 1)
    log_spread: np.ndarray  # (n,) the known part of each row's log scale
    scale_terms: np.ndarray  # (n, m) the log scale is linear in these
    parameters: Parameters
    free_shape: tuple[int, ...] = ()

    @property
    def n_params(self) -> int:
        """The number of free parameters."""
        return sum(map(len, self.parameters[:4])) - 1 + len(self.free_shape)

    @cached_property
    def terms(self) -> _Terms:
        """The rows' log-likelihoods, and what goes with them."""
        return self._evaluate(self.parameters)

    @property
    def means(self) -> np.ndarray:
        """Each component's mode for each row, (K, n)."""
        return self.parameters.coef[self.places] @ self.design.T

    @property
    def spread(self) -> np.ndarray:
        """Each row's scale, up to its component's factor."""
        logs = self.log_spread + self.scale_terms @ self.parameters.scale_coef
        return np.exp(np.clip(logs, -100, 100))

    def with_parameters(self, **changes: np.ndarray) -> Self:
        """Return the model at other parameters."""
        return replace(self, parameters=self.parameters._replace(**changes))

    def _evaluate(self, at: Parameters) -> _Terms:
        skew, p, q = at.shape[SKEW], np.exp(at.shape[POWER]), 1 / at.shape[TAILS]
        errors = self.y - at.coef[self.places] @ self.design.T
        log_scale = self.log_spread + self.scale_terms @ at.scale_coef
        log_scale = log_scale + at.log_scale[:, None]
        sides = np.sign(errors)
        sizes = np.abs(errors) + 1e-150
        log_u = np.log(sizes) - log_scale - skew * sides
        ratio = np.exp(np.clip(p * log_u, -100, 300)) / q
        kernel, exponent = np.log1p(ratio), q + 1 / p
        constant = np.log(p / (2 * np.cosh(skew))) - np.log(q) / p - betaln(1 / p, q)
        prior = self.log_prior + at.logit[:, None]
        prior = prior - np.logaddexp.reduce(prior, axis=0)
        joint = prior + constant - log_scale - exponent * kernel
        loglik, posterior = joint[0], np.ones_like(joint)
        if len(joint) > 1:
            top = joint.max(axis=0)
            posterior = np.exp(np.maximum(joint - top, -100))
            total = posterior.sum(axis=0)
            loglik, posterior = top + np.log(total), posterior / total

        n, pull = len(loglik), posterior * (exponent * p * ratio / (1 + ratio))
        scale_score = pull - posterior
        by_row, by_component = scale_score.sum(axis=0), scale_score.sum(axis=1)
        kernels, whole = np.vdot(posterior, kernel), digamma(exponent)
        on_power = n * (1 + (np.log(q) + digamma(1 / p) - whole) / p) + kernels / p
        on_q = n * (whole - digamma(q) - 1 / (p * q)) - kernels + pull.sum() / (p * q)
        on_shape = [
            np.vdot(pull, sides) - n * np.tanh(skew),
            on_power - np.vdot(pull, log_u),
            -(q**2) * on_q,
        ]
        on_coef = (pull * sides / sizes) @ self.design
        gradient = Parameters(
            np.bincount(self.places.ravel(), on_coef.ravel()),
            by_component.reshape(len(at.log_scale), -1).sum(axis=1),
            posterior.sum(axis=1) - n * np.exp(prior).mean(axis=1),
            by_row @ self.scale_terms,
            np.array(on_shape),
        )
        return _Terms(loglik, posterior, by_row, gradient)

    def fit(self) -> Self:
        """Climb to the nearest maximum of the likelihood."""
        start, n = self.parameters, len(self.y)
        ends = np.cumsum([len(part) for part in start])
        # In steps of about one standard error, the problem is well conditioned.
        rows = self.terms.posterior.sum(axis=1) + 1
        precision = rows * np.exp(-2 * start.log_scale) * np.mean(self.spread**-2.0)
        width = self.places.shape[1]
        information = Parameters(
            np.bincount(self.places.ravel(), precision.repeat(width)),
            rows.reshape(len(start.log_scale), -1).sum(axis=1),
            rows / 2,
            np.full(len(start.scale_coef), n),
            np.full(3, n / 4),
        )
        origin, step = np.concatenate(start), np.concatenate(information) ** -0.5
        bounds = origin[:, None] + np.array([-np.inf, np.inf])
        # No component may collapse onto a few rows, as none could in the first fit.
        bounds[ends[0] : ends[1]] = start.log_scale[:, None] + [-4.0, 4.0]
        bounds[ends[2] : ends[3]] = [-3.0, 3.0]
        bounds[-3:] = start.shape[:, None]
        for j in self.free_shape:
            bounds[j - 3] = _SHAPE_BOUNDS[j]

        def at(moves: np.ndarray) -> Parameters:
            values = origin + step * moves
            return Parameters(*(values[a:b] for a, b in pairwise([0, *ends])))

        def loss(moves: np.ndarray) -> tuple[float, np.ndarray]:
            terms = self._evaluate(at(moves))
            return -terms.loglik.sum(), -np.concatenate(terms.gradient) * step

        found = minimize(
            loss,
            np.zeros(len(origin)),
            jac=True,
            method="L-BFGS-B",
            bounds=(bounds - origin[:, None]) / step[:, None],
            options={"maxiter": _MOST_STEPS, "gtol": 0.05, "ftol": 2e-3 / n},
        )
        return replace(self, parameters=at(found.x))
