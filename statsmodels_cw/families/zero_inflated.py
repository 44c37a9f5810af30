"""Extra zeros (Lambert, 1992)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from .base import Family, Response, Shape, Working


@dataclass(frozen=True, kw_only=True)
class ZeroInflated(Family):
    """With some probability the response is zero; else it follows `base`."""

    base: Family

    def __post_init__(self) -> None:
        for name in ("link", "name", "range_text", "discrete", "scale_name"):
            object.__setattr__(self, name, getattr(self.base, name))

    @property
    def shape(self) -> Shape | None:
        """The base's shape parameter."""
        return self.base.shape

    @property
    def inflated(self) -> bool:
        """True."""
        return True

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the response."""
        return self.base.bounds

    @property
    def rivals(self) -> tuple[Family, ...]:
        """The base's rivals, with extra zeros."""
        return tuple(ZeroInflated(base=rival) for rival in self.base.rivals)

    def _for_base(self, response: Response) -> Response:
        """Return the response with a stand-in for zeros that the base cannot give."""
        if self.base.mass_at_zero:
            return response
        y = response.y
        return replace(response, y=np.where(y == 0, y.max() or 1.0, y))

    def _at_zeros(
        self, response: Response, eta: Any, *ancillary: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the log-likelihoods, and their part that is the base's."""
        *own, odds = ancillary
        logs = self.base.log_density(self._for_base(response), eta, *own)
        logs += log_expit(-odds)
        zeros = np.flatnonzero(response.y == 0)
        of_base = logs[..., zeros] if self.base.mass_at_zero else -np.inf
        extra = np.broadcast_to(log_expit(odds), logs.shape)[..., zeros]
        logs[..., zeros] = np.logaddexp(of_base, extra)
        return logs, of_base - logs[..., zeros]

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        return self._at_zeros(response, eta, *ancillary)[0]

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the base's scores and weights, then those of the log-odds."""
        *own, odds = ancillary
        logs, log_share = self._at_zeros(response, eta, *ancillary)
        of_base, extra = np.ones(logs.shape), expit(odds)
        of_base[..., response.y == 0] = np.exp(log_share)
        parts = self.base.working(self._for_base(response), eta, *own)
        parts = [Working(of_base * score, of_base * weight) for score, weight in parts]
        return [*parts, Working(1 - of_base - extra, extra * (1 - extra))]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions without the extra zeros."""
        return self.base.distribution(response, eta, *ancillary[:-1])

    def mean(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the expected response, extra zeros included."""
        return expit(-ancillary[-1]) * self.base.mean(response, eta, *ancillary[:-1])

    def mean_slope(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the derivative of `mean` in `eta`."""
        *own, odds = ancillary
        return expit(-odds) * self.base.mean_slope(response, eta, *own)

    def variance(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the response's variance, extra zeros included."""
        *own, odds = ancillary
        between = expit(odds) * self.base.mean(response, eta, *own) ** 2
        return expit(-odds) * (self.base.variance(response, eta, *own) + between)

    def cdf(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the probability of a value up to `response.y`."""
        *own, odds = ancillary
        of_base = self.base.cdf(response, eta, *own)
        return expit(odds) * (response.y >= 0) + expit(-odds) * of_base

    def simulate(
        self, rng: np.random.Generator, response: Response, eta: Any, *ancillary: Any
    ) -> np.ndarray:
        """Return a new response for each row."""
        *own, odds = ancillary
        y = self.base.simulate(rng, response, eta, *own)
        return np.where(rng.random(y.shape) < expit(odds), 0.0, y)

    def outside(self, response: Response) -> np.ndarray:
        """Return which rows are neither zero nor possible for the base."""
        return self.base.outside(response) & (response.y != 0)

    def unit_deviation(self, mean: float) -> float:
        """Return the base's standard deviation, for a scale of one."""
        return self.base.unit_deviation(mean)

    def first_predictor(self, response: Response) -> np.ndarray:
        """Return the base's first linear predictor."""
        return self.base.first_predictor(self._for_base(response))

    def inverse_link(self, eta: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the base's mean and its derivative."""
        return self.base.inverse_link(eta)
