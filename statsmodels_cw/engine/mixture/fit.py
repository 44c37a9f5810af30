"""A fitted mixture in the user's units, and what it says about rows."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ...families import Family, Gaussian, Response, Working
from ..exact import LocalFit
from ..fit import Fit
from ..sample import Sample
from .likelihood import exponents, response_of
from .logit import softmax


class Criteria(NamedTuple):
    """A fit's log-likelihood, and the criteria built on it: lower is better."""

    llf: float
    aic: float
    bic: float
    icl: float


@dataclass(frozen=True)
class Component(LocalFit):
    """Fitted to all rows, by membership; `ssr` and `df_resid` go by the labels."""

    sigma: float  # the family's scale, NaN if it has none
    rows: float  # the sum of the rows' memberships
    at_floor: bool
    shape: float = np.nan
    separated: bool = False  # the likelihood still rises as a coefficient runs away

    @property
    def variance(self) -> np.ndarray:
        """The square of the maximum-likelihood scale, for a row of weight one."""
        return np.array([self.sigma**2])


@dataclass(frozen=True, kw_only=True)
class MixtureFit(Fit):
    """A fit whose criterion is minus the log-likelihood."""

    components: tuple[Component, ...]
    posterior: np.ndarray  # (n, K)
    proportions: np.ndarray  # (K,) the units' mean prior
    logits: np.ndarray  # (c, K) on the user's concomitant columns, zero for the first
    criteria: Criteria
    n_params: int
    score: float  # the BIC, corrected for components with few rows
    held: bool
    converged: bool
    family: Family = field(default_factory=Gaussian)
    inflation: np.ndarray | None = None  # (c,) the log-odds of an extra zero

    def concomitant_of(self, rows: Sample) -> np.ndarray:
        """Return the rows' concomitant variables, a constant if there are none."""
        if len(self.logits) == 1:
            return np.ones((len(rows), 1))
        assert rows.concomitant is not None
        return rows.concomitant

    def parameters(self, rows: Sample) -> list[np.ndarray]:
        """Return the family's parameters for the rows, (K or 1, m or 1) each."""
        eta = self.predictions(rows.x)[..., 0].T
        parameters = [eta if rows.offset is None else eta + rows.offset]
        if self.family.scale_name:
            parameters.append(np.log([[part.sigma] for part in self.components]))
        if self.family.shape:
            parameters.append(np.log([[part.shape] for part in self.components]))
        if self.inflation is not None:
            parameters.append((self.concomitant_of(rows) @ self.inflation)[None])
        return parameters

    def response_of(self, rows: Sample) -> Response:
        """Return the rows as the family sees them, by default of the mean weight."""
        return response_of(rows, self.scaling.mean_weight)

    def means(self, rows: Sample) -> np.ndarray:
        """Return each row's mean response in every component, (m, K, 1)."""
        response = self.response_of(rows.without_response())
        return self.family.mean(response, *self.parameters(rows)).T[..., None]

    def variances(self, rows: Sample) -> np.ndarray:
        """Return the variances around `means`; for heavy tails, the squared scales."""
        if self.family.bounds == (-np.inf, np.inf) and not self.family.inflated:
            return super().variances(rows)
        response = response_of(replace(rows.without_response(), weights=None))
        return self.family.variance(response, *self.parameters(rows)).T[..., None]

    @property
    def memberships(self) -> np.ndarray:
        """The posterior."""
        return self.posterior

    @property
    def priors(self) -> np.ndarray:
        """The components' shares."""
        return self.proportions

    @property
    def has_membership_model(self) -> bool:
        """Whether there are concomitant variables."""
        return len(self.logits) > 1

    def membership_model(self, rows: Sample) -> np.ndarray:
        """Return the prior memberships (m, K)."""
        return softmax((self.concomitant_of(rows) @ self.logits).T)[0].T

    def component_log_densities(self, rows: Sample) -> np.ndarray:
        """Return each row's log-likelihood in each component, (K, m)."""
        logs = self.family.log_density(self.response_of(rows), *self.parameters(rows))
        weights = exponents(self.family, rows)
        return logs if weights is None else logs * weights

    def working(self, rows: Sample) -> Working:
        """Return the rows' scores and weights (K, m) for the linear predictors."""
        parameters = self.parameters(rows)
        score, weight = self.family.working(self.response_of(rows), *parameters)[0]
        weights = exponents(self.family, rows)
        weights = np.ones(len(rows)) if weights is None else weights
        return Working(score * weights, np.broadcast_to(weight * weights, score.shape))

    def log_density(self, rows: Sample, probabilities: np.ndarray) -> np.ndarray:
        """Return the log density of each response, given its memberships (m, K)."""
        priors = np.log(np.maximum(probabilities.T, 1e-300))
        return softmax(self.component_log_densities(rows) + priors)[1]

    def without_rows(self) -> Self:
        """Return the fit without its labels and posterior."""
        return replace(super().without_rows(), posterior=self.posterior[:0].copy())

    def on_all_rows(self, sample: Sample) -> Self:
        """Extend a fit of `sample.counted()` to the rows of weight zero.

        They follow their group, or else have the posterior of a row of mean weight.
        """
        units, counted = sample.units, sample.w > 0
        rest = replace(sample.take(np.flatnonzero(~counted)), weights=None)
        logs = np.zeros((units.max() + 1, len(self.clusters)))
        logs[units[~counted]] = np.log(self.membership_model(rest))
        np.add.at(logs, units[~counted], self.component_log_densities(rest).T)
        posterior, labels = softmax(logs.T)[0].T, logs.argmax(axis=1)
        posterior[units[counted]], labels[units[counted]] = self.posterior, self.labels
        return replace(self, labels=labels[units], posterior=posterior[units])


def own_component(parameters: list[np.ndarray], labels: np.ndarray) -> list[np.ndarray]:
    """Return each row's parameters (m,) in the component that its label names."""
    shape, each = parameters[0].shape, np.arange(len(labels))
    return [np.broadcast_to(values, shape)[labels, each] for values in parameters]
