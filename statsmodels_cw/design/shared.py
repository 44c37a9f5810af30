"""Terms with one coefficient for all clusters."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .data import Data
from .messages import listing
from .syntax import Terms, expand, parse


def shared_terms(formula: str, columns: Collection[str], dot: Sequence[str]) -> Terms:
    """Read a one-sided formula; it has an intercept only if it says ``1``."""
    left, right = parse(formula)
    if left is not None:
        raise ValueError(f"shared={formula!r} must be one-sided, as in '~ z1 + z2'.")
    return expand(right, columns, dot, intercept=False)


def with_shared(data: Data, shared: Any, dot: Sequence[str] = ()) -> Data:
    """Mark as shared the terms of a one-sided formula, or a list of columns."""
    places = np.arange(len(data.column_names))
    lookup: dict[Any, Any] = dict(enumerate(places[data.constant_added :]))
    lookup |= dict(zip(data.column_names, places, strict=True))
    for term, columns in data.terms.items():
        lookup[term] = lookup[data.term_factors[term]] = places[columns]
    if isinstance(shared, str):
        terms = shared_terms(shared, data.column_names, dot)
        shared = [frozenset(symbol.name for symbol in term) for term in terms]
    found: set[int] = set()
    for item in np.atleast_1d(np.array(shared, object)):
        key = item if isinstance(item, frozenset | Integral) else str(item)
        if key not in lookup:
            name = (
                ":".join(item) or "Intercept" if isinstance(item, frozenset) else item
            )
            raise ValueError(
                f"shared names {name!r}, which is not in the model. Its terms are "
                f"{listing(data.terms)}."
            )
        found.update(np.atleast_1d(lookup[key]).tolist())
    return replace(data, shared=tuple(sorted(found)))
