"""Fit an assignment rule to a partition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.exact import fit_cluster
from ..engine.fit import Fit
from ..engine.sample import Sample
from ..local import PLS
from .classifier import Classifier, is_classifier, weight_argument
from .discriminant import Linear, Quadratic
from .features import Features, fit_features
from .neighbours import Neighbours
from .rule_selection import select_rule

RULES = ("auto", "lda", "qda", "knn", "compromise")
_IMPROBABLE = 0.05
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


def check_rule(rule: Any, weights: np.ndarray | None = None) -> None:
    """Refuse anything but a rule's name, or a classifier that can use the weights."""
    known = rule in RULES if isinstance(rule, str) else is_classifier(rule)
    if not known:
        raise ValueError(
            f"assign={rule!r} is unknown. Use one of {', '.join(map(repr, RULES))}"
            ", or a scikit-learn classifier such as RandomForestClassifier()."
        )
    if (
        not isinstance(rule, str)
        and weights is not None
        and np.ptp(weights[weights > 0])
    ):
        weight_argument(rule)


def fit_rule(rule: Any, sample: Sample, fit: Fit, rng: np.random.Generator) -> Rule:
    """Learn the fit's labels from the predictors."""
    sample, labels, count = (
        sample.counted(),
        fit.labels[sample.w > 0],
        len(fit.clusters),
    )
    weights = sample.w / sample.w.mean()
    priors = np.bincount(labels, weights, count) / len(labels)
    if count == 1 or not fit.scaling.x_sd.any():
        return Rule("prior", None, None, priors)
    if not isinstance(rule, str):
        classifier = Classifier.fit(rule, sample, labels, count, rng)
        return Rule(type(rule).__name__, None, classifier, priors)

    if rule == "auto" and len(sample) > _AUTO_ROWS:
        rows = sample.draw_rows(_AUTO_ROWS, rng)
        sample, labels, weights = sample.take(rows), labels[rows], weights[rows]
    if rule == "compromise":
        pooled_pls = fit_cluster(sample, PLS(), fit.tuning.max(), fit.scaling, True)
        mapping = Features(
            pooled_pls.x_mean, pooled_pls.root * np.sqrt(pooled_pls.weight)
        )
    else:
        mapping = fit_features(sample.x, labels, weights, count)
    features = mapping(sample.x)
    if fit.search is not None and sample.groups is None:
        labels = _relabel_crossings(sample, features, labels, weights, fit)
    k, trust = 0, 1.0
    if rule in ("auto", "knn"):
        # An order of their own, so that the user's does not matter.
        order = np.lexsort((np.sum(features**2, axis=1), sample.y[:, 0]))
        shuffled = rng.permutation(order)
        rule, k, priors, trust = select_rule(
            sample, features, labels, fit, shuffled, all_rules=rule == "auto"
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


def _relabel_crossings(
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
    far = wrong[found[wrong, labels[wrong]] < _IMPROBABLE]
    rows = sample.take(far)
    squares = (rows.y[:, None] - fit.means(rows)) ** 2 * rows.w[:, None, None]
    fitting = np.all(squares < 16 * fit.variances(rows), axis=2)
    crossing = far[fitting[np.arange(len(far)), likeliest[far]]]
    if 2 * len(crossing) < len(wrong):
        return labels
    relabelled = labels.copy()
    relabelled[crossing] = likeliest[crossing]
    return relabelled
