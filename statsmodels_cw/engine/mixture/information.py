"""A mixture's scores, and its observed information by Louis's (1982) identity."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np

from ...families import Family, Response, Working
from ...runtime.memory import chunks
from ..partitioning import Members
from .likelihood import Likelihood, exponents, response_of
from .logit import RIDGE

_STEP = 1e-5  # of the central differences that differentiate the scores
# A direction is unknown if its information is under this share of its parameters',
# to which a floor is added: a separated coefficient's own information vanishes.
_UNKNOWN, _FLOOR = 1e-10, 1e3


@dataclass(frozen=True)
class Information:
    """The derivatives of the log-likelihood along the directions that data can fix.

    On these `axes`, the working weights of known labels give the identity. So the
    eigenvalues of `observed` are about the shares of information that overlap leaves.
    """

    axes: np.ndarray  # (K, w, P), in the parameters' units
    gradient: np.ndarray  # (P,)
    observed: np.ndarray  # (P, P), minus the Hessian

    @classmethod
    def at(cls, mixture: Likelihood, theta: np.ndarray, shares: np.ndarray) -> Self:
        """Differentiate at `theta` (K, w), whose posterior is `shares` (K, units)."""
        (count, width), gate = theta.shape, mixture.gate_block
        gradient, missing = np.zeros(theta.shape), np.zeros((theta.size, theta.size))
        expected, complete = np.zeros((2, count, width, width))
        for part in _parts(mixture, theta, shares):
            part.add_curvature(expected, complete)
            scores, own = part.unit_scores(), shares[:, None, part.units]
            weighted = scores * own
            gradient += weighted.sum(axis=2)
            if mixture.known is None:  # the variance of the score under the posterior
                complete -= weighted @ scores.swapaxes(1, 2)
                flat = weighted.reshape(theta.size, -1)
                missing -= flat @ flat.T
        if (
            mixture.family.inflated
        ):  # a vanishing probability gets a wide error, not none
            j = np.r_[mixture.blocks[-1]]
            ridge = 10 * _UNKNOWN * (expected[:, j, j].sum(axis=0) + _FLOOR)
            expected[0, j, j] += ridge
            complete[0, j, j] += ridge
        prior = np.exp(mixture.gate.log_prior(theta[None, :, gate]))
        counts = np.full((1, prior.shape[2]), shares.shape[1] / prior.shape[2])
        gradient[:, gate] -= (prior[0] * counts) @ mixture.gate.z
        gradient[:, gate] -= RIDGE * theta[:, gate] * (mixture.gate.width > 1)
        of_gate = mixture.gate.information(prior, counts)[0]
        ties = _ties(mixture, theta, gradient)
        axes = ties @ _whitening(ties.T @ _joined(expected, of_gate) @ ties)
        observed = axes.T @ (_joined(complete, of_gate) - missing) @ axes
        return cls(axes.reshape(count, width, -1), gradient.ravel() @ axes, observed)


def row_scores(
    mixture: Likelihood, theta: np.ndarray, shares: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """Return each row's score (n, P); a group's rows divide the logit's evenly."""
    problem, gate = mixture.problem, mixture.gate_block
    surprise = shares - np.exp(mixture.gate.log_prior(theta[:, gate]))
    by_unit = np.sum((mixture.gate.z @ axes[:, gate]) * surprise[..., None], axis=0)
    scores = problem.per_row(by_unit.T / problem.unit_sizes).T
    own = axes[:, : gate.start].reshape(-1, axes.shape[2])
    for part in _parts(mixture, theta, shares):
        weighted = part.scores()[:, : gate.start] * part.shares[:, None]
        scores[part.rows] += weighted.reshape(len(own), -1).T @ own
    return scores


def leverages(
    mixture: Likelihood, theta: np.ndarray, shares: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """Return each row's leverage in the M-step, from the `Information`'s axes."""
    found = np.empty(mixture.problem.n_rows)
    for part in _parts(mixture, theta, shares):
        squares = np.sum((part.designs[0].T @ axes[:, mixture.blocks[0]]) ** 2, axis=2)
        weights = part.shares**2 * part.exponents * part.working[0].weight
        found[part.rows] = np.sum(weights * squares, axis=0)
    return found


class _Part(NamedTuple):
    """Some whole units, at one set of parameters."""

    mixture: Likelihood
    units: slice
    rows: Members
    firsts: np.ndarray | None  # each unit's first row among these
    response: Response
    exponents: np.ndarray | float
    shares: np.ndarray  # (K, m)
    parameters: list[np.ndarray]
    working: list[Working]
    designs: list[np.ndarray]  # (width, m or 1), in the units of `parameters`

    def scores(self) -> np.ndarray:
        """Return each row's scores (K, w, m), were its component known."""
        count, size = self.shares.shape
        scores = np.zeros((count, self.mixture.gate_block.stop, size))
        for j, block in enumerate(self.mixture.blocks):
            score = self.working[j].score * self.exponents
            np.multiply(score[:, None], self.designs[j], out=scores[:, block])
        return scores

    def unit_scores(self) -> np.ndarray:
        """Return the units' scores, less the logit's part that no label changes."""
        scores, z = self.scores(), self.mixture.gate.z
        if self.firsts is not None:
            scores = np.add.reduceat(scores, self.firsts, axis=2)
        scores[:, self.mixture.gate_block] = z[self.units].T if len(z) > 1 else 1.0
        return scores

    def add_curvature(self, expected: np.ndarray, complete: np.ndarray) -> None:
        """Add the working weights, and minus the Hessian, were the labels known."""
        mixture, shares = self.mixture, self.shares * self.exponents
        weight = np.maximum(self.working[0].weight, 1e-300)
        step = _STEP * np.minimum(weight**-0.5, mixture.problem.matrix.y_unit)
        slopes = [
            _slopes(mixture.family, self.response, self.parameters, j, own_step)
            for j, own_step in enumerate([step, *[_STEP] * len(self.working[1:])])
        ]
        for i, j in combinations_with_replacement(range(len(slopes)), 2):
            a, b = mixture.blocks[i], mixture.blocks[j]
            left, right = self.designs[i], self.designs[j]
            complete[:, a, b] -= _products(left, shares * slopes[j][i], right)
            if i == j:
                weights = shares * self.working[i].weight
                expected[:, a, a] += _products(left, weights, right)
            else:
                complete[:, b, a] -= _products(right, shares * slopes[j][i], left)


def _parts(
    mixture: Likelihood, theta: np.ndarray, shares: np.ndarray
) -> Iterator[_Part]:
    """Yield the units in runs that fit the processor's cache."""
    problem, grouped = mixture.problem, mixture.problem.unit_of_row is not None
    bounds = np.r_[0, problem.unit_sizes.cumsum()]
    order = np.argsort(mixture.sample.units, kind="stable") if grouped else bounds[:0]
    size = theta.size * problem.n_rows // problem.n_units
    for units in chunks(problem.n_units, size, max(2**18, 4 * theta.size**2)):
        rows = order[bounds[units.start] : bounds[units.stop]] if grouped else units
        some = mixture.sample.take(rows)
        response, weights = response_of(some), exponents(mixture.family, some)
        parameters = mixture.parameters(theta, rows)
        designs = [np.array(design.T, order="C") for design in mixture.designs(rows)]
        designs[0] *= problem.matrix.y_unit
        yield _Part(
            mixture,
            units,
            rows,
            bounds[units] - bounds[units.start] if grouped else None,
            response,
            1.0 if weights is None else weights,
            shares[:, problem.unit_of_row[rows] if grouped else rows],  # type: ignore[index]
            parameters,
            mixture.family.working(response, *parameters),
            designs,
        )


def _slopes(
    family: Family,
    response: Response,
    parameters: list[np.ndarray],
    j: int,
    step: object,
) -> list[np.ndarray]:
    """Return the derivative of each of the family's scores in its parameter j."""
    ends = parameters[j] + step, parameters[j] - step
    above, below = (
        family.working(response, *parameters[:j], end, *parameters[j + 1 :])
        for end in ends
    )
    length = np.maximum(ends[0] - ends[1], 1e-300)  # the step, as it was rounded
    return [
        (a.score - b.score) / length
        for a, b in zip(above[: j + 1], below, strict=False)
    ]


def _products(left: np.ndarray, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the sums over rows (K, a, b) of weights (K, m) times two designs."""
    weighted = weights[:, None] * left
    if right.shape[1] == 1:
        return weighted.sum(axis=2, keepdims=True) * right.T
    flat = weighted.reshape(-1, right.shape[1]) @ right.T
    return flat.reshape(len(weights), len(left), -1)


def _joined(blocks: np.ndarray, of_gate: np.ndarray) -> np.ndarray:
    """Return one matrix from the components' (K, w, w) and the logit's (K c, K c)."""
    count, width, _ = blocks.shape
    c = len(of_gate) // count
    whole = np.zeros((count, width, count, width))
    whole[np.arange(count), :, np.arange(count)] = blocks
    whole[:, -c:, :, -c:] += of_gate.reshape(count, c, count, c)
    return whole.reshape(count * width, -1)


def _ties(mixture: Likelihood, theta: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Return the map (K w, free) from the parameters that no limit holds back."""
    lowest, highest = mixture.limits
    push = np.where(mixture.common, gradient.sum(axis=0), gradient)
    stuck = np.where(push < 0, theta <= lowest + 1e-9, theta >= highest - 1e-9)
    places = np.where(stuck, -1, mixture.places).ravel()
    return (places[:, None] == np.unique(places[places >= 0])).astype(float)


def _whitening(matrix: np.ndarray) -> np.ndarray:
    """Return A with A' matrix A the identity, leaving out the unknown directions."""
    unit = (np.diag(matrix) + _FLOOR) ** -0.5
    values, vectors = np.linalg.eigh(matrix * unit * unit[:, None])
    kept = values > _UNKNOWN
    return unit[:, None] * vectors[:, kept] / np.sqrt(values[kept])
