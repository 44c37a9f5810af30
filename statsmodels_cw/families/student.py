"""Student's t errors (Lange, Little and Taylor, 1989)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import betaln, digamma, polygamma

from .base import Response, Shape, Working
from .gaussian import Gaussian


@dataclass(frozen=True)
class Student(Gaussian):
    """y = centre + sigma e, with e from Student's t. Outliers get little weight."""

    name = "t"

    @property
    def shape(self) -> Shape:
        """The degrees of freedom, from Cauchy's to all but normal."""
        return Shape("df", 8.0, 1.0, 500.0)

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        errors, sharpness, _ = self.standardise(response, eta, ancillary[0])
        df = np.exp(ancillary[1])
        peak = np.log(sharpness / np.sqrt(df)) - betaln(df / 2, 0.5)
        return peak - (df + 1) / 2 * np.log1p(errors**2 / df)

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of the centre, log sigma and log df."""
        errors, sharpness, slope = self.standardise(response, eta, ancillary[0])
        df, reach, squares = np.exp(ancillary[1]), sharpness * slope, errors**2
        precision = (df + 1) / (df + squares)
        of_scale = precision * squares - 1
        gap = digamma((df + 1) / 2) - digamma(df / 2)
        of_df = (df * (gap - np.log1p(squares / df)) + of_scale) / 2
        information = (polygamma(1, df / 2) - polygamma(1, (df + 1) / 2)) / 4
        information -= (df + 5) / (2 * df * (df + 1) * (df + 3))
        return [
            Working(precision * errors * reach, precision * reach**2),
            Working(of_scale, 2 * df / (df + 1)),
            Working(of_df, information * df**2),
        ]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions."""
        scale = np.exp(ancillary[0]) / np.sqrt(response.weights)
        return stats.t(np.exp(ancillary[1]), self.inverse_link(eta)[0], scale)
