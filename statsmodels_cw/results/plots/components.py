"""Plots of PLS and principal components."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...evidence.domain import ALPHA
from ...report import canvas, component_plots
from ...report.term_plots import plot_curves, plot_dots
from ..calibration import Calibration
from .base import Plotting, percent_level

if TYPE_CHECKING:
    from collections.abc import Iterator

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ComponentPlots(Plotting, Calibration):
    """Plots of scores, loadings, importances and distances."""

    def _plot_by_predictor(
        self, values: np.ndarray, label: str, ax: Any, reference: float = 0.0
    ) -> Figure:
        points, along = self._points()
        if points is not None:
            return plot_curves(values, points, (along, label), ax, reference=reference)
        names = self._layout.predictor_names
        sizes = np.nan_to_num(np.abs(values)).max(axis=1)
        return plot_dots(values, names, label, ax, sizes=sizes, reference=reference)

    def _check_components(self, numbers: Any) -> None:
        most = max(len(cluster.explained_variance) for cluster in self.clusters)
        for number in numbers:
            if number not in range(1, most + 1):
                raise ValueError(
                    f"There is no component {number!r}. They count from 1, and no "
                    f"cluster has more than {most}."
                )

    def _component_panels(
        self, components: Any, fig: Any, size: tuple[float, float]
    ) -> Iterator[tuple[Axes, Any, list[int]]]:
        """Yield each cluster's labelled panel, the cluster, and its components."""
        if components is not None and np.shape(components) != (2,):
            raise ValueError(f"components={components!r} must be a pair, as (1, 3).")
        self._check_components(() if components is None else components)
        _, axes = canvas.panels(fig, len(self.clusters), size)
        for ax, cluster in zip(axes, self.clusters, strict=True):
            shares = cluster.explained_variance["x"]
            wanted = (1, 2) if components is None else components
            held = [number for number in wanted if number in shares.index]
            ax.set_title(f"cluster {cluster.cluster}", size="medium")
            for h, axis in zip(held, (ax.xaxis, ax.yaxis), strict=False):
                axis.set_label_text(f"component {h} ({shares[h]:.0%} of X)")
            if not held:
                ax.text(0.5, 0.5, "no such component", ha="center", color=canvas.GREY)
                ax.set(xticks=[], yticks=[])
            yield ax, cluster, held

    def plot_scores(
        self, components: Any = None, *, exog: Any = None, fig: Any = None
    ) -> Figure:
        """Draw each cluster's rows on its own components, a panel for each.

        A cluster with one component has the (first) response on the vertical axis,
        and for new rows its prediction.

        Parameters
        ----------
        components : pair of int, optional
            By default (1, 2).
        exog : DataFrame, dict or array, optional
            New rows, each drawn in its likeliest cluster's panel. They may also come
            first, as in ``plot_scores(new)``.
        fig : Figure, optional

        Returns
        -------
        Figure
        """
        if exog is None and (np.ndim(components) == 2 or hasattr(components, "keys")):
            components, exog = None, components
        new = None if exog is None else self.distances(exog)
        for ax, cluster, held in self._component_panels(components, fig, (3.6, 3.0)):
            if not held:
                continue
            k, columns = cluster.cluster, np.array(held) - 1
            y = self._analysis.sample.y[self._analysis.rows_of(k), 0]
            points = np.column_stack([np.asarray(cluster.x_scores)[:, columns], y])
            component_plots.draw_scores(ax, points[:, 0], points[:, 1], k)
            if len(held) == 1:
                ax.set_ylabel(canvas.literal(self._layout.data.response_names[0]))
            if new is not None:
                request = self._layout.request(exog)
                y = request.filled(cluster._fit.predict(request.rows.x)[:, 0])
                points = np.c_[np.asarray(cluster.transform(exog))[:, columns], y]
                here = (new["cluster"] == k).to_numpy()
                component_plots.draw_new_rows(ax, points[here, :2], new[here])
        if new is not None:
            component_plots.new_rows_legend(ax, 1)
        return ax.figure.figure

    def plot_correlation_circle(
        self, components: Any = None, *, fig: Any = None
    ) -> Figure:
        """Draw the variables' correlations with each cluster's components.

        Responses are ringed. Ten predictors are named: the best represented, or evenly
        spaced points of a curve. A cluster with one component gets bars. The
        arguments are as in `plot_scores`.
        """
        count, curve = self._layout.n_responses, self._points()[0] is not None
        for ax, cluster, held in self._component_panels(components, fig, (5.0, 3.4)):
            if held:
                component_plots.draw_correlations(
                    ax, cluster.correlations[held], count, cluster.cluster, curve
                )
            if len(held) == 1:
                ax.set_xlabel(f"correlation with component {held[0]}")
        return ax.figure.figure

    def plot_loadings(self, component: int = 1, *, ax: Any = None) -> Figure:
        """Draw the `x_loadings` of one component, in the clusters that have it."""
        self._check_components([component])
        values = np.full((self._analysis.sample.x.shape[1], len(self.clusters)), np.nan)
        for k, cluster in enumerate(self.clusters):
            if component <= cluster.n_components:
                values[:, k] = np.asarray(cluster.x_loadings)[:, component - 1]
        return self._plot_by_predictor(values, f"loading on component {component}", ax)

    def plot_vip(self, *, ax: Any = None) -> Figure:
        """Draw each cluster's `vip`, with a line at the usual threshold of 1."""
        values = np.column_stack([cluster.vip for cluster in self.clusters])
        return self._plot_by_predictor(values, "importance in the projection", ax, 1.0)

    def plot_outliers(
        self, exog: Any = None, *, alpha: float = ALPHA, ax: Any = None
    ) -> Figure:
        """Draw the `distances` T² and Q, and name the farthest rows.

        Each is divided by its limit, so that all clusters share the plot.

        Parameters
        ----------
        exog : DataFrame, dict or array, optional
            New rows, drawn over the training rows; both on the limits for new rows.
        alpha : float
            The share of ordinary rows that exceeds each limit.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        fitted, new = self.distances(None, alpha)[self._analysis.sample.w > 0], None
        if exog is not None:
            new, domain = self.distances(exog, alpha).dropna(), self._analysis.domain
            assert domain is not None
            t2, q = domain.limits(alpha)[fitted["cluster"]].T
            fitted = fitted.assign(t2_limit=t2, q_limit=q)
        return component_plots.plot_outliers(fitted, new, percent_level(alpha), ax)
