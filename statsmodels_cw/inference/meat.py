"""The middle of a sandwich covariance: the variance of a sum of scores."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..engine.dependence import Stretches, renumber
from ..engine.sample import Sample
from ..engine.scaling import reciprocal
from .autocorrelation import cosine_series
from .base import CovarianceRequest

HAC_NOTE = "Standard errors are robust to unequal variances and autocorrelation (HAC)."


class Meat(NamedTuple):
    """The variance of the summed scores; the covariance is bread @ matrix @ bread.T."""

    matrix: np.ndarray  # (P, P)
    df: float
    cov_type: str
    note: str


def meat(
    scores: np.ndarray,
    rows: Sample,
    request: CovarianceRequest,
    n_params: float,
    leverage: np.ndarray | float = 0.0,
) -> Meat:
    """Return the meat of the kind requested, with statsmodels' corrections.

    `scores` (n, P), `rows` and `request` hold the same rows, none of weight zero.
    `n_params` enters the corrections, and `leverage` (n,) HC2 and HC3. ``"auto"``
    follows the rows' dependence.
    """
    n, dependence = len(scores), rows.dependence
    df_resid = max(n - n_params, 1)
    if request.kind == "cluster":
        return _clustered(scores, request, df_resid)
    if request.kind == "HAC":
        return _newey_west(scores, rows, request, df_resid)
    if request.kind == "auto" and isinstance(dependence, Stretches):
        matrix, df = cosine_series(totals(scores, dependence.periods))
        return Meat(matrix * n / df_resid, df, "HAC", HAC_NOTE)
    if request.kind == "auto" and not dependence.independent:
        blocks = CovarianceRequest(
            groups=dependence.blocks[:, None], use_correction=True
        )
        note = f"Standard errors are clustered by {dependence.noun}."
        return _clustered(scores, blocks, df_resid)._replace(note=note)
    kind = "HC3" if request.kind == "auto" else request.kind
    remaining = np.where(leverage < 1 - 1e-10, 1 - leverage, 0.0)
    inflation = reciprocal(remaining)
    factors = {"HC0": 1.0, "HC1": n / df_resid, "HC2": inflation, "HC3": inflation**2}
    note = f"Standard errors are robust to unequal variances ({kind})."
    return Meat((scores.T * factors[kind]) @ scores, df_resid, kind, note)


def totals(scores: np.ndarray, codes: np.ndarray, count: int = 0) -> np.ndarray:
    """Return the sums of the scores (n, P) for each code, at least `count` rows."""
    n, shape = len(codes), (max(count, codes.max(initial=-1) + 1), len(codes))
    return sparse.csc_array((np.ones(n), codes, np.arange(n + 1)), shape) @ scores


def _clustered(scores: np.ndarray, request: CovarianceRequest, df_resid: float) -> Meat:
    """Liang and Zeger (1986); two ways as in Cameron, Gelbach and Miller (2011)."""
    assert request.groups is not None
    ways = [renumber(codes) for codes in request.groups.T]

    def one_way(codes: np.ndarray) -> np.ndarray:
        sums = totals(scores, codes)
        correction = len(sums) / max(len(sums) - 1, 1) * (len(scores) - 1) / df_resid
        return sums.T @ sums * (correction if request.use_correction else 1.0)

    matrix = np.sum([one_way(codes) for codes in ways], axis=0)
    if len(ways) == 2:
        pairs = ways[0] * len(scores) + ways[1]
        matrix -= one_way(np.unique(pairs, return_inverse=True)[1])
    df = min(codes.max() for codes in ways)
    note = "Standard errors are clustered by groups" + " in two ways" * (len(ways) - 1)
    return Meat(
        matrix, df if request.df_correction else df_resid, "cluster", note + "."
    )


def _newey_west(
    scores: np.ndarray, rows: Sample, request: CovarianceRequest, df_resid: float
) -> Meat:
    """Newey and West (1987); a period's rows add up (Driscoll and Kraay, 1998)."""
    series = scores if rows.time is None else totals(scores, renumber(rows.time))
    assert request.lag_weights is not None
    weights, lags = request.lag_weights, len(request.lag_weights) - 1
    matrix = weights[0] * series.T @ series
    for lag in range(1, min(lags + 1, len(series))):
        product = series[lag:].T @ series[:-lag]
        matrix += weights[lag] * (product + product.T)
    if request.use_correction:
        matrix *= len(scores) / df_resid
    note = HAC_NOTE.replace("HAC", f"HAC, maxlags={lags}")
    return Meat(matrix, df_resid, "HAC", note)
