"""Positive amounts whose spread is proportional to their mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import digamma, gammaln

from .base import Family, Response, Working, quasi_score
from .lognormal import LogNormal
from .positive import Positive


@dataclass(frozen=True)
class Gamma(Positive):
    """The scale is the coefficient of variation; its square is the dispersion."""

    name = "gamma"
    scale_name = "cv"

    @property
    def generalised_linear(self) -> bool:
        """True."""
        return True

    @property
    def rivals(self) -> tuple[Family, ...]:
        """The lognormal."""
        return (LogNormal(),)

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        a = response.weights * np.exp(-2 * ancillary[0])
        ratio = response.y / self.inverse_link(eta)[0]
        peak = a * np.log(a) - gammaln(a)
        return a * (np.log(ratio) - ratio) + peak - np.log(response.y)

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of `eta` and of the log scale."""
        a = response.weights * np.exp(-2 * ancillary[0])
        mean, slope = self.inverse_link(eta)
        ratio = response.y / mean
        score = 2 * a * (ratio - np.log(ratio) - (1 + np.log(a) - digamma(a)))
        weight = 2 + 2 / (1 + 2 * a)  # has the information's limits in a
        of_eta = quasi_score(ratio, 1.0, slope / mean, 1 / a)
        return [of_eta, Working(score, weight)]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions."""
        a = response.weights * np.exp(-2 * ancillary[0])
        return stats.gamma(a, scale=self.inverse_link(eta)[0] / a)
