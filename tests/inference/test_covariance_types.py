"""On a known partition, every `cov_type` is statsmodels' on the same rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import statsmodels_cw as cw
from tests.data import two_planes

N = 121
DATA = two_planes(N).assign(
    part=np.arange(N) % 2,
    firm=np.arange(N) // 9,
    year=np.arange(N) % 7,
    w=np.linspace(1, 4, N),
)
FORMULA = "y ~ x1 + x2"
TYPES = [
    *((kind, {}) for kind in ("nonrobust", "HC0", "HC1", "HC2", "HC3")),
    ("HC1", {"use_t": True}),
    ("cluster", {"groups": ["firm"]}),
    ("cluster", {"groups": ["firm"], "use_t": True, "use_correction": False}),
    ("cluster", {"groups": ["firm"], "use_t": True, "df_correction": False}),
    ("cluster", {"groups": ["firm", "year"], "use_t": True}),
    ("HAC", {"maxlags": 3}),
    ("HAC", {"maxlags": 1, "kernel": "uniform", "use_correction": True}),
]


def statsmodels_fit(formula, rows, weights, kind, options):
    options = dict(options)
    if "groups" in options:
        options["groups"] = rows[options["groups"]].to_numpy().squeeze()
    use_t = options.pop("use_t", None)
    model = smf.wls(formula, rows, weights=rows[weights] if weights else 1.0)
    return model.fit(cov_type=kind, cov_kwds=options, use_t=use_t)


@pytest.mark.parametrize(("kind", "options"), TYPES)
@pytest.mark.parametrize("weights", [None, "w"])
def test_each_type_is_statsmodels(kind, options, weights):
    model = cw.clusterwise_ols(FORMULA, DATA, weights=weights)
    res = model.fit_partition("part", cov_type=kind, cov_kwds=options)
    assert res.cov_type == kind
    for k, ours in enumerate(res.clusters):
        theirs = statsmodels_fit(FORMULA, DATA[k::2], weights, kind, options)
        if np.linalg.eigvalsh(theirs.cov_params()).min() < 0:
            assert np.all(ours.bse >= theirs.bse.fillna(0))
            continue
        for name in ("bse", "pvalues", "fvalue", "f_pvalue", "use_t"):
            assert_allclose(
                getattr(ours, name), getattr(theirs, name), 1e-8, 0, 1, name
            )
        assert_allclose(ours.conf_int(0.1), theirs.conf_int(0.1), 1e-8)
        assert_allclose(ours.cov_params(), theirs.cov_params(), 1e-8)
        hypothesis = "x1 = 2, x2 = 0.5"
        expected = theirs.wald_test(hypothesis, scalar=True).pvalue
        assert_allclose(ours.wald_test(hypothesis).pvalue, expected, 1e-7)
        frame = theirs.get_prediction(DATA[:3], weights=2.0).summary_frame()
        assert_allclose(ours.get_prediction(DATA[:3], 2.0).summary_frame(), frame, 1e-8)


@pytest.mark.parametrize(("kind", "options"), [TYPES[i] for i in (0, 2, 4, 7, 10)])
def test_shared_coefficients_are_one_regression_with_interactions(kind, options):
    model = cw.clusterwise_ols(FORMULA, DATA, shared="~ 0 + x3", weights="w")
    res = model.fit_partition("part", cov_type=kind, cov_kwds=options)
    formula = "y ~ 0 + C(part) + C(part):(x1 + x2) + x3"
    theirs = statsmodels_fit(formula, DATA, "w", kind, options)
    for name in ("params", "bse", "pvalues"):
        ours = getattr(res, name)
        expected = np.r_[getattr(theirs, name), getattr(theirs, name)["x3"]]
        assert_allclose(
            ours.loc[["Intercept", "x1", "x2", "x3"]].stack(), expected, 1e-7
        )
    assert res.shared_params.to_dict() == pytest.approx({"x3": theirs.params["x3"]})
    differences = res.cluster_differences(pairwise=True).loc[0, 1]
    assert list(differences.index) == ["Intercept", "x1", "x2"]
    expected = theirs.t_test("C(part)[0]:x2 = C(part)[1]:x2")
    assert_allclose(differences.loc["x2", "std_err"], expected.sd.item())


def test_groups_that_span_clusters_make_them_covary():
    options = {"groups": ["firm"], "use_correction": False}
    model = cw.clusterwise_ols("y ~ x2", DATA)
    res = model.fit_partition("part", cov_type="cluster", cov_kwds=options)
    theirs = statsmodels_fit("y ~ C(part) * x2", DATA, None, "cluster", options)
    errors = res.cluster_differences(pairwise=True).std_err
    assert_allclose(errors, theirs.bse.filter(like="part"))


def test_groups_follow_the_rows_that_are_kept():
    holed = DATA.assign(x1=DATA.x1.mask(DATA.index % 10 == 3))
    model = cw.clusterwise_ols(FORMULA, holed, n_clusters=1, subset=holed.year > 0)
    rows = holed[holed.year > 0].dropna()
    theirs = statsmodels_fit(FORMULA, rows, None, "cluster", {"groups": ["firm"]})
    for groups in ("firm", list(DATA.firm), DATA.firm[::-1], rows.firm.astype(str)):
        res = model.fit(cov_type="cluster", cov_kwds={"groups": groups})
        assert_allclose(res.bse[0], theirs.bse)
    own = cw.clusterwise_ols(FORMULA, rows, n_clusters=1, groups="firm")
    assert_allclose(own.fit(cov_type="cluster").bse[0], theirs.bse)


def test_hac_follows_the_order_of_time():
    shuffled = DATA.assign(t=np.arange(N)).sample(frac=1, random_state=0)
    model = cw.clusterwise_ols(FORMULA, shuffled, n_clusters=1, time="t")
    theirs = statsmodels_fit(FORMULA, DATA, None, "HAC", {"maxlags": 4})
    assert_allclose(model.fit(cov_type="HAC").bse[0], theirs.bse)


def test_the_default_with_groups_is_the_jackknife():
    res = cw.clusterwise_ols(FORMULA, DATA, n_clusters=1, groups="firm").fit()
    moves = pd.DataFrame(
        smf.ols(FORMULA, DATA[DATA.firm != firm]).fit().params - res.params[0]
        for firm in range(14)
    )
    assert_allclose(res.clusters[0].cov_params(), moves.T @ moves * 13 / 14)
    assert (res.cov_type, res.clusters[0].df_resid_inference) == ("cluster", 13)


def test_a_sandwich_after_a_search_says_what_it_assumes():
    res = cw.clusterwise_ols(FORMULA, DATA, n_clusters=2).fit(cov_type="HC1")
    theirs = statsmodels_fit(FORMULA, DATA[res.labels == 1], None, "HC1", {})
    assert_allclose(res.bse[1], theirs.bse)
    assert "clusters as given" in res.clusters[1].cov_kwds["description"]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("robust", None, "unknown. Use one of 'auto'"),
        ("cluster", None, "needs groups"),
        ("cluster", {"groups": np.zeros(N)}, "at least two groups"),
        ("cluster", {"groups": [1, 2, 3]}, "3"),
        ("cluster", {"groups": DATA.firm.mask(DATA.firm == 2)}, "missing for 9"),
        ("HC1", {"maxlags": 2}, "does not take"),
        ("HAC", {"maxlags": -1}, "at least 0"),
        ("HAC", {"kernel": "parzen"}, "'bartlett'"),
        ("HAC", 4, "must be a dict"),
    ],
)
def test_a_bad_request_is_refused_before_the_fit(kind, options, message):
    with pytest.raises(ValueError, match=message):
        cw.clusterwise_ols(FORMULA, DATA).fit(cov_type=kind, cov_kwds=options)
