"""Fit an assignment rule to a partition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.exact import fit_cluster
from ..engine.fit import Fit
from ..engine.sample import Sample
from ..local import PLS
from .discriminant import Linear, Quadratic
from .features import Features, fit_features
from .neighbours import Neighbours
from .rule_selection import select_rule

RULES = ("auto", "lda", "qda", "knn", "compromise")
_STRAY_PROBABILITY = 0.05
_AUTO_ROWS = 50_000  # more would not change the rule


@dataclass(frozen=True)
class Rule:
    """A fitted map from predictors to cluster probabilities."""

    name: str
    features: Features | None
    classify: Callable[[np.ndarray], np.ndarray] | None
    priors: np.ndarray
    trust: float = 1.0  # the classifier's share; the rest goes to the priors

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return each row's probability of each cluster."""
        if self.classify is None:
            return np.tile(self.priors, (len(x), 1))
        found = self.classify(x if self.features is None else self.features(x))
        return self.trust * found + (1 - self.trust) * self.priors


@dataclass(frozen=True)
class _Foreign:
    """A fitted scikit-learn classifier."""

    estimator: Any
    n_clusters: int

    def __call__(self, x: np.ndarray) -> np.ndarray:
        columns = np.eye(self.n_clusters)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(x) @ columns[self.estimator.classes_]
        return columns[self.estimator.predict(x)]


def check_rule(rule: Any) -> None:
    """Refuse anything but a rule's name or a classifier."""
    if isinstance(rule, str):
        known = rule in RULES
    else:
        from sklearn.base import BaseEstimator, is_classifier

        known = isinstance(rule, BaseEstimator) and is_classifier(rule)
    if not known:
        raise ValueError(
            f"assign={rule!r} is unknown. Use one of {', '.join(map(repr, RULES))}"
            ", or a scikit-learn classifier such as RandomForestClassifier()."
        )


def fit_rule(rule: Any, sample: Sample, fit: Fit, rng: np.random.Generator) -> Rule:
    """Learn the fit's labels from the predictors."""
    labels, count = fit.labels, len(fit.clusters)
    if sample.n_counted < len(sample):
        rows = np.flatnonzero(sample.w)
        sample, labels = sample.take(rows), labels[rows]
    weights = sample.w / sample.w.mean()
    priors = np.bincount(labels, weights, count) / len(labels)
    if count == 1 or not fit.scaling.x_sd.any():
        return Rule("prior", None, None, priors)
    if not isinstance(rule, str):
        estimator = _fit_foreign(rule, sample, labels, rng)
        return Rule(type(rule).__name__, None, _Foreign(estimator, count), priors)

    if rule == "auto" and len(sample) > _AUTO_ROWS:
        rows = sample.draw_rows(_AUTO_ROWS, rng)
        sample, labels, weights = sample.take(rows), labels[rows], weights[rows]
    if rule == "compromise":
        shared = fit_cluster(sample, PLS(), fit.tuning.max(), fit.scaling, True)
        mapping = Features(shared.x_mean, shared.root * np.sqrt(shared.weight))
    else:
        mapping = fit_features(sample.x, labels, weights, count)
    features = mapping(sample.x)
    if fit.search is not None and sample.groups is None:
        labels = _without_strays(sample, features, labels, weights, fit)
    k, trust = 0, 1.0
    if rule in ("auto", "knn"):
        # An order of their own, so that the user's does not matter.
        order = np.lexsort((np.sum(features**2, axis=1), sample.y[:, 0]))
        shuffled = rng.permutation(order)
        rule, k, priors, trust = select_rule(
            sample, features, labels, fit, shuffled, open_to_all=rule == "auto"
        )
    if not trust:
        return Rule("prior", None, None, priors)
    pooled = Linear.fit(features, labels, weights, count)
    classify: Callable[[np.ndarray], np.ndarray] = pooled
    if rule == "qda":
        classify = Quadratic.fit(pooled, features, labels, weights)
    elif rule == "knn":
        classify = Neighbours.fit(pooled, features, labels, weights, k)
    return Rule(rule, mapping, classify, priors, trust)


def _without_strays(
    sample: Sample,
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    fit: Fit,
) -> np.ndarray:
    """Relabel rows that lie amid another cluster and fit its plane too.

    Where two planes cross, the search labels by chance. If the clusters otherwise
    stand apart in X, those few rows would distort their means and covariances.
    """
    found = Linear.fit(features, labels, weights, len(fit.clusters))(features)
    likeliest = found.argmax(axis=1)
    wrong = np.flatnonzero(likeliest != labels)
    far = wrong[found[wrong, labels[wrong]] < _STRAY_PROBABILITY]
    rows = sample.take(far)
    squares = (rows.y[:, None] - fit.means(rows)) ** 2 * rows.w[:, None, None]
    fitting = np.all(squares < 16 * fit.variances(rows), axis=2)
    strays = far[fitting[np.arange(len(far)), likeliest[far]]]
    if 2 * len(strays) < len(wrong):
        return labels
    relabelled = labels.copy()
    relabelled[strays] = likeliest[strays]
    return relabelled


def _fit_foreign(
    classifier: Any, sample: Sample, labels: np.ndarray, rng: np.random.Generator
) -> Any:
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    estimator = clone(classifier)
    for name, value in estimator.get_params().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: int(rng.integers(2**31))})
    if sample.weights is not None and has_fit_parameter(estimator, "sample_weight"):
        return estimator.fit(sample.x, labels, sample_weight=sample.w / sample.w.mean())
    return estimator.fit(sample.x, labels)
