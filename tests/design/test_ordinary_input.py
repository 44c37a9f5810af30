"""Input that other tools, or a spreadsheet, make easy to get silently wrong."""

import datetime
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.tools.sm_exceptions import EstimationWarning

import statsmodels_cw as cw
from statsmodels_cw.design import from_arrays
from tests.design.frames import read


def through_csv(frame, **options):
    return pd.read_csv(io.StringIO(frame.to_csv(**options)))


@pytest.mark.parametrize(
    "save",
    [
        through_csv,
        lambda f: through_csv(through_csv(f)),
        lambda f: through_csv(f.set_axis(np.arange(90, 0, -3))),
        lambda f: through_csv(f.set_axis([f"row {i}" for i in f.index])),
        lambda f: through_csv(f.assign(**{"": None}), index=False),
        pd.DataFrame.reset_index,
    ],
)
def test_dot_leaves_out_a_saved_index(frame, save):
    assert_allclose(read("y ~ .", save(frame)).x, read("y ~ .", frame).x)


def test_dot_keeps_real_data_under_such_names(frame):
    frame = frame[["y", "x", "k"]].rename(columns={"x": "Unnamed: 1", "k": "index"})
    assert read("y ~ .", frame).column_names[1:] == ["Unnamed: 1", "index"]


@pytest.mark.parametrize(
    "cell",
    [
        lambda k: datetime.date(2020, 1, k + 1),
        lambda k: datetime.time(k),
        lambda k: datetime.timedelta(k),
        lambda k: pd.Period("2020-01") + k,
        lambda k: pd.Timestamp(2020, 1, k + 1, tz="UTC"),
    ],
)
def test_dates_are_never_dummies_unasked(frame, cell):
    frame["when"] = frame.k.map(cell)
    with pytest.raises(ValueError, match=r"'when' holds.*C\(when\)"):
        read("y ~ .", frame)
    assert_array_equal(read("y ~ C(when)", frame).x, read("y ~ C(k)", frame).x)


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "object", "polars"])
def test_long_identifiers_stay_distinct(dtype):
    ids = [1_500_000_000_000_000_000 + i % 30 for i in range(90)] + [None]
    columns = {"y": np.sin(np.arange(91)), "x": np.cos(np.arange(91))}
    if dtype == "polars":
        frame = pytest.importorskip("polars").DataFrame(columns | {"id": ids})
    else:
        frame = pd.DataFrame(columns | {"id": pd.Series(ids, dtype=dtype)})
    assert read("y ~ C(id)", frame).x.shape == (90, 30)
    data = read("y ~ x", frame, groups="id")
    assert_array_equal(data.encoder.encode(frame).groups, [*range(30)] * 3 + [-1])


def test_identifiers_that_became_floats_are_refused(frame):
    frame["id"] = 1.5e18 + 1000.0 * frame.k
    for formula, groups in [("y ~ C(id)", None), ("y ~ x", "id")]:
        with pytest.raises(ValueError, match="may have merged"):
            read(formula, frame, groups=groups)


def test_powers_of_large_integers_do_not_overflow(frame):
    frame["people"] = (1e7 * frame.x).astype(int)
    assert_allclose(read("y ~ I(people**3)", frame).x[:, 1], frame.people**3.0)


@pytest.mark.parametrize("names", [[400, 402.5], ["400.0", "402.50"], [400.0, "402.5"]])
def test_a_number_names_its_column_however_it_is_written(frame, names):
    spectra = frame[["x", "z"]].set_axis(["400", "402.5"], axis=1)
    new = spectra.set_axis(names, axis=1).iloc[:, ::-1]
    for data in (
        read("y ~ .", spectra.assign(y=frame.y)),
        from_arrays(frame.y, spectra),
    ):
        assert_array_equal(data.encoder.encode(new).x, data.x)


def test_polars_serves_everywhere(frame):
    polars = pytest.importorskip("polars")
    table = polars.from_pandas(frame)
    found = read("y ~ x + g", table, subset=table["k"] > 0, weights=table["k"])
    expected = read("y ~ x + g", frame, subset=frame.k > 0, weights="k")
    assert_array_equal(
        np.c_[found.x, found.weights], np.c_[expected.x, expected.weights]
    )
    assert_array_equal(from_arrays(table["y"], table[["x", "z"]]).y[:, 0], frame.y)


@pytest.mark.parametrize(
    ("column", "unit"), [("x", 1e-170), ("y", 1e170), ("k", 1e-170)]
)
def test_units_past_the_range_are_refused(frame, column, unit):
    frame[column] *= unit
    with pytest.raises(ValueError, match="Change its unit"):
        read("y ~ x", frame, weights="k")


@pytest.mark.parametrize("build", [cw.clusterwise_ols, cw.regression_mixture])
def test_the_unit_of_the_weights_changes_nothing(frame, build):
    frame["y"] += 3 * frame.x * frame.flag
    usual, tiny, huge = (
        build("y ~ x", frame, weights=frame.x * unit, n_clusters=2).fit(n_starts=2)
        for unit in (1, 1e-100, 1e100)
    )
    assert_allclose([tiny.params, huge.params], [usual.params] * 2, 1e-6)


@pytest.mark.parametrize("build", [cw.clusterwise_ols, cw.clusterwise_pls])
@pytest.mark.parametrize("right", ["g * flag", "0 + g:flag", "C(g, Sum) * flag + x"])
def test_an_unseen_combination_gets_no_number(frame, build, right):
    unseen = (frame.g == "a") & frame.flag
    res = build(f"y ~ {right}", frame[~unseen], n_clusters=1).fit()
    with pytest.warns(EstimationWarning, match="no training row has their combination"):
        predicted = res.predict(frame)
    assert_array_equal(predicted.isna(), unseen)
    assert_allclose(predicted[~unseen], res.fittedvalues)


def test_least_squares_cannot_part_numbers_that_always_moved_together(frame):
    frame["twice"] = 2 * frame.x
    new = pd.DataFrame({"x": [1e3, 1.0], "twice": [2e3, 3.0]})
    res = cw.clusterwise_ols("y ~ x + twice", frame, n_clusters=1).fit()
    with pytest.warns(EstimationWarning, match="'x', 'twice'"):
        assert res.predict(new).isna().tolist() == [False, True]
    ridge = cw.ClusterwiseRidge.from_formula("y ~ x + twice", frame, n_clusters=1).fit()
    assert ridge.predict(new).notna().all()


@pytest.mark.parametrize("n_basis", [None, 6])
def test_a_decreasing_grid_gives_the_same_function(n_basis):
    rng = np.random.default_rng(0)
    grid = np.linspace(20, 63, 12).round() ** 2
    spectra, y = (
        pd.DataFrame(rng.normal(size=(40, 12)), columns=grid),
        rng.normal(size=40),
    )
    options = {"n_clusters": 1, "n_components": 2, "n_basis": n_basis}
    rising = cw.ClusterwisePLS(y, spectra, grid=grid, **options).fit()
    falling = cw.ClusterwisePLS(
        y, spectra.iloc[:, ::-1], grid=grid[::-1], **options
    ).fit()
    assert_allclose(falling.coefficient_function[::-1], rising.coefficient_function)
    for columns, points in [
        (spectra.iloc[:, ::-1], grid),
        (spectra.iloc[:, ::-1].add_prefix("nm"), np.arange(12)),
        (spectra, grid[::-1]),
        (spectra.rename(columns=str).sort_index(axis=1), grid),
    ]:
        with pytest.raises(ValueError, match="another order"):
            cw.ClusterwisePLS(y, columns, grid=points)
    cw.ClusterwisePLS(y, spectra.iloc[:, ::-1], grid=1e7 / grid[::-1])


def test_shared_terms_join_the_model_and_survive_new_options(frame):
    model = cw.clusterwise_ols("y ~ x + z:k", frame, shared="~ g + k:z")
    names = np.array(model.exog_names)
    shared = list(model.with_options(n_clusters=3).method().shared)
    assert names[shared].tolist() == ["g[T.b]", "g[T.c]", "z:k"]
    assert cw.clusterwise_ols("y ~ x", frame, shared="~ 1 + x").method().shared == (
        0,
        1,
    )
    exog = frame[["x"]].assign(one=1.0, z=frame.z)
    assert cw.ClusterwiseOLS(frame.y, exog, shared=["one", "z"]).method().shared == (
        0,
        2,
    )
    assert cw.ClusterwiseOLS(frame.y, exog.to_numpy(), shared=[0]).method().shared == (
        1,
    )
    with pytest.raises(ValueError, match="cannot share"):
        cw.clusterwise_pls("y ~ x", frame, shared="~ z")
    with pytest.raises(ValueError, match="'w', which is not a term"):
        cw.ClusterwiseOLS(frame.y, exog, shared=["w"])


def test_offsets_and_binomial_responses(frame):
    frame = frame.assign(fails=2)[["k", "fails", "x", "z", "y"]]
    data = read("k + fails ~ .", frame, binomial=True, offset="z", exposure="x")
    assert data.column_names == ["Intercept", "y"]
    assert_allclose(data.y[:, 0] * data.trials, frame.k)
    assert_allclose(data.offset, frame.z + np.log(frame.x))
    assert_allclose(data.encoder.encode(frame, exposure=np.ones(30)).offset, frame.z)
    with pytest.raises(ValueError, match="Pass offset="):
        data.encoder.encode(frame.drop(columns="z"))
    assert_array_equal(read("I(k > 1) ~ x", frame, binomial=True).y[:, 0], frame.k > 1)
    with pytest.raises(ValueError, match="must count successes"):
        read("y + k ~ x", frame, binomial=True)


def test_scale_x_leaves_the_responses_in_their_units(frame):
    pls = pytest.importorskip("sklearn.cross_decomposition").PLSRegression
    x, y = frame[["x", "z", "k"]], np.c_[frame.y, 30 * np.sin(frame.x)]
    res = cw.ClusterwisePLS(y, x, n_clusters=1, n_components=1, scale="x").fit()
    reference = pls(1, scale=False, tol=1e-20).fit(x / x.std(), y)
    assert_allclose(res.fittedvalues, reference.predict(x / x.std()), atol=1e-8)


@pytest.mark.parametrize("twin", ["Côte ", "CÔTE", "Co\u0302te", "Côte.", "Côte\xa0"])
def test_a_level_spelt_two_ways_is_refused(frame, twin):
    frame["g"] = ["Côte", "AA", "Aa"] * 10
    assert read("y ~ g", frame).x.shape[1] == 3
    frame.loc[0, "g"] = twin
    for term in ("g", "C(g)"):
        with pytest.raises(ValueError, match="look like one"):
            read(f"y ~ {term}", frame)
    assert (
        read("y ~ C(g, levels=known)", frame, {"known": list(set(frame.g))}).x.shape[1]
        == 4
    )
