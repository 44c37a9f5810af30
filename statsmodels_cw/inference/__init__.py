"""Covariances and prediction intervals: they read a fit and never change it."""
