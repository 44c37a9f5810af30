"""Let a subsample of many rows see the few that a fit explains worst.

A uniform draw of 5,000 rows in 400,000 holds one or two of 120 that follow a law of
their own: too few to show it. So those rows are taken with certainty, and the others
stand for the rest with Horvitz and Thompson's weights.
"""

import numpy as np

from .sample import Sample

_TIMES_MEAN = 25  # a residual of five standard deviations


def outlying_rows(losses: np.ndarray, most: int) -> np.ndarray:
    """Return up to `most` rows whose loss, such as a squared residual, stands out."""
    rows = np.flatnonzero(losses > _TIMES_MEAN * losses.mean())
    return np.sort(rows[np.argsort(-losses[rows], kind="stable")[:most]])


def draw_including(
    sample: Sample, certain: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `certain` rows and about `size` others, and their weights."""
    return including(certain, sample.draw_rows(size, rng), sample.n_counted)


def including(
    certain: np.ndarray, drawn: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of both kinds, weighted so as to stand for all `n_rows`."""
    rows = np.union1d(certain, drawn)
    share = (len(rows) - len(certain)) / max(n_rows - len(certain), 1)
    return rows, np.where(np.isin(rows, certain), 1.0, 1 / (share or 1))
