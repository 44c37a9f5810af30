"""A clusterwise method as a value: applied to a sample, it gives a fit."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..runtime.workers import one_blas_thread
from .capacity import TooFewRowsError
from .fit import Fit
from .partition.effort import Effort
from .partition.fitting import first_rows, fit_by_search, fit_given_labels
from .sample import Sample
from .specification import Specification

__all__ = ["Fit", "Method", "TooFewRowsError"]


@dataclass(frozen=True)
class Method(Specification):
    """A specification and its estimator, which here finds a hard partition.

    Rows of weight zero are left out here, and labelled once the fit is made.
    Another estimator overrides `_search` and `_fit_known`, and never meets them.
    """

    def fit(
        self,
        sample: Sample,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None = None,
    ) -> Fit:
        """Search for the partition and fit each cluster."""
        if self.n_clusters == 1:
            return self.fit_partition(sample, np.zeros(len(sample), np.intp))
        counted = sample.counted()
        start = None if start is None else start[sample.w > 0]
        with one_blas_thread():
            fit = self._search(counted, effort, rng, start)
        return fit if counted is sample else fit.on_all_rows(sample)

    def fit_partition(self, sample: Sample, labels: np.ndarray) -> Fit:
        """Fit each cluster of a known partition."""
        counted, kept = sample.counted(), sample.w > 0
        if not np.bincount(labels[kept], minlength=self.n_clusters).all():
            raise TooFewRowsError(
                "A cluster of the partition has no row of positive weight. Merge it "
                "with another."
            )
        with one_blas_thread():
            fit = self._fit_known(counted, labels[kept])
        if counted is sample:
            return fit
        renamed = fit.labels[first_rows(labels[kept])]
        return replace(fit.on_all_rows(sample), labels=renamed[labels])

    def plain(self) -> "Method":
        """Return the same regressions as a partition under the paper's criterion."""
        own = {field.name: getattr(self, field.name) for field in fields(Method)}
        return replace(Method(**own), cohesion=0.0, typological=False, lenient=True)

    def _search(
        self,
        sample: Sample,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None,
    ) -> Fit:
        return fit_by_search(self, sample, effort, rng, start)

    def _fit_known(self, sample: Sample, labels: np.ndarray) -> Fit:
        return fit_given_labels(self, sample, labels)
