"""Fits of many small clusters, each layer on the residuals that the last one leaves."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ..assign import Predictor
from ..assign.predictor import Forecast
from ..engine.dependence import renumber
from ..engine.exact import fit_cluster
from ..engine.objective import Cohesive
from ..engine.partition.alternation import alternate
from ..engine.problem import Problem, Tuning
from ..engine.sample import Sample
from ..engine.scaling import Geometry, fit_scaling, reciprocal
from ..engine.working_matrix import make_working_matrix
from ..local import PCR, Ridge
from .forest import Forest, leaf_limits

FITS_PER_LAYER = 4
_MOST_CLUSTERS = 100  # so that time is linear in the rows
_MOST_SLOPES = 20
_N_SCORES = 10  # principal components, added to more than _MOST_SLOPES predictors
_PENALTY = 1.0  # on standardised slopes: as much as one row pulls them to zero
_STEPS = 3  # of the alternation; fits that stop early differ more, and average better


class Plan(NamedTuple):
    """How fine a layer is."""

    cluster_size: int
    cohesion: float
    leaf_size: int
    n_trees: int

    def n_clusters(self, n_rows: int) -> int:
        """Return the number of clusters that each fit starts with."""
        return int(np.clip(n_rows // self.cluster_size, 2, _MOST_CLUSTERS))


PLANS = (Plan(60, 1.0, 15, 20), Plan(30, 1.0, 5, 30), Plan(20, 0.3, 1, 50))


@dataclass(frozen=True)
class Columns:
    """The standardised predictors, then some combinations of them."""

    mean: np.ndarray  # (p,)
    unit: np.ndarray  # (p,)
    axes: np.ndarray  # (p, r)

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        """Measure the training rows."""
        scaling = fit_scaling(sample, Geometry())
        axes = np.empty((sample.x.shape[1], 0))
        if np.count_nonzero(scaling.x_sd) > _MOST_SLOPES:
            # PLS scores would hold each row's own noise, and mislead the forests.
            pcr = fit_cluster(sample, PCR(), _N_SCORES, scaling, True)
            axes = pcr.root * np.sqrt(pcr.weight)
        return cls(scaling.x_mean, scaling.factor, axes)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return the columns of some rows."""
        centred = x - self.mean
        return np.hstack([centred * self.unit, centred @ self.axes])

    def in_user_units(self, equations: np.ndarray, used: np.ndarray) -> np.ndarray:
        """Return equations (m, 1 + used, q) on some columns as (m, 1 + p, q)."""
        p = len(self.mean)
        own = used < p
        axes = np.zeros((p, len(used)))
        axes[used[own], own] = self.unit[used[own]]
        axes[:, ~own] = self.axes[:, used[~own] - p]
        slopes = axes @ equations[:, 1:]
        constant = equations[:, 0] - self.mean @ slopes
        return np.concatenate([constant[:, None], slopes], axis=1)


def _cluster_equations(
    sample: Sample, plan: Plan, importance: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's own cluster's equation, (n, 1 + p, q), averaged over fits."""
    from sklearn.tree import ExtraTreeRegressor

    geometry, q = Geometry(scale=False), sample.y.shape[1]
    matrix = make_working_matrix(
        sample, Ridge(), geometry, fit_scaling(sample, geometry)
    )
    total = np.zeros((len(sample), 1 + sample.x.shape[1], q))
    for _ in range(FITS_PER_LAYER):
        tree = ExtraTreeRegressor(
            max_leaf_nodes=plan.n_clusters(len(sample)),
            **leaf_limits(sample, plan.cluster_size // 4),
            max_features=0.5,
            random_state=rng.integers(2**31),
        )
        start = renumber(tree.fit(sample.x, sample.y, sample.w).apply(sample.x))
        # Each fit has a metric of its own, which favours the columns that matter.
        shares = importance * rng.exponential(size=len(importance))
        metric = (matrix.rotation.T * shares / shares.sum()) @ matrix.rotation
        objective = partial(Cohesive, metric=plan.cohesion * metric)
        tuning = Tuning(np.full(start.max() + 1, _PENALTY))
        # The penalty keeps a cluster of any size well posed.
        problem = Problem(matrix, sample, objective, tuning, min_size=1)
        first = problem.unit_labels(start)[None]
        labels = alternate(problem, first, max_steps=_STEPS).labels
        forms = problem.fit_labels(labels).residual_forms[0].swapaxes(1, 2)
        total += matrix.equations(forms[:, 0], forms[:, 1:-q])[labels[0]]
    return total / FITS_PER_LAYER


def evaluate(equations: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Apply each row's equation (m, 1 + p, q) to it."""
    return equations[:, 0] + np.einsum("mp,mpq->mq", x, equations[:, 1:])


@dataclass(frozen=True)
class Layer:
    """Clusterwise ridge fits that share one forest as their assignment rule.

    A cluster's probability is its share of the rows in the new row's leaves. The
    probability-weighted equation is thus the mean of those rows' equations.
    """

    forest: Forest
    used: np.ndarray  # the columns that have slopes
    row_equations: np.ndarray  # (n, 1 + used, q)

    @classmethod
    def fit(cls, sample: Sample, plan: Plan, rng: np.random.Generator) -> Self:
        """Fit residuals on standardised columns."""
        y_unit = np.sqrt(np.average(sample.y**2, 0, sample.w))
        y = sample.y * reciprocal(y_unit)
        forest = Forest.grow(sample.x, y, sample.w, plan.n_trees, plan.leaf_size, rng)
        used = np.sort(np.argsort(-forest.importance, kind="stable")[:_MOST_SLOPES])
        narrow = Sample(sample.x[:, used], y, sample.w)
        equations = _cluster_equations(narrow, plan, forest.importance[used], rng)
        return cls(forest, used, equations * y_unit)

    def equations(self, columns: np.ndarray) -> np.ndarray:
        """Return each row's equation on the used columns."""
        return self.forest.average(self.row_equations, columns)

    def predict(self, columns: np.ndarray) -> np.ndarray:
        """Return what the layer adds to each row's prediction."""
        return evaluate(self.equations(columns), columns[:, self.used])


@dataclass(frozen=True)
class Layers:
    """One regression and its corrections. Member j is it plus the first j layers."""

    pooled: Predictor
    columns: Columns
    layers: tuple[Layer, ...]
    # Each training row's squared residual after one layer, over their mean. Their level
    # differs from fit to fit, and the folds' calibration would not carry over.
    noise: np.ndarray

    @classmethod
    def fit(cls, sample: Sample, pooled: Predictor, rng: np.random.Generator) -> Self:
        """Fit each layer in turn."""
        columns = Columns.fit(sample)
        x, weights = columns(sample.x), sample.w / sample.w.mean()
        residuals = [sample.y - pooled.predict(sample, "weighted")]
        layers: list[Layer] = []
        for plan in PLANS:
            if layers:
                residuals.append(residuals[-1] - layers[-1].predict(x))
            layers.append(Layer.fit(Sample(x, residuals[-1], weights), plan, rng))
        noise = weights[:, None] * residuals[1] ** 2
        return cls(pooled, columns, tuple(layers), noise * reciprocal(noise.mean(0)))

    def first(self, count: int) -> Self:
        """Return the regression with its first layers only."""
        return replace(self, layers=self.layers[:count])

    def forecasts(self, rows: Sample) -> list[Forecast]:
        """Return each member's forecast."""
        found = [self.pooled.forecast(rows, "weighted")]
        if not self.layers:
            return found
        x = self.columns(rows.x)
        nearby = self.layers[0].forest.average(self.noise, x)
        share = 0.75 * nearby + 0.25
        for layer in self.layers:
            mean = found[-1].mean + layer.predict(x)
            found.append(Forecast(mean, found[0].between, found[0].within * share))
        return found

    def equations(self, rows: Sample, weights: np.ndarray) -> np.ndarray:
        """Return the members' equations (m, 1 + p, q), summed with these weights."""
        x = self.columns(rows.x)
        shares = weights[::-1].cumsum()[::-1]  # a layer counts in all later members
        total = shares[0] * weighted_equations(self.pooled, rows)
        for share, layer in zip(shares[1:], self.layers, strict=False):
            total += share * self.columns.in_user_units(layer.equations(x), layer.used)
        return total


def weighted_equations(predictor: Predictor, rows: Sample) -> np.ndarray:
    """Return each row's probability-weighted mean of the clusters' equations."""
    equations = [cluster.coefficients for cluster in predictor.fit.clusters]
    return np.tensordot(predictor.probabilities(rows), np.stack(equations), axes=1)
