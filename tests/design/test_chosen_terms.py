import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm

import statsmodels_cw as cw
from statsmodels_cw.diagnostics.chosen import fit_terms
from tests.design.frames import read


@pytest.mark.parametrize(
    "terms", [[], ["x"], ["x:g"], ["C(k, Sum)", "np.log(x)", "flag"], ["g", "x", "x:g"]]
)
def test_matches_statsmodels_on_the_same_rows(frame, terms):
    frame.loc[0, "z"] = np.nan
    data = read("y ~ x * g + z + C(k, Sum) + np.log(x) + flag", frame)
    results = fit_terms(data, ["Intercept", *terms])
    assert results.model.formula == f"y ~ {' + '.join(terms) or 1}"
    expected = smf.ols(results.model.formula, frame[1:]).fit()
    assert results.model.exog_names == expected.model.exog_names
    assert_allclose(results.params, expected.params)
    assert_allclose(anova_lm(results).sum_sq, anova_lm(expected).sum_sq)
    new = frame[:5].drop(columns=["y", "z"])
    assert_allclose(results.predict(new), expected.predict(new))
    assert_allclose(
        pickle.loads(pickle.dumps(results)).predict(new), expected.predict(new)
    )


def test_awkward_names_gaps_and_callers_objects(frame):
    frame = frame.rename(columns={"x": "x (mg)", "z": "C"}).astype({"g": "string"})
    names = {"half": lambda v: v / 2, "extra": np.sin(np.arange(30))}
    data = read("y ~ 0 + half(`x (mg)`) + C + C(g) + extra", frame, names)
    results = fit_terms(data, ["C(g)", "half(x (mg))", "C"])
    assert results.model.exog_names[2:] == ["C(g)[c]", "half(x (mg))", "C"]
    frame.loc[1, "g"] = None
    expected = results.fittedvalues.mask(frame.index == 1)
    assert_allclose(results.predict(frame), expected)
    assert_allclose(fit_terms(data, ["extra"]).model.exog[:, 0], names["extra"])


def test_a_cubic_in_years_agrees_with_its_history():
    year = np.arange(1990.0, 2021)
    t = (year - 2005) / 10
    noise = np.random.default_rng(0).normal(0, 0.1, len(t))
    data = {"y": t + t**2 + 3 * t**3 + noise, "year": year, "t": t}
    found = cw.stepwise("y ~ year + I(year**2) + I(year**3)", data)
    centred = smf.ols("y ~ t + I(t**2) + I(t**3)", pd.DataFrame(data)).fit()
    assert_allclose(
        [found.results.ssr, found.history["ssr"].iloc[-1]], centred.ssr, 1e-6
    )
    assert_allclose(found.results.tvalues.iloc[-1], centred.tvalues.iloc[-1], 1e-6)
    assert_allclose(found.results.aic, centred.aic, 1e-6)


def test_predictions_do_not_depend_on_statsmodels_formula_engine(frame, monkeypatch):
    pytest.importorskip("formulaic")
    options = getattr(pytest.importorskip("statsmodels.formula"), "options", None)
    if options is None:
        pytest.skip("this statsmodels has one formula engine")
    frame["y"] += 5 * np.log(frame.x) + 5 * (frame.g == "a")
    expected = smf.ols("y ~ g + np.log(x)", frame).fit().predict(frame)
    monkeypatch.setattr(options, "formula_engine", "formulaic")
    results = cw.stepwise("y ~ g + np.log(x)", frame).results
    assert_allclose(results.predict(frame), expected)
    assert_allclose(results.get_prediction(frame).predicted_mean, expected)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_an_unseen_combination_gets_no_number(frame):
    unseen = (frame.g == "a") & frame.flag
    results = fit_terms(
        read("y ~ g * flag", frame[~unseen]), ["Intercept", "g", "flag", "g:flag"]
    )
    with pytest.warns(UserWarning, match="cannot be estimated"):
        assert results.predict(frame).isna().equals(unseen)
