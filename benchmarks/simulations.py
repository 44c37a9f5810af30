"""Data with a known truth, and what the default numbers make of it.

The tests run a few seeds of each; `benchmarks.trust` runs many.
"""

from typing import NamedTuple

import numpy as np

import statsmodels_cw as cw

NEW_ROWS = 200
ERRORS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy-tailed": lambda rng, n: rng.standard_t(3, n),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
}
ONE_REGRESSION = ("normal", "heavy-tailed", "skewed")
SEVERAL = ("separated", "crossing", "paper 1", "paper 2")


class Truth(NamedTuple):
    y: np.ndarray
    x: np.ndarray  # a constant first
    labels: np.ndarray
    slopes: np.ndarray  # clusters by predictors
    new_y: np.ndarray
    new_x: np.ndarray


def draw(scenario, seed, n=200):
    """Return training rows and new ones. But for the paper's, x3 has no effect."""
    if scenario.startswith("paper"):
        frames = [
            cw.datasets.simulate(int(scenario[-1]), seed=s)
            for s in (seed, seed + 10**6)
        ]
        (y, x), (new_y, new_x) = (
            (f["y"].to_numpy(), f.assign(y=1.0).to_numpy()) for f in frames
        )
        slopes = np.outer([1, -1], np.ones(x.shape[1] - 1))
        return Truth(y, x, np.arange(len(y)) % 2, slopes, new_y, new_x)
    rng, size = np.random.default_rng(seed), n + NEW_ROWS
    x, labels = rng.normal(size=(size, 3)), rng.integers(2, size=size)
    if scenario == "separated":
        x[:, 0] += 6 * labels
        slopes, y = np.array([[1, 2, 0], [-1, 0.5, 0]]), 25.0 * labels
        y += rng.normal(size=size)
    elif scenario == "crossing":
        slopes, y = np.array([[2, 1, 0], [-2, 1, 0]]), 0.5 * rng.normal(size=size)
    else:
        slopes, y = np.array([[1, 0.5, 0]]), ERRORS[scenario](rng, size)
        labels[:] = 0
    y += np.sum(x * slopes[labels], axis=1)
    x = np.column_stack([np.ones(size), x])
    return Truth(y[:n], x[:n], labels[:n], slopes, y[n:], x[n:])


def model_for(truth, local, scenario, **options):
    if local == "OLS":
        return cw.ClusterwiseOLS(truth.y, truth.x, **options)
    if scenario.startswith("paper"):
        options["n_components"] = 1  # as in the paper
    return cw.ClusterwisePLS(truth.y, truth.x, **options)


def locals_for(scenario):
    """Least squares cannot fit two clusters to the paper's second case."""
    return ("PLS",) if scenario == "paper 2" else ("OLS", "PLS")


CASES = [
    (scenario, local)
    for scenario in ONE_REGRESSION + SEVERAL
    for local in locals_for(scenario)
]


def inference(scenario, local, seed, n_clusters=2, intervals=True):
    """Fit `n_clusters` whatever the truth, and score the default inference."""
    truth = draw(scenario, seed)
    model = model_for(truth, local, scenario, n_clusters=n_clusters)
    res = model.fit(seed=seed, disp=False)
    match = [
        np.bincount(truth.labels[res.labels == k]).argmax() for k in range(n_clusters)
    ]
    slopes = truth.slopes[match]
    bounds = res.conf_int().reshape(n_clusters, -1, 2)[:, 1:]
    known = ~np.isnan(bounds[..., 0])
    covered = (bounds[..., 0] <= slopes) & (slopes <= bounds[..., 1])
    scores = {"coverage": covered[known].mean()}
    if not slopes.all():
        scores["size"] = np.mean(res.pvalues[1:].T[slopes == 0] < 0.05)
    if scenario == "separated":
        textbook = cw.ClusterwiseOLS(truth.y, truth.x).fit_partition(truth.labels)
        exact = textbook.conf_int().reshape(2, -1, 2)[:, 1:]
        scores["width"] = np.diff(bounds).mean() / np.diff(exact).mean()
    if intervals:
        frame = res.get_prediction(truth.new_x).summary_frame()
        inside = (frame.obs_ci_lower <= truth.new_y) & (
            truth.new_y <= frame.obs_ci_upper
        )
        scores["prediction"] = inside.mean()
    return scores
