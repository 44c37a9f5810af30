import pickle

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.anova import anova_lm

from statsmodels_cw.design import subformula
from tests.design.frames import read


@pytest.mark.parametrize(
    "terms", [[], ["x"], ["x:g"], ["C(k, Sum)", "np.log(x)", "flag"], ["g", "x", "x:g"]]
)
def test_matches_statsmodels_on_the_same_rows(frame, terms):
    frame.loc[0, "z"] = np.nan
    data = read("y ~ x * g + z + C(k, Sum) + np.log(x) + flag", frame)
    sub = subformula(data, terms)
    assert sub.formula == f"y ~ {' + '.join(terms) or 1}"
    results, expected = sub.model(OLS).fit(), smf.ols(sub.formula, frame[1:]).fit()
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
    results = subformula(data, ["C(g)", "half(x (mg))", "C"]).model(OLS).fit()
    assert results.model.exog_names[2:] == ["C(g)[c]", "half(x (mg))", "C"]
    frame.loc[1, "g"] = None
    expected = results.fittedvalues.mask(frame.index == 1)
    assert_allclose(results.predict(frame), expected)
    assert_allclose(subformula(data, ["extra"]).exog["extra"], names["extra"])


def test_unknown_term(frame):
    with pytest.raises(ValueError, match="no term 'z'"):
        subformula(read("y ~ x", frame), ["z"])
