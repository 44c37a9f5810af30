"""What defines a clusterwise regression, and the problem that it sets on a sample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ..local import OLS, ComponentModel, LocalModel
from ..runtime.memory import require_memory
from .capacity import TooFewRowsError, check_capacity
from .exact import LocalFit, fit_cluster
from .joint import fit_jointly
from .objective import (
    Cohesive,
    MakeObjective,
    SquaredResiduals,
    Typological,
    standardised_metric,
)
from .problem import Problem, Tuning
from .sample import Sample
from .scaling import Geometry, Scaling, fit_scaling
from .tuning import repeats
from .working_matrix import WorkingMatrix, make_working_matrix


@dataclass(frozen=True)
class Specification:
    """Everything that defines a fit but the rows and the effort."""

    local: LocalModel
    geometry: Geometry
    n_clusters: int = 1
    # One for all, or one for each cluster, largest first; None: chosen in each.
    tuning: tuple[float, ...] | None = (0.0,)
    cohesion: float = 0.0
    min_size: int | None = None
    typological: bool = False
    # Coefficients common to all clusters: 0 is the intercept, j + 1 the slope of x_j.
    shared: tuple[int, ...] = ()
    # Inside resampling, components past the rank of the rows at hand are just capped.
    lenient: bool = False

    @property
    def plain_least_squares(self) -> bool:
        """Whether each cluster is statsmodels' OLS on its rows."""
        return not self.local.shrinks

    def with_clusters(self, count: int) -> Self:
        """Return the method for `count` clusters, all at the largest tuning value."""
        tuning = self.tuning and (max(self.tuning),)
        return replace(self, n_clusters=count, tuning=tuning)

    def for_share(self, share: float) -> Self:
        """Return the method for a share of the rows, such as a training fold."""
        min_size = self.min_size and max(2, int(self.min_size * share))
        return replace(self, min_size=min_size, lenient=True)

    def for_fold(self, train: Sample, share: float) -> Self:
        """Return the method for a training fold, where no predictor need vary."""
        method = self.for_share(share)
        if np.any(train.x != train.x[train.w.argmax()], axis=1) @ train.w:
            return method
        return replace(method, local=OLS(), tuning=(0.0,), typological=False)

    def problem(self, sample: Sample, double: bool = False) -> Problem:
        """Prepare the rows of positive weight for a search, or refuse them.

        The working matrix is in single precision where that is safe, unless `double`.
        """
        sample = sample.counted()
        n, p = sample.x.shape
        width = min(n, p) + 2
        require_memory(
            8.0 * (1.5 * n * p + width**2 * (8 + 4 * self.n_clusters)),
            f"Fitting {n:,} rows by {p:,} predictors",
            "Use fewer rows or predictors.",
        )
        scaling = fit_scaling(sample, self.geometry)
        matrix = make_working_matrix(
            sample, self.local, self.geometry, scaling, self.shared, double
        )
        tuning = self._first_tuning(sample, matrix)
        min_size = self.min_size or self._default_min_size(matrix, tuning)
        objective = self._objective(sample, matrix)
        return Problem(matrix, sample, objective, tuning, min_size)

    def check_room(self, problem: Problem) -> None:
        """Refuse more clusters or coefficients than the rows can support."""
        check_capacity(problem)

    def fit_clusters(
        self,
        parts: Iterable[Sample],
        tuning: Sequence[float] | np.ndarray,
        scaling: Scaling,
        precisions: np.ndarray | None = None,
    ) -> list[LocalFit]:
        """Fit each cluster to its rows exactly; `precisions` weigh shared terms."""
        intercept = self.geometry.intercept
        if self.shared and len(tuning) > 1:
            return fit_jointly(parts, self.shared, scaling, intercept, precisions)
        return [
            fit_cluster(rows, self.local, value, scaling, intercept)
            for rows, value in zip(parts, tuning, strict=True)
        ]

    def _first_tuning(self, sample: Sample, matrix: WorkingMatrix) -> Tuning:
        local, count, rank = matrix.local, self.n_clusters, matrix.rank
        if not rank and local.tuning_name:
            raise TooFewRowsError(
                f"{local.name} needs a predictor that varies, and there is none. Add "
                "one, or use ClusterwiseOLS for a model with an intercept alone."
            )
        if self.tuning is None:
            rows, variance = (
                np.sum(1 / repeats(sample)).round() / count,
                matrix.scaling.variance,
            )
            first = local.first_tuning_value(rows, rank, variance)
            return Tuning(np.full(count, 1.0 if self.typological else float(first)))
        most = max(self.tuning)
        if isinstance(local, ComponentModel) and most > rank and not self.lenient:
            raise ValueError(
                f"n_components={most:.0f} is more than the data allow: the centred "
                f"predictors have rank {rank}. Use at most {rank}."
            )
        values = np.broadcast_to(np.array(self.tuning, float), count)
        return Tuning(values, by_size=len(set(self.tuning)) > 1)

    def _default_min_size(self, matrix: WorkingMatrix, tuning: Tuning) -> int:
        size = max(map(matrix.min_rows, tuning.values))
        # Spreads are estimated too, and a few rows can make one vanish by chance.
        return max(2 * size, min(len(matrix.z) // 20, 50)) if self.typological else size

    def _objective(self, sample: Sample, matrix: WorkingMatrix) -> MakeObjective:
        if self.typological:
            return Typological
        if not self.cohesion:
            return SquaredResiduals
        metric = self.cohesion * standardised_metric(sample, matrix)
        return partial(Cohesive, metric=metric)
