import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.design.frames import read

FORMULA = "y ~ g + C(k) + flag + z + center(x)"


@pytest.mark.parametrize("column", ["g", "k", "flag", "z", "x"])
def test_a_gap_stays_in_its_place(frame, column):
    data = read(FORMULA, frame)
    new = frame[:3].astype({column: object})
    new.loc[1, column] = None
    rows = data.encoder.encode(new.set_axis([7, 7, 7]))
    assert rows.complete.tolist() == [True, False, True]
    assert rows.index.tolist() == [7, 7, 7]
    assert_array_equal(rows.x[[0, 2]], data.x[[0, 2]])
    assert data.encoder.encode(new.iloc[1]).complete.tolist() == [False]


@pytest.mark.parametrize(
    ("form", "rows"),
    [
        (lambda f: f.iloc[:, ::-1], slice(None)),
        (lambda f: f[:2].astype({"g": "category", "k": "category"}), slice(2)),
        (lambda f: f.to_dict("list"), slice(None)),
        (lambda f: f.to_dict("records"), slice(None)),
        (lambda f: f.to_records(), slice(None)),
        (lambda f: f.iloc[4], [4]),
        (lambda f: f.iloc[4].to_dict(), [4]),
        (lambda f: f.astype({"flag": int, "k": float}), slice(None)),
        (lambda f: f[:0], slice(0)),
        (lambda f: {name: [] for name in f}, slice(0)),
        (lambda f: f.drop(columns="y"), slice(None)),
        (lambda f: f.assign(y="unknown"), slice(None)),
        (lambda f: f.to_dict("list") | {"y": [1, 2]}, slice(None)),
    ],
)
def test_new_rows_in_any_form(frame, form, rows):
    data = read(FORMULA, frame)
    new = data.encoder.encode(form(frame))
    assert_array_equal(new.x, data.x[rows])
    assert new.complete.all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"g": "d"}, "'g' has the level 'd'.*'a', 'b', 'c'"),
        ({"k": 9}, r"'C\(k\)' has the level 9.*0, 1, 2, 3"),
        ({"x": "1,5"}, "'x' holds numbers as text"),
        ({"z": "high"}, "'z' must hold real numbers"),
        ({"z": np.inf}, "'z' is infinite"),
    ],
)
def test_bad_new_values_are_named(frame, change, message):
    with pytest.raises(ValueError, match=message):
        read(FORMULA, frame).encoder.encode(frame.assign(**change))


def test_a_formula_needs_named_columns(frame):
    with pytest.raises(TypeError, match="named columns"):
        read("y ~ x", frame).encoder.encode(np.ones((3, 2)))


def test_category_order_is_the_training_one(frame):
    frame["g"] = pd.Categorical(frame.g, ["c", "a", "b"])
    data = read("y ~ g + g.cat.codes", frame)
    assert data.column_names[1:3] == ["g[T.a]", "g[T.b]"]
    new = pd.DataFrame({"g": pd.Categorical(["b"])})
    assert data.encoder.encode(new).x.tolist() == [[1, 0, 1, 2]]


@pytest.mark.parametrize(
    "term",
    [
        "I(x - x.mean())",
        "I(x / x.max())",
        "I(x - np.min(x))",
        "I(x > x.median())",
        "x.rank()",
        "np.cumsum(z)",
        "x.groupby(g).transform('mean')",
        "x.clip(upper=x.quantile(0.9))",
        "pd.qcut(x, 3)",
        "np.arange(30)",
    ],
)
@pytest.mark.parametrize("count", [1, 5])
def test_terms_that_read_other_rows_point_to_center(frame, term, count):
    data = read(f"y ~ {term}", frame)
    with pytest.raises(ValueError, match=r"center\(x\)"):
        data.encoder.encode(frame[:count])


def test_dependence_that_only_new_rows_show_is_refused(frame):
    data = read("y ~ np.minimum(x, 9 * x.median()) + z.fillna(z.mean())", frame)
    for change in ({"x": [1, 2, 1000]}, {"z": [1, 2, np.nan]}):
        with pytest.raises(ValueError, match=r"center\(x\)"):
            data.encoder.encode(frame[:3].assign(**change))


def test_spline_outside_its_knots(frame):
    with pytest.raises(ValueError, match=r"'bs\(x, 4\)'.*outside.*upper_bound"):
        read("y ~ bs(x, 4)", frame).encoder.encode({"x": 100})


def test_groups_are_optional_and_weights_unread(frame):
    encoder = read("y ~ x", frame, groups="g", weights="k").encoder
    new = pd.DataFrame({"x": 1.0, "g": ["c", "new", None, "b"], "k": "unread"})
    assert encoder.encode(new).groups.tolist() == [2, -1, -1, 0]
    assert encoder.encode(new, groups=list("abab")).groups.tolist() == [1, 0, 1, 0]
    assert encoder.encode({"x": 1, "g": "a"}).groups.tolist() == [1]
    assert encoder.encode(new[["x"]]).groups is None


def test_concomitant_formula(frame):
    data = read("y ~ x", frame, concomitant="~ g + center(z)")
    assert data.concomitant_names == ["Intercept", "g[T.b]", "g[T.c]", "center(z)"]
    new = data.encoder.encode({"x": [1, 1], "g": ["c", "c"], "z": [2, None]})
    assert_allclose(new.concomitant[0], [1, 0, 1, 2 - frame.z.mean()])
    assert new.complete.tolist() == [True, False]


def test_concomitant_matrix(frame):
    z = frame[["z", "k"]].assign(one=1)
    encoder = read("y ~ x", frame, concomitant=z.to_numpy()).encoder
    expected = z[["one", "z", "k"]].to_numpy()
    assert_array_equal(encoder.encode(frame, concomitant=z).concomitant, expected)
    one = encoder.encode(frame.iloc[0], concomitant=z.to_numpy()[0])
    assert_array_equal(one.concomitant, expected[:1])
    with pytest.raises(ValueError, match="Pass concomitant="):
        encoder.encode(frame)
    named = read("y ~ x", frame, concomitant=z).encoder
    assert_array_equal(named.encode(frame).concomitant, expected)
