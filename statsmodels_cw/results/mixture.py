"""The results of a mixture of regressions."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from ..inference import mixture  # noqa: F401
from ..report.tables import Table, fixed, number
from .cluster import ClusterResults
from .clusterwise import ClusterwiseResults
from .components import InvalidStatisticError
from .layout import labelled


class ComponentResults(ClusterResults):
    """The rows labelled with one component, under the mixture's own equation."""

    _analysis: Any

    @property
    def leverage(self) -> Any:
        """The diagonal of the hat matrix, with the memberships held fixed."""
        posterior = self._analysis.fit.posterior
        return super().leverage * posterior[self._positions, self.cluster]


class MixtureResults(ClusterwiseResults):
    """A fitted mixture of regressions: `ClusterwiseResults`, and a likelihood.

    A row's label is its likeliest component, given its response. `criterion` is
    minus the log-likelihood.
    """

    _analysis: Any

    @cached_property
    def clusters(self) -> list[Any]:
        """Each component's `ClusterResults`, on the rows that bear its label."""
        shared = (self._layout, self._analysis)
        return [ComponentResults(*shared, k, 0) for k in self._cluster_axis]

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
        """Whether EM ran until the likelihood stopped rising."""
        return self._analysis.fit.converged

    @property
    def held(self) -> bool:
        """Whether a bound had to keep a component from collapsing."""
        return self._analysis.fit.held

    @property
    def cov_type(self) -> str:
        """``"information"``, ``"bootstrap"``, or with known labels ``"nonrobust"``."""
        return self._analysis.covariance.cov_type

    @property
    def posterior(self) -> Any:
        """Each training row's probability of each component, given its response."""
        index = self._layout.data.index
        return labelled(self._analysis.fit.posterior, index, self._cluster_axis)

    @property
    def proportions(self) -> Any:
        """Each component's prior share of the rows, or of the groups."""
        return self._by_cluster(self._analysis.fit.proportions, "proportion")

    @property
    def sigma(self) -> Any:
        """Each component's standard deviation of errors, for a row of weight one."""
        values = [component.sigma for component in self._analysis.fit.components]
        return self._by_cluster(np.array(values), "sigma")

    def _by_concomitant(self, values: np.ndarray) -> Any:
        names = self._layout.data.concomitant_names
        if names is None:
            raise InvalidStatisticError(
                "The model has no concomitant variables. Pass concomitant='~ z'."
            )
        return labelled(values, self._layout.axis(names), self._cluster_axis)

    @property
    def concomitant_params(self) -> Any:
        """The log-odds of each component against the first: terms by clusters."""
        return self._by_concomitant(self._analysis.fit.logits)

    @property
    def concomitant_bse(self) -> Any:
        """Their standard errors; NaN where the observed information would mislead."""
        return self._by_concomitant(self._analysis.covariance.logit_errors)

    def _criterion_facts(self) -> list[tuple[str, str]]:
        names = ("Log-Likelihood", "AIC", "BIC", "ICL")
        values = (fixed(value, 2) for value in self._analysis.fit.criteria)
        return list(zip(names, values, strict=True))

    def _extra_tables(self) -> list[Table]:
        fit, names = self._analysis.fit, self._layout.data.concomitant_names
        rows = [
            ["proportion", *map(fixed, fit.proportions)],
            ["sigma", *map(number, self.sigma)],
        ]
        header = ["cluster", *map(str, self._cluster_axis)]
        tables = [Table(rows, header, "Components")]
        for k in range(1, self.n_clusters) if names else ():
            coef, errors = (
                fit.logits[:, k],
                self._analysis.covariance.logit_errors[:, k],
            )
            z = coef / errors
            columns = [map(number, coef), map(number, errors), map(fixed, z)]
            columns.append(map(fixed, 2 * stats.norm.sf(np.abs(z))))
            rows = list(map(list, zip(names or (), *columns, strict=True)))
            title = f"Membership: log-odds of cluster {k} against cluster 0"
            tables.append(Table(rows, ["", "coef", "std err", "z", "P>|z|"], title))
        return tables
