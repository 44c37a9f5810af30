"""Checks of a panel's entities, periods and terms."""

from typing import Any

import numpy as np
import pandas as pd

from ..engine.panel.effects import Effects, Grid
from ..engine.sample import Sample
from .data import Data
from .messages import listing
from .rows import IndexLevel

_ABSORBED = 1e-9  # of a column's length is left


def entity_and_time(data: Any, entity: Any, time: Any) -> tuple[Any, Any]:
    """Return the two arguments; a two-level index stands in for those not given."""
    index = getattr(data, "index", None)
    if isinstance(index, pd.MultiIndex) and index.nlevels == 2:
        first, second = (
            name if isinstance(name, str) else IndexLevel(place)
            for place, name in enumerate(index.names)
        )
        if (isinstance(entity, str) and entity == second) or (
            isinstance(time, str) and time == first
        ):
            first, second = second, first
        return first if entity is None else entity, second if time is None else time
    if entity is None or time is None:
        raise ValueError(
            "A panel needs entity= and time=, each a column's name or a value for each "
            "row; or else data with a two-level index, entity first."
        )
    return entity, time


def refuse_repeats(data: Data) -> None:
    """Refuse two rows of one entity in one period."""
    assert data.groups is not None and data.group_names is not None
    assert data.time is not None and data.periods is not None
    cells = np.sort(data.groups.astype(np.int64) * len(data.periods) + data.time)
    repeated = np.unique(cells[1:][cells[1:] == cells[:-1]])
    if len(repeated):
        entities, periods = np.divmod(repeated, len(data.periods))
        pairs = zip(data.group_names[entities], data.periods[periods], strict=True)
        raise ValueError(
            "These (entity, period) pairs have more than one row: "
            f"{listing(list(pairs), 5)}. Drop or average the repeats, or check the "
            "entity and time columns."
        )


def single_rows(data: Data) -> np.ndarray:
    """Mark the entities that have just one row of positive weight."""
    assert data.groups is not None
    counted = None if data.weights is None else data.weights > 0
    return np.bincount(data.groups, counted) == 1


def refuse_absorbed(data: Data, sample: Sample, effects: Effects) -> None:
    """Refuse a term, or a response, of which the effects leave nothing."""
    grid = Grid(sample.counted(), effects)
    given = np.hstack([data.x, data.y])[sample.w > 0]
    within = grid.within(given)
    net = grid.less(within, grid.time_effects(within))
    spread = grid.lengths(within - within.mean(axis=0))
    absorbed = np.abs(net).max(axis=0) <= _ABSORBED * spread / np.sqrt(len(net))
    terms = data.terms | {data.response_names[0]: slice(-1, None)}
    if data.constant is not None:
        absorbed[data.constant] = False
    names = [name for name, columns in terms.items() if absorbed[columns].all()]
    if not names:
        return
    steady = [name for name in names if not within[:, terms[name]].any()]
    if steady and effects.entity:
        raise ValueError(
            f"The entity effects absorb {listing(steady)}: no entity's value changes "
            "over time. Leave that out, or pass entity_effects=False."
        )
    if effects.time:
        raise ValueError(
            f"The time effects absorb {listing(names)}: all entities' values change "
            "alike. Leave that out, or pass time_effects=False."
        )


def lags_by_hand(data: Data) -> list[str]:
    """Name the columns that equal the response of the entity's previous period."""
    assert data.groups is not None and data.time is not None
    order = np.lexsort((data.time, data.groups))
    follows = (np.diff(data.groups[order]) == 0) & (np.diff(data.time[order]) == 1)
    later, earlier = order[1:][follows], order[:-1][follows]
    tolerance = 1e-4 * data.y.std()  # a file may round the two differently
    equal = np.all(np.abs(data.x[later] - data.y[earlier]) <= tolerance, axis=0)
    return [data.column_names[j] for j in np.flatnonzero(equal & follows.any())]
