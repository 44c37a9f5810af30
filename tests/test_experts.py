"""The penalised mixture of experts: RegressionMixture(alpha=...)."""

import copy

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der
from scipy.special import softmax

import statsmodels_cw as cw
from statsmodels_cw.engine.experts.basis import Basis
from statsmodels_cw.engine.experts.lbfgs import minimise
from statsmodels_cw.engine.experts.path import at_pooled
from statsmodels_cw.engine.method import Method
from statsmodels_cw.engine.sample import Sample
from statsmodels_cw.engine.scaling import Geometry
from statsmodels_cw.local import Ridge
from statsmodels_cw.results.experts import ExpertsResults
from tests.shared import shared_csv

NOISE = 0.3


def rmse(errors):
    return np.sqrt(np.mean(np.square(np.asarray(errors))))


def regimes(n, seed):
    """Return two laws that u divides, in awkward units; v has no effect."""
    rng = np.random.default_rng(seed)
    u, v, x = rng.uniform(-2, 2, (3, n))
    y = np.where(u > 0.5, 1 + 2 * x, -x) + NOISE * rng.standard_normal(n)
    return pd.DataFrame({"y": y, "u": 1e4 + 1e3 * u, "v": v, "x": x})


def experts(data, formula="y ~ u + v + x", **options):
    options = {"concomitant": "~ u + v + x", "alpha": 2.0, "n_clusters": 2} | options
    return cw.regression_mixture(formula, data, **options)


TRAIN, NEW = regimes(400, 0), regimes(3_000, 1)


@pytest.fixture(scope="module")
def fitted():
    return cw.regression_mixture("y ~ .", TRAIN, concomitant="~ .", alpha="auto").fit()


def test_finds_the_two_laws_and_their_border(fitted):
    assert isinstance(fitted, ExpertsResults)
    assert fitted.n_clusters == 2
    assert_allclose(fitted.params.loc["x"], [-1, 2], atol=0.1)
    assert np.mean(fitted.predict_cluster(NEW) == (NEW.u > 10_500)) > 0.985
    assert rmse(fitted.predict(NEW) - NEW.y) < 1.5 * NOISE


def test_the_coefficients_give_the_predictions(fitted):
    x = sm.add_constant(TRAIN[["u", "v", "x"]]).to_numpy()
    weights = softmax(x @ fitted.concomitant_params.to_numpy(), axis=1)
    by_hand = np.sum(weights * (x @ fitted.params.to_numpy()), axis=1)
    assert_allclose(fitted.predict(TRAIN), by_hand)
    assert_allclose(fitted.fittedvalues, by_hand)
    assert_array_equal(fitted.labels, weights.argmax(axis=1))
    assert_allclose(fitted.proportions, weights.mean(axis=0))
    assert fitted.ssr == pytest.approx(np.sum((by_hand - TRAIN.y) ** 2))
    assert_allclose(fitted.clusters[1].predict(TRAIN), x @ fitted.params[1])


def test_the_chosen_values_repeat_the_fit(fitted):
    table = fitted.selection
    assert table.index[table["chosen"]].tolist() == [(2, fitted.alpha)]
    assert_array_equal(experts(TRAIN, alpha=fitted.alpha).fit().params, fitted.params)


def test_the_summary_says_where_each_equation_applies(fitted):
    summary = fitted.summary()
    regions = [[cell.data for cell in row] for row in summary.tables[1]][1:]
    assert [row[3] for row in regions] == ["u", "u"]
    low, high = (list(map(float, row[4].split(" to "))) for row in regions)
    assert low[1] < 10_500 < high[0]
    for report in summary, fitted.table():
        assert f"{fitted.params.loc['x', 1]:.3f}" in report.as_text()
        assert "no standard errors" in report.as_html()
    tidy = fitted.tidy(membership=True).set_index(["part", "cluster", "term"])
    assert tidy["estimate"]["membership", 1, "u"] == fitted.concomitant_params[1]["u"]


def test_intervals_cover(fitted):
    frame = fitted.get_prediction(NEW).summary_frame(0.05)
    assert 0.93 < NEW.y.between(frame.obs_ci_lower, frame.obs_ci_upper).mean() < 0.98


@pytest.mark.parametrize("name", ["bse", "pvalues", "conf_int", "llf", "bic"])
def test_invalid_statistics_are_refused(fitted, name):
    for results in fitted, fitted.clusters[0]:
        with pytest.raises(cw.InvalidStatisticError, match="eave out alpha"):
            getattr(results, name)


@pytest.mark.parametrize("data_kept", [True, False])
def test_saves(fitted, tmp_path, data_kept):
    frame = fitted.get_prediction(NEW.head()).summary_frame()
    expected = frame, fitted.summary().as_text()
    copy.deepcopy(fitted).save(tmp_path / "fit", remove_data=not data_kept)
    loaded = cw.load(tmp_path / "fit")
    assert_allclose(loaded.get_prediction(NEW.head()).summary_frame(), expected[0])
    assert loaded.summary().as_text() == expected[1]


def test_one_plane_stays_one_equation():
    rng = np.random.default_rng(0)
    x = sm.add_constant(rng.standard_normal((2_300, 5)))
    y = x @ [1, 2, -1, 0.5, 0, 0] + rng.standard_normal(len(x))
    model = cw.RegressionMixture(
        y[:300], x[:300], concomitant=x[:300, 1:], alpha="auto"
    )
    res, ols = model.fit(), sm.OLS(y[:300], x[:300]).fit()
    assert res.n_clusters == 1
    ours = res.predict(x[300:], concomitant=x[300:, 1:])
    assert rmse(ours - y[300:]) < 1.01 * rmse(ols.predict(x[300:]) - y[300:])


def test_an_exact_plane_stays_one_equation():
    res = experts(TRAIN[:60].eval("y = 2 * x + 1"), n_clusters="auto").fit()
    assert res.n_clusters == 1
    assert_allclose(res.params[0], [1, 0, 0, 2], atol=1e-6)


def test_a_heavy_penalty_gives_the_ridge_regression():
    res = experts(TRAIN, alpha=1e6, n_clusters=3).fit()
    ridge = cw.clusterwise_ridge("y ~ u + v + x", TRAIN, n_clusters=1, alpha="auto")
    assert_allclose(res.params, np.tile(ridge.fit().params, 3), rtol=0.01, atol=1e-3)
    assert res.sizes.sum() == 400 and len(res.equations()) == 3


def test_units_do_not_matter():
    other = TRAIN.assign(y=1e6 * TRAIN.y, u=1e-9 * TRAIN.u, w=1e-20)
    first, second = experts(TRAIN).fit(), experts(other, weights="w").fit()
    assert_allclose(1e6 * first.fittedvalues, second.fittedvalues, rtol=1e-6)


def test_weights_count():
    data = TRAIN.assign(w=np.tile([1, 1, 1e-6, 0], 100))
    data.loc[data.w < 1, "y"] = 50.0
    res = experts(data, weights="w").fit()
    assert res.nobs == 300 and len(res.labels) == 400
    assert_allclose(res.params.loc["x"], [-1, 2], atol=0.15)


def test_each_part_keeps_to_its_own_variables():
    data = TRAIN.assign(y=TRAIN.y - (TRAIN.u > 10_500))
    res = experts(data, "y ~ 0 + x", concomitant="~ u").fit()
    assert_allclose(res.params, [[-1, 2]], atol=0.1)
    assert res.concomitant_params.index.tolist() == ["Intercept", "u"]
    assert rmse(res.resid) < 1.5 * NOISE


def test_folds_keep_a_group_together():
    """Eight rows of a group would teach its level to a logit on its own numbers."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((30, 4)), columns=["y", "u", "v", "x"])
    data = data.loc[data.index.repeat(8)].reset_index(names="firm")
    data["y"] += 0.1 * rng.standard_normal(len(data))
    options = {"alpha": "auto", "n_clusters": "auto"}
    apart, together = (
        experts(data, groups=groups, **options).fit().selection["rmse"].min()
        for groups in (None, "firm")
    )
    assert apart < 0.3 and together > 0.7


def test_cross_validation_sees_the_gain():
    model = experts(TRAIN, n_clusters="auto")
    assert cw.cross_validate(model, cv=2).rmse < 2.5 * NOISE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concomitant": None}, "concomitant='~ .'"),
        ({"alpha": -1}, "zero or more, or 'auto'"),
        ({"shared": "~ v"}, "alpha or shared"),
        ({"family": "t"}, "alpha or family"),
        ({"min_cluster_size": 9}, "alpha or min_cluster_size"),
        ({"groups": np.arange(400) // 4}, "varies within a group"),
    ],
)
def test_options_that_cannot_hold_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        experts(TRAIN, **options)


def test_fit_refuses_what_it_would_ignore():
    model, labels = experts(TRAIN), np.arange(400) % 2
    for name, value in {"assign": "lda", "cov_type": "HC1"}.items():
        with pytest.raises(ValueError, match=name):
            model.fit(**{name: value})
    with pytest.raises(ValueError, match="start_labels"):
        model.fit(start_labels=labels)
    with pytest.raises(ValueError, match="fit_partition"):
        model.fit_partition(labels)
    assert np.isfinite(model.with_options(alpha=0, n_clusters=1).fit().llf)


def test_the_criterion_is_the_documented_one_and_has_its_gradient():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((60, 2)), rng.standard_normal((60, 1))
    z = sm.add_constant(x)
    sample = Sample(x, y, concomitant=z)
    ridge = Method(Ridge(), Geometry(), tuning=(5.0,))
    basis = Basis.fit(sample, ridge.fit_partition(sample, np.zeros(60, int)), True)
    criterion = basis.criterion(np.ones((1, 60)))
    zero = at_pooled(criterion, 3)
    point, move = 0.3 * rng.standard_normal((2, *zero.flat().shape))

    def by_hand(parameters):
        equations, logits = basis.in_user_units(parameters)
        weights, errors = softmax(z @ logits.T, axis=1), z @ equations.T - y
        loss = 0.98 * np.sum(np.sum(weights * errors, axis=1) ** 2)
        loss += 0.02 * np.sum(weights * errors**2)
        common = basis.in_user_units(parameters._replace(own=0 * parameters.own))[0][0]
        loss += 5 * np.sum((common[1:] * x.std(axis=0)) ** 2)
        sizes = np.sqrt(np.sum(parameters.own**2, axis=(1, 2)) + 0.3**2)
        return loss / basis.sigma**2 + 2 * 10 * np.log1p(sizes / 10).sum()

    value, gradient = criterion(zero.like(point), 2.0)
    rise = by_hand(zero.like(point)) - by_hand(zero)
    assert value - criterion(zero, 2.0)[0] == pytest.approx(rise, rel=1e-5)
    ahead, behind = (by_hand(zero.like(point + h * move)) for h in (1e-5, -1e-5))
    slope = np.sum(gradient.flat() * move)
    assert slope == pytest.approx((ahead - behind) / 2e-5, rel=1e-4)


def test_the_optimiser_solves_each_problem_of_a_batch():
    def function(points):
        return np.array(list(map(rosen, points))), np.array(
            list(map(rosen_der, points))
        )

    starts = np.array([[-1.2, 1.0], [2.0, 2.0], [0.0, 0.0]])
    assert_allclose(minimise(function, starts, 300), 1, atol=1e-3)


def test_predicts_spectra_far_better_than_pls():
    data = shared_csv("tecator").drop(columns=["water", "protein"])
    train, test = data[:172], data[172:]
    ours = cw.regression_mixture("fat ~ .", train, concomitant="~ .", alpha="auto")
    pls = cw.clusterwise_pls("fat ~ .", train, n_clusters=1)
    errors = [rmse(model.fit().predict(test) - test.fat) for model in (ours, pls)]
    assert errors[0] < 0.6 * errors[1]
