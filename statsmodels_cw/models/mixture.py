"""The Gaussian mixture of regressions."""

from typing import Any, cast

import numpy as np

from .. import design
from ..engine.method import Method
from ..engine.mixture.logit import MembershipLogit
from ..engine.mixture.method import MixtureMethod
from ..engine.scaling import Geometry
from ..local import OLS
from ..results.mixture import MixtureResults
from .base import ClusterwiseModel


class RegressionMixture(ClusterwiseModel):
    """A Gaussian mixture of regressions, by EM (DeSarbo and Cron, 1988).

    As with statsmodels' ``OLS``, arrays get no intercept unless `exog` has a
    constant column. `fit` returns `MixtureResults`; its `refine` rounds, 2 by
    default, dissolve one component and split another.

    Parameters
    ----------
    endog, exog : array_like
        One response, and the predictors.
    variance : {"unequal", "equal"}
        Whether each component has an error variance of its own.
    concomitant : str or array_like, optional
        The variables of a multinomial logit on membership: a one-sided formula such
        as ``"~ z1 + z2"``, or a matrix. They also assign new rows.
    **options
        The arguments of `ClusterwiseModel`, but for `cohesion`.
        ``n_clusters="auto"`` takes the lowest BIC.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> data = cw.datasets.load_cigarettes()
    >>> res = cw.regression_mixture("CO ~ TAR", data).fit()
    >>> res.n_clusters
    1
    """

    title = "Regression Mixture"
    _always_has_intercept = False
    _results_class = MixtureResults
    _data_arguments = ("concomitant",)

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        variance: str = "unequal",
        concomitant: Any = None,
        **options: Any,
    ) -> None:
        if not isinstance(variance, str) or variance not in ("unequal", "equal"):
            raise ValueError(f"variance={variance!r} must be 'unequal' or 'equal'.")
        if concomitant is not None:
            names = ("missing", "weights", "groups")
            endog = design.from_arrays(
                endog,
                exog,
                concomitant=concomitant,
                env=design.capture_environment(0),
                **{name: options.pop(name) for name in names if name in options},
            )
        super().__init__(endog, exog, **options)
        if self.cohesion:
            raise ValueError(
                "A mixture's likelihood has no place for cohesion. Use concomitant= to "
                "tie membership to the predictors, or ClusterwiseOLS."
            )
        if self._layout.n_responses > 1:
            raise ValueError(
                f"A mixture takes one response, not {self._layout.n_responses}. "
                "Fit each alone, or use ClusterwiseOLS or ClusterwisePLS."
            )
        _check_concomitant(self._layout.data)
        self.variance = self._options["variance"] = variance

    def _local_method(self) -> Method:
        geometry = Geometry(intercept=self._layout.data.constant is not None)
        return MixtureMethod(OLS(), geometry, equal_variance=self.variance == "equal")

    def _method(self, n_clusters: int | None = None) -> MixtureMethod:
        return cast(MixtureMethod, super()._method(n_clusters))


def _check_concomitant(data: design.Data) -> None:
    values, names = data.concomitant, data.concomitant_names
    if values is None or names is None:
        return
    if data.groups is not None:
        firsts = np.unique(data.groups, return_index=True)[1]
        gaps = np.abs(values - values[firsts][data.groups]).max(axis=0)
        for j in np.flatnonzero(gaps > 1e-9 * np.ptp(values, axis=0)):
            raise ValueError(
                f"The concomitant variable {names[j]!r} varies within a group, whose "
                "rows share one membership. Use its mean in each group."
            )
    if MembershipLogit.of(values).width < len(names):
        lost = (
            name
            for i, name in enumerate(names)
            if MembershipLogit.of(values[:, : i + 1]).width <= i
        )
        raise ValueError(
            f"The concomitant variable {next(lost)!r} is constant, or a combination of "
            "those before it. Leave it out."
        )
