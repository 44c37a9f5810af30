"""Which rows are held out, resampled and permuted together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..runtime.memory import chunks

Split = tuple[np.ndarray, np.ndarray]  # training and test positions

_FEWEST_GROUPS = 200  # in a subsample, or the clusters would not show


@dataclass(frozen=True)
class Dependence:
    """Independent rows. The variants make larger blocks of them."""

    blocks: np.ndarray  # (n,) codes from 0; rows of different blocks are independent
    noun: ClassVar[str] = "rows"

    @property
    def n_blocks(self) -> int:
        """The number of independent blocks."""
        return int(self.blocks.max()) + 1

    @property
    def independent(self) -> bool:
        """Whether every row is a block of its own."""
        return self.n_blocks == len(self.blocks)

    def folds(self, count: int, order: np.ndarray) -> np.ndarray:
        """Return each row's fold: blocks are dealt in turn, as `order` meets them."""
        first = np.empty(self.n_blocks, np.intp)
        first[self.blocks[order[::-1]]] = np.arange(len(order))[::-1]
        return np.argsort(np.argsort(first))[self.blocks] % count

    def splits(self, count: int, rng: np.random.Generator) -> list[Split]:
        """Return up to `count` random splits; there is one for each block at most."""
        ranks = rng.permutation(self.n_blocks)[self.blocks]
        fold = self.folds(count, np.argsort(ranks, kind="stable"))
        return [
            (np.flatnonzero(fold != f), np.flatnonzero(fold == f))
            for f in np.unique(fold)
        ]

    def resample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return how often each of `count` replicates draws each row, (count, n)."""
        size = self.n_blocks
        drawn = rng.integers(size, size=(count, size)) + size * np.c_[:count]
        counts = np.bincount(drawn.ravel(), minlength=count * size)
        return counts.reshape(count, size)[:, self.blocks]

    def reweight(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return the rows' weights in Rubin's Bayesian bootstrap, (count, n)."""
        return rng.exponential(size=(count, self.n_blocks))[:, self.blocks]

    def subsample(
        self, weights: np.ndarray, size: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the sorted positions of about `size` rows of some weight."""
        rows = np.flatnonzero(weights)
        if len(rows) <= size:
            return rows
        if not self.independent:
            sizes = np.bincount(self.blocks[rows])
            order = rng.permutation(np.flatnonzero(sizes))
            count = int(np.searchsorted(sizes[order].cumsum(), size)) + 1
            rows = rows[np.isin(self.blocks[rows], order[: max(count, _FEWEST_GROUPS)])]
            if len(rows) <= 2 * size:
                return rows
        return np.sort(rng.choice(rows, size, replace=False))


class RepeatedRows(Dependence):
    """The copies of a row are one block."""

    noun = "distinct rows"


class Groups(Dependence):
    """The rows of a group are one block."""

    noun = "groups"


@dataclass(frozen=True)
class Stretches(Dependence):
    """A block is a stretch of consecutive periods, nearly independent of the next."""

    periods: np.ndarray  # (n,) codes from 0, in order of time
    noun = "stretches of time"

    @classmethod
    def of(cls, time: np.ndarray) -> "Stretches":
        """Cut T periods into about sqrt(T) stretches, so that both grow with T."""
        periods = renumber(time)
        length = periods.max() + 1
        return cls(periods * int(np.ceil(np.sqrt(length))) // length, periods)

    def folds(self, count: int, order: np.ndarray) -> np.ndarray:
        """Return each row's fold, an unbroken stretch of time."""
        length = self.periods.max() + 1
        return self.periods * min(count, length) // length

    def subsample(
        self, weights: np.ndarray, size: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return about `size` rows in unbroken runs, spread evenly over time."""
        rows = np.flatnonzero(weights)
        if len(rows) <= size:
            return rows
        rows = rows[np.argsort(self.periods[rows], kind="stable")]
        length = int(np.sqrt(size))
        starts = np.linspace(0, len(rows) - length, size // length).astype(int)
        return np.unique(rows[starts[:, None] + np.arange(length)])


def renumber(codes: np.ndarray) -> np.ndarray:
    """Return non-negative codes with the unused ones closed up."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def rounding_step(values: np.ndarray) -> float:
    """Return the step of values that fill a lattice, as counts do; else zero."""
    gaps = np.diff(np.unique(values))
    if not 0 < len(gaps) < len(values) - 1:
        return 0.0
    step = float(np.quantile(gaps, 0.5, method="lower"))
    return step if step < 1.5 * gaps.min() else 0.0


def find_copies(x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """Return a code for each distinct row, if equal rows are copies and not chance.

    Discrete data has equal rows that are separate observations. There, rows that
    share their predictors often differ in the response, and the reverse; copies do
    so ten times more rarely than any two rows.
    """
    of_y = _codes(y)
    if of_y.max() + 1 == len(y):
        return None
    of_x = _codes(x)
    both = np.unique(of_x * len(y) + of_y, return_inverse=True)[1]
    equal, same_x, same_y = map(_equal_pairs, (both, of_x, of_y))
    if not equal:
        return None
    pairs = len(y) * (len(y) - 1) / 2
    x_fixes_y = 1 - equal / same_x < (1 - same_y / pairs) / 10
    y_fixes_x = 1 - equal / same_y < (1 - same_x / pairs) / 10
    return both if x_fixes_y or (y_fixes_x and not rounding_step(y[:, 0])) else None


def _codes(values: np.ndarray) -> np.ndarray:
    """Return a code for each distinct row, from a combination of its columns."""
    spans = np.ptp(values, axis=0)
    mix = np.sin(np.arange(len(spans)) + 1.0) / np.where(spans > 0, spans, 1.0)
    runs = chunks(*values.shape)
    keys = [np.sum((values[run] - values[0]) * mix, axis=1) for run in runs]
    return np.unique(np.concatenate(keys), return_inverse=True)[1]


def _equal_pairs(codes: np.ndarray) -> float:
    sizes = np.bincount(codes).astype(float)
    return float(sizes @ (sizes - 1) / 2)
