"""Quick seeded versions of the simulations in `benchmarks.panel`."""

import numpy as np
import pytest

import statsmodels_cw as cw
from benchmarks.panel import PATHS, covers, simulated_model
from benchmarks.panel_data import Panel


@pytest.mark.parametrize("options", [{}, PATHS], ids=["slopes", "paths"])
def test_dependent_errors_are_not_clusters(options):
    panel = Panel(n_entities=30, n_periods=7, persistence=0.9, spread=0.5, shocks=1)
    models = [simulated_model(panel, seed, **options) for seed in range(8)]
    pvalues = [cw.homogeneity_test(model, 39).pvalue for model in models]
    assert np.sum(np.array(pvalues) <= 0.05) <= 1 and np.median(pvalues) > 0.3


@pytest.mark.parametrize(
    ("panel", "options", "verdict", "count"),
    [
        (Panel((0, 2, 4, 6), persistence=0.5, n_periods=15), {}, "latent", 4),
        (Panel((1, 1, 1), paths=2), PATHS, "latent", 3),
        (Panel(curve=0.5), {"n_clusters": 1}, "piecewise", 1),
    ],
)
def test_clear_clusters_are_found_and_a_curve_is_not_latent(
    panel, options, verdict, count
):
    res = simulated_model(panel, 0, **options).fit()
    assert (res.verdict, res.n_clusters) == (verdict, count)


def test_intervals_cover_under_serial_correlation():
    panel = Panel((0, 2), n_periods=7, persistence=0.9)
    assert np.mean([covers(panel, seed) for seed in range(15)]) >= 0.88


def test_intervals_allow_for_the_bias_of_overlap():
    panel = Panel((0.7, 1.3), 1_000, 5)
    res = simulated_model(panel, 0, n_clusters=2).fit()
    slopes = np.sort(res.params.loc["x"])
    assert slopes[1] - slopes[0] > 0.75  # the partition pushes them apart
    assert covers(panel, 0)[:, 0].all()
    assert "overlap" in res.clusters[0].cov_kwds["description"]
