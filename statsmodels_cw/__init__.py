"""Clusterwise regression for statsmodels."""

from . import datasets
from .models import (
    ClusterwiseModel,
    ClusterwiseOLS,
    ClusterwisePCR,
    ClusterwisePLS,
    ClusterwiseRedundancy,
    ClusterwiseRidge,
    TypologicalPLS,
)
from .models.loading import load
from .results import ClusterResults, ClusterwiseResults, InvalidStatisticError
from .selection import cross_validate, homogeneity_test, select

__version__ = "0.1.0"

clusterwise_ols = ClusterwiseOLS.from_formula
clusterwise_pcr = ClusterwisePCR.from_formula
clusterwise_pls = ClusterwisePLS.from_formula
clusterwise_redundancy = ClusterwiseRedundancy.from_formula
clusterwise_ridge = ClusterwiseRidge.from_formula
typological_pls = TypologicalPLS.from_formula

__all__ = [
    "ClusterResults",
    "ClusterwiseModel",
    "ClusterwiseOLS",
    "ClusterwisePCR",
    "ClusterwisePLS",
    "ClusterwiseRedundancy",
    "ClusterwiseResults",
    "ClusterwiseRidge",
    "InvalidStatisticError",
    "TypologicalPLS",
    "clusterwise_ols",
    "clusterwise_pcr",
    "clusterwise_pls",
    "clusterwise_redundancy",
    "clusterwise_ridge",
    "cross_validate",
    "datasets",
    "homogeneity_test",
    "load",
    "select",
    "typological_pls",
]
