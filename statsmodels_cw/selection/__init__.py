"""Judging and choosing models."""

from .homogeneity import HomogeneityTest, homogeneity_test
from .select import Selection, select
from .validation import CrossValidation, cross_validate

__all__ = [
    "CrossValidation",
    "HomogeneityTest",
    "Selection",
    "cross_validate",
    "homogeneity_test",
    "select",
]
