"""A scikit-learn classifier as the assignment rule."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..engine.sample import Sample


@dataclass(frozen=True)
class Classifier:
    """A fitted scikit-learn classifier."""

    estimator: Any
    n_clusters: int

    @classmethod
    def fit(
        cls,
        template: Any,
        sample: Sample,
        labels: np.ndarray,
        count: int,
        rng: np.random.Generator,
    ) -> Self:
        """Fit a seeded copy of the user's classifier."""
        from sklearn.base import clone

        estimator = clone(template)
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: int(rng.integers(2**31))})
        options = {}
        if np.ptp(sample.w):
            options[weight_argument(estimator)] = sample.w / sample.w.mean()
        return cls(estimator.fit(sample.x, labels, **options), count)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return each row's probability of each cluster."""
        columns = np.eye(self.n_clusters)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(x) @ columns[self.estimator.classes_]
        return columns[self.estimator.predict(x)]


def is_classifier(rule: Any) -> bool:
    """Return whether `rule` is a scikit-learn classifier."""
    from sklearn import base

    return isinstance(rule, base.BaseEstimator) and base.is_classifier(rule)


def weight_argument(estimator: Any) -> str:
    """Return the argument of ``fit`` that takes the weights, or refuse to lose them."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "refit"):  # a search hands its arguments on
        return weight_argument(estimator.estimator)
    raise ValueError(
        f"The rows have weights, which {type(estimator).__name__} cannot use: its fit "
        "has no sample_weight. Set assign to a classifier that has, such as "
        "LogisticRegression(), or to 'lda', 'qda' or 'knn'."
    )
