"""The search beside its peers, on real data. Our times include the formula."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.datasets import star98

import statsmodels_cw as cw

from . import common
from .common import one_thread, table, timed
from .peers import flexmix, sklearn_loop

KNOWN = Path(__file__).parents[1] / "tests" / "reference" / "best-known.json"
CASES = [(c["data"], c["K"], c["best"]) for c in json.loads(KNOWN.read_text())["cases"]]
CASES += [("boston", 5, 344.0), ("cps1985", 3, np.nan), ("abalone", 2, np.nan)]
CASES += [("star98", 4, 550.5)]
PLS_CASES = [("boston", 3), ("concrete", 3), ("abalone", 3), ("power_plant", 2)]
SEEDS = range(5)
# (n_starts, refine), cheapest first.
EFFORTS = [(3, 0), (8, 0), (4, 1), (8, 2), (20, 4), (20, 8), (20, None)]


def load(name):
    """Return a data set and its formula; star98 comes with statsmodels."""
    if name != "star98":
        return common.load(name)
    schools = star98.load_pandas()
    above = 100 * schools.endog.NABOVE / schools.endog.sum(axis=1)
    return schools.exog.assign(above=above), "above ~ ."


def load_arrays(name):
    data, formula = load(name)
    y = data.pop(formula.split()[0]).to_numpy(float)
    return y, pd.get_dummies(data, drop_first=True).to_numpy(float)


def ours(name, n_clusters, n_components=None):
    """Return a function that builds and fits from a formula, and times that."""
    data, formula = load(name)
    build = cw.clusterwise_ols
    if n_components:
        build = partial(cw.clusterwise_pls, n_components=n_components)

    def run(**effort):
        def fit(seed):
            model = build(formula, data, n_clusters=n_clusters)
            return model.fit(seed=seed, disp=False, **effort).ssr

        return np.array([timed(partial(fit, seed)) for seed in SEEDS]).T

    return run


def time_to_reach(run, target):
    """Return the least effort whose median criterion is as low, and its median time."""
    for n_starts, refine in EFFORTS:
        criteria, seconds = run(n_starts=n_starts, refine=refine)
        if np.median(criteria) <= target * (1 + 1e-6):
            return f"{n_starts}, {refine}", np.median(seconds)
    return "not reached", np.nan


def compare(run, target, seconds):
    effort, sooner = time_to_reach(run, target)
    criteria, default = run()
    return criteria, [
        f"{np.median(criteria) / target - 1:+.1%}",
        f"{np.median(default) / seconds:.2f}",
        f"{seconds / sooner:.0f}x ({effort})",
    ]


def ols_rows(with_r):
    excess = []
    for name, n_clusters, best in CASES:
        y, x = load_arrays(name)
        target, seconds = timed(partial(sklearn_loop, y, x, n_clusters))
        mixed, r_seconds = flexmix(y, x, n_clusters) if with_r else (np.nan, np.nan)
        run = ours(name, n_clusters)
        plain = np.median(run(n_starts=20, refine=0)[1])
        criteria, figures = compare(run, target, seconds)
        excess.append(criteria / best - 1)
        yield [
            f"{name}, {n_clusters}",
            len(y),
            f"{target:.5g}, {seconds:.2f} s",
            f"{mixed:.5g}, {r_seconds:.1f} s",
            f"{np.fmin(seconds, r_seconds) / plain:.0f}x",
            *figures,
            f"{np.median(excess[-1]):+.1%}, {excess[-1].max():+.1%}".replace(
                "+nan%", "-"
            ),
        ]
    listed = np.concatenate(excess[:7])
    yield ["first seven", *[""] * 7, f"{np.median(listed):+.1%}, {listed.max():+.1%}"]


def pls_rows():
    for name, n_clusters in PLS_CASES:
        for n_components in (1, 2, 3):
            y, x = load_arrays(name)
            target, seconds = timed(
                partial(sklearn_loop, y, x, n_clusters, n_components)
            )
            run = ours(name, n_clusters, n_components)
            plain = np.median(run(n_starts=20, refine=0)[1])
            yield [
                f"{name}, {n_clusters}",
                n_components,
                f"{target:.5g}, {seconds:.2f} s",
                f"{seconds / plain:.0f}x",
                *compare(run, target, seconds)[1],
            ]


if __name__ == "__main__":
    shared = ["20 starts: faster", "Default: criterion", "Default: time ratio"]
    shared += ["Sooner to the loop's criterion (starts, rounds)"]
    with one_thread():
        header = [
            "Data, K",
            "Rows",
            "Loop",
            "flexmix",
            *shared,
            "Over best known: median, worst",
        ]
        table("Least squares", header, ols_rows("--without-r" not in sys.argv))
        table("PLS", ["Data, K", "Components", "Loop", *shared], pls_rows())
