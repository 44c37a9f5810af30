"""The error curve over the setting that varies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .canvas import colour, legend, literals, marker, one_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CRITERIA = ("bic", "aic", "icl")
_AXIS_LABELS = {
    "n_clusters": "number of clusters",
    "n_components": "number of components",
    "rmse": "cross-validated RMSE ± one standard error",
    "log_score": "cross-validated log score (higher is better)",
    "bic": "criterion (lower is better)",
}


def plot_selection(
    table: pd.DataFrame, settings: list[str], x: str, scores: list[str], ax: Any
) -> Figure:
    """Draw `scores` against the setting `x`, a curve for each value of the others."""
    figure, ax = one_axes(ax)
    places = _place(ax, table[x])
    others = table[settings].drop(columns=x).map(str)
    keys = [
        ", ".join(f"{name}={value}" for name, value in row.items())
        for _, row in others.loc[:, others.nunique() > 1].iterrows()
    ]
    handles: list[Any] = []
    names = []
    for key, rows in table.groupby(pd.Series(keys, table.index), sort=False):
        rows = rows.loc[places[rows.index].sort_values().index]
        for score in scores:
            curve = ax.errorbar(
                places[rows.index],
                rows[score],
                rows.get(f"{score}_se"),
                color=colour(len(handles)),
                marker=marker(len(handles)),
                elinewidth=0.8,
                capsize=2,
            )
            handles.append(curve[0])
            named = len(scores) > 1 or not key
            names.append(f"{score.upper().replace('_', ' ') * named} {key}")
    chosen = table["chosen"]
    ring = {"marker": "o", "ms": 14, "mfc": "none", "c": "black", "ls": ""}
    handles += ax.plot(places[chosen], table[scores[0]][chosen], **ring)
    legend(ax, handles, [*names, "chosen"])
    ax.set(xlabel=_AXIS_LABELS.get(x, x), ylabel=_AXIS_LABELS.get(scores[0], scores[0]))
    return figure


def _place(ax: Axes, values: pd.Series) -> pd.Series:
    """Set up the horizontal axis for a setting, and return each row's place on it."""
    if values.dtype.kind not in "iuf":
        codes, names = pd.factorize(values.map(str))
        ax.set_xticks(np.arange(len(names)), literals(names))
        return pd.Series(codes, values.index)
    least = values[values > 0].min()
    if values.dtype.kind != "f" and values.max() < 100:
        ax.locator_params("x", integer=True, min_n_ticks=1)
    elif values.max() >= 100 * least:  # as penalties are spread
        ax.set_xscale("symlog", linthresh=least)
    return values
