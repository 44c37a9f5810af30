"""Running sums of a batch of regressions, updated for the rows that move."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csc_array

from ..local import CrossProducts, DenseProducts, RowProducts
from ..runtime.memory import chunks
from .working_matrix import WorkingMatrix

_NOISE = 1e-11  # share of a column's sum of squares that running sums cannot resolve
_TABLE_WIDTH, _TABLE_SIZE = 36, 2**22
_MATRIX_FREE_WIDTH = 28


def pair_table(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's products of two columns, and where each pair (d, d) stands."""
    first, second = np.nonzero(np.tri(z.shape[1]))
    places = np.empty((z.shape[1], z.shape[1]), np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return z.take(first, axis=1) * z.take(second, axis=1), places


class SufficientStatistics(ABC):
    """Turns weighted rows into sums, one *slot* for each regression.

    Where a batch has responses of its own, they stand in for the columns of z.
    """

    def __init__(self, matrix: WorkingMatrix, weights: np.ndarray) -> None:
        self.z, self.q = matrix.z, matrix.n_responses
        self.intercept = matrix.intercept
        x = matrix.z[:, 1 : -self.q]
        self.noise = _NOISE * np.einsum("i,ij,ij->j", weights, x, x) + 1e-300
        self._empty = _NOISE * weights.sum()  # an emptied slot keeps some rounding

    @property
    def slot_size(self) -> int:
        """The numbers held for each slot."""
        return self.z.shape[1] ** 2

    @abstractmethod
    def of_rows(
        self,
        slots: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        n_slots: int,
        y: np.ndarray | None = None,
    ) -> np.ndarray:
        """Sum E rows into slots. `slots` and `weights` are (E, uses of a row)."""

    @abstractmethod
    def of_weights(
        self, weights: np.ndarray, y: np.ndarray | None = None
    ) -> np.ndarray:
        """Sum all rows into each slot; `weights` is (B, K, n) and `y` (B, n, q)."""

    def products(self, sums: np.ndarray) -> CrossProducts:
        """Return the centred cross-products of the slots."""
        q = self.q
        weight = np.maximum(sums[:, 0, 0], self._empty)
        centre = sums[:, 0, 1:] / weight[:, None]
        mean = centre if self.intercept else np.zeros_like(centre)
        centred = sums[:, 1:, 1:] - np.einsum("ni,nj->nij", sums[:, 0, 1:], mean)
        yy = np.einsum("nii->n", centred[:, -q:, -q:])
        xx, xy = centred[:, :-q, :-q], centred[:, :-q, -q:]
        # A move can empty a cluster, and a local model should still be able to solve.
        np.einsum("nii->ni", xx)[...] += self.noise / 100
        means = (centre[:, :-q], mean[:, :-q], mean[:, -q:])
        return DenseProducts(weight, *means, xy, yy, self.noise, xx)


class DirectStatistics(SufficientStatistics):
    """One matrix product for each slot: for many rows or many columns."""

    def of_rows(
        self,
        slots: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        n_slots: int,
        y: np.ndarray | None = None,
    ) -> np.ndarray:
        """Sum the given rows into slots."""
        flat = slots.ravel().astype(np.min_scalar_type(n_slots))  # for a radix sort
        ends = np.bincount(flat, minlength=n_slots).cumsum()
        sums = []
        for uses in np.split(np.argsort(flat, kind="stable"), ends[:-1]):
            events = uses // slots.shape[1]
            own_y = None if y is None else y[events]
            sums.append(self._sum(rows[events], weights.take(uses), own_y))
        return np.stack(sums)

    def of_weights(
        self, weights: np.ndarray, y: np.ndarray | None = None
    ) -> np.ndarray:
        """Sum all rows into each slot."""
        sums = []
        for member, cluster in np.ndindex(weights.shape[:2]):
            rows = np.flatnonzero(weights[member, cluster])
            own_y = None if y is None else y[member, rows]
            sums.append(self._sum(rows, weights[member, cluster, rows], own_y))
        return np.stack(sums)

    def _sum(
        self, rows: np.ndarray, weights: np.ndarray, y: np.ndarray | None
    ) -> np.ndarray:
        width = self.z.shape[1]
        total = np.zeros((width, width))
        for run in chunks(len(rows), width, max(2**15, 256 * width)):
            z = self.z.take(rows[run], axis=0).astype(float)
            if y is not None:
                z[:, -self.q :] = y[run]
            total += (z.T * weights[run]) @ z
        return total


class TabulatedStatistics(SufficientStatistics):
    """Each row's products stand in a table, so one product serves the whole batch."""

    def __init__(self, matrix: WorkingMatrix, weights: np.ndarray) -> None:
        super().__init__(matrix, weights)
        self._z = matrix.z.astype(float)
        self._table, self._places = pair_table(self._z)

    def of_rows(
        self,
        slots: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        n_slots: int,
        y: np.ndarray | None = None,
    ) -> np.ndarray:
        """Sum the given rows into slots."""
        uses = slots.shape[1]
        places = (slots.ravel(), rows.repeat(uses))
        spread = coo_array((weights.ravel(), places), shape=(n_slots, len(self.z)))
        sums = (spread @ self._table).take(self._places, axis=1)
        if y is not None:
            starts = np.arange(0, slots.size + 1, uses)
            by_event = csc_array((spread.data, places[0], starts), (n_slots, len(rows)))
            z = self._z.take(rows, axis=0)
            z[:, -self.q :] = y
            for j in range(-self.q, 0):
                sums[:, j] = sums[:, :, j] = by_event @ (z * z[:, j, None])
        return sums

    def of_weights(
        self, weights: np.ndarray, y: np.ndarray | None = None
    ) -> np.ndarray:
        """Sum all rows into each slot."""
        n, q = len(self.z), self.q
        sums = (weights.reshape(-1, n) @ self._table).take(self._places, axis=1)
        if y is not None:
            for j in range(-q, 0):
                weighted = weights * y[:, None, :, j].astype(float)
                with_x = weighted.reshape(-1, n) @ self._z[:, :-q]
                with_y = (weighted @ y).reshape(-1, q)
                sums[:, j] = sums[:, :, j] = np.hstack([with_x, with_y])
        return sums

    def quadratic(self, forms: np.ndarray) -> np.ndarray:
        """Return z'Fz for every row, (N, n), for symmetric forms (N, d, d)."""
        lower = np.tri(forms.shape[1], dtype=bool)
        packed = forms[:, lower] * np.bincount(self._places.ravel())
        return packed @ self._table.T


class RowStatistics(SufficientStatistics):
    """Keeps each slot's row weights, for models that never need X'X itself."""

    @property
    def slot_size(self) -> int:
        """The numbers held for each slot."""
        return len(self.z) * (2 + self.q)

    @cached_property
    def _x(self) -> np.ndarray:
        return self.z[:, 1 : -self.q].astype(float)

    def _terms(self, y: np.ndarray) -> np.ndarray:
        """Return (1, y, y'y) for each row."""
        y = y.astype(float)
        squares = np.sum(y**2, axis=-1, keepdims=True)
        return np.concatenate([np.ones_like(squares), y, squares], axis=-1)

    def of_rows(
        self,
        slots: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        n_slots: int,
        y: np.ndarray | None = None,
    ) -> np.ndarray:
        """Place the given rows in slots."""
        terms = self._terms(self.z[rows, -self.q :] if y is None else y)
        sums = np.zeros((n_slots, 2 + self.q, len(self.z)))
        sums[slots, :, rows[:, None]] = weights[..., None] * terms[:, None]
        return sums

    def of_weights(
        self, weights: np.ndarray, y: np.ndarray | None = None
    ) -> np.ndarray:
        """Place all rows in each slot."""
        terms = self._terms(self.z[None, :, -self.q :] if y is None else y)
        sums = weights[:, :, None] * terms.swapaxes(1, 2)[:, None]
        return sums.reshape(-1, *sums.shape[2:])

    def products(self, sums: np.ndarray) -> CrossProducts:
        """Return the centred cross-products of the slots."""
        totals = sums.sum(axis=2)
        weight = np.maximum(totals[:, 0], 1e-100)
        with_x = sums[:, :-1].reshape(-1, len(self.z)) @ self._x
        with_x = with_x.reshape(len(sums), 1 + self.q, -1).swapaxes(1, 2)
        x_mean = with_x[..., 0] / weight[:, None]
        y_mean = totals[:, 1:-1] / weight[:, None]
        xy = with_x[..., 1:] - with_x[..., :1] * y_mean[:, None]
        yy = totals[:, -1] - weight * np.sum(y_mean**2, axis=1)
        return RowProducts(
            weight, x_mean, x_mean, y_mean, xy, yy, self.noise, self._x, sums[:, 0]
        )


def make_statistics(matrix: WorkingMatrix, weights: np.ndarray) -> SufficientStatistics:
    """Return the cheapest way to keep the sums for a matrix of this shape."""
    n, width = matrix.z.shape
    if matrix.local.matrix_free and width > _MATRIX_FREE_WIDTH and n < 20 * width:
        return RowStatistics(matrix, weights)
    if width <= _TABLE_WIDTH and n * width**2 <= 2 * _TABLE_SIZE:
        return TabulatedStatistics(matrix, weights)
    return DirectStatistics(matrix, weights)
