"""The plot of a panel's time effects."""

from typing import Any

import numpy as np
import pandas as pd

from .canvas import literal, literals, one_axes
from .term_plots import plot_curves

_MOST_TICKS = 10


def plot_paths(
    paths: pd.DataFrame, margins: np.ndarray | None, label: str, ax: Any
) -> Any:
    """Draw `paths` (periods by clusters); return the figure."""
    from matplotlib.ticker import MaxNLocator

    periods, ax = paths.index, one_axes(ax, (8.0, 4.4))[1]
    on_a_scale = periods.dtype.kind in "iufM"
    points = periods.to_numpy() if on_a_scale else np.arange(len(periods))
    labels = literal(periods.name), label
    figure = plot_curves(paths.to_numpy(), points, labels, ax, margins=margins)
    if not on_a_scale:
        step = -(-len(periods) // _MOST_TICKS)
        ax.set_xticks(points[::step], literals(periods[::step]))
    elif periods.dtype.kind != "M" and not np.any(points % 1):
        ax.xaxis.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True)
        )
    return figure
