"""Mixtures of counts, binary outcomes and censored responses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import statsmodels_cw as cw
from tests.shared import reference, shared_csv

VISITS = (
    "visits ~ health + chronic + adl + region + age + afam + gender + married + school"
    " + income + employed + insurance + medicaid"
)
PUBLISHED = {
    "betablocker": (
        "Deaths + I(Total - Deaths) ~ 1",
        {"family": "binomial", "shared": "~ Treatment", "groups": "Center"},
    ),
    "fabricfault": ("Faults ~ 1", {"family": "poisson", "shared": "~ np.log(Length)"}),
    "patent": ("Patents ~ lgRD", {"family": "poisson", "concomitant": "~ RDS"}),
    "biochemists": ("art ~ fem + mar + kid5 + phd + ment", {"family": "poisson"}),
    "nmes_poisson": (VISITS, {"family": "poisson"}),
    "nmes_negbin": (VISITS, {"family": "negbin"}),
}


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 300
    x, z, noise = rng.normal(size=(3, n))
    k = rng.random(n) < special.expit(z - 0.5)
    eta = np.where(k, 2.5 - 0.3 * x, 0.3 + 0.5 * x)
    frame = pd.DataFrame({"x": x, "z": z, "k": k, "t": rng.uniform(1, 2, n)})
    frame["count"] = rng.poisson(np.exp(eta) * rng.gamma(5, 0.2, n))
    frame["censored"] = np.maximum(eta + noise / 3, 0)
    frame["s"] = rng.binomial(10, special.expit(eta - 1.5))
    return frame.assign(amount=rng.gamma(8, np.exp(eta) / 8), b=noise < eta - 1)


def two(formula, data, **options):
    return cw.regression_mixture(formula, data, **{"n_clusters": 2} | options)


@pytest.mark.parametrize("name", PUBLISHED)
def test_reaches_the_published_likelihood_and_errors(name):
    known, (formula, options) = reference("mixture_glm")[name], PUBLISHED[name]
    rows = shared_csv("nmes1988" if name.startswith("nmes") else name)
    model = cw.regression_mixture(formula, rows, n_clusters=known["k"], **options)
    res = model.fit(cov_type="nonrobust", disp=False)
    assert known["llf"] - 0.005 < res.llf < known["llf"] + 0.03  # flexmix stops early
    if "n_params" in known:
        assert res.n_params == known["n_params"]
        assert_allclose(
            sorted(res.proportions), sorted(known["proportions"]), atol=0.01
        )
    for error in known.get("published_se", {}).values():
        assert_allclose(res.bse.iloc[-1], error, rtol=5e-4)


def test_against_a_likelihood_written_out_by_hand(data):
    model = two("count ~ x", data, family="negbin", concomitant="~ z", exposure="t")
    res = model.fit(cov_type="nonrobust")
    y, x, z, exposure = data[["count", "x", "z", "t"]].to_numpy().T

    def parts(t, x=x, z=z):
        means = exposure * np.exp(t[[0, 2], None] + t[[1, 3], None] * x)
        return special.expit(np.outer([-1, 1], t[4] + t[5] * z)), means

    def llf(t):
        (priors, means), size = parts(t), np.exp(-t[6:, None])
        rows = stats.nbinom.pmf(y, size, size / (size + means))
        return np.log(np.sum(priors * rows, axis=0)).sum()

    def mean(t, **values):
        return np.prod(parts(t, **values), axis=0).sum(axis=0)

    def effects(t):
        of_z = (mean(t, z=z + 1e-4) - mean(t, z=z - 1e-4)).mean() / 2e-4
        return np.r_[parts(t)[1].mean(axis=1) * t[[1, 3]], of_z]

    def errors_of(function):
        slopes = approx_fprime(t, function, centered=True)
        return np.sqrt(np.diag(slopes @ covariance @ slopes.T))

    t = np.r_[
        res.params[0], res.params[1], res.concomitant_params[1], np.log(res.dispersion)
    ]
    covariance = np.linalg.inv(-approx_hess(t, llf))
    assert_allclose([res.llf, res.n_params], [llf(t), len(t)])
    assert np.abs(approx_fprime(t, llf, centered=True)).max() < 1e-3
    errors = np.r_[res.bse[0], res.bse[1], res.concomitant_bse[1]]
    assert_allclose(errors, np.sqrt(np.diag(covariance))[:6], rtol=1e-3)
    prediction = res.get_prediction(data)
    assert_allclose(prediction.predicted_mean, mean(t))
    assert_allclose(prediction.se_mean, errors_of(mean), rtol=1e-3)
    frame = res.get_margeff().summary_frame()
    frame = frame.loc[[(0, "x"), (1, "x"), ("overall", "z")]]
    assert_allclose(frame["dy/dx"], effects(t), rtol=1e-6)
    assert_allclose(frame["Std. Err."], errors_of(effects), rtol=1e-3)
    assert_allclose(res._analysis.predictor.log_density(model.sample).sum(), res.llf)


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("count ~ x", "negbin", {}),
        ("censored ~ x", "tobit", {}),
        ("amount ~ x", "gamma", {}),
        ("s + I(10 - s) ~ x", "binomial", {"trials": 10}),
    ],
)
def test_prediction_intervals_keep_to_the_range(data, formula, family, options):
    res = two(formula, data, family=family).fit(cov_type="nonrobust")
    frame, y = res.get_prediction(data, **options).summary_frame(), res.model.endog
    assert (frame >= 0).all(axis=None)
    assert family != "binomial" or (frame <= 1).all(axis=None)
    assert family != "negbin" or not (frame.obs_ci_upper % 1).any()
    inside = (frame.obs_ci_lower - 1e-9 <= y) & (y <= frame.obs_ci_upper + 1e-9)
    assert 0.93 < inside.mean() < 0.997


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_factor_with_many_levels(data, family):
    rows = data.assign(f=data.index % 30)
    res = two("count ~ x + C(f)", rows, family=family).fit_partition("k")
    law = getattr(sm.families, family.capitalize())()
    known = sm.GLM.from_formula("count ~ x + C(f)", rows[~rows.k], family=law).fit()
    assert_allclose(res.params[0], known.params, atol=1e-6)
    searched = res.model.fit(start_labels="k")
    assert searched.llf > res.llf


def test_single_trials_give_no_confident_components(data):
    res = two("b ~ x", data, family="binomial").fit(n_starts=4, refine=0)
    assert res.bse.isna().all(axis=None)
    assert res.get_margeff().margeff_se.isna().all(axis=None)
    assert "barely identified" in " ".join(str(res.clusters[0].summary()).split())


def test_separation_gives_finite_numbers_and_no_errors(data):
    rows = data.assign(d=data.z > 1, b=data.b | (data.z > 1))
    for cov_type in ("nonrobust", "HC0"):
        res = two("b ~ x + d", rows, family="binomial", n_clusters=1).fit(
            cov_type=cov_type
        )
        assert np.isfinite(res.params[0]).all()
        assert res.bse[0].isna().tolist() == [False, True, False]
    assert "separation" in res._extra_notes()[0]


def test_a_component_of_zeros_points_to_zero_inflation(data):
    rows = data.assign(
        y=np.random.default_rng(1).poisson(np.exp(2 + data.x / 3)) * ~data.k
    )
    res = two("y ~ x", rows, family="poisson").fit()
    inflated = two(
        "y ~ x", rows, family="poisson", n_clusters=1, zero_inflated=True
    ).fit()
    assert inflated.llf - 1e-5 < res.llf < inflated.llf + 2
    assert np.isfinite(res.params).all(axis=None)
    assert "zero_inflated=True" in res._extra_notes()[0]


def test_extra_zeros_that_are_not_there_are_not_significant(data):
    y = np.random.default_rng(1).binomial(3, 0.5, len(data)) * (data.k | (data.z < 0))
    options = {"family": "poisson", "zero_inflated": True, "concomitant": "~ k"}
    res = two("y ~ x", data.assign(y=y), n_clusters=1, **options).fit()
    assert res.inflation_params.sum() < -10
    assert res.inflation_bse.iloc[1] > 100


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_huge_counts(data, family):
    y = np.random.default_rng(2).poisson(np.exp(25 + 2 * data.k + data.x / 2))
    res = two("y ~ x", data.assign(y=y), family=family).fit(n_starts=6)
    assert_allclose(res.params, [[25, 27], [0.5, 0.5]], atol=1e-3)


def test_units_and_rows_of_no_weight_change_nothing(data):
    res = two("amount ~ x", data[30:], family="gamma").fit()
    scaled = data.assign(amount=data.amount * 1e-20, w=(data.index >= 30) * 1e6)
    other = two("amount ~ I(1e8 * x)", scaled, family="gamma", weights="w").fit()
    assert_allclose(other.predict(data) * 1e20, res.predict(data), rtol=1e-6)
    assert_allclose(other.posterior.sum(axis=1), 1)


def test_a_saved_fit_gives_the_same_figures(data, tmp_path):
    options = {"family": "poisson", "zero_inflated": True, "exposure": "t"}
    res = two("count ~ x", data, concomitant="~ z", **options).fit()
    frame = res.get_prediction(data).summary_frame()
    res.save(tmp_path / "fit")
    again = cw.load(tmp_path / "fit")
    assert_array_equal(again.get_margeff().margeff_se, res.get_margeff().margeff_se)
    again.remove_data()
    again.save(tmp_path / "fit")
    again = cw.load(tmp_path / "fit")
    assert_array_equal(again.bse, res.bse)
    assert_array_equal(again.get_prediction(data).summary_frame(), frame)
