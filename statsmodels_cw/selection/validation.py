"""Cross-validation of a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..assign import check_method
from ..evidence.folds import FOLD_EFFORT, out_of_fold
from ..models import ClusterwiseModel
from ..models.arguments import whole_number
from ..models.fitting import check_effort
from ..report.tables import Displayed, Report, Table, fixed, number
from ..results.accuracy import Accuracy
from ..runtime.seeds import Stream
from .splits import read_splits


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
    accuracy : Accuracy
        Each response's error in its own units, with its bias, slope and RPD.
    log_score, log_score_se : float
        For a mixture, the mean log-likelihood of a held-out row (higher is better) and
        its standard error; NaN for other models.
    """

    rmse: float
    rmse_se: float
    rsquared: Any
    predictions: Any
    n_folds: int
    accuracy: Accuracy
    log_score: float
    log_score_se: float

    @property
    def table(self) -> pd.DataFrame:
        """A row for each response: ``rmsep``, ``bias``, ``slope``, ``rpd`` and more."""
        return self.accuracy.table

    def plot(self, response: Any = None, *, ax: Any = None) -> Any:
        """Draw held-out predictions against measured values; see `Accuracy.plot`."""
        return self.accuracy.plot(response, ax=ax)

    def summary(self) -> Report:
        """Return the figures as a table."""
        left = [("RMSE", number(self.rmse)), ("Std. error", number(self.rmse_se))]
        right = [
            ("R-squared", fixed(np.mean(self.rsquared))),
            ("Folds", str(self.n_folds)),
        ]
        if not np.isnan(self.log_score):
            left.append(("Log score", number(self.log_score)))
            left.append(("Std. error", number(self.log_score_se)))
        tables = [Table.of_facts(left, right, "Cross-Validation")]
        if len(self.table) == 1:
            return Report(tables)
        note = "The overall RMSE is in units of the responses' standard deviations."
        return Report(tables + self.accuracy.summary().tables, [note])


def check_model(model: Any) -> None:
    """Refuse anything but an unfitted clusterwise model."""
    if not isinstance(model, ClusterwiseModel):
        cure = "Pass one such as clusterwise_pls(...)."
        if isinstance(getattr(model, "model", None), ClusterwiseModel):
            cure = "Pass results.model."
        raise TypeError(
            f"Expected a clusterwise model, not {type(model).__name__}. {cure}"
        )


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
    cv : int, "loo", array_like, str or splitter
        A number of folds, or ``"loo"`` to leave out one row at a time; both keep a
        group, or the copies of a row, together. Or your own folds: a fold for each row
        (-1 is never held out), the name of a column that holds them, a scikit-learn
        splitter, or (train, test) positions. If yours split groups or copies, a
        warning says so.
    assign, seed, n_jobs, disp
        As in ``fit``.
    method : {"weighted", "direct"}
        As in ``predict``.
    n_starts, refine : int, optional
        The search in each fold; by default about a fifth of ``fit``'s.

    Returns
    -------
    CrossValidation
        With `rmse`, `rmse_se`, `predictions`, each response's `table`, and `plot()`.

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
    model.check_assign(assign)
    effort = check_effort(FOLD_EFFORT, n_starts, refine)
    layout, sample = model.layout, model.sample
    rng = Stream.FOLDS.rng(whole_number(seed, "seed", 0))
    splits = read_splits(cv, layout.data, sample, rng)
    model.check_data()
    learn = model.learner(assign, effort)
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
        Accuracy(
            sample.y[held_out.rows],
            held_out.forecast.mean,
            layout.data.response_names,
            weights=held_out.weights,
        ),
        held_out.log_score,
        held_out.log_score_se,
    )
