"""The verdict on data of known truth. `benchmarks.verdict` runs more of it."""

import numpy as np
import pandas as pd
import pytest

import statsmodels_cw as cw
from benchmarks.kinds import KINDS
from benchmarks.verdict import MODELS, model_for
from tests.data import crossing_lines, one_plane, two_planes
from tests.shared import shared_csv


def text_of(res):
    return " ".join(res.summary().as_text().split())


def outcomes(verdict, sets):
    kinds = [kind for kind in KINDS.values() if kind.verdict == verdict]
    return [
        (kind, cw.homogeneity_test(model_for(kind, seed)))
        for kind in kinds
        for seed in range(sets)
    ]


def test_one_linear_law_is_rejected_at_most_at_the_stated_level():
    rejected = [test.pvalue <= 0.05 for _, test in outcomes("single", 2)]
    assert len(rejected) > 40
    assert np.mean(rejected) <= 0.05


def test_a_curve_is_piecewise():
    assert {test.verdict for _, test in outcomes("piecewise", 1)} == {"piecewise"}


def test_clear_laws_are_counted():
    right = [test.n_clusters == kind.n_clusters for kind, test in outcomes("latent", 1)]
    assert np.mean(right) >= 0.9


@pytest.mark.parametrize("name", ["gamma", "crossing", "panel, slopes 0 and 2"])
def test_every_door_gives_the_same_answer(name):
    kind = KINDS[name]
    test = cw.homogeneity_test(model_for(kind, 3))
    for build in MODELS:
        res = model_for(kind, 3, build).fit(refine=0)
        assert (res.verdict, res.n_clusters) == (kind.verdict, kind.n_clusters)
    assert test.verdict == kind.verdict
    assert f"p = {test.pvalue:.3f}" in text_of(res)
    selection = cw.select(model_for(kind, 3), [2, 3], cv=3)
    assert selection.best.n_clusters == kind.n_clusters


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gamma", "skewed errors"),
        (
            "t(3)",
            "heavy tails or outliers, which can mimic clusters",
        ),
        ("spread 0.2 + abs(x)", "unequal variance"),
        ("series, AR(0.9)", "persistence"),
        ("panel, random levels", "groups that differ along a continuum"),
        ("count", "family='poisson' or 'negbin'"),
        ("censored", "piles up at 0: consider RegressionMixture with family='tobit'"),
        ("each row twice", "exact copies"),
    ],
)
def test_the_summary_names_what_mimics_clusters(name, words):
    text = text_of(model_for(KINDS[name], 0).fit())
    assert text.startswith("One linear regression describes the data")
    assert words in text


def test_clusters_that_were_asked_for_are_called_slices():
    res = cw.clusterwise_ols("y ~ .", one_plane(200), n_clusters=2).fit()
    assert res.verdict == "single"
    assert "The 2 clusters below are only slices" in text_of(res)


def test_pieces_lie_apart_or_cut_a_curve():
    apart = cw.clusterwise_ols("y ~ .", two_planes()).fit()
    assert (apart.verdict, apart.n_clusters) == ("piecewise", 2)
    assert "lie apart in X" in text_of(apart)
    curve = model_for(KINDS["logarithm"], 0)
    assert "only cut a curve" in text_of(curve.fit())
    assert "Add non-linear terms" in text_of(curve.with_options(n_clusters=1).fit())


def test_a_logit_on_the_predictors_does_not_make_a_threshold_latent():
    data = KINDS["step"].draw(np.random.default_rng(0))
    model = cw.regression_mixture("y ~ .", data, concomitant="~ .")
    assert cw.homogeneity_test(model).verdict == "piecewise"


def test_a_concomitant_variable_with_an_effect_of_its_own():
    z = np.random.default_rng(1).normal(size=200)
    for data, verdict in [(crossing_lines(), "latent"), (one_plane(200), "single")]:
        model = cw.regression_mixture(
            "y ~ . - z", data.assign(y=data.y + z, z=z), concomitant="~ z"
        )
        assert cw.homogeneity_test(model).verdict == verdict


@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.25] * 4])
def test_parallel_lines_are_found(shares):
    level = np.random.default_rng(1).choice(len(shares), 300, p=shares)
    data = one_plane(300, p=1)
    model = cw.clusterwise_ols("y ~ x1", data.assign(y=data.y + 9 * level))
    assert model.fit().n_clusters == len(shares)


def test_a_rare_law_among_many_rows():
    data = one_plane(400_000)
    data.loc[:119, "y"] += 12 - 4 * data.x1[:120]
    test = cw.homogeneity_test(cw.clusterwise_ols("y ~ .", data))
    assert (test.verdict, test.n_clusters) == ("latent", 2)


@pytest.mark.parametrize(
    ("name", "formula"), [("tone", "tuned ~ ."), ("npreg", "yn ~ x")]
)
def test_the_textbook_mixtures_are_latent(name, formula):
    model = cw.clusterwise_ols(formula, shared_csv(name))
    assert cw.homogeneity_test(model).verdict == "latent"


def test_the_selection_table():
    res = cw.regression_mixture("y ~ x", crossing_lines()).fit()
    table = res.selection
    assert table.index.tolist() == list(range(1, 9))
    assert table.index[table.kept].tolist() == [2] == [table.score.idxmin()]
    assert table.bic[2] == res.bic


@pytest.mark.parametrize("build", MODELS)
def test_two_values_are_not_two_clusters(build):
    data = one_plane(200).assign(y=lambda d: 1.0 * (d.y > 0))
    res = build("y ~ .", data).fit()
    assert res.n_clusters == 1
    assert "family='binomial'" in text_of(res)
    with pytest.raises(ValueError, match="family='binomial'"):
        build("y ~ .", data, n_clusters=2).fit()


def test_the_values_of_a_score_are_not_clusters():
    data = one_plane(1_500).assign(y=lambda d: (d.x1 + d.y).round().clip(-1, 1))
    res = cw.clusterwise_ols("y ~ .", data).fit()
    assert (res.verdict, res.n_clusters) == ("piecewise", 1)


@pytest.mark.parametrize("steps", [[1, 5], [1e-6, 5, 10]])
def test_answers_that_heap_on_round_numbers_are_one_law(steps):
    data = one_plane(1_000, p=1)
    step = np.random.default_rng(1).choice(steps, 1_000)
    heaped = data.assign(y=step * np.round((40 + 8 * data.y) / step))
    assert cw.homogeneity_test(cw.clusterwise_ols("y ~ .", heaped)).verdict == "single"


def test_small_clusters_of_short_groups_do_not_win_by_fitting_exactly():
    rng, groups = np.random.default_rng(0), np.arange(90) // 3
    x = rng.normal(size=(90, 5))
    y = np.where(groups % 2, 3, -3) * x[:, 0] + rng.normal(0, 0.3, 90)
    assert cw.homogeneity_test(cw.ClusterwisePLS(y, x, groups=groups)).n_clusters == 2


def counts(rates, shape=np.inf):
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    mean = rng.choice(rates, 500) * np.exp(x / 2)
    mean *= 1 if np.isinf(shape) else rng.gamma(shape, 1 / shape, 500)
    return pd.DataFrame({"y": rng.poisson(mean), "x": x})


def test_overdispersion_is_not_a_population():
    res = cw.regression_mixture("y ~ x", counts([4], shape=1.5), family="poisson").fit()
    assert (res.verdict, res.n_clusters) == ("single", 1)
    assert "family='negbin'" in text_of(res)


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_two_laws_of_counts(family):
    res = cw.regression_mixture("y ~ x", counts([2, 15]), family=family).fit()
    assert (res.verdict, res.n_clusters) == ("latent", 2)
