"""Predictions with their intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..evidence.intervals import error_multiple, jackknife_se
from .analysis import Analysis
from .layout import Layout, Request, check_alpha

COLUMNS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"]
COLUMNS += ["obs_ci_lower", "obs_ci_upper"]


@dataclass(frozen=True, repr=False)
class PredictionResults:
    """Predictions, their standard errors, and intervals for new observations."""

    _layout: Layout
    _request: Request
    _mean: np.ndarray  # (m, q), for the complete rows
    _se: np.ndarray
    _df: float
    _half_width: Callable[[float], np.ndarray]  # for a new observation, by alpha

    def _labelled(self, values: np.ndarray) -> Any:
        request = self._request
        return self._layout.by_response(request.filled(values), request.index)

    @property
    def predicted_mean(self) -> Any:
        """The predictions."""
        return self._labelled(self._mean)

    @property
    def se_mean(self) -> Any:
        """The standard errors of the predictions."""
        return self._labelled(self._se)

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> np.ndarray:
        """Return lower and upper bounds for the mean, or with `obs` for a new value."""
        frame = self.summary_frame(alpha)
        names = frame.columns.get_level_values(-1)
        bounds = names.str.startswith("obs_ci" if obs else "mean_ci")
        return frame.loc[:, bounds].to_numpy()

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the predictions and both intervals, under statsmodels' column names.

        Parameters
        ----------
        alpha : float
            The intervals cover with probability ``1 - alpha``.

        Returns
        -------
        DataFrame
            With several responses, the columns are (response, name).
        """
        check_alpha(alpha)
        mean, margin = self._mean, stats.t.isf(alpha / 2, self._df) * self._se
        half = self._half_width(alpha)
        parts = [mean, self._se, mean - margin, mean + margin, mean - half, mean + half]
        responses = self._layout.data.response_names
        values = np.stack(parts, axis=2).reshape(len(mean), len(parts) * len(responses))
        columns = pd.Index(COLUMNS)
        if len(responses) > 1:
            columns = pd.MultiIndex.from_product([responses, COLUMNS])
        return pd.DataFrame(self._request.filled(values), self._request.index, columns)

    def __repr__(self) -> str:
        return repr(self.summary_frame())


def new_weights(weights: Any, request: Request, typical: float) -> np.ndarray:
    """Return the complete new rows' weights."""
    if weights is None:
        return np.full(len(request.rows), typical)
    if isinstance(weights, pd.Series) and request.index is not None:
        same = weights.index.equals(request.index)
        weights = weights if same else weights.reindex(request.index)
    values = np.asarray(weights, float)
    if values.shape not in ((), request.complete.shape) or not np.all(values > 0):
        raise ValueError(
            "weights must be one positive number, or one for each of the "
            f"{len(request.complete)} rows to predict."
        )
    return np.broadcast_to(values, request.complete.shape)[request.complete]


def textbook_prediction(
    layout: Layout, analysis: Analysis, k: int, request: Request, weights: Any
) -> PredictionResults:
    """Return the exact intervals of one least-squares cluster."""
    cluster, x = analysis.fit.clusters[k], request.rows.x
    leverage = np.sum(cluster.unit_scores(x) ** 2, axis=1, keepdims=True)
    leverage += analysis.method.geometry.intercept / cluster.weight
    own = 1 / new_weights(weights, request, analysis.fit.scaling.mean_weight)[:, None]
    spread = np.sqrt(cluster.variance * (leverage + own))
    return PredictionResults(
        layout,
        request,
        cluster.predict(x),
        np.sqrt(cluster.variance * leverage),
        cluster.df_resid,
        lambda alpha: stats.t.isf(alpha / 2, cluster.df_resid) * spread,
    )


def resampled_prediction(
    layout: Layout, analysis: Analysis, request: Request, method: str, weights: Any
) -> PredictionResults:
    """Return intervals calibrated on held-out rows."""
    rows = request.rows
    forecast = analysis.predictor.forecast(rows, method)
    typical = analysis.fit.scaling.mean_weight
    spread = forecast.spread(new_weights(weights, request, typical))
    # A row of a known group is easier than a row of a new one: calibrate each kind.
    known = np.zeros(len(rows), bool) if rows.groups is None else rows.groups >= 0
    kinds = [
        (np.flatnonzero(known == by_row), analysis.validation.held_out(method, by_row))
        for by_row in map(bool, np.unique(known))
    ]
    se = np.empty_like(forecast.mean)
    for chosen, held_out in kinds:
        se[chosen] = jackknife_se(held_out, rows.take(chosen), method)
    # Folds of a subsample differ more than folds of all the rows would.
    se *= np.sqrt(len(analysis.validation.rows) / analysis.sample.n_counted)

    def half_width(alpha: float) -> np.ndarray:
        half = spread.copy()
        for chosen, held_out in kinds:
            half[chosen] *= error_multiple(held_out, alpha)
        return half

    df = min((len(held_out.predictors) - 1 for _, held_out in kinds), default=1)
    return PredictionResults(layout, request, forecast.mean, se, df, half_width)
