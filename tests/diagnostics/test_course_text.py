"""Every figure in Rakotomalala's slides, to the digits printed there, and R's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import statsmodels_cw as cw
from tests.shared import reference

R = reference("ols_cigarettes")


def assert_printed(values, text):
    for value, figure in zip(np.ravel(values), text.split(), strict=True):
        assert f"{value:.{len(figure.partition('.')[2])}f}" == figure


def test_predictions_and_residuals(course_fit):
    assert_printed(
        course_fit.fittedvalues,
        "14.46 16.47 8.83 5.26 15.15 9.79 12.87 16.71 15.04 14.14 15.25 8.68 12.31 "
        "9.59 2.04 17.10 13.53 15.96 5.55 14.94 8.28 9.45 15.44 12.85",
    )
    assert_printed(
        course_fit.resid,
        "-0.86 0.13 1.37 0.14 -0.15 -0.79 -0.57 -0.41 0.36 -1.14 -0.85 1.32 -2.11 "
        "-0.09 -0.54 1.40 -0.93 1.54 -0.65 0.96 0.22 1.15 -1.54 2.05",
    )
    assert_printed(
        course_fit.resid**2,
        "0.7 0.0 1.9 0.0 0.0 0.6 0.3 0.2 0.1 1.3 0.7 1.7 4.4 0.0 0.3 2.0 0.9 2.4 0.4 "
        "0.9 0.0 1.3 2.4 4.2",
    )
    assert_printed([course_fit.ssr, course_fit.nobs], "26.9 24")


def test_analysis_of_variance(course_fit):
    table = cw.anova_table(course_fit)
    explained = table.loc["Explained"]
    assert_printed(table["sum_sq"], "386.845646 26.9039373 413.7496")
    assert_printed(table["df"], "3 20 23")
    assert_printed(table["mean_sq"][:2], "128.9485 1.3452")
    assert_printed(explained[["F", "pvalue"]], "95.8584963 0.000000")
    assert_printed(explained[["rsquared", "rsquared_adj"]], "0.93497531 0.925222")
    assert_printed(table.loc["Residual", "sigma"], "1.15982622")
    assert_printed(explained["F_critical"], "3.10")  # any table of F(3, 20)


def test_coefficients_as_in_excel(course_fit):
    table = cw.coefficient_tests(course_fit)
    assert_printed(table["estimate"], "-0.55169763 0.88758035 0.51846956 2.07934422")
    assert_printed(table["std_err"], "2.97128094 0.19548169 3.25233113 3.17841712")
    assert_printed(table["t"][1:], "4.54047821 0.15941475 0.65420747")
    assert_printed(table["pvalue"][1:], "0.00019909 0.87494102 0.52043066")
    # Excel's 2.08596248 is itself off in the sixth decimal: the quantile is 2.0859634.
    assert_allclose(table["t_critical"], 2.08596248, atol=1e-6)


def test_coefficients_as_in_tanagra(course_fit):
    printed = [
        [-0.551699, 2.971281, -0.185677, 0.854568],
        [0.887580, 0.195482, 4.540479, 0.000199],
        [0.518470, 3.252330, 0.159415, 0.874941],
        [2.079345, 3.178417, 0.654208, 0.520430],
    ]
    table = cw.coefficient_tests(course_fit)[["estimate", "std_err", "t", "pvalue"]]
    assert_allclose(table, printed, atol=2e-6)  # Tanagra and Excel differ by this much


def test_influence_matches_r(course_fit):
    report, expected = cw.influence_report(course_fit), R["influence"]
    names = {
        "leverage": "hat",
        "standardized": "rstandard",
        "studentized": "rstudent",
        "cooks_d": "cook.d",
        "dffits": "dffit",
        "covratio": "cov.r",
        "dfbetas[Intercept]": "dfb.1_",
        "dfbetas[TAR]": "dfb.TAR",
        "dfbetas[NICOTINE]": "dfb.NICO",
        "dfbetas[WEIGHT]": "dfb.WEIG",
    }
    for ours, theirs in names.items():
        assert_allclose(report[ours], expected[theirs], rtol=1e-9)
    assert list(report.index) == expected["brand"]
    assert list(report.index[report["influential"]]) == expected["flagged"]
    assert report.thresholds["leverage"] == pytest.approx(1 / 3)
    assert report.loc["OldGold", "unusual"]
    assert not report.loc["Alpine", "unusual"]


@pytest.mark.parametrize("direction", ["backward", "both"])
def test_stepwise_matches_r(cigarettes, course_fit, direction):
    path = R["step_path"]
    constant = R["full"]["AIC"] - 2 - R["full"]["extractAIC"]
    for source in [("CO ~ .", cigarettes), (course_fit,)]:
        chosen = cw.stepwise(*source, direction=direction)
        history = chosen.history
        assert list(history["term"]) == [step["step"][2:] for step in path]
        assert_allclose(history["ssr"], [step["rss"] for step in path])
        assert_allclose(history["aic"] - constant, [s["extractAIC"] for s in path])
        assert_allclose(chosen.results.params, R["selected"]["coef"])
        assert_allclose(chosen.results.bse, R["selected"]["se"])
