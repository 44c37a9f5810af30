"""One cluster of a panel fit."""

from typing import Any

import numpy as np

from ..cluster import ClusterResults
from ..components import InvalidStatisticError
from ..layout import Request, labelled
from .requests import panel_request


class PanelClusterResults(ClusterResults):
    """One cluster's regression, with its entities' and periods' effects."""

    _analysis: Any

    @property
    def params(self) -> Any:
        """The coefficients; NaN for one that the cluster's rows do not identify."""
        return self._by_term(np.where(self.estimable, self._coef, np.nan))

    @property
    def fittedvalues(self) -> Any:
        """The equation's value for each of the cluster's rows, effects included."""
        effects = self._analysis.fit.row_effects[self._positions]
        return labelled(self._fit.predict(self._rows.x)[:, 0] + effects, self._index)

    @property
    def rsquared_within(self) -> float:
        """The share fitted of the response's variance around its entity means."""
        unexplained, total = self._analysis.fit.within_squares[:, self.cluster]
        return float(1 - unexplained / total) if total else np.nan

    @property
    def leverage(self) -> Any:
        """Refuse: a row's leverage depends on the effects too."""
        return self._least_squares_only("leverage")

    def _request(self, exog: Any) -> Request:
        if exog is None:
            return super()._request(None)
        return panel_request(self._layout, self._analysis.fit, exog, self.cluster)

    def _least_squares_only(self, name: str) -> Any:
        raise InvalidStatisticError(
            f"{name} would ignore the panel's entity and time effects. Use bse and "
            "t_test, or the whole fit's cov_type, get_prediction or cross_validate."
        )
