"""Simulated annealing on Späth's exchange rule, for least squares on few rows.

With few rows for its coefficients, a cluster bends towards each of its rows, and the
plain loop stops almost at once. A row with residual e and leverage h really costs a
cluster e**2 / (1 - h) if it is inside, and e**2 / (1 + h) if not. Here every row
draws its cluster by these costs, at a falling temperature.
"""

import numpy as np

from ..partitioning import smallest
from ..problem import Problem
from ..sufficient_statistics import pair_table

# In mean squared residuals: at 2, rows are drawn by their normal likelihoods.
_TEMPERATURES = np.r_[np.geomspace(2.4, 0.7, 16), 0, 0]
_LAST_MOVERS = 0.6  # at zero temperature, rows that all moved at once would swap back
_ROWS_PER_COEFFICIENT = 10
_MOST_ROWS, _MOST_COLUMNS = 2_000, 40
_ROUNDING = 1e-9


def suits_annealing(problem: Problem) -> bool:
    """Return whether the costs are exact, cheap, and far from the plain residuals."""
    matrix, count, n = problem.matrix, problem.n_clusters, problem.n_rows
    least_squares = matrix.local.affine_invariant and problem.objective.residual_only
    by_row = problem.unit_of_row is None and matrix.shared is None
    # The sweeps ignore the least cluster size, so it must seldom bind.
    roomy = problem.min_size <= min(matrix.min_rows(0), n / (2 * count))
    few = n <= min(_MOST_ROWS, _ROWS_PER_COEFFICIENT * count * (matrix.rank + 1))
    return (
        least_squares and by_row and roomy and few and 0 < matrix.rank <= _MOST_COLUMNS
    )


class Annealing:
    """Cools a batch of partitions of one problem."""

    def __init__(self, problem: Problem) -> None:
        matrix, q = problem.matrix, problem.matrix.n_responses
        z = matrix.z * np.sqrt(problem.weights)[:, None]
        # On orthonormal columns, single precision is enough for the leverages.
        x = np.linalg.svd(z[:, (not matrix.intercept) : -q], full_matrices=False)[0]
        x = x[:, : matrix.rank + matrix.intercept]
        self._problem = problem
        self._table, self._places = pair_table(x)
        self._moments = (z[:, -q:, None] * x[:, None]).reshape(len(x), -1)
        times = np.bincount(self._places.ravel())
        self._quadratic = (self._table * times).T.astype(np.float32)
        self._x, self._y = x.T.astype(np.float32), z[:, -q:].T.astype(np.float32)

    def __call__(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the labels after one sweep at each temperature."""
        size = labels.size * self._problem.n_clusters
        # The least of costs plus Gumbel noise is a draw from their softmax. One stock
        # of it serves all the sweeps; the shift keeps the sums positive.
        gumbel = np.log(rng.standard_exponential(2 * size, np.float32) + 1e-8) + 20
        heat = rng.uniform(0.4, 1.2, len(labels)).astype(np.float32)
        for temperature in _TEMPERATURES:
            costs, mean_square = self._costs(labels)
            noise = gumbel[rng.integers(size) :][:size].reshape(costs.shape)
            costs += noise * (float(temperature) * heat * mean_square)[:, None, None]
            drawn = smallest(costs).astype(labels.dtype)
            if not temperature:
                drawn = np.where(rng.random(labels.shape) < _LAST_MOVERS, drawn, labels)
            labels = drawn
        return labels

    def _costs(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's cost to each cluster (B, K, n), and the mean squares."""
        inside = self._problem.indicators(labels)
        width, n = self._x.shape
        shares = inside.reshape(-1, n).astype(float)
        gram = (shares @ self._table).take(self._places, axis=1)
        inverse = np.linalg.inv(gram + _ROUNDING * np.eye(width))
        coef = (shares @ self._moments).reshape(len(shares), -1, width) @ inverse
        fitted = coef.reshape(-1, width).astype(np.float32) @ self._x
        errors = fitted.reshape(*inside.shape[:2], -1, n) - self._y
        squares = np.einsum("bkqn,bkqn->bkn", errors, errors)
        signs = inside.astype(np.float32)
        mean_square = np.einsum("bkn,bkn->b", squares, signs) / n
        packed = inverse[:, np.tri(width, dtype=bool)].astype(np.float32)
        factors = (packed @ self._quadratic).reshape(inside.shape)
        factors *= 1 - 2 * signs
        factors += 1
        squares /= np.maximum(factors, 1e-6, out=factors)
        return squares, mean_square
