import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from statsmodels.regression.linear_model import OLS

from statsmodels_cw.design import from_arrays
from tests.design.frames import make_frame


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame.copy])
@pytest.mark.parametrize("columns", [["x", "z"], ["x", "one", "z"], ["one", "k"]])
def test_names_and_constant_are_statsmodels(frame, form, columns):
    exog = form(frame.assign(one=1.0)[columns])
    model, data = OLS(frame.y.to_numpy(), exog), from_arrays(frame.y.to_numpy(), exog)
    assert data.column_names == model.exog_names
    assert data.response_names == [model.endog_names]
    assert data.constant == model.data.const_idx
    assert_array_equal(data.x, model.exog)
    assert not np.shares_memory(data.x, exog)


def test_vectors_lists_and_several_responses(frame):
    data = from_arrays([[1, 2], [3, 5], [4, 4]], [7, 8, 9])
    assert (data.response_names, data.column_names) == (["y1", "y2"], ["x1"])
    assert data.index is None
    assert data.encoder.encode([1, 2]).x.tolist() == [[1], [2]]
    data = from_arrays(frame[["y", "z"]], frame.x)
    assert (data.response_names, data.column_names) == (["y", "z"], ["x"])
    assert_array_equal(data.encoder.encode(frame.x).x, frame[["x"]])


def test_constant_is_added_to_new_rows_too(frame):
    data = from_arrays(frame.y, frame[["x", "z"]].to_numpy(), ensure_constant=True)
    assert data.column_names == ["const", "x1", "x2"]
    assert (data.constant, data.constant_added) == (0, True)
    new = data.encoder.encode([3, 4])
    assert (new.x.tolist(), new.index) == ([[1, 3, 4]], None)
    with pytest.raises(ValueError, match="has 3 columns, but the model was built on 2"):
        data.encoder.encode([[1, 3, 4]])


def test_a_given_constant_may_be_left_out_of_new_rows(frame):
    data = from_arrays(frame.y, frame[["x"]].assign(two=2), ensure_constant=True)
    assert (data.constant, data.constant_added) == (1, False)
    for new in ({"x": 5}, {"two": 2, "x": 5}, [[5]], [[5, 2]], [5]):
        assert data.encoder.encode(new).x[:, 0].tolist() == [5]


def test_new_columns_are_matched_by_name(frame):
    data = from_arrays(frame.y, frame[["x", "z"]])
    assert_array_equal(data.encoder.encode(frame.iloc[:, ::-1]).x, data.x)
    assert_array_equal(data.encoder.encode(frame.iloc[3]).x, data.x[[3]])
    assert_array_equal(data.encoder.encode(data.x).x, data.x)
    assert data.encoder.encode(frame[:0]).x.shape == (0, 2)
    assert data.encoder.encode([[1, None], [1, 2]]).complete.tolist() == [False, True]
    with pytest.raises(ValueError, match="no column 'z'"):
        data.encoder.encode(frame[["x", "k"]])


def test_indexes_are_aligned_or_refused(frame):
    assert_array_equal(from_arrays(frame.y.iloc[::-1], frame[["x"]]).y[:, 0], frame.y)
    with pytest.raises(ValueError, match="index of endog"):
        from_arrays(frame.y.set_axis(range(1, 31)), frame[["x"]])


def test_missing_values_raise_unless_dropped(frame):
    frame.loc[2, "x"] = np.nan
    with pytest.raises(ValueError, match=r"missing.*x"):
        from_arrays(frame.y, frame[["x"]])
    exog = np.ma.masked_greater(frame[["x", "k"]].to_numpy(), 8.5)
    data = from_arrays(frame.y, exog, missing="drop", weights=frame.k)
    assert_array_equal(data.weights, frame.k[frame.x <= 8.5])


def test_a_long_frame_is_kept_without_its_dropped_rows():
    frame = make_frame(20_000).set_index("g")
    frame.iloc[3, 1] = np.nan
    data = from_arrays(frame.y, frame[["x", "z"]], missing="drop")
    pd.testing.assert_frame_equal(data.frame, frame[["x", "z"]].dropna())


def test_an_instruments_byte_order_changes_nothing():
    frame = make_frame(20_000)
    frame.loc[3, "x"] = np.nan
    data = from_arrays(frame.y, frame[["x", "z"]].to_numpy(">f8"), missing="drop")
    assert_array_equal(data.x, frame[["x", "z"]].dropna())


def test_named_arguments_are_not_predictors(frame):
    exog = frame[["x", "z", "k", "g"]]
    data = from_arrays(frame.y, exog, groups="g", weights="k", concomitant="~ I(2 * z)")
    assert data.column_names == ["x", "z"]
    new = data.encoder.encode(exog)
    assert_array_equal(new.groups, data.groups)
    assert_array_equal(new.concomitant[:, 1], 2 * frame.z)


@pytest.mark.parametrize(
    ("endog", "exog", "message"),
    [
        (["a", "b", "c"], [1, 2, 3], "numeric response"),
        (pd.Categorical([1, 2, 1]), [1, 2, 3], "qualitative"),
        ([1, 2, 3], pd.DataFrame({"g": list("aba")}), "'g' must hold.*formula"),
        ([1, 2, 3], ["1,5", "2,5", "3"], "decimal"),
        ([1, 2, 3], [1, np.inf, 3], "'x1' is infinite"),
        ([1, 2, 3], np.array([1j, 2, 3]), "real numbers"),
        ([1, 2], [1, 2, 3], "2 rows and exog has 3"),
        ([1, 2], np.ones((2, 2, 2)), "shape"),
        ([1, 2], None, "shape"),
        ([1, 1], [1, 2], "constant"),
        ([], [], "no rows"),
    ],
)
def test_unusable_arrays_are_named(endog, exog, message):
    with pytest.raises(ValueError, match=message):
        from_arrays(endog, exog)
