"""Where clusters lie among the predictors."""

import numpy as np
from scipy.spatial.distance import pdist

from ..assign.discriminant import Linear, Quadratic
from ..assign.features import fit_features
from ..engine.dependence import renumber

# In standard deviations within a cluster. The halves of a uniform law are sqrt(12)
# apart, and those of any other law with one peak are nearer.
_APART = 4.0


def _discriminant(
    x: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, Linear]:
    count = labels.max() + 1
    features = fit_features(x, labels, weights, count)(x)
    return features, Linear.fit(features, labels, weights, count)


def likeliest_region(x: np.ndarray, labels: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return the labels as the better of LDA and QDA tells them from the predictors."""
    if not x.size or not np.ptp(labels):
        return np.zeros_like(labels)
    features, linear = _discriminant(x, labels, w)
    rules = (linear, Quadratic.fit(linear, features, labels, w))
    found = [rule(features).argmax(axis=1) for rule in rules]
    return max(found, key=lambda guesses: np.sum(guesses == labels))


def lie_apart(x: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether a gap in the predictors' space separates every two clusters."""
    features, linear = _discriminant(x, renumber(labels), weights)
    regions = linear(features).argmax(axis=1)  # where planes cross, labels are chance
    if len(np.unique(regions)) < len(linear.means):
        return False
    means = Linear.fit(features, regions, weights, len(linear.means)).means
    return bool(pdist(means).min() > _APART)
