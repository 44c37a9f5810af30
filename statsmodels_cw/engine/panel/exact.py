"""The within estimator: what it identifies, and how each row bears on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...runtime.memory import require_memory
from .columns import Columns
from .moments import NEGLIGIBLE, Solution


class Solved(NamedTuple):
    """Least squares for B sets of memberships."""

    solution: Solution
    coefficients: np.ndarray  # (B, K, 1 + p); an absorbed intercept is zero
    axes: np.ndarray  # (B, m, m) the joint design's principal axes, as columns
    squares: np.ndarray  # (B, m) its sum of squares on each; infinite if it has none


def solve(columns: Columns, memberships: np.ndarray) -> Solved:
    """Fit memberships (B, K, N), leaving alone what they cannot identify."""
    moments = columns.moments
    solution = moments.solve(moments.sums(memberships))
    squares, axes = np.linalg.eigh(solution.gram[:, :-1, :-1])
    squares[squares <= NEGLIGIBLE] = np.inf
    along = np.einsum("bia,bi->ba", axes, solution.gram[:, :-1, -1]) / squares
    form = np.column_stack([-np.einsum("bia,ba->bi", axes, along), np.ones(len(axes))])
    forms = np.einsum("kcm,bm->bkc", moments.selection(memberships.shape[1]), form)
    solution = solution._replace(forms=forms)
    return Solved(solution, columns.in_user_units(forms), axes, squares)


@dataclass(frozen=True)
class Within:
    """Least squares on one partition, with the effects absorbed."""

    columns: Columns
    memberships: np.ndarray  # (K, N) zeros and ones

    @cached_property
    def solved(self) -> Solved:
        """The fit, as a batch of one."""
        return solve(self.columns, self.memberships[None])

    @cached_property
    def _axes(self) -> np.ndarray:
        """The principal axes as each cluster's forms, (K, m, c)."""
        selection = self.columns.moments.selection(len(self.memberships))
        return np.swapaxes(selection[..., :-1] @ self.solved.axes[0], 1, 2)

    @cached_property
    def root(self) -> np.ndarray:
        """F (K, 1 + p, m): F F' is the inverse of X'WX, for weights of mean one."""
        moves = self.columns.in_user_units(self._axes) / -self.columns.y_unit
        return moves.swapaxes(1, 2) / np.sqrt(self.solved.squares[0])

    @property
    def rank(self) -> int:
        """The number of free coefficients."""
        return int(np.isfinite(self.solved.squares).sum())

    @cached_property
    def estimable(self) -> np.ndarray:
        """Whether the rows determine each intercept and slope, (K, 1 + p)."""
        columns = self.columns
        moves = columns.in_user_units(self._axes) / columns.y_unit
        if columns.effects.absorb_intercept:
            totals = self.memberships @ columns.totals[:, :-1]
            moves[..., 0] = np.einsum("kmj,kj->km", moves, totals)
        free = np.abs(moves[:, np.isinf(self.solved.squares[0])]).sum(axis=1)
        return free <= 1e-6 * np.abs(moves).sum(axis=1)

    @property
    def slack(self) -> np.ndarray:
        """A change (K, 1 + p) of all the coefficients that the rows leave open."""
        free = self._axes[:, np.isinf(self.solved.squares[0])]
        mixed = np.sqrt(np.arange(free.shape[1]) + 1.0) @ free
        return self.columns.in_user_units(mixed) / self.columns.factor[-1, -1]

    def _net_of_effects(self, forms: np.ndarray) -> np.ndarray:
        """Return (n, m): each cluster's forms (K, m, c) on its rows, less effects."""
        columns, grid = self.columns, self.columns.grid
        n, width = len(grid.entities), forms.shape[1]
        what = f"The covariance of {width:,} coefficients on {n:,} rows"
        require_memory(32.0 * n * width, what, "Use fewer clusters or terms.")
        labels = self.memberships.argmax(axis=0)[grid.entities]
        found = np.empty((n, width))
        for k, own in enumerate(forms):
            found[labels == k] = columns.values[labels == k] @ own.T
        if not columns.effects.time:
            return found
        paths = forms @ self.solved.solution.time_effects[0]
        if not columns.effects.by_cluster:
            paths[:] = paths.sum(axis=0)
        return found - grid.within(paths[labels, :, grid.periods])

    def design(self) -> np.ndarray:
        """Return the joint design net of the effects, orthonormal in the weights."""
        return self._net_of_effects(self._axes / np.sqrt(self.solved.squares.T))

    def residuals(self) -> np.ndarray:
        """Return the residuals, in the response's units."""
        forms = self.solved.solution.forms.swapaxes(0, 1)
        return self._net_of_effects(forms)[:, 0] * self.columns.y_unit

    def influence(self) -> np.ndarray:
        """Return L (n, K, 1 + p): the coefficients are the sum of L times y."""
        weighted = self.design() * self.columns.grid.weights[:, None]
        return np.tensordot(weighted, self.root, (1, 2))
