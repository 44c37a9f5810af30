"""Data and arguments that break other tools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statsmodels_cw as cw
from tests.data import misplaced, one_plane, two_planes

BUILDERS = [cw.clusterwise_ols, cw.clusterwise_pls, cw.clusterwise_pcr]
BUILDERS += [cw.clusterwise_ridge, cw.typological_pls]
each_model = pytest.mark.parametrize(
    "build", BUILDERS, ids=lambda b: b.__self__.__name__
)


@each_model
def test_a_misspelt_argument_is_a_type_error(build):
    with pytest.raises(TypeError, match="n_clustres"):
        build("y ~ .", one_plane(), n_clustres=3)
    with pytest.raises(TypeError, match="n_strats"):
        build("y ~ .", one_plane()).fit(n_strats=3)


@pytest.mark.parametrize(
    "option",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.5},
        {"n_clusters": "two"},
        {"n_clusters": True},
        {"n_components": 0},
        {"n_components": [1, 2]},
        {"cohesion": -1},
        {"cohesion": np.nan},
        {"min_cluster_size": 1},
        {"scale": "no"},
    ],
    ids=str,
)
def test_a_bad_model_argument_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        cw.clusterwise_pls("y ~ .", one_plane(), **option)


@pytest.mark.parametrize(
    "option",
    [
        {"n_starts": 0},
        {"refine": -1},
        {"assign": "forest"},
        {"assign": 3},
        {"seed": None},
    ],
    ids=str,
)
def test_a_bad_fit_argument_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        cw.clusterwise_ols("y ~ .", one_plane(), n_clusters=2).fit(**option)


def test_labels_must_agree_with_the_clusters_and_the_groups():
    data = two_planes(40).assign(firm=np.arange(40) // 4)
    with pytest.raises(ValueError, match="2 different values, but n_clusters=3"):
        cw.clusterwise_ols("y ~ x1", data, n_clusters=3).fit_partition(
            np.arange(40) % 2
        )
    with pytest.raises(ValueError, match="splits the group"):
        cw.clusterwise_ols("y ~ x1", data, groups="firm").fit(
            start_labels=np.arange(40) % 2
        )
    with pytest.raises(ValueError, match=r"has only 2 rows.*at least 3"):
        cw.clusterwise_ols("y ~ x1", data).fit_partition(np.arange(40) < 2)


@pytest.mark.parametrize("build", [cw.clusterwise_pls, cw.clusterwise_pcr])
def test_components_are_capped_in_a_cluster_and_refused_for_the_whole(build):
    data = two_planes(60).assign(x4=lambda d: d.x3)
    data.loc[1::2, ["x2", "x3", "x4"]] = 1.0
    res = build("y ~ .", data, n_components=3).fit_partition(np.arange(60) % 2)
    assert list(res.n_components) == [3, 1]
    slope, intercept = np.polyfit(data.x1[1::2], data.y[1::2], 1)
    assert_allclose(res.params[1], [intercept, slope, 0, 0, 0], atol=1e-9)
    for action in (lambda model: model.fit(), cw.cross_validate):
        with pytest.raises(ValueError, match="at most 3"):
            action(build("y ~ .", data, n_components=4))


@each_model
def test_a_level_absent_from_a_cluster_gets_no_p_value(build):
    data = two_planes(100).assign(
        kind=np.where(np.arange(100) % 10 == 0, "rare", "common")
    )
    res = build("y ~ .", data, n_clusters=2).fit()
    without = res.labels[1]
    assert res.labels[data.kind == "rare"].ne(without).all()
    assert np.isfinite(res.params.to_numpy()).all()
    assert np.isnan(res.pvalues.loc["kind[T.rare]", without])
    assert res.pvalues.drop("kind[T.rare]").notna().all(axis=None)
    assert np.isnan(res.clusters[without].t_test("kind[T.rare] = 0").pvalue)
    with pytest.raises(ValueError, match="cannot estimate"):
        res.clusters[without].f_test("kind[T.rare] = 0, x1 = 0")
    assert f"Cluster {without} cannot estimate kind[T.rare]" in res.summary().as_text()


@pytest.mark.parametrize("build", [cw.clusterwise_ols, cw.regression_mixture])
@pytest.mark.parametrize(("n", "seed"), [(40, 4), (100, 4), (400, 1)])
def test_a_free_dummy_draws_no_rows_out_of_their_cluster(build, n, seed):
    data = two_planes(n, seed).assign(rare=np.arange(n) % 10 == 0)
    assert misplaced(build("y ~ .", data, n_clusters=2).fit().labels) == 0


def test_a_rare_level_keeps_a_large_effect_that_is_real():
    data = two_planes(200).assign(rare=np.arange(200) % 25 == 0)
    data["y"] += 8 * data.rare
    res = cw.clusterwise_ols("y ~ .", data, n_clusters=2).fit()
    assert misplaced(res.labels) == 0
    assert_allclose(res.params.loc["rare[T.True]"], 8, atol=0.5)


def test_only_the_sum_of_two_copies_can_be_tested():
    data = one_plane(40).assign(copy=lambda d: d.x1)
    fit = cw.clusterwise_ols("y ~ .", data, n_clusters=1).fit().clusters[0]
    plain = cw.clusterwise_ols("y ~ x1 + x2", data, n_clusters=1).fit().clusters[0]
    assert list(fit.estimable) == [True, False, True, False]
    assert_allclose(fit.fittedvalues, plain.fittedvalues)
    assert_allclose(fit.t_test("x1 + copy = 0").pvalue, plain.pvalues["x1"])
    assert (fit.df_resid, fit.fvalue) == pytest.approx((plain.df_resid, plain.fvalue))


def test_a_dummy_that_is_always_on_hides_the_intercept():
    data = two_planes(40).assign(on=np.r_[np.ones(39), 0])
    res = cw.clusterwise_ols("y ~ x1 + on", data).fit_partition(np.arange(40) % 2)
    assert list(res.clusters[0].estimable) == [False, True, False]


@each_model
def test_a_response_constant_in_a_cluster(build):
    data = two_planes(80)
    data.loc[1::2, "y"] = 50.0
    res = build("y ~ .", data, n_clusters=2).fit()
    assert misplaced(res.labels) == 0
    assert_allclose(res.params[res.labels[1]], [50, 0, 0, 0], atol=1e-9)
    assert np.isfinite(res.get_prediction(data).summary_frame().to_numpy(float)).all()
    assert "nan" not in res.summary().as_text().replace("discriminant", "")


def test_too_many_clusters_or_predictors():
    data = one_plane(24, p=3).assign(firm=np.arange(24) // 8)
    with pytest.raises(ValueError, match="at most n_clusters=4"):
        cw.clusterwise_ols("y ~ x1 + x2 + x3", data, n_clusters=5).fit()
    with pytest.raises(ValueError, match="only 3 groups"):
        cw.clusterwise_ols("y ~ x1", data, n_clusters=4, groups="firm").fit()
    for count in (1, 2, "auto"):
        with pytest.raises(ValueError, match="ClusterwisePLS"):
            cw.clusterwise_ols("y ~ .", one_plane(20, p=30), n_clusters=count).fit()


def test_as_many_clusters_as_the_rows_can_hold():
    res = cw.clusterwise_ols("y ~ .", one_plane(24, p=3), n_clusters=4).fit()
    assert list(res.sizes) == [6] * 4
    assert "too few to cross-validate" in res.summary().as_text()


@each_model
@pytest.mark.parametrize("kind", ["a single line", "identical rows"])
def test_exactly_the_clusters_asked_for(build, kind):
    x = (
        np.linspace(0, 1, 40)
        if kind == "a single line"
        else np.r_[np.zeros(36), 1, 1, 2, 2]
    )
    data = pd.DataFrame({"x": x, "y": 1 + 2 * x})
    res = build("y ~ x", data, n_clusters=3).fit()
    assert len(res.sizes) == 3
    assert res.sizes.min() >= 4
    assert_allclose(res.fittedvalues, data.y, atol=1e-3)
    assert "No. Clusters" in res.summary().as_text()
    assert build("y ~ x", data).fit().n_clusters == 1


@each_model
def test_a_wild_response_gets_no_cluster_of_its_own(build):
    data = one_plane(60)
    data.loc[7, "y"] = 1e6
    res = build("y ~ .", data, n_clusters=2).fit()
    assert res.sizes.min() >= 4
    for values in (res.params, res.bse, res.predict(data)):
        assert np.isfinite(values.to_numpy()).all()


@each_model
def test_the_equation_gives_the_prediction_whatever_the_units(build):
    data = two_planes(80)
    data["x2"], data["x3"] = 1e6 * data.x2 + 1e9, data.x3 + 1e7
    res = build("y ~ .", data, n_clusters=2).fit()
    assert misplaced(res.labels) == 0
    by_hand = data.assign(y=1.0).to_numpy() @ res.params.to_numpy()
    chosen = by_hand[np.arange(80), res.predict_cluster(data)]
    assert_allclose(res.predict(data, "direct"), chosen, atol=1e-6)


def test_clusters_are_found_under_a_vast_common_trend():
    data = two_planes(100, gap=0).assign(y=lambda d: d.y + 1e8 * d.x3)
    assert misplaced(cw.clusterwise_ols("y ~ .", data, n_clusters=2).fit().labels) == 0


def test_an_intercept_alone_is_k_means_on_the_response():
    data = two_planes(60)
    res = cw.clusterwise_ols("y ~ 1", data, n_clusters=2).fit()
    assert_allclose(res.params.iloc[0], data.y.groupby(res.labels).mean())
    assert misplaced(res.labels) == 0
    assert "Intercept" in res.summary().as_text()
    with pytest.raises(ValueError, match="needs a predictor"):
        cw.clusterwise_pls("y ~ 1", data).fit()


def test_the_callers_function_subset_and_missing_rows():
    def twice(x):
        return 2 * x

    data = two_planes(80)
    data.loc[3, "x1"] = np.nan
    for build in (cw.clusterwise_ols, cw.ClusterwiseOLS.from_formula):
        res = build("y ~ twice(x1) + x2", data, data.index < 70, n_clusters=2).fit()
        assert list(res.labels.index) == [i for i in range(70) if i != 3]
        assert res.params.loc["twice(x1)", 0] == pytest.approx(1, abs=0.1)
    assert "Dropped for missing values: 1 row" in res.summary().as_text()


def test_a_search_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"need about [\d,.]+ GiB"):
        cw.clusterwise_ols("y ~ .", one_plane(), n_clusters=2).fit(n_starts=10**12)


def test_a_given_partition_keeps_its_names(tmp_path):
    data = two_planes(90).assign(site=["north", "south", "south"] * 30)
    res = cw.clusterwise_ols("y ~ x1", data).fit_partition("site")
    assert list(res.cluster_names) == ["south", "north"]
    assert "Cluster 1 (label north): 30 rows" in res.summary().as_text()
    for remove_data in (False, True):
        res.save(tmp_path / "fit", remove_data)
        loaded = cw.load(tmp_path / "fit")
        assert loaded.cluster_names.equals(res.cluster_names)
        assert loaded.equations() == res.equations()


def test_one_regressions_statistics_are_served_or_pointed_to():
    one = cw.clusterwise_ols("y ~ .", one_plane(), n_clusters=1).fit()
    assert one.t_test("x2 = 0").pvalue == pytest.approx(one.pvalues.loc["x2", 0])
    two = one.model.with_options(n_clusters=2).fit()
    with pytest.raises(cw.InvalidStatisticError, match=r"clusters\[k\].f_test"):
        two.f_test("x2 = 0")


@pytest.mark.parametrize("seed", range(3))
def test_listed_components_hold_for_equal_clusters_and_in_select(seed):
    data = two_planes(seed=seed)
    model = cw.clusterwise_pls("y ~ .", data, n_clusters=2, n_components=[3, 2])
    res = model.fit()
    assert (list(res.sizes), list(res.n_components)) == ([60, 60], [3, 2])
    assert list(cw.select(model, [2], cv=3).best.n_components) == [3, 2]


def test_a_predictor_may_be_named_const():
    data = one_plane().rename(columns={"x1": "const"})
    res = cw.ClusterwisePLS(data.y, data.drop(columns="y"), n_clusters=1).fit()
    assert list(res.params.index) == ["Intercept", "const", "x2"]
    assert_allclose(res.predict(data), res.fittedvalues)


@each_model
def test_rows_of_weight_zero_count_for_nothing(build):
    data = one_plane(80)
    spoilt = data.assign(w=np.arange(80) >= 10, y=data.y.mask(data.index < 10, 50))
    res = build("y ~ x1 + x2", spoilt, n_clusters=2, weights=1 * spoilt.w).fit()
    without = build("y ~ x1 + x2", data[10:], n_clusters=2).fit()
    assert_allclose(res.params, without.params)
    misses = [(50 - cluster.predict(data[:10])).abs() for cluster in res.clusters]
    assert list(res.labels) == [*np.argmin(misses, axis=0), *without.labels]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x1 + I(y > 0)", {}),
        ("np.exp(y) ~ x1 + y:x2", {}),
        ("y ~ x1", {"concomitant": "~ y"}),
        ("y ~ x1", {"groups": "y"}),
    ],
)
def test_the_response_cannot_help_to_predict_itself(formula, options):
    with pytest.raises(ValueError, match="response 'y' is also"):
        cw.regression_mixture(formula, one_plane(), **options)


def test_a_difference_may_be_explained_by_one_of_its_parts():
    res = cw.clusterwise_ols("I(y - x1) ~ x1", one_plane(), n_clusters=1).fit()
    assert abs(res.params.loc["x1", 0]) < 0.3


@each_model
def test_an_exact_line_is_one_cluster(build):
    data = one_plane(120, seed=2, p=1).assign(y=lambda d: 2 * d.x1 + 1)
    assert build("y ~ x1", data).fit().n_clusters == 1
