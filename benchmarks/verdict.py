"""How often the verdict and the chosen K are right, on data of known truth.

``python -m benchmarks.verdict [kinds] [fresh] [real] [--sets 100] [--only REGEX]``
"""

import argparse
import re
from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import KFold

import statsmodels_cw as cw

from . import fresh_kinds, kinds
from .common import RESPONSES, load, table

MODELS = [cw.clusterwise_ols, cw.clusterwise_pls, cw.regression_mixture]


def model_for(kind, seed, build=cw.clusterwise_ols):
    data = kind.draw(np.random.default_rng(seed))
    named = {"groups": "g", "time": "t"}
    return build("y ~ .", data, **{k: v for k, v in named.items() if v in data})


def outcome(kind, seed):
    """Return the verdict, and the K of each model.

    The models share one evidence, so only a "piecewise" verdict, where each
    cross-validates its own pieces, needs more than one fit.
    """
    res = model_for(kind, seed).fit(1, 0, seed=seed, disp=False)
    counts = [res.n_clusters] * len(MODELS)
    if res.verdict == "piecewise" and kind.n_clusters:
        counts[1:] = [
            model_for(kind, seed, build).fit(1, 0, seed=seed, disp=False).n_clusters
            for build in MODELS[1:]
        ]
    return res.verdict, counts


def error_rates(named_kinds, options):
    for name, kind in named_kinds.items():
        if not re.search(options.only, name):
            continue
        seeds = range(1000, 1000 + options.sets)
        found = Parallel(options.jobs)(delayed(outcome)(kind, seed) for seed in seeds)
        verdicts = Counter(verdict for verdict, _ in found)
        shares = [verdicts[v] / len(found) for v in ("single", "piecewise", "latent")]
        right = np.mean([np.equal(counts, kind.n_clusters) for _, counts in found], 0)
        yield [
            name,
            f"{kind.verdict}, {kind.n_clusters}" if kind.n_clusters else "a curve",
            *(f"{share:.0%}" for share in shares),
            *(f"{share:.0%}" if kind.n_clusters else "" for share in right),
        ]


def real_data(options):
    folds = KFold(5, shuffle=True, random_state=0)
    for name in RESPONSES:
        if not re.search(options.only, name):
            continue
        data, formula = load(name)
        splits = list(folds.split(data))
        res = cw.clusterwise_pls(formula, data).fit(disp=False)
        errors = []
        for count in (1, "auto"):
            squares = []
            for train, test in splits:
                part = cw.clusterwise_pls(formula, data.iloc[train], n_clusters=count)
                predicted = part.fit(disp=False).predict(data.iloc[test])
                squares += list((predicted - data[RESPONSES[name]].iloc[test]) ** 2)
            errors.append(f"{np.sqrt(np.mean(squares)):.4g}")
        yield [name, len(data), res.verdict, res.n_clusters, *errors]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["kinds", "fresh", "real"])
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--only", default="")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    header = [
        "Kind",
        "Truth",
        "single",
        "piecewise",
        "latent",
        "K right: OLS",
        "PLS",
        "Mixture",
    ]
    for part in options.parts:
        if part == "real":
            columns = ["Data", "Rows", "Verdict", "K", "RMSE, one cluster", "Defaults"]
            table("PLS on real data, 5-fold RMSE", columns, real_data(options))
        else:
            named = {"kinds": kinds, "fresh": fresh_kinds}[part].KINDS
            title = f"The verdict: {part}, {options.sets} data sets each"
            table(title, header, error_rates(named, options))
