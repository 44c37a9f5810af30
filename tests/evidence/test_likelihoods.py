"""The rivals' likelihoods, against SciPy, statsmodels and brute force."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import approx_fprime

from statsmodels_cw.evidence.flexible import TAILS, Parameters
from statsmodels_cw.evidence.mixed_model import GroupProducts, fit_mixed
from statsmodels_cw.evidence.stepwise import normal_law, normal_mixture

VALUES = np.random.default_rng(0).standard_t(4, 400)


@pytest.mark.parametrize(
    ("shape", "law"),
    [
        ([0, np.log(2), 1e-6], stats.norm(0, 0.5**0.5)),
        ([0, np.log(2), 1 / 2.5], stats.t(5, 0, 0.5**0.5)),
        ([0, 0, 1e-6], stats.laplace()),
    ],
)
def test_the_special_cases(shape, law):
    model = normal_law(VALUES).with_parameters(
        coef=np.zeros(1), log_scale=np.zeros(1), shape=np.array(shape)
    )
    assert_allclose(model.terms.loglik, law.logpdf(VALUES), rtol=1e-4, atol=1e-5)


def test_a_skewed_density_integrates_to_one():
    grid = np.linspace(-60, 200, 100_001)
    model = normal_law(grid).with_parameters(
        coef=np.zeros(1), log_scale=np.zeros(1), shape=np.array([0.8, 0.4, 0.3])
    )
    total = np.exp(model.terms.loglik).sum() * (grid[1] - grid[0])
    assert total == pytest.approx(1, abs=1e-4)


def test_the_fit_reaches_scipys_t():
    model = replace(normal_law(VALUES), free_shape=(TAILS,)).fit()
    best = stats.t.logpdf(VALUES, *stats.t.fit(VALUES)).sum()
    assert model.terms.loglik.sum() == pytest.approx(best, abs=0.02)


def test_the_gradient():
    rng = np.random.default_rng(1)
    x, posterior = rng.normal(size=(400, 3)), rng.dirichlet([1, 1], 400).T
    prior = np.log([[0.4], [0.6]])
    model = normal_mixture(VALUES, x[:, :2], x[:, 2:], np.ones(400), posterior, prior)
    model = replace(model, scale_terms=x[:, :1]).with_parameters(
        scale_coef=np.array([0.1]), shape=np.array([0.3, 0.5, 0.2])
    )
    ends = np.cumsum([len(part) for part in model.parameters])[:-1]

    def loglik(values):
        at = Parameters(*np.split(values, ends))
        return replace(model, parameters=at).terms.loglik.sum()

    numerical = approx_fprime(np.concatenate(model.parameters), loglik, 1e-7)
    assert_allclose(np.concatenate(model.terms.gradient), numerical, atol=1e-3)


def test_one_cluster_of_groups_is_statsmodels_mixed_model():
    rng = np.random.default_rng(2)
    groups, x = np.arange(240) // 6, sm.add_constant(rng.normal(size=240))
    y = x[:, 1] + 2 * rng.normal(size=40)[groups] + rng.normal(size=240)
    z = np.c_[x, y].reshape(40, 6, 3)
    normal = np.array([1e7])
    products = GroupProducts(
        z.swapaxes(1, 2) @ z, np.full(40, 6), np.zeros(40), 1, normal
    )
    fit = fit_mixed(products, 0, np.ones((1, 1, 40)), np.ones((1, 1)))
    expected = sm.MixedLM(y, x, groups).fit(reml=False)
    assert fit.loglik.sum() == pytest.approx(expected.llf, abs=0.02)
