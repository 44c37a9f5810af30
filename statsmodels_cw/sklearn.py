"""The models as a scikit-learn estimator."""

from dataclasses import replace
from inspect import signature
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from . import design, models
from .assign import check_method
from .engine.capacity import TooFewRowsError
from .evidence.reduction import two_valued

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
    *("block_weights", "grid", "n_basis", "shared"),
    *("variance", "family", "link", "zero_inflated", "limits"),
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
        The number of clusters. Without `groups` or a `family`, a response with only
        two values is always fitted as with ``"auto"``.
    n_components, alpha, scale, cohesion, min_cluster_size : optional
        As in the model's constructor.
    blocks, block_weights, grid, n_basis, shared : optional
        Likewise. Columns are those of `X`, by name or position.
    variance, family, link, zero_inflated, limits : optional
        Likewise, for a mixture.
    concomitant : str, optional
        For a mixture, a formula such as ``"~ age"`` on the columns of a DataFrame.
        With `alpha` it is by default ``"~ ."``, all the columns.
    n_starts, refine, assign, cov_type, cov_kwds, n_jobs : optional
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
        shared: Any = None,
        variance: str | None = None,
        family: Any = None,
        link: Any = None,
        zero_inflated: bool | None = None,
        limits: Any = None,
        concomitant: str | None = None,
        n_starts: int | None = None,
        refine: int | None = None,
        assign: Any = "auto",
        cov_type: str | None = None,
        cov_kwds: dict[str, Any] | None = None,
        method: str = "weighted",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.model, self.n_clusters = model, n_clusters
        self.n_components, self.alpha, self.scale = n_components, alpha, scale
        self.cohesion, self.min_cluster_size = cohesion, min_cluster_size
        self.blocks, self.block_weights = blocks, block_weights
        self.grid, self.n_basis, self.shared = grid, n_basis, shared
        self.variance, self.concomitant = variance, concomitant
        self.family, self.link = family, link
        self.zero_inflated, self.limits = zero_inflated, limits
        self.cov_type, self.cov_kwds = cov_type, cov_kwds
        self.n_starts, self.refine = n_starts, refine
        self.assign, self.method = assign, method
        self.random_state, self.n_jobs = random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        mixture = self.model in ("mixture", models.RegressionMixture)
        tags.target_tags.multi_output = not mixture
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        offset: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Search for the clusters, and fit each.

        Parameters
        ----------
        X, y : array_like
            The predictors, and the response or several.
        sample_weight : array_like, optional
            A weight of two equals a row given twice, except in a mixture without
            `alpha`, where it halves the row's variance.
        groups : array_like, optional
            The rows of a group stay in one cluster.
        time : array_like, optional
            The order of dependent rows, for the folds and standard errors.
        offset, exposure : array_like, optional
            For a mixture, as in ``GLM``. `predict` and `score` then need them too.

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
        beside = _arrays(groups=groups, time=time, offset=offset, exposure=exposure)
        check_consistent_length(X, sample_weight, *beside.values())
        weights = None if sample_weight is None else _checked(sample_weight)
        for name in [
            *self._given(["concomitant"]),
            *beside.keys() - {"groups", "time"},
        ]:
            if not mixture:
                raise TypeError(f"{name} needs model='mixture'. Leave it out.")
        # Merging would undo the rows' order, or an array's pairing with them.
        merge = beside.keys() <= {"groups"} and self.cov_kwds is None
        merge &= not mixture or bool(self.alpha)
        rows = _distinct_rows(X, y, weights, beside.get("groups"), merge)
        try:
            self.results_ = self._fit_rows(cls, X, y, beside, rows)
        except TooFewRowsError:
            merged, rows = rows, _distinct_rows(X, y, weights, None, merge=False)
            if len(rows.kept) == len(merged.kept):
                raise
            # The clusters asked for have room only if the rows' copies count.
            self.results_ = self._fit_rows(cls, X, y, beside, rows)
        # The rule is learnt on first use, which would make predict change the state.
        self.assign_ = self.results_.assign
        self.labels_ = np.r_[self.results_.labels, -1][rows.places]
        self.n_clusters_, self._y_shape = self.results_.n_clusters, y.shape[1:]
        return self

    def _fit_rows(
        self, cls: Any, X: Any, y: Any, beside: dict[str, Any], rows: "_Rows"
    ) -> Any:
        as_given = np.array_equal(rows.kept, np.arange(len(X)))
        kept = slice(None) if as_given else rows.kept  # a slice copies nothing
        options, concomitant = self._given(_MODEL_OPTIONS), self.concomitant
        tuning = self._given(["n_components", "alpha"])
        options |= {k: v for k, v in tuning.items() if k in signature(cls).parameters}
        if concomitant is None and issubclass(cls, models.RegressionMixture):
            concomitant = "~ ." if self.alpha else None
        data = design.from_arrays(
            y[kept],
            self._named(X[kept]),
            weights=rows.weights,
            concomitant=concomitant,
            ensure_constant=True,
            **{name: values[kept] for name, values in beside.items()},
        )
        # scikit-learn needs a number for every row, even outside the training span.
        data = replace(data, regularised=True)
        count = self.n_clusters
        if self.family is None and "groups" not in beside and two_valued(data.y):
            count = "auto"  # the models refuse more than one; scikit-learn needs a fit
        model = cls(data, None, n_clusters=count, **options)
        settings = self._given(["n_starts", "refine", "cov_type", "cov_kwds", "n_jobs"])
        return model.fit(assign=self.assign, seed=self._seed(), disp=False, **settings)

    def predict(
        self, X: Any, groups: Any = None, offset: Any = None, exposure: Any = None
    ) -> np.ndarray:
        """Predict the response; a row of a group seen in `fit` uses its cluster."""
        rows = self._new_rows(X)
        beside = _arrays(groups=groups, offset=offset, exposure=exposure)
        values = self.results_.predict(rows, self.method, **beside)
        return np.array(values).reshape(-1, *self._y_shape)

    def predict_cluster(
        self, X: Any, groups: Any = None, offset: Any = None, exposure: Any = None
    ) -> np.ndarray:
        """Return each row's likeliest cluster, judged from its predictors."""
        rows = self._new_rows(X)
        beside = _arrays(groups=groups, offset=offset, exposure=exposure)
        return np.array(self.results_.predict_cluster(rows, **beside))

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        exposure: Any = None,
    ) -> float:
        """Return the R-squared of `predict`."""
        predicted = self.predict(X, offset=offset, exposure=exposure)
        return r2_score(y, predicted, sample_weight=sample_weight)

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self, "results_")
        return self._named(validate_data(self, X, reset=False))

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


def _arrays(**given: Any) -> dict[str, np.ndarray]:
    """Return the arguments that were given, to be matched with rows by position."""
    return {k: np.asarray(values) for k, values in given.items() if values is not None}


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
