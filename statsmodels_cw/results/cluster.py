"""One cluster's regression, as statsmodels results."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from types import FrameType
from typing import Any, Self

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLSResults, RegressionResultsWrapper
from statsmodels.tools.sm_exceptions import EstimationWarning

from ..engine.sample import Sample
from ..engine.scaling import reciprocal
from ..inference.estimability import determined
from ..report.tables import Report
from .analysis import Analysis
from .coefficients import Coefficients
from .components import InvalidStatisticError, OneCluster
from .layout import Layout, Request, labelled
from .statsmodels_model import OLS, WLS
from .summaries import cluster_summary

# Inherited statistics that hold only for least squares on rows chosen beforehand.
LEAST_SQUARES_ONLY = (
    *(f"HC{i}_se" for i in range(4)),
    *(f"cov_HC{i}" for i in range(4)),
    *("llf", "aic", "bic", "info_criteria", "summary2", "normalized_cov_params"),
    *("compare_f_test", "compare_lm_test", "compare_lr_test", "el_test", "conf_int_el"),
    *("get_influence", "outlier_test", "get_robustcov_results", "get_prediction"),
    "t_test_pairwise",
)
# These modules take any results for such a fit, and offer no hook by which to say no.
# So the first attribute that they read refuses them, and nobody else.
_READ_AS_LEAST_SQUARES = {
    "model": {
        f"statsmodels.stats.{m}" for m in ("anova", "diagnostic", "outliers_influence")
    },
    "ssr": {"statsmodels.stats.anova"},
    "resid": {"statsmodels.stats.sandwich_covariance"},
}


class ClusterResults(Coefficients, OneCluster, OLSResults, RegressionResultsWrapper):
    """One cluster's regression, in the original units.

    Standard errors and tests come from the whole fit's covariance. Least squares
    on a known partition has all of statsmodels' statistics; elsewhere one that would
    be invalid raises `InvalidStatisticError`, with the reason.

    Attributes
    ----------
    cluster : int
        The cluster's number.
    """

    def __init__(
        self, layout: Layout, analysis: Analysis, k: int, response: int = 0
    ) -> None:
        super().__init__(layout, analysis, k, response)
        self._cache: dict[str, Any] = {}  # for the inherited statistics

    def __repr__(self) -> str:
        return f"<ClusterResults: cluster {self.cluster}, {self.nobs:.0f} rows>"

    def __reduce__(self) -> tuple[Any, ...]:
        # statsmodels' model cannot be pickled with its formula, and is made again.
        own = {k: v for k, v in vars(self).items() if k in ("_covariance", "_root")}
        parts = self._layout, self._analysis, self.cluster, self._response
        return type(self), parts, own

    # What statsmodels' functions read. Some ask for its wrapper class by name; this
    # class labels its own output, and takes none of the wrapper's behaviour.

    __dir__ = object.__dir__

    def __getattribute__(self, name: str) -> Any:
        if name in _READ_AS_LEAST_SQUARES:
            self._check_reader(name, sys._getframe(1))
        return object.__getattribute__(self, name)

    def __getattr__(self, name: str) -> Any:
        # Python tries this after any refusal, since that is an AttributeError.
        self._check_reader(name, sys._getframe(1))
        return super().__getattr__(name)

    def _check_reader(self, name: str, caller: FrameType) -> None:
        if caller.f_globals.get("__name__") in _READ_AS_LEAST_SQUARES.get(name, ()):
            self._least_squares_only(caller.f_code.co_name)

    @cached_property
    def model(self) -> Any:
        """The statsmodels model that holds the cluster's rows."""
        data, rows, index = self._layout.data, self._positions, self._index
        name = data.response_names[self._response]
        endog = labelled(data.y[rows, self._response], index, name=name)
        exog = labelled(data.x[rows], index, self._names)
        if data.weights is None:
            model: Any = OLS(endog, exog, hasconst=self._layout.has_constant)
        else:
            model = WLS(endog, exog, self._rows.w, hasconst=self._layout.has_constant)
        model.data.xnames, model.data.ynames = list(data.column_names), name
        model.data.const_idx = data.constant
        model.df_model, model.df_resid = self.df_model, self.df_resid
        return model

    @property
    def _wexog_singular_values(self) -> np.ndarray:
        return np.linalg.svd(self.model.wexog, compute_uv=False)

    @property
    def _results(self) -> Self:
        """The same results as arrays, for functions that index them by position."""
        plain = copy(self)
        plain.__dict__.update(vars(self), model=self.model, _names=None, _cache={})
        plain._layout = replace(
            self._layout, data=replace(self._layout.data, index=None)
        )
        return plain

    # The fit

    @property
    def searched(self) -> bool:
        """Whether the data chose this cluster's rows."""
        return self._analysis.searched

    @property
    def textbook(self) -> bool:
        """Whether the exact t and F distributions of one least-squares fit hold."""
        return False

    @property
    def nobs(self) -> float:
        """The number of rows."""
        return float(len(self._positions))

    @property
    def k_constant(self) -> int:
        """One if the model has a constant, and else zero."""
        return int(self._layout.has_constant)

    @property
    def df_model(self) -> float:
        """The trace of the hat matrix, less the constant; for PLS, the components."""
        return self._fit.df_model - (
            self.k_constant and self._layout.data.constant is None
        )

    @property
    def df_resid(self) -> float:
        """The number of rows, less the trace of the hat matrix."""
        return self._fit.df_resid

    @property
    def scale(self) -> float:
        """The residual variance."""
        return (
            float(self._fit.variance[self._response]) if self.df_resid > 0 else np.nan
        )

    @property
    def fittedvalues(self) -> Any:
        """The equation's value for each of the cluster's rows."""
        values = self._fit.predict(self._rows.x)[:, self._response]
        return labelled(values, self._index)

    @property
    def resid(self) -> Any:
        """Observed minus fitted."""
        return self._rows.y[:, self._response] - self.fittedvalues

    @property
    def wresid(self) -> Any:
        """The residuals times the roots of their weights."""
        return self.resid * np.sqrt(self._rows.w)

    @property
    def ssr(self) -> float:
        """The weighted sum of squared residuals."""
        return float(self._fit.ssr[self._response])

    @property
    def ess(self) -> float:
        """The fitted values' own sum of squares; for ridge, less than TSS - SSR."""
        fitted, weights = np.asarray(self.fittedvalues), self._rows.w
        centre = np.average(fitted, weights=weights) * self.k_constant
        return float(weights @ (fitted - centre) ** 2)

    @property
    def rsquared(self) -> float:
        """The share of the cluster's variance fitted; NaN if the response has none."""
        total = self.centered_tss if self.k_constant else self.uncentered_tss
        return 1 - self.ssr / total if total > 1e-28 * self.uncentered_tss else np.nan

    @property
    def rsquared_adj(self) -> float:
        """R-squared, adjusted for the model's degrees of freedom but not the search."""
        if self.df_resid <= 0:
            return np.nan
        return 1 - (self.nobs - self.k_constant) / self.df_resid * (1 - self.rsquared)

    @cached_property
    def _overall_test(self) -> tuple[float, float]:
        if not self.df_model:
            return np.nan, np.nan
        # No slope means equal fitted values, whichever columns give the constant.
        x = self.model.exog - self.k_constant * self.model.exog.mean(axis=0)
        lengths = np.linalg.norm(x, axis=0)
        lengths[lengths <= 1e-14 * np.linalg.norm(self.model.exog, axis=0)] = 0.0
        _, values, axes = np.linalg.svd(x * reciprocal(lengths), full_matrices=False)
        test = self.f_test(axes[values > 1e-11] * lengths)
        return test.fvalue, float(test.pvalue)

    @property
    def fvalue(self) -> float:
        """The F statistic for all slopes being zero."""
        return self._overall_test[0]

    @property
    def f_pvalue(self) -> float:
        """The p-value of `fvalue`."""
        return self._overall_test[1]

    def _request(self, exog: Any) -> Request:
        """Read rows to predict; None stands for the cluster's own."""
        if exog is None:
            return Request(self._rows, np.ones(len(self._rows), bool), self._index)
        analysis, request = self._analysis, self._layout.request(exog)
        if analysis.method.local.shrinks or self._fit.shared_root is not None:
            return request
        rows = np.insert(request.rows.x, 0, 1.0, axis=1)
        known = determined(analysis.method, analysis.fit, self.cluster, rows)
        if known.all():
            return request
        warnings.warn(
            f"Cluster {self.cluster} cannot predict {np.sum(~known):,} of the rows, "
            "which get NaN: they have a level, or a combination of values, that its "
            "own rows lack. Its `estimable` shows the terms.",
            EstimationWarning,
            stacklevel=3,
        )
        complete = request.complete.copy()
        complete[complete] = known
        return replace(request, rows=request.rows.take(known), complete=complete)

    def _rows_asked(self, exog: Any, transform: bool) -> Request:
        """Read rows to predict; without `transform`, they are rows of the design."""
        if transform or exog is None or self._layout.data.formula is None:
            return self._request(exog)
        design, names = (
            np.atleast_2d(np.asarray(exog, float)),
            self._layout.data.column_names,
        )
        if design.shape[1:] != (len(names),):
            raise ValueError(
                f"With transform=False, exog needs the {len(names)} columns of params, "
                f"in their order. Its shape is {design.shape}."
            )
        known = np.isfinite(design).all(axis=1)
        known[known] = self._testable(design[known])
        x = self._layout.predictors(design[known])
        index = exog.index if isinstance(exog, pd.DataFrame) else None
        return Request(Sample(x, x[:, :0]), known, index)

    def predict(self, exog: Any = None, transform: bool = True) -> Any:
        """Apply this cluster's equation to new rows, or by default to its own.

        With ``transform=False``, `exog` holds the columns that the formula makes.
        """
        request = self._rows_asked(exog, transform)
        values = self._analysis.fit.means(request.rows)[:, self.cluster, self._response]
        return labelled(request.filled(values), request.index)

    def initialize(self, *args: Any, **options: Any) -> None:
        """Refuse: the coefficients belong to the whole fit."""
        raise InvalidStatisticError("A cluster's coefficients cannot be replaced.")

    def remove_data(self) -> None:
        """Refuse: the data belongs to the whole fit."""
        raise InvalidStatisticError(
            "A cluster shares its data with the whole fit. Call remove_data on that."
        )

    def save(self, *args: Any, **options: Any) -> None:
        """Refuse: the data belongs to the whole fit."""
        raise InvalidStatisticError(
            "A cluster shares its data with the whole fit. Call save on that."
        )

    def summary(self, alpha: float = 0.05, max_terms: int | None = None) -> Report:
        """Summarise the cluster's regression.

        Parameters
        ----------
        alpha : float
            The intervals cover with probability ``1 - alpha``.
        max_terms : int, optional
            The most coefficients to print; by default as many as read well.

        Returns
        -------
        Summary
            With ``as_text``, ``as_html``, ``as_latex`` and ``as_csv``.
        """
        return cluster_summary(self._layout, self._analysis, [self], alpha, max_terms)

    def _least_squares_only(self, name: str) -> Any:
        cause = f"this is a {self._analysis.method.local.name} fit"
        if self.searched:
            cause = "this cluster's rows were chosen to fit well"
        elif self._fit.shared_root is not None:
            cause = "this cluster shares coefficients with the others"
        raise InvalidStatisticError(
            f"{name} needs least squares on rows fixed beforehand, but {cause}. Use "
            "bse and t_test, or the whole fit's cov_type, get_prediction, "
            "influence_report or cross_validate."
        )


def _least_squares_only(name: str) -> property:
    doc = f"statsmodels' ``{name}``, for least squares on a known partition."
    return property(lambda self: self._least_squares_only(name), doc=doc)


for _name in LEAST_SQUARES_ONLY:
    setattr(ClusterResults, _name, _least_squares_only(_name))


class MultipleResponseCluster(OneCluster, Mapping[str, ClusterResults]):
    """One cluster of a fit with several responses; index it by a response's name."""

    def __init__(self, parts: list[ClusterResults]) -> None:
        first = parts[0]
        self._layout, self._analysis = first._layout, first._analysis
        self.cluster = first.cluster
        self._responses = dict(
            zip(self._layout.data.response_names, parts, strict=True)
        )

    def __getitem__(self, response: str) -> ClusterResults:
        return self._responses[response]

    def __iter__(self) -> Iterator[str]:
        return iter(self._responses)

    def __len__(self) -> int:
        return len(self._responses)

    def __repr__(self) -> str:
        return f"<Cluster {self.cluster}, with responses {', '.join(self)}>"

    @property
    def params(self) -> pd.DataFrame | np.ndarray:
        """The coefficients, terms by responses."""
        values = np.column_stack([part.params for part in self.values()])
        terms = self._layout.axis(self._layout.data.column_names)
        return labelled(values, terms, list(self))

    def summary(self, alpha: float = 0.05, max_terms: int | None = None) -> Report:
        """Summarise the cluster's regressions; see `ClusterResults.summary`."""
        parts = list(self.values())
        return cluster_summary(self._layout, self._analysis, parts, alpha, max_terms)
