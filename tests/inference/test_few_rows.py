"""Few rows and exact fits give no false certainty."""

import numpy as np
import pytest

import statsmodels_cw as cw


def one_plane(n, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(n), rng.normal(size=(n, 3))])
    return x.sum(axis=1) + rng.normal(size=n), x


def test_slices_of_a_small_sample_cover_its_one_plane():
    fits = [cw.ClusterwiseOLS(*one_plane(14, s), n_clusters=2).fit() for s in range(12)]
    low, high = np.vstack([res.conf_int() for res in fits]).T
    assert np.mean((low < 1) & (high > 1)) > 0.88
    assert "sandwich" not in {res.cov_type for res in fits}


def test_too_few_rows_to_cross_validate_are_named():
    y, x = one_plane(13, 0)
    res = cw.ClusterwiseOLS(y, x, n_clusters=2).fit()
    with pytest.raises(ValueError, match="intervals come from cross-validation"):
        res.get_prediction(x[:2])
    assert "Cross-validat" not in str(res.table())
    with pytest.raises(cw.InvalidStatisticError, match="Only a mixture"):
        res.tidy(membership=True)


def test_rounding_is_no_difference_between_exact_fits():
    _, x = one_plane(60, 0)
    side = np.arange(60) % 2
    res = cw.ClusterwiseOLS(x[:, 1] + 5 * side * x[:, 2], x).fit_partition(side)
    assert res.cluster_differences()["pvalue"].iloc[1:3].round(6).tolist() == [1, 0]
    assert "e+00" not in str(res.table())
