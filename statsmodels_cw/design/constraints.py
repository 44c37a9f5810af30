"""Linear hypotheses, written as statsmodels' tests accept them."""

from typing import Any

import numpy as np
from patsy import PatsyError
from patsy.constraint import linear_constraint


def parse_constraints(
    hypothesis: Any, names: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return R and q of ``R b = q``, from text, a matrix or a pair."""
    try:
        parsed = linear_constraint(hypothesis, names)
    except PatsyError as error:
        known = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
        raise ValueError(
            f"The hypothesis cannot be read ({error.message}). Write it with the "
            f"coefficients' names: {known}."
        ) from None
    return parsed.coefs, parsed.constants[:, 0]
