"""Whether further clusters gain more on the data than on data that has none."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...engine.panel.exact import Within
from ...engine.panel.moves import draw_in_proportion
from ...engine.panel.problem import PanelProblem
from ...engine.partition.alternation import descend
from ...engine.partitioning import Variants
from ...engine.sample import Sample
from ...engine.scaling import reciprocal
from ...runtime.memory import chunks
from ..explanation import LEVEL
from .rivals import Draw, rivals

_TRIAL_STEPS, _STEPS, _FEWEST_HALVINGS = 2, 5, 3
# The errors' law is only estimated, so a p-value of 5% asks for a share of 1%.
_MARGIN = 4
_PERFECT = 1e-11  # a sum of squares that is all rounding


class Gains(NamedTuple):
    """The test of K clusters against more."""

    statistic: float
    null_statistics: np.ndarray

    @property
    def pvalue(self) -> float:
        """The share of drawn data sets that gain as much, made larger for safety."""
        count = len(self.null_statistics)
        share = np.mean(self.null_statistics >= self.statistic)
        return float((1 + count * (1 - (1 - share) ** _MARGIN)) / (1 + count))


def weigh_gains(
    sample: Sample,
    within: Within,
    problem: PanelProblem,
    most: int,
    n_draws: int,
    rng: np.random.Generator,
) -> Gains:
    """Test a fitted partition against every number of clusters up to `most`.

    A gain is the fall in log SSR, standardised over all the data sets; the statistic
    is the largest. The data is searched exactly as each drawn set is, and must beat
    every rival kind of errors.
    """
    columns, labels = within.columns, problem.unit_labels(within.memberships.argmax(0))
    y, residuals = columns.values[:, -1:], within.residuals() / columns.y_unit
    if most <= problem.n_clusters or residuals**2 @ columns.grid.weights <= _PERFECT:
        return Gains(0.0, np.zeros(n_draws))

    def against(draw: Draw) -> Gains:
        parts, size = [], len(y) + problem.n_units * columns.moments.y.shape[1]
        for run in chunks(1 + n_draws, size, 2**19):
            errors = columns.grid.within(draw(run.stop - run.start, rng))
            responses = y - residuals[:, None] + errors
            if run.start == 0:
                responses[:, :1] = y
            tables = columns.moments_of(responses)
            parts.append(_criteria(problem, tables, labels, most, rng))
        logs = np.log(np.hstack(parts) + _PERFECT)
        gains = logs[0] - logs[1:]
        gains -= gains.mean(axis=1, keepdims=True)
        largest = np.max(gains * reciprocal(gains.std(axis=1, keepdims=True)), axis=0)
        return Gains(float(largest[0]), largest[1:])

    found = []
    for draw in rivals(sample, residuals, columns, rng):
        found.append(against(draw))
        if found[-1].pvalue > LEVEL:
            break
    return max(found, key=lambda gains: gains.pvalue)


def _criteria(
    problem: PanelProblem,
    y: np.ndarray,
    labels: np.ndarray,
    most: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return each response's SSR (counts, V), as clusters are added one by one."""
    each = np.arange(len(y))
    variants = Variants(y=y, of_member=each)
    found = descend(problem, np.tile(labels, (len(y), 1)), variants, _STEPS)
    criteria = [found.criterion]
    while problem.n_clusters < most:
        larger = replace(problem, count=problem.n_clusters + 1)
        starts = _with_one_more(problem, larger, found.labels, variants, rng)
        every = replace(variants, of_member=np.tile(each, len(starts) // len(y)))
        trials = descend(larger, starts, every, _TRIAL_STEPS)
        best = trials.criterion.reshape(-1, len(y)).argmin(axis=0) * len(y) + each
        problem, found = larger, descend(larger, trials.labels[best], variants, _STEPS)
        criteria.append(found.criterion)
    return np.array(criteria)


def _with_one_more(
    problem: PanelProblem,
    larger: PanelProblem,
    labels: np.ndarray,
    variants: Variants,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return starts that halve each cluster, or set the worst entity apart.

    A cluster is halved by likeness to one of its badly fitted entities.
    """
    new = problem.n_clusters
    own = problem.distances(problem.fit_labels(labels, variants), variants).min(axis=1)

    def alone(founders: np.ndarray) -> np.ndarray:
        return np.where(
            np.arange(problem.n_units) == founders[:, None], new, labels
        ).astype(labels.dtype)

    starts = [alone(own.argmax(axis=1))]
    for k in np.arange(max(new, _FEWEST_HALVINGS)) % new:
        fellows = labels == k
        planes = larger.fit_labels(
            alone(draw_in_proportion(own**2 * fellows, rng)), variants
        )
        founded = planes._replace(
            forms=planes.forms[:, new:], paths=planes.paths[:, new:]
        )
        losses = larger.distances(founded, variants)[:, 0] - own
        ranks = np.where(fellows, losses, np.inf).argsort(axis=1).argsort(axis=1)
        starts.append(labels.copy())
        starts[-1][2 * ranks < fellows.sum(axis=1, keepdims=True)] = new
    return np.vstack(starts)
