"""The residual plots."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import stats

from ..report import canvas
from .influence import deletion_measures
from .regression import Regression, as_regression
from .span import lengths
from .terms import find_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PREDICTORS, MAX_LEVELS = 8, 12


class Panel(NamedTuple):
    """What the residuals are drawn against."""

    name: str
    values: np.ndarray
    levels: list[str] | None = None  # of a qualitative term, whose values are codes


def plot_residuals(
    results: Any, terms: Any = None, *, n_labels: int = 4, fig: Any = None
) -> Figure:
    """Plot the residuals against the response, the fit, each predictor and row order.

    A normal quantile plot comes with them. The residuals of a weighted fit are
    multiplied by the roots of their weights. The response contains the residual, so
    the first panel slopes upward even when the model is right.

    Parameters
    ----------
    results : results
        statsmodels' OLS or WLS results, a one-cluster fit, or ``res.clusters[k]``.
    terms : str or list of str, optional
        The predictors to draw. By default all or, if there are more than eight,
        the eight along which the residuals bend most.
    n_labels : int
        The most rows to name, among those whose studentised residual is beyond 2
        or whose Cook's distance is beyond its threshold.
    fig : matplotlib Figure, optional
        Where to draw.

    Returns
    -------
    Figure
    """
    fit = as_regression(results)
    if not isinstance(n_labels, int | np.integer) or n_labels < 0:
        raise ValueError(f"n_labels={n_labels!r} must be a whole number, 0 or more.")
    unusual, resid, n = _unusual_rows(fit)[:n_labels], fit.resid, len(fit.rows)
    title = f"Residuals of {canvas.literal(fit.response, 40)}"
    predictors = _predictors(fit, terms)
    if terms is None and len(predictors) > MAX_PREDICTORS:
        share = f"{MAX_PREDICTORS} of {len(predictors)} predictors"
        title += f"\n{share}: most curved first"
        predictors.sort(key=lambda panel: -_bend(fit, panel))
        del predictors[MAX_PREDICTORS:]
    quantiles = stats.norm.ppf((stats.rankdata(resid, "ordinal") - 0.375) / (n + 0.25))
    panels = [
        Panel(fit.response, fit.y),
        Panel("fitted value", np.asarray(fit.results.fittedvalues)),
        *predictors,
        Panel("row order", np.arange(1, n + 1)),
        Panel("normal quantile", quantiles),
    ]

    shown = canvas.thinned(n)
    if len(shown) < n:
        title += f"\n{len(shown):,} of {n:,} rows, and the extremes"
        order = np.argsort(resid)
        shown = np.unique(np.r_[shown, order[:50], order[-50:], unusual])
    cluster = getattr(fit.results, "cluster", 0)
    style: Any = {"color": canvas.colour(cluster), "marker": canvas.marker(cluster)}
    style |= canvas.dots(len(shown))
    ylabel = "residual" if np.all(fit.root_weights == 1) else "weighted residual"
    columns = 3 if len(panels) in (5, 6, 9) else 4
    figure, axes = canvas.panels(fig, len(panels), (3.0, 2.6), columns)
    for ax, panel in zip(axes, panels, strict=True):
        ax.scatter(panel.values[shown], resid[shown], **style)
        points = panel.values[unusual], resid[unusual]
        ax.scatter(*points, s=70, facecolors="none", edgecolors="black", linewidths=0.7)
        _label_axes(ax, panel, ylabel)
        canvas.name_points(ax, *points, fit.rows[unusual])
    line: Any = {"color": canvas.GREY, "linewidth": 0.8, "zorder": 0}
    for ax in axes[:-1]:
        ax.axhline(0, **line)
    axes[0].set_title("Slopes upward by construction", size="small")
    ends = np.array([quantiles.min(), quantiles.max()])
    axes[-1].plot(ends, resid.mean() + ends * resid.std(ddof=1), **line)
    axes[0].figure.suptitle(title)
    return figure


def _label_axes(ax: Axes, panel: Panel, ylabel: str) -> None:
    ax.set_xlabel(canvas.literal(panel.name))
    ax.margins(y=0.1)
    ax.locator_params("x", nbins=5)
    if ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
        ax.set_ylabel(ylabel)
    if panel.levels:
        names = canvas.literals(panel.levels, 14)
        slant: Any = {"rotation": 40, "ha": "right"} if len("".join(names)) > 28 else {}
        ax.set_xticks(range(len(names)), names, fontsize="small", **slant)
        ax.set_xlim(-0.5, len(names) - 0.5)


def _unusual_rows(fit: Regression) -> np.ndarray:
    """Return the positions of the rows past either threshold, the furthest first."""
    measures, _ = deletion_measures(fit)
    excess = np.maximum(
        measures["studentized"] ** 2 / 4, measures["cooks_d"] * fit.results.df_resid / 4
    )
    excess[np.isnan(excess)] = np.inf  # leverage one
    return np.argsort(-excess, kind="stable")[: np.sum(excess > 1)]


def _predictors(fit: Regression, terms: Any) -> list[Panel]:
    """Return a panel for each column that varies; dummies share their term's."""
    x, names, panels = fit.x, fit.names, []
    chosen = fit.terms if terms is None else find_columns(fit, terms)
    for term, run in chosen.items():
        columns = np.arange(len(names))[run]
        block = x[:, columns]
        dummies = np.isin(block, (0, 1)).all() and block.sum(axis=1).max() == 1
        if dummies and names[columns[0]] != term and ":" not in term:
            panels.append(_level_panel(fit, term, [names[j] for j in columns], block))
        else:
            panels += [Panel(names[j], x[:, j]) for j in columns]
    return [panel for panel in panels if terms is not None or np.ptp(panel.values)]


def _level_panel(
    fit: Regression, term: str, names: list[str], dummies: np.ndarray
) -> Panel:
    """Return one panel for all the dummies of a qualitative term."""
    own = [name.removeprefix(term)[1:-1].removeprefix("T.") for name in names]
    numbers = dummies @ np.arange(1, len(names) + 1)
    used, codes = np.unique(numbers, return_inverse=True)
    baseline = [level for level in fit.levels.get(term, ()) if level not in own]
    levels = [[" or ".join(baseline) or "other", *own][int(n)] for n in used]
    return Panel(term, codes, levels if len(used) <= MAX_LEVELS else None)


def _bend(fit: Regression, panel: Panel) -> float:
    """Return how much of the residuals a parabola in the predictor would explain."""
    centred = panel.values - panel.values.mean()
    powers = np.vander(centred / lengths(centred), 3) * fit.root_weights[:, None]
    return float(np.sum((powers @ np.linalg.lstsq(powers, fit.resid, None)[0]) ** 2))
