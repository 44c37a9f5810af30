"""Equations as text, with the digits that they need."""

from collections.abc import Sequence

import numpy as np


class Equations(tuple[str, ...]):
    """Each cluster's equation; with several responses, a line for each."""

    def __repr__(self) -> str:
        return "\n".join(
            f"cluster {k}: {line}"
            for k, text in enumerate(self)
            for line in text.split("\n")
        )


def _rounded(value: float, error: float) -> str:
    """Write a positive number to within `error`, and to three digits at least."""
    needed = np.floor(np.log10(value)) + 1 - np.floor(np.log10(2 * error))
    digits = int(np.clip(needed, 3, 17))
    return repr(float(f"{value:.{digits}g}")).removesuffix(".0")


def equation(
    response: str,
    coefficients: np.ndarray,
    names: Sequence[str],
    reach: np.ndarray,
    tolerance: float,
) -> str:
    """Write an equation that errs by at most `tolerance` where ``|x| <= reach``.

    The intercept's name is empty. Terms whose coefficient is zero are left out.
    """
    used = np.flatnonzero(coefficients * reach)
    text = ""
    for j in used.tolist():
        size = _rounded(abs(coefficients[j]), tolerance / len(used) / reach[j])
        signs = (" + ", " - ") if text else ("", "-")
        text += signs[int(coefficients[j] < 0)] + size + (names[j] and f" * {names[j]}")
    return f"{response} = {text or 0}"
