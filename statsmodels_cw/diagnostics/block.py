"""The F test that several coefficients are all zero."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from ..design.messages import listing
from ..report.tables import Displayed, Report, Table, number
from ..results import InvalidStatisticError
from ..results.layout import check_alpha
from .regression import Equation, Regression, as_equation
from .span import Span, lengths
from .terms import factors, find_columns


@dataclass(frozen=True, repr=False)
class BlockTest(Displayed):
    """The F test that a set of terms is all zero.

    Attributes
    ----------
    statistic, pvalue : float
        F, and the chance of a larger one if the terms have no effect.
    df_num, df_denom : float
        The degrees of freedom.
    critical_value : float
        F exceeds it when `pvalue` is below `alpha`.
    alpha : float
        The significance level.
    terms, notes : list of str
        What was tested, and how.
    """

    statistic: float
    pvalue: float
    df_num: int
    df_denom: float
    critical_value: float
    alpha: float
    terms: list[str]
    notes: list[str]

    def summary(self) -> Report:
        """Return the test as a table."""
        left = [
            ("F-statistic", number(self.statistic)),
            (f"Critical F at {100 * self.alpha:g}%", number(self.critical_value)),
            ("p-value", number(self.pvalue)),
        ]
        df = f"{self.df_denom:g}" if self.df_denom < 1e11 else "inf"
        right = [("Df Block", str(self.df_num)), ("Df Residuals", df)]
        hypothesis = f"Hypothesis: every coefficient of {listing(self.terms)} is zero."
        table = Table.of_facts(left, right, "Block Test")
        return Report([table], self.notes, hypothesis)


def joint_test(fit: Equation, matrix: np.ndarray) -> tuple[float, int, float]:
    """Return F for ``matrix @ params == 0`` by the fit's own covariance, and its df."""
    if isinstance(fit, Regression):
        if fit.results.df_resid <= 0:
            raise InvalidStatisticError(
                "The fit has no residual degree of freedom. Use fewer terms."
            )
        # statsmodels takes the covariance's rank as it comes, so units must not set it.
        matrix = matrix / lengths((matrix @ fit.root).T)[:, None]
    test = fit.results.f_test(matrix)
    return float(np.squeeze(test.fvalue)), int(test.df_num), float(test.df_denom)


def _hypothesis(fit: Equation, block: np.ndarray) -> np.ndarray:
    """Return the constraints that dropping the block would really impose."""
    identity = np.eye(len(fit.names))
    known = fit.estimable[block]
    if known.all() or not (isinstance(fit, Regression) and fit.least_squares):
        return identity[block[known]]
    span = Span(fit.results.model.wexog / fit.column_lengths)
    return span.testable(block) @ identity[block] * fit.column_lengths


def block_test(results: Any, terms: Any, alpha: float = 0.05) -> BlockTest:
    """Test that a set of terms is all zero.

    For least squares this is the F test between the fit and the model without
    the terms, on the fit's own rows. With a robust or resampled covariance it is
    the Wald test by that covariance.

    Parameters
    ----------
    results : results
        statsmodels' OLS or WLS results, a one-cluster fit, or ``res.clusters[k]``.
    terms : str or list of str
        Terms or single coefficients, as a list or as ``"a + b"``. A qualitative
        term brings all its columns; ``"g"`` stands for ``C(g)``.
    alpha : float
        The level of the critical value.

    Returns
    -------
    BlockTest
        With `statistic`, `pvalue`, `df_num`, `df_denom` and `critical_value`.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> res = cw.clusterwise_ols("CO ~ .", cw.datasets.load_cigarettes(), n_clusters=1)
    >>> round(cw.block_test(res.fit(), ["NICOTINE", "WEIGHT"]).pvalue, 2)
    0.79
    """
    check_alpha(alpha)
    fit = as_equation(results)
    found = find_columns(fit, terms)
    block = np.unique(np.concatenate(list(found.values())))
    matrix = _hypothesis(fit, block)
    if not len(matrix):
        raise InvalidStatisticError(
            f"There is nothing to test: on these rows, {listing(found)} is constant or "
            "repeats other terms. Test it together with them."
        )
    notes = fit.inference_notes
    if len(matrix) < len(block):
        notes.append(f"Only {len(matrix)} of the {len(block)} columns add anything.")
    tested = [factors(name) for name in found]
    others = [name for name in fit.terms if name not in found]
    if above := [name for name in others if any(t < factors(name) for t in tested)]:
        notes.append(
            f"{listing(above)} stays in the model, so the test holds only where its "
            "other factors are zero or at their reference level."
        )
    statistic, df_num, df_denom = joint_test(fit, matrix)
    return BlockTest(
        statistic=statistic,
        pvalue=float(stats.f.sf(statistic, df_num, df_denom)),
        df_num=df_num,
        df_denom=df_denom,
        critical_value=float(stats.f.isf(alpha, df_num, df_denom)),
        alpha=alpha,
        terms=list(found),
        notes=notes,
    )
