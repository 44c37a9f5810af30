"""The rows of one fit, as plain arrays in the user's units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

_MIN_GROUPS = 200


@dataclass(frozen=True)
class Sample:
    """Predictors (without the constant), responses and what goes with each row."""

    x: np.ndarray  # (n, p)
    y: np.ndarray  # (n, q)
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # non-negative codes; some may be unused
    concomitant: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray | slice) -> Self:
        """Return the given rows."""
        parts = (self.weights, self.groups, self.concomitant)
        extras = [None if part is None else part[rows] for part in parts]
        return type(self)(self.x[rows], self.y[rows], *extras)

    def without_response(self) -> Self:
        """Return the rows as a predictor may see them."""
        return replace(self, y=self.y[:, :0])

    @property
    def w(self) -> np.ndarray:
        """The weights, ones if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def n_counted(self) -> int:
        """The number of rows that have some weight."""
        if self.weights is None:
            return len(self)
        return int(np.count_nonzero(self.weights))

    @property
    def units(self) -> np.ndarray:
        """Each row's unit, from 0: its group, or the row itself."""
        return np.arange(len(self)) if self.groups is None else renumber(self.groups)

    def draw(self, size: int, rng: np.random.Generator) -> Self:
        """Return about `size` random rows, in whole groups."""
        rows = draw_rows(self.w, self.groups, size, rng)
        return self if len(rows) == len(self) else self.take(rows)


def renumber(codes: np.ndarray) -> np.ndarray:
    """Return non-negative codes with the unused ones closed up."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def draw_rows(
    weights: np.ndarray, groups: np.ndarray | None, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the sorted positions of about `size` rows of some weight.

    Groups come whole, unless so few would fit that the clusters would not show.
    """
    rows = np.flatnonzero(weights)
    if len(rows) <= size:
        return rows
    if groups is not None:
        sizes = np.bincount(groups[rows])
        order = rng.permutation(np.flatnonzero(sizes))
        count = max(int(np.searchsorted(sizes[order].cumsum(), size)) + 1, _MIN_GROUPS)
        rows = rows[np.isin(groups[rows], order[:count])]
        if len(rows) <= 2 * size:
            return rows
    return np.sort(rng.choice(rows, size, replace=False))
