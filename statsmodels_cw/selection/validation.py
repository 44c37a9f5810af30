"""Cross-validation of a model."""

import warnings
from collections.abc import Iterable
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..assign import check_method
from ..engine.sample import Sample
from ..evidence.folds import (
    FOLD_EFFORT,
    Learner,
    Searcher,
    Split,
    make_splits,
    out_of_fold,
)
from ..models import ClusterwiseModel
from ..models.arguments import is_auto, whole_number
from ..models.fitting import check_effort
from ..report.tables import Displayed, Report, Table, fixed, number
from ..runtime.seeds import Stream


@dataclass(frozen=True, repr=False)
class CrossValidation(Displayed):
    """How well a model predicts rows that it has not seen.

    Attributes
    ----------
    rmse : float
        The root mean squared error of prediction, weighted as the model is. With
        several responses it is in their standard deviations.
    rmse_se : float
        Its standard error.
    rsquared : float or Series
        The share of the response's variance that is predicted.
    predictions : Series, DataFrame or ndarray
        Each row's prediction when held out: NaN if it never was, the mean if often.
    n_folds : int
        The number of splits.
    """

    rmse: float
    rmse_se: float
    rsquared: Any
    predictions: Any
    n_folds: int

    def summary(self) -> Report:
        """Return the figures as a table."""
        left = [("RMSE", number(self.rmse)), ("Std. error", number(self.rmse_se))]
        right = [
            ("R-squared", fixed(np.mean(self.rsquared))),
            ("Folds", str(self.n_folds)),
        ]
        return Report([Table.of_facts(left, right, "Cross-Validation")])


def check_model(model: Any) -> None:
    """Refuse anything but an unfitted clusterwise model."""
    if not isinstance(model, ClusterwiseModel):
        cure = "Pass one such as clusterwise_pls(...)."
        if isinstance(getattr(model, "model", None), ClusterwiseModel):
            cure = "Pass results.model."
        raise TypeError(
            f"Expected a clusterwise model, not {type(model).__name__}. {cure}"
        )


def read_splits(cv: Any, sample: Sample, rng: np.random.Generator) -> list[Split]:
    """Return the training and test positions that `cv` stands for."""
    if hasattr(cv, "get_n_splits"):
        if getattr(cv, "random_state", 0) is None:  # or it would use the global state
            cv = copy(cv)
            cv.random_state = int(deepcopy(rng).integers(2**31))
        y = sample.y[:, 0] if sample.y.shape[1] == 1 else sample.y
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            cv = list(cv.split(sample.x, y, sample.groups))
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        count = whole_number(cv, "cv", 2, ", or a scikit-learn splitter")
        return make_splits(sample, count, rng)
    positions = np.arange(len(sample))
    splits = [(positions[train], positions[test]) for train, test in cv]
    if not splits or any(len(np.intersect1d(*split)) for split in splits):
        raise ValueError(
            "cv must give at least one (train, test) pair of positions, with no row in "
            "both."
        )
    return splits


def cross_validate(
    model: ClusterwiseModel,
    cv: Any = 10,
    assign: Any = "auto",
    method: str = "weighted",
    seed: int = 0,
    *,
    n_starts: int | None = None,
    refine: int | None = None,
    n_jobs: int | None = None,
    disp: bool | None = None,
) -> CrossValidation:
    """Estimate the error of prediction on new rows: the paper's RMSE.p.

    Scaling, every ``"auto"`` choice, the search and the assignment rule are all
    learnt again in each fold, from its training rows alone.

    Parameters
    ----------
    model : ClusterwiseModel
        The model, not its results.
    cv : int, splitter or iterable
        A number of random folds, which keep groups whole; a scikit-learn splitter;
        or (train, test) positions among the model's rows.
    assign, seed, n_jobs, disp
        As in ``fit``.
    method : {"weighted", "direct"}
        As in ``predict``.
    n_starts, refine : int, optional
        The search in each fold; by default about a fifth of ``fit``'s.

    Returns
    -------
    CrossValidation
        With `rmse`, `rmse_se` and `predictions`.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> data = cw.datasets.simulate(case=1)
    >>> model = cw.clusterwise_pls("y ~ .", data, n_clusters=2, n_components=1)
    >>> cw.cross_validate(model).rmse < 0.8
    True
    """
    check_model(model)
    check_method(method)
    model._check_assign(assign)
    effort = check_effort(FOLD_EFFORT, n_starts, refine)
    layout, sample = model._layout, model._sample
    rng = Stream.FOLDS.rng(whole_number(seed, "seed", 0))
    splits = read_splits(cv, sample, rng)
    model._check_data()
    learn: Learner = Searcher(model._method(), effort)
    if is_auto(model.n_clusters):
        learn = model._chooser(assign, effort)
    [held_out] = out_of_fold(
        sample, splits, learn, [assign], rng, method=method, n_jobs=n_jobs, disp=disp
    )
    totals = np.zeros(sample.y.shape)
    np.add.at(totals, held_out.rows, held_out.forecast.mean)
    times = np.bincount(held_out.rows, minlength=len(sample))[:, None]
    predictions = totals / np.where(times, times, np.nan)
    return CrossValidation(
        held_out.rmse,
        held_out.rmse_se,
        layout.per_response(held_out.rsquared),
        layout.by_response(predictions, layout.data.index),
        len(splits),
    )
