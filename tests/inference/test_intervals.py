"""Default intervals against a known truth; `benchmarks.intervals` runs many more."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import statsmodels_cw as cw
from benchmarks import intervals
from benchmarks.intervals import CASES, FAR, N_NEW, ONE
from tests.data import crossing_lines, two_planes


def training(truth):
    return truth.y[:-N_NEW], truth.x[:-N_NEW]


@pytest.mark.parametrize(
    ("case", "model", "sets"),
    [
        ("overlap: slopes 0.5 and 1.5, 500 rows", "OLS", 10),
        ("overlap: parallel, gap 4, 2,000 rows", "PLS", 10),
        ("dependent: 60 groups that overlap, K = 2", "OLS", 10),
        ("dependent: each row twice, K = 1", "OLS", 60),
        ("dependent: 6 groups, K = 1", "OLS", 60),
        ("dependent: AR(0.9), 100 periods, K = 1", "OLS", 60),
    ],
)
def test_intervals_cover(case, model, sets):
    # Each has 60 intervals or more; the textbook's cover under 85% in every case.
    found = intervals.measure(CASES[case], intervals.MODELS[model], sets, predicted=0)
    assert np.mean(found[:2]) >= 0.9


@pytest.mark.parametrize("noise", intervals.NOISE)
def test_separate_clusters_get_about_the_textbooks_errors(noise):
    truth = intervals.planes(np.random.default_rng(0), 600, FAR, noise)
    assert 0.85 < intervals.run(truth, cw.ClusterwiseOLS, predict=False)[2] < 1.15


def test_the_summary_shows_a_mixture_that_disagrees():
    truth = CASES["overlap: slopes 0.5 and 1.5, 2,000 rows"](np.random.default_rng(0))
    res = cw.ClusterwiseOLS(*training(truth), n_clusters=2).fit()
    mixture = cw.RegressionMixture(*training(truth), n_clusters=2).fit()
    (table,) = [t for t in res.summary().tables if "mixture" in (t.title or "")]
    shown = [float(row[2]) for row in table.data[1:] if row[0].endswith("x1")]
    assert_allclose(res.params[1], 1, atol=0.15)
    assert_allclose(sorted(shown), sorted(mixture.params[1]), atol=0.01)
    clear = cw.clusterwise_ols("y ~ .", two_planes(), n_clusters=2).fit()
    assert "mixture" not in clear.summary().as_text()


@pytest.mark.parametrize("seed", range(4))
def test_intervals_reach_both_labellings_of_a_dummy(seed):
    truth = intervals.with_dummy(np.random.default_rng(seed), 400, gap=10)
    res = cw.ClusterwiseOLS(*training(truth), n_clusters=2).fit()
    lower, upper = res.conf_int()[2::3].T
    assert np.all(lower < 3) and np.all(upper > 3) and np.all(res.bse[2] > 3)
    assert np.all(res.bse[1] < 0.1)


def test_different_slopes_settle_the_labelling_of_a_dummy():
    truth = intervals.planes(np.random.default_rng(0), 400, [[0, 1, 3], [10, -1, 3]])
    truth.x[:, 2] = truth.x[:, 2] > 0
    assert cw.ClusterwiseOLS(*training(truth), n_clusters=2).fit().bse.max() < 0.2


def test_a_few_copies_leave_the_textbooks_errors():
    y, x = training(intervals.planes(np.random.default_rng(0), 300, ONE))
    rows = np.r_[:300, :6]
    res = cw.ClusterwiseOLS(y[rows], x[rows], n_clusters=1).fit()
    assert_allclose(res.bse[:, 0], sm.OLS(y[rows], x[rows]).fit().bse)
    thrice = cw.ClusterwiseOLS(y.repeat(3), x.repeat(3, axis=0), n_clusters=1).fit()
    assert_allclose(thrice.bse[:, 0], sm.OLS(y, x).fit().HC3_se * np.sqrt(299 / 300))


def test_a_level_of_one_row_or_one_group_keeps_an_error():
    data = two_planes(200).assign(firm=np.arange(200) % 20, once=np.arange(200) == 0)
    for formula, options in [
        ("y ~ x1 + x2 + once", {}),
        ("y ~ x1 + x2 + I(firm == 0)", {"groups": "firm"}),
        ("y ~ x1 + x2 + once", {"time": np.arange(200)}),
    ]:
        model = cw.clusterwise_ols(formula, data, **options)
        labels = np.arange(200) % 2
        textbook = model.fit_partition(labels, cov_type="nonrobust").bse.iloc[1, 0]
        for kind in ("auto", "bootstrap"):
            assert (
                model.fit_partition(labels, cov_type=kind).bse.iloc[1, 0]
                > 0.9 * textbook
            )


def test_a_shared_coefficient_has_one_test():
    data = two_planes(200).assign(
        firm=np.arange(200) % 22 // 2 * 2 + np.arange(200) % 2
    )
    data = data[data.firm != 3]
    for kind in ("auto", "bootstrap"):
        model = cw.clusterwise_ols(
            "y ~ x1 + x2", data, shared="~ 0 + x3", groups="firm", n_clusters=2
        )
        res = model.fit(cov_type=kind)
        assert res.pvalues.loc["x3", 0] == pytest.approx(res.pvalues.loc["x3", 1])
        assert res.clusters[1].t_test("x3").pvalue == pytest.approx(
            res.pvalues.loc["x3", 0]
        )


def test_a_shared_coefficient_allows_for_unequal_variances():
    rng, labels = np.random.default_rng(0), (np.arange(1_000) < 100) * 1
    x = np.column_stack([np.ones(1_000), rng.normal(size=1_000) * (1 + 5 * labels)])
    sd = 1 + 5 * labels
    res = cw.ClusterwiseOLS(sd * rng.normal(size=1_000), x, shared=[1]).fit_partition(
        labels
    )
    exact = np.linalg.norm(x[:, 1] * sd) / np.sum(x[:, 1] ** 2)
    assert res.bse[1, 0] == pytest.approx(exact, rel=0.25)


def test_very_many_known_clusters_are_compared_without_a_joint_matrix():
    rng, labels = np.random.default_rng(0), np.arange(2_600) % 26
    x, y = rng.normal(size=(2_600, 80)), rng.normal(size=2_600)
    res = cw.ClusterwiseOLS(y, x).fit_partition(labels)
    assert_allclose(res.bse[:, 3], sm.OLS(y[3::26], x[3::26]).fit().bse)
    precision = res.bse**-2
    centre = np.average(res.params, 1, precision, keepdims=True)
    wald = np.sum(precision * (res.params - centre) ** 2, axis=1)
    assert_allclose(res.cluster_differences().statistic, wald / 25)


def test_an_observations_interval_contains_the_means():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 2)) @ rng.normal(size=(2, 80)) + 0.01 * rng.normal(
        size=(50, 80)
    )
    res = cw.ClusterwisePLS(
        x[:, 0] + rng.normal(size=50), x, n_clusters=1, n_components=5
    ).fit()
    frame = res.get_prediction(
        np.vstack([x[:5], rng.normal(size=(5, 80))])
    ).summary_frame()
    assert np.all(frame.obs_ci_lower < frame.mean_ci_lower)
    assert np.all(frame.mean_ci_upper < frame.obs_ci_upper)
    assert frame.outside[5:].all()


def test_a_predictions_error_includes_the_clusters_shares():
    res = cw.clusterwise_ols("y ~ x", crossing_lines(400), n_clusters=2).fit()
    # At x = 2 the lines are 8 apart, and a share has a standard error of 1 / 40. The
    # equations alone would give 0.03 there, and half of that where they cross.
    at_crossing, apart = res.get_prediction({"x": [0.0, 2.0]}).se_mean
    assert at_crossing < 0.05 < 0.1 < apart < 0.5
