"""What a panel fit reports, predicts and refuses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.tools.sm_exceptions import EstimationWarning

import statsmodels_cw as cw
from benchmarks.panel_data import Panel


def model(data, formula="y ~ x + z", **options):
    return cw.clusterwise_panel(formula, data, entity="id", time="t", **options)


def text_of(report):
    return " ".join(str(report).split())


@pytest.fixture(scope="module")
def data():
    data = Panel((0, 3), 24, 10, paths=1).draw(0)
    return data.assign(id="firm " + data.id.astype(str), t=data.t + 2000)


@pytest.fixture(scope="module")
def res(data):
    return model(data, time_effects="cluster").fit()


def test_auto_finds_the_clusters_and_the_summary_names_them(res, data):
    assert (res.verdict, res.n_clusters, res.cov_type) == ("latent", 2, "bootstrap")
    assert pd.crosstab(res.labels, data.cluster).max().tolist() == [120, 120]
    assert res.selection["bic"][2] < res.selection["bic"][1]
    text = text_of(res.summary())
    assert "No. Entities: 24" in text and "12 entities" in text
    assert ", ".join(res.members()[1]) in text
    assert f"R-squared (within): {res.rsquared_within:.3f}" in text
    assert "Entities 24 12 12" in text_of(res.table())
    assert res.stability.clusters.min() > 0.9


def test_the_plot_draws_each_path_in_its_band(res):
    ax = res.plot_time_effects().axes[0]
    drawn = [line.get_ydata() for line in ax.lines if len(line.get_xdata()) == 10]
    assert_allclose(drawn, res.time_effects.T)
    assert len(ax.collections) == 2
    # A period's mean of 12 errors of variance one, less the mean over the periods.
    assert_allclose(res.time_effects_bse.mean(), np.sqrt(0.9 / 12), 0.25)


def test_predicting_known_and_new_entities(res, data):
    assert_allclose(res.predict(data), res.fittedvalues)
    assert_allclose(res.clusters[0].fittedvalues, res.fittedvalues[res.labels == 0])
    new = data.head(10).assign(id="unknown")
    laws = res.params.loc["Intercept"] + new[["x", "z"]] @ res.params.drop("Intercept")
    laws += res.time_effects.to_numpy()
    assert_allclose(res.predict(new), (laws * res.predict_proba(new)).sum(axis=1))
    known, unknown = (
        np.diff(res.get_prediction(rows).conf_int(obs=True))
        for rows in (data.head(10), new)
    )
    assert np.all(known < unknown)


def test_an_unseen_period_is_an_error_only_under_time_effects(res, data):
    later = data.tail(3).assign(t=2031)
    with pytest.raises(ValueError, match=r"no time effect.*2031.*2000 to 2009"):
        res.predict(later)
    with pytest.raises(ValueError, match="need their periods"):
        res.predict(later.drop(columns="t"))
    plain = model(data, n_clusters=2).fit()
    assert_allclose(plain.predict(later), plain.fittedvalues.tail(3))


def test_cross_validation_predicts_rows_of_known_entities():
    data = Panel((0, 3), 24, 10).draw(1)
    data["y"] += 100 * data.id
    assert 1 < cw.cross_validate(model(data, n_clusters=2)).rmse < 1.3
    assert cw.select(model(data), [1, 2, 3]).best.n_clusters == 2


def test_a_slope_that_a_cluster_cannot_identify_is_not_reported():
    data = Panel((0, 3), 24, 10).draw(2)
    data["law"] = (
        np.where(data.cluster == 0, data.id % 4 == 0, data.t > data.id % 7) * 1.0
    )
    res = model(data, "y ~ x + law", n_clusters=2).fit()
    steady = res.entity_labels[0]
    for table in (res.params, res.bse, res.pvalues):
        assert table.loc["law"].isna().tolist() == [k == steady for k in (0, 1)]
    assert "law" not in res.equations()[steady]
    assert_allclose(res.predict(data), res.fittedvalues)
    with pytest.warns(EstimationWarning, match="120 of the rows cannot be estimated"):
        changed = res.predict(data.assign(law=1 - data.law))
    assert (changed.isna() == (data.cluster == 0)).all()


@pytest.mark.parametrize("kind", ["auto", "cluster"])
def test_a_cluster_of_one_entity_has_errors_that_are_not_zero(kind):
    data = Panel(n_entities=12).draw(3)
    data["y"] += 9 * data.x * (data.id == 0)
    own = model(data, n_clusters=2)
    res = own.fit(cov_type=kind)
    assert res.members()[1] == [0]
    assert np.all(res.bse[1] >= 0.99 * own.fit(cov_type="nonrobust").bse[1])


def test_paths_alone_can_be_clustered():
    data = Panel((0, 0), 24, paths=3).draw(0)
    res = model(data, "y ~ 1", time_effects="cluster").fit()
    assert pd.crosstab(res.labels, data.cluster).max().tolist() == [120, 120]
    assert "Members" in text_of(res.summary())


def test_the_summary_says_what_became_of_the_dynamic_bias():
    data = Panel(n_entities=12, rho=0.5).draw(4)
    data["before"] = data.groupby("id").y.shift()
    for rows, formula, words in [
        (data, "y ~ lag(y)", "corrected for the bias of order 1/T by the half-panel"),
        (data, "y ~ before", "before is a lag of the response"),
        (data[data.t < 4], "y ~ lag(y)", "jackknife could not correct"),
    ]:
        assert words in text_of(model(rows, formula, n_clusters=1).fit().summary())


def test_entities_with_one_row_are_named_and_left_out(data):
    cut = data[(data.id != "firm 3") | (data.t == 2004)]
    with pytest.warns(EstimationWarning, match="one usable row.*'firm 3'"):
        res = model(cut, n_clusters=2).fit()
    assert_allclose(
        res.params, model(cut[cut.id != "firm 3"], n_clusters=2).fit().params
    )
    assert "firm 3" not in res.entity_labels and res.nobs == 230
    assert "one usable row: firm 3" in text_of(res.summary())


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + cluster", {}, "entity effects absorb 'cluster'"),
        ("y ~ x + C(id)", {}, r"entity effects absorb 'C\(id\)'"),
        ("y ~ x + t", {"time_effects": True}, "time effects absorb 't'"),
        ("y ~ x + I(t - cluster)", {"time_effects": "cluster"}, "time effects absorb"),
        ("y ~ x", {"n_clusters": 25}, "only 24 entities"),
        ("y ~ x", {"n_clusters": 5, "min_cluster_size": 5}, "at most n_clusters=4"),
        ("y ~ x", {"n_clusters": 24, "time_effects": "cluster"}, "rows exactly"),
        ("y ~ x", {"shared": "~ x"}, "Nothing could differ"),
        ("y ~ x", {"time_effects": "group"}, "False, True or 'cluster'"),
        ("y ~ x", {"bias_correction": True}, "'jackknife'"),
        ("y + z ~ x", {}, "one response"),
    ],
)
def test_refusals_name_their_cause(data, formula, options, message):
    with pytest.raises(ValueError, match=message):
        model(data, formula, **options).fit()


def test_the_index_of_a_panel_is_checked(data):
    with pytest.raises(ValueError, match=r"more than one row: \('firm 0', 2002\)"):
        model(pd.concat([data, data.iloc[[2]]]))
    with pytest.raises(ValueError, match="needs entity= and time="):
        cw.clusterwise_panel("y ~ x", data, entity="id")
    with pytest.raises(ValueError, match="ClusterwisePanel"):
        cw.clusterwise_ols("y ~ x + C(id)", data, groups="id")


def test_statistics_that_would_ignore_the_effects_are_refused(data):
    cluster = model(data).fit_partition("cluster").clusters[0]
    for name in ("llf", "HC1_se", "get_influence", "leverage"):
        with pytest.raises(cw.InvalidStatisticError):
            getattr(cluster, name)
    with pytest.raises(cw.InvalidStatisticError):
        cw.influence_report(cluster)


@pytest.mark.parametrize("remove_data", [False, True])
def test_a_saved_fit_predicts_alike(res, data, tmp_path, remove_data):
    errors = res.bse
    res.save(tmp_path / "panel.cw", remove_data)
    loaded = cw.load(tmp_path / "panel.cw")
    assert_allclose(loaded.predict(data), res.predict(data))
    assert_allclose(loaded.bse, errors)
    pd.testing.assert_frame_equal(loaded.time_effects, res.time_effects)
    pd.testing.assert_series_equal(loaded.entity_labels, res.entity_labels)
