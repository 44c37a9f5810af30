import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    estimator_checks_generator,
)

import statsmodels_cw as cw
from statsmodels_cw.sklearn import ClusterwiseRegressor
from tests.saved.make import make_rows

ROWS = make_rows()
X, Y = ROWS[["x", "z"]], ROWS.y
QUICK = {"n_clusters": 2, "n_starts": 2, "refine": 0}


CHECKS = list(estimator_checks_generator(ClusterwiseRegressor(**QUICK)))


@pytest.mark.parametrize(
    ("estimator", "check"), CHECKS, ids=[check.func.__name__ for _, check in CHECKS]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("regressor", ClusterwiseRegressor(**QUICK))


@pytest.mark.parametrize(
    ("model", "alias", "options"),
    [
        ("pls", "clusterwise_pls", {"n_components": 1, "cohesion": 0.5}),
        ("ols", "clusterwise_ols", {}),
        (cw.ClusterwisePCR, "clusterwise_pcr", {"scale": False}),
        ("ridge", "clusterwise_ridge", {"alpha": 2.0}),
        ("typological", "typological_pls", {"n_components": 1}),
        ("redundancy", "clusterwise_redundancy", {"blocks": {"a": "x", "b": "z"}}),
        ("mixture", "regression_mixture", {"concomitant": "~ x"}),
    ],
)
def test_it_is_the_model(model, alias, options):
    options = options | {"n_clusters": 2}
    results = getattr(cw, alias)("y ~ x + z", ROWS, **options).fit(n_starts=2, seed=3)
    regressor = ClusterwiseRegressor(
        model, n_starts=2, method="direct", random_state=3, **options
    ).fit(X, Y)
    assert_allclose(regressor.predict(X), results.predict(X, "direct"))
    assert_array_equal(regressor.predict_cluster(X), results.predict_cluster(X))
    assert_array_equal(regressor.labels_, results.labels)


def test_one_weighted_cluster_is_linear_regression():
    weights = np.r_[0, ROWS.z[1:]]
    regressor = ClusterwiseRegressor("ols", n_clusters=1).fit(X, Y, weights)
    expected = LinearRegression().fit(X, Y, weights).predict(X)
    assert_allclose(regressor.predict(X), expected)
    assert regressor.labels_.tolist() == [-1] + [0] * 59


def test_labels_and_groups_follow_merged_rows():
    rows = ROWS.iloc[np.r_[:60, :20]]
    x, firms = rows[["x", "z"]], rows.firm
    regressor = ClusterwiseRegressor("ols", **QUICK).fit(x, rows.y, groups=firms)
    odd = firms.to_numpy() % 2
    assert_array_equal(regressor.labels_ == regressor.labels_[1], odd)
    assert_array_equal(regressor.predict_cluster(0 * x, firms), regressor.labels_)


def test_grid_search_finds_the_two_clusters():
    regressor = ClusterwiseRegressor(assign=DecisionTreeClassifier(), **QUICK)
    grid = {
        "clusterwiseregressor__model": ["pls", "ols"],
        "clusterwiseregressor__n_components": [2],
        "clusterwiseregressor__n_clusters": [1, 2],
        "clusterwiseregressor__assign__max_depth": [1, 2],
    }
    search = GridSearchCV(make_pipeline(StandardScaler(), regressor), grid, cv=3)
    assert search.fit(X, Y).best_estimator_[-1].n_clusters_ == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "lasso"}, "'ridge'"),
        ({"model": "ols", "scale": False}, "scale"),
        ({"concomitant": "~ x"}, "mixture"),
        ({"method": "mean"}, "'direct'"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ClusterwiseRegressor(**options).fit(X, Y)
