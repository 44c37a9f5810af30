"""What must not pass for clusters, and clusters that must not be missed."""

import numpy as np
import pytest

import statsmodels_cw as cw
from tests.data import crossing_lines, one_plane


def text_of(res):
    return " ".join(res.summary().as_text().split())


def test_one_typo_hides_no_clusters_and_its_own_is_flagged():
    data = crossing_lines()
    data.loc[0, "y"] = 100
    model = cw.clusterwise_ols("y ~ x", data, n_clusters=3)
    assert cw.homogeneity_test(model, 39).pvalue <= 0.05
    assert "Cluster 2 has about the fewest rows" in text_of(model.fit())


def test_pcr_reaches_the_last_components_and_sees_one_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 30))
    model = cw.ClusterwisePCR(x.sum(axis=1) + rng.normal(size=200), x, n_clusters=1)
    assert model.fit().n_components[0] == 30
    assert cw.homogeneity_test(model, 19).pvalue > 0.05


@pytest.mark.parametrize("seed", [2, 4])
def test_two_laws_in_wide_spectra_that_overlap(seed):
    rng = np.random.default_rng(seed)
    first, amounts = rng.random(200) < 0.5, rng.normal(size=(200, 4))
    centres = np.linspace(0.1, 0.9, 4)[:, None]
    x = amounts @ np.exp(-(((np.linspace(0, 1, 100) - centres) / 0.15) ** 2))
    x += rng.normal(0, 0.01, x.shape)
    y = np.where(first, amounts[:, 0], amounts[:, 2]) + rng.normal(0, 0.05, 200)
    assert cw.ClusterwisePLS(y, x).fit(disp=False).n_clusters == 2


def test_no_rule_is_trusted_where_the_predictors_say_nothing():
    rules = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(160, 4))
        y = np.where(rng.random(160) < 0.5, x[:, 0], x[:, 2])
        model = cw.ClusterwiseOLS(y + rng.normal(0, 0.05, 160), x, n_clusters=2)
        rules.append(model.fit(refine=0).assign)
    assert rules.count("prior") >= 27


@pytest.mark.parametrize("build", [cw.clusterwise_pls, cw.clusterwise_ridge])
def test_a_level_of_one_row_is_as_uncertain_as_that_row(build):
    data = one_plane(100, p=1).assign(rare=np.arange(100) == 0)
    exact = cw.clusterwise_ols("y ~ .", data, n_clusters=1).fit().bse[0]
    errors = build("y ~ .", data, n_clusters=1).fit().bse[0]
    assert errors["rare[T.True]"] > 0.95 * exact["rare[T.True]"]
    assert errors["x1"] < 1.5 * exact["x1"]


def test_a_mixture_allows_for_groups_that_share_their_errors():
    rng, firm = np.random.default_rng(0), np.arange(300) // 10
    x = rng.normal(size=30)[firm] + 0.3 * rng.normal(size=300)
    y = 20 * (firm % 2) + x + rng.normal(size=30)[firm] + 0.5 * rng.normal(size=300)
    model = cw.regression_mixture("y ~ x", {"x": x, "y": y}, n_clusters=2, groups=firm)
    assert np.all(model.fit().bse > 1.5 * model.fit(cov_type="nonrobust").bse)


def test_a_component_on_tied_responses_is_named():
    data = one_plane(300, p=1).assign(y=lambda d: d.y.clip(0).round(1))
    res = cw.regression_mixture("y ~ x1", data, n_clusters=2).fit()
    assert res.sigma.min() == pytest.approx(0.1 / np.sqrt(12))
    assert "fits its rows exactly" in text_of(res)
