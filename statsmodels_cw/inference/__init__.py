"""Covariances and prediction intervals: they read a fit and never change it."""

from . import mixture, partition  # noqa: F401  Each registers its kind of fit.
