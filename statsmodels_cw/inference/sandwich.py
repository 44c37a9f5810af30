"""Sandwich covariances of the clusters' regressions, with the partition as given."""

from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.linalg import block_diag

from ..engine.dependence import Stretches, renumber
from ..engine.estimate import Estimate
from ..engine.sample import Sample
from .autocorrelation import cosine_series, persistence, persistence_df, prewhitened
from .base import Covariance, CovarianceRequest, square_root
from .jackknife import jackknife
from .least_squares import Regression, joint_axes, regressions
from .meat import HAC_NOTE, Meat, meat, totals

# Copies that add less to a variance leave 95% intervals covering 94%.
_HARMLESS_COPIES = 1.1


def sandwich(estimate: Estimate, request: CovarianceRequest) -> Covariance:
    """Return statsmodels' covariance of the kind requested, in each regression."""
    parts, roots = list(regressions(estimate)), []
    for response in range(estimate.sample.y.shape[1]):
        scores = [part.design * part.residuals[:, [response]] for part in parts]
        meats = [
            meat(s, p.rows, request.take(p.positions), len(s) - p.df_resid, p.leverage)
            for s, p in zip(scores, parts, strict=True)
        ]
        blocks = [[np.zeros((len(a.T), len(b.T))) for b in scores] for a in scores]
        for k, own in enumerate(meats):
            blocks[k][k] = own.matrix
        if request.groups is not None:  # a group may have rows in several clusters
            codes = request.groups[:, 0]
            sums = [
                totals(s, codes[p.positions], codes.max() + 1)
                for s, p in zip(scores, parts, strict=True)
            ]
            for a, b in permutations(range(len(parts)), 2):
                blocks[a][b] = sums[a].T @ sums[b] * (request.groups.shape[1] == 1)
        roots.append(square_root(np.block(blocks)))
    return _joined(estimate, roots, meats)


def has_independent_rows(sample: Sample) -> bool:
    """Return whether the rows may be taken as independent; a few copies may."""
    if sample.groups is not None or sample.time is not None:
        return False
    sizes = np.bincount(sample.dependence.blocks[sample.w > 0])
    return bool(sizes @ sizes <= _HARMLESS_COPIES * sizes.sum())


def robust(estimate: Estimate) -> Covariance:
    """Return the sandwich that suits the rows' dependence, for small samples too."""
    sample, dependence = estimate.sample, estimate.sample.dependence
    parts = list(regressions(estimate))
    if isinstance(dependence, Stretches):
        found = [_over_time(part) for part in parts]
    elif has_independent_rows(sample):
        found = [_by_row(part) for part in parts]
    else:
        found = [_by_block(p, dependence.blocks[p.positions]) for p in parts]
    roots = [
        block_diag(*(square_root(m.matrix) for m in ms))
        for ms in zip(*found, strict=True)
    ]
    least_df = [min(meats, key=lambda m: m.df) for meats in found]
    covariance = _joined(estimate, roots, least_df)
    if covariance.cov_type == "sandwich":
        return replace(covariance, wishart_df=covariance.df / 2)
    if covariance.cov_type == "HAC":
        return replace(covariance, wishart_df=covariance.df)
    df = np.maximum(count_blocks(estimate) - 1.0, 1.0)
    note = f"Standard errors are clustered by {dependence.noun} (jackknife)."
    if count_blocks(estimate).min() == 1:
        note += (
            " A cluster with a single group cannot show how groups differ, so its "
            "errors take its rows as independent."
        )
    shared_df = covariance.df[0] if len(parts) < len(df) else None
    return replace(covariance, df=df, wishart_df=df, shared_df=shared_df, note=note)


def count_blocks(estimate: Estimate) -> np.ndarray:
    """Return the number of independent blocks of rows in each cluster."""
    blocks = estimate.sample.dependence.blocks
    rows = map(estimate.rows_of, range(len(estimate.fit.clusters)))
    return np.array([np.count_nonzero(np.bincount(blocks[own])) for own in rows])


def _joined(
    estimate: Estimate, roots: list[np.ndarray], meats: list[Meat]
) -> Covariance:
    """Return the covariance, from each response's root on the joint axes."""
    axes = joint_axes(estimate.fit.clusters)
    root = axes[:, None] @ np.stack(roots)
    df = np.broadcast_to([float(own.df) for own in meats], len(axes))
    root[df <= 0] = np.nan  # a cluster of one group
    return Covariance(root, df.clip(1e-9), meats[0].cov_type, meats[0].note)


def _by_row(part: Regression) -> list[Meat]:
    """White's, with e^2 + h s^2 for each row's variance.

    That is unbiased under constant variance, as HC2 is. But a coefficient that rests
    on a row or two, whose residuals say little, gets the textbook's variance.
    """
    variances = part.residuals**2 + np.outer(part.leverage, part.variance)
    note = "Standard errors are robust to unequal variances (sandwich)."
    return [
        Meat(
            (part.design.T * own) @ part.design, max(part.df_resid, 1), "sandwich", note
        )
        for own in variances.T
    ]


def _by_block(part: Regression, blocks: np.ndarray) -> list[Meat]:
    """CR3 (MacKinnon, Nielsen and Webb, 2023); a group's own effect gets s^2."""
    moves, unseen = jackknife(part.design, part.residuals, renumber(blocks))
    count = len(moves)
    return [
        Meat(
            own @ own.T * (1 - 1 / count) + variance * unseen,
            max(count - 1, 1),
            "cluster",
            "",
        )
        for own, variance in zip(moves.T, part.variance, strict=True)
    ]


def _over_time(part: Regression) -> list[Meat]:
    """Return a cosine series of the scores, once the errors' AR(1) is filtered out."""
    assert part.rows.time is not None
    periods = renumber(part.rows.time)
    design, sizes = totals(part.design, periods), np.bincount(periods)
    correction, meats = len(part.rows) / max(part.df_resid, 1), []
    alone = part.design[part.leverage > 1 - 1e-8]  # as an event's dummy makes a row
    for residuals, variance in zip(part.residuals.T, part.variance, strict=True):
        common = totals(residuals, periods) / sizes
        within = totals(part.design * (residuals - common[periods])[:, None], periods)
        rho = persistence(common, design)
        matrix, count = cosine_series(prewhitened(design, common, rho) + within)
        df = 1 / (1 / count + 1 / persistence_df(rho, len(sizes)))
        matrix = matrix * correction + variance * alone.T @ alone
        meats.append(Meat(matrix, max(df, min(count, 2)), "HAC", HAC_NOTE))
    return meats
