"""Cross-validate a grid of settings, all on the same folds."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..engine.capacity import TooFewRowsError
from ..engine.dependence import Split
from ..engine.partition.search import Effort
from ..evidence.folds import OutOfFold, Searcher, out_of_fold
from ..evidence.path import fewer_components
from ..models import ClusterwiseModel
from ..models.arguments import whole_number
from ..runtime.progress import Progress

_SIZES = ("n_clusters", "n_components")

Setting = dict[str, Any]


class Entry(NamedTuple):
    """One setting with one assignment rule, and how it predicted."""

    setting: Setting
    model: ClusterwiseModel | None  # None for the mean alone: no components
    rule: Any
    held_out: OutOfFold | None  # None if the folds cannot hold so many clusters


def is_count(value: Any) -> bool:
    """Return whether a value is one whole number, not a list of them or "auto"."""
    return isinstance(value, Integral) and not isinstance(value, bool)


@dataclass
class Comparison:
    """A model, and what all its settings have in common."""

    model: ClusterwiseModel
    splits: list[Split]
    rules: list[Any]
    effort: Effort
    rng: np.random.Generator
    fold_options: dict[str, Any]  # of `out_of_fold`

    def run(self, grid: dict[str, list[Any]], disp: bool | None) -> list[Entry]:
        """Return the entries of every combination, with the components really used."""
        counts = list(filter(is_count, grid.get("n_components", ())))
        if counts:
            grid = grid | {"n_components": [0, *grid["n_components"]]}
        settings = [
            dict(zip(grid, row, strict=True)) for row in product(*grid.values())
        ]
        paths: dict[tuple[int, ...], list[OutOfFold]] = {}
        found: dict[tuple[Any, ...], list[Entry]] = {}
        with Progress("Comparing", len(settings), disp) as progress:
            for setting in settings:
                # By identity, since a value such as a dict of blocks has no hash.
                others = tuple(id(setting[name]) for name in grid if name not in _SIZES)
                path = None
                if is_count(asked := setting.get("n_components")):
                    if others not in paths:  # one cluster comes first
                        paths[others] = self._path(setting, max(counts))
                    path, asked = paths[others], whole_number(asked, "n_components", 0)
                    setting["n_components"] = min(asked, len(path) - 1)
                key = (*others, *(repr(setting.get(name)) for name in _SIZES))
                if key not in found:
                    found[key] = self._entries(setting, path)
                progress.advance()
        return [entry for entries in found.values() for entry in entries]

    def _candidate(self, setting: Setting) -> ClusterwiseModel:
        """Apply a setting; of tuning values listed for another K, take the largest."""
        options = self.model.options | setting
        for name in options.keys() & {"n_components", "alpha"}:
            if np.ndim(options[name]) and len(options[name]) != setting["n_clusters"]:
                options[name] = max(options[name])
        return self.model.with_options(**options)

    def _validate(
        self, candidate: ClusterwiseModel, keep: bool = False
    ) -> list[OutOfFold]:
        learn, rng = Searcher(candidate.method(), self.effort), deepcopy(self.rng)
        options: dict[str, Any] = self.fold_options | {"keep": keep}
        return out_of_fold(
            self.model.sample, self.splits, learn, self.rules, rng, **options
        )

    def _path(self, setting: Setting, most: int) -> list[OutOfFold]:
        """Return one regression's errors with 0, 1, ... components, up to `most`."""
        candidate = self._candidate(setting | {"n_components": max(most, 1)})
        held_out = self._validate(candidate, keep=True)[0]
        return fewer_components(held_out, self.model.sample, self.splits)

    def _entries(self, setting: Setting, path: list[OutOfFold] | None) -> list[Entry]:
        """Return a setting's entry for each rule; `path` serves one cluster."""
        single = setting["n_clusters"] == 1
        mean_alone = path is not None and setting["n_components"] == 0
        candidate = None if mean_alone else self._candidate(setting)
        scores: list[Any] = [None] * len(self.rules)
        if path and single:
            scores = [path[setting["n_components"]]] * len(self.rules)
        elif candidate is None:
            return []
        elif single:
            candidate.check_data()
            scores = self._validate(candidate)
        else:
            with suppress(TooFewRowsError):
                scores = self._validate(candidate)
        pairs = zip(self.rules, scores, strict=True)
        return [Entry(setting, candidate, *pair) for pair in pairs]
