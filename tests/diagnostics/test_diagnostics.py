import matplotlib.pyplot as plt
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.diagnostic import acorr_breusch_godfrey, het_breuschpagan

import statsmodels_cw as cw


def test_component_influence_is_that_of_the_regression_on_the_scores(frame):
    res = cw.clusterwise_pls("y ~ a + b + c", frame, n_clusters=1, n_components=2).fit()
    scores = sm.add_constant(res.clusters[0].x_scores)
    columns = ["leverage", "studentized", "cooks_d", "dffits", "covratio"]
    expected = cw.influence_report(sm.OLS(frame["y"], scores).fit())
    assert_allclose(cw.influence_report(res)[columns], expected[columns])


def test_ridge_influence_matches_refitting(frame):
    options = {"n_clusters": 1, "alpha": 20, "scale": False}
    report = cw.influence_report(
        cw.clusterwise_ridge("y ~ a + b", frame, **options).fit()
    )
    x, y = sm.add_constant(frame[["a", "b"]].to_numpy()), frame["y"].to_numpy()

    def ridge(x, y):
        solver = np.linalg.solve(x.T @ x + np.diag([0, 20, 20]), x.T)
        df = len(y) - np.trace(x @ solver)
        return solver, solver @ y, np.sqrt(np.sum((y - x @ solver @ y) ** 2) / df)

    solver, coef, sigma = ridge(x, y)
    hat = x @ solver
    for i in 0, 17, 40:
        _, without, s = ridge(np.delete(x, i, 0), np.delete(y, i))
        row, change = report.iloc[i], coef - without
        spread = np.linalg.norm(np.eye(48)[i] - hat[i])
        expected = {
            "leverage": hat[i, i],
            "studentized": (y - x @ coef)[i] / (s * spread),
            "cooks_d": np.sum((x @ change) ** 2) / (np.trace(hat) * sigma**2),
            "dffits": x[i] @ change / (s * np.linalg.norm(hat[i])),
            "dfbetas[Intercept]": change[0] / (s * np.linalg.norm(solver[0])),
            "dfbetas[b]": change[2] / (s * np.linalg.norm(solver[2])),
        }
        assert_allclose(row[list(expected)].astype(float), list(expected.values()))


def test_influence_refits_nothing(monkeypatch):
    x = np.random.default_rng(0).normal(size=(100_000, 3))
    x[5, 0] = np.nan
    fit = sm.OLS(x[:, 0], x[:, 1:], missing="drop").fit()
    monkeypatch.setattr(sm.OLS, "fit", lambda *args, **options: pytest.fail("refitted"))
    report = cw.influence_report(fit)
    assert list(report.index[4:6]) == [4, 6]
    assert_allclose(report["leverage"].sum(), 2)
    assert cw.residual_tests(fit).loc["normality", "test"] == "Jarque-Bera"


def test_a_row_of_leverage_one(frame):
    frame.loc["row 3", "g"] = "alone"
    report = cw.influence_report(smf.ols("y ~ a + g", frame).fit())
    assert list(report.index[report["studentized"].isna()]) == ["row 3"]
    assert report.loc["row 3", "influential"]


@pytest.mark.parametrize("formula", ["y ~ a + b + g", "y ~ 0 + a + b"])
def test_residual_tests_match_scipy_and_statsmodels(frame, formula):
    fit = smf.ols(formula, frame).fit()
    table = cw.residual_tests(fit)[["statistic", "pvalue"]]
    assert_allclose(table.loc["normality"], stats.shapiro(fit.resid), 1e-4)
    expected = het_breuschpagan(fit.resid, sm.add_constant(fit.model.exog))
    assert_allclose(table.loc["constant variance"], expected[:2])
    frame["f"] = fit.fittedvalues
    larger = smf.ols(formula + " + I(f**2) + I(f**3)", frame).fit()
    assert_allclose(table.loc["linearity"], larger.compare_f_test(fit)[:2])


@pytest.mark.parametrize("formula", ["CO ~ TAR + NICOTINE + WEIGHT", "CO ~ 0 + TAR"])
def test_durbin_watson_pvalue_matches_simulation(cigarettes, formula):
    fit = smf.ols(formula, cigarettes).fit()
    statistic, pvalue = cw.residual_tests(fit).loc["autocorrelation"].iloc[1:]
    x, noise = fit.model.exog, np.random.default_rng(0).normal(size=(24, 100_000))
    resid = noise - x @ np.linalg.pinv(x) @ noise
    null = np.sum(np.diff(resid, axis=0) ** 2, axis=0) / np.sum(resid**2, axis=0)
    assert_allclose(statistic, sm.stats.durbin_watson(fit.resid))
    share = np.mean(null > statistic)
    assert pvalue == pytest.approx(2 * min(share, 1 - share), abs=0.006)


@pytest.mark.filterwarnings("ignore::FutureWarning")  # on the form of its result
@pytest.mark.parametrize("lags", [1, 4])
def test_breusch_godfrey_matches_statsmodels(frame, lags):
    fit = smf.ols("y ~ a + b + g", frame).fit()
    found = cw.residual_tests(fit, lags).loc["serial correlation"]
    assert_allclose(list(found.iloc[1:]), acorr_breusch_godfrey(fit, lags)[:2])


def test_autocorrelation_is_tested_in_the_order_of_time(frame):
    expected = cw.residual_tests(smf.ols("y ~ a", frame).fit())
    shuffled = frame.assign(t=np.arange(48)).sample(frac=1, random_state=0)
    res = cw.clusterwise_ols("y ~ a", shuffled, n_clusters=1, time="t").fit()
    assert_allclose(cw.residual_tests(res)["pvalue"], expected["pvalue"])


@pytest.mark.parametrize("formula", ["y ~ a + first", "y ~ fourth", "change ~ first"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_lagged_response_has_no_durbin_watson_pvalue(frame, formula, step):
    y = frame.y
    rows = frame.assign(first=y.shift(), fourth=y.shift(4), change=y.diff())
    table = cw.residual_tests(smf.ols(formula, rows.drop("row 20")[::step]).fit())
    assert list(table.index[table["pvalue"].isna()]) == ["autocorrelation"]
    assert "lag of the response" in table.notes[1]


def test_tests_with_nothing_to_examine_are_blank(frame):
    for formula, blank in ("y ~ 1", 2), ("y ~ g", 1):
        table = cw.residual_tests(smf.ols(formula, frame).fit())
        assert table["pvalue"].isna().sum() == blank
        assert np.isnan(table.loc["linearity", "statistic"])


def test_residual_plots(course_fit, cigarettes):
    figure = cw.plot_residuals(course_fit)
    plt.close(figure)
    assert [ax.get_xlabel() for ax in figure.axes] == [
        *("CO", "fitted value", "TAR", "NICOTINE", "WEIGHT"),
        *("row order", "normal quantile"),
    ]
    tar = figure.axes[2]
    points = np.column_stack([cigarettes["TAR"], course_fit.resid])
    assert_allclose(tar.collections[0].get_offsets(), points)
    assert {text.get_text() for text in tar.texts} == {"MultiFilter", "WinstonLights"}


def test_plot_picks_the_curved_predictor_among_many():
    x = np.random.default_rng(0).normal(size=(200, 40))
    fit = sm.OLS(x[:, 30] ** 2 + x[:, 0], sm.add_constant(x)).fit()
    figure = cw.plot_residuals(fit, fig=Figure())
    assert len(figure.axes) == 12
    assert figure.axes[2].get_xlabel() == "x31"


def test_plot_draws_levels_and_awkward_text(frame):
    frame = frame.replace({"g": {"q": "q$x^$"}}).rename(index=lambda row: f"${row}^$")
    plain = smf.ols("y ~ a + C(g, Treatment('r'))", frame).fit()
    figure = cw.plot_residuals(plain, "g", fig=Figure())
    assert figure.axes[2].get_xticklabels()[0].get_text() == "r"
    assert "by construction" in figure.axes[0].get_title()
    res = cw.clusterwise_ols("y ~ a + g", frame, n_clusters=1).fit()
    figure = cw.plot_residuals(res, "g", fig=Figure())
    figure.draw_without_rendering()
    levels = [tick.get_text() for tick in figure.axes[2].get_xticklabels()]
    assert levels == ["p", r"q\$x^\$", "r"]
