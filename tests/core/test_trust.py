"""Quick seeded versions of the simulations in `benchmarks`.

With so few runs the bounds are wider than the benchmarks' targets, but each is far
from what textbook formulas give after a search.
"""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import statsmodels_cw as cw
from benchmarks import paper, simulations
from tests.data import crossing_lines, one_plane, two_planes
from tests.shared import shared_csv

each_case = pytest.mark.parametrize(("scenario", "local"), simulations.CASES)


@each_case
def test_intervals_cover(scenario, local):
    runs = [
        simulations.inference(scenario, local, s, intervals=s < 6) for s in range(15)
    ]
    scores = pd.DataFrame(runs).mean()
    assert scores["coverage"] >= 0.88
    assert scores.get("size", 0) <= 0.14
    assert scores.get("width", 1) <= 1.25
    assert 0.92 <= scores["prediction"] <= 0.985


def test_parallel_lines_are_clusters_but_random_group_effects_are_not():
    rng = np.random.default_rng(0)
    data = one_plane(200).assign(firm=np.arange(200) % 10)
    parallel = data.assign(y=data.y + 8 * (data.firm % 2))
    shifted = data.assign(y=data.y + rng.normal(size=10)[data.firm])
    assert cw.clusterwise_ols("y ~ x1", parallel).fit().n_clusters == 2
    assert cw.clusterwise_ols("y ~ x1", parallel, groups="firm").fit().n_clusters == 2
    assert cw.clusterwise_ols("y ~ x1", shifted, groups="firm").fit().n_clusters == 1


@pytest.mark.parametrize("case", [1, 2])
def test_every_rule_nearly_matches_knowing_the_clusters(case):
    data = cw.datasets.simulate(case, seed=5)
    folds = paper.folds_for(len(data), 5)
    best = paper.rmse_knowing_clusters(data, folds)
    for rule, how in paper.RULES:
        assert paper.rmse(data, folds, 2, rule, how) < 1.1 * best


@pytest.mark.parametrize(("name", "response"), [("tone", "tuned"), ("cps1985", "wage")])
def test_defaults_predict_no_worse_than_one_cluster(name, response):
    data = shared_csv(name)
    auto, one = (
        cw.cross_validate(
            cw.clusterwise_pls(f"{response} ~ .", data, n_clusters=k), 5, disp=False
        ).rmse
        for k in ("auto", 1)
    )
    assert auto <= 1.02 * one


def test_tests_and_intervals_agree_with_each_other():
    res = cw.clusterwise_pls("y ~ .", two_planes(), n_clusters=2, n_components=2).fit()
    cluster, p = res.clusters[1], res.pvalues.loc["x3", 1]
    assert cluster.t_test("x3 = 0").pvalue == pytest.approx(p)
    assert cluster.f_test("x3 = 0").pvalue == pytest.approx(p)
    assert res.conf_int(p).loc[(1, "x3")].abs().min() == pytest.approx(0, abs=1e-9)
    assert_allclose(np.sqrt(np.diag(cluster.cov_params())), res.bse[1])
    assert cluster.f_pvalue < 1e-10


@pytest.mark.parametrize(
    "name", ["llf", "aic", "HC0_se", "get_influence", "compare_f_test"]
)
def test_a_statistic_that_does_not_hold_refuses_with_its_reason(name):
    searched = cw.clusterwise_ols("y ~ .", two_planes(), n_clusters=2).fit(refine=0)
    shrunk = cw.clusterwise_ridge("y ~ .", two_planes(), n_clusters=1).fit()
    for res, reason in [(searched, "chosen to fit well"), (shrunk, "Ridge")]:
        with pytest.raises(cw.InvalidStatisticError, match=reason):
            getattr(res.clusters[0], name)


def test_resampling_whole_groups_sees_their_shared_errors():
    rng = np.random.default_rng(0)
    firm = np.arange(600) // 10
    x, z = rng.normal(size=60)[firm], firm % 2
    y = 30 * z + x + rng.normal(size=60)[firm] + 0.1 * rng.normal(size=600)
    model = cw.clusterwise_ols("y ~ x", {"y": y, "x": x}, n_clusters=2, groups=firm)
    for k, errors in model.fit().bse.items():
        rows = pd.DataFrame({"y": y, "x": x})[z == k]
        sandwich = {"cov_type": "cluster", "cov_kwds": {"groups": firm[z == k]}}
        assert_allclose(errors, smf.ols("y ~ x", rows).fit(**sandwich).bse, rtol=0.15)


def test_cluster_differences():
    data = two_planes(200)
    res = cw.clusterwise_ols("y ~ .", data, n_clusters=2).fit()
    table, pairs = res.cluster_differences(), res.cluster_differences(pairwise=True)
    assert table.pvalue[["x1", "x2"]].max() < 1e-10 < 0.01 < table.pvalue["x3"]
    assert_allclose(pairs.loc[(0, 1), "difference"], res.params[0] - res.params[1])
    assert_allclose(pairs.pvalue, table.pvalue)
    known = cw.clusterwise_ols("y ~ .", data).fit_partition(np.arange(200) % 2)
    welch = (known.params[0] - known.params[1]) ** 2 / np.sum(known.bse**2, axis=1)
    assert_allclose(known.cluster_differences().statistic, welch)
    noise = cw.clusterwise_ols("y ~ .", one_plane(200), n_clusters=2).fit()
    assert noise.cluster_differences().pvalue.min() > 0.05


def test_rows_at_a_crossing_are_the_unstable_ones():
    data = crossing_lines()
    stability = cw.clusterwise_ols("y ~ x", data, n_clusters=2).fit().stability
    assert stability.rows[data.x.abs() > 0.5].min() > 0.95
    assert stability.rows[data.x.abs() < 0.05].min() < 0.8
    assert stability.clusters.min() > 0.9


def test_a_summary_of_many_terms_and_clusters_stays_short():
    model = cw.clusterwise_pls(
        "y ~ .", one_plane(120, p=300), n_clusters=10, n_components=1
    )
    lines = model.fit(refine=0, disp=False).summary().as_text().splitlines()
    assert len(lines) < 170
    assert max(map(len, lines)) <= 78
