"""Assigning and predicting rows whose response is unknown."""

from typing import Any

import numpy as np
import pandas as pd

from ..assign import check_method
from ..engine.method import TooFewRowsError
from ..engine.sample import Sample
from ..evidence.intervals import Calibration
from ..inference.prediction import Intervals, calibrated, normal_theory
from .analysis import Analysis
from .fitted import Fitted
from .layout import Layout, Request, labelled
from .prediction import PredictionResults, new_weights


class NewRows(Fitted):
    """A fit's predictions."""

    def __init__(self, model: Any, layout: Layout, analysis: Analysis) -> None:
        super().__init__(model, layout, analysis)
        self._calibrations: dict[tuple[str, bool], Calibration] = {}

    @property
    def assign(self) -> str:
        """The rule that assigns new rows; ``"prior"`` treats all rows alike."""
        return self._analysis.predictor.rule.name

    def _request(self, exog: Any, **row_values: Any) -> Request:
        """Read the rows to predict; a kind of model may refuse some."""
        return self._layout.request(exog, **row_values)

    def predict(
        self, exog: Any = None, method: str = "weighted", **row_values: Any
    ) -> Any:
        """Predict the response from the predictors alone.

        Parameters
        ----------
        exog : DataFrame, dict, Series or array, optional
            The rows; by default the training rows, as if they were new.
        method : {"weighted", "direct"}
            The probability-weighted mean of all clusters' equations, or the
            likeliest cluster's.
        **row_values
            The rows' ``groups``, ``time``, ``concomitant``, ``offset`` or
            ``exposure``, if the model has them and `exog` has no column for them. A
            row of a group seen in training uses that group's cluster.

        Returns
        -------
        Series, DataFrame or ndarray
            One row for each row given; NaN where a predictor is missing.
        """
        check_method(method)
        request = self._request(exog, **row_values)
        values = self._analysis.predictor.predict(request.rows, method)
        return self._layout.by_response(request.filled(values), request.index)

    def predict_proba(self, exog: Any = None, **row_values: Any) -> Any:
        """Return each row's probability of each cluster; arguments as in `predict`."""
        request = self._request(exog, **row_values)
        values = self._analysis.predictor.probabilities(request.rows)
        clusters = pd.RangeIndex(values.shape[1], name="cluster")
        return labelled(request.filled(values), request.index, clusters)

    def predict_cluster(self, exog: Any = None, **row_values: Any) -> Any:
        """Return each row's likeliest cluster; arguments as in `predict`."""
        request = self._request(exog, **row_values)
        values = self._analysis.predictor.probabilities(request.rows).argmax(axis=1)
        return labelled(request.filled(values), request.index, name="cluster")

    def get_prediction(
        self,
        exog: Any = None,
        method: str = "weighted",
        *,
        weights: Any = None,
        **row_values: Any,
    ) -> PredictionResults:
        """Predict with intervals.

        They come from the errors on held-out rows, and widen where the cluster is in
        doubt. One least-squares cluster of independent rows has the textbook's.

        Parameters
        ----------
        exog, method, **row_values
            As in `predict`.
        weights : float or array, optional
            The new rows' weights; by default the mean training weight.

        Returns
        -------
        PredictionResults
            Call its ``summary_frame(alpha)``.

        References
        ----------
        Vovk, V. (2015). Cross-conformal predictors. Annals of Mathematics and
        Artificial Intelligence, 74, 9-28.
        """
        check_method(method)
        layout, analysis = self._layout, self._analysis
        request = self._request(exog, **row_values)
        rows, domain = request.rows, analysis.domain
        weights = new_weights(weights, request, analysis.fit.scaling.mean_weight)
        memberships = analysis.predictor.probabilities(rows)
        intervals = self._intervals(rows, memberships, method, weights)
        if domain is None:
            return PredictionResults(layout, request, intervals)
        outside = domain.outside(rows.x, memberships.argmax(axis=1))
        return PredictionResults(layout, request, intervals, outside=outside)

    def _intervals(
        self, rows: Sample, memberships: np.ndarray, method: str, weights: np.ndarray
    ) -> Intervals:
        """Return the complete rows' intervals; a kind of model may have its own."""
        analysis = self._analysis
        if not (analysis.textbook and len(analysis.fit.clusters) == 1):
            return calibrated(*self._held_out(rows, memberships, method, weights))
        cluster, covariance = analysis.fit.clusters[0], analysis.covariance
        mean, root = cluster.predict(rows.x), covariance.root[0]
        se = np.linalg.norm(rows.x @ root[:, 1:] + root[:, :1], axis=2).T
        if covariance.wishart_df is None:
            df = cluster.df_resid if covariance.use_t else np.inf
            return normal_theory(mean, se, cluster.variance / weights[:, None], df)
        # The residuals of dependent rows understate the errors of new ones.
        *_, half_width = self._held_out(rows, memberships, method, weights)
        return calibrated(mean, se, covariance.test_df[0], half_width)

    def _held_out(
        self, rows: Sample, memberships: np.ndarray, method: str, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float, Any]:
        """Return the arguments of `calibrated`."""
        forecast = self._analysis.predictor.forecast(rows, method, memberships)
        # A row of a known group is easier than a row of a new one: calibrate each kind.
        known = np.zeros(len(rows), bool) if rows.groups is None else rows.groups >= 0
        kinds = [
            (np.flatnonzero(known == by_row), self._calibration(method, by_row))
            for by_row in map(bool, np.unique(known))
        ]
        se = np.empty_like(forecast.mean)
        for chosen, calibration in kinds:
            se[chosen] = calibration.standard_errors(
                rows.take(chosen), memberships[chosen], forecast.between[chosen], method
            )

        def half_width(alpha: float) -> np.ndarray:
            half = forecast.spread(weights)
            for chosen, calibration in kinds:
                half[chosen] *= calibration.multiple(alpha)
            return half

        df = min((len(calibration.fits) - 1 for _, calibration in kinds), default=1)
        return forecast.mean, se, df, half_width

    def _calibration(self, method: str, by_row: bool) -> Calibration:
        if (method, by_row) not in self._calibrations:
            analysis = self._analysis
            try:
                self._calibrations[method, by_row] = Calibration.of(
                    analysis.validation, analysis.predictor, method, by_row
                )
            except TooFewRowsError as error:
                raise TooFewRowsError(
                    "Prediction intervals come from cross-validation, and the rows or "
                    "groups are too few for it. Use predict, or fit a smaller model."
                ) from error
        return self._calibrations[method, by_row]
