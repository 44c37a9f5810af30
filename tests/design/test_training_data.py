import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statsmodels_cw as cw
from statsmodels_cw.design import align
from tests.design.frames import make_frame, read


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ np.log(x)", "y ~ I(2 * x)", "x ~ y"])
@pytest.mark.parametrize(
    ("spell", "message"),
    [
        (lambda i: f"{i},1", "'0,1'.*decimal=\",\""),
        (lambda i: f"{i} 200", "'0 200'.*thousands="),
        (lambda i: "n/a" if i == 7 else i + 0.5, "'n/a'.*na_values"),
        (lambda i: f"{i}.5", "pd.to_numeric"),
    ],
)
def test_numbers_as_text_are_refused(frame, formula, spell, message):
    frame["x"] = [spell(i) for i in range(30)]
    with pytest.raises(ValueError, match=f"'x' holds numbers as text.*{message}"):
        read(formula, frame)


def test_numeric_codes_as_text_need_c(frame):
    frame["k"] = frame.k.astype(str)
    with pytest.raises(ValueError, match=r"C\(k\)"):
        read("y ~ k", frame)
    assert read("y ~ C(k)", frame).x.shape == (30, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y;x\n1;2\n3;4", "columns are 'y;x'.*sep=';'"),
        ("Survey,,\ny,x,z\n1,2,3", "columns are 'Survey'.*skiprows"),
        ("Y,x\n1,2\n3,4", "columns are 'Y', 'x'.*nearest is 'Y'"),
        ("x, y \n1,2\n3,4", "nearest is ' y '"),
    ],
)
def test_a_missing_column_lists_the_others(text, message):
    with pytest.raises(ValueError, match=message):
        read("y ~ x", pd.read_csv(io.StringIO(text)))


DTYPES = [
    ("x", "object"),
    ("x", "Float64"),
    ("x", "float64[pyarrow]"),
    ("k", "object"),
    ("k", "Int64"),
    ("k", "int64[pyarrow]"),
    ("g", "object"),
    ("g", "string"),
    ("g", "string[pyarrow]"),
    ("g", pd.CategoricalDtype(["a", "unused", "b", "c"])),
    ("flag", "object"),
    ("flag", "boolean"),
    ("flag", "bool[pyarrow]"),
]


@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize(("column", "dtype"), DTYPES)
def test_column_types_change_nothing(frame, column, dtype, gap):
    if "pyarrow" in str(dtype):
        pytest.importorskip("pyarrow")
    formula = "y ~ x + k + g + flag + center(x):C(g) + I(k ** 2) + I(~flag * z)"
    typed = frame.astype({column: dtype})
    if gap:
        typed.loc[3, column] = pd.NA
    expected = read(formula, frame.drop(index=3) if gap else frame)
    data = read(formula, typed)
    assert data.column_names == expected.column_names
    assert_array_equal(data.x, expected.x)
    new = expected.encoder.encode(typed)
    assert_array_equal(new.x[new.complete], expected.x)


def test_small_integers_do_not_overflow(frame):
    frame["k"] = (40 * frame.k).astype("int8")
    assert read("y ~ I(k ** 2)", frame).x[:, 1].max() == 120**2


@pytest.mark.parametrize(
    "term", ["center(x)", "standardize(x)", "bs(x, 4)", "I(x > 5)"]
)
def test_one_gap_drops_one_row(frame, term):
    expected = read(f"y ~ {term}", frame.drop(index=4))
    frame.loc[4, "x"] = frame.loc[5, "z"] = np.nan
    data = read(f"y ~ {term}", frame)
    assert (data.n_given, data.n_dropped) == (30, 1)
    assert_array_equal(data.x, expected.x)
    with pytest.raises(ValueError, match=r"missing.*'x'.*missing='drop'"):
        read(f"y ~ {term}", frame, missing="raise")


def test_undefined_values_are_dropped_and_filled_ones_kept(frame):
    frame.loc[4, "x"], frame.loc[5, "z"] = -1, np.nan
    data = read("y ~ np.log(x) + z.fillna(0)", frame)
    assert data.index.tolist() == [i for i in range(30) if i != 4]
    assert data.encoder.encode({"x": 1, "z": None}).x.tolist() == [[1, 0, 0]]


def test_a_level_seen_only_in_dropped_rows_gets_no_column(frame):
    frame.loc[frame.g == "a", "y"] = np.nan
    assert read("y ~ g", frame).column_names == ["Intercept", "g[T.c]"]


@pytest.mark.parametrize(
    ("formula", "change", "options", "message"),
    [
        ("g ~ x", {}, {}, "response 'g' is text or qualitative"),
        ("C(k) ~ x", {}, {}, "qualitative"),
        ("flag ~ x", {}, {}, "qualitative"),
        ("y ~ x", {"y": 2.0}, {}, "'y' is constant"),
        ("y ~ x", {"x": np.inf}, {}, "'x' is infinite"),
        ("y ~ center(x)", {"x": np.inf}, {}, "'x' is infinite"),
        ("y ~ x", {"y": -np.inf}, {}, "'y' is infinite"),
        ("y ~ np.log(k)", {}, {}, r"'np.log\(k\)' is infinite"),
        ("y ~ x", {"x": np.nan}, {}, "no rows left.*'x'"),
        ("y ~ x", {}, {"subset": [False] * 30}, "subset selects none"),
        ("y ~ x", {}, {"subset": [99]}, "subset must be"),
        ("y ~ x", {}, {"weights": "z"}, "weights cannot be negative"),
        ("y ~ x", {}, {"weights": [0] * 30}, "all zero"),
        ("y ~ x", {}, {"weights": "g"}, "'weights' must hold real numbers"),
        ("y ~ x", {}, {"groups": [1, 2]}, "groups needs one value for each"),
        ("y ~ x", {}, {"missing": "none"}, "'drop' or 'raise'"),
        ("y ~ x", {"x": pd.Timestamp("2020-01-01")}, {}, "'x' holds datetime"),
        ("y ~ .", {"id": [f"n{i}" for i in range(30)]}, {}, "'id' has 30 levels"),
        ("y ~ .", {"Intercept": 1.0}, {}, "named 'Intercept'"),
    ],
)
def test_unusable_data_is_named(frame, formula, change, options, message):
    with pytest.raises(ValueError, match=message):
        read(formula, frame.assign(**change), **options)


def test_a_repeated_column_matters_only_if_used(frame):
    doubled = pd.concat([frame, frame[["z"]]], axis=1)
    assert read("y ~ x", doubled).x.shape == (30, 2)
    with pytest.raises(ValueError, match="several columns named 'z'"):
        read("y ~ z", doubled)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([1, 1, 0] * 10),
        pd.RangeIndex(29, -1, -1),
        pd.MultiIndex.from_product([list("cab"), range(10)]),
    ],
)
def test_any_index_is_kept(frame, index):
    frame.loc[0, "x"] = np.nan
    frame.index = index
    data = read("y ~ I(x + z)", frame, weights=frame.k)
    assert data.index.equals(index[1:])
    pd.testing.assert_frame_equal(data.frame, frame.iloc[1:])
    assert_array_equal(data.x[:, 1], (frame.x + frame.z).iloc[1:])
    assert_array_equal(data.weights, frame.k.iloc[1:])
    assert_array_equal(align(frame.g, data, "labels"), frame.g.iloc[1:])


@pytest.mark.parametrize(
    "form", [lambda s: s.name, list, np.asarray, lambda s: s, lambda s: s.iloc[::-1]]
)
def test_row_arguments_follow_subset_and_drops(frame, form):
    frame.loc[6, "x"] = np.nan
    kept = frame[frame.flag].dropna()
    subset = frame.flag.iloc[::-1]
    data = read(
        "y ~ x", frame, subset=subset, weights=form(frame.k), groups=form(frame.g)
    )
    assert (data.positions.tolist(), data.n_dropped) == (kept.index.tolist(), 1)
    assert_array_equal(data.weights, kept.k)
    assert_array_equal(data.groups, pd.factorize(kept.g)[0])
    assert_array_equal(data.group_names[data.groups], kept.g)
    for source in (frame, kept):
        assert_array_equal(align(form(source.g), data, "labels"), kept.g)


def test_a_missing_weight_or_group_drops_its_row(frame):
    groups = ["a", np.nan, *["b"] * 28]
    data = read("y ~ x", frame, weights=[None, *range(29)], groups=groups)
    assert data.positions.tolist() == list(range(2, 30))


def test_groups_may_be_a_level_of_the_index(frame):
    data = read("y ~ x", frame.set_index(["g", "k"]), groups="g")
    assert data.group_names.tolist() == ["b", "a", "c"]


def test_align_refuses_what_it_cannot_pair(frame):
    data = read("y ~ x", frame)
    with pytest.raises(ValueError, match="labels is missing for 1 of"):
        align([None, *["a"] * 29], data, "labels")
    with pytest.raises(ValueError, match=r"index of labels.*to_numpy"):
        align(frame.k.set_axis(range(1, 31)), data, "labels")


def test_a_partly_selected_repeated_index_is_not_guessed(frame):
    frame.index = [*range(15), *range(15)]
    with pytest.raises(ValueError, match="labels are repeated"):
        read("y ~ x", frame, subset=np.arange(30) >= 15, weights=pd.Series(range(30)))


def test_concomitant_rows_are_dropped_with_the_rest(frame):
    frame.loc[0, "z"] = frame.loc[1, "x"] = np.nan
    expected = np.c_[np.ones(28), frame.z[2:]]
    for given in ("~ z", frame[["z"]].iloc[::-1], frame.z.to_numpy()):
        data = read("y ~ x", frame, concomitant=given)
        assert data.n_dropped == 2
        assert_array_equal(data.concomitant, expected)
    assert data.concomitant_names == ["const", "z1"]
    with pytest.raises(ValueError, match="one-sided"):
        read("y ~ x", frame, concomitant="y ~ z")


@pytest.mark.parametrize("n", [30, 20_000])
@pytest.mark.parametrize("first", [0, 1])
def test_data_and_the_users_frame_are_independent(n, first):
    def overwrite(values):
        values[:] = 1.0
        return values

    frame = make_frame(n)
    frame["g"] = frame.g.astype(object)
    before = frame.copy()
    subset = np.arange(n) >= first if first else None
    data = read("y ~ x + overwrite(z)", frame, weights="k", subset=subset)
    pd.testing.assert_frame_equal(frame, before)
    frame.iloc[:, :4] = 0
    frame.loc[5, "g"] = "changed"
    frame.index.name = frame.columns.name = "changed"
    kept = before.iloc[first:]
    pd.testing.assert_frame_equal(data.frame, kept)
    assert_allclose(np.c_[data.y, data.x[:, 1], data.weights], kept[["y", "x", "k"]])


@pytest.mark.parametrize("gap", [False, True])
def test_long_data_is_copied_once(gap):
    values = np.random.default_rng(0).normal(size=(200_000, 21))
    values[5, 5] = np.nan if gap else 0
    frame = pd.DataFrame(values).add_prefix("x")
    tracemalloc.start()
    read("x0 ~ .", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * values.nbytes


def test_a_matrix_too_large_is_refused_before_it_is_built(frame, monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda name: 10, raising=False)
    with pytest.raises(MemoryError, match="30 rows"):
        read("y ~ x", frame)


@pytest.mark.parametrize("place", ["first", "last"])
def test_a_row_of_totals_is_refused(place):
    rows = cw.datasets.load_cigarettes()
    parts = [rows, rows.sum().round(2).to_frame("Total").T]
    data = pd.concat(parts if place == "last" else parts[::-1])
    with pytest.raises(ValueError, match=f"{place} row is the sum"):
        read("np.log(CO) ~ np.log(TAR)", data)
    with pytest.raises(ValueError, match=f"{place} row is the sum"):
        cw.ClusterwisePLS(data["CO"].to_numpy(), data[["TAR"]].to_numpy())


def test_a_doubling_series_is_no_total():
    data = pd.DataFrame({"y": 2.0 ** np.arange(20), "x": 3 * 2 ** np.arange(20)})
    assert len(read("y ~ x", data).y) == 20
