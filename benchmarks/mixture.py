"""RegressionMixture's speed beside R's flexmix and statsmodels' GLM."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

import statsmodels_cw as cw

from .common import DATA, load, one_thread, table, timed

STARTS = 20
TRIALS = 20
FLEXMIX = f"""
suppressMessages(library(flexmix))
args <- commandArgs(TRUE)
data <- read.csv(args[1])
model <- FLXMRglm(family = args[3])
formula <- if (args[3] == "binomial") cbind(y, {TRIALS} - y) ~ . else y ~ .
set.seed(1)
invisible(flexmix(formula, data, k = 1, model = model))  # loading is not timed
time <- system.time(fit <- stepFlexmix(
  formula, data = data, k = as.integer(args[2]), model = model, nrep = {STARTS},
  verbose = FALSE))
cat(time[["user.self"]] + time[["sys.self"]], fit@logLik, fit@k)
"""
NMES = "visits health chronic adl region age afam gender married school income"
NMES += " employed insurance medicaid"


def simulated(n, p, count, family="gaussian"):
    rng = np.random.default_rng(0)
    x, k = rng.normal(size=(n, p)), rng.integers(count, size=n)
    coef = rng.normal(size=(count, 1 + p))
    if family != "gaussian":
        coef = np.c_[np.linspace(0, 2, count), 0.3 * coef[:, 1:]]
    eta = coef[k, 0] + np.sum(x * coef[k, 1:], axis=1)
    if family == "gaussian":
        y = rng.normal(eta, 0.5)
    elif family == "poisson":
        y = rng.poisson(np.exp(eta))
    else:
        y = rng.binomial(TRIALS, expit(eta - 1))
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def real(name):
    data, formula = load(name)
    data = data.rename(columns={formula.split()[0]: "y"})
    return data.assign(square=data.x**2) if name == "npreg" else data


def counts(name, columns):
    data = pd.read_csv(DATA / f"{name}.csv")[columns.split()]
    return data.rename(columns={data.columns[0]: "y"})


def flexmix(data, count, family):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        data.to_csv(path, index=False)
        command = ["Rscript", "-e", FLEXMIX, path, str(count), family]
        output = subprocess.run(command, capture_output=True, text=True, check=True)
    return map(float, output.stdout.split())


def fit(data, count, family="gaussian"):
    formula = f"y + I({TRIALS} - y) ~ ." if family == "binomial" else "y ~ ."
    model = cw.regression_mixture(formula, data, n_clusters=count, family=family)
    return model.fit(n_starts=STARTS, disp=False)


def beside_flexmix():
    cases = [
        ("tone", real("tone"), 2, "gaussian"),
        ("npreg", real("npreg"), 2, "gaussian"),
        ("concrete", real("concrete"), 3, "gaussian"),
        ("simulated", simulated(500, 3, 2), 2, "gaussian"),
        ("simulated", simulated(5_000, 5, 3), 3, "gaussian"),
        (
            "biochemists",
            counts("biochemists", "art fem mar kid5 phd ment"),
            2,
            "poisson",
        ),
        ("nmes1988", counts("nmes1988", NMES), 2, "poisson"),
        ("simulated", simulated(500, 3, 2, "poisson"), 2, "poisson"),
        ("simulated", simulated(5_000, 5, 3, "poisson"), 3, "poisson"),
        ("simulated", simulated(1_000, 3, 2, "binomial"), 2, "binomial"),
    ]
    for name, data, count, family in cases:
        res, ours = timed(partial(fit, data, count, family), 3)
        theirs, llf, kept = flexmix(data, count, family)
        times = f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.0f}x"
        llfs = f"{res.llf:.2f}", f"{llf:.2f}" + f" (K = {kept:.0f})" * (kept < count)
        yield name, family, len(data), count, *times, *llfs


def scaling():
    for family, p in (("gaussian", 10), ("poisson", 5)):
        for n in (10_000, 100_000, 1_000_000):
            data = simulated(n, p, 3, family)
            res, fitting = timed(partial(fit, data, 3, family))
            _, errors = timed(lambda res=res: res.bse)
            law = getattr(sm.families, family.capitalize())()
            x = sm.add_constant(data.drop(columns="y"))
            _, glm = timed(lambda y=data.y, x=x, law=law: sm.GLM(y, x, law).fit())
            yield family, p, f"{n:,}", *(f"{t:.2f}" for t in (fitting, errors, glm))


def main():
    if shutil.which("Rscript") is None:
        raise SystemExit("Rscript is missing. Install R and its package flexmix.")
    with one_thread():
        header = ["Data", "Family", "Rows", "K", "CPU s", "flexmix CPU s", "Speed-up"]
        header += ["Log-likelihood", "flexmix's"]
        table(f"Mixtures from {STARTS} starts", header, beside_flexmix())
        header = ["Family", "Predictors", "Rows", "Fit, CPU s", "Standard errors"]
        table("Three components", [*header, "One GLM"], scaling())


if __name__ == "__main__":
    main()
