"""The public models."""

from .base import ClusterwiseModel
from .components import (
    ClusterwisePCR,
    ClusterwisePLS,
    ClusterwiseRedundancy,
    TypologicalPLS,
)
from .least_squares import ClusterwiseOLS, ClusterwiseRidge
from .mixture import RegressionMixture
from .panel import ClusterwisePanel

__all__ = [
    "ClusterwiseModel",
    "ClusterwiseOLS",
    "ClusterwisePCR",
    "ClusterwisePLS",
    "ClusterwisePanel",
    "ClusterwiseRedundancy",
    "ClusterwiseRidge",
    "RegressionMixture",
    "TypologicalPLS",
]
