"""The penalised mixture beside OLS, the default model and Cubist, and its cost.

It needs PyPI's `cubist`. Name data sets on the command line to run only those.
"""

import sys

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import statsmodels_cw as cw

from .common import DATA, load_arrays, one_thread, table, timed

# The method's constants were set on the first five of these.
REAL = ["auto_mpg", "boston", "concrete", "airfoil", "wine_red", "abalone"]
REAL += ["power_plant", "cps1985", "tecator"]
OTHER_RESPONSES = {"airfoil": "sound", "wine_red": "quality"}


def plane(n, p, slope=1.0, predictors="normal", seed=0):
    """Return rows of one linear regression."""
    rng = np.random.default_rng(seed)
    x = {
        "normal": rng.normal(size=(n, p)),
        "dummies": 1.0 * (rng.uniform(size=(n, p)) < np.geomspace(0.02, 0.5, p)),
        "outlying": rng.standard_t(1.5, (n, p)),
    }[predictors]
    return x, x @ rng.normal(0, slope, p) + rng.normal(size=n)


SIMULATED = {
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True),
    "friedman1": lambda: datasets.make_friedman1(1_000, noise=1.0, random_state=0),
    "friedman2": lambda: datasets.make_friedman2(500, noise=125.0, random_state=0),
    "friedman3": lambda: datasets.make_friedman3(500, noise=0.1, random_state=0),
}
LINEAR = {
    "linear": lambda: plane(500, 8),
    "noise": lambda: plane(300, 8, slope=0),
    "40_rows": lambda: plane(40, 4),
    "dummies": lambda: plane(400, 20, predictors="dummies"),
    "outlying": lambda: plane(400, 5, predictors="outlying"),
}


def load(name):
    if name in OTHER_RESPONSES:
        data = pd.read_csv(DATA / f"{name}.csv")
        y = data.pop(OTHER_RESPONSES[name])
        return data.to_numpy(float), y.to_numpy(float)
    return load_arrays(name)[::-1] if name in REAL else (SIMULATED | LINEAR)[name]()


def frame(x):
    return pd.DataFrame(x).add_prefix("x")


def experts(x, y):
    data = frame(x).assign(y=y)
    return cw.regression_mixture("y ~ .", data, concomitant="~ .", alpha="auto").fit()


def cubist(x, y):
    from cubist import Cubist

    return Cubist(n_rules=8, random_state=0).fit(frame(x), y)


MODELS = {
    "OLS": lambda x, y: LinearRegression().fit(frame(x), y),
    "Default PLS": lambda x, y: cw.ClusterwisePLS(y, frame(x)).fit(disp=False),
    "Cubist, 8 rules": cubist,
    "Experts": experts,
}


def five_fold_rmse(fit, x, y):
    errors = np.empty(len(y))
    for train, test in KFold(5, shuffle=True, random_state=0).split(x):
        errors[test] = fit(x[train], y[train]).predict(frame(x[test])) - y[test]
    return np.sqrt(np.mean(errors**2))


def accuracy(names):
    found = []
    for name in names:
        found.append([five_fold_rmse(fit, *load(name)) for fit in MODELS.values()])
        yield name, *(f"{value:.4g}" for value in found[-1])
    means = np.exp(np.log(found).mean(axis=0))
    yield "Experts against each", *(f"{means[-1] / mean - 1:+.1%}" for mean in means)


def cost(n):
    x, y = datasets.make_friedman1(n, noise=1.0, random_state=0)
    res, fitting = timed(lambda: experts(x, y))
    _, summarising = timed(res.summary)
    return f"{n:,}", res.n_clusters, f"{fitting:.1f}", f"{summarising:.1f}"


if __name__ == "__main__":
    with one_thread():
        for names in [sys.argv[1:]] if sys.argv[1:] else [[*REAL, *SIMULATED], LINEAR]:
            title = "Five-fold RMSE; the last row compares geometric means"
            table(title, ["Data", *MODELS], accuracy(names))
        header = ["Rows", "Equations", "Fit (s)", "Summary (s)"]
        table("CPU time, 10 predictors", header, map(cost, [1_000, 10_000, 100_000]))
