"""The covariance of a fit's coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..engine.estimate import Estimate
from ..engine.exact import fit_cluster
from ..engine.tuning import FEW_ROWS
from ..local import OLS
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .bootstrap import (
    N_REPLICATES,
    Replicates,
    bootstrap,
    resampled_root,
    textbook_root,
    with_rare_columns,
)


@dataclass
class Covariance(Estimate):
    """Textbook where that holds, and else resampled."""

    @property
    def textbook(self) -> bool:
        """Whether the exact theory of least squares holds in each cluster."""
        return self.method.local.affine_invariant and not self.searched

    @property
    def cov_type(self) -> str:
        """The kind of standard errors, in a word."""
        return "nonrobust" if self.textbook else "bootstrap"

    @property
    def inference_note(self) -> str:
        """Where the standard errors come from, in a sentence."""
        if self.textbook:
            return "Standard errors assume independent errors of constant variance."
        units = "rows" if self.sample.groups is None else "groups"
        again = ", each searched again" * self.searched
        return (
            f"Standard errors come from {N_REPLICATES} resamples of the {units}{again}."
        )

    @cached_property
    def replicates(self) -> Replicates:
        """The bootstrap."""
        rng = Stream.BOOTSTRAP.rng(self.seed)
        with one_blas_thread():
            return bootstrap(
                self.method, self.sample, self.fit, rng, self.n_jobs, self.disp
            )

    def _n_units(self, k: int) -> int:
        rows, groups = self.rows_of(k), self.sample.groups
        return len(rows if groups is None else np.unique(groups[rows]))

    def inference_df(self, k: int) -> float:
        """Return the degrees of freedom of a cluster's t and F tests."""
        df = self.fit.clusters[k].df_resid
        return df if self.textbook else max(1, min(df, self._n_units(k) - 1))

    def covariance_root(self, k: int, response: int) -> np.ndarray:
        """Return F with F F' the covariance of a cluster's intercept and slopes."""
        cluster = self.fit.clusters[k]
        if self.method.local.affine_invariant:
            textbook = textbook_root(cluster, self.method.geometry.intercept, response)
            if not self.searched:
                return textbook
            return resampled_root(self.deviations(k, response), textbook)
        root = resampled_root(self.deviations(k, response), None)
        rows = self.sample.take(self.rows_of(k))
        if self.counts_shrinkage(k):
            full = fit_cluster(rows, OLS(), 0.0, self.fit.scaling, True)
            bias = cluster.coefficients - full.coefficients
            root = np.column_stack([root, bias[:, response]])
        return with_rare_columns(root, rows, cluster, response)

    def counts_shrinkage(self, k: int) -> bool:
        """Return whether a cluster's errors include its distance from least squares.

        A user who leaves the level to the data asks about the true slopes, and
        resampling cannot see the bias. Few rows cannot measure it either.
        """
        cluster = self.fit.clusters[k]
        rows = cluster.df_resid + cluster.df_model
        return self.method.tuning is None and rows >= FEW_ROWS * self.sample.x.shape[1]

    def deviations(self, k: int, response: int) -> np.ndarray:
        """Return the replicates' departures (R, 1 + p) from a cluster's equation."""
        # Resampling sees residuals, which are smaller than the errors.
        units, cluster = self._n_units(k), self.fit.clusters[k]
        lost = 1 if self.sample.groups is not None else units - cluster.df_resid
        inflation = np.sqrt(units / max(units - lost, units / 2, 1))
        return self.replicates.deviations[:, k, :, response] * inflation

    def joint_discount(self, k: int, count: int) -> float:
        """Return the factor on a Wald statistic of `count` constraints.

        Inverting a noisy covariance inflates it, as in Hotelling's T-squared. A
        resampled one is as noisy as a textbook one from a quarter of the units.
        """
        if self.cov_type != "bootstrap":
            return 1.0
        df = 1 / (4 / self._n_units(k) + 1 / N_REPLICATES)
        return df / (df + count - 1)

    def covariance_between(self, a: int, b: int, response: int) -> np.ndarray:
        """Return, term by term, the covariance of two clusters' coefficients."""
        if not self.searched:
            return np.zeros(1 + self.sample.x.shape[1])
        return np.mean(self.deviations(a, response) * self.deviations(b, response), 0)
