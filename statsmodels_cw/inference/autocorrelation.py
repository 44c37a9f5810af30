"""Long-run variances that hold in short, persistent series."""

import numpy as np
from scipy import fft
from scipy.linalg import solve_banded

from ..engine.scaling import reciprocal


def first_autocorrelation(series: np.ndarray) -> np.ndarray:
    """Return each column's autocorrelation at lag one, about zero."""
    squares = np.sum(series**2, axis=0)
    return np.sum(series[1:] * series[:-1], axis=0) * reciprocal(squares)


def persistence(residuals: np.ndarray, design: np.ndarray) -> float:
    """Return the errors' AR(1) coefficient, from the residuals (T,) of a design (T, r).

    Fitting takes the slow movements out of the residuals, the more so the slower the
    predictors are. Their autocorrelation is corrected for that, to first order.
    """
    length, slow = len(residuals), first_autocorrelation(design).sum()
    # Solves found = rho - (slow * (1 + rho) + 3 * rho) / length.
    found = float(first_autocorrelation(residuals))
    rho = (length * found + slow) / max(length - slow - 3, 1)
    return float(np.clip(rho, 0, 1 - 1 / length))


def persistence_df(rho: float, length: int) -> float:
    """Return the degrees of freedom that an estimated `rho` leaves a long-run variance.

    By the delta method for 1 / (1 - rho)^2, times rho: a filter that is near the
    identity cannot do harm.
    """
    return length * (1 - rho) / max(2 * rho * (1 + rho), 1e-12)


def prewhitened(design: np.ndarray, residuals: np.ndarray, rho: float) -> np.ndarray:
    """Return scores (T, r) with the same sum, uncorrelated if the errors are AR(1).

    The sum of x_t e_t is the sum of the innovations e_t - rho e_(t-1), each times
    the discounted sum of the x's from then on.
    """
    innovations = residuals - rho * np.r_[0.0, residuals[:-1]]
    bands = np.array([[-rho], [1.0]]).repeat(len(design), axis=1)
    return solve_banded((0, 1), bands, design) * innovations[:, None]


def cosine_series(scores: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the variance of the sum of scores (T, P), and its degrees of freedom.

    It is the mean square of their slowest cosine waves, 0.4 T^(2/3) of them (Lazarus,
    Lewis, Stock and Watson, 2018). Persistent scores get fewer: only frequencies at
    which the spectrum of their AR(1) is within a quarter of its peak.
    """
    length = len(scores)
    rho = np.clip(first_autocorrelation(scores).max(initial=0.0), 1e-6, 1)
    flat = length * (1 - rho) / np.sqrt(rho) / (2 * np.pi)
    count = max(1, int(min(0.4 * length ** (2 / 3), max(flat, 2))))
    waves = fft.dct(scores, axis=0, norm="ortho")[1 : count + 1]
    return waves.T @ waves * length / count, count
