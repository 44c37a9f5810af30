"""A partition's coefficients, with or without the half-panel jackknife."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..sample import Sample
from ..scaling import reciprocal
from .columns import Columns
from .effects import times
from .exact import Within, solve
from .sample import places_in_time


class Half(NamedTuple):
    """The earlier or the later rows of every entity."""

    rows: np.ndarray
    entities: np.ndarray
    within: Within


def split_in_time(sample: Sample) -> list[np.ndarray]:
    """Return each entity's earlier and later rows; an odd one goes with the later."""
    places, lengths = places_in_time(sample)
    earlier = places < lengths // 2
    return [np.flatnonzero(half) for half in (earlier, ~earlier) if half.any()]


class Estimator:
    """The within estimator b, or its correction ``2 b - (b1 + b2) / 2``.

    b1 and b2 come from the two halves of each entity's time, whose bias of order
    1 / T is twice that of b (Dhaene and Jochmans, 2015). A coefficient that a half
    cannot identify is fitted again, given the corrected others.
    """

    def __init__(self, columns: Columns, memberships: np.ndarray) -> None:
        self.within = Within(columns, memberships)
        self.halves: list[Half] = []
        self.corrected = np.zeros_like(self.within.estimable)

    def correct(self, sample: Sample, columns_of: Callable[[Sample], Columns]) -> None:
        """Use the jackknife from now on, if the halves identify any slope."""
        halves, corrected = [], self.within.estimable.copy()
        for rows in split_in_time(sample):
            entities = np.unique(self.within.columns.grid.entities[rows])
            memberships = self.within.memberships[:, entities]
            half = Within(columns_of(sample.take(rows)), memberships)
            halves.append(Half(rows, entities, half))
            corrected &= half.estimable
        corrected[:, 0] = False
        if len(halves) == 2 and corrected.any():
            self.halves, self.corrected = halves, corrected

    def _spread(self, changes: np.ndarray) -> np.ndarray:
        """Extend changes (..., K, 1 + p) of the corrected coefficients to all."""
        root = self.within.root
        unit = reciprocal(np.abs(root[self.corrected]).max(axis=1))
        inverse = np.linalg.pinv(root[self.corrected] * unit[:, None], 1e-12) * unit
        return np.tensordot(changes[..., self.corrected], root @ inverse, (-1, -1))

    def equations(
        self, memberships: np.ndarray, shift: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return coefficients (B, K, 1 + p) plus `shift`; time effects (B, K, T)."""
        columns = self.within.columns
        solution, coefficients, *_ = solve(columns, memberships)
        if self.halves:
            first, second = (
                solve(half.within.columns, memberships[..., half.entities]).coefficients
                for half in self.halves
            )
            coefficients += self._spread(coefficients - (first + second) / 2)
        coefficients += shift
        weights = times(memberships, columns.grid.calendar.weights)
        paths = columns.paths(solution, coefficients, weights)
        return columns.with_levels(coefficients, memberships), paths

    def influence(self) -> np.ndarray:
        """Return L (n, K, 1 + p): the coefficients are the sum of L times y."""
        return self._by_row(lambda within: np.ones(len(within.columns.values)))

    def scores(self) -> np.ndarray:
        """Return each row's part in the error of the coefficients, (n, K, 1 + p)."""
        return self._by_row(Within.residuals)

    def _by_row(self, values_of: Callable[[Within], np.ndarray]) -> np.ndarray:
        """Combine the influence in the panel and its halves, times some values."""
        columns, memberships = self.within.columns, self.within.memberships
        values = values_of(self.within)
        found = self.within.influence() * values[:, None, None]
        if self.halves:
            changes = found.copy()
            for rows, _, half in self.halves:
                changes[rows] -= half.influence() * values_of(half)[:, None, None] / 2
            found += self._spread(changes)
        if columns.effects.absorb_intercept:
            totals = memberships @ columns.totals[:, :-1]
            own = memberships[:, columns.grid.entities] * columns.grid.weights * values
            found[..., 0] = (own.T - np.sum(found * totals, axis=2)) / totals[:, 0]
        return found

    def effective_entities(self) -> np.ndarray:
        """Return how many equal entities each coefficient rests on, (K, 1 + p).

        Few if some have most of the variation in its predictor (Carter, Schnepel and
        Steigerwald, 2017).
        """
        grid, influence = self.within.columns.grid, self.influence()
        flat = influence.reshape(len(influence), -1) / grid.weights[:, None]
        shares = grid.by_entity((flat / grid.lengths(flat)) ** 2)
        return reciprocal(np.sum(shares**2, axis=0)).reshape(influence.shape[1:])
