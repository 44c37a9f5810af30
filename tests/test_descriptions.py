import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import statsmodels_cw as cw

LABELS = np.repeat([0, 1], [70, 50])


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "a": 5e4 + rng.normal(size=120),
            "b": 1e9 + 1e6 * rng.normal(size=120),
            "age": 40 + 10 * LABELS + rng.normal(size=120),
            "region": np.where(rng.random(120) < 0.2 + 0.5 * LABELS, "north", "south"),
            "id": [f"row {i}" for i in range(120)],
            "w": rng.uniform(0.5, 2, 120),
        }
    )
    signal = frame.a - 5e4 + (frame.b - 1e9) / 1e6
    return frame.assign(y=(1 - 2 * LABELS) * signal + rng.normal(0, 0.1, 120))


def fit(data, formula="y ~ a + b", build=cw.clusterwise_ols, **options):
    return build(formula, data, n_clusters=2, **options).fit_partition(LABELS)


def evaluated(line, frame):
    code = re.sub(r"`(.*?)`", r"frame['\1']", line.split(" = ")[1])
    return eval(code, {"frame": frame, **frame})


@pytest.mark.parametrize(
    "build", [cw.clusterwise_ols, cw.clusterwise_pls, cw.clusterwise_ridge]
)
@pytest.mark.parametrize("digits", [2, 6])
def test_the_printed_equation_gives_the_prediction(data, build, digits):
    res = fit(data, build=build)
    for k, line in enumerate(res.equations(digits)):
        tolerance = data.y[k == LABELS].std() / 10**digits
        expected = res.clusters[k].predict(data)
        assert_allclose(evaluated(line, data), expected, rtol=0, atol=tolerance)


def test_an_equation_has_no_needless_digits():
    frame = pd.DataFrame({"x": np.arange(9.0), "y": 1.5 - 2 * np.arange(9.0)})
    res = cw.clusterwise_ols("y ~ x", frame, n_clusters=1).fit()
    assert str(res.equations()) == "cluster 0: y = 1.5 - 2 * x"


def test_equations_with_several_responses_and_awkward_names(data):
    frame = data.rename(columns={"a": "1100", "b": "b (mg)"})
    res = fit(frame, "y + age ~ `1100` + `b (mg)`", cw.clusterwise_pls)
    lines = res.equations()[1].split("\n")
    for name, line in zip(["y", "age"], lines, strict=True):
        assert line.startswith(f"{name} = ")
        expected = res.clusters[1][name].predict(frame)
        assert_allclose(evaluated(line, frame), expected, atol=1e-5)


@pytest.mark.parametrize("constant", [[], [5.0]])
def test_equations_from_arrays(data, constant):
    x = np.column_stack([data.age, *(np.full(120, c) for c in constant)])
    res = cw.ClusterwiseOLS(data.y.to_numpy(), x, n_clusters=2).fit_partition(LABELS)
    values = evaluated(res.equations()[0], {"x1": x[:, 0]})
    assert_allclose(values, res.clusters[0].predict(x), atol=1e-5)


def test_profile_matches_groupby_and_anova(data):
    table = fit(data).profile()
    assert table.index[:3].tolist() == ["age", "region[north]", "region[south]"]
    assert set(table.index[3:]) == {"y", "a", "b", "w"}
    assert_allclose(table.loc["age", [0, 1]], data.age.groupby(LABELS).mean())
    north = data.region == "north"
    assert_allclose(table.loc["region[north]", [0, 1]], north.groupby(LABELS).mean())
    assert_allclose(table.loc["region[north]", "all"], north.mean())
    anova = smf.ols("age ~ C(k)", data.assign(k=LABELS)).fit()
    assert_allclose(table.loc["age", "separation"], anova.rsquared)


def test_profile_weights_rows_and_skips_missing_values(data):
    data["age"] = data.age.astype("Float64").mask(data.index % 3 == 0)
    data["region"] = data.region.mask(data.index % 4 == 0)
    table = fit(data, weights="w").profile(["age", "region"])
    known = data[LABELS == 1].dropna(subset="age")
    assert_allclose(table.loc["age", 1], (known.age * known.w).sum() / known.w.sum())
    assert_allclose(table.iloc[1:, :3].sum(), 1)


def test_profile_takes_any_kind_of_column(data):
    data = data.assign(
        code=data.index % 3,
        flag=LABELS == 1,
        day=pd.date_range("2020-01-01", periods=120),
        tags=[[k] for k in LABELS],
        empty=np.nan,
        same=0.1,
    )
    table = fit(data, "y ~ a + C(code)").profile()
    assert table.loc["flag[True]"].tolist() == pytest.approx([0, 1, 50 / 120, 1])
    assert table.loc["code[2]", "all"] == pytest.approx(1 / 3)
    assert table.loc["same", "separation"] == 0
    assert not table.index.str.startswith(("day", "empty", "id")).any()


def test_profile_of_arrays(data):
    x = data[["age", "a"]].to_numpy()
    res = cw.ClusterwisePLS(data.y.to_numpy(), x, n_clusters=2).fit_partition(LABELS)
    assert_allclose(res.profile().loc["x1", 1], x[70:, 0].mean())


def test_bad_arguments_are_named(data):
    with pytest.raises(ValueError, match=r"'Age', which is unknown.*'age'"):
        fit(data).profile("Age")
    with pytest.raises(ValueError, match="digits=-1"):
        fit(data).equations(-1)
