"""The rows of each level of the qualitative predictors, read off their dummies."""

from collections.abc import Iterator

import numpy as np


def levels(x: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the rows of each dummy, and the baseline of each run of disjoint ones."""
    covered, marks = np.zeros(len(x), bool), x == x.max(axis=0)
    sizes = marks.sum(axis=0)
    for level in [*marks.T[(sizes > 1) & (sizes < len(x))], np.ones(len(x), bool)]:
        if covered[level].any():
            if not covered.all():
                yield np.flatnonzero(~covered)
            covered[:] = False
        covered |= level
        if not level.all():
            yield np.flatnonzero(level)
