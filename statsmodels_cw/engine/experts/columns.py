"""The standardised columns on which equations and log-odds are penalised."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..sample import Sample
from ..scaling import mean_and_sd, reciprocal


@dataclass(frozen=True)
class Columns:
    """The constant, the predictors, then the concomitant variables that are neither.

    Arrays have a row for the equations and one for the logit, with a unit of zero
    where that part may not use a column. So a variable is one column in both, and
    the penalty can drop it from both at once.
    """

    places: np.ndarray  # (c,) where each concomitant column stands
    centre: np.ndarray  # (2, d)
    unit: np.ndarray  # (2, d)

    @classmethod
    def fit(cls, sample: Sample, intercept: bool) -> Self:
        """Measure the training rows."""
        places = _places(sample)
        values = _side_by_side(sample, places)
        mean, sd = mean_and_sd(values, sample.w)
        low, high = values.min(axis=0), values.max(axis=0)
        # In standard deviations, a rare level could get any effect at little cost.
        dummy = np.all((values == low) | (values == high), axis=0)
        centre = np.tile(mean, (2, 1))
        unit = np.tile(reciprocal(np.where(dummy, (high - low) / 2, sd)), (2, 1))
        if not intercept:
            centre[0], unit[0] = 0, reciprocal(np.hypot(mean, sd))
        centre[:, 0], unit[:, 0] = 0, (intercept, 1)
        unit[0, 1 + sample.x.shape[1] :] = 0
        unit[1, np.setdiff1d(np.arange(len(mean)), places)] = 0
        return cls(places, centre, unit)

    def __call__(self, sample: Sample) -> np.ndarray:
        """Return the columns of some rows, (2, d, n)."""
        values = _side_by_side(sample, self.places).T
        parts = zip(self.centre[..., None], self.unit[..., None], strict=True)
        return np.array([(values - c) * unit for c, unit in parts], np.float32)

    def unscaled(self, coefficients: np.ndarray) -> np.ndarray:
        """Return coefficients (2, K, d) on the columns in their own units."""
        plain = coefficients * self.unit[:, None]
        plain[..., 0] -= np.sum(plain * self.centre[:, None], axis=2)
        return plain

    def by_concomitant(self, logits: np.ndarray) -> np.ndarray:
        """Return logits (K, d) as (K, c); a variable given twice gets half of each."""
        return logits[:, self.places] / np.bincount(self.places)[self.places]


def _places(sample: Sample) -> np.ndarray:
    assert sample.concomitant is not None
    known = {hash(column.tobytes()): j for j, column in enumerate(sample.x.T, 1)}
    places, width = [0], 1 + sample.x.shape[1]
    for column in sample.concomitant.T[1:]:
        places.append(known.get(hash(column.tobytes()), width))
        width += places[-1] == width
    return np.array(places)


def _side_by_side(sample: Sample, places: np.ndarray) -> np.ndarray:
    assert sample.concomitant is not None
    others = sample.concomitant[:, places > sample.x.shape[1]]
    return np.column_stack([np.ones(len(sample)), sample.x, others])
