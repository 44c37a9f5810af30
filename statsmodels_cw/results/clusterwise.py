"""The results of a clusterwise fit."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..engine.partition.search import SearchReport
from ..engine.scaling import reciprocal
from ..inference.stability import partition_stability
from ..local import PLS
from ..report.tables import Table
from .analysis import Analysis
from .cluster import ClusterResults, MultipleResponseCluster
from .components import InvalidStatisticError
from .differences import cluster_differences
from .layout import labelled
from .least_squares_cluster import LeastSquaresCluster
from .new_rows import NewRows
from .overlap import mixture_table
from .reports import Reports
from .saving import Saving
from .stability import Stability
from .verdict import Verdict

# What a statsmodels user will look for on the whole fit.
_OF_ONE_CLUSTER = (
    *("t_test", "f_test", "wald_test", "cov_params", "fvalue", "f_pvalue"),
    *("rsquared_adj", "df_model", "df_resid", "llf", "aic", "bic"),
    *("x_scores", "x_loadings", "x_weights", "vip", "explained_variance"),
    "transform",
)


class ClusterwiseResults(Verdict, NewRows, Reports, Saving):
    """A partition of the rows, and a regression in each cluster.

    Clusters are numbered from 0, largest first. Output is labelled if pandas
    objects came in, and plain arrays if arrays did. Standard errors,
    cross-validation and the assignment rule are computed on first use.

    Attributes
    ----------
    model : ClusterwiseModel
        The model that was fitted.
    """

    def __repr__(self) -> str:
        sizes = ", ".join(map(str, self.sizes))
        return f"<{type(self.model).__name__} results: clusters of {sizes} rows>"

    # The partition

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return self._analysis.method.n_clusters

    @property
    def nobs(self) -> int:
        """The number of rows fitted; those of weight zero do not count."""
        return self._analysis.sample.n_counted

    @property
    def _cluster_axis(self) -> pd.Index:
        return pd.RangeIndex(self.n_clusters, name="cluster")

    def _by_cluster(self, values: np.ndarray, name: str) -> Any:
        index = self._layout.axis(self._cluster_axis, "cluster")
        return labelled(values, index, name=name)

    @property
    def labels(self) -> Any:
        """Each training row's cluster."""
        return self._layout.by_row(self._analysis.fit.labels, name="cluster")

    @property
    def sizes(self) -> Any:
        """The number of rows in each cluster."""
        counted = self._analysis.fit.labels[self._analysis.sample.w > 0]
        return self._by_cluster(np.bincount(counted), "size")

    @property
    def cluster_names(self) -> Any:
        """Each cluster's label in `fit_partition`, as text; None after a search."""
        names = self._analysis.fit.names
        return self._by_cluster(np.array(names, object), "label") if names else None

    def _levels(self, name: str, kind: type) -> Any:
        if self._analysis.method.local.tuning_name != name:
            return None
        return self._by_cluster(self._analysis.fit.tuning.astype(kind), name)

    @property
    def n_components(self) -> Any:
        """The components used in each cluster; None for a model without any."""
        return self._levels("n_components", int)

    @property
    def alpha(self) -> Any:
        """The ridge penalty in each cluster; None for other models."""
        return self._levels("alpha", float)

    @property
    def criterion(self) -> float:
        """What the search minimised: `ssr`, plus any cohesion term."""
        return self._analysis.fit.criterion

    @property
    def search(self) -> SearchReport | None:
        """Each start's criterion and the trace; None if there was no search."""
        return self._analysis.fit.search

    @cached_property
    def stability(self) -> Stability:
        """How firmly each row and each cluster holds under resampling."""
        rows, clusters = np.ones(len(self._analysis.sample)), np.ones(self.n_clusters)
        if self._analysis.searched:
            rows, clusters = self._stability()
        return Stability(
            self._layout.by_row(rows, name="stability"),
            self._by_cluster(clusters, "jaccard"),
        )

    def _stability(self) -> tuple[np.ndarray, np.ndarray]:
        """Return how often each row keeps its cluster, and each cluster's overlap."""
        return partition_stability(self._analysis)

    # The regressions

    @cached_property
    def clusters(self) -> list[Any]:
        """Each cluster's `ClusterResults`, or with several responses a mapping."""
        layout, analysis = self._layout, self._analysis
        separate = analysis.fit.clusters[0].shared_root is None
        kind = LeastSquaresCluster if analysis.textbook and separate else ClusterResults
        parts = [
            [kind(layout, analysis, k, j) for j in range(layout.n_responses)]
            for k in self._cluster_axis
        ]
        return [MultipleResponseCluster(p) if len(p) > 1 else p[0] for p in parts]

    @property
    def _parts(self) -> list[ClusterResults]:
        if self._layout.n_responses == 1:
            return list(self.clusters)
        return [part for cluster in self.clusters for part in cluster.values()]

    def _by_term(self, values: Any) -> Any:
        """Label values that run by cluster, then response, then term."""
        index = None if self._layout.data.index is None else self._layout.term_index()
        table = np.reshape(values, (self.n_clusters, -1)).T
        return labelled(table, index, self._cluster_axis)

    @property
    def params(self) -> Any:
        """The coefficients in the original units, terms by clusters."""
        equations = [
            self._layout.in_design_order(fit.coefficients).T
            for fit in self._analysis.fit.clusters
        ]
        return self._by_term(equations)

    @property
    def shared_params(self) -> Any:
        """The coefficients that all clusters have in common, each listed once."""
        layout = self._layout
        shared = np.isin(np.arange(len(layout.data.column_names)), layout.data.shared)
        marks = np.tile(shared, layout.n_responses)
        index = None if layout.data.index is None else layout.term_index()[marks]
        return labelled(np.asarray(self.params)[marks, 0], index, name="shared")

    @property
    def cov_type(self) -> str:
        """The kind of standard errors: what was asked for, or what "auto" chose."""
        return self._analysis.covariance.cov_type

    @property
    def bse(self) -> Any:
        """The standard errors, of the kind that `cov_type` names."""
        return self._by_term([part.bse for part in self._parts])

    @property
    def tvalues(self) -> Any:
        """The coefficients over their standard errors."""
        return self._by_term([part.tvalues for part in self._parts])

    @property
    def pvalues(self) -> Any:
        """Two-sided p-values for zero coefficients."""
        return self._by_term([part.pvalues for part in self._parts])

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Return confidence intervals for the coefficients.

        Parameters
        ----------
        alpha : float
            The intervals cover with probability ``1 - alpha``.

        Returns
        -------
        DataFrame or ndarray
            A row for each (cluster, term); the lower and the upper bound.
        """
        bounds = np.vstack([part.conf_int(alpha) for part in self._parts])
        data = self._layout.data
        levels = {"cluster": self._cluster_axis, "response": data.response_names}
        levels["term"] = data.column_names
        if self._layout.n_responses == 1:
            del levels["response"]
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        rows = None if data.index is None else index
        return labelled(bounds, rows, ["lower", "upper"])

    def cluster_differences(self, pairwise: bool = False) -> pd.DataFrame:
        """Test whether each coefficient is the same in the clusters.

        Where the data give no evidence of clusters, no p-value is below the
        homogeneity test's. Shared terms are left out.

        Parameters
        ----------
        pairwise : bool
            Compare each pair of clusters, rather than all at once.

        Returns
        -------
        DataFrame
            By term, or by (a, b, term): the size of the difference, the F
            statistic, its degrees of freedom and the p-value.
        """
        return cluster_differences(self._layout, self._analysis, self._parts, pairwise)

    @cached_property
    def _fitted(self) -> np.ndarray:
        return self._analysis.fit.fitted(self._analysis.sample.x)

    @property
    def fittedvalues(self) -> Any:
        """Each training row's value under its own cluster's equation."""
        return self._layout.by_response(self._fitted, self._layout.data.index)

    @property
    def resid(self) -> Any:
        """Observed minus `fittedvalues`."""
        data = self._layout.data
        return self._layout.by_response(data.y - self._fitted, data.index)

    @property
    def _ssr(self) -> np.ndarray:
        sample = self._analysis.sample
        return sample.w @ (sample.y - self._fitted) ** 2

    @property
    def ssr(self) -> Any:
        """The weighted sum of squared residuals, by response if there are several."""
        return self._layout.per_response(self._ssr)

    @property
    def rsquared(self) -> Any:
        """The in-sample R-squared, which the search flatters."""
        sample = self._analysis.sample
        centre = np.average(sample.y, 0, sample.w) * self._layout.has_constant
        total = sample.w @ (sample.y - centre) ** 2
        return self._layout.per_response(1 - self._ssr / total)

    # PLS, curves and blocks

    @cached_property
    def compromise(self) -> Any:
        """One PLS model on all rows, with the most components that a cluster has."""
        analysis = self._analysis
        if not isinstance(analysis.method.local, PLS):
            raise InvalidStatisticError("The compromise model is defined for PLS only.")
        levels = (analysis.fit.tuning.max(),)
        method = replace(analysis.method.plain(), n_clusters=1, tuning=levels)
        fit = method.fit_partition(analysis.sample, np.zeros_like(analysis.fit.labels))
        single = Analysis(method, analysis.sample, fit, analysis.seed)
        return ClusterwiseResults(self.model, self._layout, single).clusters[0]

    @property
    def coefficient_function(self) -> pd.DataFrame:
        """Grid points by clusters: b(t) in y = a + the integral of b(t) x(t)."""
        curve = self.model.curve
        if curve is None:
            raise InvalidStatisticError("The predictors are not a curve. Pass grid=.")
        slopes = np.stack([fit.slopes for fit in self._analysis.fit.clusters], axis=1)
        values = slopes.reshape(len(slopes), -1) / curve.quadrature[:, None]
        columns = self._cluster_axis
        if self._layout.n_responses > 1:
            levels = [columns, self._layout.data.response_names]
            columns = pd.MultiIndex.from_product(levels, names=["cluster", "response"])
        return pd.DataFrame(values, pd.Index(curve.grid, name="grid"), columns)

    @property
    def block_importance(self) -> pd.DataFrame:
        """Blocks by clusters: each block's share in the components (ade4's bipc)."""
        blocks = self.model.blocks
        if blocks is None:
            raise InvalidStatisticError("The model has no blocks. Pass blocks=.")
        shares = np.zeros((len(blocks.names), self.n_clusters))
        for k, fit in enumerate(self._analysis.fit.clusters):
            assert fit.components is not None
            parts = fit.components.weights * fit.components.covariances
            shares[:, k] = np.bincount(blocks.of_column, parts.sum(axis=0))
        shares *= reciprocal(shares.sum(axis=0))
        index = pd.Index(blocks.names, name="block")
        return pd.DataFrame(shares, index, self._cluster_axis)

    # Reports

    def _extra_tables(self) -> list[Table]:
        return [*mixture_table(self._layout, self._analysis), *super()._extra_tables()]


def _of_one_cluster(name: str) -> property:
    def get(self: ClusterwiseResults) -> Any:
        if self.n_clusters > 1:
            raise InvalidStatisticError(
                f"{name} belongs to one regression, and this fit has "
                f"{self.n_clusters}. Use clusters[k].{name}."
            )
        return getattr(self.clusters[0], name)

    return property(get, doc=f"With one cluster, ``clusters[0].{name}``.")


for _name in _OF_ONE_CLUSTER:
    setattr(ClusterwiseResults, _name, _of_one_cluster(_name))
