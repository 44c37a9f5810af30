"""The units of the responses, the predictors and the weights change nothing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statsmodels_cw as cw
from tests.data import two_planes

MODELS = {
    "ols": (cw.clusterwise_ols, {}),
    "cohesion": (cw.clusterwise_ols, {"cohesion": 0.2, "n_clusters": 2}),
    "shared": (cw.clusterwise_ols, {"shared": "~ x3", "n_clusters": 2}),
    "ridge": (cw.clusterwise_ridge, {}),
    "pls": (cw.clusterwise_pls, {}),
    "pcr": (cw.clusterwise_pcr, {}),
    "typological": (cw.TypologicalPLS.from_formula, {"n_clusters": 2}),
    "mixture": (cw.regression_mixture, {}),
}


@pytest.mark.parametrize("name", MODELS)
def test_extreme_units_change_neither_the_clusters_nor_a_prediction(name):
    build, options = MODELS[name]
    rng = np.random.default_rng(len(name))
    data = two_planes(80, len(name)).assign(w=rng.uniform(0.5, 2, 80))

    def fitted(rows):
        return build("y ~ x1 + x2 + x3", rows, weights="w", **options).fit(refine=1)

    plain = fitted(data)
    for weight in (1e-89, 1e89):
        units = dict(zip(data, 10.0 ** rng.uniform(-55, 55, 5), strict=True))
        other = data * (units | {"w": weight})
        res = fitted(other)
        assert_array_equal(res.labels, plain.labels)
        assert_allclose(res.predict(other) / units["y"], plain.predict(data), atol=1e-5)


@pytest.mark.parametrize("name", ["ols", "pls", "mixture"])
def test_a_predictor_far_from_zero_loses_only_its_own_digits(name):
    build, data = MODELS[name][0], two_planes(80)
    data["x1"] = (data.x1 * 1e3).round()
    other = data.assign(x1=data.x1 + 1e14)
    fits = [build("y ~ .", rows, n_clusters=2).fit(refine=1) for rows in (data, other)]
    assert_array_equal(fits[0].labels, fits[1].labels)
    assert_allclose(fits[1].predict(other), fits[0].predict(data), atol=1e-3)
