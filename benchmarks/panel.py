"""Panels: published results, simulations with known truth, and speed.

    python -m benchmarks.panel [published] [count] [coverage] [speed] [--runs 100]

The speeds need ``linearmodels`` and ``groupedpaneldatamodels``.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

import statsmodels_cw as cw

from .common import DATA, one_thread, table, timed
from .panel_data import Panel

REFERENCE = Path(__file__).parents[1] / "tests" / "reference"
TWO_WAY = {"time_effects": True}
PATHS = {"time_effects": "cluster", "shared": "~ x + z"}
MESSY = {"persistence": 0.7, "spread": 0.5, "shocks": 1, "missing": 0.2}

COUNTS = {
    "One slope, T = 7": (Panel(n_periods=7), {}),
    "One slope, T = 7, AR(0.9)": (Panel(n_periods=7, persistence=0.9), {}),
    "One slope, T = 20, AR(0.9)": (Panel(n_periods=20, persistence=0.9), {}),
    "One slope, unequal variances, t(3)": (Panel(spread=0.7, tails=3), {}),
    "One slope, common shocks left out": (Panel(shocks=1, loadings=0.5), {}),
    "One slope, lagged response": (Panel(n_periods=16, rho=0.7), {}),
    "One slope, AR, variances, shocks, gaps": (Panel(**MESSY), TWO_WAY),
    "One path, T = 7, AR(0.9)": (Panel(n_periods=7, persistence=0.9), PATHS),
    "One path, shocks felt unequally": (Panel(shocks=1, loadings=0.5), PATHS),
    "One slope, spread 1 + 2 abs(x)": (Panel(fan=2), {}),
    "One path, lognormal errors": (Panel(skewed=True), PATHS),
    "One curve": (Panel(curve=0.5), {}),
    "2 slopes, T = 7, AR(0.9)": (Panel((0, 2), n_periods=7, persistence=0.9), {}),
    "4 slopes, T = 15, AR(0.5)": (Panel((0, 2, 4, 6), 50, 15, 0.5), {}),
    "8 slopes, T = 20": (Panel(tuple(range(0, 16, 2)), n_periods=20), {}),
    "2 paths": (Panel((1, 1), paths=2), PATHS),
    "4 paths, AR(0.5)": (Panel((1,) * 4, paths=2, persistence=0.5), PATHS),
    "8 paths, T = 20": (Panel((1,) * 8, n_periods=20, paths=2), PATHS),
}
COVERAGE = {
    "One slope, T = 7, AR(0.9)": (Panel(n_periods=7, persistence=0.9), {}),
    "One slope, lagged response, T = 15": (Panel(n_periods=16, rho=0.7), {}),
    "Slopes 0 and 2, T = 7": (Panel((0, 2), n_periods=7), {}),
    "Slopes 0 and 2, T = 7, AR(0.9)": (Panel((0, 2), 50, 7, 0.9), {}),
    "Slopes 0.5 and 1.5, T = 7, AR(0.9)": (Panel((0.5, 1.5), 50, 7, 0.9), {}),
    "Slopes 0.5 and 1.5, T = 20, AR(0.9)": (Panel((0.5, 1.5), 50, 20, 0.9), {}),
    "Slopes 0 and 2, lagged response, T = 15": (Panel((0, 2), 50, 16, rho=0.6), {}),
    "Slopes 0 and 2, AR, variances, shocks, gaps": (Panel((0, 2), **MESSY), TWO_WAY),
    "3 paths, T = 7, AR(0.5)": (Panel((1, 1, 1), 50, 7, 0.5, paths=1), PATHS),
}


def democracy_model(data, count, entity_effects, shared="~ lag_dem + lag_income"):
    return cw.clusterwise_panel(
        "dem ~ lag_dem + lag_income",
        data,
        entity="code",
        time="year",
        entity_effects=entity_effects,
        time_effects="cluster",
        shared=shared,
        n_clusters=count,
    )


def savings_model(data, bias_correction):
    """Return Su, Shi and Phillips' model, on values standardised by country."""
    values = data.set_index(["code", "year"]).drop(columns="country")
    countries = values.groupby("code")
    values = (values - countries.transform("mean")) / countries.transform("std", ddof=0)
    return cw.clusterwise_panel(
        "saving ~ lagsaving + cpi + interest + gdp",
        values.reset_index(),
        entity="code",
        time="year",
        n_clusters=2,
        bias_correction=bias_correction,
    )


def simulated_model(panel, seed, **options):
    formula = "y ~ x + z" + " + lag(y)" * bool(panel.rho)
    return cw.clusterwise_panel(
        formula, panel.draw(seed), entity="id", time="t", **options
    )


def covers(panel, seed, **options):
    """Return whether each 95% interval holds the truth, clusters by terms."""
    res = simulated_model(panel, seed, n_clusters=len(panel.slopes), **options).fit()
    bounds = res.conf_int().to_numpy().reshape(res.n_clusters, -1, 2)[:, 1:]
    bounds = bounds[res.params.loc["x"].argsort()]
    truth = np.array([[b, 0.5, panel.rho] for b in panel.slopes])[:, : bounds.shape[1]]
    return (bounds[..., 0] <= truth) & (truth <= bounds[..., 1])


def published(_):
    data = pd.read_csv(DATA / "democracy.csv")
    tables = json.loads((REFERENCE / "panel_democracy.json").read_text())

    def row(entity_effects, target):
        model = democracy_model(data, target["G"], entity_effects)
        runs = [
            timed(lambda s=s: model.fit(seed=s, cov_type="cluster")) for s in range(5)
        ]
        ssr = np.median([res.ssr for res, _ in runs])
        best = min((res for res, _ in runs), key=lambda res: res.ssr)
        terms = ("lag_dem", "lag_income")
        return (
            "yes" if entity_effects else "no",
            target["G"],
            target["objective"],
            f"{ssr:.3f}",
            f"{max(abs(best.params[0][t] - target[t]) for t in terms):.4f}",
            f"{max(abs(best.bse[0][t] - target[f'se_{t}']) for t in terms):.4f}",
            f"{max(seconds for _, seconds in runs):.2f}",
        )

    header = ["Entity effects", "G", "Published SSR", "Median of 5 seeds"]
    header += ["Slopes off by", "Errors off by", "Slowest (s)"]
    cases = [(False, target) for target in tables["without_entity_effects"]]
    cases += [(True, target) for target in tables["with_entity_effects"]]
    table("Bonhomme and Manresa (2015)", header, (row(*case) for case in cases))


def count(runs):
    def row(name, panel, options):
        fits = [simulated_model(panel, seed, **options).fit() for seed in runs]
        right = np.mean([res.n_clusters == len(panel.slopes) for res in fits])
        latent = np.mean([res.verdict == "latent" for res in fits])
        return name, "" if panel.curve else f"{right:.0%}", f"{latent:.0%}"

    rows = (row(name, *case) for name, case in COUNTS.items())
    table(f"50 entities, {len(runs)} data sets", ["Truth", "Right K", "Latent"], rows)


def coverage(runs):
    def row(name, panel, options):
        shares = np.mean([covers(panel, seed, **options) for seed in runs], axis=(0, 1))
        return name, *(f"{share:.1%}" for share in shares), *[""] * (3 - len(shares))

    rows = (row(name, *case) for name, case in COVERAGE.items())
    title = f"Coverage of 95% intervals, 50 entities, {len(runs)} data sets"
    table(title, ["Truth", "x", "z", "lag(y)"], rows)


def against_grouped_fixed_effects():
    from groupedpaneldatamodels import GroupedFixedEffects

    data = pd.read_csv(DATA / "democracy.csv").sort_values(["code", "year"])
    values = data[["dem", "lag_dem", "lag_income"]].to_numpy().reshape(90, 7, 3)

    def peer():
        model = GroupedFixedEffects(values[..., :1], values[..., 1:], G=4)
        return model.fit()

    res, own = timed(lambda: democracy_model(data, 4, False, None).fit(), 3)
    other, theirs = timed(peer, 2)  # the first call compiles
    name = f"Democracy, own slopes, G = 4: SSR {res.ssr:.3f} against "
    yield f"{name}{np.sum(other.resid**2):.3f}", own, "groupedpaneldatamodels", theirs


def against_panel_ols():
    from linearmodels import PanelOLS

    for missing, time_effects in [(0, False), (0, True), (0.2, "cluster")]:
        data = Panel((0, 1, 2), 100_000, missing=missing).draw(0).set_index(["id", "t"])
        data = data[data.groupby("id").y.transform("size") > 1]
        formula = "y ~ x + z + EntityEffects" + " + TimeEffects" * bool(time_effects)
        _, theirs = timed(lambda f=formula, d=data: PanelOLS.from_formula(f, d).fit())
        for n_clusters in (3, "auto"):
            options = {"n_clusters": n_clusters, "time_effects": time_effects}
            _, own = timed(
                lambda d=data, o=options: cw.clusterwise_panel(
                    "y ~ x + z", d, **o
                ).fit()
            )
            settings = ", ".join(f"{name}={value!r}" for name, value in options.items())
            yield (
                f"100,000 x 10, {missing:.0%} missing, {settings}",
                own,
                "PanelOLS",
                theirs,
            )


def speed(_):
    rows = (
        (name, f"{own:.2f}", peer, f"{theirs:.2f}", f"{own / theirs:.3g}")
        for cases in (against_panel_ols, against_grouped_fixed_effects)
        for name, own, peer, theirs in cases()
    )
    table("CPU seconds", ["Case", "Ours", "Peer", "Its time", "Ratio"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (published, count, coverage, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    with one_thread():
        for name in arguments.parts:
            parts[name](range(10_000, 10_000 + arguments.runs))
