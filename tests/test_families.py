"""Each family by itself, and one component beside statsmodels and R."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special

import statsmodels_cw as cw
from statsmodels_cw.families import FAMILIES, Response, family_record, read_family

links = sm.families.links
EVERY = [read_family(name) for name in FAMILIES]
EVERY += [read_family(n, zero_inflated=True) for n in ("negbin", "gamma", "tobit")]
EVERY += [read_family("binomial", "probit"), read_family("poisson", "sqrt")]
EVERY += [read_family("gaussian", "log"), read_family("tobit", limits=(0, 1.5))]


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 300
    x, z, noise = rng.normal(size=(3, n))
    d, t = rng.integers(2, size=n), rng.integers(1, 9, size=n)
    eta = 0.5 + 0.4 * x - 0.3 * d
    frame = pd.DataFrame({"x": x, "z": z, "d": d, "t": t, "g": np.arange(n) // 10})
    frame["count"] = rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, n) * 2)
    frame["zeros"] = rng.poisson(np.exp(1 + eta)) * (
        rng.random(n) > special.expit(z - 1)
    )
    frame["b"] = rng.random(n) < special.expit(eta)
    frame["s"] = rng.binomial(t, special.expit(eta))
    frame["amount"] = rng.gamma(4, np.exp(eta) / 4)
    frame["f"] = rng.choice(list("abc"), n)
    return frame.assign(
        b01=frame.b * 1, fails=t - frame.s, w=rng.uniform(0.5, 2, n), y=eta + noise
    )


def single(formula, data, **options):
    return cw.regression_mixture(formula, data, n_clusters=1, **options)


def at_one_point(family, n):
    ancillary = [-0.5] * bool(family.scale_name)
    ancillary += [np.log(6 if family.name == "t" else 0.4)] if family.shape else []
    ancillary += [-1.0] * family.inflated
    trials = 5.0 if family.bounds == (0, 1) else 1.0
    parameters = [np.full(n, 0.8), *(np.array([value]) for value in ancillary)]
    y = family.simulate(
        np.random.default_rng(1), Response(np.zeros(n), 2.0, trials), *parameters
    )
    return Response(y, 2.0, trials), parameters


@pytest.mark.parametrize("family", EVERY, ids=lambda family: family.name)
def test_a_familys_parts_describe_one_distribution(family):
    response, parameters = at_one_point(family, 20_000)
    y, working = response.y, family.working(response, *parameters)
    assert not family.outside(response).any()
    assert read_family(family_record(family)) == family
    for j, (score, weight) in enumerate(working):
        above, below = (
            [*parameters[:j], parameters[j] + step, *parameters[j + 1 :]]
            for step in (1e-6, -1e-6)
        )
        slope = family.log_density(response, *above) - family.log_density(
            response, *below
        )
        assert_allclose(score, slope / 2e-6, atol=1e-6, rtol=1e-5)
        # The simulation follows the density: scores average zero.
        assert abs(score.mean()) < 4 * score.std() / np.sqrt(len(y))
        assert 0.6 < np.mean(weight) / score.var() < 4
        if not j:
            slope = family.mean(response, *above) - family.mean(response, *below)
            assert_allclose(
                family.mean_slope(response, *parameters), slope / 2e-6, 1e-6
            )
    first = [values[:1] for values in parameters]
    point = Response(np.quantile(y, [0.6], method="lower"), 2.0, response.trials)
    assert_allclose(family.mean(point, *first), y.mean(), rtol=0.03)
    assert_allclose(family.variance(point, *first), y.var(), rtol=0.1)
    assert_allclose(family.cdf(point, *first), np.mean(y <= point.y), atol=0.015)


GLMS = {
    "poisson": ("count", sm.families.Poisson()),
    "square root": ("count", sm.families.Poisson(links.Sqrt())),
    "fixed alpha": ("count", sm.families.NegativeBinomial(alpha=0.7)),
    "logit": ("b01", sm.families.Binomial()),
    "probit": ("s + fails", sm.families.Binomial(links.Probit())),
    "gamma": ("amount", sm.families.Gamma(links.Log())),
    "inverse": ("I(amount + 1)", sm.families.Gamma()),
    "inverse gaussian": ("amount", sm.families.InverseGaussian(links.Log())),
    "log gaussian": ("amount", sm.families.Gaussian(links.Log())),
}


@pytest.mark.parametrize("name", GLMS)
@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")
@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning:statsmodels.genmod")
def test_one_component_is_statsmodels_glm(data, name):
    response, family = GLMS[name]
    formula = f"{response} ~ x + d"
    model = single(formula, data, family=family, weights="w")
    theirs = smf.glm(formula, data, family=family, var_weights=data.w)
    res, known = model.fit(), theirs.fit(tol=1e-14)
    assert_allclose(res.params[0], known.params, rtol=1e-6)
    assert_allclose(res.bse[0], known.bse, rtol=1e-6)
    assert_allclose(res.pvalues[0], known.pvalues, atol=1e-6)
    assert_allclose(res.fittedvalues, known.fittedvalues, rtol=1e-6)
    ours = res.get_prediction(data.head()).summary_frame()
    frame = known.get_prediction(data.head()).summary_frame()
    assert_allclose(ours.iloc[:, :2], frame.iloc[:, :2], rtol=1e-6)
    assert_allclose(ours.iloc[:, 2:4], np.sort(frame.iloc[:, 2:4]), rtol=1e-6)
    if known.scale == 1:  # else statsmodels' dispersion is not the likelihood's
        assert_allclose(res.llf, known.llf)


@pytest.mark.parametrize(
    ("cov_type", "options"),
    [
        ("HC0", {}),
        ("cluster", {"groups": np.arange(300) // 10}),
        ("HAC", {"maxlags": 3}),
    ],
)
@pytest.mark.parametrize("name", ["poisson", "gamma"])
def test_sandwiches_are_statsmodels(data, name, cov_type, options):
    response, family = GLMS[name]
    settings = {"cov_type": cov_type, "cov_kwds": options}
    res = single(f"{response} ~ x + d", data, family=family).fit(**settings)
    known = smf.glm(f"{response} ~ x + d", data, family=family)
    known = known.fit(tol=1e-14, **settings)
    assert res.cov_type == cov_type
    assert_allclose(res.bse[0], known.bse, rtol=1e-7)


def test_offset_and_exposure_enter_the_fit_and_new_rows(data):
    res = single("count ~ x", data, family="poisson", offset="z", exposure="t").fit()
    family = sm.families.Poisson()
    known = smf.glm(
        "count ~ x", data, family=family, offset=data.z, exposure=data.t
    ).fit()
    assert_allclose(res.params[0], known.params, rtol=1e-6)
    assert_allclose(res.predict(data), known.fittedvalues, rtol=1e-6)
    assert_allclose(res.clusters[0].resid_pearson, known.resid_pearson, atol=1e-6)
    assert_allclose(res.clusters[0].leverage, known.get_hat_matrix_diag(False), 1e-4)
    linear = single("y ~ x", data, offset="z").fit()
    shifted = smf.ols("I(y - z) ~ x", data).fit()
    assert_allclose(linear.bse[0], shifted.bse)
    assert_allclose(
        linear.get_prediction(data).predicted_mean, shifted.fittedvalues + data.z
    )


@pytest.mark.parametrize(
    ("response", "options", "theirs"),
    [
        ("count", {"family": "poisson"}, smf.poisson),
        ("count", {"family": "negbin"}, smf.negativebinomial),
        ("b01", {"family": "binomial"}, smf.logit),
    ],
)
@pytest.mark.parametrize("dummy", [True, False])
def test_marginal_effects_are_statsmodels(data, response, options, theirs, dummy):
    res = single(f"{response} ~ x + d", data, **options).fit()
    model = theirs(f"{response} ~ x + d", data)
    known = model.fit(model.fit(disp=False).params, "newton", disp=False)
    assert_allclose(res.llf, known.llf)
    assert_allclose(res.params[0], known.params[:3], rtol=1e-6)
    assert_allclose(res.bse[0], known.bse[:3], rtol=1e-6)
    assert_allclose(res.dispersion[0], known.params.get("alpha", 1), rtol=1e-6)
    frame = known.get_margeff(dummy=dummy).summary_frame()
    for key in (0, "overall"):
        ours = res.get_margeff(dummy).summary_frame().loc[key]
        assert_allclose(ours.iloc[:, [0, 1, 4]], frame.iloc[:, [0, 1, 4]], atol=1e-7)


def test_a_variable_in_several_terms_has_one_marginal_effect(data):
    res = single("count ~ x * f + I(x**2) + d", data, family="poisson").fit()
    effects = res.get_margeff().margeff["overall"]

    def mean(**values):
        return res.predict(data.assign(**values)).mean()

    assert sorted(effects.index) == ["d", "f[T.b]", "f[T.c]", "x"]
    assert_allclose(effects["f[T.c]"], mean(f="c") - mean(f="a"))
    assert_allclose(effects["x"], (mean(x=data.x + 1e-5) - mean()) / 1e-5, rtol=1e-4)


@pytest.mark.parametrize("concomitant", [None, "~ z"])
def test_one_inflated_component_is_statsmodels(data, concomitant):
    options = {"family": "poisson", "zero_inflated": True, "concomitant": concomitant}
    res = single("zeros ~ x", data, **options).fit()
    inflation = sm.add_constant(data.z).iloc[:, : 1 + bool(concomitant)]
    model = sm.ZeroInflatedPoisson(data.zeros, sm.add_constant(data.x), inflation)
    known = model.fit(
        model.fit(disp=False).params, method="newton", tol=1e-13, disp=False
    )
    assert_allclose(res.llf, known.llf)
    assert_allclose(np.r_[res.inflation_params, res.params[0]], known.params, rtol=1e-6)
    assert_allclose(res.predict(data), known.predict(), rtol=1e-6)
    # statsmodels' own Hessian leaves out the terms between the two equations.
    hessian = sm.tools.numdiff.approx_fprime(
        known.params.to_numpy(), model.score, centered=True
    )
    errors = np.sqrt(np.diag(np.linalg.inv(-hessian)))
    assert_allclose(np.r_[res.inflation_bse, res.bse[0]], errors, rtol=1e-6)


# Tobin's (1958) households, and survreg's fits: coefficients, errors, sigma and llf.
TOBIN = pd.DataFrame(
    np.loadtxt(
        [
            "0 .7 0 0 0 0 0 3.7 0 3 10.4 0 0 0 1.5 0 0 3.5 6.1 0",
            "57.7 50.9 48.5 41.7 47.7 59.8 44.3 45.1 51.7 50 46.8 58 58.9 40 34.1 39.9 "
            "33.4 48.1 46.6 53.1",
            "236 283 207 220 238 216 284 221 275 269 207 249 246 277 231 219 240 266 "
            "214 251",
        ]
    ).T,
    columns=["durable", "age", "quant"],
)
SURVREG = {
    None: (
        [15.1448663607, -0.129059284097, -0.0455416629543],
        [16.0794531948, 0.218583596638, 0.0582541154779],
        [5.57253976309, -28.9401331997],
    ),
    5: (
        [14.0832682170, -0.128729456413, -0.0410658624533],
        [16.2457424661, 0.215059834949, 0.0588309894636],
        [5.44134679195, -24.7110038645],
    ),
}


@pytest.mark.parametrize("upper", SURVREG)
def test_one_tobit_component_is_survreg(upper):
    censored = TOBIN.assign(durable=TOBIN.durable.clip(upper=upper))
    formula = "durable ~ age + quant"
    res = single(formula, censored, family="tobit", limits=(0, upper)).fit()
    found = res.params[0], res.bse[0], [res.sigma[0], res.llf]
    assert_allclose(np.concatenate(found), np.concatenate(SURVREG[upper]), rtol=1e-6)


def test_student_is_statsmodels_and_resists_outliers(data):
    from statsmodels.miscmodels.tmodel import TLinearModel

    y = 1 + 2 * data.x + np.random.default_rng(2).standard_t(3, len(data))
    res = cw.RegressionMixture(
        y, sm.add_constant(data.x), family="t", n_clusters=1
    ).fit()
    ours = np.r_[res.params[0], res.ancillary_params[0][["df", "sigma"]]]
    model = TLinearModel(y, sm.add_constant(data.x))
    assert_allclose(res.llf, model.loglike(ours))
    assert np.abs(model.score(ours)).max() < 1e-4
    errors = np.sqrt(np.diag(np.linalg.inv(-model.hessian(ours))))
    assert_allclose(res.bse[0], errors[:2], rtol=1e-4)


def test_a_component_shows_no_statistic_of_least_squares(data):
    part = single("count ~ x", data, family="poisson").fit().clusters[0]
    for name in ("rsquared", "fvalue", "HC1_se", "get_influence", "ssr", "mse_resid"):
        with pytest.raises(cw.InvalidStatisticError, match="family='poisson'"):
            getattr(part, name)
    assert "R-squared" not in str(part.summary())


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("I(count - 1) ~ x", {"family": "poisson"}, r"count.*is -1 in row r\d+"),
        ("I(count + .5) ~ x", {"family": "negbin"}, r"\.5 in row r0, and 299 other"),
        ("t ~ x", {"family": "binomial"}, "0 or 1"),
        ("count ~ x", {"family": "gamma"}, "is 0 in row.*"),
        ("y ~ x", {"family": "tobit"}, "within limits"),
        ("b01 ~ x", {"family": "tobit", "limits": (0, 1)}, "0 or 1 in every row"),
        ("t ~ x", {"family": "poisson", "zero_inflated": True}, "never zero"),
        ("y ~ x", {"family": "normal"}, "'gaussian', 't'"),
        ("y ~ x", {"family": sm.families.Tweedie()}, "Tweedie is unknown"),
        ("y ~ x", {"limits": (0, None)}, "needs family='tobit'"),
        ("y ~ x", {"family": "tobit", "limits": (1, 0)}, "lower one first"),
        ("y ~ x", {"exposure": "t"}, "needs a log link"),
        ("b ~ x", {"family": "binomial", "link": "normit"}, "'probit'"),
    ],
)
def test_bad_responses_and_arguments_are_named(data, formula, options, message):
    with pytest.raises(ValueError, match=message):
        single(formula, data.rename(index="r{}".format), **options)
