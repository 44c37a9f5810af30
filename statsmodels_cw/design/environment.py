"""The namespace in which a formula finds the caller's functions and arrays."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from patsy import EvalEnvironment


def capture_environment(eval_env: Any, reference: int = 1) -> EvalEnvironment:
    """Capture the namespace of a formula, with ``np`` always in it.

    Parameters
    ----------
    eval_env : int, dict or patsy.EvalEnvironment
        A namespace, or how many frames above the user's call to look for one.
        As in statsmodels, -1 is an empty namespace and None is 0.
    reference : int
        Frames between the caller of this function and the user's call.

    Returns
    -------
    patsy.EvalEnvironment
    """
    if eval_env is None:
        eval_env = 0
    if isinstance(eval_env, Mapping):
        eval_env = EvalEnvironment([eval_env])
    elif not isinstance(eval_env, Integral | EvalEnvironment):
        raise TypeError(
            "eval_env must be an integer, a dict or a patsy EvalEnvironment, not "
            f"{type(eval_env).__name__}."
        )
    elif eval_env == -1:
        eval_env = EvalEnvironment([])
    captured = EvalEnvironment.capture(eval_env, reference=reference + 1)
    return captured.with_outer_namespace({"np": np})
