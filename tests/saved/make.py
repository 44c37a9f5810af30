"""Write sample files with the installed release: ``python tests/saved/make.py``.

A file that exists is never written again. The first fits run on every release.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from numpy import exp  # noqa: F401 (a formula calls it)

import statsmodels_cw as cw

FORMULA = "y ~ center(x) + C(kind) + bs(z, 3) + np.log(x + SHIFT)"
SHIFT, KNOTS, PRICES = 10.0, np.array([0.4, 0.6]), {"a": 1.0, "b": 2.5, "c": 2.0}
QUICK, TWO = {"n_starts": 3, "refine": 0}, {"n_clusters": 2}
NEW = {"x": [-1.0, 1.4, 1.6, 4.0], "z": [0.2, 0.5, 0.5, 0.8], "kind": list("abca")}


def make_rows(n=60, seed=0):
    rng = np.random.default_rng(seed)
    side = np.arange(n) % 2
    x, z = rng.normal(3 * side, 1), rng.uniform(0, 1, n)
    frame = pd.DataFrame(
        {
            "y": np.where(side, 2 * x, 5 - 3 * x) + z + rng.normal(0, 0.3, n),
            "x": x,
            "z": z,
            "kind": rng.choice(["a", "b", "c"], n),
            "firm": pd.Categorical(np.arange(n) % 12),
        }
    )
    return frame.set_axis(pd.date_range("2020-01-01", periods=n, name="day"))


def slim(results):
    results.summary()
    results.remove_data()
    return results


def fits_of_any_release(rows):
    x, blocks = rows[["x", "z"]], {"a": "x", "b": "kind"}
    constants = "y ~ exp(z) + cr(x, knots=KNOTS) + kind.map(PRICES) - 1"
    contrasts = "y ~ 0 + C(kind, Sum) * standardize(x) + pd.cut(z, [0, 0.5, 1])"
    zoned = rows.tz_localize("dateutil/Europe/Paris")
    several = "y + z ~ x + kind"
    return {
        "pls": lambda: cw.clusterwise_pls(
            FORMULA, rows, n_components=3, groups="firm", **TWO
        ).fit(assign="knn", **QUICK),
        "ridge": lambda: cw.ClusterwiseRidge(rows[["y"]].to_numpy(), x).fit(
            assign="qda", **QUICK
        ),
        "mixture": lambda: cw.regression_mixture(
            "y ~ x + z", rows, concomitant="~ x", **TWO
        ).fit(n_starts=3),
        "without-data": lambda: slim(
            cw.clusterwise_ols("y ~ center(x) + z", rows, **TWO).fit(
                assign="lda", **QUICK
            )
        ),
        "constants": lambda: cw.clusterwise_ols(
            constants, zoned, weights="z", **TWO
        ).fit(assign="lda", **QUICK),
        "contrasts": lambda: cw.clusterwise_pcr(
            contrasts, rows, n_components=3, **TWO
        ).fit(assign="lda", **QUICK),
        "arrays": lambda: cw.RegressionMixture(
            rows.y.to_numpy(), np.c_[x, np.full(len(x), 2.0)], concomitant=rows[["x"]]
        ).fit(n_starts=3),
        "blocks-without-data": lambda: slim(
            cw.ClusterwiseRedundancy.from_formula(
                several, rows, blocks=blocks, n_components=1, **TWO
            ).fit(assign="qda", **QUICK)
        ),
        "known-without-data": lambda: slim(
            cw.clusterwise_ols("y ~ x + kind", rows).fit_partition(rows.x > 1.5, "lda")
        ),
        "mixture-without-data": lambda: slim(
            cw.regression_mixture("y ~ x + z", rows, concomitant="~ x", **TWO).fit(
                n_starts=3
            )
        ),
    }


def fits_of_format_2(rows):
    counts = rows.assign(y=rows.y.abs().round())
    return {
        "shared": lambda: cw.clusterwise_ols(
            "y ~ x", rows, shared="~ z", time="day", **TWO
        ).fit(cov_type="HAC", **QUICK),
        "poisson-without-data": lambda: slim(
            cw.regression_mixture(
                "y ~ x", counts, family="poisson", exposure="z", **TWO
            ).fit(n_starts=3)
        ),
        "panel": lambda: cw.clusterwise_panel(
            "y ~ x + z", rows, entity="firm", time=np.arange(60) // 12, **TWO
        ).fit(**QUICK),
        "experts": lambda: cw.regression_mixture(
            "y ~ x + z", rows, concomitant="~ x", alpha=1.0, **TWO
        ).fit(),
    }


def new_rows(name):
    return (
        pd.DataFrame(NEW).assign(x1=NEW["x"], x2=NEW["z"]) if name == "arrays" else NEW
    )


def main():
    rows, first_release = make_rows(), not hasattr(cw.design, "IndexLevel")
    fits = fits_of_any_release(rows) | ({} if first_release else fits_of_format_2(rows))
    folder = Path(__file__).parent / f"format-{1 if first_release else 2}"
    folder.mkdir(exist_ok=True)
    record = folder / "expected.json"
    expected = json.loads(record.read_text())["fits"] if record.exists() else {}
    for name in sorted(fits.keys() - expected.keys()):
        results = fits[name]()
        results.save(folder / f"{name}.cw")
        new = new_rows(name)
        found = {"params": results.params, "predictions": results.predict(new)}
        if name.endswith("without-data"):
            found["bse"] = results.bse
            found["intervals"] = results.get_prediction(new).conf_int(obs=True)
        expected[name] = {key: np.asarray(v).tolist() for key, v in found.items()}
    record.write_text(json.dumps({"new": NEW, "fits": expected}))


if __name__ == "__main__":
    main()
