"""Fit an assignment rule, or pick the one that predicts held-out rows best."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.exact import fit_cluster
from ..engine.method import Fit
from ..engine.sample import Sample
from ..local import PLS
from .discriminant import Linear, Quadratic
from .features import Features, fit_features
from .neighbours import Neighbours

RULES = ("auto", "lda", "qda", "knn", "compromise")
_NEIGHBOUR_COUNTS = [1, 3, 7, 15, 31]
_TRIAL_ROWS = 4_000
_LABEL_WEIGHT = 0.25  # of misjudged membership, beside the error in the response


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

    if rule == "compromise":
        shared = fit_cluster(sample, PLS(), fit.levels.max(), fit.scaling, True)
        mapping = Features(shared.x_mean, shared.root * np.sqrt(shared.weight))
    else:
        mapping = fit_features(sample.x, labels, weights, count)
    features = mapping(sample.x)
    k, trust = 0, 1.0
    if rule in ("auto", "knn"):
        rule, k, trust = _compete(rule, sample, features, labels, fit, priors, rng)
    if not trust:
        return Rule("prior", None, None, priors)
    pooled = Linear.fit(features, labels, weights, count)
    classify: Callable[[np.ndarray], np.ndarray] = pooled
    if rule == "qda":
        classify = Quadratic.fit(pooled, features, labels, weights)
    elif rule == "knn":
        classify = Neighbours.fit(pooled, features, labels, weights, k)
    return Rule(rule, mapping, classify, priors, trust)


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


def _compete(
    rule: str,
    sample: Sample,
    features: np.ndarray,
    labels: np.ndarray,
    fit: Fit,
    priors: np.ndarray,
    rng: np.random.Generator,
) -> tuple[str, int, float]:
    """Return the best rule on held-out rows, its neighbours, and the trust it earns."""
    count = len(priors)
    rows = rng.permutation(len(labels))[:_TRIAL_ROWS]
    units = sample.units[rows]
    features, labels, weights = features[rows], labels[rows], sample.w[rows]
    # Folds take each cluster's units in turn, so that none lacks a cluster.
    n_folds = 2 if len(rows) > 400 else 4
    _, first, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    folds = np.argsort(np.lexsort((first, labels[first])))[unit_of_row] % n_folds
    ks = [k for k in _NEIGHBOUR_COUNTS if k == 1 or k <= len(rows) / (2 * count)]
    entrants = [("lda", 0), ("qda", 0)] * (rule == "auto") + [("knn", k) for k in ks]
    found = np.empty((len(entrants), len(rows), count))
    for fold in np.unique(folds):
        test = folds == fold
        train = (features[~test], labels[~test], weights[~test])
        pooled = Linear.fit(*train, count)
        if rule == "auto":
            found[0, test] = pooled(features[test])
            found[1, test] = Quadratic.fit(pooled, *train)(features[test])
        neighbours = Neighbours.fit(pooled, *train, 0)
        found[-len(ks) :, test] = neighbours.for_each(features[test], ks)

    # Each row's targets: its responses, and its label. Both are linear in `found`.
    y_factor = fit.scaling.y_factor
    values = fit.predictions(sample.x[rows]) * y_factor
    y_error = sample.y[rows] * y_factor - np.einsum("k,nkq->nq", priors, values)
    label_error = np.eye(count)[labels] - priors
    balance = np.sqrt(
        _LABEL_WEIGHT
        * np.sum(weights @ y_error**2)
        / max(np.sum(weights @ label_error**2), 1e-300)
    )
    root = np.sqrt(weights)[:, None]
    errors = np.hstack([y_error, balance * label_error]) * root
    found -= priors
    on_y = np.einsum("enk,nkq->enq", found, values)
    gains = np.concatenate([on_y, balance * found], axis=2) * root
    trust = np.ones(len(entrants))
    if rule == "auto":
        trust = _earned_trust(gains, errors, unit_of_row)
    losses = np.sum((errors - trust[:, None, None] * gains) ** 2, axis=(1, 2))
    # The simplest rule that is within rounding of the best.
    best = int(np.argmax(losses <= losses.min() * (1 + 2 / len(rows))))
    return *entrants[best], float(trust[best])


def _earned_trust(
    gains: np.ndarray, errors: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """Regress the priors' errors on each rule's corrections; round unclear slopes."""
    size = np.maximum(np.sum(gains**2, axis=(1, 2)), 1e-300)
    slope = np.einsum("enj,nj->e", gains, errors) / size
    scores = np.sum(gains * (errors - slope[:, None, None] * gains), axis=2)
    by_unit = np.stack([np.bincount(units, score) for score in scores])
    margin = 2.5 * np.sqrt(np.sum(by_unit**2, axis=1)) / size
    return np.where(slope <= margin, 0.0, np.where(slope + margin >= 1, 1.0, slope))
