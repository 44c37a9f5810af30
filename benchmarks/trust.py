"""Do the default numbers mean what they say? Error rates on data of known truth."""

import pandas as pd
from joblib import Parallel, delayed

from . import simulations as sim
from .common import table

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


if __name__ == "__main__":
    header = "Truth|Model|Zero slope rejected|Slope covered|New row covered|Width"
    table(f"Two clusters fitted, {RUNS} data sets each", header.split("|"), inference())
