"""The mixture of regressions as a method."""

from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from ...families import Family, Gaussian, Response
from ...runtime.workers import one_blas_thread
from ..capacity import check_capacity
from ..dependence import rounding_step
from ..method import Method
from ..partition.rare_levels import reassign_rare_levels
from ..partition.search import Effort
from ..sample import Sample
from .em import climb
from .finish import finish, parameters_of
from .fit import Component, Criteria, MixtureFit
from .likelihood import by_unit, response_of
from .logit import MembershipLogit
from .newton import settle
from .search import HEAT_CYCLES, SAME_PEAK, search_mixture
from .steps import LeastSquaresMixture, Mixture

__all__ = ["Component", "Criteria", "MixtureFit", "MixtureMethod"]

# A component with under half an even share of the rows is small: but always
# below the first of these multiples of the least size, and never above the second.
_SMALL = np.array([2, 5])
_ONE_START = Effort(n_starts=1, refine=0, disp=False)
_FEWEST_TO_FALL = 4  # components; with fewer, the search is all but sure


@dataclass(frozen=True)
class MixtureMethod(Method):
    """Maximum likelihood for a mixture of regressions."""

    equal_variance: bool = False
    family: Family = field(default_factory=Gaussian)

    @property
    def plain_least_squares(self) -> bool:
        """Whether each component of a known partition is statsmodels' OLS."""
        return self.family.least_squares

    def identifies(self, sample: Sample) -> bool:
        """Return whether the rows can tell components apart; single trials cannot."""
        parts = self.n_clusters + self.family.inflated
        if parts == 1 or not (self.family.discrete and self.family.bounds[1] == 1):
            return True
        rows = sample.counted()
        trials = np.bincount(rows.units, rows.trials)
        return bool(trials.max() > 1)

    def linearised(self, sample: Sample) -> Sample:
        """Return the rows with a response that the equations can fit directly."""
        if self.family.least_squares and sample.offset is None:
            return sample
        eta = self.family.first_predictor(response_of(sample))
        y = eta if sample.offset is None else eta - sample.offset
        return replace(sample, y=y[:, None], offset=None, trials=None)

    def mixture(self, sample: Sample, labels: np.ndarray | None = None) -> Mixture:
        """Return the likelihood of rows of positive weight, and of any known labels."""
        problem, family = (
            self.problem(self.linearised(sample), double=True),
            self.family,
        )
        given = sample.concomitant
        gate = MembershipLogit.of(None if given is None else by_unit(problem, given))
        small, known, floor = 0.0, None, 0.0
        if labels is not None:
            known = problem.indicators(problem.unit_labels(labels)[None]).astype(float)
        elif not self.min_size:
            half_share = len(sample) / (2 * self.n_clusters)
            small = float(np.clip(half_share, *_SMALL * problem.min_size))
        if family.scale_name:
            floor = _least_log_scale(family, response_of(sample), self.n_clusters > 1)
        kind = LeastSquaresMixture if family.least_squares else Mixture
        return kind(
            sample, family, problem, gate, self.equal_variance, floor, small, known
        )

    def grow(
        self,
        sample: Sample,
        smaller: MixtureFit,
        effort: Effort,
        rng: np.random.Generator,
    ) -> MixtureFit:
        """Return the fit with one component more than `smaller`, and no less likely."""
        method = self.with_clusters(len(smaller.components) + 1)
        counted = sample.counted()
        with one_blas_thread():
            fit = method._climb(method.mixture(counted), effort, rng, None, smaller)
        return fit if counted is sample else fit.on_all_rows(sample)

    def _search(
        self,
        sample: Sample,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None,
    ) -> MixtureFit:
        """Search; where a component fewer might do better, make sure it does not."""
        mixture, unused = self.mixture(sample), deepcopy(rng)
        fit = self._climb(mixture, effort, rng, start)
        fit = self._without_rare_levels(mixture, fit, effort, rng)
        if start is not None or not self._may_fall(mixture, fit, effort):
            return fit
        fewer = self.with_clusters(self.n_clusters - 1)
        smaller = fewer._search(sample, effort, unused, None)
        if fit.criterion <= smaller.criterion:
            return fit
        grown = self._climb(mixture, replace(effort, n_starts=1), rng, None, smaller)
        return _in_place_of(fit, grown)

    def _climb(
        self,
        mixture: Mixture,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None,
        smaller: MixtureFit | None = None,
    ) -> MixtureFit:
        check_capacity(mixture.problem)
        nested = None if smaller is None else _with_spare(mixture, smaller)
        run, report = search_mixture(mixture, effort, rng, start, nested)
        fit = finish(self, mixture, run.theta)
        report.trace[-1] = fit.criterion
        held, converged = fit.held or bool(run.held[0]), bool(run.converged[0])
        return replace(fit, search=report, held=held, converged=converged)

    def _without_rare_levels(
        self,
        mixture: Mixture,
        fit: MixtureFit,
        effort: Effort,
        rng: np.random.Generator,
    ) -> MixtureFit:
        """Move rows that sit in a component only to have a coefficient of their own."""
        if effort.refine == 0 or not self.family.least_squares:
            return fit
        homes = reassign_rare_levels(self, mixture.problem.sample, fit)
        if homes is None:
            return fit
        return _in_place_of(fit, self._climb(mixture, _ONE_START, rng, homes))

    def _may_fall(self, mixture: Mixture, fit: MixtureFit, effort: Effort) -> bool:
        """Return whether the last component gains no more than a search may miss."""
        count = self.n_clusters
        if count < _FEWEST_TO_FALL or effort.refine == 0 or effort.share < 1:
            return False
        fewer = self.with_clusters(count - 1).mixture(mixture.sample)
        theta = parameters_of(mixture, fit)[:, np.argsort(-fit.proportions)[:-1]]
        loss = -fit.criterion - climb(fewer, theta, HEAT_CYCLES, SAME_PEAK).value[0]
        return bool(loss < theta.shape[2] * np.log(len(mixture.sample)))  # twice BIC's

    def _fit_known(self, sample: Sample, labels: np.ndarray) -> MixtureFit:
        """Maximise the joint likelihood of the responses and the labels."""
        mixture = self.mixture(sample, labels)
        if self.n_clusters == 1:
            check_capacity(mixture.problem)
        theta = mixture.from_labels(mixture.problem.unit_labels(labels)[None])
        tied = self.n_clusters > 1 and (self.shared or mixture.gate.width > 1)
        if self.family.least_squares and not tied:
            return finish(self, mixture, theta)
        run = settle(mixture, theta, 1)
        return replace(
            finish(self, mixture, run.theta), converged=bool(run.converged[0])
        )


def _in_place_of(fit: MixtureFit, other: MixtureFit) -> MixtureFit:
    """Return the other fit, as the end of the first one's search."""
    assert fit.search is not None
    fit.search.trace[-1] = other.criterion
    return replace(other, search=fit.search)


def _with_spare(mixture: Mixture, smaller: MixtureFit) -> np.ndarray:
    """Return a fit's parameters with its largest component written as two halves."""
    theta = parameters_of(mixture, smaller)
    theta[0, 0, mixture.gate_block.start] -= np.log(2)
    return np.concatenate([theta, theta[:, :1]], axis=1)


def _least_log_scale(family: Family, response: Response, several: bool) -> float:
    """Return the log of the scale below which a component would be fitting rounding."""
    y = response.y
    probe = np.unique(y[:: -(-len(y) // 20_000)])
    spread = float(
        np.median(np.abs(probe - np.median(probe))) or np.abs(y).max() or 1.0
    )
    error = 1e-15 * spread
    if several or not family.least_squares:
        # Rows that share a rounded value lie on a plane.
        error = max(1e-6 * spread, several * rounding_step(y) / np.sqrt(12))
    deviation = family.unit_deviation(float(np.median(np.abs(probe))) or 1.0)
    return float(np.log(error / deviation) + np.log(np.mean(response.weights)) / 2)
