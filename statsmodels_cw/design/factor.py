"""A factor of a formula, as training defined it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from patsy.util import SortAnythingKey

from .expression import Expression, Outcome
from .values import (
    Values,
    as_numbers,
    is_numeric,
    missing_rows,
    plain_labels,
    refuse_numbers_as_text,
    tidy,
)
from .variable import level_codes

_IDENTIFIER_SHARE = 0.75  # levels for each row; a panel of two periods has 0.5


class Factor(NamedTuple):
    """A variable or an expression, numeric or qualitative."""

    name: str
    expression: Expression | None
    width: int = 1  # the columns of a numeric factor
    levels: list[Any] | None = None  # None for a numeric factor

    @property
    def inputs(self) -> list[str]:
        """The variables that it reads."""
        return self.expression.inputs if self.expression else [self.name]

    def coded(self, values: Values) -> np.ndarray:
        """Turn this factor's values into numbers, or into level codes."""
        if self.levels is None:
            return as_numbers(values, self.name)
        return level_codes(values, self.levels, self.name)

    def encode(self, variables: Mapping[str, Values]) -> np.ndarray:
        """Code new rows; a row with a missing input gets NaN, or the code -1."""
        if self.expression is None:
            return self.coded(variables[self.name])
        inputs = [variables[name] for name in self.inputs]
        usable = np.ones(len(inputs[0]) if inputs else 1, dtype=bool)
        for values in () if self.expression.reads_missing else inputs:
            if (absent := missing_rows(values)) is not None:
                usable &= ~absent
        coded: np.ndarray
        if self.levels is None:
            coded = np.full((len(usable), self.width), np.nan)
        else:
            coded = np.full(len(usable), -1)
        if usable.any():
            found = self.coded(self.expression.evaluate([v[usable] for v in inputs]))
            coded[usable] = found.reshape(-1, *coded.shape[1:])
        return coded


def learn_factor(name: str, expression: Expression | None, outcome: Outcome) -> Factor:
    """Define a factor from its training values, none of which is missing."""
    values = outcome.values
    written = name if expression or name.isidentifier() else f"`{name}`"
    if not outcome.declared_qualitative:
        if values.ndim == 2:
            return Factor(name, expression, as_numbers(values, name).shape[1])
        if is_numeric(values):
            return Factor(name, expression)
        if values.dtype.kind in "mMc":
            raise ValueError(
                f"{name!r} holds {values.dtype} values. Convert them to real numbers, "
                f"or write C({written}) if it is qualitative."
            )
        alternative = f"; write C({written}) if it is qualitative"
        refuse_numbers_as_text(values, name, alternative)
    if outcome.levels is not None:
        return Factor(name, expression, levels=plain_labels(list(outcome.levels)))
    levels = _levels(values, name)
    if len(levels) > max(5, _IDENTIFIER_SHARE * len(values)):
        raise ValueError(
            f"{name!r} has {len(levels):,} levels in {len(values):,} rows (such as "
            f"{levels[0]!r}), so it identifies rows and cannot predict them. Leave it "
            f"out of the formula (with a dot, '. - {written}'), or make it the index."
        )
    return Factor(name, expression, levels=levels)


def _levels(values: Values, name: str) -> list[Any]:
    if isinstance(values, pd.Categorical):
        return values.remove_unused_categories().categories.tolist()
    if tidy(values).dtype == bool:
        return [False, True]
    try:
        levels = plain_labels(pd.unique(values))
    except (TypeError, ValueError):
        raise ValueError(
            f"{name!r} must hold one number or one label in each row. Pass a matrix as "
            "a 2-D array, or as separate columns."
        ) from None
    try:
        return sorted(levels)
    except TypeError:
        return sorted(levels, key=SortAnythingKey)
