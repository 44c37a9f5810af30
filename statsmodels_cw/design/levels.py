"""The levels of a qualitative factor."""

from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_hashable
from patsy.util import SortAnythingKey

from .messages import listing
from .values import Values, as_index, places_of, refuse_merged, refuse_numbers_as_text

_IDENTIFIER_SHARE = 0.75  # levels for each row; a panel of two periods has 0.5
_NO_LEVELS = ("date", "time", "period", "complex")  # how pandas' names for them start


def learn_levels(
    values: Values, name: str, written: str, declared: bool
) -> tuple[list[Any], np.ndarray]:
    """Return the levels in patsy's order, and each value's place among them.

    `written` is the name as a formula spells it; `declared` says that it is in ``C()``.
    """
    if values.ndim > 1 or not is_hashable(values[0]):
        raise ValueError(
            f"{name!r} must hold one number or one label in each row. Pass a matrix "
            "as a 2-D array, or as separate columns."
        )
    codes, distinct = pd.factorize(values)
    if not declared:
        if (kind := infer_dtype(distinct)).startswith(_NO_LEVELS):
            raise ValueError(
                f"{name!r} holds {kind} values. Convert them to real numbers, write "
                f"C({written}) if it is qualitative, or pass it as time=."
            )
        alternative = f"; write C({written}) if it is qualitative"
        refuse_numbers_as_text(distinct, name, alternative)
    if isinstance(distinct, pd.Categorical):
        levels = distinct.remove_unused_categories().categories.tolist()
    elif values.dtype == bool:
        levels = [False, True]
    else:
        levels = sorted(as_index(distinct).tolist(), key=SortAnythingKey)
    if len(levels) > max(5, _IDENTIFIER_SHARE * len(values)):
        raise ValueError(
            f"{name!r} has {len(levels):,} levels in {len(values):,} rows (such as "
            f"{levels[0]!r}), so it identifies rows and cannot predict them. Leave it "
            f"out of the formula (with a dot, '. - {written}'), or make it the index."
        )
    refuse_merged(distinct, name)
    _refuse_respelt(levels, name)
    return levels, places_of(distinct, levels)[codes]


def level_codes(values: Values, levels: list[Any], name: str) -> np.ndarray:
    """Find each value's place among `levels`; -1 where it is missing."""
    codes = places_of(values, levels)
    others = values[codes < 0]
    if len(unknown := others[~pd.isna(others)]):
        raise ValueError(
            f"{name!r} has the level {as_index(unknown[:1]).tolist()[0]!r}, which the "
            f"model does not know. The known levels are {listing(levels)}. Correct or "
            "drop those rows."
        )
    return codes


def _refuse_respelt(levels: list[Any], name: str) -> None:
    """Raise if two levels differ only by spaces, case or the coding of accents."""
    seen: dict[str, str] = {}
    for level in (level for level in levels if isinstance(level, str)):
        key = " ".join(normalize("NFKC", level).split()).rstrip(".")
        # In a short code, such as the genotype "Aa", case is meant.
        twin = seen.setdefault(key.casefold() if len(key) > 3 else key, level)
        if twin != level:
            raise ValueError(
                f"{name!r} has the levels {twin!a} and {level!a}, which look like "
                "one. Spell them alike, for instance with .str.strip().str.lower(); "
                "if they differ, list them in C(..., levels=)."
            )
