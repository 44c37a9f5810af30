"""Compare settings of a model by cross-validation."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..assign import check_method
from ..engine.capacity import TooFewRowsError
from ..engine.mixture.fit import Criteria
from ..engine.mixture.method import MixtureMethod
from ..engine.partition.search import Effort
from ..evidence.folds import FOLD_EFFORT
from ..evidence.n_clusters import Candidates, Choice, Trial, choose
from ..evidence.verdict import assess
from ..models import ClusterwiseModel
from ..models.arguments import is_auto, whole_number
from ..models.fitting import check_effort
from ..report.selection_plot import CRITERIA, plot_selection
from ..report.tables import Displayed, Report, Table, counted, fixed, number
from ..results import ClusterwiseResults
from ..results.variables import pick
from ..runtime.seeds import Stream
from .comparison import Comparison, Entry, is_count
from .splits import read_splits
from .validation import check_model

_Mixtures = dict[ClusterwiseModel | None, Any]  # the fits that have a likelihood


class Selection(Displayed):
    """The settings that were compared, and the one chosen.

    Attributes
    ----------
    table : DataFrame
        A row for each setting: its cross-validated `rmse` and `rmse_se` (NaN where
        the rows are too few), and whether it was `chosen`. For a mixture also the
        held-out `log_score`, and `llf`, `aic`, `bic` and `icl` from all the rows.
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
        return self._fit()

    def plot(
        self, ax: Any = None, *, x: str | None = None, y: str | None = None
    ) -> Any:
        """Plot the error against a setting, a curve for each value of the others.

        Over components, the curve of one regression starts at zero: the mean alone.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.
        x : str, optional
            The setting on the horizontal axis; by default the one with most values.
        y : str, optional
            A column of `table`, such as ``"log_score"``. By default ``"rmse"``, or a
            mixture's information criteria.

        Returns
        -------
        Figure
        """
        x = x or max(self._asked, key=lambda name: len(self._asked[name]))
        pick(self._asked, [x], "x")
        table = self._all if x == "n_components" else self.table
        scores = [name for name in CRITERIA if name in table] or ["rmse"]
        if y is not None:
            scores = list(pick(table, [y], "y"))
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
        notes = ["* marks the setting that was chosen."]
        if len(self._asked["n_clusters"]) > 1:
            notes = [self._choice.explanation()]
        if self.table["rmse"].isna().any():
            notes.append("n/a: the folds have too few rows or groups for that setting.")
        notes += self._component_notes()
        return Report([Table(rows, names, "Model Selection")], notes)

    def _component_notes(self) -> list[str]:
        notes: list[str] = []
        table = self._all
        asked = list(filter(is_count, self._asked.get("n_components", ())))
        if not asked:
            return []
        most = max(filter(is_count, table["n_components"]))
        if most < max(asked):
            notes.append(
                f"The training folds hold at most {counted(most, 'component')}."
            )
        if table["n_components"][table["rmse"].idxmin()] == 0:
            notes.append(
                "No setting predicts better than the mean alone (0 components)."
            )
        return notes


def _values(given: Any, name: str) -> list[Any]:
    single = isinstance(given, str) or not isinstance(given, Iterable)
    values = [given] if single or hasattr(given, "fit") else list(given)
    if not values:
        raise ValueError(f"{name} is empty. Give at least one value to try.")
    return values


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

    For each number of clusters, the setting with the lowest error stands; among
    mixtures, that with the lowest BIC. The number of clusters is then chosen as by
    ``n_clusters="auto"``: as many as there are latent groups, or as many pieces of a
    curve as predict clearly better.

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
    entries = Comparison(model, splits, rules, effort, rng, folds).run(grid, disp)
    mixtures = _fit_mixtures(entries, Effort(n_jobs=n_jobs, disp=disp), seed)
    winner, choice = _choose(entries, mixtures, seed)
    table = pd.DataFrame([_row(entry, mixtures, entry is winner) for entry in entries])
    options = {"assign": winner.rule, "seed": seed, "n_jobs": n_jobs, "disp": disp}
    fit = partial(winner.model.fit_chosen, choice, **options)
    return Selection(table, grid | {"assign": rules}, choice, fit)


def _grid(
    model: ClusterwiseModel, n_clusters: Any, options: dict[str, Any]
) -> dict[str, list[Any]]:
    """Return the values to try for each setting."""
    if n_clusters is None:
        fixed_by_model = options and not is_auto(model.n_clusters)
        n_clusters = model.n_clusters if fixed_by_model else range(1, 7)
    counts = {whole_number(k, "n_clusters") for k in _values(n_clusters, "n_clusters")}
    grid: dict[str, list[Any]] = {"n_clusters": sorted(counts | {1})}
    grid |= {name: _values(given, name) for name, given in options.items()}
    if is_count(own := model.options.get("n_components")):
        grid.setdefault("n_components", [own])  # so that the table shows what was used
    if grid.get("n_components") == [0]:
        raise ValueError("n_components=0 is the mean alone. Add a number to compare.")
    return grid


def _fit_mixtures(entries: list[Entry], effort: Effort, seed: int) -> _Mixtures:
    """Fit each model that has a likelihood to all the rows, as `best` will."""
    found: _Mixtures = {}
    for model in dict.fromkeys(entry.model for entry in entries):
        if model and isinstance(method := model.method(), MixtureMethod):
            with suppress(TooFewRowsError):
                found[model] = method.fit(model.sample, effort, Stream.SEARCH.rng(seed))
    return found


def _choose(entries: list[Entry], mixtures: _Mixtures, seed: int) -> tuple[Any, Choice]:
    """Return the chosen entry, and how its number of clusters was chosen."""

    def badness(entry: Any) -> tuple[float, float]:
        score = mixtures[entry.model].score if entry.model in mixtures else np.inf
        return score, entry.held_out.rmse

    usable = [entry for entry in entries if entry.model and entry.held_out]
    best: dict[int, Any] = {}
    for entry in sorted(usable, key=badness):
        best.setdefault(entry.setting["n_clusters"], entry)
    if len(best) == 1:
        return best[1], Choice((Trial(1, {}, True, "no other number was compared"),))
    methods = {count: entry.model.method() for count, entry in best.items()}
    sample = best[1].model.sample
    candidates = Candidates(sample, methods, lambda count: best[count].held_out)
    choice = choose(assess(methods[1], sample, seed), candidates)
    return best[choice.chosen.n_clusters], choice


def _row(entry: Entry, mixtures: _Mixtures, chosen: bool) -> dict[str, Any]:
    rule, scores = entry.rule, ["rmse", "rmse_se"]
    criteria = (
        mixtures[entry.model].criteria._asdict() if entry.model in mixtures else {}
    )
    if mixtures:
        scores += ["log_score", "log_score_se"]
    return entry.setting | {
        "assign": rule if isinstance(rule, str) else " ".join(repr(rule).split()),
        **{name: getattr(entry.held_out, name, np.nan) for name in scores},
        **criteria,
        "chosen": chosen,
    }
