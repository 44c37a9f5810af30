"""One cluster is the plain method, as R, scikit-learn and statsmodels compute it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import statsmodels_cw as cw
from tests.data import one_plane, two_planes
from tests.shared import reference, shared_csv

CIGARETTES = cw.datasets.load_cigarettes()


def test_the_course_figures():
    res = cw.clusterwise_ols(
        "CO ~ TAR + NICOTINE + WEIGHT", CIGARETTES, n_clusters=1
    ).fit()
    assert res.rsquared == pytest.approx(0.93497531, abs=1e-8)
    assert res.clusters[0].fvalue == pytest.approx(95.8585, abs=1e-4)
    assert res.params.loc["TAR", 0] == pytest.approx(0.88758035, abs=1e-8)
    assert res.bse.loc["TAR", 0] == pytest.approx(0.19548169, abs=1e-8)


@pytest.mark.parametrize("name", ["cigarettes", "gasoline"])
def test_pls_and_pcr_match_r(name):
    data = CIGARETTES if name == "cigarettes" else shared_csv(name)
    expected = reference(f"pls_{name}")
    for fit in expected["fits"]:
        build = cw.clusterwise_pls if fit["method"] == "plsr" else cw.clusterwise_pcr
        for case in fit["by_ncomp"]:
            options = {"n_components": case["ncomp"], "scale": fit["scale"]}
            res = build(
                f"{expected['response']} ~ .", data, n_clusters=1, **options
            ).fit()
            assert_allclose(
                res.params[0], [case["intercept"], *case["coef"]], 1e-8, 1e-10
            )
        shares = 100 * res.clusters[0].explained_variance["x"]
        assert_allclose(shares, fit["explained_x_variance_pct"], 1e-7)


def test_leave_one_out_matches_r():
    from sklearn.model_selection import LeaveOneOut

    for fit in reference("pls_cigarettes")["fits"]:
        build = cw.clusterwise_pls if fit["method"] == "plsr" else cw.clusterwise_pcr
        model = build(
            "CO ~ .", CIGARETTES, n_clusters=1, n_components=2, scale=fit["scale"]
        )
        rmse = cw.cross_validate(model, LeaveOneOut()).rmse
        assert rmse == pytest.approx(fit["by_ncomp"][1]["loo_rmsep"], rel=1e-8)


def test_longley_keeps_nine_digits():
    # NIST's certified values.
    params = [-3482258.63459582, 15.0618722713733, -0.358191792925910e-1]
    params += [-2.02022980381683, -1.03322686717359, -0.511041056535807e-1]
    errors = [890420.383607373, 84.9149257747669, 0.334910077722432e-1]
    errors += [0.488399681651699, 0.214274163161675, 0.226073200069370]
    data = sm.datasets.longley.load_pandas().data
    res = cw.clusterwise_ols("TOTEMP ~ .", data, n_clusters=1).fit()
    assert_allclose(res.params[0], [*params, 1829.15146461355], 1e-10)
    assert_allclose(res.bse[0], [*errors, 455.478499142212], 1e-10)


def test_components_match_scikit_learn():
    data = one_plane(40, p=6)
    x = data.drop(columns="y")
    ours = cw.ClusterwisePLS(data.y, x, n_clusters=1, n_components=3).fit().clusters[0]
    theirs = PLSRegression(3).fit(x, data.y)
    signs = np.sign(np.sum(ours.x_weights.to_numpy() * theirs.x_weights_, axis=0))
    for name in ("x_weights", "x_loadings", "x_scores"):
        assert_allclose(
            getattr(ours, name) * signs, getattr(theirs, f"{name}_"), atol=1e-9
        )
    explained = np.sum(theirs.x_scores_**2, axis=0) * theirs.y_loadings_[0] ** 2
    vip = np.sqrt(6 * theirs.x_weights_**2 @ explained / explained.sum())
    assert_allclose(ours.vip, vip)
    assert_allclose(ours.explained_variance["y"].sum(), ours.rsquared)
    scores = theirs.x_scores_
    assert_allclose(
        ours.hotelling_t2, np.sum(scores**2 / scores.var(0, ddof=1), axis=1)
    )
    left = (x - x.mean()) / x.std() - scores @ theirs.x_loadings_.T
    assert_allclose(ours.x_residual, np.sum(left**2, axis=1))
    assert ours.df_resid == 40 - 4
    assert ours.leverage.sum() == pytest.approx(4)


def test_several_responses_match_scikit_learn():
    data = one_plane(50, p=5).assign(other=lambda d: 100 * (d.x2 + d.x3**2))
    res = cw.clusterwise_pls("y + other ~ .", data, n_clusters=1, n_components=2).fit()
    x, y = data.filter(like="x"), data[["y", "other"]]
    theirs = PLSRegression(2, tol=1e-22, max_iter=5000).fit(x, y)
    assert_allclose(res.predict(data), theirs.predict(x), 1e-6)
    assert_allclose(res.params.loc["other", 0], res.clusters[0]["other"].params)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("p", [4, 90])
def test_ridge_matches_scikit_learn(scale, p):
    data = one_plane(40, p=p)
    x, weights = data.drop(columns="y") * np.arange(1, p + 1), np.linspace(1, 3, 40)
    model = cw.ClusterwiseRidge(
        data.y, x, n_clusters=1, alpha=7, scale=scale, weights=weights
    )
    scaled = StandardScaler(with_std=scale).fit_transform(x, sample_weight=weights)
    theirs = Ridge(7).fit(scaled, data.y, weights)
    assert_allclose(model.fit().fittedvalues, theirs.predict(scaled), atol=1e-9)


STATISTICS = [
    "params",
    "bse",
    "tvalues",
    "pvalues",
    "resid",
    "fittedvalues",
    "ssr",
    "ess",
    "rsquared",
    "rsquared_adj",
    "fvalue",
    "f_pvalue",
    "scale",
    "df_model",
    "df_resid",
    "nobs",
    "llf",
    "aic",
    "bic",
    "HC3_se",
    "mse_model",
    "wresid",
    "condition_number",
    "resid_pearson",
]


@pytest.mark.parametrize(
    "formula", ["y ~ x1 * C(g)", "y ~ 0 + x1 + x2", "y ~ 0 + C(g) + x1"]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_known_partition_is_statsmodels(formula, weighted):
    data = two_planes(61).assign(
        g=np.arange(61) % 3, w=np.linspace(1, 4, 61) ** weighted
    )
    model = cw.clusterwise_ols(formula, data, weights="w" if weighted else None)
    res = model.fit_partition(np.where(np.arange(61) % 2, "a", "b"))
    for k, ours in enumerate(res.clusters):
        rows = data.iloc[k::2]
        theirs = smf.wls(formula, rows, weights=rows.w).fit()
        for name in STATISTICS:
            assert_allclose(
                getattr(ours, name), getattr(theirs, name), 1e-7, err_msg=name
            )
        assert_allclose(ours.cov_params(), theirs.cov_params(), 1e-7, 1e-12)
        assert_allclose(res.conf_int(0.1).loc[k], theirs.conf_int(0.1), 1e-7)
        assert_allclose(
            ours.t_test("x1 = 1").pvalue, theirs.t_test("x1 = 1").pvalue, 1e-6
        )
        two = np.eye(len(ours.params))[-2:]
        assert_allclose(ours.f_test(two).fvalue, theirs.f_test(two).fvalue, 1e-7)
        terms = ours.wald_test_terms().table
        assert_allclose(
            terms.statistic, theirs.wald_test_terms(scalar=True).table.statistic, 1e-6
        )


def test_one_ols_cluster_has_textbook_prediction_intervals():
    new = pd.DataFrame({"TAR": [3.0, 30.0], "WEIGHT": [1.0, 0.5]}, index=["a", "b"])
    ours = cw.clusterwise_ols("CO ~ TAR + WEIGHT", CIGARETTES, n_clusters=1).fit()
    theirs = smf.ols("CO ~ TAR + WEIGHT", CIGARETTES).fit()
    frame = ours.get_prediction(new).summary_frame(0.1)
    expected = theirs.get_prediction(new).summary_frame(0.1).set_axis(new.index)
    pd.testing.assert_frame_equal(frame, expected)


def test_arrays_give_arrays_and_any_constant_column_is_the_intercept():
    data = one_plane(30)
    x = np.column_stack([data.x1, np.full(30, 2.0), data.x2])
    res = cw.ClusterwiseOLS(data.y.to_numpy(), x, n_clusters=1).fit()
    theirs = sm.OLS(data.y.to_numpy(), x).fit()
    assert_allclose(res.params[:, 0], theirs.params)
    assert_allclose(res.bse[:, 0], theirs.bse)
    outputs = (
        res.params,
        res.labels,
        res.sizes,
        res.predict(x),
        res.conf_int(),
        res.resid,
    )
    assert all(isinstance(output, np.ndarray) for output in outputs)


def test_pls_adds_an_intercept_and_says_so():
    data = one_plane(30)
    res = cw.ClusterwisePLS(
        data.y + 5, data[["x1", "x2"]], n_clusters=1, n_components=2
    ).fit()
    assert_allclose(res.params[0], smf.ols("I(y + 5) ~ x1 + x2", data).fit().params)
    assert "intercept was added" in res.summary().as_text()


def test_auto_components_find_the_latent_rank():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(80, 3)) * [10, 3, 1]
    x = latent @ rng.normal(size=(3, 200)) + 0.05 * rng.normal(size=(80, 200))
    y = latent @ [0.1, 0.5, 2] + 0.3 * rng.normal(size=80)
    for model in (cw.ClusterwisePLS, cw.ClusterwisePCR):
        assert model(y, x, n_clusters=1).fit().n_components[0] == 3
