"""Positive amounts whose variance grows with the cube of their mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.genmod.families import varfuncs

from .base import Family, Response, Working, quasi_score
from .gamma import Gamma
from .lognormal import LogNormal
from .positive import Positive


@dataclass(frozen=True)
class InverseGaussian(Positive):
    """The variance is sigma^2 mean^3."""

    name = "inverse_gaussian"

    @property
    def generalised_linear(self) -> bool:
        """True."""
        return True

    @property
    def rivals(self) -> tuple[Family, ...]:
        """The other laws of positive amounts."""
        return Gamma(), LogNormal()

    def unit_deviation(self, mean: float) -> float:
        """Return the root of the variance function."""
        return mean**1.5

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        y, precision = response.y, response.weights * np.exp(-2 * ancillary[0])
        deviance = precision * (y / self.inverse_link(eta)[0] - 1) ** 2 / y
        return (np.log(precision / (2 * np.pi)) - 3 * np.log(y) - deviance) / 2

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of `eta` and of log sigma."""
        y, precision = response.y, response.weights * np.exp(-2 * ancillary[0])
        mean, slope = self.inverse_link(eta)
        of_eta = quasi_score(y, mean, slope, varfuncs.mu_cubed(mean) / precision)
        return [of_eta, Working(precision * (y / mean - 1) ** 2 / y - 1, 2.0)]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions."""
        precision = response.weights * np.exp(-2 * ancillary[0])
        return stats.invgauss(self.inverse_link(eta)[0] / precision, scale=precision)
