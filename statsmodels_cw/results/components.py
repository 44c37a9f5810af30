"""A cluster's rows and leverages, and its PLS or principal components."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..design.errors import InvalidStatisticError
from ..engine.exact import LocalFit
from ..engine.sample import Sample
from ..engine.scaling import reciprocal
from ..evidence.domain import distances
from ..local import Components
from .analysis import Analysis
from .layout import Layout, labelled


def require_components(analysis: Analysis, k: int) -> Components:
    """Return a cluster's components, or refuse a model that has none."""
    components = analysis.fit.clusters[k].components
    if components is None:
        raise InvalidStatisticError(
            f"{analysis.method.local.name} has no components. Fit ClusterwisePLS or "
            "ClusterwisePCR."
        )
    return components


class OneCluster:
    """What describes a cluster, however many responses it has.

    Weights and loadings refer to the predictors as the model scales them. Each
    component's sign makes its scores rise with the (first) response.
    """

    _layout: Layout
    _analysis: Analysis
    cluster: int

    @property
    def _fit(self) -> LocalFit:
        return self._analysis.fit.clusters[self.cluster]

    @cached_property
    def _positions(self) -> np.ndarray:
        return self._analysis.rows_of(self.cluster)

    @cached_property
    def _rows(self) -> Sample:
        return self._analysis.sample.take(self._positions)

    @property
    def _index(self) -> pd.Index | None:
        index = self._layout.data.index
        return None if index is None else index[self._positions]

    @property
    def row_labels(self) -> pd.Index:
        """The cluster's rows: their labels, or their positions if arrays came in."""
        if (index := self._index) is not None:
            return index
        return pd.Index(self._layout.data.positions[self._positions])

    @cached_property
    def _unit_scores(self) -> np.ndarray:
        return self._fit.unit_scores(self._rows.x)

    @property
    def leverage(self) -> Any:
        """The diagonal of the hat matrix; for PLS, with the components held fixed."""
        own = self._analysis.method.geometry.intercept / self._fit.weight
        values = self._rows.w * (own + np.sum(self._unit_scores**2, axis=1))
        return labelled(values, self._index, name="leverage")

    @property
    def n_components(self) -> int | None:
        """The number of components used; None for a model without any."""
        return None if self._fit.components is None else int(self._fit.tuning_value)

    @property
    def _components(self) -> Components:
        return require_components(self._analysis, self.cluster)

    @cached_property
    def _y_loadings(self) -> np.ndarray:
        """The scaled responses' covariances (H, q) with the unit scores."""
        scaling = self._analysis.fit.scaling
        scaled = self._fit.slopes * reciprocal(scaling.factor)[:, None]
        return self._components.loadings @ scaled * scaling.y_factor

    @cached_property
    def _unit_weights(self) -> np.ndarray:
        weights = self._components.weights
        signs = np.where(self._y_loadings[:, :1] < 0, -1.0, 1.0)
        return weights * signs / np.linalg.norm(weights, axis=1, keepdims=True)

    @property
    def _lengths(self) -> np.ndarray:
        """The signed lengths of the scores, for weights of length one."""
        return np.sum(self._components.loadings * self._unit_weights, axis=1)

    @property
    def _scaled_x(self) -> np.ndarray:
        scaling = self._analysis.fit.scaling
        return scaling.spread_out(scaling.columns(self._rows.x - self._fit.x_mean).T).T

    @property
    def _component_axis(self) -> pd.Index:
        return pd.RangeIndex(1, len(self._components.weights) + 1, name="component")

    def _by_predictor(self, values: np.ndarray, name: str | None = None) -> Any:
        index = self._layout.axis(self._layout.predictor_names)
        return labelled(values, index, self._component_axis, name)

    @property
    def x_weights(self) -> Any:
        """Predictors by components: each component's direction in the deflated X."""
        return self._by_predictor(self._unit_weights.T)

    @property
    def x_loadings(self) -> Any:
        """Predictors by components: the regression of X on the scores."""
        return self._by_predictor(self._components.loadings.T / self._lengths)

    @property
    def x_scores(self) -> Any:
        """Rows by components."""
        scores = self._lengths * self._unit_scores
        return labelled(scores, self._index, self._component_axis)

    def transform(self, exog: Any) -> Any:
        """Project new rows on this cluster's components.

        Parameters
        ----------
        exog : DataFrame, dict, Series or array
            The rows, as in ``predict``.

        Returns
        -------
        DataFrame or ndarray
            Rows by components, on the scale of `x_scores`; NaN for an incomplete row.
        """
        lengths, request = self._lengths, self._layout.request(exog)
        scores = request.filled(lengths * self._fit.unit_scores(request.rows.x))
        return labelled(scores, request.index, self._component_axis)

    @property
    def vip(self) -> Any:
        """Each predictor's importance in the projection; the squares average 1."""
        weights, explained = self._unit_weights, np.sum(self._y_loadings**2, axis=1)
        shares = explained @ weights**2 * reciprocal(explained.sum(keepdims=True))
        return self._by_predictor(np.sqrt(len(shares) * shares), "vip")

    @property
    def explained_variance(self) -> pd.DataFrame:
        """By component, the share of the cluster's variance in X and in y."""
        weights, y_factor = self._rows.w, self._analysis.fit.scaling.y_factor
        x = np.sum(self._components.loadings**2, axis=1)
        x = x * reciprocal(np.sum(weights @ self._scaled_x**2, keepdims=True))
        centred = (self._rows.y - self._fit.y_mean) * y_factor
        y = np.sum(self._y_loadings**2, axis=1)
        y = y * reciprocal(np.sum(weights @ centred**2, keepdims=True))
        shares = pd.DataFrame({"x": x, "y": y}, self._component_axis)
        return shares.assign(x_cumulative=x.cumsum(), y_cumulative=y.cumsum())

    @property
    def correlations(self) -> pd.DataFrame:
        """Each predictor's, then each response's, correlation with the components."""
        rows, fit = self._rows, self._fit
        centred = np.hstack([rows.x - fit.x_mean, rows.y - fit.y_mean])
        scores = np.sign(self._lengths) * self._unit_scores
        unit = reciprocal(np.sqrt(rows.w @ centred**2))
        values = (centred.T * rows.w) @ scores * unit[:, None]
        names = self._layout.predictor_names + self._layout.data.response_names
        return pd.DataFrame(values, names, self._component_axis)

    def _distance(self, j: int, name: str) -> Any:
        require_components(self._analysis, self.cluster)
        found = distances(self._fit, self._analysis.fit.scaling, self._rows.x)
        return labelled(found[:, j], self._index, name=name)

    @property
    def hotelling_t2(self) -> Any:
        """Each row's squared Mahalanobis distance from the centre, on the scores."""
        return self._distance(0, "hotelling_t2")

    @property
    def x_residual(self) -> Any:
        """Each row's squared distance from the components' space (Q, or SPE)."""
        return self._distance(1, "x_residual")
