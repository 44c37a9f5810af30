"""One component of a mixture."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import OLSResults

from ..engine.mixture.fit import MixtureFit
from ..families import Family, link_name
from ..report.tables import Report, Table, fixed, number
from .cluster import ClusterResults
from .coefficients import Coefficients
from .components import InvalidStatisticError, OneCluster
from .kept import Kept
from .layout import labelled
from .summaries import Facts, coefficient_tables


def family_facts(family: Family) -> Facts:
    """Return the family and its link, for the top of a summary."""
    name = "zero-inflated " * family.inflated + family.name
    return [("Family", name), ("Link", link_name(family.link))]


def ancillary_values(fit: MixtureFit) -> dict[str, np.ndarray]:
    """Return the components' scales and shapes, under the family's names for them."""
    family, found = fit.family, {}
    if family.scale_name:
        found[family.scale_name] = np.array([part.sigma for part in fit.components])
    if family.shape:
        found[family.shape.name] = np.array([part.shape for part in fit.components])
    return found


def component_facts(fit: MixtureFit, k: int) -> Facts:
    """Return what describes a component: its share, scale and shape."""
    own = [(name, number(values[k])) for name, values in ancillary_values(fit).items()]
    return [("share", fixed(fit.proportions[k])), *own]


class ComponentResults(ClusterResults):
    """The rows labelled with one Gaussian component, under the mixture's equation."""

    _analysis: Any

    @property
    def leverage(self) -> Any:
        """The diagonal of the hat matrix, with the memberships held fixed."""
        posterior = self._analysis.fit.posterior
        return super().leverage * posterior[self._positions, self.cluster]

    def summary(self, alpha: float = 0.05, max_terms: int | None = None) -> Report:
        """Summarise the component; see `ClusterResults.summary`."""
        return _summary(self, alpha, max_terms)


class GLMComponentResults(Coefficients, OneCluster, Kept):
    """One component of a mixture that is not plain least squares.

    It has the coefficients, on the scale of the link, and their tests. Statistics of
    least squares, such as `rsquared`, raise `InvalidStatisticError`.

    Attributes
    ----------
    cluster : int
        The component's number.
    """

    _analysis: Any

    def __repr__(self) -> str:
        share = self._analysis.fit.proportions[self.cluster]
        return f"<GLMComponentResults: cluster {self.cluster}, share {share:.3f}>"

    def __getattr__(self, name: str) -> Any:
        of_least_squares = hasattr(OLSResults, name) and not hasattr(type(self), name)
        if of_least_squares and not name.startswith("_"):
            family = self._analysis.fit.family.name
            raise InvalidStatisticError(
                f"{name} is not defined for this component (family={family!r}). Use "
                "bse and t_test, or the whole fit's llf, bic, get_margeff and "
                "get_prediction."
            )
        return super().__getattr__(name)  # type: ignore[misc]

    @property
    def model(self) -> Any:
        """The names of the response and the terms, as a statsmodels model has them."""
        data = self._layout.data
        return SimpleNamespace(
            endog_names=data.response_names[0], exog_names=data.column_names
        )

    @property
    def nobs(self) -> float:
        """The number of rows that bear the component's label."""
        return float(len(self._positions))

    @property
    def df_model(self) -> float:
        """The number of slopes."""
        return self._fit.df_model

    @property
    def df_resid(self) -> float:
        """`nobs`, less the number of coefficients."""
        return self._fit.df_resid

    @property
    def leverage(self) -> Any:
        """The diagonal of the hat matrix of the last weighted regression."""
        fit, k = self._analysis.fit, self.cluster
        weights = fit.working(self._rows).weight[k] * fit.posterior[self._positions, k]
        return super().leverage * weights / self._rows.w

    @property
    def fittedvalues(self) -> Any:
        """The component's mean response for each of its rows."""
        means = self._analysis.fit.means(self._rows)
        return labelled(means[:, self.cluster, 0], self._index)

    @property
    def resid(self) -> Any:
        """Observed minus fitted."""
        return self._rows.y[:, 0] - self.fittedvalues

    resid_response = resid

    @property
    def resid_pearson(self) -> Any:
        """The residuals over their standard deviations in the component."""
        variances = self._analysis.fit.variances(self._rows)[..., self.cluster, 0]
        return self.resid * np.sqrt(self._rows.w / variances)

    def predict(self, exog: Any = None, **row_values: Any) -> Any:
        """Return the component's mean response for new rows, by default for its own.

        `row_values` are the rows' ``offset`` or ``exposure``, if `exog` lacks them.
        """
        if exog is None:
            return self.fittedvalues
        request = self._layout.request(exog, **row_values)
        means = self._analysis.fit.means(request.rows)[:, self.cluster, 0]
        return labelled(request.filled(means), request.index)

    def summary(self, alpha: float = 0.05, max_terms: int | None = None) -> Report:
        """Summarise the component; see `ClusterResults.summary`."""
        return _summary(self, alpha, max_terms)


def _summary(part: Any, alpha: float, most: int | None) -> Report:
    layout, analysis, fit = part._layout, part._analysis, part._analysis.fit
    left = [("Dep. Variable", layout.data.response_names[0]), *family_facts(fit.family)]
    right = [
        (name.capitalize(), text) for name, text in component_facts(fit, part.cluster)
    ]
    right.append(("Covariance Type", part.cov_type))
    top = Table.of_facts(left, right, f"Cluster {part.cluster} Regression Results")
    tables, notes = coefficient_tables(layout, analysis, [part], [""], alpha, most)
    return Report([top, *tables], [analysis.covariance.note, *notes])
