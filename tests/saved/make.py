"""Write the files of the current format: ``python -m tests.saved.make``.

Run it once for each format number. Released files are never written again.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import statsmodels_cw as cw
from statsmodels_cw.storage.archive import FORMAT

FORMULA = "y ~ center(x) + C(kind) + bs(z, 3) + np.log(x + SHIFT)"
SHIFT = 10.0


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


def main():
    rows, quick = make_rows(), {"n_starts": 3, "refine": 0}
    pls = cw.clusterwise_pls(FORMULA, rows, n_clusters=2, n_components=3, groups="firm")
    arrays = cw.ClusterwiseRidge(rows[["y"]].to_numpy(), rows[["x", "z"]])
    ols = cw.clusterwise_ols("y ~ center(x) + z", rows, n_clusters=2)
    mixture = cw.regression_mixture("y ~ x + z", rows, n_clusters=2, concomitant="~ x")
    slim = ols.fit(assign="lda", **quick)
    slim.summary()
    slim.remove_data()
    fits = {
        "pls": pls.fit(assign="knn", **quick),
        "ridge": arrays.fit(assign="qda", **quick),
        "mixture": mixture.fit(n_starts=3),
        "without-data": slim,
    }
    folder = Path(__file__).parent / f"format-{FORMAT}"
    folder.mkdir(exist_ok=True)
    new = {"x": [-1.0, 1.4, 1.6, 4.0], "z": [0.2, 0.5, 0.5, 0.8], "kind": list("abca")}
    expected = {}
    for name, results in fits.items():
        results.save(folder / f"{name}.cw")
        expected[name] = {
            "params": np.asarray(results.params).tolist(),
            "predictions": results.predict(new).tolist(),
        }
    (folder / "expected.json").write_text(json.dumps({"new": new, "fits": expected}))


if __name__ == "__main__":
    main()
