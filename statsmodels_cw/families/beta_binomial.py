"""Overdispersed successes among trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import betaln, digamma

from .base import Family, Response, Shape, Working
from .binomial import Binomial


@dataclass(frozen=True)
class BetaBinomial(Binomial):
    """Each row's probability is beta, with a + b = 1 / alpha."""

    name = "betabinomial"

    @property
    def shape(self) -> Shape:
        """The dispersion; at its lowest the successes are binomial."""
        return Shape("alpha", 0.05, 1e-6, 1e3)

    @property
    def rivals(self) -> tuple[Family, ...]:
        """None: this is the overdispersed one."""
        return ()

    def _beta(self, eta: Any, log_alpha: Any) -> tuple[np.ndarray, np.ndarray]:
        mean, size = self.inverse_link(eta)[0], np.exp(-log_alpha)
        return mean * size, (1 - mean) * size

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        (a, b), y, n = self._beta(eta, ancillary[0]), response.y, response.trials
        return betaln(a + n * y, b + n * (1 - y)) - betaln(a, b) + response.log_choose

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of `eta` and of log alpha."""
        (a, b), y, n = self._beta(eta, ancillary[0]), response.y, response.trials
        size, slope = np.exp(-ancillary[0]), self.inverse_link(eta)[1]
        of_a = digamma(a + n * y) - digamma(a)
        of_b = digamma(b + n * (1 - y)) - digamma(b)
        of_alpha = size * (digamma(size + n) - digamma(size)) - a * of_a - b * of_b
        excess = (n - 1) / (size + 1)  # over the binomial's variance
        weight = n * (size * slope) ** 2 / (a * b * (1 + excess))
        return [
            Working((of_a - of_b) * size * slope, weight),
            Working(of_alpha, (excess / (1 + excess)) ** 2),
        ]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the distributions of the rows' numbers of successes."""
        trials = np.round(response.trials)
        return stats.betabinom(trials, *self._beta(eta, ancillary[0]))
