"""Scores, correlations and distances of PLS and principal components."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .canvas import (
    GREY,
    cluster_keys,
    cluster_legend,
    colour,
    legend,
    literals,
    marker,
    name_points,
    one_axes,
    thinned,
)
from .row_plots import scatter

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NAMED_VARIABLES = 10
_NAMED_ROWS = 5
_LINEAR_UP_TO = 30  # times the limit; a farther row would squeeze the rest into a dot
_NEW: dict[str, Any] = {"color": "black", "marker": "+", "ls": "", "mew": 0.8}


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


def _over_limits(distances: pd.DataFrame) -> np.ndarray:
    """Return T² and Q as multiples of their limits; a limit of zero is rounding."""
    limits = distances[["t2_limit", "q_limit"]].to_numpy()
    return distances[["t2", "q"]].to_numpy() / np.where(limits > 0, limits, 1e-12)


def _farthest(distances: pd.DataFrame) -> np.ndarray:
    """Return the positions of a few rows outside the limits, the farthest first."""
    far = np.argsort(-_over_limits(distances).max(axis=1))[:_NAMED_ROWS]
    return far[distances["outside"].to_numpy()[far]]


def draw_new_rows(ax: Axes, points: np.ndarray, distances: pd.DataFrame) -> None:
    """Draw new rows as crosses, and name the farthest of those outside the limits."""
    far = _farthest(distances)
    ax.plot(*points[np.union1d(thinned(len(points)), far)].T, **_NEW)
    name_points(ax, points[far, 0], points[far, 1], distances.index[far])


def new_rows_legend(ax: Axes, n_clusters: int) -> None:
    """Tell the new rows from the training rows, by cluster if there are several."""
    from matplotlib.lines import Line2D

    keys = cluster_keys(n_clusters) | {"new rows": Line2D([], [], **_NEW)}
    legend(ax, list(keys.values()), keys)


def plot_outliers(
    fitted: pd.DataFrame, new: pd.DataFrame | None, level: str, ax: Any
) -> Figure:
    """Draw T² and Q over their limits, and name the farthest rows, new if any."""
    figure, ax = one_axes(ax)
    points, labels = _over_limits(fitted), fitted["cluster"].to_numpy()
    added = points[:0] if new is None else _over_limits(new)
    reach = np.vstack([points, added, [1.1, 1.1]]).max(axis=0)
    for set_scale, most in zip((ax.set_xscale, ax.set_yscale), reach, strict=True):
        if most > _LINEAR_UP_TO:
            set_scale("symlog", linthresh=1)
    scatter(ax, points[:, 0], points[:, 1], labels)
    ax.axvline(1, color=GREY, lw=0.8, ls="--")
    ax.axhline(1, color=GREY, lw=0.8, ls="--")
    ax.update_datalim([(0, 0), reach])
    ax.autoscale_view()
    if new is None:
        far = _farthest(fitted)
        for j in far:  # larger, and drawn even if the sample of rows missed it
            ax.plot(*points[j], color=colour(labels[j]), marker=marker(labels[j]))
        name_points(ax, points[far, 0], points[far, 1], fitted.index[far])
        cluster_legend(ax, labels.max() + 1)
    else:
        draw_new_rows(ax, added, new)
        new_rows_legend(ax, labels.max() + 1)
    ax.set_xlabel(f"Hotelling's T² / its {level} limit")
    ax.set_ylabel(f"X residual Q / its {level} limit")
    return figure
