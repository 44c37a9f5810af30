"""RegressionMixture beside R's flexmix, its scaling, and its error rates."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import statsmodels_cw as cw

from .common import load, one_thread, table, timed

STARTS = 20
FLEXMIX = """
suppressMessages(library(flexmix))
args <- commandArgs(TRUE)
data <- read.csv(args[1])
set.seed(1)
invisible(flexmix(y ~ ., data, k = 1))  # so that loading methods is not timed
time <- system.time(fit <- stepFlexmix(
  y ~ ., data = data, k = as.integer(args[2]), nrep = as.integer(args[3]),
  verbose = FALSE))
cat(time[["user.self"]] + time[["sys.self"]], fit@logLik, fit@k)
"""


def planes(n, p, count, seed=0):
    rng = np.random.default_rng(seed)
    x, k = rng.normal(size=(n, p)), rng.integers(count, size=n)
    coef = rng.normal(size=(count, 1 + p))[k]
    y = coef[:, 0] + np.sum(x * coef[:, 1:], axis=1) + rng.normal(0, 0.5, n)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def real(name):
    data, formula = load(name)
    data = data.rename(columns={formula.split()[0]: "y"}).dropna()
    return data.assign(square=data.x**2) if name == "npreg" else data


def flexmix(data, count):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        data.to_csv(path, index=False)
        command = ["Rscript", "-e", FLEXMIX, path, str(count), str(STARTS)]
        output = subprocess.run(command, capture_output=True, text=True, check=True)
    return map(float, output.stdout.split())


def fit(data, count):
    model = cw.regression_mixture("y ~ .", data, n_clusters=count)
    return model.fit(n_starts=STARTS, disp=False)


def beside_flexmix():
    cases = [("tone", 2), ("npreg", 2), ("concrete", 3)]
    cases = [(name, real(name), count) for name, count in cases]
    for name, data, count in [*cases, ("simulated", planes(5_000, 5, 3), 3)]:
        res, ours = timed(lambda data=data, count=count: fit(data, count), 3)
        theirs, llf, kept = flexmix(data, count)
        times = f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.0f}x"
        fewer = f" (K = {kept:.0f})" * (kept < count)
        yield name, len(data), count, *times, f"{res.llf:.2f}", f"{llf:.2f}{fewer}"


def scaling():
    for n in (10_000, 100_000, 1_000_000):
        data = planes(n, 10, 3)
        res, fitting = timed(lambda data=data: fit(data, 3))
        _, errors = timed(lambda res=res: res.bse)
        yield f"{n:,}", f"{fitting:.2f}", f"{errors:.2f}"


def coverage(runs):
    cases = {"separated": (5, 1.0, 1.5), "crossing": (0, 1.0, -1.0)}
    cases["crossing, close"] = (0, 1.0, 0.0)
    for name, (gap, *slopes) in cases.items():
        for n in (60, 200):
            covered, rng = [], np.random.default_rng(n)
            for _ in range(runs):
                x, k = rng.normal(size=n), rng.integers(2, size=n)
                y = gap * k + np.take(slopes, k) * x + rng.normal(0, 0.5, n)
                res = fit(pd.DataFrame({"y": y, "x": x}), 2)
                bounds = res.conf_int().xs("x", level="term")
                truth = slopes if np.mean(res.labels == k) > 0.5 else slopes[::-1]
                covered.append((bounds.lower < truth) & (truth < bounds.upper))
            yield name, n, f"{np.mean(covered):.1%}"


def one_regression(runs):
    for n, p in ((30, 1), (100, 1), (100, 7), (500, 3)):
        single, rejected, rng = [], [], np.random.default_rng(n + p)
        for _ in range(runs):
            data = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")
            data["y"] = rng.normal(size=n)
            single.append(fit(data, "auto").n_clusters == 1)
            rejected.append(fit(data, 2).pvalues.iloc[1:] < 0.05)
        yield n, p, f"{np.mean(single):.1%}", f"{np.mean(rejected):.1%}"


def main(runs=200):
    if shutil.which("Rscript") is None:
        raise SystemExit("Rscript is missing. Install R and its package flexmix.")
    with one_thread():
        header = ["Data", "Rows", "K", "CPU s", "flexmix CPU s", "Speed-up"]
        header += ["Log-likelihood", "flexmix's"]
        table(f"Mixtures from {STARTS} starts", header, beside_flexmix())
        header = ["Rows", "Fit, CPU s", "Standard errors, CPU s"]
        table("A mixture of 3 regressions on 10 predictors", header, scaling())
        header = ["Lines", "Rows", "Coverage"]
        table(f"95% intervals for slopes, {runs} data sets", header, coverage(runs))
        header = ["Rows", "Predictors", "auto keeps 1", "Zero slope rejected, K = 2"]
        table(f"One regression, {runs} data sets", header, one_regression(runs))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
