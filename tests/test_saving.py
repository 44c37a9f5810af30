import copy
import dataclasses
import datetime
import decimal
import gc
import json
import pickle
import subprocess
import sys
import uuid
import weakref
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dateutil import tz
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import statsmodels_cw as cw
from statsmodels_cw.storage import archive, schema
from tests.saved.make import make_rows
from tests.saved.make import new_rows as stored_rows

ROWS, NEW = make_rows(), make_rows(8, seed=1).assign(z=0.5).drop(columns="firm")
PANEL = ROWS.assign(year=np.arange(60) // 12)
QUICK = {"n_starts": 2, "refine": 0}
FORMULA = "y ~ C(kind) + center(x) + bs(z, 3) + np.log(x + 10)"
TWO = {"n_clusters": 2}
EFFORT = {"N_FOLDS": 3, "N_REPLICATES": 20, "N_STEPS": 3, "_MOST_STEPS": 2}
EFFORT |= {"_FOLDS": 3, "_STARTS": 2, "_FIT_STEPS": 2, "_STEPS_AFTER_DROP": 3}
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
    "shared": lambda: cw.clusterwise_ols(
        "y ~ x", ROWS, shared="~ z", time="day", **TWO
    ),
    "panel": lambda: cw.clusterwise_panel(
        "y ~ x", PANEL, entity="firm", time="year", time_effects=True, **TWO
    ),
    "counts": lambda: cw.regression_mixture(
        "I(y.abs().round()) ~ x", ROWS, family="negbin", exposure="z", **TWO
    ),
}


def fit(name="pls", assign="lda"):
    return MODELS[name]().fit(
        assign="auto" if name == "mixture" else assign,
        cov_type="HAC" if name == "shared" else "auto",
        **QUICK,
    )


def new_rows(name):
    return {"arrays": NEW[["x", "z"]].to_numpy(), "panel": PANEL[:5]}.get(name, NEW)


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    """Save time: copies must agree however rough their figures are."""
    for name, module in list(sys.modules.items()):
        if name.startswith("statsmodels_cw."):
            for constant in EFFORT.keys() & vars(module).keys():
                monkeypatch.setattr(module, constant, EFFORT[constant])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.cw"


def reloaded(results, path, trusted=False, **options):
    results.save(path, **options)
    return cw.load(path, trusted)


def copied(results):
    """Copy in both ways, so that what either loses is missed."""
    return pickle.loads(pickle.dumps(copy.deepcopy(results)))


def outputs(results, new):
    return [
        results.params,
        results.conf_int(0.1),
        results.tidy().to_csv(),
        results.glance().to_csv(),
        repr(results) + repr(results.equations()) + results._repr_html_(),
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
        assert b"pickle" not in file.read("statsmodels_cw.json")
    expected = outputs(results, new)
    assert type(loaded) is type(results)
    assert_frame_equal(loaded.augment(), results.augment()[loaded.augment().columns])
    for twin in (loaded, copied(results)):
        assert_same(outputs(twin, new), expected)

    slim = reloaded(results, path, remove_data=True)
    assert len(results.resid) == len(ROWS)
    results.remove_data()
    for twin in (results, copied(slim)):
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


@pytest.mark.parametrize("assign", ["qda", "compromise", "tree"])
def test_rules_are_saved(assign, path):
    if assign == "tree":
        from sklearn.tree import DecisionTreeClassifier

        assign = DecisionTreeClassifier(max_depth=2)
    results = fit(assign=assign)
    for remove_data in (False, True):
        loaded = reloaded(
            results, path, not isinstance(assign, str), remove_data=remove_data
        )
        assert_frame_equal(loaded.predict_proba(NEW), results.predict_proba(NEW))


@pytest.mark.parametrize(
    "file",
    sorted(Path(__file__).parent.glob("saved/*/*.cw")),
    ids=lambda f: f"{f.parent.name}/{f.stem}",
)
def test_files_of_every_format_still_open(file, path):
    expected = json.loads(file.with_name("expected.json").read_text())["fits"][
        file.stem
    ]
    opened, new = cw.load(file), stored_rows(file.stem)
    for results in (opened, reloaded(opened, path)):
        assert_allclose(results.params, expected["params"], rtol=1e-12)
        assert_allclose(results.predict(new), expected["predictions"], rtol=1e-10)
        if "bse" in expected:
            assert_allclose(results.bse, expected["bse"], rtol=1e-10)
            # An observation's interval now also allows for the mean's error.
            found, then = (
                results.get_prediction(new).conf_int(obs=True),
                expected["intervals"],
            )
            widening = (found - then) * np.resize([-1, 1], found.shape)
            assert widening.min() > -1e-6
            assert_allclose(widening[:, ::2], widening[:, 1::2], atol=1e-6)
    if file.parent.name == "format-1":
        assert "coef" in opened.summary().as_text()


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
        dateutil=rows.day.dt.tz_localize(
            "dateutil/" * (pd.__version__ >= "2.2") + "Europe/Paris"
        ),
        offset=rows.day.dt.tz_localize(tz.tzoffset(None, 19_800)),
        clock=rows.day.dt.time,
        key=[uuid.UUID(int=i) for i in range(60)],
    )
    for name in rows.columns.drop(["x", "y", "z", "firm"]):
        typed = rows.assign(g=rows[name].iloc[np.arange(60) % 6].array).set_index(name)
        results = cw.clusterwise_ols("y ~ x + C(g)", typed, n_clusters=1).fit()
        loaded = reloaded(results, path)
        assert_frame_equal(
            loaded.augment(),
            results.augment()[loaded.augment().columns],
            check_dtype=name != "offset",
            check_index_type=name != "offset",
        )
        assert_series_equal(loaded.predict(typed), results.predict(typed))


def test_a_file_holds_only_the_columns_that_the_model_uses(path):
    rows = ROWS.assign(email=[f"user{i}@example.org" for i in range(60)])
    results = cw.clusterwise_ols("y ~ x + kind", rows, weights="z", n_clusters=1).fit()
    assert list(reloaded(results, path).augment())[:5] == [
        "y",
        "x",
        "z",
        "kind",
        ".cluster",
    ]
    with zipfile.ZipFile(path) as file:
        assert not any(b"example.org" in file.read(name) for name in file.namelist())


def rewritten(source, target, old, new):
    with zipfile.ZipFile(source) as given, zipfile.ZipFile(target, "w") as changed:
        assert old.encode() in given.read("statsmodels_cw.json")
        for name in given.namelist():
            changed.writestr(name, given.read(name).replace(old.encode(), new.encode()))
    return target


@pytest.mark.parametrize("number", [1, 2])
@pytest.mark.parametrize(
    "code",
    [
        "print(_v0)",
        "np.savetxt(SHIFT, _v0)",
        "np.lib.scimath.log(_v0)",
        "np.log.__class__",
        "_v0.to_csv()",
        "_v0.apply('abs')",
        "I(np).log(_v0)",
        "(lambda: _v0)()",
    ],
)
def test_code_outside_the_list_needs_trust(number, code, path, capsys):
    source = Path(__file__).parent / f"saved/format-{number}/pls.cw"
    with pytest.raises(ValueError, match=r"fit\.cw.*trusted=True"):
        cw.load(rewritten(source, path, "np.log(_v0 + SHIFT)", code))
    assert not capsys.readouterr().out


def test_own_functions_and_classifiers_need_trust(path, monkeypatch):
    from sklearn.tree import DecisionTreeClassifier

    monkeypatch.setattr(pickle, "loads", lambda _: pytest.fail("unpickled"))
    own = cw.clusterwise_ols("y ~ capped(x)", ROWS, n_clusters=1).fit()
    for results in (own, fit(assign=DecisionTreeClassifier(max_depth=2))):
        with pytest.raises(ValueError, match="trusted=True"):
            reloaded(results, path)


def test_a_penalised_mixture_is_saved(path):
    model = cw.regression_mixture(
        "y ~ x + z", ROWS, concomitant="~ x", alpha="auto", **TWO
    )
    results = model.fit()

    def figures(fit):
        shown = [fit.summary().as_text(), fit.selection.to_csv(), fit.alpha]
        shown.append(fit.table().as_text())
        return [*shown, fit.params, fit.get_prediction(NEW).summary_frame()]

    expected = figures(results)
    for remove_data in (False, True):
        assert_same(figures(reloaded(results, path, remove_data=remove_data)), expected)


@pytest.mark.parametrize("name", ["textbook", "groups"])
def test_a_table_made_before_outlives_the_rows(name, path):
    results = fit(name)
    expected = results.table()
    slim = reloaded(results, path, remove_data=True)
    results.remove_data()
    for twin in (results, slim):
        assert twin.table().as_latex() == expected.as_latex()
        assert twin.table().as_text() == expected.as_text()
        with pytest.raises(cw.InvalidStatisticError, match="with this digits"):
            twin.table(digits=1)


def test_lags_are_saved_but_do_not_outlive_the_rows(path):
    results = cw.clusterwise_ols("y ~ lag(y) + x", ROWS, time="day", n_clusters=1).fit()
    last = ROWS.tail(3)
    expected = results.fittedvalues.tail(3)
    assert_allclose(reloaded(results, path).predict(last), expected)
    with pytest.warns(UserWarning, match="earlier periods"):
        predicted = reloaded(results, path, remove_data=True).predict(last)
    assert_allclose(predicted, [np.nan, *expected[1:]])
    assert ROWS.y.to_numpy()[-1:].tobytes() not in path.read_bytes()


def test_errors_name_the_users_path(tmp_path, monkeypatch):
    def refuse(self, mode):
        raise PermissionError(13, "Permission denied", str(self))

    results = fit("textbook")
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        results.save(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"mine\.cw"):
        results.save(tmp_path / "absent" / "mine.cw")
    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(PermissionError, match=r"mine\.cw'$"):
        results.save(tmp_path / "mine.cw")


def test_the_schema_leaves_out_no_field():
    for cls, keys in schema.KEYS.items():
        names = getattr(cls, "_fields", None) or [
            f.name for f in dataclasses.fields(cls)
        ]
        assert set(names) == set(keys), cls


def capped(values):
    return np.minimum(values, LIMIT)


LIMIT = 100


@pytest.mark.parametrize("remove_data", [False, True])
def test_a_changed_function_is_an_error(remove_data, path, monkeypatch):
    results = cw.clusterwise_ols("y ~ capped(x)", ROWS, n_clusters=1).fit()
    loaded = reloaded(results, path, trusted=True, remove_data=remove_data)
    assert_series_equal(loaded.predict(NEW), results.predict(NEW))
    monkeypatch.setitem(globals(), "LIMIT", 200)
    with pytest.raises(ValueError, match=r"capped.*has changed"):
        cw.load(path, trusted=True).predict(NEW)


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
    formula = "y ~ capped(x) + np.log(z) + center(z)"
    results = cw.clusterwise_ols(formula, rows, **TWO).fit(assign="lda", **QUICK)
    results.summary(), results.get_prediction(NEW), results.stability
    values = [*rows.y, *rows.x, *rows.z, *np.log(rows.z), *results.fittedvalues]
    traces = [np.float64(v).tobytes() for v in values] + [b"confidential", b"id-7"]
    before = pickle.dumps(vars(results))
    assert all(trace in before for trace in traces)
    matrix = weakref.ref(results.model.layout.data.x)
    results.remove_data()
    after = pickle.dumps(results)
    assert not any(trace in after for trace in traces)
    gc.collect()
    assert matrix() is None


def test_neighbours_become_means_and_the_user_is_told(path):
    results = fit(assign="knn")
    results.get_prediction(NEW)
    points = results._analysis.predictor.rule.classify.points
    assert_frame_equal(
        reloaded(results, path).predict_proba(NEW), results.predict_proba(NEW)
    )
    assert all(value.tobytes() in path.read_bytes() for value in points.ravel())
    with pytest.warns(UserWarning, match="nearest-neighbour.*may shift"):
        slim = reloaded(results, path, remove_data=True)
    kept = slim._analysis.predictor.rule.classify.points
    assert len(kept) <= len(points) / 5
    assert not any(value.tobytes() in path.read_bytes() for value in points.ravel())
    assert_array_equal(slim.predict_cluster(NEW), results.predict_cluster(NEW))


def test_a_classifier_that_keeps_rows_is_refused():
    from sklearn.neighbors import KNeighborsClassifier

    with pytest.raises(ValueError, match="cannot be removed"):
        fit(assign=KNeighborsClassifier()).remove_data()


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
        results.table,
        results.augment,
        results.glance,
    ):
        with pytest.raises(cw.InvalidStatisticError, match="remove_data"):
            ask()
    assert "center(x)" in results._repr_html_()
    assert_frame_equal(model.fit(**QUICK).params, results.params)


@pytest.mark.parametrize("name", ["pls", "textbook", "counts", "panel"])
def test_without_rows_every_figure_is_the_same_or_refused(name):
    results = fit(name)
    slim = copy.copy(results)
    slim.remove_data()
    for whole, part in [(results, slim), (results.clusters[0], slim.clusters[0])]:
        for attribute in dir(type(part)):
            if attribute[0] == "_" or attribute in (
                "clusters",
                "model",
                "resid_pearson",
            ):
                continue
            try:
                value = getattr(part, attribute)
            except cw.InvalidStatisticError:
                continue
            if not callable(value):
                assert repr(value) == repr(getattr(whole, attribute)), attribute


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
