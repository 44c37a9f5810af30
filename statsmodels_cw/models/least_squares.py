"""Clusterwise least squares, plain and penalised."""

from typing import Any

from ..engine.method import Method
from ..engine.scaling import Geometry
from ..local import OLS, Ridge
from .arguments import flag, non_negative, per_cluster
from .base import ClusterwiseModel


class ClusterwiseOLS(ClusterwiseModel):
    """Least squares in each cluster (Späth, 1979).

    As with statsmodels' ``OLS``, arrays get no intercept unless `exog` has a
    constant column. The arguments are those of `ClusterwiseModel`.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> data = cw.datasets.load_cigarettes()
    >>> res = cw.ClusterwiseOLS.from_formula("CO ~ .", data, n_clusters=1).fit()
    >>> round(res.rsquared, 6)
    0.934975
    """

    title = "Clusterwise OLS Regression"
    _always_has_intercept = False
    _takes_shared = True

    def _local_method(self) -> Method:
        return Method(OLS(), Geometry(intercept=self._layout.data.constant is not None))


class ClusterwiseRidge(ClusterwiseModel):
    """Ridge regression in each cluster, always with an unpenalised intercept.

    Parameters
    ----------
    endog, exog : array_like
        The response and the predictors.
    alpha : float, sequence or "auto"
        The penalty on the squared slopes, as in scikit-learn's ``Ridge``: one for
        all clusters, one for each (largest first), or chosen in each.
    scale : bool
        Standardise the predictors once, over all training rows.
    **options
        The arguments of `ClusterwiseModel`, such as `n_clusters`.
    """

    title = "Clusterwise Ridge Regression"
    _regularised = True

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        alpha: Any = "auto",
        scale: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(endog, exog, **options)
        self.alpha, self.scale = alpha, flag(scale, "scale")
        self._tuning = per_cluster(alpha, "alpha", self.n_clusters, non_negative)
        self._options |= {"alpha": alpha, "scale": scale}

    def _local_method(self) -> Method:
        geometry = Geometry(scale=self.scale, scale_y=self.scale)
        return Method(Ridge(), geometry, tuning=self._tuning)
