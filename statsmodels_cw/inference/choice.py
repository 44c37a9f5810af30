"""Which covariance a fit gets."""

from dataclasses import fields
from functools import singledispatch
from typing import Any

import numpy as np

from ..engine.estimate import Estimate
from ..engine.method import Method
from ..engine.mixture.method import MixtureMethod
from .base import Covariance, CovarianceRequest, independent


def estimate_covariance(estimate: Estimate, request: CovarianceRequest) -> Covariance:
    """Return the covariance asked for, or the one that holds for this fit."""
    return covariance_for(estimate.method, estimate, request)


@singledispatch
def covariance_for(
    method: Method, estimate: Estimate, request: CovarianceRequest
) -> Covariance:
    """Choose for a hard partition. Another kind of `Method` registers its own."""
    old, count = old_covariance(estimate), method.n_clusters
    responses = range(estimate.sample.y.shape[1])
    own = [[old.covariance_root(k, j) for j in responses] for k in range(count)]
    root = independent(own)
    logits = None
    if isinstance(method, MixtureMethod):
        logits = old.logit_errors.T[..., None]
        if old.cov_type == "information":
            root = np.array(own)
    df = np.array([old.inference_df(k) for k in range(count)])
    return Covariance(root, df, old.cov_type, old.inference_note, logit_root=logits)


def old_covariance(estimate: Estimate) -> Any:
    """TEMPORARY."""
    from . import covariance, mixture

    parts = [getattr(estimate, field.name) for field in fields(Estimate)]
    if isinstance(estimate.method, MixtureMethod):
        return mixture.MixtureCovariance(*parts)
    return covariance.Covariance(*parts)
