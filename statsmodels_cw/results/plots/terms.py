"""Plots of a figure for each term and cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...engine.scaling import mean_and_sd, reciprocal
from ...report import canvas
from ...report.term_plots import plot_curves, plot_dots
from .. import variables
from ..descriptions import cluster_means
from .base import Plotting, percent_level

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNLIKE_SPREADS = 100  # beyond this ratio, one axis cannot show slopes in raw units


class TermPlots(Plotting):
    """Plots of the coefficients, the means and the blocks."""

    block_importance: Any
    coefficient_function: Any

    def _coefficients(
        self, response: Any, alpha: float | None
    ) -> tuple[np.ndarray, np.ndarray, str, str]:
        """Return coefficients and margins by column and cluster, and their labels."""
        data = self._layout.data
        name = data.response_names[self._response_position(response)]
        several = self._layout.n_responses > 1
        parts = [cluster[name] if several else cluster for cluster in self.clusters]
        values = np.column_stack([part.params for part in parts])
        margins, interval = np.full_like(values, np.nan), ""
        if alpha is not None and hasattr(parts[0], "conf_int"):  # not if penalised
            interval = f", with {percent_level(alpha)} intervals"
            upper = [np.asarray(part.conf_int(alpha))[:, 1] for part in parts]
            margins = np.column_stack(upper) - values
        values[~np.column_stack([part.estimable for part in parts])] = np.nan
        return values, margins, f" for {canvas.literal(name)}" * several, interval

    def plot_coefficients(
        self,
        terms: Any = None,
        *,
        alpha: float | None = 0.05,
        standardize: bool | None = None,
        response: Any = None,
        ax: Any = None,
    ) -> Figure:
        """Draw each cluster's slopes, with the intervals of `conf_int`.

        Over 30 predictors numbered in order are drawn as curves, and with ``grid``
        this is `plot_coefficient_function`. Of many others, the largest effects are
        shown. A coefficient that a cluster cannot estimate is left out.

        Parameters
        ----------
        terms : str or list of str, optional
            The coefficients to show, which may include the intercept.
        alpha : float or None
            The intervals cover with probability ``1 - alpha``. None leaves them out,
            which spares the bootstrap.
        standardize : bool, optional
            Multiply each slope by its predictor's standard deviation. By default
            only if those differ more than a hundredfold; the axis then says so.
        response : str, optional
            One of several responses; by default the first.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        data = self._layout.data
        if self.model.curve is not None and terms is None and not standardize:
            return self.plot_coefficient_function(alpha=alpha, response=response, ax=ax)
        places = {name: j for j, name in enumerate(data.column_names)}
        names = self._layout.predictor_names or data.column_names
        chosen = variables.pick(places, names if terms is None else terms, "terms")
        rows, names = list(chosen.values()), list(chosen)
        values, margins, whose, interval = self._coefficients(response, alpha)
        values, margins = values[rows], margins[rows]
        spreads = mean_and_sd(data.x, self._analysis.sample.w)[1][rows]
        sizes = np.nan_to_num(np.abs(values)).max(axis=1) * spreads
        if standardize is None:
            least = spreads[spreads > 0].min(initial=np.inf)
            standardize = bool(spreads.max() > _UNLIKE_SPREADS * least)
        label = f"coefficient{whose}{interval}"
        if standardize:
            label += "\n(per standard deviation of the predictor)"
            units = np.where(spreads > 0, spreads, 1)[:, None]
            values, margins = values * units, margins * units
        points, along = self._points()
        if terms is not None:
            return plot_dots(values, names, label, ax, margins=margins)
        if points is not None:
            return plot_curves(values, points, (along, label), ax, margins=margins)
        return plot_dots(values, names, label, ax, margins=margins, sizes=sizes)

    def plot_coefficient_function(
        self, *, alpha: float | None = 0.05, response: Any = None, ax: Any = None
    ) -> Figure:
        """Draw `coefficient_function`, with intervals that hold point by point.

        The model needs ``grid``. The arguments are as in `plot_coefficients`.
        """
        grid = self.coefficient_function.index.to_numpy()
        values, margins, whose, interval = self._coefficients(response, alpha)
        values, margins = (
            (self._layout.predictors(table.T) / self.model.curve.quadrature).T
            for table in (values, margins)
        )
        labels = "grid", f"coefficient function{whose}{interval}"
        return plot_curves(values, grid, labels, ax, margins=margins)

    def plot_profiles(self, columns: Any = None, *, ax: Any = None) -> Figure:
        """Draw how far each cluster's means lie from the overall means.

        Predictors that form a curve are drawn as each cluster's mean curve.

        Parameters
        ----------
        columns : str or list of str, optional
            Any columns of the data; by default the responses and the predictors.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        layout, (points, along) = self._layout, self._points()
        clusters = list(range(self._analysis.method.n_clusters))
        if columns is not None:
            chosen = variables.named(layout, columns, "columns")
        elif points is None:
            chosen = variables.responses(layout) | variables.predictors(layout)
        else:
            table = cluster_means(
                self._analysis, variables.design_columns(layout), every_level=False
            )
            means = table[clusters].to_numpy()
            return plot_curves(means, points, (along, "mean"), ax, reference=None)
        table = cluster_means(self._analysis, chosen, every_level=True)
        gaps = table[clusters].sub(table["all"], axis=0).to_numpy()
        return plot_dots(
            np.round(gaps * reciprocal(table["sd"].to_numpy())[:, None], 9),
            list(table.index),
            "cluster mean less overall mean, in standard deviations",
            ax,
            sizes=table["separation"].to_numpy() if columns is None else None,
        )

    def plot_block_importance(self, *, ax: Any = None) -> Figure:
        """Draw `block_importance`, for a model with ``blocks``; return the figure."""
        table = self.block_importance
        label = "share in the cluster's components"
        return plot_dots(table.to_numpy(), list(table.index), label, ax)
