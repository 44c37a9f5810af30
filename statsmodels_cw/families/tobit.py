"""A censored response (Tobin, 1958)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special, stats

from .base import Family, Response, Working
from .gaussian import Gaussian

_FAR = 1e6  # standard deviations; stands for a missing limit


@dataclass(frozen=True)
class Tobit(Gaussian):
    """y = eta + sigma e, recorded as the limit wherever it passes one."""

    limits: tuple[float | None, float | None] = (0.0, None)

    name = "tobit"
    range_text = "within limits="
    df = np.inf  # of the errors

    @property
    def bounds(self) -> tuple[float, float]:
        """The limits."""
        lower, upper = self.limits
        return -np.inf if lower is None else lower, np.inf if upper is None else upper

    @property
    def mean_bounds(self) -> tuple[float, float]:
        """None: `eta` is the mean before censoring."""
        return -np.inf, np.inf

    @property
    def mass_at_zero(self) -> bool:
        """Whether zero is a limit."""
        return 0 in self.bounds

    @property
    def rivals(self) -> tuple[Family, ...]:
        """The same with heavy tails."""
        return (HeavyTobit(limits=self.limits),)

    def _log_pdf(self, errors: np.ndarray) -> np.ndarray:
        return -(errors**2 + np.log(2 * np.pi)) / 2

    def _log_cdf(self, errors: np.ndarray) -> np.ndarray:
        return special.log_ndtr(errors)

    def _censored(self, response: Response) -> tuple[np.ndarray, np.ndarray]:
        """Return the censored rows, and for each 1 at the lower limit, else -1."""
        rows = np.flatnonzero(np.isin(response.y, self.bounds))
        return rows, np.where(response.y[rows] == self.bounds[0], 1.0, -1.0)

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the log of each row's density, or at a limit of its probability."""
        errors, sharpness, _ = self.standardise(response, eta, ancillary[0])
        rows, side = self._censored(response)
        logs = self._log_pdf(errors) + np.log(sharpness)
        logs[..., rows] = self._log_cdf(side * errors[..., rows])
        return logs

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of `eta` and of log sigma."""
        errors, sharpness, _ = self.standardise(response, eta, ancillary[0])
        rows, side = self._censored(response)
        weight = (1 + 1 / self.df) / (1 + errors**2 / self.df)
        score = weight * errors
        depth = np.maximum(side * errors[..., rows], -1e3)  # deeper, the ratio is noise
        mills = np.exp(self._log_pdf(depth) - self._log_cdf(depth))
        score[..., rows] = -side * mills
        weight[..., rows] = np.abs(mills * (mills + weight[..., rows] * depth))
        of_scale = Working(score * errors - 1, np.full(errors.shape, 2.0))
        of_scale.score[..., rows] += 1
        of_scale.weight[..., rows] = weight[..., rows] * (2 + depth**2)  # type: ignore[index]
        return [Working(score * sharpness, weight * sharpness**2), of_scale]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions before censoring."""
        scale = np.exp(ancillary[0]) / np.sqrt(response.weights)
        return stats.t(self.df, eta, scale)

    def _moments(self, eta: Any, scale: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the mean square of the censored errors e."""
        heavy = 1 / self.df
        first, second, between = 0.0, 0.0, 1.0
        for side, limit in zip((1, -1), self.bounds, strict=True):
            edge = np.clip(side * (limit - eta) / scale, -_FAR, _FAR)
            beyond = np.exp(self._log_cdf(edge))
            tail = np.exp(self._log_pdf(edge)) * (1 + heavy * edge**2) / (1 - heavy)
            first = first + side * (edge * beyond + tail)
            second = second + edge**2 * beyond
            between = between - beyond + (1 - heavy) * edge * tail
        return np.asarray(first), np.asarray(second + between / (1 - 2 * heavy))

    def mean(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the expected response, censoring included."""
        scale = np.exp(ancillary[0]) / np.sqrt(response.weights)
        return np.clip(eta + scale * self._moments(eta, scale)[0], *self.bounds)

    def mean_slope(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the derivative of `mean` in `eta`: the chance of no censoring."""
        law = self.distribution(response, eta, *ancillary)
        return law.cdf(self.bounds[1]) - law.cdf(self.bounds[0])

    def variance(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the response's variance, censoring included."""
        scale = np.exp(ancillary[0]) / np.sqrt(response.weights)
        first, second = self._moments(eta, scale)
        return scale**2 * np.maximum(second - first**2, 0.0)

    def cdf(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the probability of a value up to `response.y`."""
        (lower, upper), y = self.bounds, response.y
        y = np.select([y < lower, y >= upper], [-np.inf, np.inf], y)
        return super().cdf(replace(response, y=y), eta, *ancillary)

    def simulate(
        self, rng: np.random.Generator, response: Response, eta: Any, *ancillary: Any
    ) -> np.ndarray:
        """Return a new response for each row."""
        errors = stats.t.ppf(rng.random(np.shape(eta)), self.df)
        scale = np.exp(ancillary[0]) / np.sqrt(response.weights)
        return np.clip(eta + scale * errors, *self.bounds)


@dataclass(frozen=True)
class HeavyTobit(Tobit):
    """The errors are Student's t with 4 degrees of freedom."""

    name = "tobit_t"
    df = 4.0

    @property
    def rivals(self) -> tuple[Family, ...]:
        """None: this is the one with heavy tails."""
        return ()

    def _log_pdf(self, errors: np.ndarray) -> np.ndarray:
        return stats.t.logpdf(errors, self.df)

    def _log_cdf(self, errors: np.ndarray) -> np.ndarray:
        return np.log(special.stdtr(self.df, errors))
