"""Clusterwise least squares on a panel, as a `Method`."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..capacity import TooFewRowsError
from ..method import Method
from ..partition.fitting import first_rows
from ..partition.search import Effort, search
from ..sample import Sample
from ..scaling import fit_scaling
from .columns import Columns
from .effects import Effects
from .estimator import Estimator
from .finish import make_fit
from .fit import PanelFit
from .moves import strategy_for
from .problem import PanelProblem


@dataclass(frozen=True)
class PanelMethod(Method):
    """Entities are split into clusters; `min_size` counts entities."""

    effects: Effects = field(default_factory=Effects)
    jackknife: bool = False

    @property
    def plain_least_squares(self) -> bool:
        """False: a regression on a cluster's rows alone would lack the effects."""
        return False

    def columns(self, sample: Sample) -> Columns:
        """Prepare rows of positive weight."""
        return Columns(sample, self.effects, self.geometry.intercept, self.shared)

    def entity_problem(self, columns: Columns) -> PanelProblem:
        """Return the search's problem, or refuse more clusters than it can hold."""
        n_entities, min_size = columns.grid.n_entities, self.min_size or 1
        if self.n_clusters > max(1, n_entities // min_size):
            each = f", and each cluster needs {min_size} (min_cluster_size)"
            raise TooFewRowsError(
                f"n_clusters={self.n_clusters} is more than the data can hold: there "
                f"are only {n_entities} entities{each * (min_size > 1)}. Use at most "
                f"n_clusters={max(1, n_entities // min_size)}."
            )
        return PanelProblem(
            columns.moments, self.n_clusters, min_size, columns.ssr_unit
        )

    def estimator(
        self, sample: Sample, columns: Columns, labels: np.ndarray
    ) -> Estimator:
        """Return the estimator for a partition of the entities."""
        memberships = (labels == np.c_[: self.n_clusters]).astype(float)
        estimator = Estimator(columns, memberships)
        if self.jackknife:
            estimator.correct(sample, self.columns)
        return estimator

    def _search(
        self,
        sample: Sample,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None,
    ) -> PanelFit:
        columns = self.columns(sample)
        problem = self.entity_problem(columns)
        start = None if start is None else start[columns.grid.some_row]
        labels, report = search(problem, effort, rng, start, strategy_for(problem))
        fit = self._finish(sample, columns, labels, first_rows(labels))
        n_rows = len(sample) * report.n_rows // problem.n_units
        report = replace(report.ending_at(fit.criterion), n_rows=n_rows)
        return replace(fit, search=report)

    def _fit_known(self, sample: Sample, labels: np.ndarray) -> PanelFit:
        columns, ties = self.columns(sample), np.arange(self.n_clusters)
        return self._finish(sample, columns, labels[columns.grid.some_row], ties)

    def _finish(
        self, sample: Sample, columns: Columns, labels: np.ndarray, ties: np.ndarray
    ) -> PanelFit:
        """Order the clusters by their entities, then by `ties`, and fit them."""
        labels = np.argsort(np.lexsort((ties, -np.bincount(labels))))[labels]
        estimator = self.estimator(sample, columns, labels)
        fit = make_fit(sample, estimator, fit_scaling(sample, self.geometry))
        if fit.df_resid < 1 and not self.lenient:
            raise TooFewRowsError(
                f"With n_clusters={self.n_clusters}, the coefficients and effects "
                f"would fit these {len(sample)} rows exactly. Use fewer clusters, "
                "terms or effects."
            )
        return replace(fit, min_size=self.min_size or 1)
