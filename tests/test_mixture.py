from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import statsmodels_cw as cw
from statsmodels_cw.engine.mixture.em import climb
from statsmodels_cw.engine.partition.starts import mixed_starts
from tests.shared import reference, shared_csv

FORMULAS = {"tone": "tuned ~ stretchratio", "npreg": "yn ~ x + I(x**2)"}


def lines(n=200, seed=0, slopes=(2.0, -1.0), gap=0.0, group_size=1):
    """Two lines; membership is a logit in z, and w gives the errors' precisions."""
    rng = np.random.default_rng(seed)
    group = np.arange(n) // group_size
    z = rng.normal(size=n)[group]
    k = (rng.random(n)[group] < special.expit(1.5 * z - 0.5)).astype(int)
    x, w = rng.normal(size=n), rng.uniform(0.5, 2, n)
    y = gap * k + np.take(slopes, k) * x + (0.5 + 0.3 * k) * rng.normal(size=n) / w**0.5
    return pd.DataFrame({"y": y, "x": x, "z": z, "w": w, "g": group, "k": k})


def noise(n, p, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=n), sm.add_constant(rng.normal(size=(n, p)))


def mixture(data, **options):
    return cw.regression_mixture("y ~ x", data, **{"n_clusters": 2} | options)


def by_intercept(res):
    return np.argsort(res.params.iloc[0].to_numpy())


@pytest.mark.parametrize("name", FORMULAS)
def test_reaches_the_best_optimum_of_mixtools(name):
    known = reference(f"mixture_{name}")
    res = cw.regression_mixture(FORMULAS[name], shared_csv(name), n_clusters=2).fit()
    best, order = known["regmixEM"], by_intercept(res)
    assert res.llf >= known["flexmix"]["loglik"]
    assert_allclose(
        [res.llf, res.aic, res.bic], [best["loglik"], best["AIC"], best["BIC"]]
    )
    assert_allclose(res.params.T.iloc[order], best["coef"], atol=1e-4)
    assert_allclose(res.sigma[order], best["sigma"], rtol=1e-4)
    assert_allclose(res.proportions[order], best["weights"], atol=1e-5)


@pytest.mark.parametrize("name", FORMULAS)
def test_standard_errors_are_those_of_flexmix_at_its_optimum(name):
    known = reference(f"mixture_{name}")
    model = cw.regression_mixture(FORMULAS[name], shared_csv(name))
    res = model.fit(start_labels=known["flexmix"]["labels"])
    assert_allclose(res.llf, known["regmixEM_from_flexmix"]["loglik"])
    errors = res.bse.T.iloc[by_intercept(res)]
    assert_allclose(errors, known["flexmix"]["refit_se"], rtol=1e-3)


@pytest.mark.parametrize("variance", ["unequal", "equal"])
@pytest.mark.parametrize("size", [1, 3])
def test_against_a_likelihood_written_out_by_hand(variance, size):
    data = lines(group_size=size)
    groups = "g" if size > 1 else None
    options = {"variance": variance, "weights": "w", "groups": groups}
    model = mixture(data, concomitant="~ z", **options)
    res = model.fit(cov_type="nonrobust")
    y, x, z, w, g = (data[name].to_numpy() for name in "yxzwg")

    def joint(t):
        sigma = np.exp(t[6:] * np.ones(2))[:, None] / np.sqrt(w)
        rows = stats.norm.logpdf(y, t[[0, 2], None] + t[[1, 3], None] * x, sigma)
        odds = np.outer([-1, 1], t[4] + t[5] * z[::size])
        return np.stack([np.bincount(g, r) for r in rows]) + special.log_expit(odds)

    def llf(t):
        return special.logsumexp(joint(t), axis=0).sum()

    sigma = res.sigma[: 1 + (variance == "unequal")]
    t = np.r_[res.params[0], res.params[1], res.concomitant_params[1], np.log(sigma)]
    assert_allclose(res.llf, llf(t))
    assert res.n_params == len(t)
    assert np.abs(approx_fprime(t, llf, centered=True)).max() < 1e-3
    assert -optimize.minimize(lambda t: -llf(t), t + 0.05).fun < res.llf + 1e-6
    posterior = special.softmax(joint(t), axis=0)
    assert_allclose(res.posterior, posterior.T[g], atol=1e-9)
    assert_array_equal(res.labels, posterior.argmax(axis=0)[g])
    assert_allclose(res.icl, res.bic - 2 * np.log(posterior.max(axis=0)).sum())
    covariance = np.linalg.inv(-approx_hess(t, llf))
    errors = np.r_[res.bse[0], res.bse[1], res.concomitant_bse[1]]
    assert_allclose(errors, np.sqrt(np.diag(covariance))[:6], rtol=1e-4)
    gap = np.array([0, 1, 0, -1])
    assert_allclose(
        res.cluster_differences(pairwise=True)["std_err"].iloc[1] ** 2,
        gap @ covariance[:4, :4] @ gap,
        rtol=1e-4,
    )
    scores = approx_fprime(
        t, lambda t: special.logsumexp(joint(t), axis=0), centered=True
    )
    robust = model.fit(cov_type="HC0")
    errors = np.r_[robust.bse[0], robust.bse[1], robust.concomitant_bse[1]]
    assert_allclose(errors, np.linalg.norm(scores @ covariance, axis=0)[:6], rtol=1e-4)
    assert model.fit().cov_type == ("cluster" if groups else "information")


def test_acceleration_never_lowers_the_likelihood_and_saves_steps():
    model = mixture(lines(slopes=(1.0, 0.0)), concomitant="~ z")
    likelihood = model.method().mixture(model.sample)
    labels = mixed_starts(likelihood.problem, 6, np.random.default_rng(0))
    theta = likelihood.from_labels(labels)
    values = [climb(likelihood, theta, cycles, 0.0).value for cycles in range(8)]
    assert np.diff(values, axis=0).min() >= 0
    for _ in range(3 * 7 + 1):
        plain, _, theta = likelihood.step(theta, None)
    assert values[-1].mean() > plain.mean()


def test_one_component_is_least_squares():
    data = lines()
    res = mixture(data, n_clusters=1, weights="w").fit()
    wls = sm.WLS.from_formula("y ~ x", data, weights=data.w).fit()
    assert_allclose(res.llf, wls.llf)
    assert_allclose(res.params[0], wls.params)
    assert_allclose(res.bse[0], wls.bse)


def test_known_labels_give_separate_regressions_and_a_logit():
    data = lines()
    res = mixture(data, concomitant="~ z").fit_partition("k")
    fits = [sm.OLS.from_formula("y ~ x", data[data.k == k]).fit() for k in (0, 1)]
    logit = sm.Logit.from_formula("k ~ z", data).fit(disp=False)
    assert_allclose(res.llf, fits[0].llf + fits[1].llf + logit.llf)
    assert_allclose(res.bse.T, [fit.bse for fit in fits])
    assert_allclose(res.concomitant_params[1], logit.params, rtol=1e-4)
    assert_allclose(res.concomitant_bse[1], logit.bse, rtol=1e-4)


def test_a_cluster_holds_its_labelled_rows_under_the_mixtures_equation():
    data = lines()
    res = mixture(data).fit()
    for k, cluster in enumerate(res.clusters):
        inside = res.labels == k
        assert cluster.row_labels.equals(data.index[inside])
        assert_allclose(cluster.ssr, np.sum(res.resid[inside] ** 2))
        assert_allclose(cluster.scale, res.sigma[k] ** 2)
        assert_allclose(cluster.t_test("x = 0").pvalue, res.pvalues.loc["x", k])
        soft = sm.WLS.from_formula("y ~ x", data, weights=res.posterior[k]).fit()
        assert_allclose(cluster.params, soft.params, atol=1e-6)
        hat = np.sum(soft.model.wexog * soft.model.pinv_wexog.T, axis=1)
        assert_allclose(cluster.leverage, hat[inside], rtol=1e-4)
        with pytest.raises(cw.InvalidStatisticError):
            _ = cluster.llf


def test_new_rows_follow_the_logit_or_their_groups_posterior():
    data = lines(group_size=2)
    res = mixture(data, concomitant="~ z", groups="g").fit()
    new = pd.DataFrame({"x": [1.0, 2, 3], "z": [0.5, np.nan, 0], "g": [-5, -5, 7]})
    share = special.expit(res.concomitant_params[1] @ [1, 0.5])
    expected = [share, np.nan, res.posterior.loc[14, 1]]
    assert_allclose(res.predict_proba(new)[1], expected)
    assert_allclose(res.predict(new)[0], res.params.sum() @ [1 - share, share])


def test_without_a_rule_new_rows_follow_the_proportions():
    data = lines(gap=3, slopes=(1.0, 1.0))
    res = mixture(data).fit()
    assert res.assign == "prior"
    assert_allclose(res.predict_proba(data.head(1)).iloc[0], res.proportions)


def test_arrays_units_and_zero_weights_change_nothing():
    data = lines()
    weights = (np.arange(200) >= 40) * 1.0
    res = mixture(data[40:], concomitant="~ z").fit()
    other = cw.RegressionMixture(
        data.y.to_numpy() * 1e4,
        sm.add_constant(data.x.to_numpy() * 1e6 + 1e9),
        concomitant=data.z.to_numpy() * 1e-3,
        weights=weights,
        n_clusters=2,
    ).fit()
    assert_allclose(other.bic, res.bic + 2 * 160 * np.log(1e4))
    assert_allclose(other.params[1] * 100, res.params.loc["x"], rtol=1e-5)
    assert_allclose(other.bse[1] * 100, res.bse.loc["x"], rtol=1e-4)
    assert_allclose(other.proportions, res.proportions, rtol=1e-4)


def test_many_rows_are_raced_on_a_part_and_finished_on_all():
    data = lines(30_000)
    model = mixture(data, concomitant="~ z", weights="w")
    res = model.fit(disp=False)
    assert res.search.n_rows < 10_000
    assert_allclose(res.llf, model.fit(start_labels="k").llf, atol=1e-4)
    assert np.abs((res.params.loc["x"] - [2, -1]) / res.bse.loc["x"]).max() < 3


def test_a_seed_fixes_the_result_whatever_n_jobs():
    from joblib import parallel_config

    model = mixture(lines(4_000))
    with parallel_config(backend="threading"):
        shared = model.fit(n_jobs=2)
    assert_array_equal(shared.params, model.fit().params)


@pytest.mark.parametrize("slopes", [(2.0, -1.0), (0.5, 1.2)])
def test_slope_intervals_cover(slopes):
    covered = []
    for seed in range(30):
        data = lines(seed=seed, slopes=slopes)
        res = mixture(data, weights="w").fit(n_starts=6, refine=0)
        bounds = res.conf_int().xs("x", level="term")
        truth = np.sort(slopes)[np.argsort(np.argsort(res.params.loc["x"]))]
        covered += list((bounds.lower < truth) & (truth < bounds.upper))
    assert np.mean(covered) >= 0.9


def test_two_components_forced_on_noise_find_no_slopes():
    fits = [
        cw.RegressionMixture(*noise(80, 3, seed), n_clusters=2).fit(disp=False)
        for seed in range(10)
    ]
    assert np.mean([res.pvalues[1:] < 0.05 for res in fits]) <= 0.07
    assert min(min(res.sizes) for res in fits) >= 6


def test_intervals_reach_another_labelling_only_if_it_fits_as_well():
    for share, seed in product((0.5, 0.25), range(4)):
        rng = np.random.default_rng(seed)
        x, d, k = (
            rng.normal(size=300),
            rng.integers(2, size=300),
            rng.random(300) < share,
        )
        y = x + 3 * d + 6 * k + rng.normal(size=300)
        res = cw.RegressionMixture(y, np.c_[np.ones(300), x, d], n_clusters=2).fit()
        assert np.all(np.abs(res.params[2] - 3) < 3 * res.bse[2])
        assert res.bse[2].min() > 2 if share == 0.5 else res.bse[2].max() < 0.4


def test_resampled_errors_shrink_with_the_rows():
    model = mixture(lines(24_000, gap=4), weights="w")
    resampled = model.fit(start_labels="k", cov_type="bootstrap", disp=False)
    informed = model.fit(start_labels="k")
    assert_allclose(resampled.bse, informed.bse, rtol=0.25)


def test_default_errors_allow_for_copies_of_rows():
    data = lines(gap=4)
    once, twice = mixture(data).fit(), mixture(pd.concat([data, data])).fit()
    assert_allclose(twice.bse, once.bse, rtol=0.25)


def test_a_component_more_never_lowers_the_likelihood():
    errors, x = noise(150, 1, 3)
    model = cw.RegressionMixture(np.exp(errors / 2) + x[:, 1], x)
    llf = [model.with_options(n_clusters=k).fit(disp=False).llf for k in range(3, 8)]
    assert np.diff(llf).min() > -1e-6


def test_a_rare_law_is_found_among_many_rows():
    errors, x = noise(150_000, 1, 0)
    y = errors + np.where(np.arange(len(x)) < 60, 6 - 2 * x[:, 1], 2 * x[:, 1])
    res = cw.RegressionMixture(y, x, n_clusters=2).fit(n_starts=4, refine=0, disp=False)
    assert_allclose(res.params[:, 1], [6, -2], atol=0.5)


def test_shared_coefficients_maximise_the_likelihood():
    data = lines(gap=2).assign(y=lambda d: d.y + 0.7 * d.z)
    res = mixture(data, shared="~ z").fit(cov_type="nonrobust")

    def llf(t):
        means = t[[0, 2], None] + t[[1, 3], None] * data.x.values + t[4] * data.z.values
        rows = stats.norm.logpdf(data.y, means, np.exp(t[5:7, None]))
        return special.logsumexp(
            rows.T + special.log_expit([t[7], -t[7]]), axis=1
        ).sum()

    own, odds = (
        res.params.drop("z").T.to_numpy().ravel(),
        special.logit(res.proportions[0]),
    )
    t = np.r_[own, res.shared_params, np.log(res.sigma), odds]
    assert_allclose([res.llf, res.n_params], [llf(t), len(t)])
    assert np.abs(approx_fprime(t, llf, centered=True)).max() < 1e-3
    errors = np.sqrt(np.diag(np.linalg.inv(-approx_hess(t, llf))))
    assert_allclose(res.bse.loc["z"], errors[4], rtol=1e-4)


def test_auto_and_select_take_the_lowest_bic():
    model = mixture(lines(), n_clusters="auto", concomitant="~ z")
    res = model.fit()
    assert res.n_clusters == res.selection.bic.idxmin() == 2
    assert res.selection.bic.min() == res.bic
    found = cw.select(model, [2, 3], variance=["equal", "unequal"], cv=3)
    table = found.table
    assert table.chosen[table.bic.idxmin()]
    assert_allclose(table.icl[table.chosen], found.best.icl)
    assert found.plot().axes


def test_a_saved_mixture_gives_the_same_figures(tmp_path):
    data = lines(group_size=2)
    res = mixture(data, n_clusters="auto", concomitant="~ z", groups="g").fit()
    res.save(tmp_path / "fit")
    again = cw.load(tmp_path / "fit")
    assert_array_equal(again.predict(data), res.predict(data))
    assert_array_equal(again.bse, res.bse)
    assert again.selection.equals(res.selection)
    again.remove_data()
    assert_array_equal(again.predict(data), res.predict(data))
    assert again.bic == res.bic


@pytest.mark.parametrize("variance", ["unequal", "equal"])
def test_a_far_outlier_gets_no_component_to_itself(variance):
    y, x = noise(100, 1, 0)
    y = np.r_[1e6, 1 + y[1:] / 10]
    res = cw.RegressionMixture(y, x, n_clusters=2, variance=variance).fit()
    assert res.held
    assert min(res.sizes) >= 4
    assert np.isfinite([res.llf, *res.params.flat, *res.bse.flat]).all()
    assert_allclose(res.posterior.sum(axis=1), 1)
    assert_allclose(res.params[:, 0], [1, 0], atol=0.05)


def test_no_component_collapses_onto_a_few_rows():
    model = cw.regression_mixture("CO ~ .", cw.datasets.load_cigarettes(), n_clusters=2)
    for seed in range(5):
        res = model.fit(seed=seed)
        assert min(res.sizes) >= 6
        assert res.sigma[1] > res.sigma[0] / 4.01


def test_lines_without_noise_are_recovered():
    data = lines().assign(y=lambda d: np.where(d.k, 1 - d.x, 2 * d.x))
    res = mixture(data, n_clusters="auto").fit()
    assert_allclose(res.params, [[0, 1], [2, -1]], atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variance": "same"}, "'unequal' or 'equal'"),
        ({"cohesion": 1}, "no place for cohesion"),
        ({"concomitant": "~ x", "groups": "g"}, "'x' varies within a group"),
        ({"concomitant": "~ z + I(2 * z)"}, "combination"),
        ({"n_clusters": 60}, "at most n_clusters=50"),
        ({"n_clusters": 5, "groups": "g"}, "only 4 groups"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        mixture(lines(group_size=50), **options).fit()


def test_several_responses_are_refused():
    with pytest.raises(ValueError, match="one response"):
        cw.regression_mixture("y + z ~ x", lines())
