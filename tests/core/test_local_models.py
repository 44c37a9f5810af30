"""Local models written outside the package plug into the search and the fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls

import statsmodels_cw as cw
from statsmodels_cw.engine.dummy_statistics import DummyStatistics
from statsmodels_cw.engine.method import Method
from statsmodels_cw.engine.sample import Sample
from statsmodels_cw.engine.scaling import Geometry
from statsmodels_cw.engine.sufficient_statistics import DirectStatistics
from statsmodels_cw.local import OLS, LocalModel
from tests.data import misplaced

DIFFERENCES = np.diff(np.eye(4), axis=0)


class UnrotatedOLS(OLS):
    rotation_invariant = False


class SmoothSlopes(LocalModel):
    """Penalises the differences between neighbouring slopes."""

    name = "Smooth"

    def smoother(self, products, tuning):
        return np.linalg.inv(products.xx() + 5 * DIFFERENCES.T @ DIFFERENCES)

    def solve(self, products, tuning):
        return self.smoother(products, tuning) @ products.xy


class NonNegative(LocalModel):
    name = "Non-negative"

    def solve(self, products, tuning):
        roots = np.linalg.cholesky(products.xx() + 1e-9 * np.eye(4))
        targets = np.linalg.solve(roots, products.xy)[..., 0]
        fits = [nnls(r.T, t)[0] for r, t in zip(roots, targets, strict=True)]
        return np.array(fits)[..., None]

    def smoother(self, products, tuning):
        return OLS().smoother(products, tuning)


def model_of(local, y, x, **options):
    class Model(cw.ClusterwiseOLS):
        def _local_method(self):
            return Method(local, Geometry(scale=False))

    return Model(y, np.c_[np.ones(len(y)), x], **options)


@pytest.mark.parametrize(
    ("local", "slopes"),
    [
        (UnrotatedOLS(), lambda x, y: np.linalg.lstsq(x, y, None)[0]),
        (
            SmoothSlopes(),
            lambda x, y: np.linalg.solve(
                x.T @ x + 5 * DIFFERENCES.T @ DIFFERENCES, x.T @ y
            ),
        ),
        (NonNegative(), lambda x, y: nnls(x, y)[0]),
    ],
    ids=["unrotated", "smooth", "non-negative"],
)
def test_a_users_local_model_gives_its_own_slopes(local, slopes):
    rng, truth = np.random.default_rng(0), np.arange(120) % 2
    x = rng.normal(size=(120, 4)) @ (np.eye(4) + 0.5)
    planes = np.array([[2, 1, -0.2, 0], [0, 0.5, 1, 2]])
    y = np.sum(x * planes[truth], axis=1) + 25 * truth + 0.3 * rng.normal(size=120)
    res = model_of(local, y, x, n_clusters=2).fit(n_starts=8, refine=1)
    assert misplaced(res.labels) == 0
    for k in range(2):
        own_x, own_y = x[res.labels == k], y[res.labels == k]
        expected = slopes(own_x - own_x.mean(axis=0), own_y - own_y.mean())
        assert_allclose(res.params[1:, k], expected, atol=1e-8)
    # The search's own criterion is that of the reported fit.
    assert res.search.trace[-2] == pytest.approx(res.ssr)
    assert np.isfinite(res.bse).all()


def test_unrotated_least_squares_has_the_textbook_errors():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(30, 4)) @ (np.eye(4) + 2), rng.normal(size=30)
    fits = [model_of(m, y, x, n_clusters=1).fit() for m in (OLS(), UnrotatedOLS())]
    assert_allclose(fits[1].bse, fits[0].bse)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_factors_sparse_sums_equal_the_dense_ones(intercept):
    rng = np.random.default_rng(0)
    dummies = np.eye(31)[rng.integers(31, size=900), 1:]
    x = np.c_[rng.normal(size=(900, 2)), dummies]
    sample = Sample(x, rng.normal(size=(900, 2)), rng.uniform(1, 2, 900))
    problem = Method(OLS(), Geometry(intercept), 2).problem(sample, double=True)
    assert isinstance(problem.statistics, DummyStatistics)
    shares, y = rng.random((3, 2, 900)), rng.normal(size=(3, 900, 2))
    slots, vectors = rng.integers(6, size=(900, 2)), rng.normal(size=(6, 32))
    found = []
    for kind in (problem.statistics, DirectStatistics(problem.matrix, problem.weights)):
        sums = kind.of_weights(shares, y) + kind.of_weights(shares)
        sums += kind.of_rows(slots, np.arange(900), shares[0].T, 6, y[0])
        products = kind.products(sums)
        parts = products.xx(), products.times(vectors), products.squares(), products.xy
        found.append([*parts, products.solve(products.noise + 0.5)])
    for sparse, dense in zip(*found, strict=True):
        assert_allclose(sparse, dense, atol=1e-7)
