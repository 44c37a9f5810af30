"""The steps of a course on multiple regression, for statsmodels fits and clusters."""

from .anova import anova_table
from .assumptions import residual_tests
from .block import block_test
from .coefficients import coefficient_tests
from .influence import influence_report
from .plots import plot_residuals
from .stepwise import stepwise

__all__ = [
    "anova_table",
    "block_test",
    "coefficient_tests",
    "influence_report",
    "plot_residuals",
    "residual_tests",
    "stepwise",
]
