"""The former name of the plot methods."""

from .plots import Plots as Pictures

__all__ = ["Pictures"]
