"""The model that stepwise selection chose, as statsmodels' own results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import statsmodels
from statsmodels.regression.linear_model import (
    OLS,
    WLS,
    OLSResults,
    RegressionResults,
    RegressionResultsWrapper,
)

from ..design import Data, submodel
from ..design.either_engine import EitherEngine
from ..design.estimable import NullSpace
from ..design.table import as_new_table
from ..results.layout import estimable
from .span import Span, lengths

_SPEC = "design_info" if statsmodels.__version__.startswith("0.14.") else "model_spec"


def term_columns(data: Data, term: str) -> np.ndarray:
    """Return columns that span a formula's term, whichever others are in the model.

    The design's own will not do: patsy omits the levels that earlier terms cover.
    """
    if term not in data.qualitative_terms:
        return data.x[:, data.terms[term]]
    return submodel.build(_describe(data, [term])[1], data.table).to_numpy()


def fit_terms(data: Data, terms: Sequence[str]) -> Any:
    """Fit some terms of a formula to the same rows, as ``from_formula`` would."""
    chosen, info = _describe(data, terms)
    endog = pd.Series(data.y[:, 0], data.index, name=data.response_names[0], copy=True)
    exog = submodel.build(info, data.table).set_axis(data.index)
    formula = submodel.patsy_formula(data.formula or "", data.table, chosen)
    results = fit_columns(endog, exog, data.weights, formula=formula, **{_SPEC: info})
    results.model.formula, results.model.data.frame = formula, data.frame
    return _FormulaResults(results._results)


def fit_columns(
    endog: Any, exog: Any, weights: np.ndarray | None, **options: Any
) -> Any:
    """Fit by least squares, whatever the columns' units."""
    if weights is None or np.all(weights == 1):
        model = OLS(endog, exog, **options)
    else:
        model = WLS(endog, exog, weights, **options)
    # statsmodels' own fit inverts the columns unscaled, and loses the cube of a year.
    scale = lengths(model.wexog)
    span = Span(model.wexog / scale)
    root = span.root / scale[:, None]
    model.pinv_wexog, model.normalized_cov_params = root @ span.basis.T, root @ root.T
    model.rank = span.rank
    kind = OLSResults if isinstance(model, OLS) else RegressionResults
    params = root @ (span.basis.T @ model.wendog)
    return RegressionResultsWrapper(kind(model, params, model.normalized_cov_params))


def _describe(data: Data, terms: Sequence[str]) -> tuple[list[Any], Any]:
    design = data.encoder.predictors
    known = dict(zip(data.terms, design.terms, strict=True))
    chosen = [known[name] for name in terms]
    return chosen, EitherEngine(submodel.design_info(design, chosen, data.table))


class _FormulaResults(RegressionResultsWrapper):
    """Reads new rows with patsy, even if statsmodels is set to use formulaic."""

    def predict(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        """Predict as statsmodels' results do."""
        return self._results.predict(self._columns(exog, transform), False, **options)

    def get_prediction(
        self, exog: Any = None, transform: bool = True, **options: Any
    ) -> Any:
        """Predict with intervals, as statsmodels' results do."""
        return self._results.get_prediction(
            self._columns(exog, transform), False, **options
        )

    def _columns(self, exog: Any, transform: bool) -> Any:
        if exog is None or not transform:
            return exog
        table = as_new_table(exog, (), ())
        info = getattr(self.model.data, _SPEC)
        x = submodel.build(info, table).set_axis(table.frame.index)
        null_space = NullSpace.of(self.model.exog, np.arange(x.shape[1]), None)
        x.loc[~estimable(x.to_numpy(), null_space, list(x.columns))] = np.nan
        return x
