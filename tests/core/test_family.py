"""Typological PLS, curves and blocks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import statsmodels_cw as cw
from tests.data import misplaced, one_plane, two_planes
from tests.shared import reference, shared_csv


def two_latent_lines(n=160):
    """The clusters differ in X alone: each lies along its own direction."""
    rng = np.random.default_rng(0)
    t = rng.choice([-1, 1], n) * rng.uniform(1, 3, n)
    x = t[:, None] * np.array([[1, 1, 1, 1], [1, 1, -1, -1]])[np.arange(n) % 2]
    return t + 0.3 * rng.normal(size=n), x + 0.2 * rng.normal(size=(n, 4))


def test_typological_rows_go_to_the_closest_model():
    y, x = two_latent_lines()
    res = cw.TypologicalPLS(y, x, n_clusters=2, n_components=1).fit()
    assert misplaced(res.labels) == 0
    x, distances = (x - x.mean(0)) / x.std(0, ddof=1), []
    for k in range(2):
        inside = res.labels == k
        pls = PLSRegression(1, scale=False).fit(x[inside], y[inside])
        on_x = np.sum((x - pls.inverse_transform(pls.transform(x))) ** 2, axis=1)
        on_y = (y - pls.predict(x)) ** 2
        distances.append(
            sum(e / e[inside].mean() + np.log(e[inside].mean()) for e in (on_x, on_y))
        )
    assert_array_equal(res.labels, np.argmin(distances, axis=0))
    assert np.isfinite(res.bse).all()


def test_the_compromise_is_one_pls_model_and_can_assign():
    data = two_planes(90, gap=2)
    x, z = data.drop(columns="y"), np.arange(90) % 2
    model = cw.ClusterwisePLS(data.y, x, n_clusters=2, n_components=[2, 1])
    res, pls = model.fit_partition(z, "compromise"), PLSRegression(2).fit(x, data.y)
    assert_allclose(res.compromise.fittedvalues, pls.predict(x))
    lda = LinearDiscriminantAnalysis().fit(pls.x_scores_, z)
    assert_allclose(res.predict_proba(x), lda.predict_proba(pls.x_scores_), atol=0.01)
    with pytest.raises(ValueError, match="needs a PLS model"):
        cw.ClusterwiseOLS(data.y, x).fit(assign="compromise")


GRID = np.linspace(0, 1, 201)
THINNED = np.r_[0:100, 100:201:5]
WAVES = np.sin(np.pi * np.outer(np.arange(1, 6), GRID))
FUNCTIONS = np.stack([2 * WAVES[1], WAVES[0] - WAVES[2]])


def curves(n=300, noise=0.0):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(n, 5)) / np.arange(1, 6) @ WAVES, np.arange(n) % 2
    y = 8 * z + np.sum(x * FUNCTIONS[z], axis=1) / 200 + 0.02 * rng.normal(size=n)
    return y, x + noise * rng.normal(size=x.shape)


@pytest.mark.parametrize("model", [cw.ClusterwisePLS, cw.ClusterwisePCR])
def test_the_coefficient_function_is_recovered_on_any_grid(model):
    y, x = curves()
    for columns in (slice(None), THINNED):
        options = {"n_clusters": 2, "n_components": 5, "grid": GRID[columns]}
        res = model(y, x[:, columns], **options).fit(n_starts=4, refine=0)
        found = res.coefficient_function
        assert_array_equal(found.index, GRID[columns])
        assert_allclose(found.T, FUNCTIONS[:, columns], atol=0.1)


@pytest.mark.parametrize("scale", [True, False])
def test_a_short_fit_barely_changes_when_the_grid_is_thinned(scale):
    y, x = (part[::2] for part in curves())
    options = {"n_clusters": 1, "n_components": 1, "scale": scale}
    inner, thinned = np.arange(5, 196), THINNED[5:-1]
    full, thin = (
        cw.ClusterwisePLS(y, x[:, c], grid=GRID[c], **options).fit()
        for c in (inner, thinned)
    )
    ignoring_the_grid = cw.ClusterwisePLS(y, x[:, thinned], **options).fit()
    assert_allclose(
        thin.coefficient_function,
        full.coefficient_function.loc[GRID[thinned]],
        atol=0.02,
    )
    assert_allclose(thin.fittedvalues, full.fittedvalues, atol=0.01)
    assert np.abs(ignoring_the_grid.fittedvalues - full.fittedvalues).max() > 0.1


def test_splines_smooth_the_coefficient_function():
    y, x = (part[::2] for part in curves(noise=0.3))
    errors = []
    for n_basis in (None, 8):
        model = cw.ClusterwisePLS(
            y, x, n_clusters=1, n_components=6, grid=GRID, n_basis=n_basis
        )
        errors.append(np.std(model.fit().coefficient_function[0] - FUNCTIONS[0]))
    assert errors[1] < min(FUNCTIONS[0].std() / 3, errors[0] / 2)


@pytest.mark.parametrize(
    ("name", "response"), [("tecator", "fat"), ("gasoline", "octane")]
)
def test_real_spectra(name, response):
    data = shared_csv(name)
    x = data.filter(regex=r"\d")
    model = cw.ClusterwisePLS(
        data[response], x, n_clusters=2, grid=np.arange(x.shape[1]), n_basis=30
    )
    assert cw.cross_validate(model, 5).rsquared > 0.88


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": [1, 2]}, "2 points, but there are 4"),
        ({"grid": [1, 3, 2, 4]}, "2 follows 3"),
        ({"grid": [1, 2, np.nan, 4]}, "must be finite"),
        ({"grid": [1, 2, 3, 4], "n_basis": 9}, "from 4 to 4"),
        ({"n_basis": 4}, "grid="),
        ({"blocks": {"a": ["x1", "x2"], "b": ["x3"]}}, "in no block: 'x4'"),
        (
            {"blocks": {"a": ["x1", "x2"], "b": ["x2", "x3", "x4"]}},
            "'x2' is in two blocks",
        ),
        ({"blocks": {"a": ["X1"]}}, "'X1', which is not a term"),
        ({"blocks": {"a": [], "b": ["x1"]}}, "'a' is empty"),
        (
            {"blocks": {"a": ["x1", "x2", "x3", "x4"]}, "block_weights": {"b": 1}},
            "block_weights",
        ),
    ],
)
def test_bad_curves_and_blocks_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        cw.clusterwise_pls("y ~ .", one_plane(p=4), **options)


@pytest.mark.parametrize(
    "position", range(len(reference("multiblock_chickenk")["fits"]))
)
@pytest.mark.parametrize("n_components", [1, 2])
def test_one_cluster_matches_ade4(position, n_components):
    data, expected = shared_csv("chickenk"), reference("multiblock_chickenk")
    fit, responses = expected["fits"][position], expected["responses"]
    options = {
        "n_clusters": 1,
        "n_components": n_components,
        "blocks": expected["blocks"],
    }
    build = cw.clusterwise_redundancy
    if fit["method"] == "mbpls":
        build = cw.clusterwise_pls
        options["block_weights"] = "equal" if fit["option"] == "uniform" else "none"
    res = build(" + ".join(responses) + " ~ .", data, **options).fit()
    assert_allclose(
        res.block_importance[0], np.array(fit["bipc"])[:, n_components - 1], 1e-7
    )
    x_unit = data.drop(columns=responses).std(ddof=0) / fit["tabX_sd_ddof0"]
    for response, y_sd in zip(responses, fit["tabY_sd_ddof0"], strict=True):
        scaled = (
            res.params.loc[response, 0].iloc[1:]
            * x_unit
            * y_sd
            / data[response].std(ddof=0)
        )
        assert_allclose(
            scaled, np.array(fit["XYcoef"][response])[:, n_components - 1], atol=1e-8
        )


@pytest.mark.parametrize("build", [cw.clusterwise_pls, cw.clusterwise_redundancy])
def test_planted_clusters_and_their_blocks_are_recovered(build):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        rng.normal(size=(200, 5)), columns=["a1", "b1", "a2", "b2", "b3"]
    )
    z, data["kind"] = np.arange(200) % 2, rng.choice(list("uvw"), 200)
    signal = np.where(z, 8 + data.b1 - data.b3, data.a1 + data.a2)
    data["y1"], data["y2"] = [[1], [-50]] * (signal + 0.2 * rng.normal(size=(2, 200)))
    blocks = {"a": ["a1", "a2"], "b": ["b1", "b2", "b3"], "c": "kind"}
    res = build("y1 + y2 ~ .", data, blocks=blocks).fit()
    assert (res.n_clusters, misplaced(res.labels)) == (2, 0)
    assert list(res.block_importance.idxmax()) == ["a", "b"]
    assert res.pvalues.loc[("y2", "a1"), 0] < 1e-6
    assert "Block importance" in res.summary().as_text()
    assert res.get_prediction(data[:3]).summary_frame()["y2"].shape == (3, 6)
    assert res.cluster_differences().pvalue["y1", "a1"] < 1e-6


def test_a_heavier_block_counts_as_if_its_columns_were_larger():
    data = one_plane(50, p=3)
    x = (data.filter(like="x") - data.filter(like="x").mean()) / data.filter(
        like="x"
    ).std()
    blocks, weights = {"a": [0], "b": [1, 2]}, {"a": 1, "b": 18}
    model = cw.ClusterwisePLS(
        data.y.to_numpy(),
        x.to_numpy(),
        n_clusters=1,
        n_components=1,
        blocks=blocks,
        block_weights=weights,
    )
    scaled = x * [1, 3, 3]
    assert_allclose(
        model.fit().fittedvalues,
        PLSRegression(1, scale=False).fit(scaled, data.y).predict(scaled),
    )


def test_slices_name_the_columns_of_an_array():
    x = one_plane(p=4).to_numpy()
    model = cw.ClusterwisePLS(x[:, 4], x[:, :4], blocks={"a": slice(3), "b": 3})
    assert list(model.blocks.of_column) == [0, 0, 0, 1]


def test_typological_components_leave_a_residual_in_x():
    rng, group = np.random.default_rng(0), np.arange(200) % 2
    t = rng.normal(size=200)
    x = np.c_[t, np.where(group, t, -t), t] + rng.normal(0, 0.1, (200, 3))
    res = cw.TypologicalPLS(t + rng.normal(0, 0.1, 200), x, n_clusters=2).fit()
    assert misplaced(res.labels) < 20


def test_slopes_on_a_spline_basis_have_standard_errors():
    x = np.random.default_rng(0).normal(size=(60, 12))
    options = {"grid": np.arange(12.0), "n_basis": 6, "n_clusters": 1}
    assert np.all(
        cw.ClusterwisePLS(x.sum(axis=1) + x[:, 0], x, **options).fit().bse > 0
    )
