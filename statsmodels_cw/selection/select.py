"""Compare settings of a model by cross-validation."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..assign import check_method
from ..engine.method import TooFewRowsError
from ..engine.mixture.method import Criteria, MixtureFit
from ..engine.partition.search import Effort
from ..evidence.bic import BicChoice
from ..evidence.choice import ONE_IS_BEST, Choice, Judge, Verdict
from ..evidence.folds import FOLD_EFFORT, OutOfFold, Searcher, out_of_fold
from ..models import ClusterwiseModel, RegressionMixture
from ..models.arguments import whole_number
from ..models.fitting import check_effort
from ..report.tables import Displayed, Report, Table, fixed, number
from ..results import ClusterwiseResults
from ..runtime.progress import Progress
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .validation import check_model, read_splits


class _Entry(NamedTuple):
    settings: dict[str, Any]
    model: ClusterwiseModel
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
        self, table: pd.DataFrame, choice: Choice, fit: Callable[[], ClusterwiseResults]
    ) -> None:
        self.table, self._choice, self._fit = table, choice, fit

    @cached_property
    def best(self) -> ClusterwiseResults:
        """The chosen model, fitted to all the rows."""
        results = self._fit()
        results._analysis.choice = self._choice
        return results

    def plot(self, ax: Any = None) -> Any:
        """Plot each setting's error against the number of clusters.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        Figure
            The figure drawn in.
        """
        from ..report.selection_plot import plot_selection

        return plot_selection(self.table, ax)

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
        notes = [self._choice.explanation()]
        if self.table["rmse"].isna().any():
            notes.append("n/a: the folds have too few rows or groups for that setting.")
        return Report([Table(rows, names, "Model Selection")], notes)


def _values(given: Any, name: str) -> list[Any]:
    single = isinstance(given, str) or not isinstance(given, Iterable)
    values = [given] if single or hasattr(given, "fit") else list(given)
    if not values:
        raise ValueError(f"{name} is empty. Give at least one value to try.")
    return values


def _candidate(model: ClusterwiseModel, setting: dict[str, Any]) -> ClusterwiseModel:
    """Apply a setting; levels listed for other clusters give way to their largest."""
    options = model._options | setting
    for name in options.keys() & {"n_components", "alpha"}:
        if np.ndim(options[name]) and len(options[name]) != setting["n_clusters"]:
            options[name] = max(options[name])
    return model.with_options(**options)


def select(
    model: ClusterwiseModel,
    n_clusters: Any = range(1, 7),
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
    n_clusters : iterable of int
        The numbers to try. One cluster is always among them.
    assign : rule or list of rules
        The assignment rules to try.
    cv, method, seed, n_starts, refine, n_jobs, disp
        As in `cross_validate`.
    **options
        Values to try for `n_components`, `cohesion`, `alpha` or another argument
        of the model.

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
    counts = {whole_number(k, "n_clusters") for k in _values(n_clusters, "n_clusters")}
    grid = {"n_clusters": sorted(counts | {1})}
    grid |= {name: _values(given, name) for name, given in options.items()}
    settings = [
        dict(zip(grid, values, strict=True)) for values in product(*grid.values())
    ]
    candidates = [_candidate(model, setting) for setting in settings]
    rules = _values(assign, "assign")
    for rule in rules:
        model._check_assign(rule)
    sample, rng = model._sample, Stream.FOLDS.rng(whole_number(seed, "seed", 0))
    splits = read_splits(cv, sample, rng)
    for candidate in candidates[: len(candidates) // len(grid["n_clusters"])]:
        candidate._check_data()

    validate = partial(out_of_fold, sample, splits, method=method, n_jobs=n_jobs)
    entries = []
    with Progress("Comparing", len(candidates), disp) as progress:
        for setting, candidate in zip(settings, candidates, strict=True):
            learn = Searcher(candidate._method(), effort)
            scores: list[Any] = [None] * len(rules)
            try:
                scores = validate(learn, rules, deepcopy(rng))
            except TooFewRowsError:
                if setting["n_clusters"] == 1:
                    raise
            pairs = zip(rules, scores, strict=True)
            entries += [_Entry(setting, candidate, *pair) for pair in pairs]
            progress.advance()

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
    return Selection(table, choice, fit)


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
        if held_out and (count not in best or held_out.rmse < best[count][1].rmse):
            best[count] = entry, held_out
    winner, standard = best.pop(1)
    verdicts = [Verdict(1, standard.rmse, True, ONE_IS_BEST)]
    for entry, held_out in best.values():
        method, kept = entry.model._method(), winner.model._method()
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
            found[model] = model._method().fit(model._sample, effort, rng)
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
