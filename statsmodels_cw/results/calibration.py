"""New rows against a fit: how unusual they are, and how well they are predicted."""

from typing import Any

import numpy as np
import pandas as pd

from ..evidence.domain import ALPHA, distances, fitted_limits
from .accuracy import Accuracy, paired
from .components import require_components
from .fitted import Fitted
from .layout import check_alpha


def _frame(
    labels: np.ndarray, found: np.ndarray, limits: np.ndarray, index: pd.Index | None
) -> pd.DataFrame:
    names = ["t2", "q", "t2_limit", "q_limit"]
    frame = pd.DataFrame(np.hstack([found, limits]), index, names)
    return frame.assign(outside=np.any(found > limits, axis=1), cluster=labels)


class Calibration(Fitted):
    """New rows against a fit: how unusual they are, and how well they are predicted."""

    def distances(
        self, exog: Any = None, alpha: float = ALPHA, **row_values: Any
    ) -> pd.DataFrame:
        """Measure how far rows lie from the calibration of a PLS or PCR model.

        Hotelling's T² is the distance within the components' space, and Q the squared
        residual of the predictors outside it. A new row is measured in its likeliest
        cluster, against limits taken from held-out training rows.

        Parameters
        ----------
        exog : DataFrame, dict, Series or array, optional
            New rows. By default the training rows, each in its own cluster and with
            the limits for rows that were fitted.
        alpha : float
            The share of ordinary rows that exceeds each limit.
        **row_values
            As in `predict`.

        Returns
        -------
        DataFrame
            ``t2``, ``q``, ``t2_limit``, ``q_limit``, ``outside`` (beyond either
            limit) and ``cluster``. An incomplete row has NaN, and is not outside.

        References
        ----------
        Jackson (1991), *A User's Guide to Principal Components*.

        Examples
        --------
        >>> import statsmodels_cw as cw
        >>> data = cw.datasets.load_cigarettes()
        >>> res = cw.clusterwise_pls("CO ~ .", data, n_clusters=1, n_components=1).fit()
        >>> new = {"TAR": [10, 2], "NICOTINE": [0.8, 1.4], "WEIGHT": [0.95, 0.95]}
        >>> res.distances(new)["outside"].tolist()
        [False, True]
        """
        check_alpha(alpha)
        analysis = self._analysis
        require_components(analysis, 0)
        if exog is None:
            return self._fitted_distances(alpha)
        request, domain = self._layout.request(exog, **row_values), analysis.domain
        assert domain is not None
        labels = analysis.predictor.probabilities(request.rows).argmax(axis=1)
        found = request.filled(domain.distances(request.rows.x, labels))
        limits = request.filled(domain.limits(alpha)[labels])
        return _frame(request.filled(labels), found, limits, request.index)

    def _fitted_distances(self, alpha: float) -> pd.DataFrame:
        sample, fit, data = self._analysis.sample, self._analysis.fit, self._layout.data
        found, limits = np.empty((2, len(sample), 2))
        for k, cluster in enumerate(fit.clusters):
            rows = fit.labels == k
            found[rows] = distances(cluster, fit.scaling, sample.x[rows])
            counted = found[self._analysis.rows_of(k)]
            limits[rows] = fitted_limits(counted, int(cluster.tuning_value), alpha)
        index = pd.Index(data.positions) if data.index is None else data.index
        return _frame(fit.labels, found, limits, index)

    def _outside(self, exog: Any, **row_values: Any) -> np.ndarray | None:
        """Mark the new rows beyond a limit; None for a model without components."""
        if self._analysis.fit.clusters[0].components is None:
            return None
        return self.distances(exog, **row_values)["outside"].to_numpy()

    def evaluate(
        self: Any,
        exog: Any,
        endog: Any = None,
        method: str = "weighted",
        **row_values: Any,
    ) -> Accuracy:
        """Predict a test set, and compare with its measured responses.

        Parameters
        ----------
        exog : DataFrame, dict or array
            Rows that were not used to fit or to choose the model.
        endog : array_like, optional
            Their responses; by default they are read from `exog`.
        method, **row_values
            As in `predict`.

        Returns
        -------
        Accuracy
            With `rmsep`, `bias`, `sep`, `slope`, `rpd`, `table` and `plot()`.

        Examples
        --------
        >>> import statsmodels_cw as cw
        >>> data = cw.datasets.load_cigarettes()
        >>> res = cw.clusterwise_pls("CO ~ .", data[:16], n_clusters=1).fit()
        >>> res.evaluate(data[16:]).nobs
        8
        """
        predicted = self.predict(exog, method, **row_values)
        measured = self._layout.responses(exog) if endog is None else endog
        return Accuracy(
            *paired(measured, predicted),
            self._layout.data.response_names,
            outside=self._outside(exog, **row_values),
        )
