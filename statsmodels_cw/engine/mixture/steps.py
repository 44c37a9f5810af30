"""The step of EM: by Fisher scoring for any family, exact for least squares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ...families import Working
from ...local import CrossProducts
from ...runtime.memory import chunks
from ..m_step import m_step
from .likelihood import Likelihood, exponents

BATCH_SIZE = 2**16  # numbers in play in one task
_LONGEST_STEP = 4.0  # of a linear predictor, in its standard deviations
_ROUNDING = 1e-13  # of a diagonal entry; keeps any working weights solvable
_FIRST_INFLATION = -1.5


@dataclass(frozen=True)
class Mixture(Likelihood):
    """A likelihood with its M-step, here one step of Fisher scoring."""

    # Scoring can overshoot; a step that loses is cut, down to this share of itself.
    shortest_stride: ClassVar[float] = 0.01

    def step(
        self, theta: np.ndarray, counts: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the value at `theta`, who is held there, and the next parameters."""
        value, found = self.evaluate(theta, counts)
        following, held = self.maximise(theta, found.shares)
        return value, held | (found.cost > 0), following

    def maximise(
        self, theta: np.ndarray, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return parameters that fit the memberships better, and who is held."""
        rows, gate = self.rows_in(shares), self.gate_block
        following = self.clip(self._regress(theta, shares, rows))
        following[..., gate] = self.gate.improve(theta[..., gate], shares)
        return following, self.keep_wide(following, rows)

    def from_labels(self, labels: np.ndarray) -> np.ndarray:
        """Return first parameters for partitions (B, units)."""
        problem, found = self.problem, []
        for run in chunks(len(labels), problem.member_size, BATCH_SIZE):
            shares = problem.indicators(labels[run]) + 1e-100
            if self.counts is not None:
                shares *= self.counts
            found.append(self.maximise(self._guess(shares), shares)[0])
        return np.concatenate(found)

    def _products(self, weights: np.ndarray, factor: float = 1.0) -> CrossProducts:
        """Return the cross-products under the weights (B, K, n) times a factor."""
        statistics = self.problem.statistics
        products = statistics.products(statistics.of_weights(weights) * factor)
        uncentred = products.squares() + products.weight[:, None] * products.x_mean**2
        return replace(products, noise=products.noise + _ROUNDING * uncentred)

    def _solve(
        self, products: CrossProducts, precisions: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients (B, K, d - 1) and residual sums of squares."""
        matrix = self.problem.matrix
        tuning = np.zeros(len(products.weight)).reshape(-1, self.problem.n_clusters)
        coef, ssr = m_step(matrix.local, products, tuning, matrix.shared, precisions)
        return coef[..., 0], ssr

    def log_scales(self, ssr: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the logs of the root mean squares (B, K), pooled if they are equal."""
        if self.equal:
            ssr, rows = ssr.sum(axis=1, keepdims=True), rows.sum(axis=1, keepdims=True)
        return np.log(ssr / (rows + 1e-100) + 1e-300) / 2

    @cached_property
    def _first(self) -> np.ndarray:
        """A component's parameters before any fit."""
        first, family = np.zeros(self.gate_block.stop), self.family
        if family.scale_name:
            first[self.blocks[1]] = np.log(self.problem.matrix.y_unit)
        if family.shape:
            first[self.blocks[-1 - family.inflated]] = np.log(family.shape.start)
        if family.inflated:
            first[self.blocks[-1].start] = _FIRST_INFLATION
        return first

    @cached_property
    def _first_weights(self) -> np.ndarray:
        """The working weights on the working matrix, were every row fitted exactly."""
        eta = self.family.first_predictor(self.response)
        ancillary = self.parameters(self._first)[1:]
        weights = self.family.working(self.response, eta, *ancillary)[0].weight
        return self._weighted(np.ones(1)) * weights * self.problem.matrix.y_unit**2

    def _weighted(self, shares: np.ndarray) -> np.ndarray:
        weights = exponents(self.family, self.sample)
        return shares if weights is None else shares * weights

    def _guess(self, shares: np.ndarray) -> np.ndarray:
        """Regress the response, on the scale of the linear predictor."""
        theta = np.tile(self._first, (*shares.shape[:2], 1))
        weights = self.problem.per_row(shares) * self._first_weights
        coef, ssr = self._solve(self._products(weights))
        theta[..., self.blocks[0]] = coef
        if self.family.scale_name:
            rows = self.rows_in(shares)
            theta[..., self.blocks[1].start] += self.log_scales(ssr, rows)
        return self.clip(theta)

    def _regress(
        self, theta: np.ndarray, shares: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """Move each of the family's parameters by its score over its weight."""
        working = self.family.working(self.response, *self.parameters(theta))
        shares, designs = self._weighted(self.problem.per_row(shares)), self.designs()
        theta = theta.copy()
        theta[..., self.blocks[0]] += self._coefficient_step(working[0], shares)
        for j, block in enumerate(self.blocks[1:], 1):
            pooled = self.common[block.start]
            theta[..., block] += _ancillary_step(working[j], shares, designs[j], pooled)
        return theta

    def _coefficient_step(self, working: Working, shares: np.ndarray) -> np.ndarray:
        matrix, n = self.problem.matrix, self.problem.n_rows
        products = self._products(shares * working.weight, matrix.y_unit**2)
        # With the scores in place of the response's moments, the solution is the step.
        scores = (shares * working.score).reshape(-1, n) @ matrix.z * matrix.y_unit
        mean = scores[:, :1] / products.weight[:, None] * matrix.intercept
        moments = scores[:, 1:-1] - scores[:, :1] * products.x_mean
        step = self._solve(replace(products, y_mean=mean, xy=moments[..., None]))[0]
        reach = np.max(np.abs(step) @ self._extent, axis=1)
        if len(far := np.flatnonzero(reach > _LONGEST_STEP)):
            moves = step[far].reshape(-1, step.shape[2]) @ matrix.z[:, :-1].T
            reach = np.abs(moves, out=moves).reshape(len(far), -1).max(axis=1)
            step[far] /= np.maximum(reach / _LONGEST_STEP, 1)[:, None, None]
        return step

    @cached_property
    def _extent(self) -> np.ndarray:
        z = self.problem.matrix.z
        return np.maximum(z.max(axis=0), -z.min(axis=0))[:-1]


def _ancillary_step(
    working: Working, shares: np.ndarray, design: np.ndarray, pooled: bool
) -> np.ndarray:
    """Return a step of at most one in each coefficient, (B, K or 1, width)."""
    score, weight = shares * working.score, shares * working.weight
    if pooled:
        score, weight = (part.sum(axis=1, keepdims=True) for part in (score, weight))
    if design.shape[1] == 1:
        step = score.sum(axis=2, keepdims=True)
        step /= weight.sum(axis=2, keepdims=True) + 1e-100
    else:
        gram = (design.T * weight[:, :, None]) @ design + 1e-10 * np.eye(
            design.shape[1]
        )
        step = np.linalg.solve(gram, (score @ design)[..., None])[..., 0]
    return step / np.maximum(np.abs(step).max(axis=2, keepdims=True), 1)


@dataclass(frozen=True)
class LeastSquaresMixture(Mixture):
    """Normal errors around a linear mean: the rows' cross-products give the M-step."""

    shortest_stride = 1.0

    @cached_property
    def log_unit(self) -> float:
        """The log of the sigma that is one on the working matrix."""
        matrix = self.problem.matrix
        return float(np.log(matrix.y_unit) + np.log(matrix.scaling.mean_weight) / 2)

    @cached_property
    def _peaks(self) -> np.ndarray | float:
        """Each unit's log-likelihood at no residual, with that sigma."""
        problem = self.problem
        if problem.unit_of_row is None and not problem.weighted:
            return -np.log(2 * np.pi) / 2 - np.log(problem.matrix.y_unit)
        peaks = np.log(problem.weights / (2 * np.pi)) / 2
        return problem.sum_by_unit(peaks - np.log(problem.matrix.y_unit))

    def log_joint(self, theta: np.ndarray) -> np.ndarray:
        """Return the log of prior times density, in few passes over the rows."""
        problem, log_sigma = self.problem, theta[..., self.blocks[1]] - self.log_unit
        logs = self.residuals(theta)
        np.square(logs, out=logs)
        if problem.weighted:
            logs *= problem.weights
        logs = problem.sum_by_unit(logs)
        logs *= -0.5 * np.exp(-2 * log_sigma)
        rows = 1 if problem.unit_of_row is None else self._unit_sizes
        prior = self.gate.log_prior(theta[..., self.gate_block])
        logs += prior + (self._peaks - log_sigma * rows)
        return logs

    def _guess(self, shares: np.ndarray) -> np.ndarray:
        return np.tile(self._first, (*shares.shape[:2], 1))

    def _regress(
        self, theta: np.ndarray, shares: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """Return the weighted least squares; shared terms weigh by the old sigmas."""
        problem, scale = self.problem, self.blocks[1].start
        weights = problem.per_row(shares)
        weights = weights * problem.weights if problem.weighted else weights
        precisions = np.exp(2 * (self.log_unit - theta[..., scale]))
        products = problem.statistics.products(problem.statistics.of_weights(weights))
        coef, ssr = self._solve(products, precisions)
        theta = theta.copy()
        theta[..., :scale] = coef
        theta[..., scale] = self.log_scales(ssr, rows) + self.log_unit
        return theta
