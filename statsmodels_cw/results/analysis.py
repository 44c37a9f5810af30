"""A fit, and what is learnt about it on first use."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..assign import Predictor, make_predictor
from ..engine.estimate import Estimate
from ..engine.method import TooFewRowsError
from ..evidence.choice import Choice
from ..evidence.domain import Domain, learn_domain
from ..evidence.permutation import (
    EVIDENCE_LEVEL,
    N_PERMUTATIONS,
    Drops,
    against_one_regression,
)
from ..evidence.validation import Validation
from ..inference.choice import CovarianceRequest, estimate_covariance
from ..inference.covariance import Covariance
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
        return not self.method.local.shrinks and not self.searched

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
    def validation(self) -> Validation:
        """The cross-validation."""
        return Validation(self, self.rule)

    @cached_property
    def homogeneity(self) -> Drops | None:
        """The test of one regression against several; None if two cannot be fitted."""
        rng = Stream.PERMUTATION.rng(self.seed)
        try:
            with one_blas_thread():
                return against_one_regression(
                    self.method,
                    self.sample,
                    N_PERMUTATIONS,
                    rng,
                    self.n_jobs,
                    self.disp,
                )
        except TooFewRowsError:
            return None

    @cached_property
    def lacks_evidence(self) -> bool:
        """Whether neither the test nor prediction speaks for several regressions."""
        if self.homogeneity is None or self.homogeneity.pvalue <= EVIDENCE_LEVEL:
            return False
        try:
            return not self.validation.held_out().beats(self.validation.single)
        except TooFewRowsError:
            return True
