"""What a mixture needs to know of a response's distribution.

Every method takes the rows' `Response`, the linear predictor `eta`, and then the
family's ancillary parameters, each free of bounds: the log of its scale, the log of
its shape, and the log-odds of an extra zero, where it has them. All broadcast against
each other, with the rows on the last axis.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import gammaln
from statsmodels.genmod.families.links import Link

from .links import make_link

_LARGEST_LOG = 150.0  # of a mean; its square is still finite


@dataclass(frozen=True)
class Response:
    """The rows' responses, and what is known beforehand of their precision."""

    y: np.ndarray  # (n,); for a binomial, the share of successes
    weights: np.ndarray | float = 1.0
    trials: np.ndarray | float = 1.0

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values, and each row's place among them."""
        return np.unique(self.y, return_inverse=True)

    @cached_property
    def log_factorial(self) -> np.ndarray:
        """The log of y!, for counts."""
        return gammaln(self.y + 1)

    @cached_property
    def log_choose(self) -> np.ndarray:
        """The log of the binomial coefficient."""
        n, successes = self.trials, self.y * self.trials
        return gammaln(n + 1) - gammaln(successes + 1) - gammaln(n - successes + 1)


class Working(NamedTuple):
    """A row's score and working weight for one parameter.

    The weight is positive, and near the information. For `eta`, the working response
    of iteratively reweighted least squares is ``eta + score / weight``.
    """

    score: np.ndarray
    weight: np.ndarray | float


class Shape(NamedTuple):
    """A shape parameter's name, first guess and range."""

    name: str
    start: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class Family(ABC):
    """The distribution of the response in one component.

    Where there is a scale, weights divide its square. Elsewhere the methods ignore
    them, and they multiply the log-likelihood: both are statsmodels' `var_weights`.
    """

    link: Any = "identity"  # a name, a power, or a statsmodels link

    name: ClassVar[str]
    range_text: ClassVar[str] = "a number"
    discrete: ClassVar[bool] = False
    scale_name: ClassVar[str | None] = None

    @property
    def shape(self) -> Shape | None:
        """The shape parameter, if there is one."""
        return None

    @property
    def inflated(self) -> bool:
        """Whether the last parameter is the log-odds of an extra zero."""
        return False

    @property
    def least_squares(self) -> bool:
        """Whether weighted least squares maximises the likelihood in one step."""
        return False

    @property
    def generalised_linear(self) -> bool:
        """Whether one component is a model that statsmodels' GLM fits."""
        return False

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the response."""
        return -np.inf, np.inf

    @property
    def mass_at_zero(self) -> bool:
        """Whether `log_density` at zero is the log of a probability."""
        return self.discrete

    @property
    def rivals(self) -> tuple["Family", ...]:
        """Families with longer tails, whose one population can mimic a mixture."""
        return ()

    @cached_property
    def link_function(self) -> Link:
        """The link, as statsmodels has it."""
        return make_link(self.link)

    @abstractmethod
    def log_density(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return each row's log-likelihood, in a new array."""

    @abstractmethod
    def working(self, response: Response, eta: Any, *ancillary: Any) -> list[Working]:
        """Return the scores and weights of `eta`, then of each ancillary parameter."""

    @abstractmethod
    def distribution(self, response: Response, eta: Any, *ancillary: Any) -> Any:
        """Return the rows' distributions, as SciPy freezes them."""

    def mean(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the expected response."""
        return self.inverse_link(eta)[0]

    def mean_slope(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the derivative of `mean` in `eta`."""
        return self.inverse_link(eta)[1]

    def variance(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the response's variance."""
        return self.distribution(response, eta, *ancillary).var()

    def cdf(self, response: Response, eta: Any, *ancillary: Any) -> np.ndarray:
        """Return the probability of a value up to `response.y`."""
        return self.distribution(response, eta, *ancillary).cdf(response.y)

    def simulate(
        self, rng: np.random.Generator, response: Response, eta: Any, *ancillary: Any
    ) -> np.ndarray:
        """Return a new response for each row."""
        law = self.distribution(response, eta, *ancillary)
        return law.rvs(np.shape(eta), random_state=rng).astype(float)

    def outside(self, response: Response) -> np.ndarray:
        """Return which rows hold a value that the family cannot give."""
        y, (lowest, highest) = response.y, self.bounds
        wrong = (y < lowest) | (y > highest)
        if self.discrete:
            counts = y * response.trials
            wrong |= ~np.isclose(counts, np.round(counts), rtol=1e-12, atol=1e-8)
        return wrong

    def unit_deviation(self, mean: float) -> float:
        """Return about the standard deviation at this mean, for a scale of one."""
        return 1.0

    def first_mean(self, response: Response) -> np.ndarray:
        """Return the responses, moved to where the link is finite."""
        return response.y

    def first_predictor(self, response: Response) -> np.ndarray:
        """Return the responses on the scale of the linear predictor."""
        return self.link_function(self.first_mean(response))

    @property
    def mean_bounds(self) -> tuple[float, float]:
        """The range that keeps a mean's log-likelihood finite."""
        return (1e-30, 1e30) if self.bounds[0] == 0 else (-np.inf, np.inf)

    def inverse_link(self, eta: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean, held within its range, and its derivative in `eta`."""
        if self.link == "log" and self.bounds[1] == np.inf:
            mean = np.clip(eta, -_LARGEST_LOG, _LARGEST_LOG)
            np.exp(mean, out=mean)
            return mean, mean
        lowest, highest = self.mean_bounds
        with np.errstate(all="ignore"):
            free = self.link_function.inverse(eta)
            slope = self.link_function.inverse_deriv(eta)
        mean = np.fmin(np.fmax(free, lowest), highest)
        return mean, np.where(mean == free, slope, 0.0)


def quasi_score(y: np.ndarray, mean: Any, slope: Any, variance: Any) -> Working:
    """Return the score and Fisher's weight of a generalised linear model."""
    ratio = slope / variance
    return Working((y - mean) * ratio, slope * ratio)
