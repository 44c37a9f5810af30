"""The one door to a fit's covariance."""

from functools import singledispatch

from ..engine.estimate import Estimate
from ..engine.method import Method
from .base import Covariance, CovarianceRequest


def estimate_covariance(estimate: Estimate, request: CovarianceRequest) -> Covariance:
    """Return the covariance asked for, or the one that holds for this fit."""
    return covariance_for(estimate.method, estimate, request)


@singledispatch
def covariance_for(
    method: Method, estimate: Estimate, request: CovarianceRequest
) -> Covariance:
    """Choose for one kind of fit. Each kind of `Method` registers its own choice."""
    raise NotImplementedError(f"{type(method).__name__} has no covariance.")
