"""Many clusterwise fits, combined with weights that their held-out errors earn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import nnls

from ..assign.predictor import Forecast
from ..engine.method import Method
from ..engine.sample import Sample
from ..evidence.folds import OutOfFold, Split, make_splits, response_factor
from ..runtime.progress import Progress
from ..runtime.workers import run_tasks
from .layers import weighted_equations
from .members import Members, few_cluster_methods, fit_members

N_FOLDS = 5


def _mix(forecasts: Forecast, weights: np.ndarray) -> Forecast:
    """Return the weighted forecast; where members disagree it is less sure."""
    mean, between, within = (np.tensordot(weights, part, 1) for part in forecasts)
    disagreement = np.tensordot(weights, (forecasts.mean - mean) ** 2, 1)
    return Forecast(mean, between + disagreement, within)


@dataclass(frozen=True)
class Blend:
    """A weighted mean of members."""

    members: Members
    weights: np.ndarray

    @classmethod
    def of(cls, members: Members, weights: np.ndarray) -> Self:
        """Return the blend, without the fits that it has no use for."""
        few, layered = np.split(weights, [len(members.few)])
        kept = [j for j, weight in zip(members.few, few, strict=True) if weight]
        members = members.keeping(kept)
        depth = np.flatnonzero(layered).max(initial=members.layers_needed)
        members = replace(members, layered=members.layered.first(depth))
        return cls(members, np.r_[few[few > 0], layered[: depth + 1]])

    def forecast(self, rows: Sample) -> Forecast:
        """Return the predictions, with how uncertain each looks."""
        return _mix(self.members.forecasts(rows), self.weights)

    def predict(self, rows: Sample, method: str = "weighted") -> np.ndarray:
        """Return the predictions, (m, q), as a `Predictor` would."""
        return self.forecast(rows).mean

    def equations(self, rows: Sample) -> np.ndarray:
        """Return each row's intercept and slopes, (m, 1 + p, q)."""
        few, layered = np.split(self.weights, [len(self.members.few)])
        total = self.members.layered.equations(rows, layered)
        for weight, predictor in zip(few, self.members.few.values(), strict=True):
            total += weight * weighted_equations(predictor, rows)
        return total


@dataclass(frozen=True)
class Stack:
    """A blend of the fits to all rows, and the evidence for it."""

    blend: Blend
    weights: np.ndarray  # of every member
    member_rmse: np.ndarray
    held_out: OutOfFold  # each fold blended with weights from the other folds
    misfit: float

    def forecast(self, rows: Sample) -> Forecast:
        """Return forecasts of the kind that `held_out` calibrates."""
        return _with_misfit(self.blend.forecast(rows), self.misfit)


def _with_misfit(forecast: Forecast, misfit: float) -> Forecast:
    return forecast._replace(between=forecast.between + misfit * forecast.within)


def _likeliest_misfit(held_out: OutOfFold) -> float:
    """Return the variance that no row's weight lessens, as a multiple of the noise."""
    w, errors = held_out.weights, np.abs(held_out.errors)
    if not np.ptp(w):
        return 0.0

    def deviance(misfit: float) -> float:
        forecast = _with_misfit(held_out.forecast, misfit)
        spread = replace(held_out, forecast=forecast).spread
        scale = np.mean(errors / spread, axis=0) + np.finfo(float).tiny
        return float(np.log(spread).mean() + np.log(scale).mean())

    return float(min([0, *np.geomspace(0.1 / w.max(), 10 / w.min(), 30)], key=deviance))


def _run_fold(
    sample: Sample, split: Split, methods: Sequence[Method], rng: np.random.Generator
) -> tuple[Members, Forecast]:
    members = fit_members(sample, split[0], methods, rng)
    return members, members.forecasts(sample.take(split[1]).without_response())


def stacking_weights(
    errors: np.ndarray, units: np.ndarray, single: np.ndarray
) -> np.ndarray:
    """Return the weights, positive and of sum one, with the least squared error.

    `errors` is (members, n, q). The best of the `single` regressions takes all the
    weight unless the combination beats it by one standard error.
    """
    flat = errors.reshape(len(errors), -1)
    sizes = np.linalg.norm(flat, axis=1)
    alone = np.eye(len(errors))[single[sizes[single].argmin()]]
    if not sizes @ alone:
        return alone
    # The penalty on the sum only scales the solution. The small ridge keeps members
    # that agree from making it singular.
    unit = np.maximum(sizes, 1e-9 * sizes @ alone)
    root = np.linalg.qr(flat.T / unit, "r")
    system = np.vstack([root, 1e-4 * np.eye(len(unit)), unit.min() / unit])
    weights = nnls(system, np.eye(len(system))[-1], maxiter=1_000)[0] / unit
    weights[weights < 1e-3 * weights.sum()] = 0
    weights /= weights.sum()
    before, after = (np.tensordot(w, errors, 1) ** 2 for w in (alone, weights))
    gains = np.bincount(units, np.sum(before - after, axis=1))[np.unique(units)]
    return weights if gains.sum() > np.sqrt(len(gains)) * gains.std() else alone


def _stack(
    sample: Sample,
    splits: Sequence[Split],
    folds: Sequence[tuple[Members, Forecast]],
    final: Members,
    single: np.ndarray,
) -> Stack:
    """Weigh the members by their errors on held-out rows."""
    forecasts = []
    for members, forecast in folds:
        kept = [j in final.few for j in members.few]
        kept += [True] * (len(forecast.mean) - len(kept))
        forecasts.append(Forecast(*(part[kept] for part in forecast)))
    rows = np.concatenate([test for _, test in splits])
    fold = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    y, w, units = sample.y[rows], sample.w[rows], sample.dependence.blocks[rows]
    y_factor = response_factor(y, w)
    errors = y - np.concatenate([forecast.mean for forecast in forecasts], axis=1)
    errors *= y_factor * np.sqrt(w / w.mean())[:, None]

    weights = stacking_weights(errors, units, single)
    mixed = [
        _mix(forecast, stacking_weights(errors[:, fold != f], units[fold != f], single))
        for f, forecast in enumerate(forecasts)
    ]
    forecast = Forecast.join(mixed)
    blends: list[Any] = [
        Blend.of(members.keeping(list(final.few)), weights) for members, _ in folds
    ]
    held_out = OutOfFold(rows, forecast, y - forecast.mean, w, units, y_factor, blends)
    misfit = _likeliest_misfit(held_out)
    held_out = replace(held_out, forecast=_with_misfit(forecast, misfit))
    member_rmse = np.sqrt(np.mean(errors**2, axis=(1, 2)))
    return Stack(Blend.of(final, weights), weights, member_rmse, held_out, misfit)


@dataclass(frozen=True)
class Ensemble:
    """The members, weighed for new rows and, if there are groups, for known ones."""

    methods: list[Method]  # of the members that have a few clusters
    stacks: list[Stack]
    known_groups: np.ndarray

    def serving(self, rows: Sample) -> list[tuple[np.ndarray, Stack]]:
        """Return the positions of the rows that each stack predicts."""
        known = np.zeros(len(rows), bool)
        if rows.groups is not None:
            known = np.isin(rows.groups, self.known_groups)
        kinds = [(np.flatnonzero(known == j), s) for j, s in enumerate(self.stacks)]
        return [(chosen, stack) for chosen, stack in kinds if len(chosen)]


def fit_ensemble(
    method: Method,
    sample: Sample,
    rng: np.random.Generator,
    n_jobs: int | None,
    disp: bool | None,
) -> Ensemble:
    """Fit every member in each fold and to all rows, which must all have weight."""
    methods, everyone = few_cluster_methods(method, sample), np.arange(len(sample))
    views, known_groups = [sample], np.empty(0, int)
    if sample.groups is not None:
        views.append(replace(sample, groups=None))
        known_groups = np.unique(sample.groups)
    schemes = [make_splits(view, N_FOLDS, rng) for view in views]
    splits = [(everyone, everyone[:1]), *(s for scheme in schemes for s in scheme)]
    tasks = [
        (sample, split, methods, fold_rng)
        for split, fold_rng in zip(splits, rng.spawn(len(splits)), strict=True)
    ]
    progress = Progress("Aggregating", len(tasks), disp)
    folds = run_tasks(_run_fold, tasks, n_jobs, progress)

    usable = [j for j in range(len(methods)) if all(j in m.few for m, _ in folds)]
    methods, final = [methods[j] for j in usable], folds.pop(0)[0].keeping(usable)
    single = np.flatnonzero([*(m.n_clusters == 1 for m in methods), True])
    stacks = []
    for view, scheme in zip(views, schemes, strict=True):
        stacks.append(_stack(view, scheme, folds[: len(scheme)], final, single))
        del folds[: len(scheme)]
    return Ensemble(methods, stacks, known_groups)
