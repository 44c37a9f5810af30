import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from statsmodels_cw.datasets import load_cigarettes, simulate


def test_cigarettes_give_the_courses_fit():
    data = load_cigarettes()
    assert (data.index.name, data.index[0]) == ("brand", "Alpine")
    results = smf.ols("CO ~ TAR + NICOTINE + WEIGHT", data).fit()
    assert results.rsquared == pytest.approx(0.93497531, abs=1e-8)


@pytest.mark.parametrize("errors", ["normal", "uniform"])
@pytest.mark.parametrize(
    ("case", "n", "p", "centres", "rho"),
    [(1, 100, 7, (0, 8), 0.9), (2, 50, 30, (1.5, 10), 0.7)],
)
def test_simulation_has_the_stated_law(errors, case, n, p, centres, rho):
    draws = [simulate(case, errors, seed) for seed in range(100)]
    assert list(draws[0]) == ["y", *(f"x{j}" for j in range(1, p + 1))]
    assert len(draws[0]) == n
    assert draws[0].iloc[:, -1].equals(draws[0].iloc[:, -2]) == (case == 1)
    rows = np.concatenate(draws)
    for z in (0, 1):
        y, x = rows[z::2, 0], rows[z::2, 1:]
        assert_allclose(x.mean(axis=0), centres[z], atol=0.08)
        assert_allclose(np.cov(x[:, :2].T), [[1, rho], [rho, 1]], atol=0.1)
        noise = y - (1 - 2 * z) * x.sum(axis=1)
        assert noise.std() == pytest.approx(0.6, abs=0.03)
        assert (np.abs(noise).max() <= 0.6 * 3**0.5) == (errors == "uniform")


def test_simulation_repeats_and_checks_its_arguments():
    assert simulate(seed=3).equals(simulate(seed=3))
    with pytest.raises(ValueError, match="1 or 2"):
        simulate(3)
    with pytest.raises(ValueError, match="'normal' or 'uniform'"):
        simulate(errors="cauchy")
