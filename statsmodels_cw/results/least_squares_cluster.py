"""A cluster that is the least-squares fit of rows fixed beforehand."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import stats
from statsmodels.regression.linear_model import OLSResults, RegressionResultsWrapper
from statsmodels.stats.contrast import t_test_pairwise
from statsmodels.tools.tools import maybe_unwrap_results

from ..inference.base import square_root
from ..inference.prediction import normal_theory
from .cluster import ClusterResults
from .components import InvalidStatisticError
from .prediction import PredictionResults, new_weights
from .statsmodels_model import NoFormula

# statsmodels defines these for OLS alone.
_UNWEIGHTED = ("get_influence", "outlier_test", "el_test", "conf_int_el")


class LeastSquaresCluster(ClusterResults):
    """`ClusterResults` with every statistic of statsmodels' OLS results."""

    def _check_reader(self, name: str, caller: Any) -> None:
        """Let all of statsmodels' functions read these results."""

    @cached_property
    def model(self) -> Any:
        """The statsmodels model that holds the cluster's rows, and their solution."""
        model = super().model
        model.root = self._layout.in_design_order(self._fit.own_root)
        model.rank = model.root.shape[1]
        formula = self._layout.data.design_info or NoFormula()
        model.data.design_info = model.data.model_spec = formula  # 0.14, and 0.15
        return model

    @property
    def textbook(self) -> bool:
        """Whether the exact t and F distributions of one least-squares fit hold."""
        return self.cov_type == "nonrobust"

    @cached_property
    def _statsmodels(self) -> Any:
        """The same fit and covariance, in statsmodels' own class."""
        results = OLSResults(self.model, self._coef, self.model.normalized_cov_params)
        if not self.textbook:
            results.cov_params_default = np.asarray(self.cov_params_default)
            results.cov_type, results.cov_kwds = self.cov_type, self.cov_kwds
            results.df_resid_inference = self.df_resid_inference
        results.use_t = self.use_t
        return results

    def _least_squares_only(self, name: str) -> Any:
        if name in _UNWEIGHTED and self._layout.data.weights is not None:
            raise InvalidStatisticError(
                f"statsmodels' {name} ignores weights. Use influence_report or t_test."
            )
        plain = self._names is None
        results = self._statsmodels
        return getattr(results if plain else RegressionResultsWrapper(results), name)

    def _rescaled(self, scale: float) -> Any:
        return self.model.normalized_cov_params * scale

    @cached_property
    def _overall_test(self) -> tuple[float, float]:
        if not (self.textbook and self.df_model):
            return super()._overall_test
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = np.divide(self.ess / self.df_model, self.scale)
        return statistic, stats.f.sf(statistic, self.df_model, self.df_resid)

    def get_robustcov_results(
        self, cov_type: str = "HC1", use_t: bool | None = None, **options: Any
    ) -> Self:
        """Return the cluster with another covariance, as statsmodels' method does."""
        robust = self._statsmodels.get_robustcov_results(cov_type, use_t, **options)
        df = getattr(robust, "df_resid_inference", robust.df_resid)
        other = copy(self)
        other._root = square_root(robust.cov_params())
        other._covariance = replace(
            self._covariance,
            df=np.full(len(self._covariance.df), df),
            cov_type=robust.cov_type,
            note=robust.cov_kwds["description"] + ".",
            use_t=robust.use_t,
            wishart_df=None,
        )
        return other

    def compare_lm_test(self, restricted: Any, *args: Any, **options: Any) -> Any:
        """Test against a restricted fit, as statsmodels' method does."""
        plain = maybe_unwrap_results(restricted)
        return self._statsmodels.compare_lm_test(plain, *args, **options)

    def t_test_pairwise(self, term_name: str, *args: Any, **options: Any) -> Any:
        """Compare the levels of a qualitative term, as statsmodels' method does."""
        return t_test_pairwise(self, term_name, *args, **options)

    def get_prediction(
        self, exog: Any = None, weights: Any = None
    ) -> PredictionResults:
        """Return predictions with t intervals, for rows known to belong here."""
        layout, request = self._layout, self._request(exog)
        if exog is None and weights is None:
            weights = self._rows.w
        weights = new_weights(weights, request, self._analysis.fit.scaling.mean_weight)
        x, ones = request.rows.x, np.ones(1 + request.rows.x.shape[1])
        design = layout.in_design_order(np.insert(x, 0, 1.0, axis=1).T, False).T
        se = np.linalg.norm(design / layout.in_design_order(ones) @ self._root, axis=1)
        df = (
            self.df_resid
            if self._covariance.wishart_df is None
            else self.df_resid_inference
        )
        intervals = normal_theory(
            self._fit.predict(x)[:, [self._response]],
            se[:, None],
            self.scale / weights[:, None],
            df if self.use_t else np.inf,
        )
        name = layout.data.response_names[self._response]
        own = replace(layout, data=replace(layout.data, response_names=[name]))
        return PredictionResults(own, request, intervals)
