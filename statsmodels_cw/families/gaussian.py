"""Normal errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from .base import Family, Response, Working


@dataclass(frozen=True)
class Gaussian(Family):
    """y = mean + sigma e, with e standard normal."""

    name = "gaussian"
    scale_name = "sigma"

    @property
    def generalised_linear(self) -> bool:
        """Whether the errors are normal and not censored."""
        return self.name == "gaussian"

    @property
    def least_squares(self) -> bool:
        """Whether the mean is linear."""
        return self.generalised_linear and self.link == "identity"

    def standardise(
        self, response: Response, eta: Any, log_scale: Any
    ) -> tuple[np.ndarray, Any, Any]:
        """Return the errors over their scale, 1 / scale, and the mean's derivative."""
        mean, slope = (eta, 1.0) if self.link == "identity" else self.inverse_link(eta)
        sharpness = np.exp(-log_scale) * np.sqrt(response.weights)
        return (response.y - mean) * sharpness, sharpness, slope

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        errors, sharpness, _ = self.standardise(response, eta, ancillary[0])
        return np.log(sharpness / np.sqrt(2 * np.pi)) - errors**2 / 2

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of the mean and of log sigma."""
        errors, sharpness, slope = self.standardise(response, eta, ancillary[0])
        reach = sharpness * slope
        return [Working(errors * reach, reach**2), Working(errors**2 - 1, 2.0)]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions."""
        scale = np.exp(ancillary[0]) / np.sqrt(response.weights)
        return stats.norm(self.inverse_link(eta)[0], scale)

    def first_mean(self, response: Response) -> np.ndarray:
        """Return the responses, made positive for any link but the identity."""
        y = response.y
        return y if self.link == "identity" else np.maximum(y, np.abs(y).mean() / 10)
