"""Clusterwise regression for statsmodels."""

from . import datasets
from .diagnostics import (
    anova_table,
    block_test,
    coefficient_tests,
    influence_report,
    plot_residuals,
    residual_tests,
    stepwise,
)
from .models import (
    ClusterwiseModel,
    ClusterwiseOLS,
    ClusterwisePanel,
    ClusterwisePCR,
    ClusterwisePLS,
    ClusterwiseRedundancy,
    ClusterwiseRidge,
    RegressionMixture,
    TypologicalPLS,
)
from .models.loading import load
from .results import ClusterResults, ClusterwiseResults, InvalidStatisticError
from .results.accuracy import Accuracy, accuracy
from .results.experts import ExpertsResults
from .results.mixture import MixtureResults
from .results.panel import PanelResults
from .selection import aggregate, cross_validate, homogeneity_test, select

__version__ = "0.2.0"

clusterwise_ols = ClusterwiseOLS.from_formula
clusterwise_panel = ClusterwisePanel.from_formula
clusterwise_pcr = ClusterwisePCR.from_formula
clusterwise_pls = ClusterwisePLS.from_formula
clusterwise_redundancy = ClusterwiseRedundancy.from_formula
clusterwise_ridge = ClusterwiseRidge.from_formula
regression_mixture = RegressionMixture.from_formula
typological_pls = TypologicalPLS.from_formula

__all__ = [
    "Accuracy",
    "ClusterResults",
    "ClusterwiseModel",
    "ClusterwiseOLS",
    "ClusterwisePCR",
    "ClusterwisePLS",
    "ClusterwisePanel",
    "ClusterwiseRedundancy",
    "ClusterwiseResults",
    "ClusterwiseRidge",
    "ExpertsResults",
    "InvalidStatisticError",
    "MixtureResults",
    "PanelResults",
    "RegressionMixture",
    "TypologicalPLS",
    "accuracy",
    "aggregate",
    "anova_table",
    "block_test",
    "clusterwise_ols",
    "clusterwise_panel",
    "clusterwise_pcr",
    "clusterwise_pls",
    "clusterwise_redundancy",
    "clusterwise_ridge",
    "coefficient_tests",
    "cross_validate",
    "datasets",
    "homogeneity_test",
    "influence_report",
    "load",
    "plot_residuals",
    "regression_mixture",
    "residual_tests",
    "select",
    "stepwise",
    "typological_pls",
]
