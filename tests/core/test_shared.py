"""Coefficients that all the clusters share are fitted jointly and exactly."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.regression.linear_model import WLS

from statsmodels_cw.engine.joint import fit_jointly
from statsmodels_cw.engine.m_step import m_step
from statsmodels_cw.engine.method import Method
from statsmodels_cw.engine.partition.search import Effort
from statsmodels_cw.engine.sample import Sample
from statsmodels_cw.engine.scaling import Geometry
from statsmodels_cw.local import OLS
from tests.data import misplaced

CASES = {
    "one slope": ((2,), True),
    "all slopes": ((1, 2, 3), True),
    "intercept": ((0,), True),
    "intercept and a slope": ((0, 3), True),
    "no intercept": ((1, 3), False),
}
each_case = pytest.mark.parametrize(("shared", "intercept"), CASES.values(), ids=CASES)


def noise(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3)) * [1, 30, 0.1] + [2, -50, 1]
    return Sample(x, rng.normal(size=(n, 1)) + 5, rng.uniform(1, 9, n))


def interacted(x, labels, shared, intercept):
    """Return the design with dummies, and each cluster's terms in its coefficients."""
    count, terms = labels.max() + 1, np.eye(1 + x.shape[1])
    maps = [
        np.outer(np.ones(count) if j in shared else np.eye(count)[k], terms[j])
        for j in range(not intercept, len(terms))
        for k in range(1 if j in shared else count)
    ]
    maps = np.stack(maps, axis=-1)
    return np.einsum("nj,njc->nc", np.c_[np.ones(len(x)), x], maps[labels]), maps


@each_case
def test_both_solvers_equal_one_regression_with_interactions(shared, intercept):
    sample, labels = noise(60), np.arange(60) % 3
    precisions = np.array([1, 4, 0.3])
    if 3 in shared:  # a level that one cluster lacks
        sample.x[labels == 0, 2] = 0
    design, maps = interacted(sample.x, labels, shared, intercept)
    expected = WLS(sample.y[:, 0], design, sample.w * precisions[labels]).fit()
    ssr = np.bincount(labels, sample.w * expected.resid**2)
    method = Method(OLS(), Geometry(intercept), 3, shared=shared)
    problem = method.problem(sample, double=True)
    matrix = problem.matrix

    parts = [sample.take(np.flatnonzero(labels == k)) for k in range(3)]
    fits = fit_jointly(parts, shared, matrix.scaling, intercept, precisions)
    assert_allclose([f.coefficients[:, 0] for f in fits], maps @ expected.params, 1e-9)
    assert_allclose([f.ssr[0] for f in fits], ssr)
    assert sum(f.df_resid for f in fits) == pytest.approx(expected.df_resid)
    assert all(f.estimable.all() for f in fits)
    for a, b in np.ndindex(3, 3):
        found = fits[a].shared_root @ fits[b].shared_root.T
        found += (a == b) * fits[a].own_root @ fits[a].own_root.T / precisions[a]
        wanted = maps[a] @ expected.normalized_cov_params @ maps[b].T
        assert_allclose(found, wanted, 1e-8, 1e-14)

    products = problem.fit_labels(labels[None]).products
    coef, fast = m_step(
        OLS(), products, np.zeros((1, 3)), matrix.shared, precisions[None]
    )
    equations = matrix.equations(coef[0, :, 0], coef[0, :, 1:])
    assert_allclose(equations[..., 0], maps @ expected.params, 1e-5, 1e-7)
    assert_allclose(problem.objective.in_user_units(fast[0]), ssr, 1e-6)


@each_case
def test_the_search_reaches_the_optimum_of_enumeration(shared, intercept):
    sample, costs = noise(11, seed=len(shared)), []
    root = np.sqrt(sample.w)[:, None]
    for others in itertools.product([0, 1], repeat=10):
        if 5 <= sum(others) <= 6:
            design, _ = interacted(sample.x, np.r_[0, others], shared, intercept)
            costs.append(np.linalg.lstsq(design * root, sample.y * root, None)[1][0])
    method = Method(OLS(), Geometry(intercept), 2, min_size=5, shared=shared)
    fit = method.fit(sample, Effort(), np.random.default_rng(0))
    assert fit.criterion == pytest.approx(min(costs))


def test_what_the_clusters_absorb_is_not_estimable():
    sample, labels = noise(40), np.arange(40) % 2
    sample.x[:, 1] = labels  # shared, and the same as the clusters' intercepts
    sample.x[labels == 1, 2] = 0  # shared, and known from the other cluster
    fit = Method(OLS(), Geometry(), 2, shared=(2, 3)).fit_partition(sample, labels)
    assert_array_equal(
        [c.estimable for c in fit.clusters], [[1, 1, 0, 1], [0, 1, 0, 1]]
    )
    assert sum(c.df_resid for c in fit.clusters) == pytest.approx(40 - 5)


@pytest.mark.parametrize("shared", [(1, 2, 3), (4,)])
def test_an_ill_conditioned_search_keeps_the_shared_columns_apart(shared):
    rng, truth = np.random.default_rng(0), np.arange(200) % 2
    year, other = rng.uniform(1990, 2020, 200), rng.normal(size=200)
    y = ((year - 2005) / 8) ** 3 + other + 3 * truth + 0.1 * rng.normal(size=200)
    sample = Sample(np.c_[year, year**2, year**3, other], y[:, None])
    fit = Method(OLS(), Geometry(), 2, shared=shared).fit(sample, Effort(), rng)
    assert misplaced(fit.labels) == 0
    assert fit.search.trace[-2] == pytest.approx(fit.criterion)
    assert fit.min_size == 4 - len(shared) + 3
