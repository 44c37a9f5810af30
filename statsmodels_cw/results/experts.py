"""The results of a penalised mixture of experts."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..design.errors import InvalidStatisticError
from ..engine.experts.choice import Trial
from ..report.tables import Report
from .analysis import Analysis
from .clusterwise import ClusterwiseResults
from .components import OneCluster
from .experts_report import ExpertsReport
from .kept import Kept
from .layout import Layout, labelled

_TESTS = (
    *("bse", "tvalues", "pvalues", "conf_int", "cov_params", "cov_type"),
    *("t_test", "f_test", "wald_test", "fvalue", "f_pvalue"),
    *("df_model", "df_resid", "rsquared_adj", "leverage"),
)
_OF_THE_WHOLE_FIT = ("concomitant_bse", "cluster_differences", "stability")
_LIKELIHOOD = ("llf", "aic", "bic", "icl", "n_params", "posterior")
_NO_TESTS = (
    "{} is not valid with alpha: the penalty biases the coefficients, and other sets "
    "of equations predict almost alike. Leave out alpha for inference; "
    "get_prediction gives intervals for the predictions."
)
_NO_LIKELIHOOD = (
    "{} needs a likelihood, and with alpha the fit is by penalised least squares. "
    "Compare models with cross_validate, or leave out alpha."
)


class EquationResults(OneCluster, Kept):
    """One equation of a mixture of experts.

    Attributes
    ----------
    cluster : int
        The equation's number.
    params : Series or ndarray
        Its coefficients, in the original units.
    """

    def __init__(self, layout: Layout, analysis: Analysis, k: int) -> None:
        self._layout, self._analysis, self.cluster = layout, analysis, k
        values = layout.in_design_order(self._fit.coefficients[:, 0])
        self.params = labelled(values, layout.axis(layout.data.column_names))
        self.estimable = np.ones(len(values), bool)

    @property
    def nobs(self) -> int:
        """The number of training rows in which it has the largest weight."""
        return len(self._positions)

    def __repr__(self) -> str:
        return f"<EquationResults: equation {self.cluster}, {self.nobs} rows>"

    def predict(self, exog: Any = None, **beside: Any) -> Any:
        """Apply this equation alone to new rows, or by default to all training rows."""
        request = self._layout.request(exog, **beside)
        values = request.filled(self._fit.predict(request.rows.x))
        return self._layout.by_response(values, request.index)


class ExpertsResults(ClusterwiseResults):
    """A few equations, and the logit that weighs them in each row.

    `fittedvalues` are the weighted means of the equations, and a row's label is the
    equation of the largest weight: neither uses the row's response. Standard errors
    and likelihood criteria raise `InvalidStatisticError`.
    """

    _analysis: Any

    @cached_property
    def clusters(self) -> list[Any]:
        """Each equation's `EquationResults`."""
        shared = (self._layout, self._analysis)
        return [EquationResults(*shared, k) for k in self._cluster_axis]

    @property
    def alpha(self) -> float:
        """The penalty; infinite if it was left to the data and one equation won."""
        return self._analysis.method.alpha

    @property
    def sizes(self) -> Any:
        """The number of rows in which each equation has the largest weight."""
        return self._by_cluster(np.array([part.nobs for part in self.clusters]), "size")

    @property
    def proportions(self) -> Any:
        """Each equation's mean weight."""
        weights = np.array([part.weight for part in self._analysis.fit.clusters])
        return self._by_cluster(weights / weights.sum(), "proportion")

    @property
    def concomitant_params(self) -> Any:
        """The log-odds of each equation against the first: terms by equations."""
        names = self._layout.axis(self._layout.data.concomitant_names)
        return labelled(self._analysis.fit.logits, names, self._cluster_axis)

    @property
    def selection(self) -> pd.DataFrame | None:
        """The held-out RMSE of each model tried; None if nothing was chosen."""
        choice = self._analysis.choice
        if choice is None or not choice.trials:
            return None
        table = pd.DataFrame(list(choice.trials), columns=list(Trial._fields))
        table["chosen"] = [trial == choice.chosen for trial in choice.trials]
        return table.set_index(["n_clusters", "alpha"]).sort_index()

    def plot_coefficients(self, *args: Any, **options: Any) -> Any:
        """Draw the slopes as `ClusterwiseResults` does, but without intervals."""
        return super().plot_coefficients(*args, **{"alpha": None} | options)

    def tidy(self, *, membership: bool = False) -> pd.DataFrame:  # type: ignore[override]
        """Return the ``estimate`` of each ``cluster`` and ``term``.

        `membership` adds the log-odds, and a column ``part`` that tells them apart.
        """
        data = self._layout.data

        def long(table: Any, names: Any) -> pd.DataFrame:
            wide = pd.DataFrame(np.asarray(table), pd.Index(names, name="term"))
            return (
                wide.rename_axis(columns="cluster")
                .unstack()
                .reset_index(name="estimate")
            )

        frame = long(self.params, data.column_names)
        if not membership:
            return frame
        logit = long(self.concomitant_params, data.concomitant_names)
        logit = logit[logit["cluster"] > 0].assign(part="membership")
        return pd.concat([frame.assign(part="regression"), logit], ignore_index=True)

    def summary(self, alpha: float = 0.05, max_terms: int | None = None) -> Report:
        """Show the held-out error, where each equation applies, and its coefficients.

        Parameters
        ----------
        alpha : float
            Not used: the coefficients have no intervals.
        max_terms : int, optional
            The most terms to print; by default the 20 of the largest effect.
        """
        return ExpertsReport(self, self._layout, self._analysis).summary(max_terms)

    def table(self, terms: Any = None, *, title: str | None = None) -> Report:  # type: ignore[override]
        """Put the pooled regression, the equations and their logit side by side.

        Parameters
        ----------
        terms : str or list of str, optional
            The coefficients to print; by default all.
        title : str, optional
            The caption.
        """
        return ExpertsReport(self, self._layout, self._analysis).table(terms, title)


def _refuse(cls: type, names: tuple[str, ...], reason: str) -> None:
    def refusal(name: str) -> property:
        def get(self: Any) -> Any:
            raise InvalidStatisticError(reason.format(name))

        return property(get, doc="Not valid for a penalised fit.")

    for name in names:
        setattr(cls, name, refusal(name))


for _class in (EquationResults, ExpertsResults):
    _refuse(_class, _TESTS, _NO_TESTS)
    _refuse(_class, _LIKELIHOOD, _NO_LIKELIHOOD)
_refuse(ExpertsResults, _OF_THE_WHOLE_FIT, _NO_TESTS)
_refuse(EquationResults, ("summary",), "An equation has no {}: use the whole fit's.")
