"""Read the ``cv`` argument: which rows are held out together."""

import warnings
from collections.abc import Iterable
from copy import copy, deepcopy
from typing import Any

import numpy as np
import pandas as pd

from ..design import Data, align
from ..engine.dependence import Groups, RepeatedRows, Split
from ..engine.sample import Sample
from ..evidence.folds import make_splits
from ..models.arguments import whole_number

_OTHER_FORMS = ", 'loo', a fold for each row, or a scikit-learn splitter"


def read_splits(
    cv: Any, data: Data, sample: Sample, rng: np.random.Generator
) -> list[Split]:
    """Return the training and test positions that `cv` stands for."""
    if isinstance(cv, str) and cv.lower() == "loo":
        return make_splits(sample, len(sample), rng)
    if not isinstance(cv, Iterable) and not hasattr(cv, "get_n_splits"):
        return make_splits(sample, whole_number(cv, "cv", 2, _OTHER_FORMS), rng)
    splits = _given_splits(cv, data, sample, rng)
    if not splits or any(len(np.intersect1d(*split)) for split in splits):
        raise ValueError(
            "cv must give at least one (train, test) pair of positions, with no row in "
            "both."
        )
    if not all(sample.w[train].any() for train, _ in splits):
        raise ValueError("A fold of cv leaves no row to fit. Use two folds or more.")
    _warn_of_leaks(splits, sample)
    return splits


def _given_splits(
    cv: Any, data: Data, sample: Sample, rng: np.random.Generator
) -> list[Split]:
    cv = getattr(cv, "test_fold", cv)  # of a PredefinedSplit, for the rows as given
    if hasattr(cv, "get_n_splits"):
        return _from_splitter(cv, sample, rng)
    if not hasattr(cv, "__len__"):
        cv = list(cv)
    if isinstance(cv, str) or not pd.api.types.is_list_like(next(iter(cv), ())):
        return _from_folds(align(cv, data, "cv"))
    return _from_pairs(list(cv), data)


def _from_splitter(cv: Any, sample: Sample, rng: np.random.Generator) -> list[Split]:
    if getattr(cv, "random_state", 0) is None:  # or it would use the global state
        cv = copy(cv)
        cv.random_state = int(deepcopy(rng).integers(2**31))
    y = sample.y[:, 0] if sample.y.shape[1] == 1 else sample.y
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        return list(cv.split(sample.x, y, sample.groups))


def _from_folds(folds: np.ndarray) -> list[Split]:
    """Hold out each fold in turn; as in scikit-learn, fold -1 never."""
    codes, names = pd.factorize(folds, sort=True)
    return [
        (np.flatnonzero(codes != code), np.flatnonzero(codes == code))
        for code, name in enumerate(names)
        if name != -1
    ]


def _from_pairs(pairs: list[Any], data: Data) -> list[Split]:
    """Read positions or masks, among the model's rows or else among those given."""
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            "cv must list (train, test) pairs of positions, or a fold for each row."
        )
    parts = [np.asarray(part) for pair in pairs for part in pair]
    reach = max(
        (len(p) if p.dtype == bool else p.max(initial=0) + 1 for p in parts), default=0
    )
    if reach > data.n_given:
        raise ValueError(
            f"cv goes past the {data.n_given:,} rows. Give positions counted from 0, "
            "not row labels."
        )
    places = np.arange(len(data.y))
    if reach > len(places):  # they count rows that were dropped
        places = np.full(data.n_given, -1)
        places[data.positions] = np.arange(len(data.y))
    kept = [found[found >= 0] for found in (places[part] for part in parts)]
    return [split for split in zip(kept[::2], kept[1::2], strict=True) if len(split[1])]


def _warn_of_leaks(splits: list[Split], sample: Sample) -> None:
    """Say so if held-out rows have their group, or a copy, among the training rows."""
    dependence = sample.dependence
    if not (
        isinstance(dependence, Groups | RepeatedRows) and sample.predicts_new_groups
    ):
        return
    blocks = dependence.blocks
    count = sum(np.isin(blocks[test], blocks[train]).sum() for train, test in splits)
    if count:
        twin = "a row of their group" if isinstance(dependence, Groups) else "a copy"
        warnings.warn(
            f"With this cv, {count:,} held-out rows have {twin} among the training "
            f"rows, so the error is too low for new {dependence.noun}. A number of "
            "folds, as in cv=10, or cv='loo' keeps them together.",
            stacklevel=4,
        )
