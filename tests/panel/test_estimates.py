"""Panel estimates against dummies, linearmodels, brute force and published tables."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import statsmodels_cw as cw
from benchmarks.panel import democracy_model, savings_model
from benchmarks.panel_data import Panel
from tests.shared import reference, shared_csv

SLOPES = ["x", "z"]
EFFECTS = list(itertools.product([True, False], [False, True, "cluster"]))


def model(data, formula="y ~ x + z", **options):
    return cw.clusterwise_panel(formula, data, entity="id", time="t", **options)


@pytest.fixture(scope="module")
def ragged():
    data = Panel((0, 2), 16, 8, shocks=1, missing=0.25).draw(0)
    data["w"] = np.random.default_rng(0).uniform(0.5, 3, len(data))
    return data.sample(frac=1, random_state=0)


@pytest.mark.parametrize(("entity", "time"), EFFECTS)
def test_a_known_partition_equals_least_squares_on_dummies(ragged, entity, time):
    data = ragged.assign(cell=ragged.t + 100 * ragged.cluster * (time == "cluster"))
    levels = "C(id)" if entity else "1" if time == "cluster" else "C(cluster)"
    formula = f"y ~ C(cluster):x + z + {levels}" + " + C(cell)" * bool(time)
    x, root = smf.ols(formula, data).data.orig_exog, np.sqrt(data.w)
    x = x.loc[:, np.abs(np.diag(np.linalg.qr(x, "r"))) > 1e-9]
    whitened = sm.OLS(data.y * root, x.mul(root, axis=0))
    own = model(
        data, shared="~ z", weights="w", entity_effects=entity, time_effects=time
    )
    names = ["C(cluster)[0]:x", "C(cluster)[1]:x", "z"]
    for kind in ("nonrobust", "HC0", "HC3"):
        other = whitened.fit(cov_type=kind)
        res = own.fit_partition("cluster", cov_type=kind)
        for mine, theirs in [(res.params, other.params), (res.bse, other.bse)]:
            assert_allclose([*mine.loc["x"], mine.loc["z", 0]], theirs[names], 1e-7)
    assert_allclose(res.fittedvalues, other.fittedvalues / root, atol=1e-9)
    assert_allclose(res.predict(data), other.fittedvalues / root, atol=1e-9)

    parts = (
        data[SLOPES].mul(res.params.loc[SLOPES, res.labels].T.to_numpy()).sum(axis=1)
    )
    if entity:
        parts += res.entity_effects[data.id].to_numpy()
    if time:
        parts += res.time_effects.to_numpy()[data.t, res.labels]
    if entity or time:
        assert_allclose(parts, res.fittedvalues, atol=1e-9)


@pytest.mark.parametrize("balanced", [True, False])
@pytest.mark.parametrize(
    ("entity", "time"), [(True, False), (True, True), (False, True)]
)
def test_one_cluster_equals_panel_ols(balanced, entity, time):
    linearmodels = pytest.importorskip("linearmodels")
    data = Panel(n_entities=20, shocks=1, missing=0.0 if balanced else 0.3).draw(1)
    data = data.set_index(["id", "t"])
    effects = " + EntityEffects" * entity + " + TimeEffects" * time
    other = linearmodels.PanelOLS.from_formula(f"y ~ 1 + x + z{effects}", data)
    own = cw.clusterwise_panel(
        "y ~ x + z", data, n_clusters=1, entity_effects=entity, time_effects=time
    )
    for kind, theirs in [
        ("nonrobust", other.fit()),
        ("HC1", other.fit(cov_type="robust")),
        ("cluster", other.fit(cov_type="clustered", cluster_entity=True)),
    ]:
        res = own.fit(cov_type=kind)
        assert_allclose(res.params[0], theirs.params, 1e-7)
        assert_allclose(res.bse[0], theirs.std_errors, 1e-7)
    assert res.df_resid == theirs.df_resid
    if not time:
        assert_allclose(res.rsquared_within, theirs.rsquared_within)


@pytest.mark.parametrize("time", [False, True, "cluster"])
def test_the_search_finds_the_best_of_all_partitions(time):
    data = Panel(n_entities=7, n_periods=6, spread=0.5, missing=0.1).draw(2)
    own = model(data, "y ~ x", n_clusters=2, time_effects=time)
    sides = itertools.product([0, 1], repeat=6)
    partitions = [np.array([0, *side])[data.id] for side in sides if any(side)]
    best = min(own.fit_partition(labels).criterion for labels in partitions)
    assert_allclose(own.fit().criterion, best)


def test_many_entities_are_searched_on_a_subsample_and_all_placed():
    data = Panel((0, 3), 2_500, 6, missing=0.1).draw(3)
    own = model(data, n_clusters=2, time_effects=True)
    res = own.fit()
    assert res.search.n_rows < len(data) / 2
    assert res.criterion <= own.fit_partition("cluster").criterion
    given = own.fit_partition(res.labels)
    assert_allclose(res.bse.loc[SLOPES], given.bse.loc[SLOPES], 0.25)


def test_entities_that_rarely_meet_need_no_full_grid():
    data = Panel(n_entities=150, n_periods=3).draw(4)
    data["t"] += data.id // 3
    expected = smf.ols("y ~ x + z + C(id) + C(t)", data).fit()
    res = model(data, n_clusters=1, time_effects=True).fit()
    assert_allclose(res.params[0][SLOPES], expected.params[SLOPES], 1e-8)


def test_units_and_row_order_change_nothing(ragged):
    options = {"n_clusters": 2, "time_effects": True, "weights": "w"}
    res = model(ragged, **options).fit()
    other = ragged.assign(
        x=ragged.x * 1e-30, z=ragged.z + 1e7, y=ragged.y * 1e12, w=ragged.w * 1e-40
    )
    scaled = model(other.sort_index(), **options).fit()
    assert_allclose(
        scaled.fittedvalues[ragged.index] / 1e12, res.fittedvalues, atol=1e-6
    )


def test_rows_of_weight_zero_do_not_count(ragged):
    data = ragged.assign(w=ragged.w * (ragged.t != 3) * (ragged.id != 5))
    options = {"weights": "w", "n_clusters": 2, "time_effects": "cluster"}
    res, without = (model(d, **options).fit() for d in (data, data[data.w > 0]))
    assert_allclose(res.params, without.params)
    assert 5 not in res.entity_labels and res.time_effects.loc[3].isna().all()


@pytest.mark.parametrize(("entity", "count"), [(False, 3), (False, 10), (True, 4)])
def test_the_published_grouped_fixed_effects(entity, count):
    tables = reference("panel_democracy")
    row = tables["with_entity_effects" if entity else "without_entity_effects"][
        count - 1
    ]
    res = democracy_model(shared_csv("democracy"), count, entity).fit(
        cov_type="cluster"
    )
    assert res.criterion == pytest.approx(row["objective"], abs=6e-4)
    for term in ("lag_dem", "lag_income"):
        assert res.shared_params[term] == pytest.approx(row[term], abs=6e-4)
        assert res.bse.loc[term, 0] == pytest.approx(row[f"se_{term}"], abs=0.003)


def test_the_published_savings_table():
    published, data = reference("panel_savings"), shared_csv("savings")
    groups = data.code.astype(str).map(published["group_of_code"])
    res = savings_model(data, "jackknife").fit_partition(groups)
    expected = list(published["params"].values())
    assert_allclose(res.params.drop("Intercept").T, expected, atol=1e-6)
    assert_allclose(res.criterion, published["ssr_of_that_partition"], atol=1e-4)
    found = savings_model(data, None).fit()
    assert_allclose(found.ssr, published["least_ssr_known"], atol=1e-4)


def test_a_lag_of_the_response_turns_the_jackknife_on():
    data = Panel(n_entities=400, n_periods=13, rho=0.6).draw(5)
    formula = "y ~ lag(y) + x + z"
    res = model(data, formula, n_clusters=1).fit()
    plain = model(data, formula, n_clusters=1, bias_correction=None).fit()
    assert abs(res.params[0]["lag(y)"] - 0.6) < 0.02 < 0.6 - plain.params[0]["lag(y)"]

    data["before"] = data.groupby("id").y.shift()
    parts = data[data.t > 0], data[data.t.between(1, 6)], data[data.t > 6]
    whole, first, second = (
        model(part, "y ~ before + x + z", n_clusters=1).fit().params[0]
        for part in parts
    )
    assert_allclose(res.params[0][1:], (2 * whole - (first + second) / 2)[1:])


def test_a_slope_that_one_half_cannot_identify_is_fitted_given_the_corrected_ones():
    data = Panel(n_entities=30, n_periods=13, rho=0.5).draw(6)
    data["law"] = 1.0 * (data.t > 9) * (data.id % 2)
    slopes = model(data, "y ~ lag(y) + x + law", n_clusters=1).fit().params[0]
    data["rest"] = data.y - slopes["lag(y)"] * data.groupby("id").y.shift()
    data["rest"] -= slopes["x"] * data.x
    assert_allclose(
        slopes["law"], smf.ols("rest ~ law + C(id)", data).fit().params["law"]
    )


def test_arrays_give_the_same_fit(ragged):
    res = model(ragged, "y ~ 0 + x + z", n_clusters=2, shared="~ z").fit()
    y, x, entity, time = (ragged[c].to_numpy() for c in ("y", SLOPES, "id", "t"))
    own = cw.ClusterwisePanel(y, x, entity=entity, time=time, n_clusters=2, shared=[1])
    assert_allclose(own.fit().params, res.params)
    assert_allclose(own.fit().predict(x, entity=entity), res.fittedvalues)
    indexed = ragged.set_index(["id", "t"])
    frames = cw.ClusterwisePanel(indexed.y, indexed[SLOPES], n_clusters=2, shared=["z"])
    pd.testing.assert_series_equal(frames.fit().entity_labels, res.entity_labels)
