import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import statsmodels_cw as cw


@pytest.fixture
def cigarettes():
    return cw.datasets.load_cigarettes()


@pytest.fixture(params=["statsmodels", "one cluster"])
def course_fit(request, cigarettes):
    formula = "CO ~ TAR + NICOTINE + WEIGHT"
    if request.param == "statsmodels":
        return smf.ols(formula, cigarettes).fit()
    return cw.clusterwise_ols(formula, cigarettes, n_clusters=1).fit()


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(48, 4)), columns=list("yabc"))
    data["g"], data["h"] = rng.choice(list("pqr"), 48), rng.choice(list("uv"), 48)
    data["w"] = rng.uniform(0.5, 3, 48)
    data["b"] += data["a"] + 2
    data["y"] += 3 + data["a"] * (data["g"] == "q") + 0.5 * data["b"]
    return data.set_axis([f"row {i}" for i in range(48)])
