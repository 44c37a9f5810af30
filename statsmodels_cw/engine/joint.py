"""The reported fit of clusters that share some of their coefficients.

By the Frisch-Waugh-Lovell theorem, the shared coefficients are those of one pooled
regression, once each cluster's own columns are partialled out of its rows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .exact import LocalFit, estimable_terms, factor_of_rows, rank_of, row_space
from .sample import Sample
from .scaling import Scaling, mean_and_sd


@dataclass(frozen=True)
class _Partialled:
    """A cluster's regression of the shared columns and y on its own columns."""

    n_rows: int
    weight: float
    x_mean: np.ndarray  # what x is centred on: zero without an intercept of its own
    y_mean: np.ndarray
    root: np.ndarray  # (p, r), as in `LocalFit`
    coef: np.ndarray  # (1 + p, s + q), zero in the shared rows
    residuals: np.ndarray  # (., s + q), a factor of their cross-products
    estimable: np.ndarray  # (1 + p,), were the shared coefficients known

    @classmethod
    def of(
        cls, rows: Sample, shared: np.ndarray, scaling: Scaling, intercept: bool
    ) -> Self:
        """Regress on the scaled columns, and return the result in the user's units."""
        centred = intercept and not shared[0]
        x_mean, x_sd = mean_and_sd(rows.x, rows.w, centred)
        y_mean, _ = mean_and_sd(rows.y, rows.w, centred)
        # A shared intercept absorbs the shared columns' means, as an own one does.
        origin = x_mean if centred else scaling.x_mean * shared[1:]
        unit = scaling.factor * ((x_sd > 0) | (origin != x_mean))

        def columns(run: slice) -> np.ndarray:
            constant = np.full((run.stop - run.start, 1), float(shared[0]))
            x = (rows.x[run] - origin) * unit
            return np.hstack([constant, x, rows.y[run] - y_mean])

        size, q = len(shared), len(y_mean)
        factor = factor_of_rows(columns, rows.w, size + q)
        own = factor[:, 1:size] * ~shared[1:]
        targets = factor[:, np.r_[shared, np.ones(q, bool)]]
        offset = np.linalg.norm(x_mean * unit * ~shared[1:]) * np.sqrt(rows.w.sum())
        axes, values, scores = row_space(own, max(len(rows), size), float(offset))
        root = axes / values * (unit * ~shared[1:])[:, None]
        slopes = root @ (scores @ targets)
        means = np.r_[np.r_[0.0, x_mean * scaling.factor][shared], y_mean]
        varies = (unit > 0) & ~shared[1:]
        estimable = estimable_terms(axes, x_mean * ~shared[1:], varies, scaling.factor)
        return cls(
            len(rows),
            float(rows.w.sum()),
            x_mean,
            y_mean,
            root,
            np.vstack([means - x_mean @ slopes, slopes]),
            targets - scores.T @ (scores @ targets),
            estimable | shared,
        )


def fit_jointly(
    parts: Iterable[Sample],
    shared: Sequence[int],
    scaling: Scaling,
    intercept: bool,
    precisions: np.ndarray | None = None,
) -> list[LocalFit]:
    """Fit least squares to each cluster's rows, with some coefficients in common.

    In `shared`, 0 is the intercept and j + 1 the slope of column j. `precisions`
    multiply the clusters' weights in the shared coefficients and in `shared_root`.
    """
    size = 1 + len(scaling.factor)
    mask = np.isin(np.arange(size), shared) & np.r_[intercept, np.ones(size - 1, bool)]
    fits = [_Partialled.of(rows, mask, scaling, intercept) for rows in parts]
    count, n = int(mask.sum()), sum(fit.n_rows for fit in fits)
    precisions = np.ones(len(fits)) if precisions is None else precisions
    left = [fit.residuals * np.sqrt(p) for fit, p in zip(fits, precisions, strict=True)]

    pooled = np.vstack(left)
    scores, values, axes = np.linalg.svd(pooled[:, :count], full_matrices=False)
    # What the own columns explain of a shared one leaves its rounding behind.
    length = np.sqrt(precisions @ [fit.weight for fit in fits])
    offset = n + np.linalg.norm((scaling.x_mean * scaling.factor)[mask[1:]])
    rank = rank_of(values, n, float(length * offset))
    root = axes[:rank].T / values[:rank]
    common = root @ (scores[:, :rank].T @ pooled[:, count:])
    unknown = np.eye(count) - axes[:rank].T @ axes[:rank]

    # From the coefficients of the scaled shared columns to the user's.
    to_terms = np.diag(np.r_[1.0, scaling.factor])
    to_terms[0, 1:] = -scaling.x_mean * scaling.factor * mask[0]
    spread = np.r_[1.0, scaling.x_sd]
    live, own_intercept = np.r_[True, scaling.factor > 0], intercept and not mask[0]
    clusters = []
    for fit, weighted in zip(fits, left, strict=True):
        effect = to_terms[:, mask] - fit.coef[:, :count]
        coef = fit.coef[:, count:] + effect @ common
        residuals = fit.residuals[:, count:] - fit.residuals[:, :count] @ common
        doubt = np.linalg.norm(effect @ unknown, axis=1) * spread
        # The cluster's part of the trace of the hat matrix.
        df = fit.root.shape[1] + np.sum((weighted[:, :count] @ root) ** 2)
        df = round(float(df) + own_intercept, 9)
        cluster = LocalFit(
            intercept=coef[0],
            slopes=coef[1:],
            tuning_value=0.0,
            weight=fit.weight,
            x_mean=fit.x_mean,
            y_mean=fit.y_mean,
            root=fit.root,
            df_model=max(df - intercept, 0.0),
            ssr=np.sum(residuals**2, axis=0),
            df_resid=fit.n_rows - df,
            estimable=fit.estimable & live & (doubt < 1e-7),
            components=None,
            centred=own_intercept,
            shared_root=effect @ root,
        )
        clusters.append(cluster)
    return clusters
