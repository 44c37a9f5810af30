"""Which covariance a fit gets."""

from dataclasses import dataclass, field, fields
from typing import Any

from ..engine.estimate import Estimate
from ..engine.mixture.method import MixtureMethod
from .covariance import Covariance
from .mixture import MixtureCovariance


@dataclass(frozen=True)
class CovarianceRequest:
    """The user's `cov_type`, and `cov_kwds` once they are checked."""

    kind: str = "auto"
    options: dict[str, Any] = field(default_factory=dict)


def estimate_covariance(estimate: Estimate, request: CovarianceRequest) -> Covariance:
    """Return the covariance asked for, or the one that holds for this fit."""
    mixture = isinstance(estimate.method, MixtureMethod)
    parts = [getattr(estimate, field.name) for field in fields(Estimate)]
    return (MixtureCovariance if mixture else Covariance)(*parts)
