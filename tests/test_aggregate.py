import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from sklearn.ensemble import RandomForestRegressor

import statsmodels_cw as cw
from statsmodels_cw.engine.sample import Sample
from statsmodels_cw.ensemble.forest import Forest, _random_tree
from statsmodels_cw.ensemble.stacking import stacking_weights
from tests.shared import shared_csv


def rmse(errors):
    return np.sqrt(np.mean(np.square(np.asarray(errors))))


def coverage(frame, y):
    return np.mean((frame["obs_ci_lower"] < y) & (y < frame["obs_ci_upper"]))


def curved(n, seed):
    """Return a curved response, noisier where v is large, in awkward units."""
    rng = np.random.default_rng(seed)
    u, v = rng.uniform(-2, 2, (2, n))
    kind = rng.choice(["a", "b", "<c>"], n)
    y = 2 * np.sin(2 * u) + u * v + (kind == "b")
    y += np.where(v > 0, 0.9, 0.2) * rng.standard_normal(n)
    return pd.DataFrame({"y": y, "u": 1e7 + 1e6 * u, "v": v, "kind": kind})


@pytest.fixture(scope="module")
def fitted():
    return cw.aggregate(cw.clusterwise_ols("y ~ .", curved(600, 0)), disp=False)


@pytest.fixture(scope="module")
def new():
    return curved(3_000, 1)


def test_beats_a_forest_on_a_curve_and_knows_its_error(fitted, new):
    x, x_new = (
        pd.get_dummies(data.drop(columns="y")) for data in (curved(600, 0), new)
    )
    forest = RandomForestRegressor(random_state=0).fit(x, curved(600, 0).y)
    error = rmse(fitted.predict(new) - new.y)
    assert error < 0.95 * rmse(forest.predict(x_new) - new.y)
    assert fitted.rmse == pytest.approx(error, rel=0.12)


def test_intervals_cover_and_follow_the_noise(fitted, new):
    frame = fitted.get_prediction(new).summary_frame(0.05)
    assert 0.93 <= coverage(frame, new.y) <= 0.98
    width = frame["obs_ci_upper"] - frame["obs_ci_lower"]
    assert width[new.v > 0.5].mean() > 1.3 * width[new.v < -0.5].mean()
    np.testing.assert_allclose(frame["mean"], fitted.predict(new))


def test_equations_give_the_predictions(fitted, new):
    terms = {"Intercept": 1, "u": new.u, "v": new.v}
    terms |= {f"kind[T.{level}]": new.kind == level for level in "ab"}
    equations = fitted.equations(new)
    assert set(equations.columns) == set(terms)
    total = sum(equations[name] * values for name, values in terms.items())
    np.testing.assert_allclose(total, fitted.predict(new), atol=1e-9)
    # The true slope of v is u.
    assert np.corrcoef(equations["v"], new.u)[0, 1] > 0.7


def test_new_rows_stay_in_place(fitted, new):
    rows = new.head(4).drop(columns="y").set_axis([7, 7, 3, 7]).iloc[:, ::-1]
    expected = fitted.predict(new.head(4)).to_numpy(copy=True)
    rows.iloc[1, 1], expected[1] = np.nan, np.nan
    np.testing.assert_allclose(fitted.predict(rows), expected)
    for table in fitted.equations(rows), fitted.get_prediction(rows).summary_frame():
        assert list(table.index) == [7, 7, 3, 7]
        assert list(table.isna().any(axis=1)) == [False, True, False, False]
    np.testing.assert_allclose(fitted.predict(new.iloc[0]), expected[:1])
    assert fitted.equations(new.head(0)).shape == (0, 5)
    assert fitted.get_prediction(new.head(0)).summary_frame().empty
    with pytest.raises(ValueError, match="other"):
        fitted.predict(new.head().assign(kind="other"))


def test_pickles_and_reports(fitted, new):
    copy = pickle.loads(pickle.dumps(fitted))
    pd.testing.assert_frame_equal(
        *(res.get_prediction(new.head()).summary_frame() for res in (copy, fitted))
    )
    members = fitted.members
    assert members["weight"].sum() == pytest.approx(1)
    assert members["weight"].filter(regex="layer|Experts").sum() > 0.8
    text = fitted.summary().as_text()
    assert f"{fitted.rmse:.4f}" in text
    assert all(name in text for name in members.index)


def test_the_seed_alone_fixes_the_result(new):
    import joblib

    model = cw.clusterwise_ols("y ~ .", curved(100, 2))
    first, other = (cw.aggregate(model, seed).predict(new.head()) for seed in (0, 1))
    with joblib.parallel_config(backend="threading"):
        again = cw.aggregate(model, n_jobs=2).predict(new.head())
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("seed", range(3))
def test_no_worse_than_one_regression_on_a_plane(seed):
    rng = np.random.default_rng(seed)
    x = sm.add_constant(rng.standard_normal((2_200, 4)))
    y = x @ [1, 2, -1, 0.5, 0] + rng.standard_normal(len(x))
    res = cw.aggregate(cw.ClusterwiseOLS(y[:200], x[:200]))
    plain = sm.OLS(y[:200], x[:200]).fit().predict(x[200:])
    assert rmse(res.predict(x[200:]) - y[200:]) < 1.01 * rmse(plain - y[200:])


def test_noise_is_not_predicted():
    x, y = np.split(np.random.default_rng(0).standard_normal((200, 6)), [5], axis=1)
    assert cw.aggregate(cw.ClusterwisePLS(y, x)).rsquared < 0.02


@pytest.mark.parametrize(
    ("build", "case", "bound"),
    [
        (cw.clusterwise_pls, 1, 0.7),
        (cw.clusterwise_pls, 2, 1.1),
        (cw.clusterwise_ols, 2, 1.1),
    ],
)
def test_recovers_the_papers_cases(build, case, bound):
    res = cw.aggregate(build("y ~ .", cw.datasets.simulate(case)))
    test = pd.concat(cw.datasets.simulate(case, seed=s) for s in range(1, 9))
    assert rmse(res.predict(test) - test.y) < bound


def test_wide_data_with_two_responses_and_no_constant():
    rng = np.random.default_rng(0)
    hidden = rng.uniform(-2, 2, (300, 2))
    x = hidden @ rng.standard_normal((2, 400)) + 0.1 * rng.standard_normal((300, 400))
    y = np.c_[hidden[:, 0] ** 2, 1e4 * np.sin(2 * hidden[:, 1])]
    res = cw.aggregate(cw.ClusterwiseOLS(y[:100], x[:100]))
    predicted = res.predict(x[100:])
    assert np.all((predicted - y[100:]).std(axis=0) < 0.4 * y.std(axis=0))
    equations = res.equations(x[100:]).reshape(200, 2, 401)
    total = np.einsum("mqp,mp->mq", equations, sm.add_constant(x[100:]))
    np.testing.assert_allclose(total, predicted, atol=1e-7)


def test_weights_count(new):
    covered = []
    for seed in 3, 4, 5:  # one data set's coverage varies by two points
        data = curved(400, seed).assign(w=np.tile([1, 1, 1e-4, 0], 100))
        data.loc[data.w == 0, "y"] = 1e6
        data.loc[data.w == 1e-4, "y"] += np.random.default_rng(seed).normal(0, 60, 100)
        res = cw.aggregate(cw.clusterwise_ols("y ~ u + v + kind", data, weights="w"))
        assert res.nobs == 300
        frame = res.get_prediction(new, weights=1).summary_frame()
        assert rmse(frame["mean"] - new.y) < 1.2
        covered.append(coverage(frame, new.y))
    assert 0.92 < np.mean(covered) < 0.98


def test_known_groups_are_told_from_new_ones():
    rng = np.random.default_rng(0)
    firm, x = np.tile(np.arange(30), 30), rng.standard_normal(900)
    y = np.where(firm % 2, 3, -3) * x + 0.3 * rng.standard_normal(900)
    data = pd.DataFrame({"y": y, "x": x, "firm": firm})
    res = cw.aggregate(cw.clusterwise_ols("y ~ x", data[:240], groups="firm"))
    known = data[240:]
    mixed = pd.concat([known, known.assign(firm=-1)])
    frame = res.get_prediction(mixed).summary_frame()
    assert rmse(frame["mean"][:660] - known.y) < 0.35
    assert res.rmse > 2.5
    for part in frame[:660], frame[660:]:
        assert 0.9 < coverage(part, known.y) < 0.99
    equations = res.equations(mixed)
    total = equations["Intercept"] + equations["x"] * mixed.x
    np.testing.assert_allclose(total, frame["mean"], atol=1e-10)
    assert "known" in res.summary().as_text()


def test_an_exact_line_and_a_rare_value():
    x = np.arange(20.0)
    res = cw.aggregate(cw.clusterwise_ols("y ~ x", {"y": 2 * x + 1, "x": x}))
    frame = res.get_prediction({"x": [30.0]}).summary_frame()
    np.testing.assert_allclose(frame.drop(columns="mean_se"), 61)
    rare = cw.aggregate(cw.clusterwise_ols("y ~ x", {"y": x % 3, "x": 1.0 * (x == 0)}))
    assert rare.predict({"x": [0.0]}).item() == pytest.approx(1, abs=0.1)


def test_a_response_that_is_constant_in_a_fold():
    data = curved(60, 0).assign(y=np.r_[1, np.zeros(59)])
    res = cw.aggregate(cw.clusterwise_ols("y ~ .", data))
    frame = res.get_prediction(data).summary_frame(0.01)
    assert (frame["obs_ci_upper"] - frame["obs_ci_lower"]).between(0.5, 1e3).all()


def test_refusals(fitted):
    data = curved(30, 0)
    with pytest.raises(TypeError, match=r"results\.model"):
        cw.aggregate(fitted)
    with pytest.raises(ValueError, match="at least 10 rows"):
        cw.aggregate(cw.clusterwise_ols("y ~ v", data.head(9)))
    with pytest.raises(ValueError, match="predictor that varies"):
        cw.aggregate(cw.clusterwise_ols("y ~ 1", data))
    with pytest.raises(ValueError, match="at most 1"):
        cw.aggregate(cw.clusterwise_pls("y ~ v", data, n_components=2))


def test_models_whose_mean_is_not_linear_are_refused():
    data = curved(40, 0).assign(n=np.arange(40) % 5, firm=np.arange(40) // 5)
    with pytest.raises(ValueError, match="family, link or offset"):
        cw.aggregate(cw.regression_mixture("n ~ v", data, family="poisson"))
    with pytest.raises(ValueError, match="panel's effects"):
        cw.aggregate(cw.clusterwise_panel("y ~ v", data, entity="firm", time="n"))


def test_copies_of_rows_add_no_precision(new):
    copies = pd.concat([curved(60, 4)] * 4)
    res = cw.aggregate(cw.clusterwise_ols("y ~ u + v", copies, shared="~ v"))
    assert res.rmse == pytest.approx(rmse(res.predict(new) - new.y), rel=0.2)
    # That of 60 normal errors; 240 would halve it.
    assert res.rmse_se / res.rmse > 0.8 / np.sqrt(2 * 60)


def test_forest_matches_scikit_learns_trees():
    rng = np.random.default_rng(0)
    x, new = rng.standard_normal((2, 80, 3), np.float32)
    y, w = rng.standard_normal((80, 2)), rng.uniform(1, 3, 80)
    forest = Forest.grow(x, y, w, 1, 4, np.random.default_rng(1))
    tree = _random_tree(Sample(x, y, w), 4, np.random.default_rng(1))
    np.testing.assert_allclose(forest.average(y, new), tree.predict(new)[..., 0])


def test_stacking_weights_are_the_constrained_optimum():
    rng = np.random.default_rng(0)
    errors = rng.standard_normal((4, 500)) * [[2], [1], [1.5], [1]]
    errors[3] += 2 * errors[1]
    best = minimize(
        lambda w: np.mean((w @ errors) ** 2),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    found = stacking_weights(errors[..., None], np.arange(500), np.array([0]))
    np.testing.assert_allclose(found, best.x, atol=1e-5)


def test_beats_a_forest_on_concrete():
    data = shared_csv("concrete").sample(frac=1, random_state=0)
    train, test = data[:800], data[800:]
    res = cw.aggregate(cw.clusterwise_pls("strength ~ .", train), disp=False)
    forest = RandomForestRegressor(random_state=0)
    forest.fit(train.drop(columns="strength"), train.strength)
    theirs = forest.predict(test.drop(columns="strength"))
    assert rmse(res.predict(test) - test.strength) < rmse(theirs - test.strength)
