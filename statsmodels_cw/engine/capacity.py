"""Refuse more clusters or coefficients than the rows can support."""

import numpy as np

from ..local import LocalModel
from .fit import Fit
from .problem import Problem


class TooFewRowsError(ValueError):
    """The rows cannot hold the clusters asked for."""


def check_capacity(problem: Problem) -> None:
    """Refuse a problem that has no admissible partition."""
    matrix, count, n = problem.matrix, problem.n_clusters, problem.n_rows
    if not matrix.local.shrinks and n <= matrix.rank + matrix.intercept:
        raise TooFewRowsError(
            f"Least squares would fit these {n} rows exactly: there are too many "
            "predictors for them. Use ClusterwisePLS, or fewer predictors."
        )
    usable = np.minimum(problem.unit_sizes, problem.min_size).sum()
    most = int(usable // problem.min_size)
    if matrix.n_shared:
        most = min(
            most, (n - matrix.n_shared) // min(problem.min_size, matrix.min_rows(0))
        )
    most = max(most, 1)
    if count <= most:
        return
    if problem.unit_of_row is not None and count > problem.n_units:
        cause, other = f"there are only {problem.n_units} groups", ""
    else:
        cause = f"each needs {problem.min_size} of the {n} rows (min_cluster_size)"
        if matrix.n_shared:
            cause += f", and the shared terms need {matrix.n_shared}"
        other = _smaller_model(matrix.local)
    raise TooFewRowsError(
        f"n_clusters={count} is more than the data can hold: {cause}. "
        f"Use at most n_clusters={most}{other}."
    )


def check_cluster_sizes(fit: Fit, local: LocalModel, min_size: int) -> None:
    """Refuse a given partition with a cluster that its model would fit exactly."""
    for size, cluster in zip(np.bincount(fit.labels), fit.clusters, strict=True):
        needed = max(min_size, np.floor(size - cluster.df_resid) + 1)
        if size < needed:
            raise TooFewRowsError(
                f"A cluster of the partition has only {size} rows; its model needs at "
                f"least {needed:.0f}. Merge it with another{_smaller_model(local)}."
            )


def packing_error(problem: Problem) -> TooFewRowsError:
    """Return the error for a search that found no partition of large enough parts."""
    return TooFewRowsError(
        f"The groups could not be packed into {problem.n_clusters} clusters of at "
        f"least {problem.min_size} rows. Lower n_clusters or min_cluster_size."
    )


def _smaller_model(local: LocalModel) -> str:
    return "" if local.shrinks else ", or use ClusterwisePLS"
