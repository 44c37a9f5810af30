import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

import statsmodels_cw as cw

FORMULAS = ["y ~ a + b + g", "y ~ 0 + a + b", "y ~ 0 + g + a"]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("weighted", [False, True])
def test_tables_match_statsmodels_from_every_kind_of_fit(frame, formula, weighted):
    weights = frame["w"] if weighted else np.ones(len(frame))
    plain = smf.wls(formula, frame, weights=weights).fit()
    x, y = plain.model.exog, plain.model.endog
    ours = cw.clusterwise_ols(formula, frame, n_clusters=1, weights=weights).fit()
    whitened = sm.OLS(plain.model.wendog, plain.model.wexog).fit().get_influence()
    for fit in plain, sm.WLS(y, x, np.asarray(weights)).fit(), ours, ours.clusters[0]:
        anova = cw.anova_table(fit)
        assert_allclose(anova["sum_sq"][:2], [plain.ess, plain.ssr])
        assert_allclose(
            anova.loc["Explained", ["df", "F", "pvalue", "rsquared_adj"]],
            [plain.df_model, plain.fvalue, plain.f_pvalue, plain.rsquared_adj],
        )
        table = cw.coefficient_tests(fit, alpha=0.1)
        assert_allclose(table[["ci_lower", "ci_upper"]], plain.conf_int(0.1))
        assert_allclose(table["pvalue"], plain.pvalues)
        assert_allclose(cw.influence_report(fit).filter(like="dfb"), whitened.dfbetas)
        assert_allclose(
            cw.residual_tests(fit)["pvalue"], cw.residual_tests(plain)["pvalue"]
        )


def test_standardized_coefficients_and_vif(frame):
    fit = smf.ols("y ~ a + b + c", frame).fit()
    table = cw.coefficient_tests(fit)
    scaled = smf.ols("y ~ a + b + c", frame[list("yabc")].apply(stats.zscore)).fit()
    assert_allclose(table["standardized"][1:], scaled.params[1:])
    vif = [variance_inflation_factor(fit.model.exog, j) for j in (1, 2, 3)]
    assert_allclose(table["vif"], [np.nan, *vif])


@pytest.mark.parametrize(
    ("formula", "terms", "smaller"),
    [
        ("a + b + C(g)", "g", "a + b"),
        ("a + b + g", "g + a", "b"),
        ("g + b + a", ["a", "g", "a"], "b"),
        ("a * g", "g:a", "a + g"),
        ("a + I(b + c) + h", "I(b+c)", "a + h"),
        ("0 + a + b + c", ["b", "c"], "0 + a"),
        ("a + Q('x (mg)') + I(1e7 * b)", ["x (mg)", "I(1e7 * b)"], "a"),
    ],
)
def test_block_test_compares_nested_models(frame, formula, terms, smaller):
    frame["x (mg)"] = frame["c"] / 100
    full = smf.ols(f"y ~ {formula}", frame).fit()
    expected = full.compare_f_test(smf.ols(f"y ~ {smaller}", frame).fit())
    for fit in full, cw.clusterwise_ols(f"y ~ {formula}", frame, n_clusters=1).fit():
        test = cw.block_test(fit, terms)
        assert_allclose([test.statistic, test.pvalue, test.df_num], expected, 1e-5)
        assert_allclose(
            stats.f.sf(test.critical_value, test.df_num, full.df_resid), 0.05
        )


def test_block_test_keeps_the_rows(cigarettes):
    cigarettes.iloc[:2, 2] = np.nan
    full = smf.ols("CO ~ TAR + WEIGHT", cigarettes).fit()
    expected = full.compare_f_test(smf.ols("CO ~ TAR", cigarettes[2:]).fit())
    test = cw.block_test(full, "WEIGHT")
    assert_allclose([test.statistic, test.df_denom], [expected[0], 19])


@pytest.mark.filterwarnings("ignore:The design matrix is rank")
def test_redundant_columns(frame):
    frame["twice"] = 2 * frame["a"]
    formula = "y ~ a + twice + b"
    expected = smf.ols("y ~ a + b", frame).fit()
    ours = cw.clusterwise_ols(formula, frame, n_clusters=1).fit()
    for fit in smf.ols(formula, frame).fit(), ours:
        pvalues = cw.coefficient_tests(fit)["pvalue"]
        assert pvalues[["a", "twice"]].isna().all()
        assert_allclose(pvalues["b"], expected.pvalues["b"])
        test = cw.block_test(fit, ["a", "twice"])
        assert_allclose([test.pvalue, test.df_num], [expected.pvalues["a"], 1])
        assert_allclose(cw.block_test(fit, "a + b").pvalue, expected.pvalues["b"])
        with pytest.raises(cw.InvalidStatisticError, match="nothing to test"):
            cw.block_test(fit, "a")


def test_known_cluster_without_a_level(frame):
    labels = ((frame["g"] == "r") | (frame["c"] > 0.8)).astype(int)
    res = cw.clusterwise_ols("y ~ a + g", frame, n_clusters=2).fit_partition(labels)
    cluster = res.clusters[res.labels[labels == 0].iloc[0]]
    rows = frame.loc[cluster.row_labels]
    assert set(rows["g"]) == {"p", "q"}
    expected = smf.ols("y ~ a + g", rows).fit()
    assert_allclose(cw.block_test(cluster, "g").pvalue, expected.pvalues.iloc[1])
    assert_allclose(cw.anova_table(cluster)["F"].iloc[0], expected.fvalue)
    report = cw.influence_report(cluster)
    assert_allclose(report["cooks_d"], expected.get_influence().cooks_distance[0])


@pytest.mark.parametrize("cov_type", ["HC3", "cluster"])
def test_robust_covariance_is_respected(frame, cov_type):
    options = (
        {"cov_kwds": {"groups": np.arange(48) // 4}} if cov_type == "cluster" else {}
    )
    for use_t in True, False:
        fit = smf.ols("y ~ a + b + c", frame).fit(
            cov_type=cov_type, use_t=use_t, **options
        )
        table = cw.coefficient_tests(fit)
        assert_allclose(table["pvalue"], fit.pvalues)
        assert_allclose(table[["ci_lower", "ci_upper"]], fit.conf_int())
        overall = fit.f_test("a, b, c").pvalue
        assert_allclose(cw.anova_table(fit)["pvalue"].iloc[0], overall)
        assert_allclose(cw.block_test(fit, "b + c").pvalue, fit.f_test("b, c").pvalue)
    for tool in cw.influence_report, cw.residual_tests, cw.anova_table:
        assert f"{cov_type} covariance" in " ".join(tool(fit).notes)
    with pytest.raises(cw.InvalidStatisticError, match="robust"):
        cw.stepwise(fit)


@pytest.mark.parametrize("model", ["ClusterwiseOLS", "RegressionMixture"])
def test_searched_cluster_uses_its_own_inference(frame, model):
    res = getattr(cw, model).from_formula("y ~ a + b", frame, n_clusters=2).fit()
    cluster = res.clusters[0]
    naive = smf.ols("y ~ a + b", frame.loc[cluster.row_labels]).fit()
    assert_allclose(cw.coefficient_tests(cluster)["pvalue"], res.pvalues[0])
    pvalue = cw.anova_table(cluster)["pvalue"].iloc[0]
    assert_allclose([pvalue, cw.block_test(cluster, "a + b").pvalue], cluster.f_pvalue)
    assert pvalue > naive.f_pvalue
    tests = cw.residual_tests(cluster)
    assert tests["pvalue"].isna().all()
    assert "chosen to fit well" in tests.notes[0]
    if model == "RegressionMixture":
        with pytest.raises(cw.InvalidStatisticError, match="mixture"):
            cw.influence_report(cluster)
    with pytest.raises(ValueError, match=r"res\.clusters\[k\]"):
        cw.anova_table(res)


def test_pls_has_its_own_degrees_of_freedom_and_no_textbook_test(frame):
    res = cw.clusterwise_pls("y ~ a + b + c", frame, n_clusters=1, n_components=1).fit()
    anova = cw.anova_table(res)
    assert list(anova["df"]) == [1, 46, 47]
    assert anova[["F", "F_critical", "pvalue"]].isna().all(axis=None)
    assert_allclose(cw.coefficient_tests(res)["pvalue"], res.pvalues[0])
    assert cw.residual_tests(res)["pvalue"].isna().all()


def test_wide_data():
    x = np.random.default_rng(0).normal(size=(20, 60))
    pls = cw.ClusterwisePLS(x[:, 0], x[:, 1:], n_clusters=1, n_components=2)
    ridge = cw.ClusterwiseRidge(x[:, 0], x[:, 1:], n_clusters=1, alpha=50)
    for res in pls.fit(), ridge.fit():
        assert_allclose(cw.influence_report(res)["leverage"], res.clusters[0].leverage)
        assert_allclose(cw.anova_table(res)["rsquared"].iloc[0], res.rsquared)
        assert "of 68 columns" in repr(cw.influence_report(res)).lower()
        assert cw.residual_tests(res)["statistic"].notna().any()


def test_refusals(frame):
    model = smf.ols("y ~ a + b", frame)
    stripped = smf.ols("y ~ a", frame).fit()
    stripped.remove_data()
    several = cw.clusterwise_pls("y + c ~ a + b", frame, n_clusters=1).fit()
    for fit, error, message in [
        (model, TypeError, r"fit\(\) first"),
        (smf.quantreg("y ~ a", frame).fit(), TypeError, "QuantReg"),
        (smf.glm("y ~ a", frame).fit(), TypeError, "GLM"),
        (model.fit_regularized(alpha=0.1, refit=True), TypeError, "regularized"),
        (smf.wls("y ~ a", frame, weights=np.arange(48)).fit(), ValueError, "zero"),
        (sm.OLS(frame[["y", "c"]], frame["a"]).fit(), ValueError, "several columns"),
        (smf.ols("I(0 * y + 1) ~ a", frame).fit(), ValueError, "constant"),
        (stripped, ValueError, "remove_data"),
        (several, ValueError, r"res\.clusters\[0\]\['y'\]"),
    ]:
        with pytest.raises(error, match=message):
            cw.anova_table(fit)
    with pytest.raises(ValueError, match="nearest is 'a'"):
        cw.block_test(model.fit(), "A")
    with pytest.raises(ValueError, match="at least one"):
        cw.block_test(model.fit(), [])
    with pytest.raises(ValueError, match="alpha=5"):
        cw.coefficient_tests(model.fit(), alpha=5)
    with pytest.raises(cw.InvalidStatisticError, match="exact"):
        cw.residual_tests(smf.ols("I(2 * a) ~ a", frame).fit())


def test_frames_show_text_as_text_and_stay_frames(frame, tmp_path):
    frame = frame.rename(columns={"a": "<b>x</b>", "b": "=1+1", "c": "a_b & c%"})
    res = cw.clusterwise_ols("y ~ . - g - h", frame, n_clusters=1).fit()
    table = cw.coefficient_tests(res)
    assert "&lt;b&gt;x&lt;/b&gt;" in table._repr_html_()
    assert "<b>" not in cw.block_test(res, "<b>x</b>")._repr_html_()
    assert r"a\_b \& c\%" in table.summary().as_latex()
    assert "'=1+1" in table.summary().as_csv()
    assert cw.block_test(res, "=1+1").df_num == 1
    assert type(table.round(2)) is pd.DataFrame
    report = cw.influence_report(res)
    report["remark"] = "kept"
    report.to_pickle(tmp_path / "report")
    text = repr(pd.read_pickle(tmp_path / "report"))
    assert all(part in text for part in ["kept", "(threshold)", "Of 48 rows"])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e3, 1e7])
def test_printed_tables_can_be_checked_by_hand(frame, unit):
    fit = smf.ols("y ~ a + b", frame.assign(y=frame.y * unit)).fit()

    def printed(table, label):
        [line] = [row for row in repr(table).splitlines() if row.startswith(label)]
        return [float(cell) for cell in line.split()[1:]]

    explained = printed(cw.anova_table(fit), "Explained")
    assert_allclose(explained[:3], [fit.ess, 2, fit.mse_model], 1e-6)
    slope = printed(cw.coefficient_tests(fit), "b ")
    assert_allclose(slope[:2], [fit.params["b"], fit.bse["b"]], 1e-6)


def test_a_fit_with_its_own_cov_type_matches_statsmodels(frame):
    expected = smf.ols("y ~ a + b", frame).fit(cov_type="HC1")
    res = cw.clusterwise_ols("y ~ a + b", frame, n_clusters=1).fit(cov_type="HC1")
    for tool in cw.coefficient_tests, cw.anova_table:
        assert_allclose(tool(res), tool(expected))
        assert "HC1 covariance" in " ".join(tool(res).notes)


def test_shared_terms_and_families_have_tests_but_no_sums_of_squares(frame):
    frame["count"] = np.random.default_rng(0).poisson(np.exp(1 + frame["a"] / 3))
    shared = cw.clusterwise_ols("y ~ a", frame, shared="~ b + c").fit_partition("h")
    counts = cw.regression_mixture(
        "count ~ a + b + c", frame, family="poisson", n_clusters=1
    )
    counts = counts.fit(cov_type="nonrobust")
    joint = smf.ols("y ~ h * a + b + c", frame).fit()
    glm = smf.glm("count ~ a + b + c", frame, family=sm.families.Poisson()).fit()
    for fit, expected in (shared.clusters[0], joint), (counts, glm):
        found = cw.coefficient_tests(fit).loc["b"]
        assert_allclose(found["estimate"], expected.params["b"], 1e-5)
        assert_allclose(found["std_err"], expected.bse["b"], 0.03)
        statistic = expected.f_test("b, c").fvalue
        assert_allclose(cw.block_test(fit, "b + c").statistic, statistic, 0.06)
        for tool in cw.anova_table, cw.influence_report, cw.residual_tests, cw.stepwise:
            with pytest.raises(cw.InvalidStatisticError, match="hat matrix"):
                tool(fit)
