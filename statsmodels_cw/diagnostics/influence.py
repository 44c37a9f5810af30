"""What leaving out each row would change, without refitting."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..results import InvalidStatisticError
from .frame import NotedFrame
from .regression import Regression, as_regression
from .span import ROUNDING


class InfluenceFrame(NotedFrame):
    """Measures by row, printed with a star beyond each of the `thresholds`."""

    _metadata = [*NotedFrame._metadata, "thresholds"]  # noqa: RUF012
    thresholds: pd.Series

    def _cell(self, column: Any, value: Any) -> str:
        if column not in self.thresholds or pd.isna(value):
            return super()._cell(column, value)
        beyond = _size(column, value) > self.thresholds[column]
        return "*" * int(beyond) + f"{value:.3f}"

    def _rows_shown(self, count: int) -> tuple[pd.DataFrame, str]:
        if "cooks_d" not in self:
            return super()._rows_shown(count)
        ranked = self.sort_values("cooks_d", ascending=False, na_position="first")
        return ranked.iloc[:count], "the most influential"

    def _footer(self, columns: pd.Index) -> list[list[str]]:
        limits = self.thresholds.dropna()
        cells = (f"{limits[name]:.3f}" if name in limits else "" for name in columns)
        return [["(threshold)", *cells]]


def _size(measure: str, values: Any) -> Any:
    """Return the distance from the value of a row that changes nothing."""
    return abs(values - (measure == "covratio"))


def deletion_measures(fit: Regression) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the measures of each row, and its deleted residual over the deleted sigma.

    The formulas hold for any fixed penalty. For a projection `spread` equals
    `leverage` and `echo` is zero, which gives the textbook's.
    """
    fit.require_residuals()
    resid, ssr, df = fit.resid, fit.results.ssr, fit.results.df_resid
    squares, n_params = fit.scores**2, fit.shrinkage.sum()
    leverage, spread = squares.sum(axis=1), squares @ fit.shrinkage  # diag H and H H
    echo = fit.scores @ (resid @ fit.scores)
    # A row of leverage one is fitted exactly, whatever its response.
    free = np.where(1 - leverage > ROUNDING, 1 - leverage, np.nan)
    deleted = resid / free
    ssr_without = ssr + 2 * deleted * echo - deleted**2 * (1 - spread)
    df_without = df - 1 + (leverage - spread) / free
    variance, without = ssr / df, np.maximum(ssr_without, 0) / df_without
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        scaled = resid / np.sqrt(free - leverage + spread)
        pull = deleted / np.sqrt(without)
        covratio = (without / variance) ** n_params / free
        measures = {
            "leverage": leverage,
            "standardized": scaled / np.sqrt(variance),
            "studentized": scaled / np.sqrt(without),
            "cooks_d": deleted**2 * spread / (n_params * variance),
            "dffits": pull * leverage / np.sqrt(np.where(spread > 0, spread, 1)),
            "covratio": covratio * (np.nan if fit.shrinks else 1),
        }
    return measures, pull


def influence_report(results: Any) -> pd.DataFrame:
    """Measure how unusual each row is, and how much it moves the fit.

    Parameters
    ----------
    results : results
        statsmodels' OLS or WLS results, a one-cluster fit, or ``res.clusters[k]``.

    Returns
    -------
    DataFrame
        By row label: ``leverage``, the ``standardized`` and ``studentized``
        residuals, ``cooks_d``, ``dffits``, ``covratio``, and ``dfbetas[name]`` for
        each coefficient. ``unusual`` marks a row beyond any of the frame's
        `thresholds`; ``influential`` one that R's ``influence.measures`` marks.

    References
    ----------
    Belsley, Kuh and Welsch (1980), *Regression Diagnostics*.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> res = cw.clusterwise_ols("CO ~ .", cw.datasets.load_cigarettes(), n_clusters=1)
    >>> list(cw.influence_report(res.fit()).query("influential").index)
    ['MultiFilter', 'Now', 'WinstonLights']
    """
    fit = as_regression(results)
    if fit.soft:
        raise InvalidStatisticError(
            "A mixture fits each component to all the rows, in part, so these measures "
            "do not hold for the rows that bear its label. Use its `leverage`, or "
            "ClusterwiseOLS with fit(start_labels=res.labels)."
        )
    measures, pull = deletion_measures(fit)
    errors = np.where(fit.estimable & (fit.unit_errors > 0), fit.unit_errors, np.nan)
    with np.errstate(invalid="ignore"):
        changes = (fit.root / errors[:, None]) @ fit.scores.T * pull
    dfbetas = dict(zip((f"dfbetas[{n}]" for n in fit.names), changes, strict=True))

    n, p, df = len(fit.rows), fit.shrinkage.sum(), fit.results.df_resid
    usual = {
        "leverage": 2 * p / n,
        "standardized": 2.0,
        "studentized": 2.0,
        "cooks_d": 4 / df,
        "dffits": 2 * np.sqrt(p / n),
        "covratio": 3 * p / n,
    } | dict.fromkeys(dfbetas, 2 / np.sqrt(n))
    strict = {
        "leverage": 3 * p / n,
        "cooks_d": stats.f.median(p, df),
        "dffits": 3 * np.sqrt(p / df),
        "covratio": 3 * p / df,
    } | dict.fromkeys(dfbetas, 1.0)

    def beyond(limits: dict[str, float]) -> np.ndarray:
        values = measures | dfbetas
        return np.any([_size(m, values[m]) > limits[m] for m in limits], axis=0)

    flags = {"unusual": beyond(usual), "influential": beyond(strict)}
    title = f"Influence of Each Row: {fit.response}"
    columns = measures | flags | dfbetas
    frame = InfluenceFrame.of(columns, fit.rows, title, _notes(fit, pull))
    frame.thresholds = pd.Series(usual, name="threshold")
    return frame


def _notes(fit: Regression, pull: np.ndarray) -> list[str]:
    notes = [
        "* marks a value beyond its threshold (for covratio, that far from 1), and "
        "makes the row unusual. influential applies the wider limits of R's "
        "influence.measures. Both are rules of thumb, not tests."
    ]
    if np.isnan(pull).any():
        notes.append("A row of leverage 1 has no residual to measure.")
    if fit.searched:
        notes.append(
            "The partition is held fixed. The search gave each row the equation that "
            "suits it, so residuals look smaller than the errors are."
        )
    if fit.shrinks:
        notes.append("The penalty is held fixed; covratio is not defined under it.")
    elif not fit.least_squares:
        notes.append("The components are held fixed when a row is left out.")
    if fit.robust:
        notes.append(
            "The measures are scaled by the residual variance, not by the fit's "
            f"{fit.results.cov_type} covariance."
        )
    return notes
