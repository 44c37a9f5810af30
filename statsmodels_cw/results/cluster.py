"""One cluster's regression, as statsmodels results."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.regression.linear_model import OLS, WLS, OLSResults
from statsmodels.stats.contrast import ContrastResults

from ..design.constraints import parse_constraints
from ..engine.scaling import reciprocal
from ..inference.bootstrap import N_REPLICATES
from ..report.tables import Report
from .analysis import Analysis
from .components import InvalidStatisticError, OneCluster
from .layout import Layout, Request, check_alpha, labelled
from .prediction import PredictionResults, textbook_prediction
from .summaries import cluster_summary

# Inherited statistics that hold only for least squares on rows chosen beforehand.
_TEXTBOOK_ONLY = (
    *(f"HC{i}_se" for i in range(4)),
    *(f"cov_HC{i}" for i in range(4)),
    *("llf", "aic", "bic", "info_criteria", "summary2"),
    *("compare_f_test", "compare_lm_test", "compare_lr_test", "el_test", "conf_int_el"),
    *("get_influence", "outlier_test", "get_robustcov_results"),
)


class ClusterResults(OneCluster, OLSResults):
    """One cluster's regression, in the original units.

    Standard errors and tests are the textbook's for least squares on a known
    partition, and resampled otherwise. An inherited statistic that would be
    invalid raises `InvalidStatisticError`, with the reason. A coefficient that
    the cluster's rows cannot determine has NaN for its standard error.

    Attributes
    ----------
    cluster : int
        The cluster's number.
    params : Series or ndarray
        The coefficients.
    df_model, df_resid : float
        From the trace of the hat matrix: for PLS and PCR, `df_model` is the number
        of components.
    """

    def __init__(
        self, layout: Layout, analysis: Analysis, k: int, response: int
    ) -> None:
        self._layout, self._analysis = layout, analysis
        self.cluster, self._response = k, response
        data, fit, positions = layout.data, self._fit, self._positions
        self._names = layout.axis(data.column_names)
        self._coef = layout.in_design_order(fit.coefficients[:, response])
        name, index = data.response_names[response], self._index
        endog = labelled(data.y[positions, response], index, name=name)
        exog = labelled(data.x[positions], index, self._names)
        options = {"hasconst": layout.has_constant}
        if data.weights is None:
            model = OLS(endog, exog, **options)
        else:
            model = WLS(endog, exog, data.weights[positions], **options)
        model.data.xnames, model.data.ynames = list(data.column_names), name
        model.df_model = fit.df_model - (layout.has_constant and data.constant is None)
        model.df_resid = fit.df_resid
        super().__init__(model, self._by_term(self._coef))
        del self.normalized_cov_params  # computed on first use, below
        self.scale = float(fit.variance[response]) if fit.df_resid > 0 else np.nan
        if not analysis.textbook:
            self.cov_type = analysis.covariance.cov_type
            self.cov_kwds = {"description": analysis.covariance.inference_note}

    def _by_term(self, values: np.ndarray) -> Any:
        return labelled(values, self._names, self._names)

    def __repr__(self) -> str:
        return f"<ClusterResults: cluster {self.cluster}, {len(self._positions)} rows>"

    @property
    def searched(self) -> bool:
        """Whether the data chose this cluster's rows."""
        return self._analysis.searched

    @property
    def textbook(self) -> bool:
        """Whether the exact t and F distributions of least squares hold."""
        return self._analysis.textbook

    @property
    def terms(self) -> dict[str, slice]:
        """Each term's columns in `params`."""
        return dict(self._layout.data.terms)

    @property
    def estimable(self) -> Any:
        """Whether the cluster's rows determine each coefficient."""
        return self._by_term(self._layout.in_design_order(self._fit.estimable, False))

    @property
    def df_resid_inference(self) -> float:
        """The denominator degrees of freedom of the t and F tests."""
        return self._analysis.covariance.df[self.cluster]

    @property
    def fittedvalues(self) -> Any:
        """The equation's value for each of the cluster's rows."""
        values = self._fit.predict(self._rows.x)[:, self._response]
        return labelled(values, self._index)

    @property
    def resid(self) -> Any:
        """Observed minus fitted."""
        return self.model.endog - self.fittedvalues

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
    def _root(self) -> np.ndarray:
        root = self._analysis.covariance.root[self.cluster, self._response]
        return self._layout.in_design_order(root)

    @cached_property
    def normalized_cov_params(self) -> Any:
        """The covariance of the coefficients, over `scale`."""
        return self.cov_params_default * reciprocal(np.array(self.scale))

    @property
    def cov_params_default(self) -> Any:
        """The covariance of the coefficients."""
        return self._by_term(self._root @ self._root.T)

    @property
    def bse(self) -> Any:
        """The standard errors."""
        errors = np.linalg.norm(self._root, axis=1)
        return self._by_term(np.where(self.estimable, errors, np.nan))

    @property
    def tvalues(self) -> Any:
        """The coefficients over their standard errors."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.params / self.bse

    @property
    def pvalues(self) -> Any:
        """Two-sided p-values for zero coefficients."""
        statistics = np.abs(np.asarray(self.tvalues))
        return self._by_term(2 * stats.t.sf(statistics, self.df_resid_inference))

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Return each coefficient's lower and upper bound, at level ``1 - alpha``."""
        check_alpha(alpha)
        margin = stats.t.isf(alpha / 2, self.df_resid_inference) * np.asarray(self.bse)
        return labelled(self._coef[:, None] + np.outer(margin, [-1, 1]), self._names)

    def _testable(self, matrix: np.ndarray) -> np.ndarray:
        """Return which combinations of the coefficients the rows determine."""
        lost = ~np.asarray(self.estimable)
        if not lost.any() or not self._analysis.method.local.affine_invariant:
            return np.count_nonzero(matrix[:, lost], axis=1) == 0
        x = self.model.wexog
        lengths = np.linalg.norm(x, axis=0)
        lengths[lengths == 0] = 1.0
        rows, wanted = (x / lengths).T, (matrix / lengths).T
        missed = wanted - rows @ np.linalg.lstsq(rows, wanted, rcond=None)[0]
        return np.linalg.norm(missed, axis=0) <= 1e-7 * np.linalg.norm(wanted, axis=0)

    def t_test(
        self, r_matrix: Any, cov_p: Any = None, use_t: bool | None = None
    ) -> Any:
        """Test linear hypotheses one by one, as statsmodels' ``t_test`` does."""
        if cov_p is not None:
            return super().t_test(r_matrix, cov_p=cov_p, use_t=use_t)
        matrix, targets = parse_constraints(r_matrix, self._layout.data.column_names)
        effect, sd = matrix @ self._coef, np.linalg.norm(matrix @ self._root, axis=1)
        sd[~self._testable(matrix)] = np.nan
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = (effect - targets) / sd
        common = {"effect": effect, "sd": sd, "df_denom": self.df_resid_inference}
        if use_t is False:
            return ContrastResults(statistic=statistic, distribution="norm", **common)
        return ContrastResults(t=statistic, **common)

    def wald_test(
        self,
        r_matrix: Any,
        cov_p: Any = None,
        invcov: Any = None,
        use_f: bool | None = None,
        df_constraints: int | None = None,
        scalar: bool = True,
    ) -> Any:
        """Test linear hypotheses jointly, as statsmodels' ``wald_test`` does."""
        if cov_p is not None or invcov is not None:
            return super().wald_test(
                r_matrix, cov_p, invcov, use_f, df_constraints, scalar
            )
        matrix, targets = parse_constraints(r_matrix, self._layout.data.column_names)
        if not self._testable(matrix).all():
            raise InvalidStatisticError(
                f"Cluster {self.cluster} cannot estimate a coefficient in this "
                "hypothesis: its column is constant there, or depends on others. "
                "Leave it out; `estimable` lists the rest."
            )
        return self._wald(matrix, targets, use_f is not False, df_constraints)

    def _wald(
        self, matrix: np.ndarray, targets: Any, use_f: bool, count: int | None = None
    ) -> ContrastResults:
        df = self.df_resid_inference
        if not self.textbook and len(matrix) > min(N_REPLICATES / 4, self.nobs / 2):
            raise InvalidStatisticError(
                f"{len(matrix)} constraints are too many to test jointly by resampling "
                f"{self.nobs:.0f} rows. Test fewer at a time."
            )
        root = matrix @ self._root
        unit = reciprocal(np.linalg.norm(root, axis=1))  # units must not set the rank
        gaps = (matrix @ self._coef - targets) * unit
        solution, _, rank, _ = np.linalg.lstsq(root * unit[:, None], gaps, rcond=1e-11)
        count = count or rank
        statistic = np.nan
        if rank:
            statistic = float(solution @ solution)
        if use_f:
            return ContrastResults(
                F=statistic / max(count, 1), df_num=count, df_denom=df
            )
        return ContrastResults(
            chi2=statistic,
            df_denom=count,
            statistic=statistic,
            distribution="chi2",
            distargs=(count,),
        )

    def wald_test_terms(
        self,
        skip_single: bool = False,
        extra_constraints: Any = None,
        combine_terms: Any = None,
        scalar: bool = True,
    ) -> Any:
        """Test each term's columns jointly, as statsmodels' method does."""
        identity = np.eye(len(self._coef))
        terms = [(name, identity[columns]) for name, columns in self.terms.items()]
        terms = [(name, rows) for name, rows in terms if len(rows) > skip_single]
        constraints = terms + list(extra_constraints or [])
        return super().wald_test_terms(True, constraints, combine_terms, scalar)

    @cached_property
    def _overall_test(self) -> tuple[float, float]:
        if not self.df_model:
            return np.nan, np.nan
        if self.textbook:
            with np.errstate(divide="ignore", invalid="ignore"):
                statistic = np.divide(self.ess / self.df_model, self.scale)
            return statistic, stats.f.sf(statistic, self.df_model, self.df_resid)
        if self.model.exog.shape[1] > N_REPLICATES:
            raise InvalidStatisticError("There are too many slopes to test jointly.")
        # No slope means equal fitted values, whichever columns give the constant.
        x = self.model.exog - self.k_constant * self.model.exog.mean(axis=0)
        lengths = np.linalg.norm(self.model.exog, axis=0) + np.finfo(float).tiny
        _, values, axes = np.linalg.svd(x / lengths, full_matrices=False)
        test = self._wald(axes[values > 1e-11] * lengths, 0.0, True)
        return test.fvalue, float(test.pvalue)

    @property
    def fvalue(self) -> float:
        """The F statistic for all slopes being zero."""
        return self._overall_test[0]

    @property
    def f_pvalue(self) -> float:
        """The p-value of `fvalue`."""
        return self._overall_test[1]

    def _require_textbook(self, name: str, instead: str) -> None:
        if not self.textbook:
            cause = "this cluster's rows were chosen to fit well"
            if not self.searched:
                cause = f"this is a {self._analysis.method.local.name} fit"
            raise InvalidStatisticError(
                f"{name} needs least squares on rows fixed beforehand, but "
                f"{cause}. Use {instead}."
            )

    @cached_property
    def _least_squares(self) -> Any:
        return self.model.fit()

    def predict(self, exog: Any = None) -> Any:
        """Apply this cluster's equation to new rows, or by default to its own."""
        if exog is None:
            return self.fittedvalues
        request = self._layout.request(exog)
        values = self._fit.predict(request.rows.x)[:, self._response]
        return labelled(request.filled(values), request.index)

    def get_prediction(
        self, exog: Any = None, weights: Any = None
    ) -> PredictionResults:
        """Return predictions with exact intervals, for rows known to belong here."""
        self._require_textbook(
            "A cluster's own interval", "the whole fit's get_prediction"
        )
        request = self._layout.request(exog)
        if exog is None:
            complete = np.ones(len(self._rows), bool)
            request = Request(self._rows, complete, self._index)
            weights = self._rows.w if weights is None else weights
        return textbook_prediction(
            self._layout, self._analysis, self.cluster, request, weights
        )

    def t_test_pairwise(self, *args: Any, **options: Any) -> Any:
        """Refuse: write the comparisons out for `t_test`."""
        raise InvalidStatisticError(
            "t_test_pairwise needs statsmodels' own record of the formula, which a "
            "cluster lacks. Pass the comparisons to t_test."
        )

    def remove_data(self) -> None:
        """Refuse: the data belongs to the whole fit."""
        raise InvalidStatisticError(
            "A cluster shares its data with the whole fit. Call remove_data on that."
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


def _textbook_only(name: str) -> property:
    def get(self: ClusterResults) -> Any:
        self._require_textbook(name, "bse, t_test, influence_report or cross_validate")
        return getattr(self._least_squares, name)

    doc = f"statsmodels' ``{name}``, where the textbook theory holds."
    return property(get, doc=doc)


for _name in _TEXTBOOK_ONLY:
    setattr(ClusterResults, _name, _textbook_only(_name))


class MultipleResponseCluster(OneCluster, Mapping[str, ClusterResults]):
    """One cluster of a fit with several responses; index it by a response's name."""

    def __init__(self, layout: Layout, analysis: Analysis, k: int) -> None:
        self._layout, self._analysis, self.cluster = layout, analysis, k
        self._responses = {
            name: ClusterResults(layout, analysis, k, j)
            for j, name in enumerate(layout.data.response_names)
        }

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
