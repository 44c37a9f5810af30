"""How often new spectra are marked as outside, and the cost of choosing components.

Usage: ``python -m benchmarks.calibration [number of random splits]``.
"""

import sys

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold

import statsmodels_cw as cw

from .common import RESPONSES, load, one_thread, table, timed

SETTINGS = [("tecator", 130, 4), ("tecator", 130, 13), ("tecator", 40, 6)]
SETTINGS += [("gasoline", 45, 3), ("gasoline", 45, 8)]


def marked(name, n_rows, n_components, n_splits):
    data, formula = load(name)
    shares = []
    for seed in range(n_splits):
        rows = data.drop_duplicates().sample(frac=1, random_state=seed)
        options = {"n_clusters": 1, "n_components": n_components, "scale": False}
        res = cw.clusterwise_pls(formula, rows[:n_rows], **options).fit()
        new = rows[n_rows:].drop(columns=RESPONSES[name])
        found, fitted = res.distances(new), res.distances().iloc[0]
        beyond = (found.t2 > fitted.t2_limit) | (found.q > fitted.q_limit)
        # A narrow band, as high as the spectra's mean standard deviation, or a fifth.
        band = np.exp(-(np.linspace(-20, 20, new.shape[1]) ** 2)) * new.std().mean()
        odd = [res.distances(new + band * h).outside.mean() for h in (0.2, 1)]
        shares.append([found.outside.mean(), beyond.mean(), *odd])
    return [name, n_rows, n_components, *(f"{s:.1%}" for s in np.mean(shares, axis=0))]


def seconds(name):
    data, formula = load(name)
    data, counts, folds = data.drop_duplicates(), range(1, 21), KFold(10)
    model = cw.clusterwise_pls(formula, data, n_clusters=1, scale=False)
    search = GridSearchCV(
        PLSRegression(scale=False), {"n_components": counts}, cv=folds
    )
    y = data[RESPONSES[name]]
    x = data.drop(columns=y.name).to_numpy()
    ours = timed(lambda: cw.select(model, n_components=counts, cv=folds), 3)[1]
    return [name, f"{ours:.3f}", f"{timed(lambda: search.fit(x, y))[1]:.3f}"]


def main(n_splits=40):
    with one_thread():
        table(
            f"New spectra marked as outside, over {n_splits} splits (aim: 5%)",
            [
                "data",
                "training rows",
                "components",
                "ordinary",
                "by the fitted rows' limits",
                "with a foreign band of 0.2 SD",
                "of 1 SD",
            ],
            (marked(*setting, n_splits) for setting in SETTINGS),
        )
        table(
            "CPU seconds to compare 1 to 20 components on ten folds",
            ["data", "select", "GridSearchCV of PLSRegression"],
            map(seconds, ["tecator", "gasoline"]),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
