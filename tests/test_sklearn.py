import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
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


def make_rows():
    """Return two lines, that of the odd firms to the right of the even firms'."""
    rng, firm = np.random.default_rng(0), np.arange(60) % 12
    x, z = rng.normal(3 * (firm % 2), 1), rng.uniform(1, 3, 60)
    y = np.where(firm % 2, 2 * x, 1 - x) + z + rng.normal(0, 0.2, 60)
    return pd.DataFrame({"y": y, "x": x, "z": z, "firm": firm})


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
        ("mixture", "regression_mixture", {"concomitant": "~ x", "alpha": 4.0}),
        ("mixture", "regression_mixture", {"family": "t", "shared": "~ z"}),
        ("ols", "clusterwise_ols", {"shared": ["z"]}),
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


def test_shared_positions_are_those_of_x():
    regressor = ClusterwiseRegressor("ols", shared=[1], **QUICK).fit(X.to_numpy(), Y)
    gaps = np.ptp(regressor.results_.params, axis=1)  # the intercept comes first
    assert gaps[1] > 0.1 and gaps[2] == pytest.approx(0, abs=1e-9)


def test_a_penalised_mixture_weighs_by_all_columns():
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = np.abs(x[:, 1]) + x[:, 0]
    regressor = ClusterwiseRegressor("mixture", n_clusters=2, alpha=4.0)
    assert regressor.fit(x[:200], y[:200]).score(x[200:], y[200:]) > 0.99


def test_one_component_with_exposure_is_the_glm():
    rng = np.random.default_rng(0)
    exposure = rng.uniform(1, 9, len(X))
    y = rng.poisson(exposure * np.exp(0.3 * X.x))
    regressor = ClusterwiseRegressor("mixture", n_clusters=1, family="poisson")
    regressor.fit(X, y, exposure=exposure)
    glm = sm.GLM(y, sm.add_constant(X), sm.families.Poisson(), exposure=exposure).fit()
    assert_allclose(regressor.predict(X, exposure=exposure), glm.mu, rtol=1e-6)
    assert regressor.score(X, y, exposure=exposure) == pytest.approx(
        r2_score(y, glm.mu)
    )
    with pytest.raises(TypeError, match="exposure needs model='mixture'"):
        ClusterwiseRegressor().fit(X, y, exposure=exposure)


def test_time_orders_the_rows_for_hac_errors():
    order, kwds = np.random.default_rng(0).permutation(len(X)), {"maxlags": 3}
    regressor = ClusterwiseRegressor("ols", n_clusters=1, cov_type="HAC", cov_kwds=kwds)
    regressor.fit(X.iloc[order], Y.iloc[order], time=order)
    expected = sm.OLS(Y, sm.add_constant(X)).fit(cov_type="HAC", cov_kwds=kwds)
    assert_allclose(np.ravel(regressor.results_.bse), expected.bse)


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
