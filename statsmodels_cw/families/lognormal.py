"""Positive amounts whose logarithm is normal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from .base import Response, Working
from .gaussian import Gaussian
from .positive import Positive


@dataclass(frozen=True)
class LogNormal(Positive):
    """log y = eta + sigma e, with e standard normal."""

    name = "lognormal"

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        logs = replace(response, y=np.log(response.y))
        return Gaussian().log_density(logs, eta, *ancillary) - logs.y

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of `eta` and of log sigma."""
        logs = replace(response, y=np.log(response.y))
        return Gaussian().working(logs, eta, *ancillary)

    def mean(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the expected response, which is above exp(eta)."""
        variance = np.exp(2 * ancillary[0]) / response.weights
        return self.inverse_link(eta + variance / 2)[0]

    def mean_slope(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the derivative of `mean` in `eta`, which is `mean` itself."""
        return self.mean(response, eta, *ancillary)

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions."""
        sigma = np.exp(ancillary[0]) / np.sqrt(response.weights)
        return stats.lognorm(sigma, scale=self.inverse_link(eta)[0])
