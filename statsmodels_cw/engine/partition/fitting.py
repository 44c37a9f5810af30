"""From a sample to a fitted partition: search, tune, repair and finish exactly."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...local import ComponentModel
from ..capacity import check_capacity, check_cluster_sizes, packing_error
from ..fit import Fit
from ..problem import Problem, Tuning
from ..sample import Sample
from ..specification import Specification
from ..tuning import choose_tuning
from .effort import Effort
from .rare_levels import reassign_rare_levels
from .retuning import retune
from .rows import search_rows


def fit_by_search(
    spec: Specification,
    sample: Sample,
    effort: Effort,
    rng: np.random.Generator,
    start: np.ndarray | None,
) -> Fit:
    """Search for the partition and fit each cluster."""
    problem = spec.problem(sample)
    check_capacity(problem)
    labels, report = search_rows(problem, effort, rng, start)
    if not np.isfinite(report.trace[-1]):
        raise packing_error(problem)
    if spec.tuning is None:
        choose = partial(_chosen_tuning, spec)
        problem, labels = retune(problem, labels, choose, effort, rng)
    fit = _exact_fit(spec, problem, labels, first_rows(labels))
    # Without rounds of improvement the search is the paper's, and stays plain.
    repaired = None if effort.refine == 0 else reassign_rare_levels(spec, sample, fit)
    if repaired is not None:
        if spec.tuning is None:
            problem = problem.with_tuning(Tuning(fit.tuning))
        fit = _exact_fit(spec, problem, repaired, first_rows(repaired))
    return replace(fit, search=report.ending_at(fit.criterion))


def fit_given_labels(spec: Specification, sample: Sample, labels: np.ndarray) -> Fit:
    """Fit each cluster of a known partition."""
    problem = spec.problem(sample)
    if spec.n_clusters == 1:
        check_capacity(problem)
    if spec.tuning is None:
        problem = problem.with_tuning(Tuning(_chosen_tuning(spec, problem, labels)))
    fit = _exact_fit(spec, problem, labels, np.arange(spec.n_clusters))
    if spec.n_clusters > 1 and not spec.lenient:
        check_cluster_sizes(fit, spec.local, spec.min_size or 0)
    return fit


def first_rows(labels: np.ndarray) -> np.ndarray:
    """Return the position of each cluster's first row, which breaks ties in size."""
    return np.array([np.argmax(labels == k) for k in range(labels.max() + 1)])


def _chosen_tuning(
    spec: Specification, problem: Problem, labels: np.ndarray
) -> np.ndarray:
    tuning = choose_tuning(problem, labels)
    if spec.typological and spec.n_clusters > 1:
        # Residuals in X must remain, and be comparable between the clusters.
        tuning[:] = min(tuning.max(), max(1, problem.matrix.rank // 2))
    return tuning


def _exact_fit(
    spec: Specification, problem: Problem, labels: np.ndarray, ties: np.ndarray
) -> Fit:
    """Order the clusters by size, then by `ties`, and fit them in full precision."""
    sample, scaling, count = problem.sample, problem.matrix.scaling, spec.n_clusters
    sizes = np.bincount(labels, minlength=count)
    if problem.tuning.by_size:  # as `Tuning` breaks them
        ties = np.arange(count)
    order = np.lexsort((ties, -sizes))
    tuning = problem.tuning.of(sizes[None])[0]
    if isinstance(spec.local, ComponentModel) and count > 1:  # never an exact fit
        tuning = np.minimum(tuning, sizes - 2).clip(1)
    # One cluster's rows are copied at a time.
    parts = (sample.take(np.flatnonzero(labels == k)) for k in order)
    clusters = spec.fit_clusters(
        parts if count > 1 else [sample], tuning[order], scaling
    )
    if problem.objective.residual_only:
        criterion = sum(cluster.ssr @ scaling.y_factor**2 for cluster in clusters)
    else:
        planes = problem.fit_labels(problem.unit_labels(labels)[None])
        criterion = problem.objective.in_user_units(planes.criterion)[0]
    renamed = np.argsort(order)[labels]
    return Fit(renamed, tuple(clusters), scaling, float(criterion), problem.min_size)
