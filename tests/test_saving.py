import copy
import datetime
import decimal
import gc
import json
import pickle
import subprocess
import sys
import weakref
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import statsmodels_cw as cw
from statsmodels_cw.storage import archive
from tests.saved.make import make_rows

ROWS, NEW = make_rows(), make_rows(8, seed=1).assign(z=0.5).drop(columns="firm")
QUICK = {"n_starts": 2, "refine": 0}
FORMULA = "y ~ C(kind) + center(x) + bs(z, 3) + np.log(x + 10)"
TWO = {"n_clusters": 2}
MODELS = {
    "pls": lambda: cw.clusterwise_pls(FORMULA, ROWS, n_components=[3, 2], **TWO),
    "groups": lambda: cw.clusterwise_ols("y ~ x", ROWS, groups="firm", weights="z"),
    "textbook": lambda: cw.clusterwise_ols("y ~ x + z", ROWS, n_clusters=1),
    "arrays": lambda: cw.ClusterwiseRidge(
        ROWS.y.to_numpy(), ROWS[["x", "z"]].to_numpy(), alpha=1, **TWO
    ),
    "curve": lambda: cw.clusterwise_pcr("y ~ x + z", ROWS, grid=range(2), **TWO),
    "responses": lambda: cw.clusterwise_pls(
        "y + z ~ x + kind", ROWS, blocks={"a": "x", "b": "kind"}, n_components=1, **TWO
    ),
    "mixture": lambda: cw.regression_mixture("y ~ x", ROWS, concomitant="~ x"),
}


def fit(name="pls", assign="lda"):
    return MODELS[name]().fit(assign="auto" if name == "mixture" else assign, **QUICK)


def new_rows(name):
    return NEW[["x", "z"]].to_numpy() if name == "arrays" else NEW


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.cw"


def reloaded(results, path, **options):
    results.save(path, **options)
    return cw.load(path)


def outputs(results, new):
    return [
        results.params,
        results.conf_int(0.1),
        results.tidy().to_csv(),
        results.glance().to_csv(),
        results.predict(new),
        results.predict(new, "direct"),
        results.predict_proba(new),
        results.get_prediction(new).summary_frame(0.2),
        results.summary().as_latex(),
        results._parts[-1].summary().as_text(),
        results._parts[-1].predict(new),
        results._parts[-1].cov_params(),
    ]


def assert_same(found, expected):
    for a, b in zip(found, expected, strict=True):
        assert type(a) is type(b)
        assert_array_equal(a, b)


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_copy_is_whole(name, path):
    results, new = fit(name), new_rows(name)
    loaded = reloaded(results, path)
    with zipfile.ZipFile(path) as file:
        assert b'pickle":' not in file.read("statsmodels_cw.json")
    expected = outputs(results, new)
    assert type(loaded) is type(results)
    assert_frame_equal(loaded.augment(), results.augment())
    for twin in (loaded, pickle.loads(pickle.dumps(results)), copy.deepcopy(results)):
        assert_same(outputs(twin, new), expected)

    slim = reloaded(results, path, remove_data=True)
    assert len(results.resid) == len(ROWS)
    results.remove_data()
    for twin in (results, slim, pickle.loads(pickle.dumps(slim)), copy.deepcopy(slim)):
        assert_same(outputs(twin, new), expected)


def test_a_new_process_predicts_the_same(path):
    results = fit(assign="auto")
    results.save(path)
    script = f"""
import sys, statsmodels_cw as cw
results = cw.load(sys.argv[1])
print(results.predict({NEW.to_dict("list")}).tolist())
"""
    command = [sys.executable, "-W", "error", "-c", script, path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert json.loads(printed) == results.predict(NEW).tolist()


@pytest.mark.parametrize("assign", ["qda", "knn", "compromise", "tree"])
def test_rules_are_saved(assign, path):
    if assign == "tree":
        from sklearn.tree import DecisionTreeClassifier

        assign = DecisionTreeClassifier(max_depth=2)
    results = fit(assign=assign)
    for remove_data in (False, True):
        loaded = reloaded(results, path, remove_data=remove_data)
        assert_frame_equal(loaded.predict_proba(NEW), results.predict_proba(NEW))


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("saved/*/*.cw")), ids=lambda f: f.stem
)
def test_files_of_every_format_still_open(file):
    stored = json.loads(file.with_name("expected.json").read_text())
    results, expected = cw.load(file), stored["fits"][file.stem]
    assert_allclose(results.params, expected["params"], rtol=1e-12)
    assert_allclose(results.predict(stored["new"]), expected["predictions"], rtol=1e-10)
    assert "Cluster 1" in results.summary().as_text()


def test_the_current_format_has_its_files():
    assert list(Path(__file__).parent.glob(f"saved/format-{archive.FORMAT}/*.cw"))


def test_columns_and_indexes_of_any_type_come_back(path):
    rows = ROWS.reset_index()
    rows = rows.assign(
        zoned=rows.day.dt.tz_localize("Europe/Paris"),
        month=rows.day.dt.to_period("M"),
        date=rows.day.dt.date,
        wait=rows.day - rows.day[0],
        band=pd.cut(rows.x, 3),
        count=pd.array([1, None] * 30, "Int64"),
        flag=pd.array([True, None] * 30, "boolean"),
        text=pd.array(["é", None] * 30, "string"),
        arrow=pd.array([0.5, None] * 30, "double[pyarrow]"),
        mixed=[(1, 2), datetime.datetime(2020, 1, 1), decimal.Decimal(1)] * 20,
    )
    for keys in (["kind", "zoned"], "month", "band", "mixed"):
        model = cw.clusterwise_ols("y ~ x", rows.set_index(keys), n_clusters=1)
        results = model.fit()
        assert_frame_equal(reloaded(results, path).augment(), results.augment())


def capped(values):
    return np.minimum(values, LIMIT)


LIMIT = 100


@pytest.mark.parametrize("remove_data", [False, True])
def test_a_changed_function_is_an_error(remove_data, path, monkeypatch):
    results = cw.clusterwise_ols("y ~ capped(x)", ROWS, n_clusters=1).fit()
    loaded = reloaded(results, path, remove_data=remove_data)
    assert_series_equal(loaded.predict(NEW), results.predict(NEW))
    monkeypatch.setitem(globals(), "LIMIT", 200)
    with pytest.raises(ValueError, match=r"'capped'.*has changed"):
        cw.load(path).predict(NEW)


def test_bad_files_say_what_is_wrong(path, monkeypatch):
    results = fit()
    results.save(path)
    whole = path.read_bytes()
    flipped = bytearray(whole)
    flipped[whole.index(ROWS.y.to_numpy().tobytes())] ^= 1
    for content, message in [
        (whole[: len(whole) // 2], "damaged or incomplete"),
        (flipped, "checksum"),
        (b"", "not a fit saved"),
        (pickle.dumps(results), "not a fit saved"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            cw.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT", 99)
        results.save(path)
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        cw.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def disk_full(*args, **options):
        raise OSError("No space left on device")

    path.write_text("old")
    monkeypatch.setattr(np, "save", disk_full)
    with pytest.raises(OSError, match="No space"):
        fit().save(path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_no_training_value_outlives_remove_data():
    rows = ROWS.assign(note="confidential").set_axis([f"id-{i}" for i in range(60)])
    formula = "y ~ x + np.log(z) + center(z)"
    results = cw.clusterwise_ols(formula, rows, **TWO).fit(assign="lda", **QUICK)
    results.summary(), results.get_prediction(NEW), results.stability
    values = [*rows.y, *rows.x, *rows.z, *np.log(rows.z), *results.fittedvalues]
    traces = [np.float64(v).tobytes() for v in values] + [b"confidential", b"id-7"]
    before = pickle.dumps(vars(results))
    assert all(trace in before for trace in traces)
    matrix = weakref.ref(results.model._layout.data.x)
    results.remove_data()
    after = pickle.dumps(results)
    assert not any(trace in after for trace in traces)
    gc.collect()
    assert matrix() is None


def test_a_fold_keeps_no_neighbours_that_the_fit_can_do_without():
    results = fit(assign="lda")
    with_neighbours = fit(assign="knn")._analysis.validation.held_out().predictors
    results._analysis.validation.held_out().predictors[0] = with_neighbours[0]
    before = results.get_prediction(NEW).summary_frame()
    results.remove_data()
    after = results.get_prediction(NEW).summary_frame()
    assert b"Neighbours" not in pickle.dumps(results)
    kept = ["mean", "obs_ci_lower", "obs_ci_upper"]
    assert_frame_equal(after.dropna(axis=1), before[kept])


def test_what_needs_rows_refuses():
    model = MODELS["pls"]()
    results = model.fit(**QUICK)
    results.remove_data()
    results.remove_data()
    for ask in (
        lambda: results.labels,
        lambda: results.resid,
        lambda: results.bse,
        lambda: results.stability,
        lambda: results.clusters[0].x_scores,
        lambda: results.get_prediction(NEW),
        results.predict,
        results.summary,
        results.augment,
        results.glance,
    ):
        with pytest.raises(cw.InvalidStatisticError, match="remove_data"):
            ask()
    assert "center(x)" in results._repr_html_()
    assert_frame_equal(model.fit(**QUICK).params, results.params)


def test_code_that_reads_other_rows_still_refuses():
    results = cw.clusterwise_ols("y ~ I(x - x.mean())", ROWS, n_clusters=1).fit()
    results.remove_data()
    with pytest.raises(ValueError, match="center"):
        results.predict(NEW.head(1))


def test_a_loaded_fit_draws_the_same_picture(path):
    from matplotlib.figure import Figure

    def points(results):
        axes = Figure().subplots()
        results.plot_fit(ax=axes)
        return np.vstack([dots.get_offsets() for dots in axes.collections])

    results = fit()
    assert_array_equal(points(reloaded(results, path)), points(results))
