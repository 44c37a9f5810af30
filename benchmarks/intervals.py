"""Coverage and width of a hard partition's default 95% intervals.

``python -m benchmarks.intervals [--sets 100] [--only TEXT] [--seed 0]``
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

import statsmodels_cw as cw

N_NEW = 400


@dataclass(frozen=True)
class Truth:
    """Simulated rows, of which the last `N_NEW` are kept for prediction."""

    x: np.ndarray  # the constant first
    labels: np.ndarray
    params: np.ndarray  # (K, 1 + p)
    errors: np.ndarray
    by_row: dict[str, np.ndarray] = field(default_factory=dict)  # groups or time

    @property
    def y(self):
        """The response."""
        return np.sum(self.x * self.params[self.labels], axis=1) + self.errors


NOISE = {
    "normal": lambda rng, n: rng.normal(size=n),
    "t3": lambda rng, n: rng.standard_t(3, n) / np.sqrt(3),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
    "uniform": lambda rng, n: rng.uniform(-1, 1, n) * np.sqrt(3),
}


def planes(rng, n, params, noise="normal", shares=None, apart=0.0, sd=1.0):
    """Return independent rows; the clusters may lie `apart` in the first predictor."""
    params, n = np.array(params, float), n + N_NEW
    labels = rng.choice(len(params), n, p=shares)
    x = np.column_stack([np.ones(n), rng.normal(size=(n, params.shape[1] - 1))])
    x[:, 1] += apart * labels
    sd = np.broadcast_to(sd, len(params))[labels]
    return Truth(x, labels, params, sd * NOISE[noise](rng, n))


def with_dummy(rng, n, gap=6.0):
    """Return parallel lines of equal shares, and a dummy of effect 3."""
    truth = planes(rng, n, [[0, 1, 3], [gap, 1, 3]])
    truth.x[:, 2] = truth.x[:, 2] > 0
    return truth


def repeated(rng, n, params, times=2):
    """Return training rows that are each present several times."""
    truth = planes(rng, n, params)
    rows = np.r_[np.arange(n).repeat(times), n + np.arange(N_NEW)]
    return Truth(truth.x[rows], truth.labels[rows], truth.params, truth.errors[rows])


def panel(rng, count, params, size=10):
    """Return groups of unequal size, with levels of their own in x and in the error."""
    sizes = rng.integers(size // 2, 3 * size // 2 + 1, count)
    groups = np.r_[np.arange(count).repeat(sizes), count + np.arange(N_NEW)]
    rows, whole = planes(rng, sizes.sum(), params), planes(rng, count, params)
    x = (rows.x + whole.x[groups]) / 2
    errors = (rows.errors + whole.errors[groups]) / np.sqrt(2)
    return Truth(x, groups % len(params), rows.params, errors, {"groups": groups})


def series(rng, n, params, rho=0.9):
    """Return a series whose predictors and errors are AR(1)."""
    truth = planes(rng, n, params)
    for values in (truth.x[:, 1:], truth.errors):
        values[1:] *= np.sqrt(1 - rho**2)
        values[:] = lfilter([1], [1, -rho], values, axis=0)
    return replace(truth, by_row={"time": np.arange(len(truth.x))})


ONE, FAR = [[0, 1, 0]], [[0, 1, 0], [12, -1, 1]]
CASES: dict[str, Callable] = {
    **{
        f"overlap: slopes {a} and {b}, {n:,} rows": partial(
            planes, n=n, params=[[0, a], [0, b]]
        )
        for a, b in [(0.5, 1.5), (-1, 1), (-3, 3)]
        for n in (100, 500, 2_000, 20_000)
    },
    **{
        f"overlap: parallel, gap {gap}, {n:,} rows": partial(
            planes, n=n, params=[[0, 1, 0], [gap, 1, 0]], shares=[0.7, 0.3]
        )
        for gap in (2, 4)
        for n in (100, 2_000)
    },
    "overlap: three planes, 600 rows": partial(
        planes, n=600, params=[[0, 2, 0], [1, -1, 1], [3, 0, -1]], sd=[0.5, 1, 1]
    ),
    "overlap: partly apart in X, 1,000 rows": partial(
        planes, n=1_000, params=[[0, 1], [2, -1]], apart=2
    ),
    **{
        f"separate: {noise} errors, 200 rows": partial(
            planes, n=200, params=FAR, noise=noise
        )
        for noise in NOISE
    },
    "separate: apart in X, 200 rows": partial(
        planes, n=200, params=[[0, 1, 2], [0, 1, -2]], apart=6, sd=0.4
    ),
    "separate: a dummy, 400 rows": partial(with_dummy, n=400),
    "dependent: each row twice, K = 1": partial(repeated, n=100, params=ONE),
    "dependent: each row twice, K = 2": partial(repeated, n=150, params=FAR),
    "dependent: 6 groups, K = 1": partial(panel, count=6, params=ONE),
    "dependent: 40 groups, K = 1": partial(panel, count=40, params=ONE),
    "dependent: 16 groups, K = 2": partial(panel, count=16, params=FAR),
    "dependent: 60 groups that overlap, K = 2": partial(
        panel, count=60, params=[[0, 0, 0], [0, 2, 0]]
    ),
    "dependent: AR(0.9), 100 periods, K = 1": partial(series, n=100, params=ONE),
    "dependent: AR(0.9), 500 periods, K = 1": partial(series, n=500, params=ONE),
    "dependent: AR(0.9), 300 periods, K = 2": partial(series, n=300, params=FAR),
    # Written once the method was settled.
    "fresh: unequal spreads, 300 rows": partial(
        planes, n=300, params=[[0, 1, 0], [2, 0, 1]], sd=[0.4, 1.5]
    ),
    "fresh: a 10% cluster, 800 rows": partial(
        planes, n=800, params=[[0, 1, 1], [1, -1.5, 1]], shares=[0.9, 0.1]
    ),
    "fresh: eight predictors, 400 rows": partial(
        planes, n=400, params=[[0, *[0.5] * 8], [1, *[-0.5, 0.5] * 4]]
    ),
    "fresh: four lines, 1,200 rows": partial(
        planes, n=1_200, params=[[0, 2], [0, -2], [4, 0], [-4, 0]], sd=0.7
    ),
    "fresh: t3 errors that overlap, 1,000 rows": partial(
        planes, n=1_000, params=[[0, 1.5], [1, -1]], noise="t3"
    ),
    "fresh: skewed errors that overlap, 1,000 rows": partial(
        planes, n=1_000, params=[[0, 1.5], [1, -1]], noise="skewed"
    ),
}
MODELS = {"OLS": cw.ClusterwiseOLS, "PLS": cw.ClusterwisePLS}


def run(truth, model, predict=True):
    """Return the intercepts and slopes covered, the width, and the new rows covered."""
    train, count = slice(-N_NEW), len(truth.params)
    y, x = truth.y[train], truth.x[train]
    by_row = {name: values[train] for name, values in truth.by_row.items()}
    res = model(y, x, n_clusters=count, **by_row).fit(disp=False)
    gaps = (res.params.T[:, None] - truth.params) @ x.T
    order = linear_sum_assignment(np.sum(gaps**2, axis=2))[1]
    lower, upper = res.conf_int().T.reshape(2, count, -1)
    covered = (lower <= truth.params[order]) & (truth.params[order] <= upper)
    known = cw.ClusterwiseOLS(y, x).fit_partition(
        truth.labels[train], cov_type="nonrobust"
    )
    width = np.mean(upper - lower) / np.diff(known.conf_int()).mean()
    inside = np.nan
    if predict:
        bounds, new = (
            res.get_prediction(truth.x[-N_NEW:]).conf_int(True),
            truth.y[-N_NEW:],
        )
        inside = np.mean((bounds[:, 0] <= new) & (new <= bounds[:, 1]))
    return covered[:, 0].mean(), covered[:, 1:].mean(), width, inside


def measure(case, model, sets, seed=0, predicted=0):
    """Return `run`'s figures over data sets, the first few of them with prediction."""
    rngs = np.random.default_rng(seed).spawn(sets)
    runs = np.array([run(case(r), model, i < predicted) for i, r in enumerate(rngs)])
    inside = runs[:predicted, 3].mean() if predicted else np.nan
    return *runs[:, :2].mean(axis=0), np.median(runs[:, 2]), inside


def main():
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--predicted", type=int, default=30, help="sets with new rows")
    parser.add_argument("--only", default="", help="cases whose name has this text")
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Truth | Model | Intercepts | Slopes | Width | New rows | CPU s |")
    print("|---" * 7 + "|")
    for name in (name for name in CASES if options.only in name):
        for model in options.models:
            start = time.process_time()
            settings = options.sets, options.seed, min(options.predicted, options.sets)
            intercepts, slopes, width, inside = measure(
                CASES[name], MODELS[model], *settings
            )
            seconds = (time.process_time() - start) / options.sets
            cells = f"{intercepts:.0%} | {slopes:.0%} | {width:.2f} | {inside:.1%}"
            print(f"| {name} | {model} | {cells} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
