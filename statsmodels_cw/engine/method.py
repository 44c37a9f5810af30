"""A clusterwise method as a value: applied to a sample, it gives a fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ..local import OLS, ComponentModel, LocalModel
from ..runtime.memory import chunks, require_memory
from ..runtime.workers import one_blas_thread
from .exact import LocalFit, fit_cluster
from .objective import Cohesive, SquaredResiduals, Typological
from .partition.rare_levels import reassign_rare_levels
from .partition.retuning import retune
from .partition.search import Effort, SearchReport, search
from .problem import Problem, Tuning
from .sample import Sample
from .scaling import Geometry, Scaling, fit_scaling, reciprocal
from .tuning import choose_tuning
from .working_matrix import WorkingMatrix, make_working_matrix


class TooFewRowsError(ValueError):
    """The rows cannot hold the clusters asked for."""


def packing_error(problem: Problem) -> TooFewRowsError:
    """Return the error for a search that found no partition of large enough parts."""
    return TooFewRowsError(
        f"The groups could not be packed into {problem.n_clusters} clusters of at "
        f"least {problem.min_size} rows. Lower n_clusters or min_cluster_size."
    )


@dataclass(frozen=True)
class Fit:
    """A partition, largest cluster first, and each cluster's equation."""

    labels: np.ndarray
    clusters: tuple[LocalFit, ...]
    scaling: Scaling
    criterion: float
    min_size: int
    search: SearchReport | None = None
    names: tuple[str, ...] = ()  # the labels that a given partition came with

    @property
    def tuning(self) -> np.ndarray:
        """Each cluster's components or penalty."""
        return np.array([cluster.tuning_value for cluster in self.clusters])

    def predictions(self, x: np.ndarray) -> np.ndarray:
        """Return every cluster's prediction for every row, (m, K, q)."""
        slopes = np.hstack([cluster.slopes for cluster in self.clusters])
        intercepts = np.stack([cluster.intercept for cluster in self.clusters])
        return (x @ slopes).reshape(len(x), *intercepts.shape) + intercepts

    def fitted(self, x: np.ndarray) -> np.ndarray:
        """Return each training row's value in its own cluster, (n, q)."""
        parts = [
            self.predictions(x[run])[np.arange(run.stop - run.start), self.labels[run]]
            for run in chunks(len(x), x.shape[1] + len(self.clusters))
        ]
        return np.concatenate(parts)


@dataclass(frozen=True)
class Method:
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

    def with_clusters(self, count: int) -> Self:
        """Return the method for any number of clusters; unequal tuning become one."""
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

    def plain(self) -> "Method":
        """Return the same local model under the paper's criterion."""
        base = Method(self.local, self.geometry, self.n_clusters, self.tuning)
        return replace(base, min_size=self.min_size, lenient=True)

    def problem(self, sample: Sample) -> Problem:
        """Prepare the sample for a search, or refuse it."""
        n, p = sample.x.shape
        width = min(n, p) + 2
        require_memory(
            8.0 * (1.5 * n * p + width**2 * (8 + 4 * self.n_clusters)),
            f"Fitting {n:,} rows by {p:,} predictors",
            "Use fewer rows or predictors.",
        )
        scaling = fit_scaling(sample, self.geometry)
        space = make_working_matrix(sample, self.local, self.geometry, scaling)
        tuning = self._first_tuning(space, sample.n_counted)
        min_size = self.min_size or self._default_min_size(space, tuning)
        objective = self._objective(sample, space)
        return Problem(space, sample.w, sample.groups, objective, tuning, min_size)

    def _first_tuning(self, space: WorkingMatrix, n: int) -> Tuning:
        local, count = self.local, self.n_clusters
        if not space.rank and local.tuning_name:
            raise TooFewRowsError(
                f"{local.name} needs a predictor that varies, and there is none. Add "
                "one, or use ClusterwiseOLS for a model with an intercept alone."
            )
        if self.tuning is None:
            first = local.first_tuning_value(
                n / count, space.rank, space.scaling.row_inertia
            )
            return Tuning(np.full(count, 1.0 if self.typological else float(first)))
        most = max(self.tuning)
        if isinstance(local, ComponentModel) and most > space.rank and not self.lenient:
            raise ValueError(
                f"n_components={most:.0f} is more than the data allow: the centred "
                f"predictors have rank {space.rank}. Use at most {space.rank}."
            )
        values = np.broadcast_to(np.array(self.tuning, float), count)
        return Tuning(values, by_size=len(set(self.tuning)) > 1)

    def _default_min_size(self, space: WorkingMatrix, tuning: Tuning) -> int:
        size = max(
            self.local.min_rows(space.rank, tuning_value)
            for tuning_value in tuning.values
        )
        # Spreads are estimated too, and a few rows can make one vanish by chance.
        return max(2 * size, min(len(space.z) // 20, 50)) if self.typological else size

    def _objective(
        self, sample: Sample, space: WorkingMatrix
    ) -> Callable[[WorkingMatrix, np.ndarray], SquaredResiduals]:
        if self.typological:
            return Typological
        if not self.cohesion:
            return SquaredResiduals
        return partial(Cohesive, metric=self.cohesion * _unit_free(sample, space))

    def check_room(self, problem: Problem) -> None:
        """Refuse more clusters or coefficients than the rows can support."""
        n, rank = int(problem.unit_sizes.sum()), problem.space.rank
        if self.local.affine_invariant and n <= rank + self.geometry.intercept:
            raise TooFewRowsError(
                f"Least squares would fit these {n} rows exactly: there are too many "
                "predictors for them. Use ClusterwisePLS, or fewer predictors."
            )
        usable = np.minimum(problem.unit_sizes, problem.min_size).sum()
        count, most = self.n_clusters, max(1, int(usable // problem.min_size))
        if count <= most:
            return
        if problem.unit_of_row is not None and count > problem.n_units:
            cause = f"there are only {problem.n_units} groups"
            other = ""
        else:
            cause = f"each needs {problem.min_size} of the {n} rows (min_cluster_size)"
            other = ", or ClusterwisePLS" * self.local.affine_invariant
        raise TooFewRowsError(
            f"n_clusters={count} is more than the data can hold: {cause}. "
            f"Use at most n_clusters={most}{other}."
        )

    def fit(
        self,
        sample: Sample,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None = None,
    ) -> Fit:
        """Search for the partition and fit each cluster."""
        if sample.n_counted < len(sample):
            rows = np.flatnonzero(sample.w)
            start = None if start is None else start[rows]
            fit = self.fit(sample.take(rows), effort, rng, start)
            return replace(fit, labels=_with_weightless(sample, fit))
        with one_blas_thread():
            problem = self.problem(sample)
            self.check_room(problem)
            if self.n_clusters == 1:
                return self._known(sample, problem, np.zeros(len(sample), np.intp))
            labels, report = search(problem, effort, rng, start)
            if not np.isfinite(report.trace[-1]):
                raise packing_error(problem)
            if self.tuning is None:
                problem, labels = retune(
                    problem, labels, self._chosen_tuning, effort, rng
                )
            fit = self._finish(sample, problem, labels, self._first_rows(labels))
            homes = self._homes(sample, fit, effort)
            if homes is not None:
                if self.tuning is None:
                    problem = problem.with_tuning(Tuning(np.maximum(fit.tuning, 0.0)))
                fit = self._finish(sample, problem, homes, self._first_rows(homes))
        if self.tuning is None or homes is not None:
            trace = np.r_[report.trace[:-1], fit.criterion]
            return replace(fit, search=replace(report, trace=trace))
        # The search ran in single precision; its figures end on the exact one.
        exact = fit.criterion / report.trace[-1] if report.trace[-1] else 1.0
        report = report.scaled(exact if abs(exact - 1) < 1e-4 else 1.0)
        report.trace[-1] = fit.criterion
        return replace(fit, search=report)

    def _chosen_tuning(self, problem: Problem, labels: np.ndarray) -> np.ndarray:
        tuning = choose_tuning(problem, labels)
        if self.typological and self.n_clusters > 1:
            # Residuals in X must remain, and be comparable between the clusters.
            tuning[:] = min(tuning.max(), max(1, problem.space.rank // 2))
        return tuning

    def _first_rows(self, labels: np.ndarray) -> np.ndarray:
        return np.array([np.argmax(labels == k) for k in range(self.n_clusters)])

    def _homes(self, sample: Sample, fit: Fit, effort: Effort) -> np.ndarray | None:
        """Return better labels, if some rows hold a coefficient to themselves."""
        if effort.refine == 0:  # the paper's algorithm stays plain
            return None

        def refit(rows: Sample, tuning_value: float) -> LocalFit:
            intercept = self.geometry.intercept
            return fit_cluster(rows, self.local, tuning_value, fit.scaling, intercept)

        homes = reassign_rare_levels(
            sample, fit.labels, fit.clusters, fit.min_size, refit
        )
        return None if np.array_equal(homes, fit.labels) else homes

    def fit_partition(self, sample: Sample, labels: np.ndarray) -> Fit:
        """Fit each cluster of a known partition."""
        with one_blas_thread():
            problem = self.problem(sample)
            if self.n_clusters == 1:
                self.check_room(problem)
            fit = self._known(sample, problem, labels)
        sizes = np.bincount(fit.labels, sample.w > 0).astype(int)
        for size, cluster in zip(sizes, fit.clusters, strict=True):
            needed = max(self.min_size or 0, np.floor(size - cluster.df_resid) + 1)
            if size < needed and self.n_clusters > 1 and not self.lenient:
                other = ", or use ClusterwisePLS" * self.local.affine_invariant
                raise TooFewRowsError(
                    f"A cluster of the partition has only {size} rows; its model needs "
                    f"at least {needed:.0f}. Merge it with another{other}."
                )
        return fit

    def _known(self, sample: Sample, problem: Problem, labels: np.ndarray) -> Fit:
        if self.tuning is None:
            problem = problem.with_tuning(Tuning(self._chosen_tuning(problem, labels)))
        return self._finish(sample, problem, labels, np.arange(self.n_clusters))

    def _finish(
        self, sample: Sample, problem: Problem, labels: np.ndarray, ties: np.ndarray
    ) -> Fit:
        """Order the clusters by size, then by `ties`, and fit each exactly."""
        scaling = problem.space.scaling
        sizes = np.bincount(labels, sample.w > 0, self.n_clusters)
        if problem.tuning.by_size:  # as `Tuning` breaks them
            ties = np.arange(self.n_clusters)
        order = np.lexsort((ties, -sizes))
        tuning = problem.tuning.of(sizes[None])[0]
        clusters = []
        for k in order:
            tuning_value = tuning[k]
            if isinstance(self.local, ComponentModel) and self.n_clusters > 1:
                tuning_value = max(
                    1, min(tuning_value, sizes[k] - 2)
                )  # never an exact fit
            inside = (labels == k) & (sample.w > 0)
            rows = sample if inside.all() else sample.take(np.flatnonzero(inside))
            intercept = self.geometry.intercept
            clusters.append(
                fit_cluster(rows, self.local, tuning_value, scaling, intercept)
            )
        renamed = np.argsort(order)[labels]
        fit = Fit(renamed, tuple(clusters), scaling, 0.0, problem.min_size)
        if problem.objective.residual_only:
            residuals = (sample.y - fit.fitted(sample.x)) * scaling.y_factor
            criterion = sample.w @ np.sum(residuals**2, axis=1)
        else:
            planes = problem.fit_labels(problem.unit_labels(labels)[None])
            criterion = problem.objective.in_user_units(planes.criterion)[0]
        return replace(fit, criterion=float(criterion))


def _with_weightless(sample: Sample, fit: Fit) -> np.ndarray:
    """Label all rows from a fit to those of some weight: by group, else by residual."""
    units, counted = sample.units, sample.w > 0
    errors = fit.predictions(sample.x[~counted]) - sample.y[~counted, None]
    misfits = np.zeros((units.max() + 1, len(fit.clusters)))
    np.add.at(misfits, units[~counted], np.sum((errors * fit.scaling.y_factor) ** 2, 2))
    labels = misfits.argmin(axis=1)
    labels[units[counted]] = fit.labels
    return labels[units]


def _unit_free(sample: Sample, space: WorkingMatrix) -> np.ndarray:
    """Return the metric on z of the mean squared standardised predictor."""
    scaling = space.scaling
    rows = slice(None, None, -(-len(sample) // max(20_000, 2 * space.z.shape[1])))
    if scaling.basis is None and len(space.rotation) <= len(sample):
        # From z back to the scaled columns, and from there to standardised ones.
        unit = reciprocal(scaling.x_sd * scaling.factor)
        root = np.linalg.pinv(space.rotation) * unit
    else:
        standardised = (sample.x[rows] - space.x_origin) * reciprocal(scaling.x_sd)
        z = space.z[rows, : -space.n_responses].astype(float)
        root = np.linalg.lstsq(z, standardised, rcond=1e-6)[0][1:]
    return root @ root.T / max(1, np.count_nonzero(scaling.x_sd))
