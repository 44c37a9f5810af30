"""The frame that most of these tests start from, and a short way to read it."""

import numpy as np
import pandas as pd

from statsmodels_cw.design import capture_environment, from_formula


def make_frame(n=30):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.uniform(1, 9, n),
            "z": rng.normal(size=n),
            "k": np.arange(n) % 4,
            "g": np.resize(["b", "a", "c"], n),
            "flag": np.arange(n) % 5 < 2,
        }
    )


def read(formula, data, eval_env=0, **options):
    return from_formula(formula, data, env=capture_environment(eval_env), **options)
