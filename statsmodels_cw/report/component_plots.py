"""Scores, correlations and distances of PLS and principal components."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import stats

from .canvas import (
    GREY,
    cluster_legend,
    colour,
    literals,
    marker,
    name_points,
    one_axes,
)
from .row_plots import scatter

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NAMED_VARIABLES = 10
_NAMED_ROWS = 5


def draw_scores(ax: Axes, x: np.ndarray, y: np.ndarray, cluster: int) -> None:
    """Draw one cluster's rows."""
    ax.axvline(0, color=GREY, lw=0.6, zorder=0)
    scatter(ax, x, y, np.full(len(x), cluster), limit=2_000)


def draw_correlations(
    ax: Axes, table: pd.DataFrame, n_responses: int, cluster: int, curve: bool
) -> None:
    """Draw variables, responses last, by their correlations with the components.

    Two components give the circle; one gives a bar for each variable.
    """
    values, first = table.to_numpy(), len(table) - n_responses
    named = np.argsort(-np.sum(values[:first] ** 2, axis=1))[:_NAMED_VARIABLES]
    if curve:
        named = np.linspace(0, first - 1, _NAMED_VARIABLES).astype(int)
    named = np.r_[np.unique(named), first : len(table)]
    names = np.array(literals(table.index[named], 16))
    colours = np.where(named < first, colour(cluster), GREY)
    if values.shape[1] == 1:
        ax.barh(np.arange(len(named)), values[named, 0], 0.6, color=colours)
        ax.set_yticks(np.arange(len(named)), names, fontsize="small")
        ax.set(xlim=(-1, 1), ylim=(len(named) - 0.5, -0.5))
        ax.axvline(0, color=GREY, lw=0.6)
        if len(named) < len(table):
            ax.set_ylabel(f"{_NAMED_VARIABLES} of {first:,} predictors")
        return
    angles = np.linspace(0, 2 * np.pi, 200)
    ax.plot(np.cos(angles), np.sin(angles), color=GREY, lw=0.8)
    ax.plot([-1, 1, np.nan, 0, 0], [0, 0, np.nan, -1, 1], color=GREY, lw=0.5)
    x, y = values.T
    size = 20 if first <= 50 else 6
    style: dict[str, Any] = {"color": colour(cluster), "marker": marker(cluster)}
    ax.scatter(x[:first], y[:first], s=size, linewidths=0, **style)
    ax.scatter(x[first:], y[first:], s=50, facecolors="none", edgecolors="black")
    for point, shade in zip(values[named], colours, strict=True):
        ax.plot([0, point[0]], [0, point[1]], color=shade, lw=0.8)
    _name_beside(ax, values[named], names)
    right = 1.3 + 0.065 * max(map(len, names))  # room for the names
    ax.set(xlim=(-1.1, right), ylim=(-1.1, 1.1), aspect="equal")
    ax.spines["bottom"].set_bounds(-1.1, 1.1)
    ax.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])


def _name_beside(ax: Axes, points: np.ndarray, names: np.ndarray) -> None:
    """List the names beside the circle, since collinear predictors share a spot."""
    order = np.argsort(points[:, 1])
    heights = np.linspace(-1, 1, len(order) + 2)[1:-1]
    leader = {"arrowstyle": "-", "color": GREY, "lw": 0.4, "relpos": (0, 0.5)}
    for j, height in zip(order, heights, strict=True):
        at, beside = tuple(points[j]), (1.2, height)
        ax.annotate(names[j], at, beside, va="center", size="small", arrowprops=leader)


def t2_limit(count: int, n_components: int, alpha: float) -> float:
    """Return the upper limit of T² for rows that were fitted: a scaled beta."""
    shape = n_components / 2, (count - n_components - 1) / 2
    if min(shape) <= 0:
        return np.inf
    return float((count - 1) ** 2 / count * stats.beta.isf(alpha, *shape))


def residual_limit(squares: np.ndarray, alpha: float) -> float:
    """Return the upper limit of the X residual: a chi-squared of the same moments."""
    mean, variance = squares.mean(), squares.var()
    if variance <= 0:
        return np.inf
    return float(variance / mean / 2 * stats.chi2.isf(alpha, 2 * mean**2 / variance))


def plot_outliers(
    distances: np.ndarray, labels: np.ndarray, names: pd.Index, level: str, ax: Any
) -> Figure:
    """Draw T² and the X residual, each over its limit, and name the farthest rows."""
    figure, ax = one_axes(ax)
    scatter(ax, distances[:, 0], distances[:, 1], labels)
    ax.axvline(1, color=GREY, lw=0.8, ls="--")
    ax.axhline(1, color=GREY, lw=0.8, ls="--")
    ax.update_datalim([(0, 0), (1.1, 1.1)])
    ax.autoscale_view()
    excess = distances.max(axis=1)
    far = np.argsort(-excess)[:_NAMED_ROWS]
    far = far[excess[far] > 1]
    for j in far:  # larger, and drawn even if the sample of rows missed it
        ax.plot(*distances[j], color=colour(labels[j]), marker=marker(labels[j]))
    name_points(ax, distances[far, 0], distances[far, 1], names[far])
    ax.set_xlabel(f"Hotelling's T² over its cluster's {level} limit")
    ax.set_ylabel(f"X residual over its cluster's {level} limit")
    cluster_legend(ax, labels.max() + 1)
    return figure
