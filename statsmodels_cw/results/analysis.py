"""A fit, and what is learnt about it on first use."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..assign import Predictor, make_predictor
from ..engine.estimate import Estimate
from ..evidence.domain import Domain, learn_domain
from ..evidence.explanation import Evidence
from ..evidence.ladder import information_criteria
from ..evidence.n_clusters import Choice
from ..evidence.validation import Validation
from ..evidence.verdict import assess
from ..inference.base import Covariance
from ..inference.choice import CovarianceRequest, estimate_covariance
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread


@dataclass
class Analysis(Estimate):
    """An estimate that remembers its assignment rule, covariance and evidence."""

    rule: Any = "auto"
    covariance_request: CovarianceRequest = field(default_factory=CovarianceRequest)
    choice: Choice | None = None

    @property
    def textbook(self) -> bool:
        """Whether the exact theory of least squares holds in each cluster."""
        return self.method.plain_least_squares and not self.searched

    @cached_property
    def predictor(self) -> Predictor:
        """The fit with its assignment rule."""
        rng = Stream.ASSIGN.rng(self.seed)
        with one_blas_thread():
            return make_predictor(self.sample, self.fit, self.rule, rng)

    @cached_property
    def covariance(self) -> Covariance:
        """The joint covariance of all the coefficients."""
        with one_blas_thread():
            return estimate_covariance(self, self.covariance_request)

    @cached_property
    def domain(self) -> Domain | None:
        """Where the training rows lie, for a model with components."""
        return learn_domain(self)

    @cached_property
    def criteria(self) -> dict[int, dict[str, float]]:
        """A mixture's information criteria, for each number of components."""
        return information_criteria(self)

    @cached_property
    def validation(self) -> Validation:
        """The cross-validation."""
        return Validation(self, self.rule)

    @cached_property
    def evidence(self) -> Evidence:
        """Whether the rows follow one linear law, a curved one, or several."""
        known = self.choice and self.choice.evidence
        return known or assess(self.method, self.sample, self.seed)
