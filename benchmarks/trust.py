"""Do the default numbers mean what they say? Error rates on data of known truth."""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import statsmodels_cw as cw

from . import simulations as sim
from .common import RESPONSES, load, table

RUNS = 100


def over_seeds(function, *settings):
    jobs = (delayed(function)(*settings, seed) for seed in range(1000, 1000 + RUNS))
    return Parallel(n_jobs=-1)(jobs)


def inference():
    for scenario, local in sim.CASES:
        means = pd.DataFrame(over_seeds(sim.inference, scenario, local)).mean()
        shares = (means.get(name) for name in ("size", "coverage", "prediction"))
        yield [
            scenario,
            local,
            *("" if share is None else f"{share:.1%}" for share in shares),
            f"{means['width']:.2f}" if "width" in means else "",
        ]


def choice():
    for scenario, local in sim.CASES + [(scenario, "OLS") for scenario in sim.AWKWARD]:
        truth = 2 if scenario in sim.SEVERAL else 1
        chosen = np.array(over_seeds(sim.chosen_k, scenario, local))
        pvalues = np.array(over_seeds(sim.homogeneity_p, scenario, local))
        right, rejected = np.mean(chosen == truth), np.mean(pvalues <= 0.05)
        yield [scenario, local, truth, f"{right:.0%}", f"{rejected:.0%}"]


def real_data():
    for name in RESPONSES:
        data, formula = load(name)
        row = [name, len(data)]
        for build in (cw.clusterwise_ols, cw.clusterwise_pls):
            if build is cw.clusterwise_ols and data.shape[1] > 0.7 * len(data):
                row += ["", ""]
                continue
            one, auto = (
                cw.cross_validate(
                    build(formula, data, n_clusters=count), n_jobs=-1, disp=False
                ).rmse
                for count in (1, "auto")
            )
            row += [build(formula, data).fit(disp=False).n_clusters]
            row += [f"{auto / one - 1:+.1%}"]
        yield row


TABLES = {
    "inference": (
        f"Two clusters fitted, {RUNS} data sets each",
        "Truth|Model|Zero slope rejected|Slope covered|New row covered|Width",
        inference,
    ),
    "choice": (
        f"The number of clusters, {RUNS} data sets each",
        "Truth|Model|True K|auto is right|Homogeneity rejected",
        choice,
    ),
    "real": (
        "All defaults against one cluster: change in 10-fold RMSE",
        "Data|Rows|OLS: K|RMSE|PLS: K|RMSE",
        real_data,
    ),
}

if __name__ == "__main__":
    for key in sys.argv[1:] or TABLES:
        title, header, rows = TABLES[key]
        table(title, header.split("|"), rows())
