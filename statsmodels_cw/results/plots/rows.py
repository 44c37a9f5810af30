"""Plots of the training rows."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...design.errors import InvalidStatisticError
from ...design.values import is_numeric
from ...engine.scaling import reciprocal
from ...report import canvas, row_plots
from .. import variables
from ..layout import Layout
from .base import Plotting

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _own_columns(layout: Layout, inputs: list[str]) -> dict[str, list[int]]:
    """Return the design columns that depend on one variable alone, as log(x) does."""
    data = layout.data
    own = {name: [j] for j, name in enumerate(data.column_names)}
    names = "|".join(map(re.escape, sorted(inputs, key=len, reverse=True)))
    for term in data.terms.keys() - {*inputs, "Intercept"}:
        read = set(re.findall(rf"(?<![\w.])(?:{names})(?![\w(])", term))
        if len(read) == 1:
            columns = range(len(data.column_names))[data.terms[term]]
            own.setdefault(read.pop(), []).extend(columns)
    return own


class RowPlots(Plotting):
    """Plots of the rows: their fit and their memberships."""

    _fitted: Any
    _linear_scale: str

    def _partial_residuals(self) -> np.ndarray:
        """Return the residuals (n, q) on the scale of the linear predictor."""
        return self._analysis.sample.y - self._fitted

    def plot_fit(
        self, x: Any = None, *, response: Any = None, ax: Any = None, fig: Any = None
    ) -> Figure:
        """Draw each cluster's equation along `x`, and observed against fitted values.

        The first panel is a partial residual plot. A line holds the other terms at
        their means in the cluster, so its slope is the coefficient of `x`; a point is
        the line plus the row's residual. With one predictor, the points are the data.

        Parameters
        ----------
        x : str, optional
            A column of numbers; by default the predictor with the largest effect.
        response : str, optional
            One of several responses; by default the first.
        ax : Axes, optional
            Draw the first panel alone, here.
        fig : Figure, optional
            Draw both panels here.

        Returns
        -------
        Figure

        References
        ----------
        Larsen and McCleary (1972), The use of partial residual plots in regression
        analysis, *Technometrics* 14.
        """
        if ax is not None and fig is not None:
            raise ValueError("Pass ax for one panel or fig for two, not both.")
        j, sample = self._response_position(response), self._analysis.sample
        name, labels = self._layout.data.response_names[j], self._analysis.fit.labels
        across = self._horizontal(x, j)
        if ax is None:
            figure, axes = canvas.panels(fig, 1 + bool(across), (5.0, 4.2))
        else:
            figure, axes = canvas.one_axes(ax)[0], [ax]
        if across:
            self._draw_partial_residuals(axes[0], j, *across)
        if len(axes) > bool(across):
            rows = sample.w > 0
            row_plots.draw_observed(
                axes[-1], self._fitted[rows, j], sample.y[rows, j], labels[rows], name
            )
        canvas.cluster_legend(axes[-1], self._analysis.method.n_clusters)
        return figure

    def _effect(self, columns: Any, j: int) -> tuple[np.ndarray, np.ndarray]:
        """Return what some columns add to each row's fit, and its cluster's mean."""
        labels, weights = self._analysis.fit.labels, self._analysis.sample.w
        equations = [fit.coefficients[:, j] for fit in self._analysis.fit.clusters]
        params = self._layout.in_design_order(np.column_stack(equations))
        by_cluster = self._layout.data.x[:, columns] @ params[columns]
        effect = by_cluster[np.arange(len(labels)), labels]
        totals = reciprocal(np.bincount(labels, weights))
        return effect, (np.bincount(labels, weights * effect) * totals)[labels]

    def _horizontal(self, x: Any, j: int) -> tuple[str, np.ndarray, list[int]] | None:
        """Return the variable to draw against and its columns; None if none will do."""
        inputs = variables.predictors(self._layout)
        own = _own_columns(self._layout, list(inputs))
        if x is not None:
            [(name, values)] = variables.named(self._layout, [x], "x").items()
            if not is_numeric(values):
                raise ValueError(f"x={x!r} is qualitative. Name a column of numbers.")
            return name, values.astype(float), own.get(name, [])
        weights = self._analysis.sample.w

        def merit(name: str) -> tuple[bool, float]:
            effect, mean = self._effect(own.get(name, []), j)
            return len(np.unique(inputs[name][:2_000])) > 2, weights @ (
                effect - mean
            ) ** 2

        numbers = [name for name, values in inputs.items() if is_numeric(values)]
        if not numbers:
            return None
        best = max(numbers, key=merit)
        return best, inputs[best].astype(float), own.get(best, [])

    def _draw_partial_residuals(
        self, ax: Axes, j: int, x_name: str, x: np.ndarray, columns: list[int]
    ) -> None:
        sample, labels = self._analysis.sample, self._analysis.fit.labels
        effect, mean = self._effect(columns, j)
        heights = self._effect(slice(None), j)[1] + effect - mean
        points = heights + self._partial_residuals()[:, j]
        name, y = self._layout.data.response_names[j], sample.y[:, j]
        rows = (sample.w > 0) & np.isfinite(x)
        row_plots.draw_lines(
            ax, x[rows], points[rows], heights[rows], labels[rows], (x_name, name)
        )
        if not np.allclose(points, y, rtol=0, atol=1e-6 * y.std()):
            scale = self._linear_scale and f", {self._linear_scale} scale"
            ax.set_ylabel(f"{canvas.literal(name)}: partial residual{scale}")
            ax.set_title("Other terms held at the cluster's means", size="medium")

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
