"""How often resampling leaves each row in its cluster (Hennig, 2007)."""

from dataclasses import replace

import numpy as np

from ..engine.estimate import Estimate
from ..engine.partitioning import Partitioning
from ..runtime.workers import one_blas_thread
from .replicates import Replicates, match_clusters, replicate

__all__ = ["label_stability", "match_clusters", "partition_stability"]

STABILITY_REPLICATES = 50  # that are applied to all the rows of large data


def partition_stability(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each row keeps its label, and each cluster's Jaccard overlap."""
    with one_blas_thread():
        replicates = replicate(estimate, search=True)
        found = (
            _labels_under(replicates) if replicates.found is None else replicates.found
        )
    kept, jaccard = label_stability(replicates.problem, replicates.labels, found)
    rows = np.full(len(estimate.sample), np.nan)  # a row of weight zero is never drawn
    rows[estimate.sample.w > 0] = kept
    return rows, jaccard


def label_stability(
    problem: Partitioning, labels: np.ndarray, found: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each row keeps its label in `found`; each cluster's overlap."""
    own = problem.indicators(labels[None])[0]
    jaccard = np.zeros(problem.n_clusters)
    for other in found:
        inside = problem.indicators(other[None])[0]
        both = np.count_nonzero(own & inside, axis=1)
        jaccard += both / np.count_nonzero(own | inside, axis=1)
    return problem.per_row(np.mean(found == labels, axis=0)), jaccard / len(found)


def _labels_under(replicates: Replicates) -> np.ndarray:
    """Return the labels that the fitted planes give once they are moved."""
    problem, found = replicates.problem, []
    planes = problem.fit_labels(replicates.labels[None])
    for move in replicates.moves[:STABILITY_REPLICATES]:
        forms = planes.residual_forms.copy()
        forms[0, :, :, : move.shape[1]] += move.swapaxes(1, 2)
        found.append(problem.nearest(replace(planes, residual_forms=forms))[0])
    return np.array(found)
