"""Predictors that sample a curve."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from .data import Data

_DEGREE = 3


@dataclass(frozen=True)
class Curve:
    """The sampling points, and how to integrate over them."""

    grid: np.ndarray
    quadrature: np.ndarray  # the trapezoidal rule
    # Columns that the slopes must combine for the coefficient function to be a spline.
    span: np.ndarray | None


def make_curve(data: Data, grid: Any, n_basis: int | None) -> Curve:
    """Check the grid against the predictors."""
    count = len(data.column_names) - (data.constant is not None)
    try:
        points = np.array(grid, float)
    except (TypeError, ValueError):
        raise ValueError(
            "grid must hold numbers: the wavelength or time of each predictor."
        ) from None
    if points.shape != (count,) or count < 2:
        raise ValueError(
            f"grid has {points.size} points, but there are {count} predictors. Give "
            "one point for each, two at least, and no predictors besides the curve."
        )
    steps = np.diff(points)
    wrong = np.flatnonzero(~((steps > 0) & np.isfinite(steps)))
    if len(wrong):
        raise ValueError(
            f"grid must be finite and increasing, but {points[wrong[0] + 1]:g} follows "
            f"{points[wrong[0]]:g}. Sort the grid and the predictors together."
        )
    quadrature = (np.r_[0, steps] + np.r_[steps, 0]) / 2
    if n_basis is None:
        return Curve(points, quadrature, None)
    if not isinstance(n_basis, Integral) or not _DEGREE < n_basis <= count:
        raise ValueError(
            f"n_basis={n_basis!r} must be an integer from {_DEGREE + 1} to {count}, "
            "the number of grid points."
        )
    from scipy.interpolate import BSpline

    breaks = np.linspace(points[0], points[-1], n_basis - _DEGREE + 1)
    splines = BSpline.design_matrix(points, np.pad(breaks, _DEGREE, "edge"), _DEGREE)
    return Curve(points, quadrature, splines.toarray() * quadrature[:, None])
