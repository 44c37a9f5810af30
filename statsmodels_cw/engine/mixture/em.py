"""EM for a batch of Gaussian mixtures of regressions, accelerated by SQUAREM.

A batch's parameters are one array (B, K, d + c): for each component the d - 1
coefficients on z, the log of its variance, and its c coefficients in the gate.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...runtime.memory import chunks
from ...runtime.progress import Progress
from ...runtime.workers import run_tasks
from ..objective import SquaredResiduals
from ..partition.alternation import fill_clusters
from ..problem import Problem, smallest
from .logit import MembershipLogit, softmax

# A small component's variance is kept above this share of the typical one.
TIGHT = 1 / 16
_BATCH_SIZE = 2**17  # numbers in play in one task


class Expectation(NamedTuple):
    """The memberships that a batch's parameters imply."""

    shares: np.ndarray  # (B, K, units)
    labels: np.ndarray  # (B, units)
    llf: np.ndarray  # (B,) up to `Mixture.offset`
    cost: np.ndarray  # (B,) of the units pinned to a component that lacks rows


class Runs(NamedTuple):
    """Where a batch of starts has got to."""

    theta: np.ndarray
    value: np.ndarray  # (B,) the log-likelihood, less the cost of pinned units
    held: np.ndarray  # (B,) whether a bound keeps a component from collapsing
    converged: np.ndarray
    steps: np.ndarray

    def take(self, members: np.ndarray) -> "Runs":
        """Return some members."""
        return Runs(*(part[members] for part in self))

    @staticmethod
    def join(batches: list["Runs"]) -> "Runs":
        """Return several batches as one."""
        return Runs(*map(np.concatenate, zip(*batches, strict=True)))


def unit_gate(problem: Problem, by_row: np.ndarray) -> np.ndarray:
    """Return the units' concomitant variables, from those of their rows."""
    if problem.unit_of_row is None:
        return by_row
    values = np.empty((problem.n_units, by_row.shape[1]))
    values[problem.unit_of_row] = by_row
    return values


@dataclass(frozen=True)
class Mixture:
    """A problem's likelihood, and the bounds that keep it finite."""

    problem: Problem
    gate: MembershipLogit
    equal: bool  # one variance for all components
    floor: float  # under every variance
    small: float  # a component with fewer rows may not be `TIGHT`

    def __post_init__(self) -> None:
        # Sums are made afresh at each step, so they resolve more than running ones.
        x = self.problem.space.z[:, 1:-1]
        squares = np.einsum("i,ij,ij->j", self.problem.weights, x, x)
        self.problem.statistics.noise = 1e-15 * squares + 1e-300

    @property
    def offset(self) -> float:
        """What turns a log-likelihood here into one in the user's units."""
        weights = self.problem.weights[self.problem.weights > 0]
        unit = 2 * np.pi * self.problem.space.y_unit**2
        return float(np.log(weights / unit).sum() / 2)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        """Return the likelihood of about `size` rows, and the rows."""
        whole, gate = self.problem, self.gate
        rows = whole.draw_rows(size, rng)
        if len(rows) == whole.n_rows:
            return self, rows
        least = min(whole.min_size, whole.space.local.min_rows(whole.space.rank, 0))
        units = rows if whole.unit_of_row is None else whole.unit_of_row[rows]
        part = Problem(
            replace(whole.space, z=whole.space.z[rows]),
            whole.weights[rows],
            None if whole.unit_of_row is None else units,
            SquaredResiduals,
            whole.tuning,
            max(least, whole.min_size * len(rows) // whole.n_rows),
        )
        if gate.width > 1:
            gate = replace(gate, z=unit_gate(part, gate.z[units]))
        return replace(self, problem=part, gate=gate), rows

    def split(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return views of the coefficients, log-variances and gate coefficients."""
        d = self.problem.space.z.shape[1]
        return theta[..., : d - 1], theta[..., d - 1 : d], theta[..., d:]

    def residuals(self, theta: np.ndarray) -> np.ndarray:
        """Return fitted minus observed, (B, K, n)."""
        z = self.problem.space.z
        forms = theta[..., : z.shape[1]].reshape(-1, z.shape[1]).copy()
        forms[:, -1] = -1
        return (forms @ z.T).reshape(*theta.shape[:2], -1)

    def log_joint(self, theta: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Return log(prior times density), (B, K, units); overwrites `residuals`."""
        problem = self.problem
        _, log_variance, gate = self.split(theta)
        logs = np.square(residuals, out=residuals)
        if problem.weighted:
            logs *= problem.weights
        logs = problem.sum_by_unit(logs)
        logs *= -0.5 * np.exp(-log_variance)
        plain = problem.unit_of_row is None and not problem.weighted
        rows = 1 if plain else problem.unit_sizes
        logs += self.gate.log_prior(gate) - 0.5 * log_variance * rows
        return logs

    def log_joint_at(self, theta: np.ndarray) -> np.ndarray:
        """Return `log_joint` with the residuals of the parameters' own planes."""
        return self.log_joint(theta, self.residuals(theta))

    def expect(self, logs: np.ndarray, counts: np.ndarray | None = None) -> Expectation:
        """Return the posterior; a component short of rows is given the cheapest."""
        problem = self.problem
        shares, totals = softmax(logs)
        labels = smallest(2 - shares).astype(problem.label_type)
        llf = totals.sum(axis=1) if counts is None else np.sum(totals * counts, axis=1)
        cost = np.zeros(len(logs))
        short = np.flatnonzero(problem.sizes(labels).min(axis=1) < problem.min_size)
        if len(short):
            filled = fill_clusters(
                labels[short], -logs[short], problem.unit_sizes, problem.min_size
            )
            among, units = np.nonzero(filled != labels[short])
            members, to = short[among], filled[among, units]
            labels[short] = filled
            shares[members, :, units] = np.eye(problem.n_clusters)[to]
            lost = totals[members, units] - logs[members, to, units]
            cost += np.bincount(members, lost, len(logs))
            cost[short[problem.sizes(filled).min(axis=1) < problem.min_size]] = np.inf
        return Expectation(shares, labels, llf, cost)

    def variances(
        self, ssr: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the variances (B, K), and which members have one held from `TIGHT`."""
        total = rows.sum(axis=1, keepdims=True)
        if self.equal:
            pooled = np.maximum(ssr.sum(axis=1, keepdims=True) / total, self.floor)
            return np.broadcast_to(pooled, ssr.shape), np.zeros(len(ssr), bool)
        own = np.maximum(ssr / (rows + 1e-100), self.floor)
        small = rows < np.minimum(self.small, rows.max(axis=1, keepdims=True))
        if not small.any():
            return own, small[:, 0]
        large = rows * ~small
        typical = np.average(np.log(own), axis=1, weights=large, keepdims=True)
        least = TIGHT * np.exp(typical) * small
        return np.maximum(own, least), np.any(own < least, axis=1)

    def maximise(
        self, shares: np.ndarray, gate: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the parameters that fit the memberships, and who is held."""
        problem = self.problem
        rows = np.einsum("bku,u->bk", shares, problem.unit_sizes.astype(float))
        planes = problem.fit(problem.sums(shares), rows)
        variances, held = self.variances(planes.criteria, rows)
        if problem.weighted:
            shares = shares * (problem.unit_sizes > 0)
        if gate is None:
            gate = np.zeros((*rows.shape, self.gate.width))
        forms = planes.residual_forms[:, :, 0]
        forms[..., -1] = np.log(variances)
        return np.concatenate([forms, self.gate.improve(gate, shares)], axis=2), held

    def from_labels(self, labels: np.ndarray) -> np.ndarray:
        """Return the parameters of partitions (B, units)."""
        problem = self.problem
        runs = chunks(len(labels), problem.member_size, _BATCH_SIZE)
        shares = (problem.indicators(labels[run]) + 1e-100 for run in runs)
        return np.concatenate([self.maximise(part)[0] for part in shares])

    def step(
        self, theta: np.ndarray, counts: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the value at `theta`, who is held there, and the next parameters."""
        gate = self.split(theta)[2]
        found = self.expect(self.log_joint_at(theta), counts)
        shares = found.shares if counts is None else found.shares * counts[:, None]
        following, held = self.maximise(shares, gate)
        value = found.llf - found.cost - self.gate.penalty(gate)
        return value, held | (found.cost > 0), following

    def merit(self, runs: Runs) -> np.ndarray:
        """Rank runs. One that is held must win by what BIC asks of a component."""
        problem = self.problem
        margin = (problem.space.rank + 3) / 2 * np.log(problem.unit_sizes.sum())
        return runs.value - margin * runs.held


def _climb(
    mixture: Mixture,
    theta: np.ndarray,
    cycles: int,
    tolerance: float,
    counts: np.ndarray | None,
) -> Runs:
    """Run SQUAREM (Varadhan and Roland, 2008), keeping only the steps that gain."""
    size = len(theta)
    value, steps = np.full(size, -np.inf), np.zeros(size, int)
    held, converged = np.zeros((2, size), bool)
    best = Runs(theta.copy(), value, held, converged, steps)
    active, reach = np.arange(size), np.full(size, 4.0)
    for cycle in range(cycles + 1):
        value, held, once = mixture.step(theta, counts)
        going = value > best.value[active] + tolerance
        better = value >= best.value[active]
        best.theta[active[better]] = theta[better]
        best.value[active[better]] = value[better]
        # Only a bound can make a step lose, so it marks the point before it too.
        best.held[active] = held | (best.held[active] & ~better)
        best.converged[active], best.steps[active] = ~going, 3 * cycle + 1
        if cycle == cycles or not going.any():
            break
        if not going.all():
            active, reach = active[going], reach[going]
            theta, once = theta[going], once[going]
            counts = None if counts is None else counts[going]
        plain, _, twice = mixture.step(once, counts)
        first, second = once - theta, twice - 2 * once + theta
        ratio = np.sum(first**2, (1, 2)) / (np.sum(second**2, (1, 2)) + 1e-200)
        length = np.clip(np.sqrt(ratio), 1, reach)[:, None, None]
        leap = theta + 2 * length * first + length**2 * second
        log_variance = mixture.split(leap)[1]
        np.clip(log_variance, np.log(mixture.floor), 200, out=log_variance)
        value, held, landed = mixture.step(leap, counts)
        good = (value >= plain) & (best.held[active] | ~held)
        theta = np.where(good[:, None, None], landed, twice)
        tried = length.ravel()
        reach = np.where(good, np.maximum(reach, 4 * tried), tried / 2).clip(2, 1e4)
    return best


def climb(
    mixture: Mixture,
    theta: np.ndarray,
    cycles: int,
    tolerance: float,
    *,
    n_jobs: int | None = 1,
    counts: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Runs:
    """Raise each member's likelihood, until a cycle gains less than `tolerance`.

    `counts` (B, units) says how much each unit counts for each member.
    """
    tasks = []
    for run in chunks(len(theta), mixture.problem.member_size, _BATCH_SIZE):
        own_counts = None if counts is None else counts[run]
        tasks.append((mixture, theta[run], cycles, tolerance, own_counts))
    workers = n_jobs if len(tasks) > 1 else 1
    return Runs.join(run_tasks(_climb, tasks, workers, progress))
