import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from matplotlib.text import Text
from numpy.testing import assert_allclose

import statsmodels_cw as cw
from statsmodels_cw.report import canvas

GENERAL = ["fit", "coefficients", "profiles", "membership"]
COMPONENTS = ["scores", "loadings", "vip", "correlation_circle", "outliers"]
LABELS = np.repeat([0, 1], [50, 40])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def simulated(n_predictors=3, labels=LABELS):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(len(labels), n_predictors)) + labels[:, None]
    frame = pd.DataFrame(x).add_prefix("x")
    return frame.assign(y=(2 - 4 * labels) * x[:, 1] + rng.normal(0, 0.3, len(x)))


def fit(formula="y ~ .", data=None, build=cw.clusterwise_pls, **options):
    data = simulated() if data is None else data
    return build(formula, data, n_clusters=2, **options).fit_partition(LABELS)


@pytest.fixture(scope="module")
def res():
    return fit(n_components=2)


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def dots(figure):
    return np.column_stack([c[0].get_xydata()[:, 0] for c in figure.axes[0].containers])


def curves(figure):
    return [line for line in figure.axes[0].lines if len(line.get_xdata()) > 2]


def test_every_plot_draws_hostile_names_with_one_component():
    names = {"x0": "$x^$", "x1": "_under $a$ " + "long " * 20 + "end", "y": "$y_$"}
    data = simulated().rename(columns=names).rename(index="$r^{}^$".format)
    res = fit("`$y_$` ~ .", data, n_components=1)
    for name in GENERAL + COMPONENTS:
        figure = getattr(res, f"plot_{name}")()
        figure.draw_without_rendering()  # read as mathematics, these names would raise
        assert max(map(len, texts(figure))) < 60
    assert r"\$x^\$" in texts(res.plot_vip())


@pytest.mark.parametrize(
    ("build", "formula", "options", "plots"),
    [
        (cw.clusterwise_ols, "y ~ 1", {}, GENERAL[:3]),
        (cw.clusterwise_ols, "y ~ C(x0 > 0) + x1 - 1", {"n_clusters": 1}, GENERAL),
        (cw.clusterwise_ridge, "y ~ .", {"groups": np.arange(90) // 5}, GENERAL),
        (cw.clusterwise_pcr, "y ~ x1", {"weights": np.arange(90) % 3}, COMPONENTS),
        (cw.typological_pls, "y + x0 ~ .", {}, GENERAL + COMPONENTS),
        (
            cw.clusterwise_redundancy,
            "y + x0 ~ .",
            {"blocks": {"a": ["x1"], "b": ["x2"]}},
            COMPONENTS,
        ),
    ],
)
def test_every_model_draws_finite_data(build, formula, options, plots):
    res = build(formula, simulated(), **{"n_clusters": 2} | options).fit(n_starts=3)
    for name in plots:
        ax = getattr(res, f"plot_{name}")().axes[0]
        assert np.isfinite(ax.dataLim.bounds).all(), name


def test_the_users_axes_and_figure_are_used(res):
    figure, ax = plt.subplots()
    assert res.plot_fit(ax=ax) is res.plot_vip(ax=ax) is figure
    assert figure.axes == [ax]
    whole = plt.figure()
    assert res.plot_scores(fig=whole.subfigures(1, 2)[0]) is whole
    assert len(plt.get_fignums()) == 2


def test_a_cluster_keeps_its_colour(res):
    shown = [
        res.plot_fit().axes[1].collections[1].get_facecolor()[0],
        res.plot_scores().axes[1].collections[0].get_facecolor()[0],
        res.plot_membership().axes[0].patches[1].get_facecolor(),
        res.plot_vip().axes[0].containers[1][0].get_color(),
    ]
    assert set(map(to_hex, shown)) == {canvas.colour(1).lower()}
    assert len({(canvas.colour(k), canvas.marker(k)) for k in range(30)}) == 30


def test_the_lines_are_the_equations_of_one_variable():
    res = fit("y ~ x1 + I(x1**2)", build=cw.clusterwise_ols)
    for cluster, line in zip(res.clusters, curves(res.plot_fit()), strict=True):
        assert_allclose(line.get_ydata(), cluster.predict({"x1": line.get_xdata()}))


def test_a_lines_slope_is_the_coefficient_among_correlated_predictors():
    data = simulated().eval("x0 = x1 + x0 / 10")
    res = fit(data=data, build=cw.clusterwise_ols)
    assert res.plot_fit().axes[0].get_xlabel() == "x1"
    figure, rows = res.plot_fit("x0"), data[50:]
    ols = smf.ols("y ~ x0 + x1 + x2", rows).fit()
    assert_allclose(np.polyfit(*curves(figure)[1].get_data(), 1)[0], ols.params["x0"])
    partial = ols.resid + ols.params["x0"] * (rows.x0 - rows.x0.mean()) + rows.y.mean()
    assert_allclose(figure.axes[0].collections[1].get_offsets()[:, 1], partial)
    assert "partial residual" in figure.axes[0].get_ylabel()


def test_a_line_takes_every_term_of_its_variable_and_no_other():
    data = simulated().rename(columns={"x2": "x11"})
    res = fit("y ~ x1 + I(x1**2) + x11 + x0:x1", data, cw.clusterwise_ols)
    parabola = np.polyfit(*curves(res.plot_fit("x1"))[0].get_data(), 2)
    assert_allclose(parabola[:2], res.params[0].iloc[[2, 1]])


def test_coefficients_and_their_intervals(res):
    figure = res.plot_coefficients()
    assert_allclose(dots(figure), res.params[1:])
    bars = np.array(figure.axes[0].containers[1][2][0].get_segments())[:, :, 0]
    assert_allclose(bars, res.conf_int().loc[1][1:])
    chosen = res.plot_coefficients("Intercept", alpha=None)
    assert_allclose(dots(chosen), res.params[:1])


def test_unlike_spreads_are_standardised_and_the_axis_says_so():
    data = simulated().eval("x0 = x0 * 1e6")
    res = fit(data=data, build=cw.clusterwise_ols)
    figure = res.plot_coefficients()
    assert "per standard deviation" in figure.axes[0].get_xlabel()
    expected = res.params[1:].mul(data.std(ddof=0)[:3], axis=0)
    assert_allclose(dots(figure), expected)


def test_a_coefficient_that_cannot_be_estimated_is_not_drawn():
    data = simulated().assign(x2=lambda frame: frame.x2 * LABELS)
    shown = dots(fit(data=data, build=cw.clusterwise_ols).plot_coefficients())
    assert np.argwhere(np.isnan(shown)).tolist() == [[2, 0]]


def test_many_predictors_are_curves_only_if_they_are_in_order():
    data = simulated(400)
    res = fit(data=data, n_components=1)
    line = curves(res.plot_coefficients(alpha=None))[1]
    assert_allclose(line.get_xydata(), np.c_[np.arange(400), res.params[1][1:]])
    assert_allclose(curves(res.plot_profiles())[0].get_ydata(), data[:50].mean()[:400])
    res = fit(data=data.sort_index(axis=1), n_components=1)
    shown = texts(res.plot_coefficients(alpha=None))
    assert {"The 30 largest of 400", "x1"} <= set(shown)


def test_the_coefficient_function_of_the_second_response():
    grid = np.linspace(1, 3, 11) ** 2
    res = fit("y + x0 ~ .", simulated(12), n_components=2, grid=grid)
    expected = np.c_[grid, res.coefficient_function[1, "x0"]]
    for plot in (res.plot_coefficients, res.plot_coefficient_function):
        assert_allclose(curves(plot(response="x0"))[1].get_xydata(), expected)


def test_profiles_loadings_and_blocks_show_their_numbers():
    res = fit(n_components=[2, 1], blocks={"a": ["x0"], "b": ["x1", "x2"]})
    data = simulated()[["y", "x0", "x1", "x2"]]
    gaps = ((data - data.mean()) / data.std(ddof=0)).groupby(LABELS).mean().T
    second = np.c_[res.clusters[0].x_loadings[2], np.full(3, np.nan)]
    for figure, expected in [
        (res.plot_profiles(), gaps),
        (res.plot_loadings(2), second),
        (res.plot_block_importance(), res.block_importance),
    ]:
        assert_allclose(dots(figure), expected, atol=1e-8)


def test_scores_and_the_circle_show_their_numbers(res):
    scores = res.clusters[1].x_scores
    drawn = res.plot_scores((2, 1)).axes[1].collections[0].get_offsets()
    assert_allclose(drawn, scores[[2, 1]])
    drawn = res.plot_correlation_circle().axes[1].collections[0].get_offsets()
    assert_allclose(drawn, np.corrcoef(simulated()[50:].T, scores.T)[:3, 4:])


def test_membership_shows_the_predicted_probabilities(res):
    tops = res.plot_membership().axes[0].patches[0].get_data().values
    assert_allclose(tops[:50], np.sort(res.predict_proba()[0][:50])[::-1])


def test_a_mixture_shows_its_posterior_and_its_own_intervals():
    res = cw.regression_mixture("y ~ .", simulated(), n_clusters=2).fit()
    tops = res.plot_membership(posterior=True).axes[0].patches[0].get_data().values
    assert_allclose(np.sort(tops), np.sort(res.posterior[0]), atol=1e-12)
    bars = res.plot_coefficients().axes[0].containers[1][2][0].get_segments()
    assert_allclose(np.array(bars)[:, :, 0], res.conf_int().loc[1][1:])


def test_the_outlier_limits_have_their_level():
    data = simulated(6, np.zeros(3_000))
    res = cw.clusterwise_pcr("y ~ .", data, n_clusters=1, n_components=2).fit()
    drawn = res.plot_outliers(alpha=0.1).axes[0].collections[0].get_offsets()
    assert_allclose(np.mean(drawn > 1, axis=0), 0.1, atol=0.015)


def test_many_rows_are_sampled_but_an_outlier_is_shown():
    data = simulated(3, np.zeros(30_000))
    data.loc[12_345, "x0"] = 40
    res = cw.clusterwise_pls("y ~ .", data, n_clusters=1, n_components=1).fit()
    drawn = res.plot_fit("x0").axes[0].collections[0].get_offsets()
    assert len(drawn) < 4_100
    assert drawn[:, 0].max() == 40
    assert "12345" in texts(res.plot_outliers())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("fit", {"x": "X1"}, "'X1', which is unknown.*'x1'"),
        ("fit", {"response": "z"}, "response names 'z'"),
        ("coefficients", {"alpha": 95}, "alpha=95"),
        ("coefficients", {"terms": []}, "terms is empty"),
        ("scores", {"components": (0, 1)}, "no component 0"),
        ("scores", {"components": 2}, "must be a pair"),
        ("loadings", {"component": 3}, "more than 2"),
        ("membership", {"posterior": True}, "RegressionMixture"),
        ("coefficient_function", {}, "grid="),
        ("block_importance", {}, "blocks="),
    ],
)
def test_bad_arguments_are_named_and_leave_no_figure(res, name, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(res, f"plot_{name}")(**options)
    assert not plt.get_fignums()


@pytest.mark.parametrize("name", COMPONENTS)
def test_least_squares_has_no_components_to_plot(name):
    with pytest.raises(cw.InvalidStatisticError, match="no components"):
        getattr(fit(build=cw.clusterwise_ols), f"plot_{name}")()


def test_a_legend_keeps_a_leading_underscore_and_tells_long_names_apart():
    figure, ax = canvas.one_axes(None)
    names = ["_a", *(f"{'x' * 30}{j}{'x' * 30}" for j in range(2))]
    canvas.legend(ax, ax.plot(np.eye(3)), names)
    shown = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert shown[0] == "_a"
    assert len(set(shown)) == 3
