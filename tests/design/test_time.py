import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statsmodels_cw as cw
from statsmodels_cw.design import IndexLevel
from tests.design.frames import read

T = 14
CLOCKS = {
    "years": np.arange(1990, 1990 + T),
    "every fifth year": np.arange(T) * 5 + 1950,
    "fractions": (2000 + np.arange(T) / 12).round(3),
    "month ends": pd.period_range("2019-10", periods=T, freq="M").to_timestamp(
        how="end"
    ),
    "periods": pd.period_range("2019Q3", periods=T, freq="Q"),
    "working days": pd.bdate_range("2021-03-03", periods=T),
    "summer time": pd.date_range("2021-03-22", periods=T, tz="Europe/Paris"),
    "dates": pd.date_range("2021-02-20", periods=T).date,
    "iso text": pd.date_range("2020-09-01", periods=T, freq="MS").strftime("%Y-%m-%d"),
    "quarters": pd.period_range("2019Q3", periods=T, freq="Q").astype(str),
    "waves": [f"wave {i}" for i in range(1, T + 1)],
    "ordered": pd.Categorical(list("zyxwvutsrqponm"), list("zyxwvutsrqponm"), True),
}


def panel(clock=CLOCKS["years"]):
    """Three shuffled series; none has period 5, and the first lacks period 9."""
    rng = np.random.default_rng(0)
    step = np.tile(np.arange(T), 3)
    frame = pd.DataFrame({"id": np.repeat(list("abc"), T), "step": step})
    frame["t"] = pd.Series(clock).iloc[step].array
    frame[["y", "x"]] = rng.uniform(1, 2, (len(frame), 2))
    return frame[step != 5].drop(index=9).sample(frac=1, random_state=0)


def earlier(frame, name, k):
    keys = pd.MultiIndex.from_arrays([frame.id, frame.step - k])
    return frame.set_index(["id", "step"])[name].reindex(keys).to_numpy()


@pytest.mark.parametrize("clock", CLOCKS)
def test_lags_respect_groups_and_gaps(clock):
    frame = panel(CLOCKS[clock])
    data = read("y ~ lag(y) + lag(np.log(x), k=2)", frame, groups="id", time="t")
    expected = np.c_[earlier(frame, "y", 1), np.log(earlier(frame, "x", 2))]
    kept = ~np.isnan(expected).any(axis=1)
    assert_allclose(data.x[:, 1:], expected[kept])
    assert_array_equal(data.time, np.unique(frame.step[kept], return_inverse=True)[1])
    assert data.periods[data.time].tolist() == frame.t[kept].tolist()
    assert data.response_lags == (1,)
    new = data.encoder.encode(frame)
    assert_array_equal(new.complete, kept)
    assert_allclose(new.x[kept], data.x)
    assert_array_equal(new.time[kept], data.time)


@pytest.mark.parametrize("clock", ["years", "month ends", "working days", "quarters"])
def test_new_periods_find_their_lags_in_the_training_rows(clock):
    frame = panel(CLOCKS[clock])
    past, future = frame[frame.step < 12], frame[frame.step >= 12]
    encoder = read("y ~ lag(y) + x", past, groups="id", time="t").encoder
    expected = earlier(frame, "y", 1)[frame.step >= 12]
    assert_allclose(encoder.encode(future).x[:, 1], expected)
    assert_array_equal(
        encoder.encode(future.drop(columns="y")).complete, future.step == 12
    )
    assert not encoder.encode(future[future.step == 12].assign(id="new")).complete.any()


def test_a_lag_reads_rows_that_are_left_out():
    frame = panel().set_index(["id", "t"]).rename_axis([None, None])
    keys = {"groups": IndexLevel(0), "time": IndexLevel(1), "missing": "raise"}
    whole = read("I(y - lag(y)) ~ lag(lag(y))", frame, **keys)
    late = read("I(y - lag(y)) ~ lag(y, 2)", frame, subset=frame.step > 9, **keys)
    assert_array_equal(late.x, whole.x[whole.frame.step > 9])
    assert late.response_lags == (1,)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ lag(x)", {}, "Pass time="),
        ("y ~ lag(x)", {"time": "t"}, "several rows.*groups="),
        ("y ~ lag(x)", {"time": 2 ** np.arange(38)}, "not evenly spaced"),
        ("y ~ lag(y, 0)", {"time": "t", "groups": "id"}, "k of 1 or more"),
        ("y ~ lag(y) + y", {"time": "t", "groups": "id"}, "also a predictor"),
        ("y ~ x", {"time": ["1/2/2020", "2/1/2020"] * 19}, "pd.to_datetime"),
    ],
)
def test_what_time_refuses(formula, options, message):
    with pytest.raises(ValueError, match=message):
        read(formula, panel(), **options)


def test_time_reaches_the_engine_and_is_no_predictor():
    frame = panel()[["y", "x", "t"]]
    order = np.unique(frame.t, return_inverse=True)[1]
    for model in (
        cw.clusterwise_pls("y ~ .", frame, time="t"),
        cw.ClusterwiseRidge(frame.y, frame[["x", "t"]], time="t"),
        cw.ClusterwiseOLS(frame.y.to_numpy(), frame.x.to_numpy(), time=list(frame.t)),
    ):
        assert model.sample.x.shape[1] == 1
        assert_array_equal(model.sample.time, order)


@pytest.mark.parametrize("term", ["C(id)", "id", "C(id, Sum)", "x:id", "b + c"])
def test_dummies_of_the_groups_point_to_the_panel_model(term):
    frame = panel().assign(
        b=lambda f: 1.0 * (f.id == "b"), c=lambda f: 1.0 * (f.id == "c")
    )
    with pytest.raises(ValueError, match="ClusterwisePanel"):
        cw.clusterwise_ols(f"y ~ x + {term}", frame, groups="id")
    cw.clusterwise_ols(f"y ~ x + {term}", frame, groups="id", n_clusters=1)
    cw.clusterwise_ols("y ~ x + b + C(t)", frame, groups="id")
