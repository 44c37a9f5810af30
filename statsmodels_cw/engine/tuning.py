"""Choose each cluster's components or penalty, by its error on held-out rows."""

import numpy as np

from ..local import CrossProducts
from .dependence import rounding_step
from .problem import Problem
from .sample import Sample

FEW_ROWS = 2.5  # for each predictor; with fewer, least squares is no yardstick
_FOLDS = 10


def tuning_candidates(problem: Problem) -> np.ndarray:
    """Return the tuning values worth trying, simplest first."""
    matrix = problem.matrix
    return matrix.local.candidates(matrix.rank, matrix.scaling.variance)


def held_out_errors(
    path: np.ndarray, train: CrossProducts, test: CrossProducts
) -> np.ndarray:
    """Return the squared errors (N, L) on `test` of a path fitted to `train`."""
    errors = test.yy[:, None] - 2 * np.einsum("nlpq,npq->nl", path, test.xy)
    for candidate, response in np.ndindex(path.shape[1], path.shape[3]):
        coef = path[:, candidate, :, response]
        errors[:, candidate] += np.einsum("np,np->n", coef, test.times(coef))
    shift = np.einsum("np,nlpq->nlq", test.x_mean - train.x_mean, path)
    bias = shift - (test.y_mean - train.y_mean)[:, None]
    return errors + test.weight[:, None] * np.sum(bias**2, axis=2)


def simplest_good(
    problem: Problem, errors: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return the position of the simplest candidate with nearly the least error.

    Close is one row's error. With few rows for the predictors it is half a standard
    error: there, components that only interpolate noise cost next to nothing.
    """
    matrix = problem.matrix
    needed = [matrix.min_rows(c) for c in tuning_candidates(problem)]
    errors = np.where(sizes[:, None] < np.r_[0, needed[1:]], np.inf, errors)
    least = errors.min(axis=1)
    slack = np.where(sizes < FEW_ROWS * matrix.rank, (2 * sizes) ** -0.5, 1 / sizes)
    return np.argmax(errors <= (least + np.abs(least) * slack)[:, None], axis=1)


def repeats(sample: Sample) -> np.ndarray:
    """Return how often each row's response stands in its block, as scans of it do."""
    dependence = sample.dependence
    if dependence.independent or rounding_step(sample.y[:, 0]):
        return np.ones(len(sample))
    values = np.unique(sample.y[:, 0], return_inverse=True)[1]
    keys = dependence.blocks * len(sample) + values
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[inverse]


def _folds(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """Deal the blocks out in order of the response, whatever the rows' order."""
    z, q = problem.matrix.z, problem.matrix.n_responses
    order = np.lexsort((np.einsum("ij,ij->i", z, z), z[:, -q], labels))
    folds = problem.sample.dependence.folds(_FOLDS, order)
    for k in range(problem.n_clusters):
        rows = order[labels[order] == k]
        if len(rows) and not np.ptp(folds[rows]):  # one block cannot be held out
            folds[rows] = np.arange(len(rows)) % _FOLDS
    return folds


def choose_tuning(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """Return each cluster's tuning value, by cross-validation among its rows."""
    n_clusters, folds = problem.n_clusters, _folds(problem, labels)
    held_out = problem.statistics.of_rows(
        (folds * n_clusters + labels)[:, None],
        np.arange(problem.n_rows),
        problem.weights[:, None],
        _FOLDS * n_clusters,
    )
    by_fold = held_out.reshape(_FOLDS, n_clusters, *held_out.shape[1:])
    rest = (by_fold.sum(axis=0) - by_fold).reshape(held_out.shape)
    train, test = (
        problem.statistics.products(rest),
        problem.statistics.products(held_out),
    )
    candidates = tuning_candidates(problem)
    errors = held_out_errors(problem.matrix.local.path(train, candidates), train, test)
    errors = errors.reshape(_FOLDS, n_clusters, -1).sum(axis=0)
    sizes = np.bincount(labels, 1 / repeats(problem.sample), n_clusters).round(6)
    return candidates[simplest_good(problem, errors, sizes)]
