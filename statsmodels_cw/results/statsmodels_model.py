"""The statsmodels model that holds one cluster's rows.

statsmodels' diagnostics read a model's pseudo-inverse, and refit by calling its
class. These classes make both safe.
"""

from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from statsmodels.regression import linear_model

from .components import InvalidStatisticError


class _Equilibrated:
    """Solves on columns of equal length, so that no unit of measure costs a column."""

    wexog: np.ndarray
    wendog: np.ndarray

    @cached_property
    def root(self) -> np.ndarray:
        """F with F F' the inverse of X'WX. A cluster sets its own."""
        lengths = np.linalg.norm(self.wexog, axis=0)
        lengths[lengths == 0] = 1.0
        _, values, axes = np.linalg.svd(self.wexog / lengths, full_matrices=False)
        kept = values > values[0] * max(self.wexog.shape) * np.finfo(float).eps
        return (axes[kept] / lengths).T / values[kept]

    @property
    def normalized_cov_params(self) -> np.ndarray:
        """The inverse of X'WX."""
        return self.root @ self.root.T

    @cached_property
    def _pseudo_inverse(self) -> np.ndarray:
        return self.root @ (self.wexog @ self.root).T

    # statsmodels starts it as None, and would leave it so until its own fit.
    pinv_wexog = property(lambda self: self._pseudo_inverse, lambda *_: None)

    def fit(self, method: str = "pinv", *args: Any, **options: Any) -> Any:
        """Fit by least squares, and return statsmodels' results."""
        self.rank, params = self.root.shape[1], self.pinv_wexog @ self.wendog
        inverse = self.normalized_cov_params
        results = linear_model.OLSResults(self, params, inverse, 1.0, *args, **options)
        return linear_model.RegressionResultsWrapper(results)


class OLS(_Equilibrated, linear_model.OLS):
    """Ordinary least squares on a cluster's rows."""


class WLS(_Equilibrated, linear_model.WLS):
    """Weighted least squares on a cluster's rows."""


class NoFormula:
    """Stands for the formula of a model made from arrays."""

    def __getattr__(self, name: str) -> NoReturn:
        raise InvalidStatisticError(
            "This needs the terms of a formula, and the model was made from arrays. "
            "Use f_test or cw.anova_table, or fit from a formula."
        )
