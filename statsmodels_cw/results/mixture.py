"""The results of a mixture of regressions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit

from ..engine.mixture.fit import own_component
from ..engine.sample import Sample
from ..families import Binomial, link_name
from ..inference.mixture import mixture_stability
from ..inference.mixture_prediction import mixture_intervals
from ..inference.prediction import Intervals
from ..report.tables import Table, fixed, number
from .clusterwise import ClusterwiseResults
from .components import InvalidStatisticError
from .layout import Request, labelled
from .margins import MarginalEffects, marginal_effects
from .mixture_components import (
    ComponentResults,
    GLMComponentResults,
    ancillary_values,
    component_facts,
    family_facts,
)
from .mixture_notes import mixture_notes
from .prediction import new_weights
from .summaries import Facts


class MixtureResults(ClusterwiseResults):
    """A fitted mixture of regressions: `ClusterwiseResults`, and a likelihood.

    A row's label is its likeliest component, given its response. `criterion` is
    minus the log-likelihood. `params` are on the scale of the link, and predictions
    on that of the response.
    """

    _analysis: Any

    @cached_property
    def _linear(self) -> bool:
        """Whether each component is a plain linear regression."""
        has_offset = "offset" in self._layout.data.encoder.sources
        return self._analysis.fit.family.least_squares and not has_offset

    @cached_property
    def clusters(self) -> list[Any]:
        """Each component's coefficients and tests, and the rows that bear its label."""
        if self._linear and not self._analysis.searched:
            return super().clusters
        kind = ComponentResults if self._linear else GLMComponentResults
        return [kind(self._layout, self._analysis, k) for k in self._cluster_axis]

    # The likelihood

    @property
    def llf(self) -> float:
        """The log-likelihood; after `fit_partition`, that of the labels too."""
        return self._analysis.fit.criteria.llf

    @property
    def n_params(self) -> int:
        """The number of free coefficients, variances and membership parameters."""
        return self._analysis.fit.n_params

    @property
    def aic(self) -> float:
        """Akaike's criterion, ``-2 llf + 2 n_params``."""
        return self._analysis.fit.criteria.aic

    @property
    def bic(self) -> float:
        """Schwarz's criterion, ``-2 llf + log(nobs) n_params``."""
        return self._analysis.fit.criteria.bic

    @property
    def icl(self) -> float:
        """`bic`, less twice the log-posterior of the labels: it penalises overlap."""
        return self._analysis.fit.criteria.icl

    @property
    def converged(self) -> bool:
        """Whether the search ran until the likelihood stopped rising."""
        return self._analysis.fit.converged

    @property
    def held(self) -> bool:
        """Whether a bound had to keep a component from collapsing."""
        return self._analysis.fit.held

    # The components

    @property
    def posterior(self) -> Any:
        """Each training row's probability of each component, given its response."""
        return self._layout.by_row(self._analysis.fit.posterior, self._cluster_axis)

    @property
    def proportions(self) -> Any:
        """Each component's prior share of the rows, or of the groups."""
        return self._by_cluster(self._analysis.fit.proportions, "proportion")

    @property
    def sigma(self) -> Any:
        """Each component's scale of errors, for a row of weight one."""
        fit = self._analysis.fit
        if fit.family.scale_name != "sigma":
            raise InvalidStatisticError(
                f"family={fit.family.name!r} has no sigma. See dispersion."
            )
        return self._by_cluster(ancillary_values(fit)["sigma"], "sigma")

    @property
    def dispersion(self) -> Any:
        """Each component's squared scale, or its alpha; 1 where the mean fixes it."""
        fit = self._analysis.fit
        values = next(iter(ancillary_values(fit).values()), np.ones(self.n_clusters))
        return self._by_cluster(
            values ** (2 if fit.family.scale_name else 1), "dispersion"
        )

    def _by_name(self, values: np.ndarray, names: Sequence[str]) -> Any:
        return labelled(values, self._layout.axis(names), self._cluster_axis)

    @property
    def ancillary_params(self) -> Any:
        """The family's other parameters (sigma, df, alpha or cv), by clusters."""
        found = ancillary_values(self._analysis.fit)
        return self._by_name(
            np.reshape([*found.values()], (-1, self.n_clusters)), [*found]
        )

    # The logits

    @property
    def _concomitant_names(self) -> list[str]:
        names = self._layout.data.concomitant_names
        if names is None:
            raise InvalidStatisticError(
                "The model has no concomitant variables. Pass concomitant='~ z'."
            )
        return names

    @property
    def concomitant_params(self) -> Any:
        """The log-odds of each component against the first: terms by clusters."""
        return self._by_name(self._analysis.fit.logits, self._concomitant_names)

    @property
    def concomitant_bse(self) -> Any:
        """Their standard errors."""
        names = self._concomitant_names
        errors = np.linalg.norm(self._analysis.covariance.logit_root, axis=2)
        return self._by_name(errors.T, names)

    @property
    def _inflation_names(self) -> list[str]:
        if self._analysis.fit.inflation is None:
            raise InvalidStatisticError(
                "The model has no extra zeros. Pass zero_inflated=True."
            )
        return self._layout.data.concomitant_names or ["Intercept"]

    @property
    def inflation_params(self) -> Any:
        """The log-odds of an extra zero: a constant, and the concomitant variables."""
        names = self._layout.axis(self._inflation_names)
        return labelled(self._analysis.fit.inflation, names, name="inflation")

    @property
    def inflation_bse(self) -> Any:
        """Their standard errors."""
        names = self._layout.axis(self._inflation_names)
        errors = np.linalg.norm(
            self._analysis.covariance.ancillary_roots[-1][0], axis=1
        )
        return labelled(errors, names, name="inflation")

    def get_margeff(self, dummy: bool = True) -> MarginalEffects:
        """Return average marginal effects on the mean, in each component and overall.

        Each is averaged over all the rows. The overall one weighs the components by
        their prior probabilities, and counts a variable's effect on those too. A
        variable that enters several terms, as in ``x + I(x**2)``, has one effect.

        Parameters
        ----------
        dummy : bool
            Give a 0/1 column the change from its base level, not a derivative.

        Returns
        -------
        MarginalEffects
            With ``summary_frame()`` and ``summary()``.

        Examples
        --------
        >>> import statsmodels_cw as cw
        >>> data = cw.datasets.load_cigarettes()
        >>> model = cw.regression_mixture(
        ...     "CO ~ TAR", data, family="gamma", n_clusters=1
        ... )
        >>> model.fit().get_margeff().margeff.round(2)["overall"].tolist()
        [1.25]
        """
        if not isinstance(dummy, (bool, np.bool_)):
            raise ValueError(
                f"dummy={dummy!r} must be True or False. Effects are always averaged "
                "over the rows, as by statsmodels' at='overall'."
            )
        return marginal_effects(self._layout, self._analysis, dummy)

    # The rows

    def _in_own_component(self, values: np.ndarray) -> np.ndarray:
        return own_component([values], self._analysis.fit.labels)[0][:, None]

    @property
    def _rows(self) -> Sample:
        """The training rows, with the mean weight for those of none."""
        sample = self._analysis.sample
        if sample.n_counted == len(sample):
            return sample
        typical = self._analysis.fit.scaling.mean_weight
        return replace(sample, weights=np.where(sample.w > 0, sample.w, typical))

    @cached_property
    def _fitted(self) -> np.ndarray:
        return self._in_own_component(self._analysis.fit.means(self._rows)[..., 0].T)

    @property
    def _linear_scale(self) -> str:  # type: ignore[override]
        link = self._analysis.fit.family.link
        return "" if link == "identity" else link_name(link)

    def _partial_residuals(self) -> np.ndarray:
        score, weight = self._analysis.fit.working(self._rows)
        return self._in_own_component(score / np.maximum(weight, 1e-300))

    def _stability(self) -> tuple[np.ndarray, np.ndarray]:
        return mixture_stability(self._analysis)

    def _request(self, exog: Any, trials: Any = None, **row_values: Any) -> Request:
        request = super()._request(exog, **row_values)
        if trials is None:
            return request
        if not isinstance(self._analysis.fit.family, Binomial):
            raise ValueError("trials needs family='binomial'. Leave it out.")
        counts = new_weights(
            exog[trials] if isinstance(trials, str) else trials, request, 1
        )
        return replace(request, rows=replace(request.rows, trials=counts))

    def _intervals(
        self, rows: Sample, memberships: np.ndarray, method: str, weights: np.ndarray
    ) -> Intervals:
        if self._linear:
            return super()._intervals(rows, memberships, method, weights)
        analysis = self._analysis
        rows = replace(rows, weights=weights)
        return mixture_intervals(
            analysis.fit, analysis.covariance, rows, memberships, method
        )

    # The summary

    def _model_facts(self) -> Facts:
        return [*family_facts(self._analysis.fit.family), *super()._model_facts()]

    def _fit_facts(self) -> Facts:
        names = ("Log-Likelihood", "AIC", "BIC", "ICL")
        values = (fixed(value, 2) for value in self._analysis.fit.criteria)
        return list(zip(names, values, strict=True))

    def _heading(self, part: Any) -> list[str]:
        return [
            " ".join(fact) for fact in component_facts(self._analysis.fit, part.cluster)
        ]

    def _cluster_figures(self, response: int) -> dict[str, Sequence[Any]]:
        fit = self._analysis.fit
        figures = {"Share": fit.proportions, **ancillary_values(fit)}
        if fit.inflation is not None:
            odds = fit.parameters(self._analysis.sample.counted())[-1]
            figures["Extra zeros"] = np.full(self.n_clusters, expit(odds).mean())
        return figures

    def _extra_tables(self) -> list[Table]:
        tables = []
        if self._analysis.fit.inflation is not None:
            title, names = "Extra zeros: log-odds", self._inflation_names
            tables.append(
                _logit_table(title, names, self.inflation_params, self.inflation_bse)
            )
        if own := self._layout.data.concomitant_names:
            coef, errors = (
                np.asarray(self.concomitant_params),
                np.asarray(self.concomitant_bse),
            )
            for k in range(1, self.n_clusters):
                title = f"Membership: log-odds of cluster {k} against cluster 0"
                tables.append(_logit_table(title, own, coef[:, k], errors[:, k]))
        return tables

    def _extra_notes(self) -> list[str]:
        return mixture_notes(self._analysis.fit, self._analysis.sample)


def _logit_table(title: str, names: Sequence[str], coef: Any, errors: Any) -> Table:
    z = np.asarray(coef) / np.where(errors > 0, errors, np.nan)
    columns = [map(number, coef), map(number, errors), map(fixed, z)]
    columns.append(map(fixed, 2 * stats.norm.sf(np.abs(z))))
    rows = list(map(list, zip(names, *columns, strict=True)))
    return Table(rows, ["", "coef", "std err", "z", "P>|z|"], title)
