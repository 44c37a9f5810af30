"""New rows are assigned and predicted from their predictors alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

import statsmodels_cw as cw
from tests.data import crossing_lines, two_planes

TRAIN, NEW = two_planes(151, gap=1.5), two_planes(30, seed=1, gap=1.5)
COLUMNS = ["x1", "x2", "x3"]
LABELS = np.arange(151) % 2
PARTS = [TRAIN[COLUMNS][k == LABELS] for k in (0, 1)]
POOLED = sum((len(part) - 1) * part.cov() for part in PARTS) / (151 - 2)


def known(assign):
    return cw.clusterwise_ols("y ~ .", TRAIN).fit_partition(LABELS, assign)


@pytest.mark.parametrize("rule", ["lda", "qda"])
def test_discriminant_analysis_is_bayes_rule(rule):
    densities = np.column_stack(
        [
            len(part)
            * multivariate_normal(
                part.mean(), POOLED if rule == "lda" else part.cov()
            ).pdf(NEW[COLUMNS])
            for part in PARTS
        ]
    )
    assert_allclose(
        known(rule).predict_proba(NEW), densities / densities.sum(1)[:, None]
    )


def test_neighbours_use_the_within_cluster_distance():
    res = known("knn")
    theirs = KNeighborsClassifier(
        res._analysis.predictor.rule.classify.k,
        algorithm="brute",
        metric="mahalanobis",
        metric_params={"VI": np.linalg.inv(POOLED)},
    ).fit(TRAIN[COLUMNS].to_numpy(), LABELS)
    assert_allclose(
        res.predict_proba(NEW), theirs.predict_proba(NEW[COLUMNS].to_numpy())
    )


def test_any_classifier_can_assign():
    theirs = LogisticRegression().fit(TRAIN[COLUMNS], LABELS)
    expected = theirs.predict_proba(NEW[COLUMNS])
    assert_allclose(known(LogisticRegression()).predict_proba(NEW), expected, 1e-6)
    hard = RidgeClassifier().fit(TRAIN[COLUMNS], LABELS).predict(NEW[COLUMNS])
    assert_array_equal(known(RidgeClassifier()).predict_cluster(NEW), hard)


def test_direct_and_weighted_predictions_follow_the_paper():
    res = known("lda")
    values = NEW.assign(y=1.0).to_numpy() @ res.params.to_numpy()
    shares = res.predict_proba(NEW).to_numpy()
    assert_allclose(res.predict(NEW), np.sum(shares * values, axis=1))
    assert_allclose(
        res.predict(NEW, method="direct"), values[range(30), shares.argmax(1)]
    )
    assert_allclose(res.clusters[1].predict(NEW), values[:, 1])
    with pytest.raises(ValueError, match="'weighted' or 'direct'"):
        res.predict(NEW, method="hard")


@pytest.mark.parametrize("rule", ["lda", "qda", "knn", "auto"])
def test_a_faint_component_that_tells_the_clusters_apart_is_picked(rule):
    rng = np.random.default_rng(0)
    z = np.arange(260) % 2
    latent = np.column_stack(
        [10 * rng.normal(size=(260, 4)), z + 0.1 * rng.normal(size=260)]
    )
    x = latent @ rng.normal(size=(5, 300)) + 0.1 * rng.normal(size=(260, 300))
    model = cw.ClusterwisePLS((latent[:, 0] * (1 - 2 * z))[:60], x[:60], n_components=3)
    assert_array_equal(
        model.fit_partition(z[:60], rule).predict_cluster(x[60:]), z[60:]
    )


def test_auto_follows_the_shape_of_the_clusters():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 400)
    stripes = pd.DataFrame(
        {"x": x, "y": 10 * (x.astype(int) % 2) + rng.normal(size=400)}
    )
    fits = [
        cw.clusterwise_ols(formula, data, n_clusters=2).fit()
        for formula, data in [
            ("y ~ x", stripes),
            ("y ~ x", crossing_lines()),
            ("y ~ .", two_planes()),
        ]
    ]
    assert [res.assign for res in fits] == ["knn", "prior", "lda"]


def test_a_known_group_keeps_its_cluster():
    data = crossing_lines(200).assign(firm=[f"f{i % 20}" for i in range(200)])
    res = cw.clusterwise_ols("y ~ x", data, n_clusters=2, groups="firm").fit()
    new = pd.DataFrame({"x": 1.5, "firm": ["f0", "f1", "other"]})
    assert_allclose(res.predict(new), [-3, 3, 0], atol=0.8)
    assert_allclose(res.predict(new[["x"]], groups=new.firm), res.predict(new))
    frame = res.get_prediction(new).summary_frame()
    widths = frame.obs_ci_upper - frame.obs_ci_lower
    assert widths[0] == pytest.approx(2 * 1.96 * 0.3, rel=0.3)
    assert widths[2] > 6


@pytest.mark.parametrize("n_clusters", [1, 2])
def test_every_method_gives_one_row_for_each_row(n_clusters):
    res = cw.clusterwise_ols("y ~ .", TRAIN, n_clusters=n_clusters).fit(assign="lda")
    new = NEW.iloc[:4, ::-1].set_axis(list("aabb")).assign(y="never read")
    holed = new.assign(x2=new.x2.mask([False, True, False, False]))
    methods = [
        res.predict,
        res.predict_proba,
        res.predict_cluster,
        res.clusters[0].predict,
    ]
    for method in [*methods, lambda rows: res.get_prediction(rows).summary_frame()]:
        found = method(holed)
        assert list(found.index) == list("aabb")
        assert np.all(pd.isna(found.iloc[1]))
        assert_allclose(found.iloc[[0, 2, 3]], method(NEW[:4]).iloc[[0, 2, 3]])
        assert_allclose(method(NEW.iloc[2]), found.iloc[[2]])
        assert_allclose(method(NEW.iloc[2].to_dict()), found.iloc[[2]])
        assert len(method(NEW[:0])) == 0
        assert np.all(pd.isna(method(holed.iloc[[1]])))


def test_intervals_widen_where_the_cluster_is_in_doubt():
    res = cw.clusterwise_ols("y ~ x", crossing_lines(400), n_clusters=2).fit()
    prediction = res.get_prediction({"x": [0.0, 2.0]})
    widths = np.diff(prediction.conf_int(obs=True))[:, 0]
    assert widths[0] < 2.5 < 8 < widths[1]
    assert_allclose(prediction.predicted_mean, res.predict({"x": [0.0, 2.0]}))
    assert np.all(np.diff(prediction.conf_int(True, alpha=1e-4))[:, 0] > widths)


def test_auto_does_not_learn_the_chance_labels_at_a_crossing():
    rules = []
    for seed in range(8):
        rng, z = np.random.default_rng(seed), np.arange(200) % 2
        x = rng.normal(size=(200, 4)) + np.outer(z, [6, 0, 0, 0])
        y = np.where(z, -x[:, 1], x[:, 2]) + 0.15 * rng.normal(size=200)
        model = cw.ClusterwisePLS(y, x, n_clusters=2, n_components=4)
        rules.append(model.fit().assign)
    assert "knn" not in rules
