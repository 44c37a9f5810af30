"""Tests of each coefficient between clusters."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from .analysis import Analysis
from .coefficients import Coefficients, wald_statistic
from .layout import Layout
from .summaries import shared_columns


def cluster_differences(
    layout: Layout, analysis: Analysis, parts: Sequence[Coefficients], pairwise: bool
) -> pd.DataFrame:
    """Return a test for each term, across all clusters or for each pair."""
    count, covariance = analysis.method.n_clusters, analysis.covariance
    if count < 2:
        raise ValueError(
            "There is one cluster, so nothing to compare. Fit two or more."
        )
    params = [np.where(part.estimable, part.params, np.nan) for part in parts]
    by_term = np.reshape(params, (count, -1)).T
    roots = np.concatenate(
        [layout.in_design_order(root) for root in covariance.root.transpose(1, 2, 0, 3)]
    )
    if covariance.separate:
        roots = np.linalg.norm(roots, axis=2, keepdims=True) * np.eye(count)
    own = ~np.tile(shared_columns(layout, analysis), layout.n_responses)
    by_term, roots, index = by_term[own], roots[own], layout.term_index()[own]

    sets = list(combinations(range(count), 2)) if pairwise else [tuple(range(count))]
    frames = []
    for members in map(list, sets):
        values, root, df = by_term[:, members], roots[:, members], covariance.test_df
        tests = [_test(*term, df[members]) for term in zip(values, root, strict=True)]
        frame = pd.DataFrame(
            tests, index, ["statistic", "df_num", "df_denom", "pvalue"]
        )
        if pairwise:
            difference = values[:, 0] - values[:, 1]
            errors = np.linalg.norm(root[:, 0] - root[:, 1], axis=1)
            frame.insert(0, "difference", difference)
            frame.insert(1, "std_err", np.where(np.isnan(difference), np.nan, errors))
        else:
            spread = np.fmax.reduce(values, 1) - np.fmin.reduce(values, 1)
            frame.insert(0, "range", spread)
        frames.append(frame)
    table = pd.concat(frames, keys=sets, names=["a", "b"]) if pairwise else frames[0]
    if analysis.searched and analysis.evidence.verdict == "single":
        # Slices of one regression's noise always differ, in the intercept above all.
        table["pvalue"] = np.maximum(table["pvalue"], analysis.evidence.pvalue)
    return table


def _test(
    values: np.ndarray, root: np.ndarray, df: np.ndarray
) -> tuple[float, int, float, float]:
    """Return F, its degrees of freedom and p, among the clusters that can estimate."""
    known = ~np.isnan(values + root.sum(axis=1))
    if known.sum() < 2:
        return np.nan, 0, np.nan, np.nan
    gaps, root, df = np.diff(values[known]), root[known], np.maximum(df[known], 1)
    # Two exact fits of the same coefficient differ by rounding, as large as its error.
    gaps[np.abs(gaps) <= 1e-13 * np.abs(values[known]).max()] = 0.0
    wald, count = wald_statistic(gaps, np.diff(root, axis=0))
    if np.isinf(df).all():
        return wald / count, count, np.inf, stats.chi2.sf(wald, count)
    variances = np.sum(root**2, axis=1) + np.finfo(float).tiny
    welch = 1 / np.sum((variances / variances.sum()) ** 2 / df)
    return wald / count, count, welch, stats.f.sf(wald / count, count, welch)
