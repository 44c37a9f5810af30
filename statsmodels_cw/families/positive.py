"""What the families of positive amounts share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Family, Response


@dataclass(frozen=True)
class Positive(Family):
    """A continuous response above zero."""

    link: Any = "log"

    range_text = "positive (zeros need zero_inflated=True)"
    scale_name = "sigma"

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the response."""
        return 0.0, np.inf

    def unit_deviation(self, mean: float) -> float:
        """Return the mean, to which the spread is proportional."""
        return mean

    def outside(self, response: Response) -> np.ndarray:
        """Return which rows are not positive."""
        return response.y <= 0
