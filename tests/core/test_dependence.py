"""Which rows are held out and resampled together."""

import numpy as np
import pandas as pd
import pytest

import statsmodels_cw as cw
from statsmodels_cw.engine.sample import Sample
from tests.data import one_plane

RNG = np.random.default_rng(0)
X, LEVELS = RNG.normal(size=(300, 2)), RNG.integers(3, size=(300, 1)) * 1.0
RESPONSES = {
    "continuous": RNG.normal(size=(300, 1)),
    "count": RNG.poisson(2 + 20 * LEVELS) * 1.0,
    "binary": (RNG.random((300, 1)) < 0.1) * 1.0,
    "censored": RNG.normal(size=(300, 1)).clip(0),
}


@pytest.mark.parametrize("y", RESPONSES)
@pytest.mark.parametrize("x", [X, LEVELS, X[:, :0]], ids=["numbers", "levels", "none"])
def test_rows_that_are_equal_by_chance_are_independent(x, y):
    assert Sample(x, RESPONSES[y]).dependence.independent


@pytest.mark.parametrize(
    ("x", "y"), [(X, "continuous"), (X, "count"), (X, "binary"), (LEVELS, "continuous")]
)
def test_copies_share_a_fold_and_a_replicate(x, y):
    dependence = Sample(np.tile(x, (2, 1)), np.tile(RESPONSES[y], (2, 1))).dependence
    for _, test in dependence.splits(5, np.random.default_rng(0)):
        assert set(test[test < 300]) == set(test[test >= 300] - 300)
    counts = dependence.resample(3, np.random.default_rng(0))
    assert np.array_equal(counts[:, :300], counts[:, 300:])


def test_folds_are_stretches_of_time():
    time = np.random.default_rng(0).permutation(300)
    dependence = Sample(X, RESPONSES["continuous"], time=time).dependence
    splits = dependence.splits(5, np.random.default_rng(0))
    assert [(len(test), np.ptp(time[test])) for _, test in splits] == [(60, 59)] * 5


def test_copies_do_not_flatter_the_cross_validated_error():
    data = one_plane(100)
    once, twice = (
        cw.cross_validate(
            cw.clusterwise_ols("y ~ .", rows, n_clusters=4), 5, "knn"
        ).rmse
        for rows in (data, pd.concat([data, data]))
    )
    assert twice == pytest.approx(once, rel=0.15)
