import copy
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from statsmodels_cw.design import from_arrays
from tests.design.frames import make_frame, read

FORMULA = "y ~ C(g, Sum) * center(x) + standardize(z) + bs(x, 4) + cr(z, 3) + np.log(x)"


def run(script, folder):
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", script, str(folder)],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_a_new_process_gives_identical_columns(frame, tmp_path):
    data = read(FORMULA, frame)
    (tmp_path / "saved").write_bytes(pickle.dumps(data))
    script = """
import pathlib, pickle, sys
data = pickle.loads(pathlib.Path(sys.argv[1], "saved").read_bytes())
assert data.encoder.encode(data.frame).x.tobytes() == data.x.tobytes()
"""
    run(script, tmp_path)


def test_state_is_small():
    frame = make_frame(5000)
    frame["band"] = pd.cut(frame.x, 3)
    frame["day"] = pd.to_datetime(frame.k, unit="D", utc=True)
    formula = f"{FORMULA} + band + C(band):flag + C(day) + day.dt.day"
    for data in (
        read(formula, frame, groups="day", concomitant="~ g"),
        from_arrays(frame.y, frame[["x", "z"]], groups=frame.band),
    ):
        saved = pickle.dumps(data.encoder)
        assert len(saved) < 10_000
        for encoder in (pickle.loads(saved), copy.deepcopy(data.encoder)):
            assert_array_equal(encoder.encode(frame).x, data.x)


def test_constants_keep_their_training_values(frame):
    names = {"shift": [1.0], "prices": pd.Series({"a": 1.0, "b": 2.0, "c": 4.0})}
    data = read("y ~ I(x + shift[0]) + g.map(prices)", frame, names)
    names["shift"][0] = names["prices"]["a"] = 9
    for encoder in (data.encoder, pickle.loads(pickle.dumps(data.encoder))):
        assert_array_equal(encoder.encode(frame).x, data.x)


def test_local_functions_survive_copies_in_one_process(frame):
    data = read("y ~ square(x)", frame, {"square": lambda v: v**2})
    for twin in (copy.deepcopy(data), pickle.loads(pickle.dumps(data))):
        assert twin.encoder.encode({"x": 3}).x.tolist() == [[1, 9]]


@pytest.mark.parametrize(
    "change",
    [
        "LIMIT = 200",
        "options.cap = 50",
        "caps['x'] = 50",
        "def helper(v): return np.minimum(v, 50)",
    ],
)
def test_a_change_is_noticed_even_where_training_rows_do_not_show_it(frame, change):
    names = {"np": np, "options": SimpleNamespace(cap=500), "caps": {"x": 500}}
    source = """
LIMIT = 100
def helper(v): return np.minimum(v, min(LIMIT, options.cap, caps['x']))
def capped(v): return helper(v)
"""
    exec(source, names)
    encoder = read("y ~ capped(x)", frame, names).encoder
    assert encoder.encode({"x": 150}).x.tolist() == [[1, 100]]
    exec(change, names)
    with pytest.raises(ValueError, match=r"capped.*has changed"):
        encoder.encode({"x": 150})


def test_functions_in_a_new_process(tmp_path):
    start = """
import pathlib, pickle, sys
import numpy as np
from statsmodels_cw.design import capture_environment, from_formula
path = pathlib.Path(sys.argv[1], "saved")
def capped(v): return np.minimum(v, 100)
"""
    save = """
square = lambda v: v**2
data, env = {"y": [1, 2, 4], "x": [1, 2, 3]}, capture_environment(0, 0)
built = [from_formula(f, data, env=env) for f in ("y ~ capped(x)", "y ~ square(x)")]
path.write_bytes(pickle.dumps([data.encoder for data in built]))
"""
    load = """
def refused(which):
    try:
        pickle.loads(path.read_bytes())[which].encode({"x": 150})
    except ValueError as error:
        return str(error)
assert pickle.loads(path.read_bytes())[0].encode({"x": 150}).x[0, 1] == 100
assert "lambda" in refused(1)
def capped(v): return np.minimum(v, 200)
assert "has changed" in refused(0)
del capped
assert "cannot be found" in refused(0)
"""
    run(start + save, tmp_path)
    run(start + load, tmp_path)


def test_a_statistic_of_the_callers_frame_is_kept_as_a_number(frame):
    everyone = make_frame(90).assign(note="confidential")
    data = read("y ~ I(x - everyone.x.mean()) + I(z / np.min(everyone['z']))", frame)
    assert_array_equal(
        data.encoder.encode(frame[:1]).x[:, 1], frame.x[:1] - everyone.x.mean()
    )
    assert_array_equal(data.x[:, 2], frame.z / everyone.z.min())
    assert b"confidential" not in pickle.dumps(data)
