"""Refit on resampled rows, search included, to learn how much a fit can move."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..engine.exact import LocalFit
from ..engine.method import Fit, Method
from ..engine.partition.search import descend
from ..engine.partition.starts import layer_starts, mixed_starts, subset_starts
from ..engine.problem import Problem, Tuning, Variants
from ..engine.sample import Sample
from ..engine.scaling import reciprocal
from ..engine.tuning import held_out_errors, simplest_good, tuning_candidates
from ..local import CrossProducts
from ..runtime.memory import chunks
from ..runtime.progress import Progress
from ..runtime.workers import run_tasks

N_REPLICATES = 200
MAX_ROWS = 3_000  # past this, replicates run on a subsample and are scaled to size
STABILITY_REPLICATES = 50  # that are applied to all the rows of large data
_FRESH = (subset_starts, subset_starts, layer_starts)
_STEPS = 20
_HANDICAP = 3.0
# Rows left out keep this weight, so that a rare level stays estimable.
_TRACE = 1e-4
# The rows left out are too few to choose tuning alone; drawn rows count this much.
_SEEN = 0.25
_RARE_ROWS, _MOST_RARE = 20, 500  # rows that carry a rare column; such columns


@dataclass(frozen=True)
class Replicates:
    """How the replicates depart from the fit."""

    deviations: np.ndarray  # (R, K, 1 + p, q), intercept first
    row_stability: np.ndarray  # (n,) share of replicates that keep the row's cluster
    jaccard: np.ndarray  # (K,) mean overlap of each cluster with its match


class _Plan(NamedTuple):
    problem: Problem
    labels: np.ndarray  # (units,) the fitted partition
    df_model: float  # of a cluster, on average
    searched: bool
    retune: bool  # choose the tuning again
    rescale: bool  # standardise the columns again


def match_clusters(
    problem: Problem, labels: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """Return (B, K): the cluster that shares most rows with each reference cluster."""
    inside = problem.indicators(reference[None])[0] * problem.unit_sizes
    shared = problem.indicators(labels).astype(np.float32) @ inside.T.astype(np.float32)
    return np.stack([linear_sum_assignment(-table.T)[1] for table in shared])


def _refit(plan: _Plan, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each replicate's best partition, from the fit's and from fresh ones."""
    problem, count, each = plan.problem, len(counts), 1 + len(_FRESH)
    variants = Variants(counts=counts, of_member=np.arange(count).repeat(each))
    starts = np.tile(plan.labels, (count, each, 1))
    own = Variants(counts=counts, of_member=np.arange(count).repeat(len(_FRESH)))
    fresh = mixed_starts(problem, count * len(_FRESH), rng, own, _FRESH)
    starts[:, 1:] = fresh.reshape(count, len(_FRESH), -1)
    found = descend(problem, starts.reshape(count * each, -1), variants, _STEPS)
    # The fit has had a long search on nearly these rows, and the fresh starts a short
    # one. It wins only by more than such a search gains from noise.
    criteria = found.criterion.reshape(count, each)
    parameters = problem.n_clusters * (problem.n_clusters - 1) * (plan.df_model + 1)
    criteria[:, 0] += np.abs(criteria[:, 0]) * _HANDICAP * parameters / problem.n_rows
    best = criteria.argmin(axis=1)
    return found.labels[np.arange(count) * each + best]


def _rescaled(plan: _Plan, products: CrossProducts) -> tuple[CrossProducts, np.ndarray]:
    """Standardise each replicate's columns anew; return the factors too."""
    problem = plan.problem
    if not plan.rescale:
        return products, np.ones((len(products.weight), 1))
    shape = (-1, problem.n_clusters, len(products.noise))
    weight = products.weight.reshape(-1, problem.n_clusters, 1)
    means = products.x_mean.reshape(shape)
    total = weight.sum(axis=1, keepdims=True)
    overall = np.sum(weight * means, axis=1, keepdims=True) / total
    squares = products.squares().reshape(shape) + weight * (means - overall) ** 2
    x = problem.space.z[:, 1 : -problem.space.n_responses]
    original = problem.weights @ (x - np.average(x, 0, problem.weights)) ** 2
    ratio = np.clip(original / np.maximum(squares.sum(axis=1), 1e-300), 0.1, 10)
    factor = np.sqrt(ratio).repeat(problem.n_clusters, axis=0)
    return products.scaled(factor), factor


def _equations(plan: _Plan, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the replicates' coefficients on z, (B, K, 1 + r, q)."""
    problem, local = plan.problem, plan.problem.space.local
    inside, each = problem.indicators(labels), np.arange(len(labels))
    drawn = Variants(counts=np.maximum(counts, _TRACE), of_member=each)
    products = problem.statistics.products(problem.sums(inside, drawn))
    scaled, factor = _rescaled(plan, products)
    sizes = problem.sizes(labels, Variants(counts=counts, of_member=each))
    if plan.retune:
        left_out = Variants(counts=np.where(counts, _SEEN, 1.0), of_member=each)
        test = problem.statistics.products(problem.sums(inside, left_out))
        path = local.path(scaled, tuning_candidates(problem)) * factor[:, None, :, None]
        errors = held_out_errors(path, products, test)
        chosen = simplest_good(problem, errors, np.maximum(sizes.ravel(), 1))
        coef = path[np.arange(len(path)), chosen]
    else:
        coef = local.solve(scaled, problem.tuning.of(sizes).ravel()) * factor[..., None]
    constant = products.y_mean - np.einsum("np,npq->nq", products.x_mean, coef)
    equations = np.concatenate([constant[:, None], coef], axis=1)
    return equations.reshape(*sizes.shape, *equations.shape[1:])


def _replicate(
    plan: _Plan, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the equations and labels of `count` replicates, matched to the fit."""
    problem = plan.problem
    units = np.flatnonzero(problem.unit_sizes)
    counts = np.zeros((count, problem.n_units), np.float32)
    for drawn in counts:
        drawn[:] = np.bincount(rng.choice(units, len(units)), minlength=len(drawn))
    if plan.searched:
        labels = _refit(plan, counts, rng)
    else:
        labels = np.tile(plan.labels, (count, 1))
    matches = match_clusters(problem, labels, plan.labels)
    each = np.arange(count)[:, None]
    renamed = np.argsort(matches, axis=1).astype(labels.dtype)[each, labels]
    return _equations(plan, labels, counts)[each, matches], renamed


def bootstrap(
    method: Method,
    sample: Sample,
    fit: Fit,
    rng: np.random.Generator,
    n_jobs: int | None,
    disp: bool | None,
) -> Replicates:
    """Resample the rows, or the groups, and fit again."""
    whole = method.problem(sample).with_tuning(Tuning(np.maximum(fit.tuning, 0.0)))
    space = whole.space
    problem, rows = whole.draw(max(MAX_ROWS, 40 * whole.n_clusters * space.rank), rng)
    # A replicate has about two thirds as many distinct rows.
    floor = space.local.min_rows(space.rank, fit.tuning.min()) - 1
    problem.min_size = max(problem.min_size * 2 // 3, min(problem.min_size, floor))
    scale_matters = not (space.rotated or space.local.affine_invariant)
    labels = problem.unit_labels(fit.labels[rows])
    plan = _Plan(
        problem,
        labels,
        df_model=float(np.mean([cluster.df_model for cluster in fit.clusters])),
        searched=fit.search is not None,
        retune=method.tuning is None and not method.typological,
        rescale=method.geometry.scale and scale_matters,
    )

    runs = chunks(N_REPLICATES, (1 + len(_FRESH)) * problem.member_size, 2**20)
    tasks = [
        (plan, run.stop - run.start, seed)
        for run, seed in zip(runs, rng.spawn(len(runs)), strict=True)
    ]
    progress = Progress("Resampling", N_REPLICATES, disp)
    parts = run_tasks(_replicate, tasks, n_jobs, progress)
    equations, found = (np.concatenate(part) for part in zip(*parts, strict=True))

    once = np.ones((1, problem.n_units))
    fixed = plan._replace(retune=False)
    centre = _equations(fixed, labels[None], once)
    share = problem.unit_sizes.sum() / whole.unit_sizes.sum()
    if problem.unit_of_row is not None:
        drawn = np.count_nonzero(problem.unit_sizes)
        share = drawn / np.count_nonzero(whole.unit_sizes)
    if share < 1:  # the subsample has a fit of its own, which the replicates surround
        centre = equations.mean(axis=0)
    moves = (equations - centre) * np.sqrt(share)
    own = whole.unit_labels(fit.labels)
    if problem is not whole:
        shown = moves[:STABILITY_REPLICATES]
        found = _labels_under(whole, own, shown) if plan.searched else own[None]
    no_move = np.zeros_like(moves[0, 0])
    origin = space.equations(no_move[0], no_move[1:])
    deviations = space.equations(moves[:, :, 0], moves[:, :, 1:]) - origin
    return Replicates(deviations, *label_stability(whole, own, found))


def _labels_under(
    problem: Problem, labels: np.ndarray, moves: np.ndarray
) -> np.ndarray:
    """Return the labels that the fitted planes give once they are moved."""
    planes = problem.fit_labels(labels[None])
    found = np.empty((len(moves), problem.n_units), problem.label_type)
    for move, moved_labels in zip(moves, found, strict=True):
        forms = planes.residual_forms.copy()
        forms[0, :, :, : move.shape[1]] += move.swapaxes(1, 2)
        moved_labels[:] = problem.nearest(replace(planes, residual_forms=forms))[0]
    return found


def label_stability(
    problem: Problem, labels: np.ndarray, found: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each row keeps its label in `found`; each cluster's overlap."""
    own = problem.indicators(labels[None])[0]
    jaccard = np.zeros(problem.n_clusters)
    for other in found:
        inside = problem.indicators(other[None])[0]
        both = np.count_nonzero(own & inside, axis=1)
        jaccard += both / np.count_nonzero(own | inside, axis=1)
    return problem.per_row(np.mean(found == labels, axis=0)), jaccard / len(found)


def textbook_root(cluster: LocalFit, intercept: bool, response: int) -> np.ndarray:
    """Return F with F F' the least-squares covariance, intercept first."""
    root = np.zeros((1 + len(cluster.root), intercept + cluster.root.shape[1]))
    root[1:, intercept:] = cluster.root
    if intercept:
        root[0] = np.r_[cluster.weight**-0.5, -cluster.x_mean @ cluster.root]
    return root * np.sqrt(cluster.variance[response])


def resampled_root(deviations: np.ndarray, textbook: np.ndarray | None) -> np.ndarray:
    """Return F with F F' the covariance of the deviations (R, 1 + p).

    For least squares it is nowhere below the textbook one: resampling cannot see
    the noise in a coefficient that rests on a row or two.
    """
    root = deviations.T / np.sqrt(len(deviations))
    if textbook is None or not textbook.any():
        return root
    lengths = np.linalg.norm(textbook, axis=1, keepdims=True)
    live = lengths[:, 0] > 0
    scaled = textbook[live] / lengths[live]
    relative = np.linalg.lstsq(scaled, root[live] / lengths[live], rcond=1e-14)[0]
    values, vectors = np.linalg.eigh(relative @ relative.T)
    values = np.maximum(np.where(values < 0.1, np.median(values), values), 1.0)
    return textbook @ (vectors * np.sqrt(values))


def with_rare_columns(
    root: np.ndarray, rows: Sample, cluster: LocalFit, response: int
) -> np.ndarray:
    """Give a slope that rests on a few rows at least a simple regression's variance.

    It is the floor of `resampled_root`, for the models that shrink.
    """
    squares = (rows.x - cluster.x_mean) ** 2 * rows.w[:, None]
    totals = squares.sum(axis=0) * cluster.estimable[1:]
    carried_by = reciprocal(np.sum((squares * reciprocal(totals)) ** 2, axis=0))
    lacking = cluster.variance[response] * reciprocal(totals) - np.sum(root[1:] ** 2, 1)
    lacking *= carried_by < min(_RARE_ROWS, len(rows) / 6)
    rare = np.argsort(-lacking * totals)[: min(np.sum(lacking > 0), _MOST_RARE)]
    extra = np.zeros((len(root), len(rare)))
    extra[1 + rare, np.arange(len(rare))] = np.sqrt(lacking[rare])
    extra[0] = -cluster.x_mean @ extra[1:]
    return np.hstack([root, extra])
