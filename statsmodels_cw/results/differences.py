"""Tests of each coefficient between clusters."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from .analysis import Analysis
from .cluster import ClusterResults
from .layout import Layout


def _moments(
    layout: Layout, analysis: Analysis, parts: Sequence[ClusterResults]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients (terms, K) and their covariances (terms, K, K)."""
    count = analysis.method.n_clusters
    params = np.reshape([part.params for part in parts], (count, -1)).T
    errors = np.reshape([part.bse for part in parts], (count, -1)).T
    covariance = errors[:, :, None] ** 2 * np.eye(count)
    # Once for each factor of the product, since a constant need not be one.
    unit = layout.in_design_order(np.ones(1 + len(layout.predictor_names)))
    for a, b in combinations(range(count), 2):
        by_response = [
            layout.in_design_order(analysis.covariance.between_clusters(j)[:, a, b])
            * unit
            for j in range(layout.n_responses)
        ]
        covariance[:, a, b] = covariance[:, b, a] = np.concatenate(by_response)
    return np.where(np.isnan(errors), np.nan, params), covariance


def _test(
    params: np.ndarray, covariance: np.ndarray, dfs: np.ndarray
) -> tuple[float, int, float]:
    """Return F and its degrees of freedom, among the clusters that can estimate."""
    known = np.flatnonzero(~np.isnan(params))
    if len(known) < 2:
        return np.nan, 0, np.nan
    contrasts = np.diff(np.eye(len(known)), axis=0)
    own = covariance[np.ix_(known, known)]
    gaps = contrasts @ params[known]
    wald = gaps @ np.linalg.lstsq(contrasts @ own @ contrasts.T, gaps, rcond=None)[0]
    variances = np.diag(own) + np.finfo(float).tiny
    shares = variances / variances.sum()
    return wald / len(gaps), len(gaps), 1 / np.sum(shares**2 / dfs[known])  # Welch


def cluster_differences(
    layout: Layout, analysis: Analysis, parts: Sequence[ClusterResults], pairwise: bool
) -> pd.DataFrame:
    """Return a test for each term, across all clusters or for each pair."""
    count = analysis.method.n_clusters
    if count < 2:
        raise ValueError(
            "There is one cluster, so nothing to compare. Fit two or more."
        )
    params, covariance = _moments(layout, analysis, parts)
    dfs = np.array([max(analysis.covariance.df[k], 1) for k in range(count)])
    sets = list(combinations(range(count), 2)) if pairwise else [tuple(range(count))]
    frames = []
    for members in map(list, sets):
        own, among = params[:, members], covariance[:, members][:, :, members]
        tests = [_test(*term, dfs[members]) for term in zip(own, among, strict=True)]
        columns = ["statistic", "df_num", "df_denom"]
        frame = pd.DataFrame(tests, layout.term_index(), columns)
        frame["pvalue"] = stats.f.sf(frame.statistic, frame.df_num, frame.df_denom)
        if pairwise:
            frame.insert(0, "difference", own[:, 0] - own[:, 1])
            variance = among[:, 0, 0] + among[:, 1, 1] - 2 * among[:, 0, 1]
            frame.insert(1, "std_err", np.sqrt(variance))
        else:
            frame.insert(0, "range", np.fmax.reduce(own, 1) - np.fmin.reduce(own, 1))
        frames.append(frame)
    table = pd.concat(frames, keys=sets, names=["a", "b"]) if pairwise else frames[0]
    if analysis.searched and analysis.homogeneity and analysis.lacks_evidence:
        # Slices of one regression's noise always differ, in the intercept above all.
        table["pvalue"] = np.maximum(table["pvalue"], analysis.homogeneity.pvalue)
    return table
