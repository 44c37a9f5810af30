"""The fits that the aggregate combines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..assign import Predictor, make_predictor
from ..assign.predictor import Forecast
from ..engine.capacity import TooFewRowsError
from ..engine.experts.method import ExpertsMethod
from ..engine.experts.path import MOST_CLUSTERS
from ..engine.method import Method
from ..engine.sample import Sample
from ..engine.scaling import Geometry
from ..evidence.folds import FOLD_EFFORT
from ..local import PLS, Ridge
from .layers import Layers

_FEW_CLUSTERS = (1, 2, 3)
_ROWS_PER_SLOPE = 20  # with fewer, clusters of least squares are hard to find
# The penalty is about the median of those that held-out rows choose.
_EXPERTS = ExpertsMethod(Ridge(), Geometry(), MOST_CLUSTERS, None, alpha=4.0)


@dataclass(frozen=True)
class Members:
    """Fits to the same rows: some of a few clusters, then the layered ones."""

    few: dict[int, Predictor]  # by the method's position
    layered: Layers

    def forecasts(self, rows: Sample) -> Forecast:
        """Return all the forecasts, each part as (members, m, q)."""
        found, layered = [], self.layered.forecasts(rows)
        for member in self.few.values():
            found.append(member.forecast(rows, "weighted"))
            if isinstance(member, _LogitOnX):  # the first layer maps the noise better
                found[-1] = found[-1]._replace(within=layered[1].within)
        return Forecast(*map(np.stack, zip(*found, *layered, strict=True)))

    @property
    def layers_needed(self) -> int:
        """The layers that the other members' forecasts read."""
        return int(any(isinstance(member, _LogitOnX) for member in self.few.values()))

    def keeping(self, positions: Sequence[int]) -> Self:
        """Return the members with only some of the fits of a few clusters."""
        return replace(self, few={j: self.few[j] for j in positions})


def _with_logit_on_x(rows: Sample) -> Sample:
    return replace(rows, concomitant=np.c_[np.ones(len(rows)), rows.x])


class _LogitOnX(Predictor):
    """Experts whose logit reads the predictors, whatever the user's model reads."""

    def probabilities(self, rows: Sample) -> np.ndarray:
        return self.fit.membership_model(_with_logit_on_x(rows))


def few_cluster_methods(method: Method, sample: Sample) -> list[Method]:
    """Return the user's method with several numbers of clusters, and its helpers."""
    if isinstance(method, ExpertsMethod):  # one cluster stands for "auto"
        return [
            method if method.n_clusters > 1 else method.with_clusters(MOST_CLUSTERS)
        ]
    geometry = replace(method.geometry, intercept=True)
    counts = sorted({*_FEW_CLUSTERS, method.n_clusters})
    methods = [method.with_clusters(count) for count in counts]
    n, p = sample.x.shape
    if not method.local.shrinks and n < _ROWS_PER_SLOPE * p and p > 1:
        methods += [Method(PLS(), geometry, count, None) for count in counts[1:]]
    return [*methods, _EXPERTS] if sample.y.shape[1] == 1 else methods


def fit_members(
    sample: Sample,
    rows: np.ndarray,
    methods: Sequence[Method],
    rng: np.random.Generator,
) -> Members:
    """Fit the given rows, passing over the methods that they cannot support."""
    train = sample.take(rows)

    def learn(method: Method) -> Predictor:
        own = isinstance(method, ExpertsMethod) and method is not methods[0]
        part = _with_logit_on_x(train) if own else train
        fit = method.for_fold(part, len(rows) / len(sample)).fit(part, FOLD_EFFORT, rng)
        found = make_predictor(part, fit, "auto", rng)
        return _LogitOnX(found.fit, found.rule, None) if own else found

    few = {}
    for j, method in enumerate(methods):
        try:
            few[j] = learn(method)
        except TooFewRowsError:
            continue
    geometry = replace(methods[0].geometry, intercept=True)
    pooled = learn(Method(Ridge(), geometry, tuning=None))
    return Members(few, Layers.fit(train, pooled, rng))
