"""A cluster gives statsmodels' own numbers on its rows, or refuses with its reason."""

import pickle
import warnings
from copy import copy
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.graphics import regressionplots as plots
from statsmodels.regression.linear_model import OLSResults
from statsmodels.sandbox.regression.predstd import wls_prediction_std
from statsmodels.stats import diagnostic, outliers_influence, sandwich_covariance
from statsmodels.tools.sm_exceptions import EstimationWarning

import statsmodels_cw as cw
from tests.data import two_planes

N = 49
PART = np.arange(N) % 2
DATA = two_planes(N).assign(g=list("abc" * N)[:N], x3=lambda d: np.exp(d.x3))
DATA.index = np.random.default_rng(0).permutation(N) + 5
FORMULA, SMALLER, RIVAL = "y ~ g + x1 + np.log(x3)", "y ~ g + x1", "y ~ g + x1 + x2"
GROUPS, PAIR = np.arange(25) // 5, np.eye(5)[3:]


@cache
def design(formula):
    return smf.ols(formula, DATA).exog


@cache
def fits(arrays, formula=FORMULA):
    """Return cluster 0 of the known partition, and statsmodels' fit of its rows."""
    if not arrays:
        ours = cw.clusterwise_ols(formula, DATA).fit_partition(PART)
        return ours.clusters[0], smf.ols(formula, DATA[::2]).fit()
    x, y = design(formula), DATA.y.to_numpy()
    ours = cw.ClusterwiseOLS(y, x).fit_partition(PART)
    return ours.clusters[0], sm.OLS(y[::2], x[::2]).fit()


def other(results, formula):
    """Return the fit of another formula that is of the same kind as `results`."""
    arrays = isinstance(results.params, np.ndarray)
    return fits(arrays, formula)[not isinstance(results, cw.ClusterResults)]


def new_rows(results):
    return design(FORMULA)[:3] if isinstance(results.params, np.ndarray) else DATA[:3]


def drawn(plot, *args):
    def points(results):
        figure = plot(results, *args)
        lines = [line.get_xydata() for axes in figure.axes for line in axes.lines]
        dots = [c.get_offsets() for axes in figure.axes for c in axes.collections]
        return np.concatenate([np.asarray(p, float) for p in lines + dots])

    return points


METHODS = {
    "compare_f_test": lambda r: r.compare_f_test(other(r, SMALLER)),
    "compare_lm_test": lambda r: r.compare_lm_test(other(r, SMALLER)._results),
    "compare_lr_test": lambda r: r.compare_lr_test(other(r, SMALLER)),
    "conf_int": lambda r: r.conf_int(0.2),
    "conf_int_el": lambda r: r.conf_int_el(3),
    "cov_params": lambda r: [
        r.cov_params(),
        r._results.cov_params(column=1),
        r._results.cov_params(column=[1, 2]),
        r._results.cov_params(PAIR),
        r._results.cov_params(cov_p=np.eye(5), r_matrix=PAIR, other=PAIR[:1]),
    ],
    "el_test": lambda r: r.el_test(np.array([2.0]), np.array([3])),
    "f_test": lambda r: [r.f_test(PAIR).fvalue, r.f_test(PAIR, np.eye(5)).pvalue],
    "get_influence": lambda r: r.get_influence().summary_frame(),
    "predict_design": lambda r: r.predict(design(FORMULA)[:3], transform=False),
    "se_obs": lambda r: r.get_prediction(design(FORMULA)[:3], transform=False).se_obs,
    "get_prediction": lambda r: r.get_prediction(new_rows(r)).summary_frame(),
    "get_robustcov_results": lambda r: [
        r.get_robustcov_results("HC1").pvalues,
        r.get_robustcov_results("cluster", groups=GROUPS).conf_int(),
        r.get_robustcov_results("HC3").predict(new_rows(r)),
        r.get_robustcov_results("HC3").fvalue,
    ],
    "info_criteria": lambda r: r.info_criteria("hqic"),
    "outlier_test": lambda r: r.outlier_test(),
    "predict": lambda r: [r.predict(new_rows(r)), r.predict()],
    "summary2": lambda r: r.summary2().tables[1],
    "t_test": lambda r: [r.t_test(PAIR).pvalue, r.t_test(PAIR, np.eye(5)).conf_int()],
    "wald_test": lambda r: r.wald_test(PAIR, use_f=False, scalar=True).pvalue,
    "wald_test_terms": lambda r: r.wald_test_terms(scalar=True).table,
}
FUNCTIONS = {
    "scale": lambda r: r.cov_params(scale=1),
    "anova_nested": lambda r: sm.stats.anova_lm(other(r, SMALLER), r),
    "breusch_godfrey": lambda r: diagnostic.acorr_breusch_godfrey(r, 2)[:4],
    "cox": lambda r: diagnostic.compare_cox(r, other(r, RIVAL))[:2],
    "encompassing": lambda r: diagnostic.compare_encompassing(r, other(r, RIVAL)),
    "j": lambda r: diagnostic.compare_j(r, other(r, RIVAL))[:2],
    "rainbow": diagnostic.linear_rainbow,
    "reset": lambda r: diagnostic.linear_reset(r).pvalue,
    "recursive": lambda r: diagnostic.recursive_olsresiduals(r, skip=8)[:3],
    "dfbetas": lambda r: outliers_influence.OLSInfluence(r).dfbetas,
    "ramsey": lambda r: outliers_influence.reset_ramsey(r, 2).pvalue,
    "summary_table": lambda r: outliers_influence.summary_table(r)[1],
    "cov_cluster": lambda r: sandwich_covariance.cov_cluster(r, GROUPS),
    "cov_hac": sandwich_covariance.cov_hac,
    "plot_fit": drawn(plots.plot_fit, 3),
    "plot_ccpr": drawn(plots.plot_ccpr, 3),
    "plot_regress_exog": drawn(plots.plot_regress_exog, 3),
    "prediction_std": wls_prediction_std,
    "pickled": lambda r: pickle.loads(pickle.dumps(r)).bse,
    "pickled_robust": lambda r: copy(r.get_robustcov_results("HC3")).bse,
    "influence_plot": drawn(plots.influence_plot),
    "plot_leverage_resid2": drawn(plots.plot_leverage_resid2),
    # statsmodels' own labelled results fail in these.
    "cov_hc3": lambda r: sandwich_covariance.cov_hc3(r._results),
    "added_variable": lambda r: plots.added_variable_resids(r._results, 3),
    "partial_residuals": lambda r: plots.partial_resids(r._results, 3),
}
WITH_FORMULA = {
    "t_test_pairwise": lambda r: r.t_test_pairwise("g").result_frame.iloc[:, :-1],
    **{f"anova_{t}": lambda r, t=t: sm.stats.anova_lm(r, typ=t) for t in (1, 2, 3)},
}
OWN = {"initialize", "load", "remove_data", "save", "summary"}  # tested on their own
INHERITED = {name for name in dir(OLSResults) if not name.startswith("_")}
INHERITED |= {"params", "df_model", "df_resid", "k_constant"}
ATTRIBUTES = {
    name: lambda r, name=name: getattr(r, name)
    for name in sorted(INHERITED - OWN - {*METHODS, *WITH_FORMULA})
}
CALLS = ATTRIBUTES | METHODS | FUNCTIONS | WITH_FORMULA


def numbers(call, results):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # statsmodels' own
        value = call(results)
    plt.close("all")
    parts = value if isinstance(value, list | tuple) else [value]
    return np.concatenate([np.asarray(part, float).ravel() for part in parts])


@pytest.mark.parametrize("arrays", [False, True])
def test_a_known_partition_is_statsmodels_throughout(arrays):
    ours, theirs = fits(arrays)
    for name in CALLS.keys() - WITH_FORMULA.keys() if arrays else CALLS:
        found, expected = numbers(CALLS[name], ours), numbers(CALLS[name], theirs)
        assert_allclose(found, expected, 1e-6, 1e-9, err_msg=name)
    if not arrays:
        assert ours.get_influence().summary_frame().index.equals(DATA.index[::2])


def test_a_searched_cluster_is_right_or_says_why_not():
    data = DATA.assign(y=DATA.y + 50 * PART)
    ours = cw.clusterwise_ols(FORMULA, data, n_clusters=2).fit().clusters[0]
    theirs = fits(False)[1]
    # These follow from the cluster's own covariance.
    tests = {
        "bse",
        "tvalues",
        "pvalues",
        "fvalue",
        "f_pvalue",
        "conf_int",
        "cov_params",
    }
    tests |= {"t_test", "f_test", "wald_test", "wald_test_terms"}
    tests |= {"pickled", "prediction_std", "plot_fit", "plot_regress_exog"}
    refused = set()
    for name, call in CALLS.items():
        try:
            found = numbers(call, ours)
        except cw.InvalidStatisticError:
            refused.add(name)
        else:
            expected = numbers(call, theirs)
            assert found.shape == expected.shape
            if name not in tests:
                assert_allclose(found, expected, 1e-6, 1e-9, err_msg=name)
    assert {"llf", "HC1_se", "cov_cluster", "anova_1", "dfbetas", "scale"} <= refused
    assert {"rainbow", "reset", "anova_nested", "cov_hc3", "recursive"} <= refused
    assert not refused & {*tests, "plot_fit", "plot_ccpr", "resid", "rsquared"}
    assert_allclose(ours.t_test(PAIR).pvalue, ours.pvalues.iloc[3:])
    assert_allclose(np.diag(ours.cov_params()), ours.bse**2)


@pytest.mark.parametrize("name", ["initialize", "remove_data", "save"])
def test_a_cluster_leaves_its_data_to_the_whole_fit(name):
    with pytest.raises(cw.InvalidStatisticError):
        getattr(fits(False)[0], name)()


@pytest.mark.parametrize("huge", ["1e14 * x1", "1e14 + 1e9 * x1"])
def test_a_huge_predictor_describes_the_same_fit(huge):
    ours = (
        cw.clusterwise_ols(f"y ~ x2 + I({huge})", DATA, n_clusters=1).fit().clusters[0]
    )
    theirs = smf.ols("y ~ x2 + x1", DATA).fit()
    for call in (
        lambda r: [r.aic, r.HC1_se["x2"], r.summary2().tables[1].loc["x2"]],
        lambda r: r.get_influence().summary_frame().iloc[:, 1:],
        lambda r: r.get_prediction(DATA[:3]).summary_frame(),
    ):
        assert_allclose(numbers(call, ours), numbers(call, theirs), 1e-6)


def test_a_cluster_does_not_predict_a_level_that_it_lacks():
    part = (DATA.g == "a") | ((DATA.g == "b") & (PART == 0))
    res = cw.clusterwise_ols("y ~ g + x1", DATA).fit_partition(part)
    cluster = res.clusters[res.labels[DATA.g == "c"].iloc[0]]
    new = pd.DataFrame({"g": ["a", "b", "c"], "x1": 1.0})
    with pytest.warns(EstimationWarning, match="cannot predict 1 of"):
        found = cluster.predict(new)
    expected = smf.ols("y ~ g + x1", DATA[~part]).fit().predict(new[1:])
    assert_allclose(found, [np.nan, *expected])
    assert cluster.t_test("g[T.b] = g[T.c]").pvalue > 0
    assert np.isnan(cluster.t_test("g[T.b] = 0").pvalue)


def test_terms_are_read_under_either_formula_engine(monkeypatch):
    pytest.importorskip("formulaic")
    pytest.importorskip("statsmodels", minversion="0.15.0.dev0")
    ours, theirs = fits(False)
    chosen = cw.stepwise(FORMULA, DATA).results
    expected = [numbers(call, theirs) for call in WITH_FORMULA.values()]
    table = sm.stats.anova_lm(chosen)
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", "formulaic")
    for call, values in zip(WITH_FORMULA.values(), expected, strict=True):
        assert_allclose(numbers(call, ours), values, 1e-6, 1e-9)
    pd.testing.assert_frame_equal(sm.stats.anova_lm(chosen), table)
