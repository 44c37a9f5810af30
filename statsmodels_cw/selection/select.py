"""Compare settings of a model by cross-validation."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..assign import check_method
from ..engine.dependence import Split
from ..engine.method import TooFewRowsError
from ..engine.mixture.method import Criteria, MixtureFit
from ..engine.partition.search import Effort
from ..evidence.bic import BicChoice
from ..evidence.choice import ONE_IS_BEST, Choice, Judge, Verdict
from ..evidence.folds import FOLD_EFFORT, OutOfFold, Searcher, out_of_fold
from ..evidence.path import fewer_components
from ..models import ClusterwiseModel, RegressionMixture
from ..models.arguments import is_auto, whole_number
from ..models.fitting import check_effort
from ..report.selection_plot import CRITERIA, plot_selection
from ..report.tables import Displayed, Report, Table, counted, fixed, number
from ..results import ClusterwiseResults
from ..results.variables import pick
from ..runtime.progress import Progress
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .splits import read_splits
from .validation import check_model


class _Entry(NamedTuple):
    settings: dict[str, Any]
    model: ClusterwiseModel | None  # None for the mean alone: no components
    rule: Any
    held_out: OutOfFold | None  # None if the folds cannot hold so many clusters


class Selection(Displayed):
    """The settings that were compared, and the one chosen.

    Attributes
    ----------
    table : DataFrame
        A row for each setting: its cross-validated `rmse` and `rmse_se` (NaN where
        the rows are too few), and whether it was `chosen`. For a mixture also `llf`,
        `aic`, `bic` and `icl`, from all the rows.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        asked: dict[str, list[Any]],
        choice: Choice,
        fit: Callable[[], ClusterwiseResults],
    ) -> None:
        self._all, self._asked, self._choice, self._fit = table, asked, choice, fit
        self.table = table
        if 0 not in asked.get("n_components", [0]):
            self.table = table[table["n_components"] != 0].reset_index(drop=True)

    @cached_property
    def best(self) -> ClusterwiseResults:
        """The chosen model, fitted to all the rows."""
        results = self._fit()
        results._analysis.choice = self._choice
        return results

    def plot(self, ax: Any = None, *, x: str | None = None) -> Any:
        """Plot the error against a setting, a curve for each value of the others.

        Over components, the curve of one regression starts at zero: the mean alone.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.
        x : str, optional
            The setting on the horizontal axis; by default the one with most values.

        Returns
        -------
        Figure
        """
        x = x or max(self._asked, key=lambda name: len(self._asked[name]))
        pick(self._asked, [x], "x")
        table = self._all if x == "n_components" else self.table
        scores = [name for name in CRITERIA if name in table] or ["rmse"]
        return plot_selection(table, list(self._asked), x, scores, ax)

    def summary(self) -> Report:
        """Return the table, and why its choice was made."""

        def show(name: str, value: Any) -> str:
            if name in Criteria._fields:
                return fixed(value, 1)
            if isinstance(value, bool | np.bool_):
                return "*" if value else ""
            return number(value) if isinstance(value, float) else str(value)

        names = list(self.table.columns)
        rows = [list(map(show, names, row)) for row in self.table.itertuples(False)]
        notes = ["* marks the setting with the lowest cross-validated error."]
        if len(self._asked["n_clusters"]) > 1:
            notes = [self._choice.explanation()]
        if self.table["rmse"].isna().any():
            notes.append("n/a: the folds have too few rows or groups for that setting.")
        notes += self._component_notes()
        return Report([Table(rows, names, "Model Selection")], notes)

    def _component_notes(self) -> list[str]:
        notes, table = [], self._all
        asked = list(filter(_is_count, self._asked.get("n_components", ())))
        if not asked:
            return notes
        most = max(filter(_is_count, table["n_components"]))
        if most < max(asked):
            notes.append(
                f"The training folds hold at most {counted(most, 'component')}."
            )
        if table["n_components"][table["rmse"].idxmin()] == 0:
            notes.append(
                "No setting predicts better than the mean alone (0 components)."
            )
        return notes


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _values(given: Any, name: str) -> list[Any]:
    single = isinstance(given, str) or not isinstance(given, Iterable)
    values = [given] if single or hasattr(given, "fit") else list(given)
    if not values:
        raise ValueError(f"{name} is empty. Give at least one value to try.")
    return values


def _candidate(model: ClusterwiseModel, setting: dict[str, Any]) -> ClusterwiseModel:
    """Apply a setting; levels listed for other clusters give way to their largest."""
    options = model.options | setting
    for name in options.keys() & {"n_components", "alpha"}:
        if np.ndim(options[name]) and len(options[name]) != setting["n_clusters"]:
            options[name] = max(options[name])
    return model.with_options(**options)


@dataclass
class _Comparison:
    """Cross-validates settings of one model, all on the same folds."""

    model: ClusterwiseModel
    splits: list[Split]
    rules: list[Any]
    effort: Effort
    rng: np.random.Generator
    options: dict[str, Any]  # of `out_of_fold`

    def validate(
        self, candidate: ClusterwiseModel, keep: bool = False
    ) -> list[OutOfFold]:
        learn, rng = Searcher(candidate.method(), self.effort), deepcopy(self.rng)
        return out_of_fold(
            self.model.sample,
            self.splits,
            learn,
            self.rules,
            rng,
            keep=keep,
            **self.options,
        )

    def path(self, setting: dict[str, Any], most: int) -> list[OutOfFold]:
        """Return one regression's errors with 0, 1, ... components, up to `most`."""
        candidate = _candidate(self.model, setting | {"n_components": max(most, 1)})
        held_out = self.validate(candidate, keep=True)[0]
        return fewer_components(held_out, self.model.sample, self.splits)

    def entries(
        self, setting: dict[str, Any], path: list[OutOfFold] | None
    ) -> list[_Entry]:
        """Return a setting's entry for each rule; `path` serves one cluster."""
        count, single = setting.get("n_components"), setting["n_clusters"] == 1
        candidate = (
            None if _is_count(count) and not count else _candidate(self.model, setting)
        )
        scores: list[Any] = [None] * len(self.rules)
        if path and single:
            scores = [path[setting["n_components"]]] * len(self.rules)
        elif candidate is None:
            return []
        elif single:
            candidate.check_data()
            scores = self.validate(candidate)
        else:
            with suppress(TooFewRowsError):
                scores = self.validate(candidate)
        return [
            _Entry(setting, candidate, *pair)
            for pair in zip(self.rules, scores, strict=True)
        ]

    def run(self, grid: dict[str, list[Any]], disp: bool | None) -> list[_Entry]:
        """Return the entries of every combination, with the components really used."""
        counts = list(filter(_is_count, grid.get("n_components", ())))
        if counts:
            grid = grid | {"n_components": [0, *grid["n_components"]]}
        paths: dict[tuple[int, ...], list[OutOfFold]] = {}
        found: dict[tuple[Any, ...], list[_Entry]] = {}
        # By position, since a value such as a list of blocks has no hash.
        positions = list(product(*(range(len(values)) for values in grid.values())))
        with Progress("Comparing", len(positions), disp) as progress:
            for position in positions:
                places = dict(zip(grid, position, strict=True))
                setting, path = (
                    {name: grid[name][i] for name, i in places.items()},
                    None,
                )
                if _is_count(count := setting.get("n_components")):
                    others = tuple(
                        (places | {"n_clusters": 0, "n_components": 0}).values()
                    )
                    if others not in paths:  # one cluster comes first
                        paths[others] = self.path(setting, max(counts))
                    path = paths[others]
                    used = min(whole_number(count, "n_components", 0), len(path) - 1)
                    setting["n_components"], places["n_components"] = used, -1 - used
                if (key := tuple(places.values())) not in found:
                    found[key] = self.entries(setting, path)
                progress.advance()
        return [entry for entries in found.values() for entry in entries]


def select(
    model: ClusterwiseModel,
    n_clusters: Any = None,
    *,
    assign: Any = "auto",
    cv: Any = 10,
    method: str = "weighted",
    seed: int = 0,
    n_starts: int | None = None,
    refine: int | None = None,
    n_jobs: int | None = None,
    disp: bool | None = None,
    **options: Any,
) -> Selection:
    """Cross-validate every combination of settings on the same folds, and choose.

    For each number of clusters the setting with the lowest error stands. A further
    cluster is kept if it predicts better by more than one standard error, or if
    there is clear evidence of a further regression and it predicts no worse.
    Among mixtures the lowest BIC is chosen, with the rule that predicts best.

    Parameters
    ----------
    model : ClusterwiseModel
        It gives the rows, and every setting not varied here.
    n_clusters : iterable of int, optional
        The numbers to try; one cluster is always among them. By default 1 to 6, or
        the model's own number if it has one and `options` are varied.
    assign : rule or list of rules
        The assignment rules to try.
    cv, method, seed, n_starts, refine, n_jobs, disp
        As in `cross_validate`.
    **options
        Values to try for `n_components`, `cohesion`, `alpha` or another argument
        of the model. With one cluster, all numbers of components come from one fit
        for each fold, and 0 is the mean alone. A number that the folds cannot hold
        is lowered to the most that they do.

    Returns
    -------
    Selection
        With `table`, `best`, `summary()` and `plot()`. The winner's error in the
        table is a little optimistic, having been picked as the lowest.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> model = cw.clusterwise_pls("y ~ .", cw.datasets.simulate(case=1))
    >>> cw.select(model, n_clusters=[2, 3], n_components=[1, 2]).best.n_clusters
    2
    """
    check_model(model)
    check_method(method)
    effort = check_effort(FOLD_EFFORT, n_starts, refine)
    grid, rules = _grid(model, n_clusters, options), _values(assign, "assign")
    for rule in rules:
        model.check_assign(rule)
    sample, rng = model.sample, Stream.FOLDS.rng(whole_number(seed, "seed", 0))
    splits = read_splits(cv, model.layout.data, sample, rng)
    folds = {"method": method, "n_jobs": n_jobs}
    entries = _Comparison(model, splits, rules, effort, rng, folds).run(grid, disp)

    criteria: list[dict[str, float]] = [{}] * len(entries)
    if isinstance(model, RegressionMixture):
        full_effort = Effort(n_jobs=n_jobs, disp=disp)
        winner, choice, criteria = _choose_mixture(entries, full_effort, seed)
    else:
        with one_blas_thread():
            winner, choice = _choose(entries, Judge(sample, Stream.CHOICE.rng(seed)))
    rows = zip(entries, criteria, strict=True)
    table = pd.DataFrame([_row(entry, more, entry is winner) for entry, more in rows])
    fit = partial(
        winner.model.fit, assign=winner.rule, seed=seed, n_jobs=n_jobs, disp=disp
    )
    return Selection(table, grid | {"assign": rules}, choice, fit)


def _grid(
    model: ClusterwiseModel, n_clusters: Any, options: dict[str, Any]
) -> dict[str, list[Any]]:
    """Return the values to try for each setting."""
    if n_clusters is None:
        fixed_by_model = options and not is_auto(model.n_clusters)
        n_clusters = model.n_clusters if fixed_by_model else range(1, 7)
    counts = {whole_number(k, "n_clusters") for k in _values(n_clusters, "n_clusters")}
    grid = {"n_clusters": sorted(counts | {1})}
    grid |= {name: _values(given, name) for name, given in options.items()}
    if _is_count(own := model.options.get("n_components")):
        grid.setdefault("n_components", [own])  # so that the table shows what was used
    if grid.get("n_components") == [0]:
        raise ValueError("n_components=0 is the mean alone. Add a number to compare.")
    return grid


def _row(entry: _Entry, criteria: dict[str, float], chosen: bool) -> dict[str, Any]:
    rule, held_out = entry.rule, entry.held_out
    return entry.settings | {
        "assign": rule if isinstance(rule, str) else " ".join(repr(rule).split()),
        "rmse": held_out.rmse if held_out else np.nan,
        "rmse_se": held_out.rmse_se if held_out else np.nan,
        **criteria,
        "chosen": chosen,
    }


def _choose(entries: list[_Entry], judge: Judge) -> tuple[_Entry, Choice]:
    best: dict[int, tuple[_Entry, OutOfFold]] = {}
    for entry in entries:
        count, held_out = entry.settings["n_clusters"], entry.held_out
        if (
            entry.model
            and held_out
            and (count not in best or held_out.rmse < best[count][1].rmse)
        ):
            best[count] = entry, held_out
    winner, standard = best.pop(1)
    verdicts = [Verdict(1, standard.rmse, True, ONE_IS_BEST)]
    for entry, held_out in best.values():
        method, kept = entry.model.method(), winner.model.method()
        verdicts.append(judge.verdict(method, held_out, kept, standard))
        if verdicts[-1].kept:
            winner, standard = entry, held_out
    return winner, Choice(tuple(verdicts))


def _choose_mixture(
    entries: list[_Entry], effort: Effort, seed: int
) -> tuple[_Entry, Choice, list[dict[str, float]]]:
    """Fit each mixture to all the rows, as `best` will; return the criteria too."""
    found: dict[ClusterwiseModel, MixtureFit] = {}
    for model in dict.fromkeys(entry.model for entry in entries):
        assert isinstance(model, RegressionMixture)
        with suppress(TooFewRowsError):
            rng = Stream.SEARCH.rng(seed)
            found[model] = model.method().fit(model.sample, effort, rng)
    ranked = sorted(
        (entry for entry in entries if entry.model in found),
        key=lambda e: (found[e.model].score, e.held_out.rmse if e.held_out else 0),
    )
    by_count = {e.settings["n_clusters"]: found[e.model] for e in reversed(ranked)}
    missing = Criteria(np.nan, np.nan, np.nan, np.nan)
    criteria = [
        (found[e.model].criteria if e.model in found else missing)._asdict()
        for e in entries
    ]
    return ranked[0], BicChoice.among(dict(sorted(by_count.items()))), criteria
