"""One cluster's coefficients, and the tests that their covariance gives."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.contrast import ContrastResults, WaldTestResults

from ..design.constraints import parse_constraints
from ..engine.scaling import reciprocal
from ..inference.base import Covariance, square_root
from ..inference.estimability import determined
from .analysis import Analysis
from .components import InvalidStatisticError
from .kept import Kept
from .layout import Layout, check_alpha, labelled


class Coefficients(Kept):
    """One equation's coefficients and tests. None of this needs the training rows."""

    def __init__(
        self, layout: Layout, analysis: Analysis, k: int, response: int = 0
    ) -> None:
        self._layout, self._analysis = layout, analysis
        self.cluster, self._response = k, response
        self._names = layout.axis(layout.data.column_names)
        coefficients = analysis.fit.clusters[k].coefficients[:, response]
        self._coef = layout.in_design_order(coefficients)

    def _by_term(self, values: np.ndarray) -> Any:
        return labelled(values, self._names, self._names)

    @cached_property
    def _covariance(self) -> Covariance:
        return self._analysis.covariance

    @cached_property
    def _root(self) -> np.ndarray:
        root = self._covariance.root[self.cluster, self._response]
        return self._layout.in_design_order(root[:, root.any(axis=0)])

    @property
    def params(self) -> Any:
        """The coefficients, in the original units."""
        return self._by_term(self._coef)

    @property
    def terms(self) -> dict[str, slice]:
        """Each term's columns in `params`."""
        return dict(self._layout.data.terms)

    @property
    def estimable(self) -> Any:
        """Whether the cluster's rows determine each coefficient."""
        marks = self._analysis.fit.clusters[self.cluster].estimable
        return self._by_term(self._layout.in_design_order(marks, False))

    @property
    def cov_type(self) -> str:
        """The kind of standard errors."""
        return self._covariance.cov_type

    @property
    def cov_kwds(self) -> dict[str, Any]:
        """Where the standard errors come from, under ``"description"``."""
        return {"description": self._covariance.note, "use_t": self.use_t}

    @property
    def use_t(self) -> bool:
        """Whether tests use Student's t and F, or else the normal and chi-squared."""
        return bool(np.isfinite(self._covariance.test_df[self.cluster]))

    @property
    def df_resid_inference(self) -> float:
        """The denominator degrees of freedom of the t and F tests."""
        return float(self._covariance.df[self.cluster])

    @property
    def _df(self) -> np.ndarray:
        """Each coefficient's degrees of freedom; a shared one's are those of all."""
        df = np.full(len(self._coef), self.df_resid_inference)
        if self._covariance.shared_df is not None:
            df[list(self._layout.data.shared)] = self._covariance.shared_df
        return df

    @property
    def _term_df(self) -> np.ndarray | float:
        return self._df if self.use_t else np.inf

    def _df_of(self, matrix: np.ndarray) -> float:
        return float(self._df[matrix.any(axis=0)].min(initial=self._df.max()))

    @property
    def cov_params_default(self) -> Any:
        """The covariance of the coefficients."""
        return self._by_term(self._root @ self._root.T)

    def cov_params(
        self,
        r_matrix: Any = None,
        column: Any = None,
        scale: float | None = None,
        cov_p: Any = None,
        other: Any = None,
    ) -> Any:
        """Return the covariance of the coefficients, as statsmodels' method does."""
        if column is not None and (r_matrix is not None or other is not None):
            raise ValueError("Give either column, or r_matrix and other; not both.")
        if other is not None and r_matrix is None:
            raise ValueError("other needs r_matrix.")
        if cov_p is None:
            cov_p = self.cov_params_default if scale is None else self._rescaled(scale)
        matrix = np.asarray(cov_p, float)
        if column is not None:
            column = np.asarray(column)
            return matrix[column[..., None] if column.ndim else column, column]
        if r_matrix is None:
            return self._by_term(matrix)
        other = r_matrix if other is None else other
        return np.asarray(r_matrix) @ matrix @ np.asarray(other).T

    def _rescaled(self, scale: float) -> Any:
        raise InvalidStatisticError(
            f"This covariance ({self.cov_type}) is no multiple of the error variance, "
            "so scale cannot replace that. Leave scale out."
        )

    @property
    def bse(self) -> Any:
        """The standard errors; NaN for a coefficient that is not `estimable`."""
        errors = _lengths(self._root)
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
        return self._by_term(2 * stats.t.sf(statistics, self._term_df))

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Return each coefficient's lower and upper bound, at level ``1 - alpha``."""
        check_alpha(alpha)
        margin = stats.t.isf(alpha / 2, self._term_df) * np.asarray(self.bse)
        return labelled(self._coef[:, None] + np.outer(margin, [-1, 1]), self._names)

    def _testable(self, matrix: np.ndarray) -> np.ndarray:
        """Return which combinations of the coefficients the rows determine."""
        analysis, size = self._analysis, 1 + len(self._layout.predictor_names)
        cluster = analysis.fit.clusters[self.cluster]
        if cluster.estimable.all():
            return np.ones(len(matrix), bool)
        combinations = matrix @ self._layout.in_design_order(np.eye(size))
        return determined(analysis.method, analysis.fit, self.cluster, combinations)

    def _hypothesis(self, r_matrix: Any, cov_p: Any) -> tuple[np.ndarray, ...]:
        """Return R, R b - q and a root of the covariance of R b."""
        matrix, targets = parse_constraints(r_matrix, self._layout.data.column_names)
        root = self._root if cov_p is None else square_root(np.asarray(cov_p, float))
        return matrix, matrix @ self._coef - targets, matrix @ root

    def t_test(
        self, r_matrix: Any, cov_p: Any = None, use_t: bool | None = None
    ) -> ContrastResults:
        """Test linear hypotheses one by one, as statsmodels' ``t_test`` does."""
        matrix, gaps, root = self._hypothesis(r_matrix, cov_p)
        sd = np.where(self._testable(matrix), _lengths(root), np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = gaps / sd
        common = {"effect": matrix @ self._coef, "sd": sd}
        common["df_denom"] = self._df_of(matrix)
        if self.use_t if use_t is None else use_t:
            return ContrastResults(t=statistic, **common)
        return ContrastResults(statistic=statistic, distribution="norm", **common)

    def f_test(
        self, r_matrix: Any, cov_p: Any = None, invcov: Any = None
    ) -> ContrastResults:
        """Test linear hypotheses jointly, as statsmodels' ``f_test`` does."""
        return self.wald_test(r_matrix, cov_p, invcov, use_f=True)

    def wald_test(
        self,
        r_matrix: Any,
        cov_p: Any = None,
        invcov: Any = None,
        use_f: bool | None = None,
        df_constraints: int | None = None,
        scalar: bool = True,
    ) -> ContrastResults:
        """Test linear hypotheses jointly, as statsmodels' ``wald_test`` does."""
        matrix, gaps, root = self._hypothesis(r_matrix, cov_p)
        if not self._testable(matrix).all():
            raise InvalidStatisticError(
                f"Cluster {self.cluster} cannot estimate a coefficient in this "
                "hypothesis: its column is constant there, or depends on others. "
                "Leave it out; `estimable` lists the rest."
            )
        if invcov is not None:
            root = square_root(np.linalg.pinv(np.atleast_2d(invcov)))
        own = cov_p is None and invcov is None
        share = self._hotelling_share(len(matrix)) if own else 1.0
        statistic, count = wald_statistic(gaps, root)
        statistic, count = statistic * share, df_constraints or count
        if self.use_t if use_f is None else use_f:
            # SciPy's F law takes no infinite degrees of freedom.
            df = min(self._df_of(matrix) * share, 1e12)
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

    def _hotelling_share(self, count: int) -> float:
        """Return the factor that undoes the inflation from inverting a noisy matrix."""
        if self._covariance.wishart_df is None or count == 1:
            return 1.0
        df = self._covariance.wishart_df[self.cluster]
        if count > df:
            raise InvalidStatisticError(
                f"{count} constraints are too many to test jointly: this covariance "
                f"({self.cov_type}) has {df:.3g} degrees of freedom. Test fewer."
            )
        return float(1 - (count - 1) / df)

    def wald_test_terms(
        self,
        skip_single: bool = False,
        extra_constraints: Any = None,
        combine_terms: Any = None,
        scalar: bool = True,
    ) -> WaldTestResults:
        """Test each term's columns jointly, as statsmodels' method does."""
        identity = np.eye(len(self._coef))
        terms = {name: identity[columns] for name, columns in self.terms.items()}
        tests = [
            (name, rows) for name, rows in terms.items() if len(rows) > skip_single
        ]
        for part in combine_terms or ():
            tests.append((part, np.vstack([terms[n] for n in terms if part in n])))
        tests += extra_constraints or []
        results = [(self.wald_test(rows), len(rows)) for _, rows in tests]
        table = pd.DataFrame(
            [(r.statistic, float(r.pvalue), count, r.df_denom) for r, count in results],
            [name for name, _ in tests],
            ["statistic", "pvalue", "df_constraint", "df_denom"],
        )
        if self.use_t:
            return WaldTestResults(None, "F", None, table=table)
        return WaldTestResults(None, "chi2", None, table=table.iloc[:, :-1])


def wald_statistic(gaps: np.ndarray, root: np.ndarray) -> tuple[float, int]:
    """Return g' V^+ g and the rank of V, from a root of V; NaN if there is none."""
    if not np.isfinite(root).all() or not root.any():
        return np.nan, len(gaps)
    unit = reciprocal(_lengths(root))  # units must not set the rank
    solution, _, rank, _ = np.linalg.lstsq(root * unit[:, None], gaps * unit, 1e-11)
    return float(solution @ solution), int(rank)


def _lengths(root: np.ndarray) -> np.ndarray:
    """Return the rows' lengths, even where their squares would overflow."""
    return np.hypot.reduce(root, axis=1, initial=0.0)
