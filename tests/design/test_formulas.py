import subprocess
import sys

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from statsmodels_cw.design import capture_environment
from tests.design.frames import read

FORMULAS = [
    "x + z",
    "1",
    "0 + x",
    "x - 1",
    "x + 0 + z + 1",
    "z + g + x + flag",
    "0 + g + C(k)",
    "g * x",
    "x:g",
    "g:flag",
    "0 + g:flag",
    "g / x",
    "x:z + g + z + x * flag",
    "(x + z + g) ** 2 - x:z",
    "x - (1 + x) + z",
    "C(k, Sum) * g",
    "C(g, Treatment('c')) + C(k, Poly)",
    "C(g, levels=['c', 'b', 'a'])",
    "np.log(x) + I(z ** 2) + I(x > 5)",
    "center(x) + standardize(z) + center(np.log(x))",
    "bs(x, df=4):g + cr(z, df=3)",
    "te(cr(x, df=3), cc(z, df=3))",
    "np.column_stack([x, z]) * flag",
    "g.str.upper()",
    "I(flag & (x > 3)) + I(~flag | (z > 0)) + I(flag ^ (z > 0))",
]


@pytest.mark.parametrize("right", FORMULAS)
def test_columns_names_and_terms_are_patsys(frame, right):
    y, x = patsy.dmatrices(f"y ~ {right}", frame)
    data = read(f"y ~ {right}", frame)
    assert data.column_names == x.design_info.column_names
    assert list(data.terms.items()) == list(x.design_info.term_name_slices.items())
    assert_allclose(data.x, x, rtol=1e-14)
    assert_array_equal(data.y, y)
    new = frame.iloc[[7, 2, 11]]
    (expected,) = patsy.build_design_matrices([x.design_info], new)
    assert_allclose(data.encoder.encode(new).x, expected, rtol=1e-14)


def test_dot_leaves_out_responses_groups_and_weights(frame):
    data = read("np.exp(y) + z ~ . - flag", frame, groups="g", weights="x")
    assert data.response_names == ["np.exp(y)", "z"]
    assert data.column_names == ["Intercept", "k"]
    assert_array_equal(data.y, np.c_[np.exp(frame.y), frame.z])


def test_dot_takes_part_in_interactions(frame):
    data = read("y ~ .**2", frame[["y", "x", "z"]])
    assert data.column_names == ["Intercept", "x", "z", "x:z"]


@pytest.mark.parametrize(
    "name", ["TAR (mg)", "1100", 1100, "teneur é", "C", "Q", "np", "class", "a'b~c+."]
)
def test_awkward_names_are_usable_and_shown_plain(frame, name):
    frame = frame[["y", "x", "k"]].rename(columns={"x": name})
    for right in (". - k", f"`{name}`", f'Q("{name}")'):
        data = read(f"y ~ {right}", frame)
        assert data.column_names == ["Intercept", str(name)]
        assert_array_equal(data.encoder.encode(frame).x[:, 1], frame[name])
    data = read(f"y ~ C(k) + np.log(`{name}`)", frame)
    assert data.column_names[-1] == f"np.log({name})"
    assert_array_equal(data.x[:, -1], np.log(frame[name]))


@pytest.mark.parametrize("template", ["y ~ {}", "y ~ ({})", "y ~ ."])
def test_thousands_of_names(template):
    names = [f"w{i}" for i in range(2000)]
    values = np.random.default_rng(0).normal(size=(5, 2001))
    frame = pd.DataFrame(values, columns=["y", *names])
    data = read(template.format(" + ".join(names)), frame)
    assert data.column_names == ["Intercept", *names]
    assert_array_equal(data.x[:, 1:], values[:, 1:])


def test_callers_functions_and_arrays_follow_the_kept_rows(frame):
    def double(values):
        return 2 * values

    spectra = np.arange(90.0).reshape(30, 3)
    spectra[4, 1] = np.nan
    extra = frame.z[::-1]
    names = {"double": double, "spectra": spectra, "extra": extra, "df": frame}
    data = read("y ~ double(x) + spectra + extra + df.k", frame, names, subset=range(9))
    expected = np.c_[2 * frame.x, spectra, frame.z, frame.k][[0, 1, 2, 3, 5, 6, 7, 8]]
    assert_array_equal(data.x[:, 1:], expected)
    assert data.terms["spectra"] == slice(2, 5)
    with pytest.raises(ValueError, match="no column 'spectra'"):
        data.encoder.encode(frame)


def test_a_dict_may_hold_a_matrix(frame):
    matrix = frame[["x", "z"]]
    data = read("y ~ X", {"y": frame.y, "X": matrix})
    assert data.column_names == ["Intercept", "X[0]", "X[1]"]
    for new in ({"X": matrix[["z", "x"]]}, {"X": matrix.to_numpy()}, frame):
        assert_array_equal(data.encoder.encode(new).x[:, 1:], matrix)
    assert data.encoder.encode({"X": [2, 3]}).x.tolist() == [[1, 2, 3]]


def test_part_of_a_callers_frame_is_a_matrix(frame):
    data = read("y ~ df.iloc[:, 1:3]", frame, {"df": frame})
    assert_array_equal(data.encoder.encode(frame[:4]).x[:, 1:], frame[["x", "z"]][:4])
    with pytest.raises(ValueError, match="'g' must hold real numbers"):
        read("y ~ df", frame, {"df": frame})


def test_environment_is_the_callers():
    def entry_point(eval_env=0):
        return capture_environment(eval_env)

    def wrapper():
        return entry_point(1)

    marker = object()
    assert entry_point().namespace["marker"] is marker
    assert wrapper().namespace["marker"] is marker
    assert entry_point(patsy.EvalEnvironment([{"a": 1}])).namespace["a"] == 1
    assert entry_point({}).namespace["np"] is np
    assert "marker" not in entry_point(-1).namespace
    with pytest.raises(TypeError, match="eval_env"):
        entry_point("globals")


def test_constant_is_recognised_or_added(frame):
    assert read("y ~ 0 + x", frame).constant is None
    given = read("y ~ 0 + x + two", frame.assign(two=2.0), ensure_constant=True)
    assert (given.constant, given.constant_added) == (1, False)
    added = read("y ~ 0 + x", frame, ensure_constant=True)
    assert (added.constant, added.constant_added) == (0, True)
    assert added.terms == {"Intercept": slice(0, 1), "x": slice(1, 2)}
    assert added.encoder.encode({"x": 3}).x.tolist() == [[1, 3]]


def test_terms_know_their_factors(frame):
    data = read("y ~ `x` * g", frame)
    assert data.term_factors == {
        "Intercept": set(),
        "g": {"g"},
        "x": {"x"},
        "x:g": {"x", "g"},
    }
    assert data.qualitative_terms == {"g", "x:g"}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + z", "no response"),
        ("y ~ 0", "no predictors"),
        ("y ~ x +", "cannot be read"),
        ("y ~ `x", "cannot be read"),
        ("y ~ x z", "cannot be read"),
        ("y ~ 1100", "backticks"),
        ("y ~ log(x)", r"np\.log"),
        ("y ~ . - flags", "nearest is 'flag'"),
        ("y ~ np.sqrt(g)", r"'np\.sqrt\(g\)' cannot be computed"),
        ("y ~ x.mean()", "for each row"),
        ("y ~ np.diff(x)", r"shape \(29,\) for 30 rows"),
        ("y ~ y.shift(1) + x", r"takes a lag.*lag\(y\).*time="),
        ("y ~ np.log(x).diff()", r"lag\(np.log\(x\)\)"),
        ("y ~ x.groupby(g).shift()", "takes a lag"),
        ("y ~ x.rolling(3).mean()", "other rows"),
        ("y ~ k + I(k^2)", r"I\(x\*\*2\)"),
        ("y ~ x + x^2", r"I\(x\*\*2\)"),
        ("y ~ np.log1p(k ^ 3)", r"I\(x\*\*2\)"),
        ("y ~ x + k | k", "groups="),
        ("y ~ x | g", "groups="),
        ("y ~ x + (1 | k)", "groups="),
        ("y ~ I(k > 1 & k < 3)", "brackets"),
        ("y ~ I(~k)", r"I\(1 - x\)"),
        ("y ~ x + x**2", r"I\(x\*\*2\)"),
        ("y ~ (x)**3", r"I\(x\*\*3\)"),
        ("y ~ g * np.log(x)**2", r"I\(np.log\(x\)\*\*2\)"),
        ("y ~ x + x*x", r"I\(x\*\*2\)"),
        ("y ~ x + x:x", r"I\(x\*\*2\)"),
        ("y ~ (x + z)^2", r"\(a \+ b\)\*\*2"),
        ("y / x ~ z", r"I\(y / x\)"),
        ("y - x ~ z", r"I\(y - x\)"),
        ("y ~ poly(x, 2)", r"I\(x\*\*2\)"),
        ("y ~ factor(k)", r"C\(g\)"),
        ("y ~ as.factor(k)", r"C\(g\)"),
        ("cbind(y, z) ~ x", r"y1 \+ y2"),
        ("y ~ I([v for v in x])", "comprehension"),
        ("y ~ C(g, Treatment('d'))", "cannot be coded"),
        pytest.param(f"y ~ I({'x + ' * 700}z)", "too long", id="long term"),
    ],
)
def test_bad_formulas_are_explained(frame, formula, message):
    with pytest.raises(ValueError, match=message):
        read(formula, frame)


def test_import_is_light():
    heavy = "{'scipy', 'statsmodels', 'sklearn', 'matplotlib', 'joblib'}"
    script = f"""
import importlib.util, sys
# An empty parent package, so that only this layer's own imports count.
spec = importlib.util.find_spec("statsmodels_cw")
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
import statsmodels_cw.design
assert not {heavy} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
