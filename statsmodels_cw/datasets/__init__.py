"""The data of the course and of the paper."""

from .cigarettes import load_cigarettes
from .simulation import simulate

__all__ = ["load_cigarettes", "simulate"]
