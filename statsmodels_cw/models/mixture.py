"""The mixture of regressions."""

from typing import Any

import numpy as np

from .. import design
from ..engine.method import Method
from ..engine.mixture.likelihood import response_of
from ..engine.mixture.logit import MembershipLogit
from ..engine.mixture.method import MixtureMethod
from ..engine.scaling import Geometry
from ..families import Binomial, Family, plain_family, read_family
from ..local import OLS
from ..results.layout import Layout
from ..results.mixture import MixtureResults
from .experts import PenalisedModel


class RegressionMixture(PenalisedModel):
    """A finite mixture of regressions, by maximum likelihood.

    Each row follows one of K linear or generalised linear models, and nobody knows
    which. As with statsmodels' ``OLS``, arrays get no intercept unless `exog` has a
    constant column. `fit` returns `MixtureResults`; its `refine` rounds, 2 by
    default, dissolve one component and split another.

    Parameters
    ----------
    endog, exog : array_like
        One response, and the predictors. A binomial response is 0 or 1, or two
        columns of successes and failures (``"s + f ~ x"`` in a formula).
    family : str or statsmodels family
        ``"gaussian"``, ``"t"``, ``"binomial"``, ``"poisson"``, ``"negbin"``,
        ``"gamma"`` or ``"tobit"``; also ``"betabinomial"``, ``"lognormal"``,
        ``"inverse_gaussian"`` and ``"tobit_t"``. A statsmodels family brings its link.
    link : str or statsmodels link, optional
        Such as ``"probit"``. By default the logit for a binomial, the log for
        counts and positive amounts, and else the identity.
    variance : {"unequal", "equal"}
        Whether each component has a scale or a dispersion of its own.
    concomitant : str or array_like, optional
        The variables of a multinomial logit on membership: a one-sided formula such
        as ``"~ z1 + z2"``, or a matrix. They also assign new rows.
    offset, exposure : str or array_like, optional
        Added to the linear predictor: `offset` as it is, `exposure` as its log.
    zero_inflated : bool
        Adds a point mass at zero. Its probability is a logit in the concomitant
        variables, or constant if there are none.
    limits : (float or None, float or None), optional
        Where a tobit's response is censored; by default ``(0, None)``.
    alpha : float or "auto", optional
        A penalty. With one, the equations and the logit on `concomitant` are trained
        together to predict, and `fit` returns `ExpertsResults`. ``"auto"`` chooses
        it, and at most eight equations, on held-out rows.
    **options
        The arguments of `ClusterwiseModel`, `shared` included, but for `cohesion`.
        `weights` are statsmodels' ``var_weights``.

    References
    ----------
    DeSarbo, W. S. and Cron, W. L. (1988). A maximum likelihood methodology for
    clusterwise linear regression. *Journal of Classification* 5, 249-282.

    Wedel, M. and DeSarbo, W. S. (1995). A mixture likelihood approach for
    generalized linear models. *Journal of Classification* 12, 21-55.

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
    _data_arguments = ("concomitant", "offset", "exposure")
    _takes_shared = True

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        family: Any = "gaussian",
        link: Any = None,
        variance: str = "unequal",
        concomitant: Any = None,
        offset: Any = None,
        exposure: Any = None,
        zero_inflated: bool = False,
        limits: Any = None,
        alpha: float | str | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(variance, str) or variance not in ("unequal", "equal"):
            raise ValueError(f"variance={variance!r} must be 'unequal' or 'equal'.")
        if not isinstance(zero_inflated, (bool, np.bool_)):
            raise ValueError(
                f"zero_inflated={zero_inflated!r} must be True or False. The variables "
                "that explain the extra zeros go in concomitant."
            )
        self.family = read_family(family, link, limits, zero_inflated)
        if exposure is not None:
            _check_exposure(self.family)
        self._regularised = bool(alpha)
        super().__init__(
            endog,
            exog,
            concomitant=concomitant,
            offset=offset,
            exposure=exposure,
            binomial=_is_binomial(family),
            env=design.capture_environment(0),
            **options,
        )
        if self.cohesion:
            raise ValueError(
                "A mixture's likelihood has no place for cohesion. Use concomitant= to "
                "tie membership to the predictors, or ClusterwiseOLS."
            )
        if self._layout.n_responses > 1:
            raise ValueError(
                f"A mixture takes one response, not {self._layout.n_responses}. Fit "
                "each alone, or use ClusterwiseOLS or ClusterwisePLS. Successes and "
                "failures need family='binomial'."
            )
        self._penalise(
            alpha,
            family=self.family.name != "gaussian" or self.family.link != "identity",
            zero_inflated=zero_inflated,
            variance=variance != "unequal",
        )
        if self.layout.has_rows:
            _check_response(self.family, self.layout)
            _check_constant_in_groups(self.layout.data)
            if self.alpha is None:  # a penalty copes with collinear variables
                _check_independent(self.layout.data)
        self.variance = variance
        self._options |= {
            "family": plain_family(family),
            "link": None if link is None else self.family.link,
            "variance": variance,
            "zero_inflated": bool(zero_inflated),
            "limits": None if limits is None else tuple(map(float, self.family.bounds)),
        }

    @classmethod
    def _reading(cls, options: dict[str, Any]) -> dict[str, Any]:
        family = options.get("family", "gaussian")
        if options.get("exposure") is not None:
            _check_exposure(read_family(family, options.get("link")))
        return super()._reading(options) | {"binomial": _is_binomial(family)}

    def _local_method(self) -> Method:
        if self.alpha is not None:
            return self._experts()
        geometry = Geometry(intercept=self._layout.data.constant is not None)
        equal = self.variance == "equal"
        return MixtureMethod(OLS(), geometry, equal_variance=equal, family=self.family)


def _is_binomial(family: Any) -> bool:
    return isinstance(read_family(family), Binomial)


def _check_exposure(family: Family) -> None:
    if family.link not in ("log", "cloglog"):
        raise ValueError(
            f"exposure multiplies the mean, which needs a log link; family="
            f"{family.name!r} has {family.link!r} here. Use offset= or another family."
        )


def _check_response(family: Family, layout: Layout) -> None:
    data, sample = layout.data, layout.sample()
    name, response = data.response_names[0], response_of(sample)
    if len(wrong := np.flatnonzero(family.outside(response))):
        first = wrong[0]
        row = (
            data.positions[first] if data.index is None else data.index[[first]].item()
        )
        value = (response.y * response.trials)[first]
        others = f", and {len(wrong) - 1:,} other rows are out of range" * (
            len(wrong) > 1
        )
        raise ValueError(
            f"With family={family.name!r} the response must be {family.range_text}. "
            f"But {name} is {value:.12g} in row {row}{others}."
        )
    y = response.y[sample.w > 0]
    if family.inflated and y.all():
        raise ValueError(f"{name} is never zero, so leave zero_inflated out.")
    if family.scale_name and np.isin(y, family.bounds).all():
        values = " or ".join(f"{value:g}" for value in np.unique(y))
        raise ValueError(
            f"{name} is {values} in every row, so family={family.name!r} has no finite "
            "estimates. Check the response."
        )


def _check_constant_in_groups(data: design.Data) -> None:
    values, names = data.concomitant, data.concomitant_names
    if values is not None and names is not None and data.groups is not None:
        firsts = np.unique(data.groups, return_index=True)[1]
        gaps = np.abs(values - values[firsts][data.groups]).max(axis=0)
        for j in np.flatnonzero(gaps > 1e-9 * np.ptp(values, axis=0)):
            raise ValueError(
                f"The concomitant variable {names[j]!r} varies within a group, whose "
                "rows share one membership. Use its mean in each group."
            )


def _check_independent(data: design.Data) -> None:
    values, names = data.concomitant, data.concomitant_names or []
    if values is not None and MembershipLogit.of(values).width < len(names):
        lost = (
            name
            for i, name in enumerate(names)
            if MembershipLogit.of(values[:, : i + 1]).width <= i
        )
        raise ValueError(
            f"The concomitant variable {next(lost)!r} is constant, or a combination of "
            "those before it. Leave it out."
        )
