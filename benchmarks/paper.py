"""The paper's Table 1, beside the error of knowing the true clusters."""

import numpy as np

import statsmodels_cw as cw

from .common import one_thread, table

SEEDS = range(10)
RULES = [
    (rule, how) for rule in ("knn", "lda", "qda") for how in ("direct", "weighted")
]


def folds_for(n, seed):
    fold = np.random.default_rng(seed).permutation(n) % 10
    return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(10)]


def rmse_knowing_clusters(data, folds):
    truth, errors = np.arange(len(data)) % 2, []
    for train, test in folds:
        model = cw.clusterwise_pls("y ~ .", data.iloc[train], n_components=1)
        res = model.fit_partition(truth[train])
        for z in (0, 1):
            cluster = res.clusters[res.labels[truth[train] == z].iloc[0]]
            new = data.iloc[test[truth[test] == z]]
            errors += list(new["y"] - cluster.predict(new))
    return np.sqrt(np.mean(np.square(errors)))


def rmse(data, folds, n_clusters, rule, how):
    model = cw.clusterwise_pls("y ~ .", data, n_clusters=n_clusters, n_components=1)
    return cw.cross_validate(model, folds, rule, how, n_starts=20, refine=0).rmse


def rows(errors):
    sets = [[cw.datasets.simulate(case, errors, s) for s in SEEDS] for case in (1, 2)]

    def means(measure, *settings):
        by_case = (
            [
                measure(data, folds_for(len(data), s), *settings)
                for s, data in enumerate(case)
            ]
            for case in sets
        )
        return [f"{np.mean(values):.2f}" for values in by_case]

    yield [1, "", "", *means(rmse, 1, "lda", "direct")]
    yield [2, "true clusters", "", *means(rmse_knowing_clusters)]
    for n_clusters in (2, 5):
        for rule, how in [*RULES, ("auto", "weighted")]:
            yield [n_clusters, rule, how, *means(rmse, n_clusters, rule, how)]


if __name__ == "__main__":
    with one_thread():
        for errors in ("normal", "uniform"):
            title = f"10-fold RMSE.p, {errors} errors, mean of {len(SEEDS)} data sets"
            table(
                title,
                ["K", "Assignment", "Prediction", "Case 1", "Case 2"],
                rows(errors),
            )
