"""The clusters side by side, their members, and the membership logit."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import statsmodels_cw as cw

rng = np.random.default_rng(0)
ROWS = pd.DataFrame(rng.normal(size=(240, 3)), columns=["x", "z", "y"])
ROWS["firm"] = [f"firm {i}" for i in np.arange(240) // 8]
ROWS["kind"] = np.where(np.arange(240) < 144, "old", "young")
ROWS["y"] = ROWS.y / 2 + ROWS.z + np.where(ROWS.kind == "old", 2, -1) * ROWS.x
ROWS["age"] = (ROWS.kind == "old") + rng.normal(size=240)


def cells(table, label, below=0):
    rows = table.tables[0].data
    return rows[[row[0] for row in rows].index(label) + below][1:]


def figures(texts):
    return [float(text.strip("(*)")) for text in texts if text]


def test_known_clusters_have_statsmodels_numbers():
    res = cw.clusterwise_ols("y ~ x + z", ROWS).fit_partition("kind", cov_type="HC1")
    table, parts = res.table(digits=6), [ROWS, ROWS[:144], ROWS[144:]]
    fits = [smf.ols("y ~ x + z", rows).fit(cov_type="HC1") for rows in parts]
    assert cells(table, "") == ["Pooled", "old", "young", "p (equal)"]
    for term in "Intercept", "x", "z":
        shown, errors = cells(table, term), cells(table, term, 1)
        assert_allclose(figures(shown[:3]), [f.params[term] for f in fits], atol=1e-6)
        assert_allclose(figures(errors), [f.bse[term] for f in fits], atol=1e-6)
        stars = [sum(f.pvalues[term] < p for p in (0.1, 0.05, 0.01)) for f in fits]
        assert [cell.count("*") for cell in shown[:3]] == stars
    assert cells(table, "x")[3] == "<0.001"
    assert cells(table, "z")[3] == f"{res.cluster_differences().pvalue['z']:.3f}"
    assert cells(table, "Observations") == ["240", "144", "96", ""]
    sigmas = figures(cells(table, "Residual std. error"))
    assert_allclose(sigmas, [np.sqrt(f.scale) for f in fits], atol=5e-4)
    assert pickle.loads(pickle.dumps(table)).as_text() == table.as_text()


def test_only_the_cross_validated_fit_is_shown():
    res = cw.clusterwise_ols("y ~ x + z", ROWS, n_clusters=2).fit()
    table = res.table()
    shown = figures(cells(table, "Cross-validated R²"))[1]
    assert shown == pytest.approx(res.glance()["cv.r.squared"][0], abs=5e-4)
    assert f"{res.rsquared:.3f}" not in table.as_text()


def test_a_shared_term_is_printed_once():
    res = cw.clusterwise_ols("y ~ x", ROWS, shared="~ z").fit_partition("kind")
    joint = smf.ols("y ~ kind * x + z", ROWS).fit()
    table = res.table(digits=5)
    assert cells(table, "z")[1:] == [f"{joint.params['z']:.5f}***", "", ""]
    assert figures(cells(table, "z", 1))[1] == pytest.approx(joint.bse["z"], rel=0.02)
    assert rf"\multicolumn{{2}}{{c}}{{${joint.params['z']:.5f}" in table.as_latex()
    assert res.summary().as_text().count("\nz ") == 1


def test_the_membership_logit_is_in_the_table_and_in_tidy():
    model = cw.regression_mixture("y ~ x + z", ROWS, concomitant="~ age")
    res = model.fit_partition("kind")
    logit = smf.logit("young ~ age", ROWS.assign(young=1 * (ROWS.kind == "young")))
    logit = logit.fit(disp=0)
    tidy = res.tidy(conf_int=True, membership=True).query("part == 'membership'")
    expected = [logit.params, logit.bse, logit.tvalues, logit.pvalues, logit.conf_int()]
    assert_allclose(tidy.iloc[:, 2:-1], np.column_stack(expected), rtol=1e-4)
    assert cells(res.table(), "age") == ["", "", f"{logit.params['age']:.3f}***", ""]


def test_small_coefficients_keep_their_digits():
    rows = ROWS.assign(x=ROWS.x * 1e4, z=ROWS.z * 1e12)
    res = cw.clusterwise_ols("y ~ x + z", rows).fit_partition("kind")
    table = res.table(["z", "x"], stars=False)
    for term in "xz":
        assert_allclose(figures(cells(table, term)[1:3]), res.params.loc[term], 0.01)
    assert r"\times 10^{-1" in table.as_latex()
    assert "*" not in table.as_text() and "Not shown: 1 coef" in table.as_html()


def test_one_cluster_and_a_second_response():
    res = cw.clusterwise_ols("y + age ~ x", ROWS, n_clusters=1).fit()
    slope = smf.ols("age ~ x", ROWS).fit().params["x"]
    assert_allclose(figures(cells(res.table(response="age"), "x")), [slope], atol=5e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"terms": "w"}, "'w'"), ({"digits": -1}, "digits"), ({"stars": [5]}, "stars")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        cw.clusterwise_ols("y ~ x", ROWS, n_clusters=1).fit().table(**options)


def test_members_are_groups_or_else_rows():
    rows = ROWS.assign(x=ROWS.x.mask(ROWS.index == 145)).rename(index="r{}".format)
    res = cw.clusterwise_ols("y ~ x", rows, groups="firm").fit_partition("kind")
    assert res.members()[1] == [f"firm {i}" for i in range(18, 30)]
    res = cw.clusterwise_ols("y ~ x", rows).fit_partition("kind")
    assert res.members()[1][:2] == ["r144", "r146"]


def test_the_table_gives_the_finding_without_advice():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    data = {"x": x, "y": x + noise * np.exp(x)}
    res = cw.clusterwise_ols("y ~ x", data, n_clusters=2).fit()
    table = " ".join(str(res.table()).split())
    assert "HC3" in str(res.summary())
    assert "HC3" not in table
    assert "One linear regression" in table
