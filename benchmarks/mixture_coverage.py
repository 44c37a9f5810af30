"""How often a mixture's intervals cover, and how often "auto" finds its components."""

import sys
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import expit

import statsmodels_cw as cw

from .common import one_thread, table

# Each component's intercept and slope, and the errors' standard deviation.
LINES = {
    "separated": ([[0, 1], [5, 1.5]], 1.0),
    "crossing": ([[0, 1], [0, -1]], 1.0),
    "parallel, 2.5 sigma apart": ([[0, 1], [2.5, 1]], 1.0),
    "slopes 0.5 and 1.5": ([[0, 0.5], [0, 1.5]], 1.0),
}
FAMILIES = {
    "t": ([[0, 1], [4, -1]], lambda r, eta: eta + r.standard_t(4, len(eta)) / 2),
    "poisson": ([[0.3, 0.5], [2.2, -0.3]], lambda r, eta: r.poisson(np.exp(eta))),
    "negbin": (
        [[0.3, 0.6], [3, -0.4]],
        lambda r, eta: r.poisson(np.exp(eta) * r.gamma(8, 1 / 8, len(eta))),
    ),
    "binomial": ([[-1.5, 0.8], [1, -0.5]], lambda r, eta: r.binomial(15, expit(eta))),
    "gamma": ([[0, 0.5], [2, -0.3]], lambda r, eta: r.gamma(8, np.exp(eta) / 8)),
    "tobit": (
        [[0.3, 1], [4, -1]],
        lambda r, eta: np.maximum(eta + r.normal(0, 0.7, len(eta)), 0),
    ),
}


def predictor(rng, n, coef, group_size=1):
    group = np.arange(n) // group_size
    x, k = rng.normal(size=n), (rng.random(n) < 0.45)[group] * 1
    eta = np.sum(np.array(coef)[k] * np.c_[np.ones(n), x], axis=1)
    return pd.DataFrame({"x": x, "g": group, "eta": eta, "k": k})


def covered(res, truth):
    """Return which intervals cover, under the nearest labelling of the truth."""
    orders = (np.array(order) for order in permutations(truth))
    truth = min(
        orders, key=lambda order: np.sum((order - res.params.T.to_numpy()) ** 2)
    )
    bounds = res.conf_int()
    return (bounds.lower < truth.ravel()) & (truth.ravel() < bounds.upper)


def fit(data, formula="y ~ x", **options):
    model = cw.regression_mixture(formula, data, **{"n_clusters": 2} | options)
    return model.fit(disp=False)


def by_overlap(runs, sizes=(100, 500, 2_000, 20_000)):
    for name, (coef, sigma) in LINES.items():
        cells = []
        for n in sizes:
            rng, hits = np.random.default_rng(n), []
            for _ in range(runs):
                data = predictor(rng, n, coef)
                hits.append(
                    covered(fit(data.assign(y=rng.normal(data.eta, sigma))), coef)
                )
            cells.append(f"{np.mean(hits):.1%}")
        yield name, *cells


def awkward(runs):
    crossing = [[0, 2], [0, -1]]

    def dummy(rng):
        data = predictor(rng, 300, [[0, 1], [6, 1]]).assign(d=rng.integers(2, size=300))
        data["eta"] += 6 * (rng.integers(2, size=300) - data.k) + 3 * data.d
        res = fit(data.assign(y=rng.normal(data.eta)), "y ~ x + d")
        bounds = res.conf_int().xs("d", level="term")
        return (bounds.lower < 3) & (bounds.upper > 3)

    def groups(rng):
        data = predictor(rng, 400, crossing, 10)
        y = rng.normal(data.eta + rng.normal(0, 0.7, 40)[data.g])
        return covered(fit(data.assign(y=y), groups="g"), crossing)

    def copies(rng):
        data = predictor(rng, 200, crossing)
        return covered(
            fit(pd.concat([data.assign(y=rng.normal(data.eta))] * 2)), crossing
        )

    def persistent(rng):
        data, errors = predictor(rng, 500, crossing), rng.normal(0, 0.4, 500)
        for t in range(1, 500):
            errors[t] += 0.8 * errors[t - 1]
        return covered(fit(data.assign(y=data.eta + errors), time="g"), crossing)

    cases = {
        "parallel lines of equal shares, and a dummy": dummy,
        "40 groups with levels of their own": groups,
        "each row twice": copies,
        "AR(0.8) errors, with time": persistent,
    }
    for name, case in cases.items():
        rng = np.random.default_rng(0)
        yield name, f"{np.mean([case(rng) for _ in range(runs)]):.1%}"


def by_family(runs, n=400):
    for family, (coef, respond) in FAMILIES.items():
        rng, hits, inside, found = np.random.default_rng(0), [], [], []
        formula = "y + I(15 - y) ~ x" if family == "binomial" else "y ~ x"
        for _ in range(runs):
            data = predictor(rng, n + 100, coef)
            data["y"] = respond(rng, data.eta.to_numpy())
            res, new = fit(data[:n], formula, family=family), data[n:]
            hits.append(covered(res, coef))
            trials = {"trials": 15} if family == "binomial" else {}
            lower, upper = res.get_prediction(new, **trials).conf_int(obs=True).T
            y = new.y / trials.get("trials", 1)
            inside.append((lower - 1e-9 <= y) & (y <= upper + 1e-9))
            found.append(
                fit(data[:n], formula, family=family, n_clusters="auto").n_clusters == 2
            )
        yield family, *(f"{np.mean(share):.1%}" for share in (hits, inside, found))


def main(runs=100):
    with one_thread():
        title = f"95% intervals for the coefficients of two lines, {runs} data sets"
        table(title, ["Lines", "100 rows", "500", "2,000", "20,000"], by_overlap(runs))
        table("The same on awkward data", ["Data", "Coverage"], awkward(runs))
        header = ["Family", "Coefficients", "New responses", "auto finds 2"]
        table("Two components of 400 rows in all", header, by_family(runs))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
