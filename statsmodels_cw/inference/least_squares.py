"""Clusters as regressions on orthonormal axes, where every formula is short."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from ..engine.estimate import Estimate
from ..engine.exact import LocalFit
from ..engine.sample import Sample
from ..local import OLS


@dataclass(frozen=True)
class Regression:
    """One cluster, or all of them if they share coefficients.

    The coefficients are ``axes @ design.T @ y``, with y weighted as the design is.
    For PLS, PCR and ridge that holds the components, or the penalty, fixed.
    """

    clusters: list[int]
    positions: np.ndarray  # of the rows in the sample
    rows: Sample
    design: np.ndarray  # (n, r); orthonormal, except in ridge regression
    residuals: np.ndarray  # (n, q) times the roots of their weights
    axes: np.ndarray  # (clusters, 1 + p, r)
    df_resid: float

    @property
    def leverage(self) -> np.ndarray:
        """The diagonal of the hat matrix."""
        return np.einsum("ir,ir->i", self.design, self.design)

    @property
    def variance(self) -> np.ndarray:
        """Each response's residual variance."""
        return np.sum(self.residuals**2, axis=0) / max(self.df_resid, 1)


def cluster_axes(cluster: LocalFit) -> np.ndarray:
    """Return F (1 + p, r), with F F' the cluster's block of the inverse of X'WX."""
    shared = [] if cluster.shared_root is None else [cluster.shared_root]
    return np.hstack([cluster.own_root, *shared])


def unit_design(cluster: LocalFit, rows: Sample) -> np.ndarray:
    """Return the weighted rows on `cluster_axes`, centred first to keep digits."""
    parts = [cluster.unit_scores(rows.x)]
    if cluster.centred:
        parts.insert(0, np.full((len(rows), 1), cluster.weight**-0.5))
    if cluster.shared_root is not None:
        parts.append(rows.x @ cluster.shared_root[1:] + cluster.shared_root[0])
    return np.hstack(parts) * np.sqrt(rows.w)[:, None]


def weighted_residuals(cluster: LocalFit, rows: Sample) -> np.ndarray:
    """Return the rows' residuals (n, q) from a cluster, times their weights' roots."""
    return (rows.y - cluster.predict(rows.x)) * np.sqrt(rows.w)[:, None]


def side_by_side(clusters: tuple[LocalFit, ...], parts: list[np.ndarray]) -> np.ndarray:
    """Stack values on each cluster's axes, keeping only the shared axes in common."""
    shared = clusters[0].shared_root
    count = 0 if shared is None else shared.shape[1]
    own, common = zip(*(np.hsplit(p, [p.shape[1] - count]) for p in parts), strict=True)
    return np.hstack([block_diag(*own), np.vstack(common)])


def joint_axes(clusters: tuple[LocalFit, ...]) -> np.ndarray:
    """Return F (K, 1 + p, r), with F F' the inverse of all the clusters' X'WX."""
    stacked = side_by_side(clusters, [cluster_axes(cluster) for cluster in clusters])
    return np.stack(np.split(stacked, len(clusters)))


def coefficients_of(estimate: Estimate) -> np.ndarray:
    """Return a fit's coefficients, (K, q, 1 + p)."""
    return np.stack([cluster.coefficients.T for cluster in estimate.fit.clusters])


def by_least_squares(estimate: Estimate, labels: np.ndarray) -> Estimate:
    """Return the estimate with least squares fitted to the clusters of `labels`."""
    method = replace(estimate.method.plain(), local=OLS(), tuning=(0.0,))
    parts = [estimate.sample.take(labels == k) for k in range(method.n_clusters)]
    clusters = method.fit_clusters(parts, np.zeros(len(parts)), estimate.fit.scaling)
    fit = replace(estimate.fit, labels=labels, clusters=tuple(clusters))
    return replace(estimate, method=method, fit=fit)


def regressions(estimate: Estimate) -> Iterator[Regression]:
    """Yield the separate regressions that make up a fit."""
    clusters, sample = estimate.fit.clusters, estimate.sample

    def alone(k: int) -> Regression:
        cluster, positions = clusters[k], estimate.rows_of(k)
        rows = sample if len(positions) == len(sample) else sample.take(positions)
        parts = unit_design(cluster, rows), weighted_residuals(cluster, rows)
        axes = cluster_axes(cluster)[None]
        return Regression([k], positions, rows, *parts, axes, cluster.df_resid)

    if clusters[0].shared_root is None:
        yield from map(alone, range(len(clusters)))
        return
    each = [alone(k) for k in range(len(clusters))]
    positions = np.concatenate([part.positions for part in each])
    order = np.argsort(positions)
    yield Regression(
        list(range(len(clusters))),
        positions[order],
        sample.take(positions[order]),
        side_by_side(clusters, [part.design for part in each])[order],
        np.vstack([part.residuals for part in each])[order],
        joint_axes(clusters),
        round(sum(part.df_resid for part in each), 6),
    )
