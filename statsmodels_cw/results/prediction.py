"""Predictions with their intervals, under the user's labels."""

from typing import Any

import numpy as np
import pandas as pd

from ..inference.prediction import Intervals
from .layout import Layout, Request, check_alpha, labelled

COLUMNS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"]
COLUMNS += ["obs_ci_lower", "obs_ci_upper"]


class PredictionResults:
    """Predictions, their standard errors, and intervals for new observations."""

    def __init__(
        self,
        layout: Layout,
        request: Request,
        intervals: Intervals,
        outside: np.ndarray | None = None,
    ) -> None:
        self._layout, self._request = layout, request
        self._intervals, self._outside = intervals, outside

    def _labelled(self, values: np.ndarray) -> Any:
        request = self._request
        return self._layout.by_response(request.filled(values), request.index)

    @property
    def predicted_mean(self) -> Any:
        """The predictions."""
        return self._labelled(self._intervals.mean)

    @property
    def se_mean(self) -> Any:
        """The standard errors of the predictions."""
        return self._labelled(self._intervals.se)

    @property
    def outside(self) -> Any:
        """Whether each row is unlike the training rows; None without components."""
        if self._outside is None:
            return None
        marks = self._request.filled(self._outside) == 1
        return labelled(marks, self._request.index, name="outside")

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> np.ndarray:
        """Return lower and upper bounds for the mean, or with `obs` for a new value."""
        check_alpha(alpha)
        bounds = self._intervals.for_observation if obs else self._intervals.for_mean
        return self._side_by_side(*bounds(alpha))

    def _side_by_side(self, *parts: np.ndarray) -> np.ndarray:
        """Return values (m, q) as columns, by response and then by part."""
        m, q = parts[0].shape
        return self._request.filled(np.stack(parts, axis=2).reshape(m, q * len(parts)))

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the predictions and both intervals, under statsmodels' column names.

        Parameters
        ----------
        alpha : float
            The intervals cover with probability ``1 - alpha``.

        Returns
        -------
        DataFrame
            With several responses, the columns are (response, name). For PLS and
            PCR, a last column ``outside`` marks the rows unlike any in training.
        """
        check_alpha(alpha)
        found, responses = self._intervals, self._layout.data.response_names
        bounds = *found.for_mean(alpha), *found.for_observation(alpha)
        columns = pd.Index(COLUMNS)
        if len(responses) > 1:
            columns = pd.MultiIndex.from_product([responses, COLUMNS])
        values = self._side_by_side(found.mean, found.se, *bounds)
        frame = pd.DataFrame(values, self._request.index, columns)
        if self.outside is not None:
            frame["outside" if len(responses) == 1 else ("outside", "")] = np.asarray(
                self.outside
            )
        return frame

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
