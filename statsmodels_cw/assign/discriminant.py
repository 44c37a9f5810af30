"""Bayesian discriminant analysis with empirical priors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from .features import class_means

_FLOOR = 1e-6  # of the total variance, for a feature that no cluster varies in
_ROWS_PER_FEATURE = 3


@dataclass(frozen=True)
class Linear:
    """Normal clusters that share one covariance matrix."""

    whitening: np.ndarray  # (r, r) makes the within-cluster covariance the identity
    means: np.ndarray  # (K, r), whitened
    log_priors: np.ndarray

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, weights: np.ndarray, count: int
    ) -> Self:
        """Estimate the priors, the means and the pooled covariance."""
        totals, means = class_means(features, labels, weights, count)
        centred = features - means[labels]
        df = max(len(labels) - count, 1) * weights.mean()
        values, vectors = np.linalg.eigh((centred.T * weights) @ centred / df)
        whitening = vectors / np.sqrt(np.maximum(values, _FLOOR))
        with np.errstate(divide="ignore"):  # a fold may lack a cluster
            return cls(whitening, means @ whitening, np.log(totals / totals.sum()))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return each row's probability of each cluster."""
        offsets = self.log_priors - np.sum(self.means**2, axis=1) / 2
        scores = self.means @ self.whitening.T @ features.T + offsets[:, None]
        return softmax(scores, axis=0).T


@dataclass(frozen=True)
class Quadratic:
    """Normal clusters, each with its own covariance matrix."""

    whitenings: np.ndarray  # (K, r, r)
    means: np.ndarray  # (K, r), each whitened by its own
    offsets: np.ndarray

    @classmethod
    def fit(
        cls, pooled: Linear, features: np.ndarray, labels: np.ndarray, w: np.ndarray
    ) -> Self:
        """Estimate each covariance; where one is unreliable, lean on the pooled one."""
        count, width = pooled.means.shape
        centred = features @ pooled.whitening - pooled.means[labels]
        sizes = np.bincount(labels, minlength=count)[:, None]
        covariances = np.zeros((count, width, width))
        for k in np.flatnonzero(sizes > 1):
            rows, shares = centred[labels == k], w[labels == k]
            covariances[k] = (rows.T * shares) @ rows / (shares.sum() - shares.mean())
        values, vectors = np.linalg.eigh(covariances)
        singular = values.min(axis=1, keepdims=True, initial=1.0) < _FLOOR
        borrowed = (singular | (sizes < _ROWS_PER_FEATURE * width + 1)) * (width + 1)
        values = (sizes * values + borrowed) / np.maximum(sizes + borrowed, 1)
        own = vectors / np.sqrt(values)[:, None]
        means = np.einsum("ki,kij->kj", pooled.means, own)
        offsets = pooled.log_priors - np.log(values).sum(axis=1) / 2
        return cls(pooled.whitening @ own, means, offsets)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return each row's probability of each cluster."""
        gaps = features @ self.whitenings - self.means[:, None]
        squares = np.einsum("kmr,kmr->km", gaps, gaps)
        return softmax(self.offsets[:, None] - squares / 2, axis=0).T
