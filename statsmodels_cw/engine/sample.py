"""The rows of one fit, as plain arrays in the user's units."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from .dependence import (
    Dependence,
    Groups,
    RepeatedRows,
    Split,
    Stretches,
    find_copies,
    renumber,
)


@dataclass(frozen=True)
class Sample:
    """Predictors (without the constant), responses and what goes with each row."""

    x: np.ndarray  # (n, p)
    y: np.ndarray  # (n, q); for a binomial, the share of successes
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # non-negative codes; some may be unused
    concomitant: np.ndarray | None = None
    time: np.ndarray | None = None  # codes in order of time; some may be unused
    offset: np.ndarray | None = None  # added to the linear predictor
    trials: np.ndarray | None = None  # of a binomial response

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray | slice) -> Self:
        """Return the given rows."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[rows] for k, v in parts.items() if v is not None})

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
    def covariates(self) -> np.ndarray:
        """The predictors, then any concomitant variables but their constant."""
        if self.concomitant is None:
            return self.x
        return np.hstack([self.x, self.concomitant[:, 1:]])

    def counted(self) -> Self:
        """Return the rows that have some weight."""
        return self.take(np.flatnonzero(self.w)) if self.n_counted < len(self) else self

    @property
    def units(self) -> np.ndarray:
        """What joins a cluster as one, from 0: each row's group, or the row itself."""
        return np.arange(len(self)) if self.groups is None else renumber(self.groups)

    @cached_property
    def dependence(self) -> Dependence:
        """The source of every fold, replicate and subsample of these rows."""
        if self.groups is not None:
            return Groups(self.units)
        if self.time is not None:
            return Stretches.of(self.time)
        copies = find_copies(self.x, self.y)
        return Dependence(self.units) if copies is None else RepeatedRows(copies)

    @property
    def predicts_new_groups(self) -> bool:
        """Whether the default folds hold out whole groups, not rows of known ones."""
        return True

    def splits(self, count: int, rng: np.random.Generator, by_row: bool) -> list[Split]:
        """Return up to `count` folds; `by_row` holds out rows of known groups."""
        rows = replace(self, groups=None) if by_row else self
        return rows.dependence.splits(count, rng)

    def draw_rows(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return the sorted positions of about `size` random rows of some weight."""
        if self.n_counted <= size:
            return np.flatnonzero(self.w)
        return self.dependence.subsample(self.w, size, rng)

    def draw(self, size: int, rng: np.random.Generator) -> Self:
        """Return about `size` random rows of some weight."""
        rows = self.draw_rows(size, rng)
        return self if len(rows) == len(self) else self.take(rows)
