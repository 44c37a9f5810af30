"""The rows of a fit, by cluster."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .canvas import (
    GREY,
    MAX_POINTS,
    cluster_legend,
    colour,
    dots,
    literal,
    marker,
    one_axes,
    thinned,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_BARS = 150


def scatter(
    ax: Axes, x: np.ndarray, y: np.ndarray, labels: np.ndarray, limit: int = MAX_POINTS
) -> None:
    """Draw rows by cluster; of more than `limit`, a sample and the extremes."""
    style, drawn = dots(min(len(x), limit)), 0
    for k in np.unique(labels):
        rows = np.flatnonzero(labels == k)
        # A small cluster keeps enough points to be seen.
        share = thinned(len(rows), max(limit * len(rows) // len(x), 100))
        ends = [end(v[rows]) for v in (x, y) for end in (np.argmin, np.argmax)]
        rows = rows[np.union1d(share, ends)]
        ax.scatter(x[rows], y[rows], color=colour(k), marker=marker(k), **style)
        drawn += len(rows)
    if drawn < len(x):
        note = f"{drawn:,} of {len(x):,} rows"
        ax.text(1, 0.01, note, size=7, c=GREY, ha="right", transform=ax.transAxes)


def draw_lines(
    ax: Axes,
    x: np.ndarray,
    y: np.ndarray,
    heights: np.ndarray,
    labels: np.ndarray,
    names: Sequence[str],
) -> None:
    """Draw the rows, and through each cluster's `heights` a line."""
    from matplotlib.patheffects import withStroke

    scatter(ax, x, y, labels)
    halo: list[Any] = [withStroke(linewidth=3.5, foreground="white", alpha=0.8)]
    for k in np.unique(labels):
        rows = np.flatnonzero(labels == k)
        rows = rows[np.argsort(x[rows])]
        steps = np.searchsorted(x[rows], np.linspace(x[rows[0]], x[rows[-1]], 400))
        rows = rows[np.unique(steps)]
        ax.plot(x[rows], heights[rows], color=colour(k), lw=2, path_effects=halo)
    ax.set(xlabel=literal(names[0], 40), ylabel=literal(names[1], 40))


def draw_observed(
    ax: Axes, fitted: np.ndarray, y: np.ndarray, labels: np.ndarray, name: str
) -> None:
    """Draw observed against fitted values, and the line on which they are equal."""
    scatter(ax, fitted, y, labels)
    ax.axline((y.mean(), y.mean()), slope=1, color=GREY, lw=0.8, zorder=0)
    ax.set(xlabel="fitted, in the row's own cluster", ylabel=literal(name, 40))


def plot_predicted(
    y: np.ndarray,
    predicted: np.ndarray,
    outside: np.ndarray,
    name: str,
    figures: Sequence[str],
    ax: Any,
) -> Figure:
    """Draw predicted against measured values; ring the rows `outside` the limits."""
    figure, ax = one_axes(ax, (5.0, 4.8))
    scatter(ax, y, predicted, np.zeros(len(y), int))
    ends = [min(y.min(), predicted.min()), max(y.max(), predicted.max())]
    ax.plot(ends, ends, color=GREY, lw=0.8, zorder=0)
    if outside.any():
        ring: dict[str, Any] = {"ms": 9, "mfc": "none", "mec": colour(1)}
        rings = ax.plot(y[outside], predicted[outside], "o", **ring)
        ax.legend(rings, ["outside the limits"], loc="lower right", frameon=False)
    ax.text(0.03, 0.97, "\n".join(figures), va="top", transform=ax.transAxes)
    ax.set(xlabel=f"measured {literal(name)}", ylabel=f"predicted {literal(name)}")
    return figure


def plot_membership(
    probabilities: np.ndarray, labels: np.ndarray, label: str, ax: Any
) -> Figure:
    """Stack each row's probabilities, the rows sorted by cluster and by certainty."""
    figure, ax = one_axes(ax, (8.0, 3.6))
    count, n_clusters = probabilities.shape
    own = probabilities[np.arange(count), labels]
    sizes = np.bincount(labels, minlength=n_clusters)
    ends = sizes.cumsum()
    # Bars thinner than a pixel would shimmer, so neighbouring rows are averaged.
    edges = np.union1d(np.arange(0, count, -(-count // _MAX_BARS)), ends)
    bars = np.add.reduceat(probabilities[np.lexsort((-own, labels))], edges[:-1])
    tops = bars.cumsum(axis=1) / np.diff(edges)[:, None]
    for k in range(n_clusters):
        bottom = tops[:, k - 1] if k else 0
        ax.stairs(tops[:, k], edges, baseline=bottom, fill=True, color=colour(k), lw=0)
    if n_clusters == 1:
        ax.set_title("One cluster holds every row", size="medium")
    ax.vlines(ends[:-1], 0, 1, color="white", lw=2)
    ax.set_xticks(ends - sizes / 2, list(map(str, range(n_clusters))))
    ax.set(xlim=(0, count), ylim=(0, 1), ylabel=label)
    ax.set_xlabel("rows, by the cluster in which they were fitted")
    cluster_legend(ax, n_clusters)
    return figure
