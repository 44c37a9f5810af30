"""The training rows' variables, as the user gave them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..design.values import tidy
from .layout import Layout


def responses(layout: Layout) -> dict[str, Any]:
    """Return the responses by name."""
    return dict(zip(layout.data.response_names, layout.data.y.T, strict=True))


def design_columns(layout: Layout) -> dict[str, Any]:
    """Return the design's columns by name, without the constant."""
    x = layout.predictors(layout.data.x)
    return dict(zip(layout.predictor_names, x.T, strict=True))


def given_columns(layout: Layout) -> dict[str, Any]:
    """Return the columns of the user's frame, and the formula's other variables."""
    data = layout.data
    found = {} if data.frame is None else {str(n): v for n, v in data.frame.items()}
    found |= {name: v for name, v in data.outside.items() if np.ndim(v) == 1}
    codes = {term[2:-1].split(",")[0] for term in data.qualitative_terms}  # C(code)
    return {
        name: pd.Categorical(tidy(values)) if name in codes else tidy(values)
        for name, values in found.items()
    }


def predictors(layout: Layout) -> dict[str, Any]:
    """Return the variables that the equations read, before any transformation."""
    if layout.data.formula is not None:
        given = given_columns(layout)
        design = layout.data.encoder.predictors
        names = design.keys(design.terms)
        if all(name in given for name in names):  # not so if one is a matrix
            return {name: given[name] for name in names}
    return design_columns(layout)


def named(layout: Layout, names: Any, argument: str) -> dict[str, Any]:
    """Return responses, design columns or columns of the data, by name."""
    known = responses(layout) | design_columns(layout) | given_columns(layout)
    return pick(known, names, argument)


def pick(known: Mapping[str, Any], names: Any, argument: str) -> dict[str, Any]:
    """Return the entries for one name or several, or say which one is unknown."""
    wanted = list(map(str, names if pd.api.types.is_list_like(names) else [names]))
    unknown = [name for name in wanted if name not in known]
    if unknown or not wanted:
        problem = f"names {unknown[0]!r}, which is unknown" if unknown else "is empty"
        listed = ", ".join(map(repr, list(known)[:12])) + ", ..." * (len(known) > 12)
        raise ValueError(f"{argument} {problem}. Choose from {listed}.")
    return {name: known[name] for name in wanted}
