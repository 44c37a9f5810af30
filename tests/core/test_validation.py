"""Cross-validation and selection."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_predict,
)

import statsmodels_cw as cw
from tests.data import crossing_lines, one_plane, two_planes


def test_one_weighted_cluster_matches_scikit_learn():
    data, w = one_plane(50), np.linspace(1, 5, 50)
    found = cw.cross_validate(
        cw.clusterwise_ols("y ~ .", data, n_clusters=1, weights=w), KFold(5)
    )
    x = data[["x1", "x2"]]
    expected = cross_val_predict(
        LinearRegression(), x, data.y, cv=5, params={"sample_weight": w}
    )
    assert_allclose(found.predictions, expected)
    assert found.rmse == pytest.approx(
        np.sqrt(np.average((data.y - expected) ** 2, weights=w))
    )


def test_the_standard_error_is_that_of_a_root_mean_square():
    found = cw.cross_validate(
        cw.clusterwise_ols("y ~ .", one_plane(2_000), n_clusters=1)
    )
    assert found.rmse_se == pytest.approx(1 / np.sqrt(2 * 2_000), rel=0.1)


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_nothing_of_a_held_out_row_reaches_the_fit(n_clusters):
    data = two_planes(90, gap=1)
    changed = data.copy()
    changed.loc[:29, "y"] = 1e3 * np.arange(30)
    changed.loc[10:29, ["x1", "x2"]] *= 50
    split = [(np.arange(30, 90), np.arange(30))]
    before, after = (
        cw.cross_validate(
            cw.clusterwise_pls("y ~ .", rows, n_clusters=n_clusters), split
        ).predictions
        for rows in (data, changed)
    )
    assert_array_equal(before[:10], after[:10])
    assert before[30:].isna().all()


def test_clusters_of_noise_predict_nothing():
    data = one_plane(200).assign(y=np.random.default_rng(1).normal(size=200))
    model = cw.clusterwise_ols("y ~ .", data, n_clusters=2)
    assert model.fit().rsquared > 0.6
    assert cw.cross_validate(model).rsquared < 0.02


def test_folds_keep_groups_whole_unless_told_otherwise():
    data = crossing_lines().assign(firm=np.arange(200) % 20)
    model = cw.clusterwise_ols("y ~ x", data, n_clusters=2, groups="firm")
    assert cw.cross_validate(model).rmse > 1.5
    assert cw.cross_validate(model, GroupKFold(4)).rmse > 1.5
    with pytest.warns(UserWarning, match="their group"):
        assert cw.cross_validate(model, TimeSeriesSplit(3)).rmse < 0.4


def test_a_rare_level_breaks_no_fold():
    data = two_planes(60).assign(kind=["rare"] + ["a", "a", "b"] * 19 + ["b", "b"])
    for build in (cw.clusterwise_ols, cw.clusterwise_pls):
        assert cw.cross_validate(build("y ~ .", data, n_clusters=2)).rmse < 1


def test_bad_requests():
    model = cw.clusterwise_ols("y ~ .", one_plane(), n_clusters=1)
    with pytest.raises(TypeError, match=r"results\.model"):
        cw.cross_validate(model.fit())
    with pytest.raises(ValueError, match="cv=1"):
        cw.cross_validate(model, 1)
    with pytest.raises(ValueError, match="no row in both"):
        cw.cross_validate(model, [(np.arange(60), np.arange(50, 100))])
    with pytest.raises(TypeError, match="no option 'alpha'"):
        cw.select(model, alpha=[1, 2])


def test_select_compares_every_setting_on_the_same_folds():
    model = cw.clusterwise_pls("y ~ .", two_planes())
    rules = ["lda", LogisticRegression()]
    found = cw.select(
        model, [2, 3], n_components=[1, 3], cohesion=[0, 1], assign=rules, cv=4
    )
    table = found.table
    assert len(table) == 3 * 2 * 2 * 2
    assert set(table.n_clusters) == {1, 2, 3}
    row = table.query("n_clusters == 2 and n_components == 1 and cohesion == 0").iloc[0]
    alone = cw.cross_validate(
        model.with_options(n_clusters=2, n_components=1), 4, "lda"
    )
    assert row.rmse == alone.rmse
    assert table[table.chosen][["n_clusters", "n_components"]].to_numpy().tolist() == [
        [2, 3]
    ]
    assert list(found.best.n_components) == [3, 3]
    assert "n_clusters=2 was chosen" in found.summary().as_text()


def test_select_shows_what_the_rows_cannot_hold():
    model = cw.clusterwise_ridge("CO ~ .", cw.datasets.load_cigarettes())
    found = cw.select(model, alpha=[0.1, 100])
    assert found.table.rmse.isna().tolist() == [False] * 6 + [True] * 6
    assert (found.best.n_clusters, found.best.alpha[0]) == (1, 0.1)


def test_a_row_without_weight_does_not_scale_several_responses():
    data, errors = one_plane(p=3).assign(w=np.arange(100) > 0), []
    for value in (0, 1e6):
        data.loc[0, ["y", "x3"]] = value
        model = cw.clusterwise_ols(
            "y + x3 ~ x1", data, n_clusters=1, weights=1 * data.w
        )
        errors.append(cw.cross_validate(model).rmse)
    assert errors[0] == pytest.approx(errors[1])


def test_a_known_partition_is_validated_with_each_clusters_components():
    data = two_planes(180).assign(x3=lambda d: d.x1 + d.x2 + d.x3 / 10)
    data = data[data.index % 6 != 1]
    first, second, both = (
        cw.clusterwise_pls("y ~ .", data, n_clusters=2, n_components=count)
        .fit_partition(data.index % 2)
        .glance()["cv.rmse"][0]
        for count in ([3, 1], [1, 3], 3)
    )
    assert both < first < second


@pytest.mark.parametrize("n_clusters", [1, 2, "auto"])
@pytest.mark.parametrize(
    "build",
    [cw.clusterwise_pls, cw.clusterwise_pcr, cw.clusterwise_ridge, cw.typological_pls],
)
def test_a_fold_in_which_no_predictor_varies_predicts_its_mean(build, n_clusters):
    data = one_plane(30).assign(rare=np.arange(30) == 0)
    model = build("y ~ rare", data, n_clusters=n_clusters)
    held_out = cw.cross_validate(model, KFold(3), disp=False).predictions
    assert_allclose(held_out[:10], data.y[10:].mean(), atol=0.01)
    assert "cross-validated" in model.fit().summary().as_text()


def test_the_seed_fixes_a_splitter_that_has_none():
    model = cw.clusterwise_ols("y ~ .", one_plane(), n_clusters=1)
    splitter = KFold(3, shuffle=True)
    first, again, other = (
        cw.cross_validate(model, splitter, seed=seed).rmse for seed in (0, 0, 1)
    )
    assert first == again != other
    assert splitter.random_state is None


def test_a_fold_with_a_constant_response_leaves_the_intervals_finite():
    data = one_plane(20, p=1).assign(y=np.eye(20)[0])
    res = cw.clusterwise_pls("y ~ x1", data, n_clusters=1).fit()
    assert np.isfinite(res.get_prediction(data).summary_frame()).all(axis=None)
