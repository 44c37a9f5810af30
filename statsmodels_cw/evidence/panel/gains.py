"""Whether further clusters gain more on the data than on data that has none."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...engine.panel.columns import Columns
from ...engine.panel.exact import Within
from ...engine.panel.moves import draw_in_proportion
from ...engine.panel.problem import PanelProblem
from ...engine.partition.alternation import descend
from ...engine.partitioning import Variants
from ...engine.sample import Sample
from ...engine.scaling import reciprocal
from ...runtime.memory import chunks
from .rival import Rival

_TRIAL_STEPS, _STEPS, _FEWEST_HALVINGS = 2, 5, 3
_PERFECT = 1e-11  # a sum of squares that is all rounding


class Gains(NamedTuple):
    """The test of K clusters against more."""

    statistic: float
    null_statistics: np.ndarray
    rival: Rival

    @property
    def pvalue(self) -> float:
        """Twice the share of drawn data sets that gain as much.

        The factor is a margin for the errors' law being estimated.
        """
        reached = np.sum(self.null_statistics >= self.statistic)
        return min(1.0, float(2 * (1 + reached) / (1 + len(self.null_statistics))))


def weigh_gains(
    sample: Sample,
    columns: Columns,
    problem: PanelProblem,
    labels: np.ndarray,
    most: int,
    n_draws: int,
    rng: np.random.Generator,
) -> Gains:
    """Test the entities' partition `labels` against every count up to `most`.

    A gain is the fall in log SSR, standardised over all the data sets; the statistic
    is the largest. The data is searched exactly as each drawn set is.
    """
    within = Within(columns, problem.indicators(labels[None])[0] * 1.0)
    y, residuals = columns.values[:, -1:], within.residuals() / columns.y_unit
    rival, parts = Rival(sample, residuals, columns.effects, rng), []
    size = len(y) + problem.n_units * columns.moments.y.shape[1]
    for run in chunks(1 + n_draws, size, 2**19):
        errors = columns.grid.within(rival.draw(run.stop - run.start, rng))
        responses = y - residuals[:, None] + errors
        if run.start == 0:
            responses[:, :1] = y
        parts.append(
            _criteria(problem, columns.moments_of(responses), labels, most, rng)
        )
    logs = np.log(np.hstack(parts) + _PERFECT)
    gains = logs[0] - logs[1:]
    gains -= gains.mean(axis=1, keepdims=True)
    statistics = np.max(gains * reciprocal(gains.std(axis=1, keepdims=True)), axis=0)
    if residuals**2 @ columns.grid.weights <= _PERFECT:
        statistics[:] = 0.0
    return Gains(float(statistics[0]), statistics[1:], rival)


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
