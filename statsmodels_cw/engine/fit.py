"""A fitted partition, and what it says about new rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..runtime.memory import chunks
from .exact import LocalFit
from .partition.effort import SearchReport
from .sample import Sample
from .scaling import Scaling

_PRIOR_DF = 10  # of the pooled variance, in a cluster's variance for new rows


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
        """Return every cluster's linear predictor for every row, (m, K, q)."""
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

    def means(self, rows: Sample) -> np.ndarray:
        """Return each row's mean response in every cluster, (m, K, q)."""
        return self.predictions(rows.x)

    def variances(self, rows: Sample) -> np.ndarray:
        """Return the variances around `means` at weight one, broadcastable to them.

        A small cluster's residuals understate its errors, so each variance is
        shrunk towards the pooled one.
        """
        own = np.stack([cluster.variance for cluster in self.clusters])
        df = np.array([[cluster.df_resid] for cluster in self.clusters]).clip(1)
        pooled = np.sum(df * own, axis=0) / df.sum()
        return (df * own + _PRIOR_DF * pooled) / (df + _PRIOR_DF)

    def between(
        self, probabilities: np.ndarray, values: np.ndarray, mean: np.ndarray
    ) -> np.ndarray:
        """Return the squared error (m, q) of `mean` from not knowing the cluster."""
        return np.einsum("mk,mkq->mq", probabilities, (values - mean[:, None]) ** 2)

    @property
    def memberships(self) -> np.ndarray:
        """Each training row's share in each cluster, (n, K)."""
        return np.eye(len(self.clusters))[self.labels]

    @property
    def priors(self) -> np.ndarray | None:
        """The clusters' shares, if the model estimates them."""
        return None

    @property
    def has_membership_model(self) -> bool:
        """Whether the model itself says how membership depends on the rows."""
        return False

    def membership_model(self, rows: Sample) -> np.ndarray:
        """Return that model's probabilities, (m, K)."""
        raise NotImplementedError("This fit has no model of membership.")

    def log_density(self, rows: Sample, probabilities: np.ndarray) -> np.ndarray:
        """Return the log density of each response, given its memberships (m, K)."""
        raise NotImplementedError("A hard partition has no likelihood.")

    def without_rows(self) -> Self:
        """Return the fit without anything that describes a training row."""
        return replace(self, labels=self.labels[:0].copy())

    def on_all_rows(self, sample: Sample) -> Self:
        """Extend a fit of `sample.counted()` to the rows of weight zero.

        They follow their group, or else join the cluster that fits them best.
        """
        units, counted = sample.units, sample.w > 0
        rest = sample.take(np.flatnonzero(~counted))
        errors = (self.means(rest) - rest.y[:, None]) * self.scaling.y_factor
        misfits = np.zeros((units.max() + 1, len(self.clusters)))
        np.add.at(misfits, units[~counted], np.sum(errors**2, axis=2))
        labels = misfits.argmin(axis=1)
        labels[units[counted]] = self.labels
        return replace(self, labels=labels[units])
