"""A formula gives patsy's own columns, whatever the types, contrasts and gaps."""

import datetime

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

from tests.design.frames import read

N = 60
NUMBERS = ["{}", "np.log({})", "center({})", "I({}**2)", "bs({}, df=4)", "I({} > 4)"]
CODINGS = ["C({})", "C({}, Sum)", "C({}, Poly)", "C({}, Helmert)", "C({}, Diff)"]
NUMBER_TYPES = ["float64", "Float64", "Int64", "Int8", "UInt16", "object"]
LEVELS = [
    (["b", "a", "C"], ["object", "string", "category"]),
    ([10, 2, 33], ["Int64", "object", "category"]),
    ([0.5, -1.0, 2.0], ["float64", "Float64"]),
    ([True, False], ["boolean", "object"]),
    (list(pd.to_timedelta([10, 2, 30], unit="D")), ["timedelta64[ns]", "object"]),
    (list(pd.to_datetime(["2021-01-01", "2020-06-01"], utc=True)), ["object"]),
    (list(pd.period_range("2020-11", periods=3, freq="M")), ["period[M]"]),
    ([datetime.date(2020, 1, day) for day in (10, 2, 3)], ["object"]),
    (list(pd.interval_range(8, 11)), ["category"]),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


@pytest.mark.parametrize("seed", range(40))
def test_columns_are_patsys(seed):
    rng = np.random.default_rng(seed)
    plain = pd.DataFrame({"y": rng.normal(size=N)})
    typed, factors = plain.copy(), []
    for name in "uvab":
        if name in "uv":
            plain[name] = (
                rng.integers(1, 100, N) if name == "u" else rng.integers(1, 9, N)
            )
            dtypes, forms = NUMBER_TYPES, NUMBERS
        else:
            levels, dtypes = pick(rng, LEVELS)
            plain[name] = pd.Series([pick(rng, levels) for _ in range(N)], dtype=object)
            forms = CODINGS + ["{}"] * 3 * isinstance(levels[0], str | bool)
        typed[name] = plain[name].astype(pick(rng, dtypes)).mask(rng.random(N) < 0.05)
        factors.append(pick(rng, forms).format(name))
    right = pick(rng, ["", "0 + "]) + "".join(
        pick(rng, [" + ", " + ", " * ", ":", " / "]) * bool(place) + factor
        for place, factor in enumerate(rng.permutation(factors))
    )
    complete = typed.notna().all(axis=1).to_numpy()
    expected = patsy.dmatrix(right, plain[complete])
    data = read(f"y ~ {right}", typed)
    assert data.column_names == expected.design_info.column_names
    assert data.terms == dict(expected.design_info.term_name_slices)
    assert_allclose(data.x, expected, 1e-12, 1e-12)
    new = data.encoder.encode(typed[complete].iloc[::-7])
    assert_allclose(new.x, np.asarray(expected)[::-7], 1e-12, 1e-12)


def test_ordered_comparisons_and_dated_baselines(frame):
    frame["o"] = pd.Categorical(frame.g, ["c", "a", "b"], ordered=True)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.k, unit="D")
    right = "I(o > 'c') + C(day, Treatment(pd.Timestamp('2020-01-03')))"
    data, expected = read(f"y ~ {right}", frame), patsy.dmatrix(right, frame)
    assert_allclose(data.x, expected)
    assert_allclose(data.encoder.encode(frame.astype({"o": str})).x, expected)
