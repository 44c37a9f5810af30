"""Overdispersed counts: NB2 of Cameron and Trivedi (2013)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import digamma, gammaln

from .base import Family, Response, Shape, Working, quasi_score
from .poisson import Poisson


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """Counts with the variance mean + alpha mean^2."""

    alpha: float | None = None  # None: estimated

    name = "negbin"

    @property
    def shape(self) -> Shape:
        """The dispersion; at its lowest the counts are Poisson."""
        if self.alpha is not None:
            return Shape("alpha", self.alpha, self.alpha, self.alpha)
        return Shape("alpha", 0.3, 1e-6, 1e4)

    @property
    def rivals(self) -> tuple[Family, ...]:
        """The same with its dispersion estimated, if that is fixed here."""
        return () if self.alpha is None else (NegativeBinomial(self.link),)

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        size, y = np.exp(-ancillary[0]), response.y
        odds = self.inverse_link(eta)[0] / size
        logs = _rise(gammaln, response, size) - response.log_factorial
        return logs + y * np.log(odds) - (y + size) * np.log1p(odds)

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of `eta` and of log alpha."""
        alpha, (mean, slope) = np.exp(ancillary[0]), self.inverse_link(eta)
        odds = alpha * mean
        spread = 1 + odds
        score = (np.log1p(odds) - _rise(digamma, response, 1 / alpha)) / alpha
        score += (response.y - mean) / spread
        # The information has no closed form; this has its limits in mean and alpha.
        weight = (1 + alpha) / (2 + alpha) * odds**2 / (spread * (spread + alpha))
        of_eta = quasi_score(response.y, mean, slope, mean * spread)
        return [of_eta, Working(score, weight)]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions."""
        size = np.exp(-ancillary[0])
        return stats.nbinom(size, size / (size + self.inverse_link(eta)[0]))


def _rise(function: Any, response: Response, size: Any) -> np.ndarray:
    """Return f(y + size) - f(size); for one size, once for each distinct count."""
    if np.shape(size)[-1:] not in ((), (1,)):
        return function(response.y + size) - function(size)
    values, places = response.distinct
    return (function(values + size) - function(size)).take(places, axis=-1)
