"""A mixture's likelihood on a sample: its parameters, their bounds, and the E-step.

A batch's parameters are one array (B, K, w). Each component has its coefficients on
the working matrix, the family's ancillary parameters, and its coefficients in the
membership logit. What the components have in common is repeated in each.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ...families import Family, Response
from ...runtime.memory import chunks
from ..partition.alternation import fill_clusters
from ..partitioning import ALL, Members
from ..problem import Problem
from ..sample import Sample
from .logit import MembershipLogit, softmax

# A small component's scale is kept above this share of the typical one.
TIGHT = 1 / 4
_WIDEST = 100.0  # the log of a scale, over its floor
_RUN_ROWS = 2**14


class Expectation(NamedTuple):
    """The memberships that a batch's parameters imply."""

    shares: np.ndarray  # (B, K, units)
    by_unit: np.ndarray  # (B, units) log-likelihoods
    cost: np.ndarray  # (B,) of the units pinned to a component that lacks rows


def response_of(rows: Sample, typical_weight: float = 1.0) -> Response:
    """Return the rows as a family sees them; new rows have zeros for a response."""
    return Response(
        rows.y[:, 0] if rows.y.shape[1] else np.zeros(len(rows)),
        typical_weight if rows.weights is None else rows.weights,
        1.0 if rows.trials is None else rows.trials,
    )


def exponents(family: Family, rows: Sample) -> np.ndarray | None:
    """Return the weights, if they multiply the rows' log-likelihoods."""
    return None if family.scale_name else rows.weights


def by_unit(problem: Problem, by_row: np.ndarray) -> np.ndarray:
    """Return values (n, ...) that are constant within units, once for each unit."""
    if problem.unit_of_row is None:
        return by_row
    values = np.empty((problem.n_units, *by_row.shape[1:]))
    values[problem.unit_of_row] = by_row
    return values


@dataclass(frozen=True)
class Likelihood:
    """The rows, their family and membership logit, and the bounds on a fit."""

    sample: Sample
    family: Family
    problem: Problem  # of the response on the scale of the linear predictor
    gate: MembershipLogit
    equal: bool  # one scale and one shape for all components
    floor: float  # under the log of every scale
    small: float  # a component with fewer rows may not be `TIGHT`
    known: np.ndarray | None = None  # (1, K, units) memberships that were observed
    counts: np.ndarray | None = None  # (units,) how many units each stands for

    def __post_init__(self) -> None:
        # Sums are made afresh at each step, so they resolve more than running ones.
        x = self.problem.matrix.z[:, 1:-1]
        squares = np.einsum("i,ij,ij->j", self.problem.weights, x, x)
        self.problem.statistics.noise = 1e-15 * squares + 1e-300

    def take(self, rows: np.ndarray, counts: np.ndarray | None = None) -> Self:
        """Return the likelihood of some rows, each standing for its `counts`."""
        problem, gate = self.problem.take(rows), self.gate
        if gate.width > 1:
            gate = replace(gate, z=by_unit(problem, self._concomitant[rows]))
        counts = None if counts is None else by_unit(problem, counts)
        sample = self.sample.take(rows)
        return replace(self, sample=sample, problem=problem, gate=gate, counts=counts)

    @cached_property
    def response(self) -> Response:
        """The rows as the family sees them."""
        return response_of(self.sample)

    @cached_property
    def _concomitant(self) -> np.ndarray:
        return self.problem.per_row(self.gate.z.T).T

    @cached_property
    def _unit_sizes(self) -> np.ndarray:
        return self.problem.unit_sizes.astype(float)

    def rows_in(self, shares: np.ndarray) -> np.ndarray:
        """Return the sums of the rows' memberships, (B, K)."""
        return shares @ self._unit_sizes

    # The parameters

    @cached_property
    def blocks(self) -> list[slice]:
        """Where each of the family's parameters has its coefficients."""
        family = self.family
        widths = [0, self.problem.matrix.z.shape[1] - 1]
        widths += [1] * (bool(family.scale_name) + bool(family.shape))
        widths += [self.gate.width] * family.inflated
        return [slice(*ends) for ends in pairwise(np.cumsum(widths).tolist())]

    @property
    def gate_block(self) -> slice:
        """Where the membership logit has its coefficients."""
        return slice(self.blocks[-1].stop, self.blocks[-1].stop + self.gate.width)

    @cached_property
    def limits(self) -> np.ndarray:
        """The least and the greatest value of each of a component's parameters."""
        limits = np.tile([[-np.inf], [np.inf]], self.gate_block.stop)
        scaled, shape = bool(self.family.scale_name), self.family.shape
        if scaled:
            limits[:, self.blocks[1].start] = self.floor, self.floor + _WIDEST
        if shape:
            place = self.blocks[1 + scaled].start
            limits[:, place] = np.log([shape.lowest, shape.highest])
        return limits

    @cached_property
    def common(self) -> np.ndarray:
        """Which of a component's parameters are the same in all."""
        common, shared = (
            np.zeros(self.gate_block.stop, bool),
            self.problem.matrix.shared,
        )
        common[: self.gate_block.start] = self.equal
        common[self.blocks[0]] = False if shared is None else shared
        if self.family.inflated:
            common[self.blocks[-1]] = True
        return common

    @cached_property
    def places(self) -> np.ndarray:
        """A number for each free parameter (K, w); -1 where one is fixed."""
        count, width = self.problem.n_clusters, len(self.common)
        places = np.arange(count * width).reshape(count, width)
        places[:, self.common] = places[0, self.common]
        places[:, self.limits[0] == self.limits[1]] = -1
        places[0, self.gate_block] = -1  # the logit's reference
        if not self.problem.matrix.intercept:
            places[:, 0] = -1
        return places

    def designs(self, rows: Members = ALL) -> list[np.ndarray]:
        """Return what multiplies each block: (m, width), or (1, 1) for a constant."""
        designs = [np.ones((1, 1))] * len(self.blocks)
        designs[0] = self.problem.matrix.z[rows, :-1]
        if self.family.inflated and self.gate.width > 1:
            designs[-1] = self._concomitant[rows]
        return designs

    def parameters(self, theta: np.ndarray, rows: Members = ALL) -> list[np.ndarray]:
        """Return the family's parameters in the user's units, (..., K, m or 1) each."""
        matrix, scaled = self.problem.matrix, theta.copy()
        scaled[..., self.blocks[0]] *= matrix.y_unit
        scaled[..., 0] += matrix.y_origin[0]
        flat = scaled.reshape(-1, theta.shape[-1])
        parameters = [
            (flat[:, block] @ design.T).reshape(*theta.shape[:-1], -1)
            for block, design in zip(self.blocks, self.designs(rows), strict=True)
        ]
        if self.sample.offset is not None:
            parameters[0] += self.sample.offset[rows]
        return parameters

    def residuals(self, theta: np.ndarray) -> np.ndarray:
        """Return fitted minus observed on the working matrix, (B, K, n)."""
        z = self.problem.matrix.z
        forms = theta[..., : z.shape[1]].reshape(-1, z.shape[1]).copy()
        forms[:, -1] = -1
        return (forms @ z.T).reshape(*theta.shape[:2], -1)

    def clip(self, theta: np.ndarray) -> np.ndarray:
        """Return the parameters within their limits."""
        return np.minimum(np.maximum(theta, self.limits[0]), self.limits[1])

    def keep_wide(self, theta: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Raise small components' scales from `TIGHT`; return the members held so."""
        small = rows < np.minimum(self.small, rows.max(axis=1, keepdims=True))
        if self.equal or not self.family.scale_name or not small.any():
            return np.zeros(len(theta), bool)
        own, large = theta[..., self.blocks[1].start], rows * ~small
        typical = np.sum(own * large, axis=1) / large.sum(axis=1)
        least = np.where(small, typical[:, None] + np.log(TIGHT), -np.inf)
        held = np.any(own < least, axis=1)
        np.maximum(own, least, out=own)
        return held

    # The E-step

    def log_density(self, theta: np.ndarray) -> np.ndarray:
        """Return each unit's log-likelihood in each component, (B, K, units)."""
        parts = [
            self.family.log_density(response, *self.parameters(theta, rows))
            for rows, response in self._runs
        ]
        return self.by_units(parts[0] if len(parts) == 1 else np.dstack(parts))

    @cached_property
    def _runs(self) -> list[tuple[slice, Response]]:
        """The rows in runs that fit the processor's cache."""
        runs = chunks(self.problem.n_rows, 1, _RUN_ROWS)
        return [(run, response_of(self.sample.take(run))) for run in runs]

    def by_units(self, logs: np.ndarray) -> np.ndarray:
        """Return the units' log-likelihoods from their rows', which are overwritten."""
        if (weights := exponents(self.family, self.sample)) is not None:
            logs *= weights
        return self.problem.sum_by_unit(logs)

    def log_joint(self, theta: np.ndarray) -> np.ndarray:
        """Return the log of prior times density, (B, K, units)."""
        logs = self.log_density(theta)
        logs += self.gate.log_prior(theta[..., self.gate_block])
        return logs

    def expect(self, logs: np.ndarray) -> Expectation:
        """Return the posterior; a component short of rows is given the cheapest."""
        cost = np.zeros(len(logs))
        if self.known is not None:
            shares = np.broadcast_to(self.known, logs.shape)
            return Expectation(shares, np.sum(logs * shares, axis=1), cost)
        problem, (shares, totals) = self.problem, softmax(logs)
        short = np.flatnonzero(self.rows_in(shares).min(axis=1) < problem.min_size)
        if len(short):
            filled = self.labels(logs[short])
            among, units = np.nonzero(filled != logs[short].argmax(axis=1))
            members, to = short[among], filled[among, units]
            shares[members, :, units] = np.eye(problem.n_clusters)[to]
            lost = totals[members, units] - logs[members, to, units]
            cost += np.bincount(members, lost, len(logs))
            cost[short[problem.sizes(filled).min(axis=1) < problem.min_size]] = np.inf
        return Expectation(shares, totals, cost)

    def labels(self, logs: np.ndarray) -> np.ndarray:
        """Return the likeliest components (B, units), each filled to its least size."""
        problem = self.problem
        labels = logs.argmax(axis=1).astype(problem.label_type)
        return fill_clusters(labels, -logs, problem.unit_sizes, problem.min_size)

    def evaluate(
        self, theta: np.ndarray, counts: np.ndarray | None = None
    ) -> tuple[np.ndarray, Expectation]:
        """Return what the search maximises, and the memberships times their counts."""
        found = self.expect(self.log_joint(theta))
        counts = self.counts if counts is None else counts
        if counts is None:
            llf = found.by_unit.sum(axis=1)
        else:
            llf = np.sum(found.by_unit * counts, axis=1)
            found = found._replace(shares=found.shares * counts[..., None, :])
        return llf - found.cost - self.gate.penalty(theta[..., self.gate_block]), found
