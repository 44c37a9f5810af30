"""One view of a statsmodels fit or a cluster, so that each tool is written once."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import WLS, RegressionResults

from ..results import ClusterResults, ClusterwiseResults, InvalidStatisticError
from ..results.cluster import MultipleResponseCluster
from ..results.coefficients import Coefficients
from ..results.experts import EquationResults
from ..results.mixture import ComponentResults
from .span import Span, lengths

EXACT = 1e-26  # squared residuals below this share of the response's are rounding


@dataclass(frozen=True)
class Equation:
    """Coefficients with valid tests, however they were estimated."""

    results: Any  # its own bse, pvalues and f_test are the valid ones
    terms: dict[str, slice]
    estimable: np.ndarray

    @property
    def response(self) -> str:
        """The response's name."""
        return str(self.results.model.endog_names)

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [str(name) for name in self.results.model.exog_names]

    @property
    def inference_notes(self) -> list[str]:
        """Where the tests come from, if not from the textbook."""
        return [self.results.cov_kwds["description"]]


@dataclass(frozen=True)
class Regression(Equation):
    """A linear fit of one response, to rows of its own.

    With v the response times `root_weights`, the fitted v is
    ``scores @ scores.T @ v`` and the coefficients are ``root @ scores.T @ v``.
    The scores are orthogonal, and of length one unless the fit shrinks.
    """

    rows: pd.Index
    scores: np.ndarray
    root: np.ndarray
    least_squares: bool = True
    searched: bool = False
    # A mixture fits a component to all rows, in part. `scores` and `root` then
    # describe the rows that bear its label, but do not give its equation.
    soft: bool = False
    # Of each qualitative term, with the baseline.
    levels: dict[str, list[str]] = field(default_factory=dict)
    response_lags: tuple[int, ...] = ()  # the columns that the formula made by lag()
    time: np.ndarray | None = None
    groups: np.ndarray | None = None

    @property
    def x(self) -> np.ndarray:
        """The design matrix."""
        return np.asarray(self.results.model.exog, float)

    @property
    def y(self) -> np.ndarray:
        """The response."""
        return np.asarray(self.results.model.endog, float)

    @cached_property
    def root_weights(self) -> np.ndarray:
        """The roots of the rows' weights."""
        return np.sqrt(self.results.model.weights) * np.ones(len(self.rows))

    @cached_property
    def resid(self) -> np.ndarray:
        """The residuals times `root_weights`."""
        return np.asarray(self.results.wresid)

    @property
    def has_constant(self) -> bool:
        """Whether sums of squares are taken about the mean."""
        return bool(self.results.k_constant)

    def deviations(self, columns: np.ndarray) -> np.ndarray:
        """Return weighted columns, centred if the model has a constant."""
        mean = np.average(columns, axis=0, weights=self.root_weights**2)
        return ((columns - mean * self.has_constant).T * self.root_weights).T

    @cached_property
    def column_lengths(self) -> np.ndarray:
        """The weighted columns' lengths."""
        return lengths(self.results.model.wexog)

    @cached_property
    def makes_constant(self) -> np.ndarray:
        """Marks the intercept, or the columns that add up to one."""
        ones = self.root_weights / np.linalg.norm(self.root_weights)
        shares = self.root @ (ones @ self.scores) * self.column_lengths
        return (np.abs(shares) > 1e-4) & self.has_constant

    @cached_property
    def shrinkage(self) -> np.ndarray:
        """The hat matrix's eigenvalues: all one, except in ridge regression."""
        return np.sum(self.scores**2, axis=0)

    @property
    def shrinks(self) -> bool:
        """Whether the fit is not a projection."""
        return not np.allclose(self.shrinkage, 1)

    @property
    def unit_errors(self) -> np.ndarray:
        """The coefficients' standard deviations, for errors of variance one."""
        return np.sqrt(self.root**2 @ self.shrinkage)

    @property
    def robust(self) -> bool:
        """Whether a textbook fit has another covariance than the textbook's."""
        return not self.objection and self.results.cov_type != "nonrobust"

    @property
    def objection(self) -> str:
        """Why the exact theory of least squares fails; empty if it holds."""
        if self.searched:
            return "this cluster's rows were chosen to fit well"
        return "" if self.least_squares else "this is not a least-squares fit"

    @property
    def inference_notes(self) -> list[str]:
        """Where the tests come from, if not from the textbook."""
        if self.robust:
            return [f"Tests use the fit's {self.results.cov_type} covariance."]
        if self.objection:
            source = self.results.cov_kwds["description"]
            return [f"The textbook tests do not hold: {self.objection}. {source}"]
        return []

    def require_residuals(self) -> None:
        """Refuse a fit whose residuals are only rounding, or are all tied together."""
        total = np.sum((self.y * self.root_weights) ** 2)
        if self.results.ssr <= EXACT * total or self.results.df_resid <= 1:
            raise InvalidStatisticError(
                "The fit is exact, or has at most one residual degree of freedom, so "
                "its residuals say nothing. Use more rows or fewer terms, and check "
                "that no predictor is a copy of the response."
            )


def as_regression(results: Any) -> Regression:
    """Read a fit that has sums of squares and a hat matrix of its own."""
    fit = as_equation(results)
    if not isinstance(fit, Regression):
        raise InvalidStatisticError(
            "This tool needs a regression with its own sums of squares and hat matrix. "
            "A cluster with shared coefficients or absorbed effects has none, nor has "
            "a component of another family than the Gaussian. Use coefficient_tests, "
            "block_test or the whole fit's plot_fit."
        )
    return fit


def as_equation(results: Any) -> Equation:
    """Read statsmodels' OLS or WLS results, a one-cluster fit, or a cluster."""
    if isinstance(results, ClusterwiseResults):
        if results.n_clusters > 1:
            raise ValueError(
                f"This fit has {results.n_clusters} clusters, each with its own "
                f"regression. Pass res.clusters[k], with k from 0 to "
                f"{results.n_clusters - 1}."
            )
        results = results.clusters[0]
    if isinstance(results, MultipleResponseCluster):
        raise ValueError(
            "This fit has several responses. Pass one of them, such as "
            f"res.clusters[{results.cluster}][{next(iter(results))!r}]."
        )
    if isinstance(results, EquationResults):
        raise InvalidStatisticError(
            "A mixture fitted with alpha has no valid tests: the penalty biases its "
            "coefficients. Leave out alpha."
        )
    if not isinstance(results, Coefficients):
        return _from_statsmodels(results)
    if not isinstance(results, ClusterResults) or results._fit.shared_root is not None:
        return Equation(results, results.terms, np.asarray(results.estimable))
    if isinstance(results, ComponentResults) and results.searched:
        rows, estimable = results.row_labels, np.asarray(results.estimable)
        own = _on_own_columns(results, rows, results.terms)
        return replace(own, estimable=estimable, searched=True, soft=True)
    return _from_cluster(results)


def _from_cluster(cluster: ClusterResults) -> Regression:
    fit, rows, method = cluster._fit, cluster._rows, cluster._analysis.method
    scores = cluster._unit_scores
    if fit.centred:
        scores = np.column_stack([np.full(len(rows), fit.weight**-0.5), scores])
    return Regression(
        results=cluster,
        rows=cluster.row_labels,
        terms=cluster.terms,
        scores=scores * np.sqrt(rows.w)[:, None],
        root=cluster._layout.in_design_order(fit.own_root),
        estimable=np.asarray(cluster.estimable),
        least_squares=not method.local.shrinks,
        searched=cluster.searched,
        levels=cluster._layout.data.levels,
        response_lags=cluster._layout.data.response_lags,
        time=rows.time,
        groups=rows.groups,
    )


def _from_statsmodels(results: Any) -> Regression:
    _check_statsmodels(results)
    model = results.model
    rows = model.data.row_labels
    if rows is None:
        dropped = getattr(model.data, "missing_row_idx", [])
        rows = pd.RangeIndex(len(model.endog) + len(dropped)).delete(dropped)
    fit = _on_own_columns(results, rows, _terms(model))
    if (rank := fit.scores.shape[1]) != round(results.nobs - results.df_resid):
        raise ValueError(
            f"The design has {rank} independent columns, but this fit's degrees "
            f"of freedom count {results.nobs - results.df_resid:g}. Centre or rescale "
            "very large predictors, drop redundant ones, and fit again."
        )
    return replace(fit, levels=_levels(model))


def _on_own_columns(
    results: Any, rows: pd.Index, terms: dict[str, slice]
) -> Regression:
    scale = lengths(results.model.wexog)
    span = Span(results.model.wexog / scale)
    root = span.root / scale[:, None]
    return Regression(results, terms, span.estimable, rows, span.basis, root)


def _check_statsmodels(results: Any) -> None:
    inner = getattr(results, "_results", results)
    model = getattr(results, "model", None)
    if not (isinstance(inner, RegressionResults) and isinstance(model, WLS)):
        advice = " Call its fit() first." if hasattr(results, "fit") else ""
        of = "" if model is None else f" of {type(model).__name__}"
        raise TypeError(
            "Expected statsmodels' OLS or WLS results, a one-cluster fit or "
            f"res.clusters[k], not {type(results).__name__}{of}.{advice}"
        )
    if getattr(results, "regularized", False):
        raise TypeError("The tests do not hold after fit_regularized(). Use fit().")
    if model.exog is None or model.wexog is None:
        raise ValueError("This fit's data was removed by remove_data(). Fit again.")
    if model.endog.ndim > 1:
        raise ValueError("This fit's response has several columns. Fit a numeric one.")
    if not np.isfinite(model.wendog).all():
        raise ValueError(
            "The response or the weights hold NaN or inf. Fit with missing='drop'."
        )
    if np.any(model.weights == 0):
        raise ValueError(
            "statsmodels counts rows of weight zero in the degrees of freedom. Leave "
            "them out and fit again."
        )


def _formula_record(model: Any) -> Any:
    # statsmodels 0.15 renamed the formula's record, which may be formulaic's.
    return getattr(model.data, "model_spec", getattr(model.data, "design_info", None))


def _levels(model: Any) -> dict[str, list[str]]:
    record = _formula_record(model)
    if hasattr(record, "factor_infos"):
        found = {f.name(): info.categories for f, info in record.factor_infos.items()}
    else:
        contrasts = getattr(record, "factor_contrasts", {})
        found = {str(factor): state.levels for factor, state in contrasts.items()}
    return {name: list(map(str, levels or ())) for name, levels in found.items()}


def _terms(model: Any) -> dict[str, slice]:
    record = _formula_record(model)
    if record is None:
        names = map(str, model.exog_names)
        return {name: slice(j, j + 1) for j, name in enumerate(names)}
    slices = getattr(record, "term_name_slices", None) or record.term_slices
    return {str(term): columns for term, columns in slices.items()}
