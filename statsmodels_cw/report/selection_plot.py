"""The error curve over the number of clusters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from .canvas import colour, legend, marker, one_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CRITERIA = ("bic", "aic", "icl")
_NOT_SETTINGS = ("n_clusters", "rmse", "rmse_se", "chosen", "llf", *_CRITERIA)


def plot_selection(table: pd.DataFrame, ax: Any = None) -> Figure:
    """Draw each setting's error, or a mixture's criteria, and ring the choice."""
    figure, ax = one_axes(ax)
    criteria = [name for name in _CRITERIA if name in table] or ["rmse"]
    settings = table.drop(columns=list(_NOT_SETTINGS), errors="ignore").map(str)
    varied = settings.loc[:, settings.nunique() > 1]
    keys = [
        ", ".join(f"{name}={value}" for name, value in row.items())
        for _, row in varied.iterrows()
    ]
    handles: list[Any] = []
    names = []
    for key, rows in table.groupby(pd.Series(keys, table.index), sort=False):
        for criterion in criteria:
            curve = ax.errorbar(
                rows["n_clusters"],
                rows[criterion],
                rows["rmse_se"] if criterion == "rmse" else None,
                color=colour(len(handles)),
                marker=marker(len(handles)),
                elinewidth=0.8,
                capsize=2,
            )
            handles.append(curve[0])
            named = criterion != "rmse" or not key
            names.append(f"{criterion.upper() if named else ''} {key}")
    chosen = table[table["chosen"]]
    ring = {"marker": "o", "ms": 14, "mfc": "none", "c": "black", "ls": ""}
    handles += ax.plot(chosen["n_clusters"], chosen[criteria[0]], **ring)
    legend(ax, handles, [*names, "chosen"])
    ax.set_xticks(table["n_clusters"].unique())
    ax.set_xlabel("number of clusters")
    ax.set_ylabel(
        "cross-validated RMSE ± one standard error"
        if criteria == ["rmse"]
        else "criterion (lower is better)"
    )
    return figure
