"""What all plots share. matplotlib is imported on first use."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .escaping import for_latex

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colour-blind-safe palette, with a wine in place of its faint yellow.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7"),
    *("#E69F00", "#56B4E9", "#882255", "#000000"),
)
MARKERS = ("o", "^", "s", "D", "v", "P", "X", "*", "p")
GREY = "#777777"
MAX_POINTS = 4_000  # more hide one another, and are slow to draw


def colour(cluster: int) -> str:
    """Return a cluster's colour."""
    return COLOURS[cluster % len(COLOURS)]


def marker(cluster: int) -> str:
    """Return a cluster's marker; it differs where the colours begin to repeat."""
    return MARKERS[cluster % len(MARKERS)]


def shortened(name: Any, width: int = 28) -> str:
    """Cut a long name in the middle, since names often differ at their ends."""
    text = " ".join(str(name).split())
    if len(text) <= width:
        return text
    return text[: width // 2] + "…" + text[width // 2 + 1 - width :]


def literal(name: Any, width: int = 28) -> str:
    """Return a user's name, shortened, in the form that matplotlib draws as it is."""
    from matplotlib import rcParams

    text = shortened(name, width)
    if rcParams["text.usetex"]:
        return for_latex(text)
    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text


def literals(names: Iterable[Any], width: int = 28) -> list[str]:
    """Return `literal` names, numbered where shortening would make two the same."""
    given = list(map(str, names))
    counts = Counter(literal(name, width) for name in set(given))
    short = [literal(name, width) for name in given]
    return [
        f"{text} ({j})" if counts[text] > 1 else text for j, text in enumerate(short, 1)
    ]


def _new_figure(size: tuple[float, float]) -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def _plain(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def one_axes(ax: Any, size: tuple[float, float] = (7.0, 4.4)) -> tuple[Figure, Axes]:
    """Return the user's axes, or new ones, and their figure."""
    from matplotlib.axes import Axes

    if ax is None:
        ax = _plain(_new_figure(size).add_subplot())
    elif not isinstance(ax, Axes):
        raise TypeError(
            f"ax must be one matplotlib Axes, not {type(ax).__name__}. Make it with "
            "fig, ax = plt.subplots()."
        )
    return ax.figure.figure, ax  # twice, in case the first is a subfigure


def panels(
    fig: Any, count: int, size: tuple[float, float] = (3.6, 3.0), columns: int = 3
) -> tuple[Figure, list[Axes]]:
    """Return `count` axes of `size` inches each, in the user's figure or a new one."""
    from matplotlib.figure import FigureBase

    rows = -(-count // columns)
    columns = -(-count // rows)  # four panels make a square
    if fig is None:
        fig = _new_figure((max(size[0] * columns, 5.5), max(size[1] * rows, 3.8)))
    elif not isinstance(fig, FigureBase):
        raise TypeError(
            f"fig must be a matplotlib Figure, not {type(fig).__name__}. Make it with "
            "plt.figure()."
        )
    axes = [_plain(fig.add_subplot(rows, columns, j + 1)) for j in range(count)]
    return fig.figure, axes


def thinned(count: int, limit: int = MAX_POINTS) -> np.ndarray:
    """Return the positions of at most `limit` rows, the same on every call."""
    if count <= limit:
        return np.arange(count)
    # Not every m-th row, which could fall in step with a panel's or a season's period.
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))


def dots(count: int) -> dict[str, Any]:
    """Return scatter options under which `count` points stay legible."""
    crowding = np.sqrt(max(count, 100) / 100)
    return {
        "s": max(30 / crowding**0.8, 6),
        "alpha": max(0.85 / np.sqrt(crowding), 0.4),
        "linewidths": 0,
    }


def legend(ax: Axes, handles: Sequence[Any], names: Iterable[Any]) -> None:
    """Put a legend beside the axes, where it hides no data."""
    box = ax.legend(
        handles,
        ["-"] * len(handles),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        borderaxespad=0,
        frameon=False,
        fontsize="small",
        ncols=1 + (len(handles) - 1) // 16,
    )
    # Set afterwards: matplotlib drops an entry whose name starts with an underscore.
    for text, name in zip(box.get_texts(), literals(names, 36), strict=True):
        text.set_text(name)


def cluster_keys(n_clusters: int) -> dict[str, Any]:
    """Return a legend's entry for each cluster; one cluster needs none."""
    from matplotlib.lines import Line2D

    return {
        f"cluster {k}": Line2D([], [], c=colour(k), marker=marker(k), ls="")
        for k in range(n_clusters if n_clusters > 1 else 0)
    }


def cluster_legend(ax: Axes, n_clusters: int) -> None:
    """Show each cluster's colour and marker, if there are several."""
    if keys := cluster_keys(n_clusters):
        legend(ax, list(keys.values()), keys)


def name_points(ax: Axes, x: Any, y: Any, names: Iterable[Any]) -> None:
    """Write names beside points, towards the middle. Call it once the data is drawn."""
    ax.autoscale_view()
    to_axes = ax.transScale + ax.transLimits
    scale = 72 / ax.figure.dpi  # to points, as the offsets are
    width, height = ax.bbox.width * scale, ax.bbox.height * scale
    points = sorted(zip(y, x, literals(names, 20), strict=True), reverse=True)
    taken: list[tuple[float, float, float]] = []
    for at_y, at_x, name in points:
        across, up = to_axes.transform((at_x, at_y)) * (width, height)
        left, length = across > width / 2, 4.5 * len(name) + 4
        start, level = across - left * length, up
        for begin, end, other in taken:  # step below the names in the way
            if start < end and begin < start + length and abs(level - other) < 8:
                level = other - 8
        taken.append((start, start + length, level))
        ax.annotate(
            name,
            (at_x, at_y),
            xytext=(-4 if left else 4, level - up + 2),
            textcoords="offset points",
            ha="right" if left else "left",
            fontsize="x-small",
            in_layout=False,
        )
