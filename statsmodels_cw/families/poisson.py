"""Counts whose variance is their mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.genmod.families import varfuncs

from .base import Family, Response, Working, quasi_score


@dataclass(frozen=True)
class Poisson(Family):
    """The Poisson distribution."""

    link: Any = "log"

    name = "poisson"
    range_text = "a count: 0, 1, 2, ..."
    discrete = True

    @property
    def generalised_linear(self) -> bool:
        """Whether there is no dispersion to estimate."""
        return self.shape is None or self.shape.lowest == self.shape.highest

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the response."""
        return 0.0, np.inf

    @property
    def rivals(self) -> tuple[Family, ...]:
        """The negative binomial."""
        from .negative_binomial import NegativeBinomial

        return (NegativeBinomial(self.link),)

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        mean = self.inverse_link(eta)[0]
        logs = np.log(mean)
        logs *= response.y
        logs -= mean
        logs -= response.log_factorial
        return logs

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the score and weight of `eta`."""
        mean, slope = self.inverse_link(eta)
        if self.link == "log":  # the canonical link
            return [Working(response.y - mean, mean)]
        return [quasi_score(response.y, mean, slope, varfuncs.mu(mean))]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions."""
        return stats.poisson(self.inverse_link(eta)[0])

    def first_mean(self, response: Response) -> np.ndarray:
        """Return the counts, plus a half."""
        return response.y + 0.5
