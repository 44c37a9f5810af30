"""Checks of the arguments that models and functions share."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ..design import Data, align


def is_auto(value: Any) -> bool:
    """Return whether an argument is left to the data."""
    return isinstance(value, str) and value == "auto"


def whole_number(value: Any, name: str, least: int = 1, other: str = "") -> int:
    """Return an integer argument, or refuse it; `other` names what else is allowed."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(
            f"{name}={value!r} must be an integer of at least {least}{other}."
        )
    return int(value)


def non_negative(value: Any, name: str, other: str = "") -> float:
    """Return a finite number that is not negative, or refuse it."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name}={value!r} must be a number, zero or more{other}.")
    return float(value)


def flag(value: Any, name: str) -> bool:
    """Return True or False, and refuse anything else."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name}={value!r} must be True or False.")
    return bool(value)


def per_cluster(
    value: Any, name: str, n_clusters: Any, check: Callable[..., float]
) -> tuple[float, ...] | None:
    """Return one value for all clusters, one for each, or None for ``"auto"``."""
    if is_auto(value):
        return None
    other = ", one for each cluster, or 'auto'"
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (check(value, name, other=other),)
    values = tuple(check(item, name, other=other) for item in value)
    if len(values) != n_clusters:
        raise ValueError(
            f"{name} has {len(values)} values, but n_clusters={n_clusters!r}. Give one "
            f"value for all, or set n_clusters={len(values)}."
        )
    return values


def partition(
    labels: Any, data: Data, name: str, n_clusters: Any
) -> tuple[np.ndarray, list[str]]:
    """Return the user's labels as codes from 0, in sorted order, and their names."""
    codes, names = pd.factorize(align(labels, data, name), sort=True)
    if not is_auto(n_clusters) and len(names) != n_clusters:
        raise ValueError(
            f"{name} has {len(names)} different values, but n_clusters={n_clusters}. "
            "Make them agree, or leave n_clusters out."
        )
    if data.groups is not None and data.group_names is not None:
        of_group = np.empty(len(data.group_names), np.intp)
        of_group[data.groups] = codes
        split = data.groups[of_group[data.groups] != codes]
        if len(split):
            raise ValueError(
                f"{name} splits the group {data.group_names[split[0]]!r} between "
                "clusters. Give all its rows one label, or leave groups out."
            )
    if data.weights is not None and not np.bincount(codes, data.weights).all():
        raise ValueError(
            f"A cluster of {name} has only rows of weight zero. Drop them."
        )
    return codes, list(map(str, names))
