"""The search finds good partitions, and the same ones every time."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import statsmodels_cw as cw
from tests.data import crossing_lines, misplaced, one_plane, two_planes
from tests.shared import reference, shared_csv

MODELS = {
    "ols": (cw.clusterwise_ols, {}),
    "pls": (cw.clusterwise_pls, {"n_components": 2}),
    "pcr": (cw.clusterwise_pcr, {"n_components": 2}),
    "ridge": (cw.clusterwise_ridge, {"alpha": 0.5}),
}
each_model = pytest.mark.parametrize(("build", "options"), MODELS.values(), ids=MODELS)
quick = settings(max_examples=5, deadline=None, derandomize=True, database=None)


def cluster_cost(kind, x, y, w, cohesion):
    """One cluster's criterion, written out plainly; x is standardised."""
    x, y = x - np.average(x, 0, w), y - np.average(y, 0, w)
    x, y = x * np.sqrt(w)[:, None], y * np.sqrt(w)
    if kind == "ridge":
        fitted = x @ np.linalg.solve(x.T @ x + 0.5 * np.eye(x.shape[1]), x.T @ y)
    else:
        scores = {
            "ols": x,
            "pls": x @ x.T @ y[:, None],
            "pcr": np.linalg.svd(x)[0][:, :1],
        }
        fitted = scores[kind] @ np.linalg.lstsq(scores[kind], y, rcond=None)[0]
    return np.sum((y - fitted) ** 2) + cohesion * np.sum(x**2) / x.shape[1]


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("extra", ["plain", "weights", "groups", "cohesion"])
def test_tiny_data_reaches_the_optimum_of_enumeration(kind, extra):
    n_units, size = (7, 2) if extra == "groups" else (11, 1)
    data = one_plane(n_units * size, seed=len(extra))
    w = np.linspace(0.5, 2, len(data)) if extra == "weights" else np.ones(len(data))
    x, y = data[["x1", "x2"]].to_numpy(), data.y.to_numpy()
    x = x / np.sqrt(np.diag(np.cov(x.T, aweights=w, ddof=0)))
    cohesion = 0.4 * (extra == "cohesion")
    costs = []
    for others in itertools.product([False, True], repeat=n_units - 1):
        inside = np.repeat([False, *others], size)
        if 5 <= inside.sum() <= len(data) - 5:
            sides = (inside, ~inside)
            multiple = cohesion * y.var()
            costs.append(
                sum(cluster_cost(kind, x[s], y[s], w[s], multiple) for s in sides)
            )
    build, options = MODELS[kind]
    model = build(
        "y ~ x1 + x2",
        data,
        n_clusters=2,
        min_cluster_size=5,
        weights=w if extra == "weights" else None,
        groups=np.arange(len(data)) // size if extra == "groups" else None,
        cohesion=cohesion,
        **({"n_components": 1} if "n_components" in options else options),
    )
    assert model.fit().criterion == pytest.approx(min(costs), rel=1e-5)


@pytest.mark.parametrize("case", [1, 2])
@pytest.mark.parametrize("errors", ["normal", "uniform"])
def test_the_papers_cases_are_recovered(case, errors):
    for seed in range(3):
        data = cw.datasets.simulate(case, errors, seed)
        res = cw.clusterwise_pls("y ~ .", data, n_clusters=2, n_components=1).fit()
        wrong = (
            res.labels != (res.labels[1::2].mode()[0] + 1 + np.arange(len(data))) % 2
        )
        # Only rows where the two planes meet, at y near zero, can be mistaken.
        assert wrong.sum() <= 6
        assert np.all(np.abs(data.y[wrong]) < 0.1 * data.y.abs().max())


@pytest.mark.parametrize(
    "case", reference("best-known")["cases"][:5], ids=lambda c: c["data"]
)
def test_real_data_comes_close_to_the_best_known(case):
    response = {"tone": "tuned", "auto_mpg": "mpg", "boston": "medv"}.get(
        case["data"], "strength"
    )
    model = cw.clusterwise_ols(
        f"{response} ~ .", shared_csv(case["data"]), n_clusters=case["K"]
    )
    assert model.fit().ssr < 1.1 * case["best"] < case["restarts20"]


def test_the_plain_algorithm_follows_the_papers_loop():
    data = one_plane(90, seed=3)
    x, y = np.column_stack([np.ones(90), data.x1, data.x2]), data.y.to_numpy()
    start = labels = np.arange(90) % 3
    for _ in range(100):
        fits = [
            np.linalg.lstsq(x[labels == k], y[labels == k], rcond=None)[0]
            for k in range(3)
        ]
        squares = (y[:, None] - x @ np.transpose(fits)) ** 2
        labels = squares.argmin(axis=1)
    res = cw.ClusterwiseOLS(y, x).fit(start_labels=start, refine=0)
    assert res.ssr == pytest.approx(squares.min(axis=1).sum())
    assert len(set(zip(labels, res.labels, strict=True))) == 3


def test_the_search_reports_its_starts_and_trace():
    res = cw.clusterwise_ols("y ~ .", one_plane(150, p=4), n_clusters=3).fit(
        n_starts=7, refine=4
    )
    search = res.search
    assert (len(search.starts), search.n_rounds) == (7, 4)
    assert search.trace[0] == search.starts.min() > search.trace[-1] == res.criterion
    assert np.all(np.diff(search.trace) <= 1e-9)
    assert res.criterion == pytest.approx(res.ssr)
    easy = cw.clusterwise_ols("y ~ x", crossing_lines(), n_clusters=2).fit()
    assert (
        easy.search.n_best
        == np.isclose(easy.search.starts, easy.ssr, rtol=1e-6).sum()
        > 3
    )


@each_model
@quick
@given(st.integers(0, 10**6), st.permutations([1, 2, 3]))
def test_units_offsets_and_column_order_change_no_prediction(
    build, options, seed, order
):
    data = one_plane(60, seed, p=3)
    units = 10.0 ** np.random.default_rng(seed).uniform(-6, 6, 4)
    other = (data + 1e4) * units
    formula = "y ~ " + " + ".join(f"x{j}" for j in order)
    plain = build("y ~ .", data, n_clusters=2, **options).fit(refine=2)
    changed = build(formula, other, n_clusters=2, **options).fit(refine=2)
    assert_array_equal(plain.labels, changed.labels)
    assert_allclose(
        changed.predict(other) / units[3] - 1e4, plain.predict(data), atol=1e-6
    )


@pytest.mark.parametrize("build", [pair[0] for pair in MODELS.values()], ids=MODELS)
@pytest.mark.parametrize("assign", ["auto", "lda", "knn"])
@quick
@given(st.integers(0, 10**6))
def test_row_order_changes_no_prediction_of_a_known_partition(build, assign, seed):
    data = two_planes(60, seed, gap=1.5).assign(z=np.arange(60) % 2)
    fits = [
        build("y ~ x1 + x2 + x3", rows).fit_partition("z", assign)
        for rows in (data, data.sample(frac=1, random_state=seed))
    ]
    assert_allclose(fits[0].predict(data), fits[1].predict(data), atol=1e-8)


def test_a_fit_touches_neither_global_random_state_nor_the_data():
    from sklearn.ensemble import ExtraTreesClassifier

    data = crossing_lines(80)
    before, state = data.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    model = cw.clusterwise_ols("y ~ x", data, n_clusters=3)
    fits = [model.fit(assign=ExtraTreesClassifier(5)) for _ in range(2)]
    assert_array_equal(*(res.predict({"x": [0.3, 1.1]}) for res in fits))
    assert_array_equal(*(res.bse for res in fits))
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    pd.testing.assert_frame_equal(data, before)


@each_model
def test_groups_stay_together(build, options):
    data = two_planes(120, gap=0).assign(firm=np.arange(120) % 20)
    res = build("y ~ .", data, n_clusters=2, groups="firm", **options).fit()
    assert res.labels.groupby(data.firm).nunique().max() == 1
    assert misplaced(res.labels) == 0


def test_whole_weights_act_as_repeated_rows_and_zero_as_absence():
    data = two_planes(60).assign(w=np.arange(60) % 3)
    data.loc[data.w == 0, "y"] = 1e3
    weighted = cw.clusterwise_pls(
        "y ~ .", data, n_clusters=2, n_components=2, weights="w"
    ).fit()
    repeated = data.loc[data.index.repeat(data.w)].drop(columns="w")
    plain = cw.clusterwise_pls("y ~ .", repeated, n_clusters=2, n_components=2).fit()
    assert weighted.ssr == pytest.approx(plain.ssr)
    assert (weighted.nobs, len(weighted.labels), weighted.clusters[0].nobs) == (
        40,
        60,
        20,
    )


def test_strong_cohesion_is_k_means():
    from sklearn.cluster import KMeans

    data = one_plane(150, p=2)
    data["x2"] = 1000 * (data.x2 + 4 * (np.arange(150) % 2))
    x = (data[["x1", "x2"]] - data[["x1", "x2"]].mean()) / data[["x1", "x2"]].std()
    expected = KMeans(2, n_init=10, random_state=0).fit_predict(x)
    res = cw.clusterwise_pls(
        "y ~ .", data, n_clusters=2, cohesion=1e4, scale=False
    ).fit()
    assert misplaced(res.labels, expected) == 0


def test_components_can_differ_between_clusters():
    data = two_planes(150).drop(index=range(1, 60, 2))
    res = cw.clusterwise_pls("y ~ .", data, n_clusters=2, n_components=[1, 3]).fit()
    assert list(res.n_components) == [1, 3]
    assert res.sizes[0] > res.sizes[1]
    assert res.clusters[1].x_scores.shape == (res.sizes[1], 3)


def test_many_rows_are_raced_on_a_subsample_and_finished_on_all():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(120_000), rng.normal(size=(120_000, 8))])
    truth, planes = rng.integers(3, size=120_000), rng.normal(size=(3, 9))
    y = np.sum(x * planes[truth], axis=1) + 0.05 * rng.normal(size=120_000)
    res = cw.ClusterwiseOLS(y, x, n_clusters=3).fit(disp=False)
    assert res.search.n_rows < 10_000
    order = np.argsort(res.params[0])
    assert_allclose(res.params.T[order], planes[np.argsort(planes[:, 0])], atol=2e-3)
    assert (
        np.mean(res.labels != np.abs(y[:, None] - x @ res.params).argmin(axis=1)) < 1e-4
    )
    assert_allclose(res.bse, 0.05 / np.sqrt(40_000), rtol=0.3)
    assert res.stability.rows.mean() > 0.99


@pytest.mark.parametrize(
    "model", [cw.ClusterwisePLS, cw.ClusterwisePCR, cw.ClusterwiseRidge]
)
def test_wide_data_never_builds_a_square_of_the_predictors(model):
    import tracemalloc

    rng = np.random.default_rng(0)
    z = np.arange(40) % 2
    latent = rng.normal(size=40) + 8 * z
    x = np.outer(latent, rng.normal(size=6_000)) + 0.1 * rng.normal(size=(40, 6_000))
    y = np.where(z, 30 - latent, latent) + 0.1 * rng.normal(size=40)
    level = {"alpha": 1e3} if model is cw.ClusterwiseRidge else {"n_components": 1}
    tracemalloc.start()
    res = model(y, x, n_clusters=2, **level).fit(refine=1)
    predictions, _ = res.predict(x), res.clusters[0].t_test("x1 = 0")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert misplaced(res.labels) == 0
    assert_allclose(predictions, y, atol=0.5)
    assert peak < 8 * 6_000**2 / 2


def test_two_clusters_halve_the_typical_error_on_tecator():
    data = shared_csv("tecator")
    x = data.filter(regex=r"\d")
    models = (cw.ClusterwisePLS(data.fat, x, n_clusters=k) for k in (1, 2))
    errors = (
        cw.cross_validate(m, 5, disp=False).predictions - data.fat for m in models
    )
    one, two = (error.abs().median() for error in errors)
    assert two < 0.55 * one


@pytest.mark.parametrize(("count", "n"), [(2, 400_000), (3, 60_000)])
def test_a_rare_law_among_many_rows_is_found(count, n):
    rng, rare = np.random.default_rng(count), np.arange(n) < 3e-4 * n
    x = np.c_[np.ones(n), rng.normal(size=(n, 2))]
    y = x[:, 1] + 2 * (np.arange(n) % (count - 1)) + 0.1 * rng.normal(size=n)
    y[rare] += x[rare] @ [4, -6, 5]
    model = cw.ClusterwiseOLS(y, x, n_clusters=count)
    truth = np.where(rare, count - 1, np.arange(n) % (count - 1))
    res = model.fit(n_starts=6)
    assert res.ssr < 1.001 * model.fit(start_labels=truth, refine=0).ssr
    assert np.mean(res.labels[rare] == count - 1) > 0.5


def test_annealing_beats_the_best_of_many_plain_starts():
    model = cw.clusterwise_ols("medv ~ .", shared_csv("boston"), n_clusters=5)
    assert model.fit(refine=15).ssr < 420 < model.fit(n_starts=100, refine=0).ssr


@pytest.mark.parametrize("model", [cw.ClusterwisePLS, cw.ClusterwisePCR])
@pytest.mark.parametrize("seed", range(3))
def test_repeated_scans_get_the_components_of_single_ones(model, seed):
    rng = np.random.default_rng(seed)
    x, y, rows = rng.normal(size=(20, 60)), rng.normal(size=20), np.arange(60) % 20
    scans = x[rows] + 1e-3 * rng.normal(size=(60, 60))
    once = model(y, x, n_clusters=1).fit().n_components[0]
    assert model(y[rows], x[rows], n_clusters=1).fit().n_components[0] == once
    grouped = model(y[rows], scans, n_clusters=1, groups=rows)
    assert grouped.fit().n_components[0] == once


def test_a_cluster_of_one_group_still_chooses_its_components():
    data = two_planes(120).assign(firm=np.arange(120) % 2)
    model = cw.clusterwise_pls("y ~ x1 + x2 + x3", data, n_clusters=2, groups="firm")
    alone = cw.clusterwise_pls("y ~ x1 + x2 + x3", data).fit_partition("firm")
    assert list(model.fit().n_components) == list(alone.n_components) != [1, 1]
