"""Successes among trials."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.genmod.families import varfuncs

from .base import Family, Response, Working, quasi_score


@dataclass(frozen=True)
class Binomial(Family):
    """The response is the share of successes; its mean is their probability."""

    link: Any = "logit"

    name = "binomial"
    range_text = "0 or 1, or else whole successes and failures, as in 's + f ~ x'"
    discrete = True

    @property
    def generalised_linear(self) -> bool:
        """Whether there is no dispersion to estimate."""
        return self.shape is None

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the response."""
        return 0.0, 1.0

    @property
    def mean_bounds(self) -> tuple[float, float]:
        """The range in which both outcomes keep some digits."""
        return 1e-14, 1 - 1e-14

    @property
    def rivals(self) -> tuple[Family, ...]:
        """The beta-binomial, which differs only with several trials."""
        from .beta_binomial import BetaBinomial

        return (BetaBinomial(self.link),)

    def inverse_link(self, eta: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the probability and its derivative in `eta`."""
        if self.link != "logit":
            return super().inverse_link(eta)
        odds_against = np.exp(-np.clip(eta, -32.0, 32.0))  # within `mean_bounds`
        mean = 1 / (1 + odds_against)
        return mean, odds_against * mean**2

    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood."""
        mean, y = self.inverse_link(eta)[0], response.y
        logs = y * np.log(mean) + (1 - y) * np.log(1 - mean)
        return response.trials * logs + response.log_choose

    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the score and weight of `eta`."""
        (mean, slope), trials = self.inverse_link(eta), response.trials
        if self.link == "logit":  # the canonical link
            return [Working(trials * (response.y - mean), trials * slope)]
        return [quasi_score(response.y, mean, slope, varfuncs.binary(mean) / trials)]

    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the distributions of the rows' numbers of successes."""
        return stats.binom(np.round(response.trials), self.inverse_link(eta)[0])

    def variance(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the variance of the share."""
        return super().variance(response, eta, *ancillary) / response.trials**2

    def cdf(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the probability of a share up to `response.y`."""
        successes = np.floor(response.y * response.trials + 1e-8)
        return super().cdf(replace(response, y=successes), eta, *ancillary)

    def simulate(
        self, rng: np.random.Generator, response: Response, eta: Any, *ancillary: Any
    ) -> np.ndarray:
        """Return a new share for each row."""
        whole = replace(response, trials=np.round(response.trials).astype(int))
        return super().simulate(rng, whole, eta, *ancillary) / response.trials

    def first_mean(self, response: Response) -> np.ndarray:
        """Return the shares, with half a success and half a failure added."""
        return (response.y * response.trials + 0.5) / (response.trials + 1)
