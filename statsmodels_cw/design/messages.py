"""Pieces of error messages."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import islice
from typing import Any

import numpy as np

_R_FUNCTIONS = {
    "poly": "x + I(x**2)",
    "factor": "C(g)",
    "ordered": "C(g, Poly)",
    "relevel": "C(g, Treatment('baseline'))",
    "interaction": "a:b",
    "ns": "cr(x, df=4, constraints='center')",
    "s": "bs(x, df=5)",
    "ln": "np.log(x)",
    "ifelse": "np.where(condition, a, b)",
    "diff": "I(x - lag(x)), with time=",
    "cbind": "y1 + y2 ~ x",
    "offset": "offset= beside the formula",
}


def listing(items: Collection[Any], limit: int = 12) -> str:
    """Show the first few of `items`."""
    shown = ", ".join(repr(item) for item in islice(items, limit))
    return shown if len(items) <= limit else f"{shown}, ... ({len(items):,} in all)"


def unknown_function(name: str, term: str) -> ValueError:
    """Explain that a formula calls `name` in vain, and how it is spelt here."""
    known = f"np.{name}" if hasattr(np, name) else "backticks around a column"
    return ValueError(
        f"In {term!r}, {name!r} is not a known function. Write "
        f"{_R_FUNCTIONS.get(name, known)}, or define it where the model is built."
    )


def unknown_column(name: str, columns: Collection[str]) -> ValueError:
    """Explain that `name` is not among `columns`, with the likely reason."""
    found = f"The columns are {listing(columns)}." if columns else "It has no columns."
    cause = _likely_cause(name, columns)
    return ValueError(f"The data has no column {name!r}. {found} {cause}".strip())


def _likely_cause(name: str, columns: Collection[str]) -> str:
    if len(columns) == 1:
        for separator in ";\t|,":
            if separator in next(iter(columns)):
                return f"The file was not split: read it with sep={separator!r}."
    folded = {column.strip().casefold(): column for column in columns}
    wanted = name.strip().casefold()
    nearest = get_close_matches(wanted, folded, n=1) or [
        column for column in folded if column.startswith(f"{wanted} ")
    ]
    unnamed = sum(column.startswith("Unnamed: ") for column in columns)
    if wanted not in folded and (unnamed > 1 or len(columns) - unnamed == 1):
        return (
            "If the data comes from a file, check its separator (sep=) and whether "
            "a title stands above its header (skiprows=)."
        )
    if not nearest:
        return ""
    match = folded[nearest[0]]
    spelling = "" if match.isidentifier() else f" (`{match}` in a formula)"
    return f"The nearest is {match!r}{spelling}."
