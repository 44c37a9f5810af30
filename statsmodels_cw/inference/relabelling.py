"""Other labellings of the rows that fit almost as well.

With parallel lines and a dummy, nothing says which line of one level continues which
line of another. Swapping two clusters within a level then changes the dummy's
coefficients by the gap between the lines, and hardly changes the fit.
"""

from itertools import combinations

import numpy as np
from scipy import stats

from ..engine.exact import LocalFit
from ..engine.fit import Fit
from ..engine.levels import levels
from ..engine.sample import Sample
from .least_squares import unit_design, weighted_residuals

_CRITICAL = stats.norm.isf(0.01)  # of the one-sided test that rejects a labelling


def relabellings(sample: Sample, fit: Fit) -> np.ndarray:
    """Return a root (K, q, 1 + p, R) that stretches intervals to the rival labellings.

    `fit` is by least squares. Each rival adds half the square of its distance.
    """
    clusters, labels = fit.clusters, fit.labels[sample.w > 0]
    sample, shape = sample.counted(), (len(clusters), *clusters[0].coefficients.T.shape)
    log_shares = np.log(np.bincount(labels, minlength=len(clusters)).clip(1))
    columns = []
    for level in levels(sample.x):
        rows, inside = sample.take(level), labels[level]
        if _cuts_a_group(sample, level):
            continue
        sides = [_Side(c, rows, inside == k) for k, c in enumerate(clusters)]
        able = [k for k, side in enumerate(sides) if side.has_own_coefficient]
        for a, b in combinations(able, 2):
            taken = sides[a].taking(sides[b]), sides[b].taking(sides[a])
            loss, variance = np.sum([side[:2] for side in taken], axis=0)
            moved = [len(np.unique(rows.units[inside == k])) for k in (a, b)]
            log_odds = log_shares[a] - log_shares[b]
            loss += (moved[0] - moved[1]) * log_odds
            variance += sum(moved) * log_odds**2
            if loss <= _CRITICAL * np.sqrt(variance):  # Vuong's (1989) test
                column = np.zeros(shape)
                for k, (*_, shift) in zip((a, b), taken, strict=True):
                    column[k] = np.outer(shift, sides[k].direction)
                columns.append(column / np.sqrt(2))
    return np.stack(columns, axis=-1) if columns else np.zeros((*shape, 0))


class _Side:
    """One cluster's view of a level's rows."""

    def __init__(self, cluster: LocalFit, rows: Sample, own: np.ndarray) -> None:
        self.own, self.root_weights = own, np.sqrt(rows.w)
        self.sigma = np.sqrt(cluster.variance) + np.finfo(float).tiny ** 0.25
        self.errors = weighted_residuals(cluster, rows)
        axes = cluster.own_root
        self.design = unit_design(cluster, rows)[:, : axes.shape[1]]
        # The regression of the level's indicator on the cluster's own columns.
        indicator = self.root_weights[own] @ self.design[own]
        self.direction = axes @ indicator
        explained = indicator @ indicator > (1 - 1e-6) * rows.w[own].sum()
        self.has_own_coefficient = own.any() and explained

    def taking(self, other: "_Side") -> tuple[float, float, np.ndarray]:
        """Trade rows with `other`: the log-likelihood lost, its variance, the shift."""
        root, errors = self.root_weights[other.own], self.errors[other.own]
        shift = root @ errors / (root @ root)
        new = (errors - np.outer(root, shift)) / self.sigma
        old = self.errors[self.own] / self.sigma
        # One Newton step refits the cluster's other coefficients.
        gradient = self.design[other.own].T @ new - self.design[self.own].T @ old
        squares = np.sum(new**2) - np.sum(old**2) - np.sum(gradient**2)
        loss = squares / 2 + (len(new) - len(old)) * np.log(self.sigma).sum()
        change = new - other.errors[other.own] / other.sigma
        return loss, float(np.sum(change**2)), shift


def _cuts_a_group(sample: Sample, level: np.ndarray) -> bool:
    """Return whether a group has rows both in a level and out of it."""
    if sample.groups is None:
        return False
    return np.isin(sample.groups, sample.groups[level]).sum() > len(level)
