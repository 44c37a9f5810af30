"""The rules that place new rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import statsmodels_cw as cw
from statsmodels_cw.assign.discriminant import Linear
from statsmodels_cw.assign.neighbours import Neighbours
from tests.data import two_planes

DATA = two_planes(60, gap=1).assign(z=np.arange(60) % 2)
WEIGHTED = cw.clusterwise_ols("y ~ x1 + x2", DATA, weights=1 + 9.0 * DATA.z)


def test_a_pipeline_gets_the_weights():
    rules = (
        LogisticRegression(),
        make_pipeline(FunctionTransformer(), make_pipeline(LogisticRegression())),
    )
    assert_allclose(*(WEIGHTED.fit_partition("z", r).predict(DATA) for r in rules))


def test_a_classifier_that_cannot_take_weights_is_refused():
    with pytest.raises(ValueError, match="KNeighborsClassifier cannot use"):
        WEIGHTED.fit_partition("z", make_pipeline(KNeighborsClassifier())).predict(DATA)


def rings(n, seed):
    x = np.random.default_rng(seed).normal(size=(n, 2))
    return x, (np.hypot(*x.T) > 1.2).astype(int)


def neighbours(k):
    rows = (*rings(600, 0), np.ones(600))
    return Neighbours.fit(Linear.fit(*rows, 2), *rows, k)


def test_neighbours_vote_as_in_scikit_learn():
    rule, new = neighbours(7), rings(200, 1)[0]
    x, labels = rings(600, 0)
    theirs = KNeighborsClassifier(7).fit(x @ rule.whitening, labels)
    assert_allclose(rule(new), theirs.predict_proba(new @ rule.whitening))


def test_aggregated_neighbours_hold_no_row_and_classify_nearly_as_well():
    rule, (new, labels) = neighbours(3), rings(500, 1)
    aggregated = rule.aggregate()
    assert aggregated.votes.sum(axis=1).min() >= 5
    assert cdist(aggregated.points, rule.points).min() > 1e-4
    assert np.mean(aggregated(new).argmax(axis=1) == labels) > 0.93
