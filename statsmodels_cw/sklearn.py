"""The models as a scikit-learn estimator."""

from inspect import signature
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from . import design, models
from .assign import check_method
from .engine.method import TooFewRowsError

__all__ = ["ClusterwiseRegressor"]

_MODELS = {
    "pls": models.ClusterwisePLS,
    "ols": models.ClusterwiseOLS,
    "pcr": models.ClusterwisePCR,
    "ridge": models.ClusterwiseRidge,
    "redundancy": models.ClusterwiseRedundancy,
    "typological": models.TypologicalPLS,
    "mixture": models.RegressionMixture,
}
_MODEL_OPTIONS = [
    *("scale", "cohesion", "min_cluster_size", "blocks"),
    *("block_weights", "grid", "n_basis", "variance"),
]


class ClusterwiseRegressor(RegressorMixin, BaseEstimator):
    """Clusterwise regression, always with an intercept.

    An option left at None takes the model's own default. Models without
    `n_components` or `alpha` ignore them, so that one grid can vary the model too;
    any other option that the model lacks is an error.

    Parameters
    ----------
    model : str or class
        ``"pls"``, ``"ols"``, ``"pcr"``, ``"ridge"``, ``"redundancy"``,
        ``"typological"`` or ``"mixture"``; or a class such as `ClusterwisePLS`.
    n_clusters : int or "auto"
        The number of clusters.
    n_components, alpha, scale, cohesion, min_cluster_size : optional
        As in the model's constructor.
    blocks, block_weights, grid, n_basis, variance : optional
        Likewise.
    concomitant : str, optional
        For a mixture, a formula such as ``"~ age"`` on the columns of a DataFrame.
    n_starts, refine, assign, n_jobs : optional
        As in the model's ``fit``. A classifier's own parameters are
        ``assign__max_depth`` and so on.
    method : {"weighted", "direct"}
        As in the results' ``predict``.
    random_state : int, RandomState or None
        The seed. None draws a new one for each fit.

    Attributes
    ----------
    results_ : ClusterwiseResults
        The fit, with its coefficients, summary and plots.
    labels_ : ndarray
        Each training row's cluster; -1 for a row of weight zero.
    n_clusters_ : int
        The number of clusters fitted.
    assign_ : str
        The rule that assigns new rows.
    n_features_in_ : int
        The number of predictors.
    feature_names_in_ : ndarray
        Their names, if they had any.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> from statsmodels_cw.sklearn import ClusterwiseRegressor
    >>> data = cw.datasets.simulate(case=2)
    >>> regressor = ClusterwiseRegressor(n_components=1)
    >>> regressor.fit(data.drop(columns="y"), data["y"]).n_clusters_
    2
    """

    def __init__(
        self,
        model: Any = "pls",
        *,
        n_clusters: int | str = "auto",
        n_components: Any = None,
        alpha: Any = None,
        scale: bool | None = None,
        cohesion: float | None = None,
        min_cluster_size: int | None = None,
        blocks: Any = None,
        block_weights: Any = None,
        grid: Any = None,
        n_basis: int | None = None,
        variance: str | None = None,
        concomitant: str | None = None,
        n_starts: int | None = None,
        refine: int | None = None,
        assign: Any = "auto",
        method: str = "weighted",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.model, self.n_clusters = model, n_clusters
        self.n_components, self.alpha, self.scale = n_components, alpha, scale
        self.cohesion, self.min_cluster_size = cohesion, min_cluster_size
        self.blocks, self.block_weights = blocks, block_weights
        self.grid, self.n_basis = grid, n_basis
        self.variance, self.concomitant = variance, concomitant
        self.n_starts, self.refine = n_starts, refine
        self.assign, self.method = assign, method
        self.random_state, self.n_jobs = random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        mixture = self.model in ("mixture", models.RegressionMixture)
        tags.target_tags.multi_output = not mixture
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Search for the clusters, and fit each.

        Parameters
        ----------
        X, y : array_like
            The predictors, and the response or several.
        sample_weight : array_like, optional
            A weight of two equals a row given twice, except in a mixture, where it
            halves the row's variance.
        groups : array_like, optional
            The rows of a group stay in one cluster.

        Returns
        -------
        ClusterwiseRegressor
            This estimator.
        """
        cls = self._model_class()
        check_method(self.method)
        mixture = issubclass(cls, models.RegressionMixture)
        X, y = validate_data(
            self, X, y, multi_output=not mixture, y_numeric=True, ensure_min_samples=2
        )
        check_consistent_length(X, sample_weight, groups)
        groups = None if groups is None else np.asarray(groups)
        weights = None if sample_weight is None else _checked(sample_weight)
        if self.concomitant is not None and not mixture:
            raise TypeError("concomitant needs model='mixture'. Leave it out.")
        rows = _distinct_rows(X, y, weights, groups, merge=not mixture)
        try:
            self.results_ = self._fit_rows(cls, X, y, groups, rows)
        except TooFewRowsError:
            merged, rows = rows, _distinct_rows(X, y, weights, groups, merge=False)
            if len(rows.kept) == len(merged.kept):
                raise
            # The clusters asked for have room only if the rows' copies count.
            self.results_ = self._fit_rows(cls, X, y, groups, rows)
        # The rule is learnt on first use, which would make predict change the state.
        self.assign_ = self.results_.assign
        self.labels_ = np.r_[self.results_.labels, -1][rows.places]
        self.n_clusters_, self._y_shape = self.results_.n_clusters, y.shape[1:]
        return self

    def _fit_rows(self, cls: Any, X: Any, y: Any, groups: Any, rows: "_Rows") -> Any:
        as_given = np.array_equal(rows.kept, np.arange(len(X)))
        kept = slice(None) if as_given else rows.kept  # a slice copies nothing
        data = design.from_arrays(
            y[kept],
            self._named(X[kept]),
            weights=rows.weights,
            groups=None if groups is None else groups[kept],
            concomitant=self.concomitant,
            ensure_constant=True,
        )
        options = self._given(_MODEL_OPTIONS)
        levels = self._given(["n_components", "alpha"])
        options |= {k: v for k, v in levels.items() if k in signature(cls).parameters}
        model = cls(data, None, n_clusters=self.n_clusters, **options)
        effort = self._given(["n_starts", "refine", "n_jobs"])
        return model.fit(assign=self.assign, seed=self._seed(), disp=False, **effort)

    def predict(self, X: Any, groups: Any = None) -> np.ndarray:
        """Predict the response; a row of a group seen in `fit` uses its cluster."""
        rows, groups = self._new_rows(X, groups)
        values = self.results_.predict(rows, self.method, groups=groups)
        return np.array(values).reshape(-1, *self._y_shape)

    def predict_cluster(self, X: Any, groups: Any = None) -> np.ndarray:
        """Return each row's likeliest cluster, judged from its predictors."""
        rows, groups = self._new_rows(X, groups)
        return np.array(self.results_.predict_cluster(rows, groups=groups))

    def _new_rows(self, X: Any, groups: Any) -> tuple[Any, np.ndarray | None]:
        check_is_fitted(self, "results_")
        rows = self._named(validate_data(self, X, reset=False))
        return rows, None if groups is None else np.asarray(groups)

    def _named(self, X: np.ndarray) -> Any:
        if not hasattr(self, "feature_names_in_"):
            return X
        return pd.DataFrame(X, columns=self.feature_names_in_, copy=False)

    def _given(self, names: list[str]) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in names}
        return {name: value for name, value in values.items() if value is not None}

    def _model_class(self) -> Any:
        model = self.model
        if isinstance(model, str) and model in _MODELS:
            return _MODELS[model]
        if isinstance(model, type) and issubclass(model, models.ClusterwiseModel):
            return model
        raise ValueError(
            f"model={model!r} is unknown. Use one of {', '.join(map(repr, _MODELS))}, "
            "or a class such as ClusterwisePLS."
        )

    def _seed(self) -> Any:
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**31))
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        return self.random_state


def _checked(sample_weight: Any) -> np.ndarray:
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=float,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.ndim != 1 or not weights.any():
        raise ValueError("sample_weight needs one weight for each row, not all zero.")
    return weights


class _Rows(NamedTuple):
    kept: np.ndarray  # positions among the rows given
    weights: np.ndarray | None  # of those
    places: np.ndarray  # each given row's place among them; -1 if it has no weight


def _distinct_rows(
    X: np.ndarray, y: np.ndarray, weights: Any, groups: Any, merge: bool
) -> _Rows:
    """Give weighted rows and repeated rows one form: distinct, sorted and weighted.

    scikit-learn promises the same fit for both, and a search depends on the rows'
    order. Merging also keeps a row's copies from standing on both sides of a fold.
    """
    weights = np.ones(len(X)) if weights is None else weights
    kept = np.flatnonzero(weights)
    places = np.full(len(X), -1)
    places[kept], weights = np.arange(len(kept)), weights[kept]
    plain = (weights == 1).all()
    if merge and not (plain and len(np.unique(y.reshape(len(y), -1)[:, 0])) == len(y)):
        codes = [] if groups is None else [pd.factorize(groups, sort=True)[0]]
        table = np.column_stack([y, X, *codes])[kept].astype(float) + 0.0  # no -0.0
        as_bytes = np.ascontiguousarray(table).view(f"V{8 * table.shape[1]}").ravel()
        _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        if not plain or len(first) < len(kept):
            places[kept] = inverse
            return _Rows(kept[first], np.bincount(inverse, weights), places)
    return _Rows(kept, None if plain else weights, places)
