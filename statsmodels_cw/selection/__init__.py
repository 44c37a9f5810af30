"""Judging and choosing models."""

from .aggregate import AggregateResults, aggregate
from .homogeneity import HomogeneityTest, homogeneity_test
from .select import Selection, select
from .validation import CrossValidation, cross_validate

__all__ = [
    "AggregateResults",
    "CrossValidation",
    "HomogeneityTest",
    "Selection",
    "aggregate",
    "cross_validate",
    "homogeneity_test",
    "select",
]
