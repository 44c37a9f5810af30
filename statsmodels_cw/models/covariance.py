"""Checks of `cov_type` and `cov_kwds`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.sandwich_covariance import kernel_dict

from ..design import Data, align
from ..inference.base import CovarianceRequest
from .arguments import flag, whole_number

# Each kind's options; all take use_t too.
_OPTIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("auto", "bootstrap", "nonrobust", "HC0", "HC1", "HC2", "HC3"), ()),
    "cluster": ("groups", "use_correction", "df_correction"),
    "HAC": ("maxlags", "kernel", "weights_func", "use_correction"),
}


def read_covariance(cov_type: str, cov_kwds: Any, data: Data) -> CovarianceRequest:
    """Return the request, with any values by row lined up with the training rows."""
    kind = {name.lower(): name for name in _OPTIONS}.get(str(cov_type).lower())
    if kind is None:
        raise ValueError(
            f"cov_type={cov_type!r} is unknown. Use one of "
            f"{', '.join(map(repr, _OPTIONS))}."
        )
    if cov_kwds is not None and not isinstance(cov_kwds, Mapping):
        raise ValueError("cov_kwds must be a dict, such as {'maxlags': 4}.")
    given = {key: value for key, value in (cov_kwds or {}).items() if value is not None}
    allowed = (*_OPTIONS[kind], "use_t")
    if unknown := [key for key in given if key not in allowed]:
        raise ValueError(
            f"cov_kwds has {unknown[0]!r}, which cov_type={kind!r} does not take. "
            f"Its options are {', '.join(allowed)}."
        )
    # statsmodels' defaults
    options: dict[str, Any] = {
        "use_t": kind in ("auto", "bootstrap", "nonrobust"),
        "use_correction": kind == "cluster",
        "df_correction": True,
    }
    options |= {key: flag(given[key], key) for key in options if key in given}
    if kind == "cluster":
        options["groups"] = _groups(given.get("groups"), data)
    if kind == "HAC":
        options["lag_weights"] = _lag_weights(given, data)
    return CovarianceRequest(kind, **options)


def _lag_weights(given: dict[str, Any], data: Data) -> np.ndarray:
    """Return the kernel's weights; by default Bartlett's, at Newey and West's lags."""
    length = len(data.y) if data.time is None else data.time.max() + 1
    lags = given.get("maxlags", int(4 * (length / 100) ** (2 / 9)))
    kernel = given.get("kernel", given.get("weights_func", "bartlett"))
    if isinstance(kernel, str) and kernel in kernel_dict:
        kernel = kernel_dict[kernel]
    if not callable(kernel):
        raise ValueError(
            f"kernel={kernel!r} is unknown. Use 'bartlett', 'uniform', or a function "
            "from the number of lags to their weights."
        )
    return np.array(kernel(whole_number(lags, "maxlags", 0)), float)


def _groups(groups: Any, data: Data) -> np.ndarray:
    """Return the codes (n, ways) by which to cluster the errors."""
    if groups is not None:
        ways = [align(way, data, "cov_kwds['groups']") for way in _ways(groups)]
    elif data.groups is not None:
        ways = [data.groups]
    else:
        raise ValueError(
            "cov_type='cluster' needs groups. Give the model groups=, or pass "
            "cov_kwds={'groups': ...} with a column's name or a value for each row."
        )
    if not 1 <= len(ways) <= 2:
        raise ValueError(
            f"cov_kwds['groups'] has {len(ways)} columns. Errors can be clustered "
            "in one way or two."
        )
    codes = np.column_stack([pd.factorize(way)[0] for way in ways])
    if not codes.max(axis=0).all():
        raise ValueError(
            "Clustered errors need at least two groups, and all the rows are in one."
        )
    return codes


def _ways(groups: Any) -> list[Any]:
    """Split groups that come as several columns, or as several names of columns."""
    if isinstance(groups, pd.DataFrame):
        return [column for _, column in groups.items()]
    if isinstance(groups, list | tuple) and len(groups) <= 2:
        return list(groups)
    return list(np.asarray(groups).T) if np.ndim(groups) == 2 else [groups]
