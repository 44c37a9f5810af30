import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import statsmodels_cw as cw
from tests.saved.make import make_rows

ROWS, NEW = make_rows(), make_rows(6, seed=1)
QUICK = {"n_starts": 2, "refine": 0}


def test_one_cluster_gives_the_numbers_of_least_squares():
    results = cw.clusterwise_ols("y ~ x + kind", ROWS, n_clusters=1).fit()
    ols = smf.ols("y ~ x + kind", ROWS).fit()
    tidy = results.tidy(conf_int=True, conf_level=0.9).set_index(["cluster", "term"])
    names = "estimate std.error statistic p.value conf.low conf.high"
    assert list(tidy) == names.split()
    columns = [ols.params, ols.bse, ols.tvalues, ols.pvalues, ols.conf_int(0.1)]
    assert_allclose(tidy.loc[0].loc[ols.params.index], np.column_stack(columns))
    glance = results.glance()[["nobs", "r.squared", "deviance"]]
    assert_allclose(glance, [[60, ols.rsquared, ols.ssr]])
    added = {".cluster": 0, ".fitted": ols.fittedvalues, ".resid": ols.resid}
    assert_frame_equal(results.augment(), ROWS.assign(**added), check_dtype=False)
    expected = ols.get_prediction(NEW)
    for interval in ("confidence", "prediction"):
        found = results.augment(NEW, interval, 0.8)[[".lower", ".upper"]]
        assert_allclose(found, expected.conf_int(interval == "prediction", 0.2))


def test_rows_keep_their_places():
    rows = ROWS.set_axis([7] * 60).assign(x=np.r_[np.nan, ROWS.x[1:]])
    results = cw.clusterwise_ols("y ~ x", rows, n_clusters=2).fit(**QUICK)
    own = results.augment()
    assert_allclose(own[".fitted"] + own[".resid"], rows.y[1:])
    assert_array_equal(own[".cluster"], results.labels)
    new = results.augment(rows, method="direct")
    assert_array_equal(new[".fitted"], results.predict(rows, "direct"))
    assert list(results.augment(own).columns).count(".fitted") == 1
    assert ".fitted" not in rows


def test_arrays_with_several_responses():
    y, x = ROWS[["y", "z"]].to_numpy(), ROWS[["x"]].to_numpy()
    results = cw.ClusterwisePLS(y, x, n_clusters=2, n_components=1).fit(**QUICK)
    tidy = results.tidy().pivot(index=["response", "term"], columns="cluster")
    assert_array_equal(tidy["estimate"], results.params)
    assert_array_equal(results.glance()["r.squared"], results.rsquared)
    own = results.augment()
    assert_allclose(own[".fitted_y2"] + own[".resid_y2"], own["y2"])
    new = results.augment(x[:3], "prediction")
    bounds = results.get_prediction(x[:3]).summary_frame()
    assert_array_equal(new[".lower_y2"], bounds["y2", "obs_ci_lower"])
    assert_array_equal(new["x1"], x[:3, 0])


def test_a_mixture_glances_at_its_likelihood():
    results = cw.regression_mixture("y ~ x", ROWS, n_clusters=1).fit()
    assert_allclose(results.glance()["logLik"], smf.ols("y ~ x", ROWS).fit().llf)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": "prediction"}, "newdata"),
        ({"newdata": NEW, "interval": "wide"}, "'confidence'"),
        ({"newdata": NEW, "interval": "prediction", "conf_level": 95}, "0.95"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        cw.clusterwise_ols("y ~ x", ROWS, n_clusters=1).fit().augment(**options)


def test_a_polars_frame_is_augmented():
    polars = pytest.importorskip("polars")
    results = cw.clusterwise_ols("y ~ x", ROWS, n_clusters=1).fit()
    new = NEW[["x", "z"]].reset_index(drop=True)
    assert_frame_equal(results.augment(polars.from_pandas(new)), results.augment(new))
    assert results.glance()["verdict"][0] == results.verdict
