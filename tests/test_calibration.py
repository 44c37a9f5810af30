"""New rows against a calibration: scores, distances, flags and test-set figures."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score, root_mean_squared_error

import statsmodels_cw as cw
from tests.shared import shared_csv

BANDS = np.exp(-((np.linspace(0, 6, 80) - np.c_[1:6:2]) ** 2))


def spectra(count, seed=0):
    rng = np.random.default_rng(seed)
    amounts = rng.normal(size=(count, 3))
    frame = pd.DataFrame(amounts @ BANDS + rng.normal(0, 0.05, (count, 80)))
    return frame.add_prefix("nm").assign(
        y=5 + amounts[:, 0] + rng.normal(0, 0.1, count)
    )


def calibrate(rows, formula="y ~ .", **options):
    options = {"n_clusters": 1, "n_components": 3} | options
    return cw.clusterwise_pls(formula, rows, **options).fit(n_starts=2, refine=0)


TRAIN, NEW = spectra(60), spectra(20, 1)


@pytest.mark.parametrize("scale", [False, True])
def test_scores_and_distances_match_scikit_learn(scale):
    res, x, new = calibrate(TRAIN, scale=scale), TRAIN.iloc[:, :80], NEW.iloc[:, :80]
    pls = PLSRegression(3, scale=scale).fit(x, TRAIN.y)
    scores = pls.transform(new)
    assert_allclose(abs(res.clusters[0].transform(NEW)), abs(scores), atol=1e-9)
    assert_allclose(res.clusters[0].transform(TRAIN), res.clusters[0].x_scores)
    found = res.distances(NEW)
    assert_allclose(found.t2, np.sum(scores**2 / pls.x_scores_.var(0, ddof=1), axis=1))
    residuals = (new - pls.inverse_transform(scores)) / (x.std() if scale else 1)
    assert_allclose(found.q, np.sum(residuals**2, axis=1))
    assert_allclose(res.distances().q, res.clusters[0].x_residual)


def test_gasoline_matches_r():
    data = shared_csv("gasoline")
    res = calibrate(data[:50], "octane ~ .", scale=False)
    # pls 2.8-1: predict(fit, test, type="scores") and RMSEP(fit, newdata=test)
    scores = [0.0939067636972, 0.0161922434101, 0.00330076364934]
    assert_allclose(res.clusters[0].transform(data[50:51]).iloc[0], scores)
    assert res.evaluate(data[50:]).rmsep == pytest.approx(0.23410758003)


@pytest.mark.parametrize(("rows", "scans"), [(25, 1), (100, 1), (25, 3)])
def test_the_limits_hold_for_new_rows(rows, scans):
    new, shares = spectra(300, 99), []
    for seed in range(10):
        train = spectra(rows, seed).iloc[np.repeat(np.arange(rows), scans)]
        train = train + np.random.default_rng(0).normal(0, 1e-3, train.shape)
        groups = train.index.to_numpy() if scans > 1 else None
        found = calibrate(train, n_components=5, groups=groups).distances(new, 0.05)
        shares.append(
            [(found.t2 > found.t2_limit).mean(), (found.q > found.q_limit).mean()]
        )
    assert_allclose(np.mean(shares, axis=0), 0.05, atol=0.03)


def test_one_gross_training_outlier_leaves_the_limits_alone():
    train = spectra(1_000)
    train.loc[0, "nm7"] += 15
    res = calibrate(train, scale=False)
    assert 0.02 < res.distances(spectra(1_000, 1)).outside.mean() < 0.08
    assert 0.02 < res.distances().outside.mean() < 0.08
    assert res.distances().outside[0]


@pytest.mark.parametrize("n_clusters", [1, 2])
def test_an_odd_spectrum_is_marked_everywhere(n_clusters):
    res, new = calibrate(TRAIN, n_clusters=n_clusters), NEW[:4].set_axis(list("abcd"))
    new.iloc[:, :80] *= np.c_[[0.1, 0.1, 0.1, 0.1]]
    new.iloc[0, 30:35] += 2  # a band that no training row has
    new.iloc[1, :80] = 12 * BANDS[0]  # too much of one that they have
    new.iloc[2, 5] = np.nan
    found, expected = res.distances(new), [True, True, False, False]
    assert found.q["a"] > found.q_limit["a"] and found.t2["b"] > found.t2_limit["b"]
    assert found.loc["c"].drop("outside").isna().all()
    assert_array_equal(found.outside, expected)
    assert_array_equal(res.augment(new)[".outside"], expected)
    assert_array_equal(res.get_prediction(new).summary_frame()["outside"], expected)
    assert "2 rows outside" in repr(res.evaluate(new))
    for figure in (
        res.plot_outliers(new, ax=Figure().subplots()),
        res.plot_scores(new, fig=Figure()),
    ):
        assert {text.get_text() for ax in figure.axes for text in ax.texts} == {
            "a",
            "b",
        }


def test_all_the_components_leave_no_x_residual():
    found = calibrate(TRAIN, "y ~ nm10 + nm40 + nm70").distances(NEW)
    assert not found[["q", "q_limit"]].any(axis=None)


def test_a_calibration_without_its_rows_still_marks():
    res = calibrate(TRAIN)
    expected = res.distances(3 * NEW)
    res.remove_data()
    pd.testing.assert_frame_equal(res.distances(3 * NEW), expected)


def test_least_squares_has_no_distances():
    res = cw.clusterwise_ols("y ~ nm10", TRAIN, n_clusters=1).fit()
    assert ".outside" not in res.augment(NEW)
    with pytest.raises(cw.InvalidStatisticError, match="no components"):
        res.distances(NEW)


def test_test_set_figures():
    res = calibrate(TRAIN, "np.log(y) ~ .")
    y, predicted = np.log(NEW.y), res.predict(NEW)
    errors = predicted - y
    expected = [
        20,
        root_mean_squared_error(y, predicted),
        errors.mean(),
        errors.std(),
        stats.linregress(y, predicted).slope,
        r2_score(y, predicted),
        y.std() / errors.std(),
    ]
    for found in (
        res.evaluate(NEW),
        res.evaluate(NEW, y[::-1]),
        cw.accuracy(y, predicted),
    ):
        assert_allclose(found.table.iloc[0], expected)
    drawn = found.plot(ax=Figure().subplots()).axes[0].collections[0].get_offsets()
    assert_allclose(drawn, np.c_[y, predicted])
    assert res.evaluate(NEW.assign(y=NEW.y.where(NEW.index > 2))).nobs == 17


@pytest.mark.parametrize(
    ("measured", "message"),
    [
        (NEW.y[:5].to_numpy(), "5 x 1 measured"),
        (NEW.y.rename(str), "different row labels"),
    ],
)
def test_measured_values_must_pair_with_the_predictions(measured, message):
    with pytest.raises(ValueError, match=message):
        cw.accuracy(measured, NEW.y)
