"""The forms of ``cv``, and comparing numbers of components."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, PredefinedSplit, cross_val_predict

import statsmodels_cw as cw
from statsmodels_cw.engine.method import Method
from tests.data import one_plane, two_planes
from tests.shared import shared_csv

ROWS = one_plane(40, p=6)
FOLDS = np.arange(40) % 4
PAIRS = list(PredefinedSplit(FOLDS).split())


def drawn(selection, **options):
    return selection.plot(Figure().subplots(), **options).axes[0]


@pytest.mark.parametrize(
    "cv",
    [
        FOLDS,
        list(np.array(list("abcd"))[FOLDS]),
        "fold",
        ROWS.assign(fold=FOLDS).fold[::-1],
        np.delete(FOLDS, [3, 10]),
        PredefinedSplit(FOLDS),
        PAIRS,
        [(k != FOLDS, k == FOLDS) for k in range(4)],
    ],
)
def test_folds_follow_their_rows_when_some_are_dropped(cv):
    rows = ROWS.assign(fold=FOLDS, x1=ROWS.x1.mask(ROWS.index.isin([3, 10])))
    kept = rows.dropna()
    model = cw.clusterwise_pls("y ~ x1 + x2", rows, n_clusters=1, n_components=1)
    expected = cross_val_predict(
        PLSRegression(1), kept[["x1", "x2"]], kept.y, cv=PredefinedSplit(kept.fold)
    )
    assert_allclose(cw.cross_validate(model, cv).predictions, expected)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (FOLDS[:30], "30"),
        (np.zeros(40), "no row to fit"),
        ([(np.arange(30), np.arange(30, 41))], "past the 40 rows"),
        ("lo", "'lo'"),
        (2.5, "'loo'"),
    ],
)
def test_bad_folds_are_named(cv, message):
    with pytest.raises(ValueError, match=message):
        cw.cross_validate(cw.clusterwise_ols("y ~ x1", ROWS, n_clusters=1), cv)


def test_copies_stay_together_or_the_user_is_told():
    twice = ROWS.iloc[np.tile(np.arange(40), 2)]
    once, model = (cw.clusterwise_ols("y ~ .", d, n_clusters=1) for d in (ROWS, twice))
    expected = cw.cross_validate(once, KFold(40)).rmse
    assert cw.cross_validate(model, "loo").rmse == pytest.approx(expected)
    with pytest.warns(UserWarning, match="80 held-out rows have a copy"):
        assert cw.cross_validate(model, KFold(4)).rmse < expected


def test_each_response_has_its_own_error():
    rows = ROWS.assign(z=1e3 * (ROWS.x6 + ROWS.x1))
    model = cw.clusterwise_pls("y + z ~ x1 + x2", rows, n_clusters=1, n_components=2)
    found = cw.cross_validate(model, 4)
    errors = found.predictions - rows[["y", "z"]]
    assert_allclose(found.table["rmsep"], np.sqrt((errors**2).mean()))
    assert "RMSEP" in repr(found)


@pytest.mark.parametrize("build", [cw.clusterwise_pls, cw.clusterwise_pcr])
def test_one_fit_for_each_fold_gives_every_count(build, monkeypatch):
    model = build("y + x6 ~ .", ROWS, n_clusters=1, weights=1 + FOLDS)
    alone = [
        cw.cross_validate(model.with_options(n_components=count), 5)
        for count in range(1, 6)
    ]
    sizes, fit = [], Method.fit

    def counting(self, sample, *args):
        sizes.append(len(sample))
        return fit(self, sample, *args)

    monkeypatch.setattr(Method, "fit", counting)
    table = cw.select(model, n_components=range(1, 6), cv=5).table
    assert sizes == [32] * 5
    assert_allclose(table[["rmse", "rmse_se"]], [[a.rmse, a.rmse_se] for a in alone])


def test_leave_one_out_matches_r():
    model = cw.clusterwise_pls("octane ~ .", shared_csv("gasoline")[:50], scale=False)
    found = cw.select(model, 1, n_components=[0, 1, 3, 10], cv="loo")
    expected = [1.545075880084, 1.356950931278, 0.252408432751, 0.267289042095]
    assert_allclose(found.table.rmse, expected)  # pls 2.8-1: RMSEP(plsr(..., "LOO"))


def test_the_table_shows_the_components_that_the_folds_hold():
    model = cw.clusterwise_pcr("y ~ .", one_plane(12, p=30), n_clusters=1)
    found = cw.select(model, n_components=[2, 10, 40], cv=3)
    assert list(found.table.n_components) == [2, 7]
    assert "at most 7 components" in repr(found)


def test_the_mean_alone_is_shown_but_not_fitted():
    noise = ROWS.assign(y=np.random.default_rng(3).normal(size=40))
    model = cw.clusterwise_pls("y ~ .", noise, n_clusters=1)
    found = cw.select(model, n_components=range(3))
    assert "better than the mean" in repr(found)
    assert found.best.n_components[0] > 0


def test_the_plot_runs_along_the_setting_that_varies():
    model = cw.clusterwise_pls("y ~ .", two_planes())
    found = cw.select(model, [1, 2], n_components=[3, 1, 2], cv=3, assign="lda")
    ax, table = drawn(found), found.table.sort_values(["n_clusters", "n_components"])
    one, two = (curve[0].get_xydata() for curve in ax.containers)
    assert ax.get_xlabel() == "number of components"
    assert_array_equal(one[:, 0], [0, 1, 2, 3])
    assert_allclose(np.r_[one[1:], two], table[["n_components", "rmse"]])
    chosen = table.query("chosen")[["n_clusters", "rmse"]]
    assert_allclose(drawn(found, x="n_clusters").lines[-1].get_xydata(), chosen)
    ridge = cw.clusterwise_ridge("y ~ .", ROWS, n_clusters=1)
    ax = drawn(cw.select(ridge, alpha=[0, 0.1, 100], cv=3))
    assert (ax.get_xlabel(), ax.get_xscale()) == ("alpha", "symlog")


def test_a_mixture_plots_its_criteria():
    found = cw.select(cw.regression_mixture("y ~ x1", two_planes()), [1, 2], cv=2)
    assert_allclose(drawn(found).containers[0][0].get_xydata()[:, 1], found.table.bic)


def test_the_log_score_is_that_of_statsmodels_on_held_out_rows():
    rows = ROWS.assign(y=np.random.default_rng(0).poisson(np.exp(1 + ROWS.x1 / 2)))
    logs = []
    for train, test in PAIRS:
        glm = smf.poisson("y ~ x1", rows.iloc[train]).fit(disp=0)
        logs += list(stats.poisson.logpmf(rows.y[test], glm.predict(rows.iloc[test])))
    model = cw.regression_mixture("y ~ x1", rows, family="poisson", n_clusters=1)
    found = cw.cross_validate(model, FOLDS)
    assert_allclose(
        [found.log_score, found.log_score_se], [np.mean(logs), stats.sem(logs)]
    )
    assert_allclose(cw.select(model, 1, cv=FOLDS).table.log_score, np.mean(logs))
