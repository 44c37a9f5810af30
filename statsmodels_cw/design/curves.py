"""Predictors that sample a curve."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from .data import Data

_DEGREE = 3
_POINT = re.compile(r"[^\d\[]*?(-?\d+\.?\d*)\D*")  # as in "400", "nm400" or "400.5 cm"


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
    steps = np.diff(points) * (-1 if points[-1] < points[0] else 1)
    wrong = np.flatnonzero(~((steps > 0) & np.isfinite(steps)))
    if len(wrong):
        raise ValueError(
            f"grid must be finite, and increasing or decreasing, but "
            f"{points[wrong[0] + 1]:g} follows {points[wrong[0]]:g}. Sort the grid and "
            "the predictors together."
        )
    _refuse_other_order(data, points)
    quadrature = (np.r_[0, steps] + np.r_[steps, 0]) / 2
    if n_basis is None:
        return Curve(points, quadrature, None)
    if not isinstance(n_basis, Integral) or not _DEGREE < n_basis <= count:
        raise ValueError(
            f"n_basis={n_basis!r} must be an integer from {_DEGREE + 1} to {count}, "
            "the number of grid points."
        )
    from scipy.interpolate import BSpline

    breaks = np.linspace(points.min(), points.max(), n_basis - _DEGREE + 1)
    splines = BSpline.design_matrix(points, np.pad(breaks, _DEGREE, "edge"), _DEGREE)
    return Curve(points, quadrature, splines.toarray() * quadrature[:, None])


def _refuse_other_order(data: Data, points: np.ndarray) -> None:
    """Raise if the columns' names are points, in another order than `points`."""
    names = [name for j, name in enumerate(data.column_names) if j != data.constant]
    found = [match[1] for name in names if (match := _POINT.fullmatch(name))]
    if not data.encoder.predictors.named or len(found) < len(names):
        return
    own = np.array(found, float)
    reordered = np.allclose(np.sort(own), np.sort(points)) and not np.allclose(
        own, points
    )
    mirrored = (np.diff(own) < 0).all() and points[0] < points[-1]
    # Wavenumbers fall as wavelengths rise.
    if reordered or (
        mirrored and not np.allclose(own * points, own[0] * points[0], 1e-3)
    ):
        raise ValueError(
            f"The columns run from {names[0]!r} to {names[-1]!r}, but grid runs from "
            f"{points[0]:g} to {points[-1]:g}, in another order. Give each column's "
            "own point, in the columns' order."
        )
