"""A panel's columns as the M-step sees them, and the way back to the user's units."""

import numpy as np
from scipy.linalg import solve_triangular

from ...runtime.memory import require_memory
from ..exact import triangular_factor
from ..sample import Sample
from .effects import Effects, Grid, times
from .moments import Moments, Solution

_RIDGE = 1e-6  # of a column's length; what rounding leaves of a redundant one stays nil


class Columns:
    """The predictors and the response, net of the effects that no partition changes.

    They are made orthonormal in the order: own, shared, response. That changes no
    fit, keeps cross-products accurate, and lets a coefficient that a cluster cannot
    identify rest at its pooled value.
    """

    def __init__(
        self, sample: Sample, effects: Effects, intercept: bool, shared: tuple[int, ...]
    ) -> None:
        n, p = sample.x.shape
        self.effects, self.grid = effects, Grid(sample, effects)
        require_memory(
            8.0 * (6 * n * (p + 2) + self.grid.n_entities * p**2),
            f"Fitting a panel of {n:,} rows by {p:,} predictors",
            "Use fewer rows or predictors.",
        )
        # Common time effects sum to zero, so they need a constant beside them.
        constant = not effects.absorb_intercept and (intercept or effects.time)
        terms = np.arange(not constant, p + 1)
        own = ~np.isin(terms, [*shared, *[0] * (not intercept)])
        # Where each column stands among the intercept, the slopes and the response.
        self.places = np.r_[terms[own], terms[~own], p + 1]
        n_own = int(own.sum())

        given = np.column_stack([np.ones(n), sample.x, sample.y])
        self.totals = self.grid.by_entity(given)
        values = self.grid.within(given[:, self.places])
        lengths = self.grid.lengths(values)
        self.pooled_effects = self.grid.time_effects(values)
        if not effects.by_cluster:  # these differ with the slopes of the clusters
            self.pooled_effects[:n_own] = 0.0
        values = self.grid.less(values, self.pooled_effects) / lengths
        weighted = values * np.sqrt(self.grid.weights)[:, None]
        factor = triangular_factor(weighted, _RIDGE * np.eye(len(lengths)))
        inverse = solve_triangular(factor, np.eye(len(lengths)))
        self.values = values @ inverse
        self.lengths, self.factor, self.inverse = lengths, factor, inverse
        self.y_unit = factor[-1, -1] * lengths[-1]
        self.ssr_unit = self.y_unit**2 * sample.w.mean()
        self.moments = Moments.of(self.grid, self.values, n_own)

    def moments_of(self, responses: np.ndarray) -> np.ndarray:
        """Return tables (V, N, .) like `moments.y`, for other responses (n, V)."""
        grid, count = self.grid, responses.shape[1]
        others = [*self.values.T[:-1, :, None], responses]
        products = np.dstack([grid.by_entity(responses * other) for other in others])
        by_period = np.zeros((grid.n_entities, count, grid.n_periods))
        if self.effects.time:
            by_period[grid.entities, :, grid.periods] = (
                responses * grid.weights[:, None]
            )
        return np.dstack([products, by_period]).swapaxes(0, 1).copy()

    def in_user_units(self, forms: np.ndarray) -> np.ndarray:
        """Return forms (..., c) as intercepts and slopes, (..., 1 + p)."""
        found = np.zeros((*forms.shape[:-1], self.totals.shape[1]))
        found[..., self.places] = forms @ self.inverse.T * (-self.y_unit / self.lengths)
        return found[..., :-1]

    def with_levels(
        self, coefficients: np.ndarray, memberships: np.ndarray
    ) -> np.ndarray:
        """Give clusters (B, K, 1 + p) their mean effect as intercept, if absorbed."""
        if not self.effects.absorb_intercept:
            return coefficients
        totals = times(memberships, self.totals)
        left = totals[..., -1] - np.sum(totals[..., 1:-1] * coefficients[..., 1:], -1)
        return np.dstack([left / totals[..., 0], coefficients[..., 1:]])

    def paths(
        self, solution: Solution, coefficients: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return the time effects (B, K, T) that go with any coefficients.

        They have mean zero under the clusters' `weights` by period, (B, K, T).
        """
        ones = np.ones((*coefficients.shape[:2], 1))
        given = np.dstack([-coefficients, ones])[..., self.places]
        forms = given * self.lengths @ self.factor.T
        paths = self.moments.paths(solution._replace(forms=forms))
        pooled = given @ self.pooled_effects
        paths += pooled
        if not self.effects.by_cluster:
            weights = weights.sum(axis=1, keepdims=True)
        if not self.effects.time:
            return paths
        return (
            paths
            - np.sum(paths * weights, 2, keepdims=True) / weights.sum(2)[..., None]
        )
