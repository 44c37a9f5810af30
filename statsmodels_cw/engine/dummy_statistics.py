"""Running sums for a factor with many levels, in time linear in their number.

No row has two of a factor's dummies, so their block of X'X is diagonal. Only that
diagonal and the border of the other columns are kept, and a fit eliminates the
dummies first, as the within transformation does.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array

from ..local import OLS, CrossProducts
from ..local.products import add_to_diagonal
from .sufficient_statistics import SufficientStatistics, make_statistics
from .working_matrix import WorkingMatrix

_FEWEST_DUMMIES = 24


def exclusive_columns(matrix: WorkingMatrix) -> np.ndarray | None:
    """Return columns of x of which no row has two, if they are many and most of x."""
    x = matrix.z[:, 1 : -matrix.n_responses]
    if x.shape[1] < _FEWEST_DUMMIES or np.mean(x[:100] == 0) < 0.4:
        return None
    filled = np.ascontiguousarray((x != 0).T)
    chosen, covered = np.zeros(len(filled), bool), np.zeros(len(x), bool)
    for j in np.argsort(filled.sum(axis=1), kind="stable"):
        if not (covered & filled[j]).any():
            chosen[j], covered = True, covered | filled[j]
    return chosen if chosen.sum() >= max(_FEWEST_DUMMIES, len(chosen) / 2) else None


@dataclass(frozen=True)
class BorderedProducts(CrossProducts):
    """Uncentred blocks of X'X. The constant is the first of the c other columns."""

    dummies: np.ndarray  # (p,) marks the L exclusive columns
    corner: np.ndarray  # (N, c, c)
    border: np.ndarray  # (N, L, c)
    diagonal: np.ndarray  # (N, L)
    intercept: bool

    def xx(self) -> np.ndarray:
        """Return X'X."""
        dummies, others = np.flatnonzero(self.dummies), np.flatnonzero(~self.dummies)
        xx = np.einsum("ni,nj->nij", self.x_mean * -self.weight[:, None], self.x_mean)
        xx[:, others[:, None], others] += self.corner[:, 1:, 1:]
        xx[:, dummies[:, None], others] += self.border[..., 1:]
        xx[:, others, dummies[:, None]] += self.border[..., 1:]
        xx[:, dummies, dummies] += self.diagonal
        return xx

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Return X'X v."""
        shift = -np.einsum("np,np->n", vectors, self.x_mean)
        on_dummies = vectors[:, self.dummies]
        on_others = np.column_stack([shift, vectors[:, ~self.dummies]])
        others = self.corner @ on_others[..., None]
        others = others[..., 0] + (on_dummies[:, None] @ self.border)[:, 0]
        dummies = (self.border @ on_others[..., None])[..., 0]
        return self._joined(others, dummies + self.diagonal * on_dummies)

    def squares(self) -> np.ndarray:
        """Return the diagonal of X'X."""
        squares = self._joined(np.einsum("nii->ni", self.corner), self.diagonal)
        return squares - self.weight[:, None] * self.x_mean**2

    def solve(self, diagonal: np.ndarray) -> np.ndarray:
        """Return the slopes, from the Schur complement of the dummies' block."""
        first = int(not self.intercept)
        added = np.insert(
            diagonal[..., ~self.dummies], 0, 1e-15 * self.weight.max(), -1
        )
        corner = add_to_diagonal(self.corner, added)[:, first:, first:]
        border = self.border[..., first:]
        pivots = (self.diagonal + diagonal[..., self.dummies])[..., None]
        # The responses are centred, so they are orthogonal to the constant.
        with_others = np.insert(self.xy[:, ~self.dummies], 0, 0.0, axis=1)[:, first:]
        means = self.xy[:, self.dummies] / pivots
        across = border.swapaxes(1, 2)
        others = np.linalg.solve(
            corner - across @ (border / pivots), with_others - across @ means
        )
        dummies = means - border @ others / pivots
        return self._joined(others, dummies, 1 - first)

    def _joined(
        self, others: np.ndarray, dummies: np.ndarray, skip: int = 1
    ) -> np.ndarray:
        """Return values by column of x, without the constant's."""
        joined = np.empty((len(others), len(self.dummies), *others.shape[2:]))
        joined[:, ~self.dummies], joined[:, self.dummies] = others[:, skip:], dummies
        return joined


class DummyStatistics(SufficientStatistics):
    """A slot holds the other columns' sums, above a row of sums for each dummy."""

    def __init__(
        self, matrix: WorkingMatrix, weights: np.ndarray, dummies: np.ndarray
    ) -> None:
        super().__init__(matrix, weights)
        self._dummies = dummies
        marked = np.r_[False, dummies, np.zeros(self.q, bool)]
        others, sparse = matrix.z[:, ~marked], matrix.z[:, marked]
        dense = replace(matrix, z=others, local=OLS())
        self._others = make_statistics(dense, weights)
        self._level = np.argmax(sparse != 0, axis=1)
        self._value = sparse.sum(axis=1, dtype=float)[:, None]
        self._terms = np.hstack([others, self._value]) * self._value
        self._shape = (others.shape[1] + sparse.shape[1], others.shape[1] + 1)

    @property
    def slot_size(self) -> int:
        """The numbers held for each slot."""
        return self._shape[0] * self._shape[1]

    def of_rows(
        self,
        slots: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        n_slots: int,
        y: np.ndarray | None = None,
    ) -> np.ndarray:
        """Sum the given rows into slots."""
        others = self._others.of_rows(slots, rows, weights, n_slots, y)
        return self._stacked(others, slots, rows, weights, y)

    def of_weights(
        self, weights: np.ndarray, y: np.ndarray | None = None
    ) -> np.ndarray:
        """Sum all rows into each slot."""
        places = np.flatnonzero(weights)
        slots, rows = np.divmod(places, len(self.z))
        own_y = None if y is None else y[slots // weights.shape[1], rows]
        others = self._others.of_weights(weights, y)
        return self._stacked(others, slots[:, None], rows, weights.take(places), own_y)

    def _stacked(
        self,
        others: np.ndarray,
        slots: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        y: np.ndarray | None,
    ) -> np.ndarray:
        count, width = others.shape[:2]
        terms, sources = self._terms, rows
        if y is not None:
            terms, sources = terms[rows], np.arange(len(rows))
            terms[:, -1 - self.q : -1] = y * self._value[rows]
        cells = slots * self._shape[0] + width + self._level[rows, None]
        places = (cells.ravel(), sources.repeat(slots.shape[1]))
        spread = coo_array(
            (weights.ravel(), places), (count * self._shape[0], len(terms))
        )
        sums = (spread @ terms).reshape(count, *self._shape)
        sums[:, :width, :width] = others
        return sums

    def products(self, sums: np.ndarray) -> CrossProducts:
        """Return the centred cross-products of the slots."""
        width, q, dummies = sums.shape[2] - 1, self.q, self._dummies
        corner, border = sums[:, :width, :width], sums[:, width:, :width]
        dense = self._others.products(corner)
        centre = np.empty((len(sums), len(dummies)))
        centre[:, ~dummies] = dense.centre
        centre[:, dummies] = border[..., 0] / dense.weight[:, None]
        xy = np.empty((*centre.shape, q))
        xy[:, ~dummies] = dense.xy
        xy[:, dummies] = border[..., -q:] - border[..., :1] * dense.y_mean[:, None]
        means = (centre, centre * self.intercept, dense.y_mean)
        blocks = (corner[:, :-q, :-q], border[..., :-q], sums[:, width:, -1])
        return BorderedProducts(
            dense.weight,
            *means,
            xy,
            dense.yy,
            self.noise,
            dummies,
            *blocks,
            self.intercept,
        )
