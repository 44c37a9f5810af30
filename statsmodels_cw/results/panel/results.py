"""A panel fit: `ClusterwiseResults` with entities and effects."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...evidence.panel import verdict as _verdict  # noqa: F401 (registers itself)
from ...inference.panel import covariance as _covariance  # noqa: F401 (likewise)
from ...inference.panel.bootstrap import bootstrap
from ...report.equations import Equations
from ...report.panel import plot_paths
from ...runtime.workers import one_blas_thread
from ..clusterwise import ClusterwiseResults
from ..components import InvalidStatisticError
from ..layout import Request, check_alpha
from .cluster import PanelClusterResults
from .requests import panel_request
from .summary import PanelSummaries


class PanelResults(PanelSummaries, ClusterwiseResults):
    """Clusters of entities, each with its regression, and the effects.

    Clusters are numbered from 0, most entities first. Fitted values and predictions
    include the effects. `criterion` is the least sum of squared residuals; after the
    jackknife, `ssr` is a little higher.
    """

    _analysis: Any

    def __repr__(self) -> str:
        sizes = ", ".join(map(str, self._entity_counts))
        return f"<ClusterwisePanel results: clusters of {sizes} entities>"

    @cached_property
    def clusters(self) -> list[Any]:
        """Each cluster's `PanelClusterResults`."""
        shared = (self._layout, self._analysis)
        return [PanelClusterResults(*shared, k) for k in self._cluster_axis]

    @property
    def params(self) -> Any:
        """The coefficients, terms by clusters; NaN if a cluster cannot identify one."""
        return self._by_term([cluster.params for cluster in self.clusters])

    @property
    def rsquared_within(self) -> float:
        """The share fitted of the response's variance around its entity means."""
        unexplained, total = self._analysis.fit.within_squares.sum(axis=1)
        return float(1 - unexplained / total) if total else np.nan

    def _named(self, labels: Any, source: str, default: str) -> pd.Index:
        column = self._layout.data.encoder.sources[source]
        return labels.set_names(column if isinstance(column, str) else default)

    def _by_entity(self, values: np.ndarray, name: str) -> pd.Series:
        fitted = np.flatnonzero(self._analysis.fit.entity_labels >= 0)
        entities = self._named(self._layout.data.group_names, "groups", "entity")
        return pd.Series(values[fitted], entities[fitted], name=name)

    @property
    def entity_labels(self) -> pd.Series:
        """Each entity's cluster."""
        return self._by_entity(self._analysis.fit.entity_labels, "cluster")

    @property
    def entity_effects(self) -> pd.Series:
        """Each entity's own intercept."""
        if not self._analysis.method.effects.entity:
            raise InvalidStatisticError(
                "The model has no entity effects. Pass entity_effects=True."
            )
        surface, labels = self._analysis.fit.surface, self._analysis.fit.entity_labels
        levels = surface.coefficients[labels, 0] + surface.entity_effects
        return self._by_entity(levels, "entity effect")

    def _by_period(self, paths: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """Return paths (K, T, ...) with the clusters' levels, if no entity has one."""
        effects = self._analysis.method.effects
        if not effects.time:
            raise InvalidStatisticError(
                "The model has no time effects. Pass time_effects=True or 'cluster'."
            )
        return paths if effects.entity else paths + intercepts

    def _period_table(self, values: np.ndarray) -> pd.DataFrame:
        observed = self._analysis.fit.observed
        periods = self._named(self._layout.data.periods, "time", "time")
        known = np.where(observed, values.T, np.nan)
        return pd.DataFrame(known, periods[: len(known)], self._cluster_axis)

    @property
    def time_effects(self) -> pd.DataFrame:
        """Periods by clusters; NaN where a cluster has no row.

        Beside entity effects they have mean zero. Otherwise they are the clusters'
        intercepts in each period. Either way, a fitted value is the slopes' part plus
        `entity_effects` and `time_effects`.
        """
        surface = self._analysis.fit.surface
        paths = self._by_period(surface.time_effects.T, surface.coefficients[:, :1])
        return self._period_table(paths)

    @cached_property
    def time_effects_bse(self) -> pd.DataFrame:
        """Their standard errors, from resampled entities; NaN for a lone entity's.

        They allow for the search if the coefficients' errors do.
        """
        analysis = self._analysis
        resampled = analysis.covariance_request.kind in ("auto", "bootstrap")
        with one_blas_thread():
            replicates = bootstrap(analysis, analysis.searched and resampled)
        root = self._by_period(replicates.time_effects, replicates.coefficients[:, :1])
        errors = np.linalg.norm(root, axis=2)
        errors[self._time_effects_df < 1] = np.nan
        return self._period_table(errors)

    @property
    def _time_effects_df(self) -> np.ndarray:
        counts, effects = self._entity_counts, self._analysis.method.effects
        common = effects.entity and not effects.by_cluster
        return (np.full_like(counts, counts.sum()) if common else counts) - 1

    def plot_time_effects(self, *, alpha: float | None = 0.05, ax: Any = None) -> Any:
        """Draw each cluster's `time_effects`, in a band that holds period by period.

        Parameters
        ----------
        alpha : float or None
            The bands cover with probability ``1 - alpha``; None leaves them out.
        ax : Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        Figure
        """
        paths, margins, label = self.time_effects, None, "time effect"
        if alpha is not None:
            check_alpha(alpha)
            multiples = stats.t.isf(alpha / 2, self._time_effects_df.clip(1))
            margins = self.time_effects_bse.to_numpy() * multiples
            label += f", with {100 * (1 - alpha):g}% intervals"
        return plot_paths(paths, margins, label, ax)

    def equations(self, digits: int = 6) -> Equations:
        """Write each cluster's equation, without the slopes that it cannot identify.

        The effects in it are deviations from the intercept. `digits` is as in
        `ClusterwiseResults.equations`.
        """
        analysis, effects = self._analysis, self._analysis.method.effects
        clusters = [
            replace(
                cluster,
                slopes=cluster.slopes * cluster.estimable[1:, None],
                intercept=cluster.intercept
                + (cluster.x_mean * ~cluster.estimable[1:]) @ cluster.slopes,
            )
            for cluster in analysis.fit.clusters
        ]
        shown = replace(analysis, fit=replace(analysis.fit, clusters=tuple(clusters)))
        texts = ClusterwiseResults(self.model, self._layout, shown).equations(digits)
        ending = " + entity effect" * effects.entity + " + time effect" * effects.time
        return Equations(text + ending for text in texts)

    def _stability(self) -> tuple[np.ndarray, np.ndarray]:
        with one_blas_thread():
            replicates = bootstrap(self._analysis, search_again=True)
        return replicates.row_stability, replicates.jaccard

    def _request(self, exog: Any, **row_values: Any) -> Request:
        return panel_request(self._layout, self._analysis.fit, exog, None, **row_values)
