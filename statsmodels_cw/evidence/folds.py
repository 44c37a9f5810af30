"""Cross-validation: everything is learnt again from each fold's training rows."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..assign import Predictor, make_predictor
from ..assign.predictor import Forecast
from ..engine.dependence import Split, renumber
from ..engine.method import Fit, Method, TooFewRowsError
from ..engine.mixture.fit import MixtureFit
from ..engine.partition.search import Effort
from ..engine.sample import Sample
from ..engine.scaling import mean_and_sd, reciprocal
from ..runtime.progress import Progress
from ..runtime.workers import run_tasks

# More rounds lower the criterion, but not the error on held-out rows.
FOLD_EFFORT = Effort(n_starts=10, share=0.03, n_jobs=1, disp=False)

# Fits the rows of a sample that stand at the given positions.
Learner = Callable[[Sample, np.ndarray, np.random.Generator], Fit]


@dataclass(frozen=True)
class Searcher:
    """Learns a partition by search."""

    method: Method
    effort: Effort = FOLD_EFFORT

    def __call__(
        self, sample: Sample, rows: np.ndarray, rng: np.random.Generator
    ) -> Fit:
        """Fit the training rows."""
        train = sample.take(rows)
        method = self.method.for_fold(train, len(rows) / len(sample))
        return method.fit(train, self.effort, rng)


@dataclass(frozen=True)
class KnownPartition:
    """Takes the training rows' labels as given."""

    method: Method
    labels: np.ndarray

    def __call__(
        self, sample: Sample, rows: np.ndarray, rng: np.random.Generator
    ) -> Fit:
        """Fit the training rows."""
        train, labels = sample.take(rows), renumber(self.labels[rows])
        method = self.method.for_fold(train, 1.0)
        if labels.max() + 1 < method.n_clusters:  # the fold holds out a whole cluster
            method = method.with_clusters(labels.max() + 1)
        return method.fit_partition(train, labels)


def make_splits(
    sample: Sample, count: int, rng: np.random.Generator, by_row: bool | None = None
) -> list[Split]:
    """Return the training and test positions of up to `count` folds."""
    by_row = not sample.predicts_new_groups if by_row is None else by_row
    splits = sample.splits(count, rng, by_row)
    if len(splits) < 2:
        raise TooFewRowsError("Cross-validation needs at least two rows or groups.")
    return splits


@dataclass(frozen=True)
class OutOfFold:
    """Predictions of held-out rows; a row appears each time that it was held out."""

    rows: np.ndarray
    forecast: Forecast
    errors: np.ndarray  # (len(rows), q)
    weights: np.ndarray
    units: np.ndarray
    y_factor: np.ndarray  # weighs several responses against one another
    predictors: list[Predictor]  # one for each fold, if they were kept
    log_densities: np.ndarray | None = None  # of the responses, under a mixture

    @property
    def log_score(self) -> float:
        """The mean log density of a held-out response; NaN without a likelihood."""
        if self.log_densities is None:
            return np.nan
        return float(self.log_densities[self.weights > 0].mean())

    @property
    def log_score_se(self) -> float:
        """The standard error of `log_score`."""
        if self.log_densities is None:
            return np.nan
        counted = replace(self, weights=(self.weights > 0) * 1.0)
        return counted._standard_error(self.log_densities, 1.0)

    @property
    def _squares(self) -> np.ndarray:
        return np.mean((self.errors * self.y_factor) ** 2, axis=1)

    @property
    def rmse(self) -> float:
        """The root of the weighted mean squared error."""
        return float(np.sqrt(np.average(self._squares, weights=self.weights)))

    @property
    def rmse_se(self) -> float:
        """The standard error of `rmse`."""
        return self._standard_error(self._squares, 2 * self.rmse)

    def gap_se(self, other: "OutOfFold") -> float:
        """Return the standard error of the gap in `rmse`, on the same folds."""
        gaps = self._squares - other._squares
        return self._standard_error(gaps, self.rmse + other.rmse)

    def beats(self, other: "OutOfFold", margin: float) -> bool:
        """Return whether this predicts better, by `margin` paired standard errors."""
        return other.rmse - self.rmse > margin * other.gap_se(self)

    def _standard_error(self, squares: np.ndarray, slope: float) -> float:
        shares = self.weights / self.weights.sum()
        deviations = shares * (squares - shares @ squares)
        by_unit = np.bincount(renumber(self.units), deviations)
        variance = by_unit @ by_unit * len(by_unit) / max(len(by_unit) - 1, 1)
        return float(np.sqrt(variance) / slope) if slope else 0.0

    @property
    def rsquared(self) -> np.ndarray:
        """The share of each response's variance that is predicted."""
        y = self.forecast.mean + self.errors
        centred = y - np.average(y, axis=0, weights=self.weights)
        return 1 - (self.weights @ self.errors**2) / (self.weights @ centred**2)

    @property
    def spread(self) -> np.ndarray:
        """Each error's expected size."""
        counted = self.weights > 0
        spread = self.forecast.spread(np.where(counted, self.weights, 1.0))
        # A fold with a constant response expects no error at all.
        return np.where(spread > 0, spread, spread.mean(axis=0))

    @property
    def scores(self) -> np.ndarray:
        """Each response's absolute errors over their expected size, sorted."""
        ratios = np.abs(self.errors) * reciprocal(self.spread)
        return np.sort(ratios[self.weights > 0], axis=0)


def response_factor(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return what standardises several responses; a single one keeps its units."""
    return reciprocal(mean_and_sd(y, weights)[1]) if y.shape[1] > 1 else np.ones(1)


class _Fold(NamedTuple):
    forecast: Forecast
    log_densities: np.ndarray | None
    predictor: Predictor | None


def _run_fold(
    sample: Sample,
    split: Split,
    learn: Learner,
    rules: Sequence[Any],
    method: str,
    keep: bool,
    rng: np.random.Generator,
) -> list[_Fold]:
    train, test = sample.take(split[0]), sample.take(split[1])
    fit, folds = learn(sample, split[0], rng), []
    for rule in rules:
        predictor = make_predictor(train, fit, rule, deepcopy(rng))
        forecast = predictor.forecast(test.without_response(), method)
        logs = None
        if isinstance(fit, MixtureFit):
            typical = np.where(test.w > 0, test.w, fit.scaling.mean_weight)
            logs = predictor.log_density(replace(test, weights=typical))
        folds.append(_Fold(forecast, logs, predictor if keep else None))
    return folds


def out_of_fold(
    sample: Sample,
    splits: Sequence[Split],
    learn: Learner,
    rules: Sequence[Any],
    rng: np.random.Generator,
    *,
    method: str = "weighted",
    keep: bool = False,
    n_jobs: int | None = 1,
    disp: bool | None = False,
) -> list[OutOfFold]:
    """Cross-validate a learner; return one result for each assignment rule."""
    tasks = [
        (sample, split, learn, rules, method, keep, fold_rng)
        for split, fold_rng in zip(splits, rng.spawn(len(splits)), strict=True)
    ]
    progress = Progress("Cross-validating", len(tasks), disp)
    folds = run_tasks(_run_fold, tasks, n_jobs, progress)
    rows = np.concatenate([test for _, test in splits])
    w, units = sample.w[rows], sample.dependence.blocks[rows]
    y_factor = response_factor(sample.y, sample.w)
    results = []
    for by_fold in zip(*folds, strict=True):
        forecast = Forecast.join(fold.forecast for fold in by_fold)
        errors = sample.y[rows] - forecast.mean
        kept = [fold.predictor for fold in by_fold if fold.predictor is not None]
        logs = [fold.log_densities for fold in by_fold]
        densities = None if logs[0] is None else np.concatenate(logs)
        results.append(
            OutOfFold(rows, forecast, errors, w, units, y_factor, kept, densities)
        )
    return results
