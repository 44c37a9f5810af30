"""One figure for each predictor and cluster: as dots by name, or as curves."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .canvas import GREY, cluster_legend, colour, literals, marker, one_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_NAMES = 30
_MAX_DOTS = 120
_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")


def curve_points(names: Sequence[str]) -> np.ndarray | None:
    """Return the numbers in many names that run in order, as nm1100, nm1102, ... do."""
    found = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    if len(found) < len(names) or len(names) <= MAX_NAMES:
        return None
    points = np.array([match[2] for match in found], float)
    alike = len({(match[1], match[3]) for match in found}) == 1
    steps = np.diff(points)
    return points if alike and (np.all(steps > 0) or np.all(steps < 0)) else None


def plot_dots(
    values: np.ndarray,
    names: Sequence[str],
    label: str,
    ax: Any,
    *,
    margins: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
    reference: float = 0.0,
) -> Figure:
    """Draw `values` (names by clusters), give or take their `margins`.

    If the names are too many to read, those with the largest `sizes` are shown.
    Without `sizes`, all are.
    """
    total, n_clusters = values.shape
    shown = np.arange(total)
    if sizes is not None:
        room = min(MAX_NAMES, max(_MAX_DOTS // n_clusters, 8))
        shown = np.sort(np.argsort(-sizes, kind="stable")[:room])
    rows = np.arange(len(shown))
    height = 1.2 + len(rows) * max(0.26, 0.075 * n_clusters + 0.08)
    figure, ax = one_axes(ax, (7.0, min(max(height, 2.6), 40)))
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.08, lw=0)
    ax.axvline(reference, color=GREY, lw=0.8)
    for k in range(n_clusters):
        ax.errorbar(
            values[shown, k],
            rows + 0.8 * ((k + 0.5) / n_clusters - 0.5),
            xerr=None if margins is None else margins[shown, k],
            color=colour(k),
            marker=marker(k),
            ms=5,
            ls="",
            elinewidth=1.2,
        )
    ax.set_yticks(rows, literals(names[j] for j in shown.tolist()))
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.set_xlabel(label)
    if len(shown) < total:
        ax.set_title(f"The {len(shown)} largest of {total:,}", fontsize="medium")
    cluster_legend(ax, n_clusters)
    return figure


def plot_curves(
    values: np.ndarray,
    points: np.ndarray,
    labels: tuple[str, str],
    ax: Any,
    *,
    margins: np.ndarray | None = None,
    reference: float | None = 0.0,
) -> Figure:
    """Draw `values` (points by clusters) as curves, in bands of their `margins`."""
    figure, ax = one_axes(ax, (8.0, 4.4))
    n_clusters = values.shape[1]
    if reference is not None:
        ax.axhline(reference, color=GREY, lw=0.8)
    for k, curve in enumerate(values.T):
        if margins is not None:
            band = curve - margins[:, k], curve + margins[:, k]
            shade = min(0.2, 0.7 / n_clusters)
            ax.fill_between(points, *band, color=colour(k), alpha=shade, lw=0)
        step = max(len(points) // 10, 1)
        every = (k * step // n_clusters, step)  # staggered, so that none hides another
        style: dict[str, Any] = {"marker": marker(k), "markevery": every, "ms": 5}
        ax.plot(points, curve, color=colour(k), lw=1.3, **style)
    ax.margins(x=0.01)
    ax.set(xlabel=labels[0], ylabel=labels[1])
    cluster_legend(ax, n_clusters)
    return figure
