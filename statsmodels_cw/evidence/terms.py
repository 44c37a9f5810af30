"""Functions of the predictors, for a curved mean or an unequal variance."""

import numpy as np
from scipy.stats import rankdata

_MOST_PREDICTORS = 20  # that get more than a straight term
_KNOTS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])  # quantiles
_WAVES = np.arange(1, 9)
_LOOK_AHEAD = 3  # terms added in vain before the search stops


def standardised(columns: np.ndarray) -> np.ndarray:
    """Return the columns that vary, with mean zero and variance one."""
    centred = columns - columns.mean(axis=0)
    spread = centred.std(axis=0)
    varies = spread > 1e-12 * np.abs(columns).max(axis=0, initial=0.0)
    return centred[:, varies] / spread[varies]


def orthogonal(*blocks: np.ndarray) -> list[np.ndarray]:
    """Return a basis, of mean square one, for what each block adds to those before."""
    n = len(blocks[0])
    bases = [np.empty((n, 0))]
    for block in blocks:
        earlier = np.hstack(bases)
        block = block / (np.linalg.norm(block, axis=0) + 1e-300)
        block = block - earlier @ (earlier.T @ block) / n
        axes, sizes, _ = np.linalg.svd(block, full_matrices=False)
        bases.append(axes[:, sizes > 1e-9] * np.sqrt(n))
    return bases[1:]


def _continuous(x: np.ndarray) -> np.ndarray:
    """Return the first columns that have more than two values."""
    inner = np.any((x > x.min(axis=0)) & (x < x.max(axis=0)), axis=0)
    return x[:, inner][:, :_MOST_PREDICTORS]


def _distances(u: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    knots = np.quantile(u, quantiles, axis=0)
    return np.abs(u[:, None] - knots).reshape(len(u), -1)


def scale_terms(x: np.ndarray) -> np.ndarray:
    """Return the candidates for a log-linear scale, from standardised predictors.

    The logarithms of distances make fans, which open from an edge or the middle.
    """
    u = _continuous(x)
    fans = np.log(_distances(u, np.array([0.0, 0.25, 0.5, 0.75, 1.0])) + 0.25)
    middle = _distances(u, np.array([0.5]))
    return standardised(np.hstack([x, middle, middle**2, fans]))


def _mean_terms(x: np.ndarray) -> np.ndarray:
    u = _continuous(x)
    ranks = (rankdata(u, axis=0) - 0.5) / len(u)
    waves = np.cos(np.pi * ranks[..., None] * _WAVES).reshape(len(u), -1)
    edges = _distances(u, np.array([0.0, 1.0]))
    first = x[:, :_MOST_PREDICTORS]
    left, right = np.triu_indices(first.shape[1], 1)
    terms = [u**2, u**3, _distances(u, _KNOTS), waves, first[:, left] * first[:, right]]
    return standardised(np.hstack([*terms, np.log(edges + 0.02), np.sqrt(edges)]))


def smooth_terms(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Pick non-linear terms for the mean, forwards, as Friedman's (1991) MARS does.

    Each term that enters offers its products with the predictors. Return the columns,
    perhaps none, and the penalty for choosing each, besides BIC's own: twice the log
    of the number of candidates (Chen and Chen, 2008).
    """
    n, root = len(y), np.sqrt(weights / weights.mean())[:, None]
    x = standardised(x)
    [basis] = orthogonal(np.c_[np.ones(n), x] * root)
    basis /= np.sqrt(n)
    fitted = basis @ (basis.T @ (y[:, None] * root))
    errors = (y[:, None] * root - fitted)[:, 0]
    if x.shape[1] > 1:  # a curve along the regression's own direction
        x = np.hstack([standardised(fitted / root), x])
    terms = list(_mean_terms(x).T)
    choosing = 2 * np.log(max(len(terms), 1))
    pool = np.reshape(terms, (-1, n)) * root.T
    left = np.sum(pool**2, axis=1) - np.sum((pool @ basis) ** 2, axis=1)
    chosen: list[np.ndarray] = []
    scores = [0.0]
    while len(pool) and len(chosen) < np.argmin(scores) + _LOOK_AHEAD:
        gains = (pool @ errors) ** 2 / np.where(left > 1e-7 * n, left, np.inf)
        best, total = gains.argmax(), errors @ errors
        if not gains[best] > 0 or basis.shape[1] > n / 3:
            break
        chosen.append(terms[best])
        gain = -n * np.log(max(1 - gains[best] / total, 1e-12))
        scores.append(scores[-1] - gain + np.log(n) + choosing)
        axis = pool[best] - basis @ (pool[best] @ basis)
        axis /= np.linalg.norm(axis)
        basis, errors = np.c_[basis, axis], errors - axis * (axis @ errors)
        products = standardised(chosen[-1][:, None] * x[:, :_MOST_PREDICTORS]).T
        terms += list(products)
        products = products * root.T
        unexplained = np.sum(products**2, 1) - np.sum((products @ basis) ** 2, 1)
        left = np.r_[left - (pool @ axis) ** 2, unexplained]
        pool = np.vstack([pool, products])
    return np.reshape(chosen[: np.argmin(scores)], (-1, n)).T, float(choosing)
