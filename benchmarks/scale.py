"""Time and memory on many rows and many predictors, and the cost of trust."""

import os
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm

import statsmodels_cw as cw
from statsmodels_cw.sklearn import ClusterwiseRegressor

from .common import load, one_thread, table, timed


def planted(n, p=20, n_clusters=5, seed=0):
    rng = np.random.default_rng(seed)
    x, truth = rng.normal(size=(n, p)), rng.integers(n_clusters, size=n)
    planes = rng.normal(size=(n_clusters, p))
    return np.einsum("np,np->n", x, planes[truth]) + 0.3 * rng.normal(size=n), x, planes


def peak(function):
    """Return the most memory that the call holds at once, in bytes."""
    tracemalloc.start()
    function()
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return used


def interfaces(y, x):
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    ones = sm.add_constant(x)
    return {
        "OLS, arrays": (
            lambda: cw.ClusterwiseOLS(y, ones, n_clusters=5).fit(disp=False),
            ones,
        ),
        "OLS, formula": (
            lambda: cw.clusterwise_ols("y ~ .", frame, n_clusters=5).fit(disp=False),
            frame,
        ),
        "PLS, scikit-learn": (lambda: ClusterwiseRegressor(n_clusters=5).fit(x, y), x),
    }


def one_ols(y, x):
    return sm.OLS(y, x).fit()


def many_rows():
    for n in (10_000, 100_000, 1_000_000):
        y, x, planes = planted(n)
        _, ols = timed(partial(one_ols, y, sm.add_constant(x)), 2)
        for name, (fit, new) in interfaces(y, x).items():
            res, seconds = timed(fit)
            slopes = np.asarray(getattr(res, "results_", res).params)[1:].T
            error = np.abs(slopes[:, None] - planes).max(axis=2).min(axis=0).max()
            _, predicting = timed(partial(res.predict, new))
            size = x.nbytes + y.nbytes
            yield [
                f"{n:,}",
                name,
                f"{seconds:.2f} s",
                f"{seconds / ols:.1f}x",
                f"{peak(fit) / size:.1f}x",
                f"{error:.3f}",
                f"{predicting:.3f} s",
                f"{peak(partial(res.predict, new)) / size:.1f}x",
            ]


def many_predictors():
    rng = np.random.default_rng(0)
    for p in (2_000, 20_000):
        z, latent = np.arange(200) % 2, rng.normal(size=(200, 3))
        latent[:, 0] += 6 * z
        x = latent @ rng.normal(size=(3, p)) + rng.normal(size=(200, p))
        y = np.where(z, 20 - latent[:, 1], latent[:, 1]) + 0.2 * rng.normal(size=200)
        for model in (cw.ClusterwisePLS, cw.ClusterwisePCR, cw.ClusterwiseRidge):

            def run(model=model, x=x, y=y):
                res = model(y, x, n_clusters=2).fit(disp=False)
                return res, res.predict(x)

            (res, _), seconds = timed(run)
            right = max(np.mean(res.labels == z), np.mean(res.labels != z))
            yield [
                f"{p:,}",
                model.__name__,
                f"{seconds:.1f} s",
                f"{peak(run) / 2**20:.0f} MiB",
                f"{right:.0%}",
            ]


def many_levels():
    rng = np.random.default_rng(0)
    for n, levels in ((4_000, 200), (40_000, 400)):
        x, f, z = rng.normal(size=n), rng.integers(levels, size=n), np.arange(n) % 2
        y = (4 * z - 2) * x + rng.normal(size=levels)[f] + 0.5 * rng.normal(size=n)
        data = pd.DataFrame({"y": y, "x": x, "f": pd.Categorical(f)})
        for build in (cw.clusterwise_ols, cw.clusterwise_pls, cw.clusterwise_ridge):
            model = build("y ~ x + f", data, n_clusters=2)
            res, seconds = timed(partial(model.fit, disp=False))
            name = type(model).__name__
            yield [f"{n:,}", levels, name, f"{seconds:.2f} s", f"{res.ssr:.1f}"]


def cost_of_trust():
    sets = {"concrete, 1,030 x 8": (*load("concrete"), 3)}
    for n, p, count in [(1_000, 5, 2), (1_000, 10, 3), (100_000, 10, 3)]:
        y, x, _ = planted(n, p, count)
        sets[f"planted, {n:,} x {p}"] = (
            pd.DataFrame(x).add_prefix("x").assign(y=y),
            "y ~ .",
            count,
        )
    for name, (data, formula, count) in sets.items():
        for local, build in [("OLS", cw.clusterwise_ols), ("PLS", cw.clusterwise_pls)]:
            model, auto = build(formula, data, n_clusters=count), build(formula, data)
            res, fit = timed(partial(model.fit, disp=False), 3)
            _, validating = timed(partial(cw.cross_validate, model, disp=False))
            _, summary = timed(res.summary)
            chosen, choosing = timed(partial(auto.fit, disp=False))
            everything = choosing + timed(chosen.summary)[1]
            ratios = (
                f"{cost / fit:.1f}x" for cost in (validating, summary, everything)
            )
            yield [
                name,
                f"{local}, {count}",
                f"{fit:.3f} s",
                *ratios,
                f"{everything:.1f} s",
            ]


def dear_summaries():
    y, x, _ = planted(3_000, 300, 3)
    rng = np.random.default_rng(0)
    level, side, u = (
        rng.integers(200, size=4_000),
        rng.choice([-2, 2], 4_000),
        rng.normal(size=4_000),
    )
    noise = rng.normal(size=200)[level] + rng.normal(0, 0.3, 4_000)
    levels = pd.DataFrame({"y": side * u + noise, "x": u, "f": level})
    models = {
        "3,000 x 300, K = 3": cw.ClusterwiseOLS(y, x, n_clusters=3),
        "200 levels, 4,000 rows, K = 2": cw.clusterwise_ols(
            "y ~ x + C(f)", levels, n_clusters=2
        ),
    }
    for name, model in models.items():
        res, fit = timed(partial(model.fit, disp=False))
        yield [name, f"{fit:.2f} s", f"{timed(res.summary)[1]:.2f} s"]


def first_call():
    data = "import statsmodels_cw as cw; data = cw.datasets.load_cigarettes(); "
    path = os.fspath(cw.datasets.__path__[0]) + "/cigarettes.csv"
    formula = "'CO ~ TAR + NICOTINE + WEIGHT', data"
    summary = "print(cw.clusterwise_pls({}).fit().summary())"
    scripts = {
        "statsmodels.formula.api.ols": "import pandas, statsmodels.formula.api as smf; "
        f"data = pandas.read_csv({path!r}); print(smf.ols({formula}).fit().summary())",
        "clusterwise_pls, 2 clusters, 1 component": data
        + summary.format(f"{formula}, n_clusters=2, n_components=1"),
        "clusterwise_pls, all defaults": data + summary.format(formula),
    }
    times = {name: [] for name in scripts}
    for name, script in [*scripts.items()] * 5:
        before = os.times()
        subprocess.check_output([sys.executable, "-c", script])
        times[name].append(os.times().elapsed - before.elapsed)
    standard = min(next(iter(times.values())))
    for name, seconds in times.items():
        yield [name, f"{min(seconds):.2f} s", f"{min(seconds) / standard:.2f}"]


TABLES = {
    "rows": (
        "20 predictors, 5 planted clusters",
        "Rows|Model|Fit|Over one OLS|Peak over data|Worst slope error|"
        "First predict|Its peak",
        many_rows,
    ),
    "wide": (
        "200 rows, 2 clusters",
        "Predictors|Model|Fit and predict|Peak|Rows right",
        many_predictors,
    ),
    "levels": (
        "y ~ x + f, 2 clusters",
        "Rows|Levels|Model|Fit|Criterion",
        many_levels,
    ),
    "trust": (
        "Costs, in default fits",
        "Data|Model, K|Fit|cross_validate|summary|All-default fit and summary|Its time",
        cost_of_trust,
    ),
    "summaries": ("Many coefficients", "Data|Fit|Summary", dear_summaries),
    "import": (
        "Import, fit and summary on the cigarettes",
        "Script|Wall time|Ratio",
        first_call,
    ),
}

if __name__ == "__main__":
    with one_thread():
        for key in sys.argv[1:] or TABLES:
            title, header, rows = TABLES[key]
            table(title, header.split("|"), rows())
