"""The plot methods of a fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..design.values import is_numeric
from ..engine.scaling import mean_and_sd, reciprocal
from ..report import canvas, component_plots, row_plots
from ..report.term_plots import curve_points, plot_curves, plot_dots
from . import variables
from .components import InvalidStatisticError
from .descriptions import Descriptions
from .fitted import Fitted
from .layout import check_alpha

if TYPE_CHECKING:
    from collections.abc import Iterator

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_UNLIKE_SPREADS = 100  # beyond this ratio, one axis cannot show slopes in raw units


def _level(alpha: float) -> str:
    check_alpha(alpha)
    return f"{100 * (1 - alpha):g}%"


def _trend(
    x: np.ndarray, y: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each row's height on its cluster's least-squares line of y on x."""

    def mean(values: np.ndarray) -> np.ndarray:
        totals = reciprocal(np.bincount(labels, weights))
        return np.asarray((np.bincount(labels, weights * values) * totals)[labels])

    x, centre = x - mean(x), mean(y)
    return np.asarray(centre + x * mean(x * (y - centre)) * reciprocal(mean(x * x)))


class Pictures(Fitted):
    """The plot methods of a fit.

    Each draws in the `ax` or `fig` given, or in a new figure, and returns the figure.
    """

    # From the class that this one is mixed into.
    clusters: Any
    block_importance: Any
    coefficient_function: Any
    _fitted: Any

    def _response_position(self, response: Any) -> int:
        if response is None:
            return 0
        places = {name: j for j, name in enumerate(self._layout.data.response_names)}
        return variables.pick(places, [response], "response")[str(response)]

    def _points(self) -> tuple[np.ndarray | None, str]:
        """Return where the predictors lie along a curve, if they do, and the label."""
        if self.model.curve is not None:
            return self.model.curve.grid, "grid"
        return curve_points(self._layout.predictor_names), "predictor"

    def _plot_by_predictor(
        self, values: np.ndarray, label: str, ax: Any, reference: float = 0.0
    ) -> Figure:
        points, along = self._points()
        if points is not None:
            return plot_curves(values, points, (along, label), ax, reference=reference)
        names = self._layout.predictor_names
        sizes = np.nan_to_num(np.abs(values)).max(axis=1)
        return plot_dots(values, names, label, ax, sizes=sizes, reference=reference)

    # Every model

    def plot_fit(
        self, x: Any = None, *, response: Any = None, ax: Any = None, fig: Any = None
    ) -> Figure:
        """Draw the data and each cluster's line, and observed against fitted values.

        If the equations read `x` alone, the lines are the equations. Otherwise each
        is the straight trend of its cluster's fitted values, along which the other
        predictors move with `x`; its slope is then not the coefficient of `x`.

        Parameters
        ----------
        x : str, optional
            A column of numbers; by default the predictor that follows the response
            most closely inside the clusters.
        response : str, optional
            One of several responses; by default the first.
        ax : Axes, optional
            Draw the first panel alone, here.
        fig : Figure, optional
            Draw both panels here.

        Returns
        -------
        Figure
        """
        if ax is not None and fig is not None:
            raise ValueError("Pass ax for one panel or fig for two, not both.")
        j, sample = self._response_position(response), self._analysis.sample
        name, labels = self._layout.data.response_names[j], self._analysis.fit.labels
        y, fitted, counted = sample.y[:, j], self._fitted[:, j], sample.w > 0
        inputs = variables.predictors(self._layout)
        across = self._horizontal(x, inputs, y)
        if ax is None:
            figure, axes = canvas.panels(fig, 1 + len(across), (5.0, 4.2))
        else:
            figure, axes = canvas.one_axes(ax)[0], [ax]
        for x_name, values in across.items():
            rows = counted & np.isfinite(values)
            at, heights = values[rows], fitted[rows]
            if list(inputs) != [x_name]:
                heights = _trend(at, heights, labels[rows], sample.w[rows])
                axes[0].set_title("Lines: trend of the fitted values", size="medium")
            row_plots.draw_lines(
                axes[0], at, y[rows], heights, labels[rows], (x_name, name)
            )
        if len(axes) > len(across):
            row_plots.draw_observed(
                axes[-1], fitted[counted], y[counted], labels[counted], name
            )
        canvas.cluster_legend(axes[-1], self._analysis.method.n_clusters)
        return figure

    def _horizontal(
        self, x: Any, inputs: dict[str, Any], y: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return the variable to draw against; none if no predictor is a number."""
        if x is not None:
            chosen = variables.named(self._layout, [x], "x")
            if not is_numeric(chosen[str(x)]):
                raise ValueError(f"x={x!r} is qualitative. Name a column of numbers.")
            return {str(x): chosen[str(x)].astype(float)}
        rows = canvas.thinned(len(y))
        labels, weights = self._analysis.fit.labels[rows], self._analysis.sample.w[rows]

        def merit(name: str) -> tuple[bool, float]:
            values = np.nan_to_num(inputs[name][rows].astype(float))
            missed = y[rows] - _trend(values, y[rows], labels, weights)
            return len(np.unique(values)) > 2, -weights @ missed**2

        numbers = [name for name, values in inputs.items() if is_numeric(values)]
        best = sorted(numbers, key=merit)[-1:]
        return {name: inputs[name].astype(float) for name in best}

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
        if alpha is not None:
            interval = f", with {_level(alpha)} intervals"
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
        assert isinstance(self, Descriptions)
        layout, (points, along) = self._layout, self._points()
        clusters = list(range(self._analysis.method.n_clusters))
        if columns is not None:
            chosen = variables.named(layout, columns, "columns")
        elif points is None:
            chosen = variables.responses(layout) | variables.predictors(layout)
        else:
            table = self._moments(variables.design_columns(layout), every_level=False)
            means = table[clusters].to_numpy()
            return plot_curves(means, points, (along, "mean"), ax, reference=None)
        table = self._moments(chosen, every_level=True)
        gaps = table[clusters].sub(table["all"], axis=0).to_numpy()
        return plot_dots(
            np.round(gaps * reciprocal(table["sd"].to_numpy())[:, None], 9),
            list(table.index),
            "cluster mean less overall mean, in standard deviations",
            ax,
            sizes=table["separation"].to_numpy() if columns is None else None,
        )

    def plot_membership(self, *, posterior: bool = False, ax: Any = None) -> Figure:
        """Draw the training rows' probabilities of each cluster, as if they were new.

        Solid blocks mean that the predictors tell the clusters apart. Mixed colours
        mean that a new row's cluster is in doubt. Groups are treated as unknown.

        Parameters
        ----------
        posterior : bool
            For a mixture: draw `posterior`, which uses the response too.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        sample = self._analysis.sample
        rows = np.flatnonzero(sample.w > 0)
        rows = rows[canvas.thinned(len(rows))]
        if not posterior:
            new = replace(sample.take(rows).without_response(), groups=None)
            values = self._analysis.predictor.probabilities(new)
            label = "probability, from the predictors"
        elif hasattr(self, "posterior"):
            values, label = np.asarray(self.posterior)[rows], "posterior probability"
        else:
            raise InvalidStatisticError(
                "Only a RegressionMixture has a posterior. Leave that argument out."
            )
        labels = self._analysis.fit.labels[rows]
        return row_plots.plot_membership(values, labels, label, ax)

    def plot_block_importance(self, *, ax: Any = None) -> Figure:
        """Draw `block_importance`, for a model with ``blocks``; return the figure."""
        table = self.block_importance
        label = "share in the cluster's components"
        return plot_dots(table.to_numpy(), list(table.index), label, ax)

    # Models with components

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

    def plot_scores(self, components: Any = None, *, fig: Any = None) -> Figure:
        """Draw each cluster's rows on its own components, a panel for each.

        A cluster with one component has the (first) response on the vertical axis.

        Parameters
        ----------
        components : pair of int, optional
            By default (1, 2).
        fig : Figure, optional

        Returns
        -------
        Figure
        """
        for ax, cluster, held in self._component_panels(components, fig, (3.6, 3.0)):
            columns = [np.asarray(cluster.x_scores)[:, h - 1] for h in held]
            if len(held) == 1:
                columns.append(cluster._rows.y[:, 0])
                ax.set_ylabel(canvas.literal(self._layout.data.response_names[0]))
            if held:
                component_plots.draw_scores(ax, columns[0], columns[1], cluster.cluster)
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

    def plot_outliers(self, *, alpha: float = 0.05, ax: Any = None) -> Figure:
        """Draw Hotelling's T² against the X residual, and name the farthest rows.

        Each is divided by its cluster's limit, so that all clusters share the plot.

        Parameters
        ----------
        alpha : float
            About this share of ordinary, normal rows passes each limit.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        level, parts = _level(alpha), []
        for cluster in self.clusters:
            t2, q = np.asarray(cluster.hotelling_t2), np.asarray(cluster.x_residual)
            if cluster.explained_variance["x"].sum() > 1 - 1e-12:
                q = np.zeros_like(q)  # only rounding is left
            t2_limit = component_plots.t2_limit(len(t2), cluster.n_components, alpha)
            q_limit = component_plots.residual_limit(q, alpha)
            parts.append(np.column_stack([t2 / t2_limit, q / q_limit]))
        labels = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        first, *rest = (cluster.row_labels for cluster in self.clusters)
        return component_plots.plot_outliers(
            np.vstack(parts), labels, first.append(rest), level, ax
        )
