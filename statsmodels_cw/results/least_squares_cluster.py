"""A cluster that is the least-squares fit of rows fixed beforehand."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import stats
from statsmodels.regression.linear_model import (
    OLSResults,
    PredictionResults,
    RegressionResultsWrapper,
)
from statsmodels.stats.contrast import t_test_pairwise
from statsmodels.tools.tools import maybe_unwrap_results

from ..design.either_engine import EitherEngine
from ..inference.base import square_root
from .cluster import ClusterResults
from .components import InvalidStatisticError
from .layout import labelled
from .prediction import new_weights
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
        info = self._layout.data.design_info
        formula = NoFormula() if info is None else EitherEngine(info)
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
        # Without them statsmodels squares X, and a huge column loses the others.
        results._wexog_singular_values = self._wexog_singular_values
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
        self,
        exog: Any = None,
        weights: Any = None,
        *,
        transform: bool = True,
        row_labels: Any = None,
    ) -> PredictionResults:
        """Return statsmodels' prediction results, for rows known to belong here."""
        layout, request = self._layout, self._rows_asked(exog, transform)
        if exog is None and weights is None:
            weights = self._rows.w
        weights = new_weights(weights, request, self._analysis.fit.scaling.mean_weight)
        x, ones = request.rows.x, np.ones(1 + request.rows.x.shape[1])
        design = layout.in_design_order(np.insert(x, 0, 1.0, axis=1).T, False).T
        se = np.linalg.norm(design / layout.in_design_order(ones) @ self._root, axis=1)
        mean = self._fit.predict(x)[:, self._response]
        exact = self._covariance.wishart_df is None
        return PredictionResults(
            labelled(request.filled(mean), request.index),
            labelled(request.filled(se**2), request.index),
            request.filled(self.scale / weights),
            df=self.df_resid if exact else self.df_resid_inference,
            dist="t" if self.use_t else "norm",
            row_labels=request.index if row_labels is None else row_labels,
        )
