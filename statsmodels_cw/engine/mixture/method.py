"""The mixture of regressions as a method."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...families import Binomial, Family, Gaussian, Response
from ...runtime.workers import one_blas_thread
from ..capacity import check_capacity
from ..dependence import rounding_step
from ..method import Method
from ..partition.rare_levels import reassign_rare_levels
from ..partition.search import Effort
from ..sample import Sample
from .finish import finish, parameters_of
from .fit import Component, Criteria, MixtureFit
from .likelihood import by_unit, response_of
from .logit import MembershipLogit
from .newton import settle
from .search import search_mixture
from .steps import LeastSquaresMixture, Mixture

__all__ = ["Component", "Criteria", "MixtureFit", "MixtureMethod"]

# A component with under half an even share of the rows is small: but always
# below the first of these multiples of the least size, and never above the second.
_SMALL = np.array([2, 5])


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
        if self.n_clusters == 1 or not isinstance(self.family, Binomial):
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
        method, counted = (
            self.with_clusters(len(smaller.components) + 1),
            sample.counted(),
        )
        with one_blas_thread():
            fit = method._search(counted, effort, rng, None, smaller)
        return fit if counted is sample else fit.on_all_rows(sample)

    def _search(
        self,
        sample: Sample,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None,
        smaller: MixtureFit | None = None,
    ) -> MixtureFit:
        mixture = self.mixture(sample)
        check_capacity(mixture.problem)
        nested = None if smaller is None else _with_spare(mixture, smaller)
        fit = self._searched(mixture, effort, rng, start, nested)
        if effort.refine == 0 or not self.family.least_squares:
            return fit
        homes = reassign_rare_levels(self, mixture.problem.sample, fit)
        if homes is None:
            return fit
        settled = self._searched(
            mixture, replace(effort, n_starts=1, refine=0), rng, homes
        )
        if smaller is not None and settled.criterion > smaller.criterion:
            return fit
        assert fit.search is not None
        fit.search.trace[-1] = settled.criterion
        return replace(settled, search=fit.search)

    def _searched(
        self,
        mixture: Mixture,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None,
        nested: np.ndarray | None = None,
    ) -> MixtureFit:
        run, report = search_mixture(mixture, effort, rng, start, nested)
        fit = finish(self, mixture, run.theta)
        report.trace[-1] = fit.criterion
        held, converged = fit.held or bool(run.held[0]), bool(run.converged[0])
        return replace(fit, search=report, held=held, converged=converged)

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
