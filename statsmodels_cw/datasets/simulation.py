"""The two simulated cases of Niang, Bougeard and Saporta's paper."""

from typing import NamedTuple

import numpy as np
import pandas as pd

_NOISE = 0.6  # its standard deviation


class _Case(NamedTuple):
    n_rows: int
    n_drawn: int
    repeats_last: bool
    centres: tuple[float, float]
    correlation: float


_CASES = {1: _Case(100, 6, True, (0, 8), 0.9), 2: _Case(50, 30, False, (1.5, 10), 0.7)}


def simulate(case: int = 1, errors: str = "normal", seed: int = 0) -> pd.DataFrame:
    """Draw one of the two cases of Niang, Bougeard and Saporta's simulation.

    The true cluster z of a row is its row number modulo 2. The predictors are
    normal with mean ``c[z]``, variance 1 and correlation ``rho``. The response is
    their sum in cluster 0 and minus their sum in cluster 1, plus noise of standard
    deviation 0.6.

    Parameters
    ----------
    case : {1, 2}
        Case 1 has 100 rows, six predictors and a copy of the sixth, c = (0, 8) and
        rho = 0.9. Case 2 has 50 rows, 30 predictors, c = (1.5, 10) and rho = 0.7.
    errors : {"normal", "uniform"}
        The distribution of the noise.
    seed : int
        The same seed gives the same data.

    Returns
    -------
    DataFrame
        The columns ``y``, ``x1``, ``x2``, ... and no others, so ``y ~ .`` works.

    Notes
    -----
    The paper gives neither c nor the size of the noise. They were chosen to match
    the errors that it reports with one and with two clusters.

    Examples
    --------
    >>> simulate(case=2).shape
    (50, 31)
    """
    if case not in _CASES:
        raise ValueError(f"case must be 1 or 2, not {case!r}.")
    if errors not in ("normal", "uniform"):
        raise ValueError(f"errors must be 'normal' or 'uniform', not {errors!r}.")
    n_rows, n_drawn, repeats_last, centres, rho = _CASES[case]
    rng = np.random.default_rng(seed)
    cluster = np.arange(n_rows) % 2
    shared = np.take(centres, cluster) + np.sqrt(rho) * rng.standard_normal(n_rows)
    x = shared[:, None] + np.sqrt(1 - rho) * rng.standard_normal((n_rows, n_drawn))
    if repeats_last:
        x = np.column_stack([x, x[:, -1]])
    if errors == "normal":
        noise = rng.standard_normal(n_rows)
    else:
        noise = np.sqrt(3) * rng.uniform(-1, 1, n_rows)
    y = (1 - 2 * cluster) * x.sum(axis=1) + _NOISE * noise
    return pd.DataFrame({"y": y} | {f"x{j}": values for j, values in enumerate(x.T, 1)})
