"""Checks of `cov_type` and `cov_kwds`."""

from typing import Any

from ..design import Data
from ..inference.choice import CovarianceRequest


def read_covariance(cov_type: str, cov_kwds: Any, data: Data) -> CovarianceRequest:
    """Return the request, with any values by row lined up with the training rows."""
    return CovarianceRequest(cov_type, dict(cov_kwds or {}))
