"""A combination of clusterwise models, for prediction."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..engine.capacity import TooFewRowsError
from ..engine.experts.method import ExpertsMethod
from ..engine.method import Method
from ..engine.mixture.method import MixtureMethod
from ..engine.panel.method import PanelMethod
from ..engine.sample import Sample
from ..ensemble.layers import FITS_PER_LAYER, PLANS
from ..ensemble.stacking import Ensemble, Stack, fit_ensemble
from ..evidence.intervals import error_multiple, jackknife_se
from ..inference.prediction import Bounds, Intervals
from ..models import ClusterwiseModel
from ..models.arguments import whole_number
from ..report.tables import Displayed, Report, Table, fixed, number
from ..results.layout import labelled
from ..results.prediction import PredictionResults, new_weights
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .validation import check_model

_FEWEST_ROWS = 10


def _kind(method: Method) -> str:
    return "Experts" if isinstance(method, ExpertsMethod) else method.local.name


class AggregateResults(Displayed):
    """A weighted mean of clusterwise fits, as `aggregate` returns it.

    Attributes
    ----------
    model : ClusterwiseModel
        The model whose rows were fitted.
    nobs : int
        The number of rows; those of weight zero do not count.
    rmse : float
        The root mean squared error on held-out rows (whole groups, if there are
        any), each fold blended with weights learnt on the others. With several
        responses it is in their standard deviations.
    rmse_se : float
        Its standard error.
    rsquared : float or Series
        The share of the response's variance that is predicted on held-out rows.
    """

    def __init__(self, model: ClusterwiseModel, ensemble: Ensemble) -> None:
        self.model, self._layout, self._ensemble = model, model.layout, ensemble
        held_out = ensemble.stacks[0].held_out
        self.nobs = len(held_out.rows)
        self.rmse, self.rmse_se = held_out.rmse, held_out.rmse_se
        self.rsquared = self._layout.per_response(held_out.rsquared)

    @property
    def members(self) -> pd.DataFrame:
        """Each member's clusters, held-out RMSE and weight.

        A layered member adds one layer of fits to the member above it. With groups,
        two more columns hold for new rows of the groups seen in training.
        """
        methods, stacks = self._ensemble.methods, self._ensemble.stacks
        rows = [(_kind(m), m.n_clusters, 1) for m in methods] + [("Ridge", 1, 1)]
        names = [f"{name}, K={count}" for name, count, _ in rows[:-1]] + ["pooled"]
        for depth, plan in enumerate(PLANS, 1):
            rows.append(("Ridge", plan.n_clusters(self.nobs), FITS_PER_LAYER))
            names.append(f"layer {depth}")
        index = pd.Index(names, name="member")
        table = pd.DataFrame(rows, index, ["local_model", "n_clusters", "n_fits"])
        for stack, suffix in zip(stacks, ["", "_known_group"], strict=False):
            table[f"rmse{suffix}"] = stack.member_rmse
            table[f"weight{suffix}"] = stack.weights
        return table

    def _gather(
        self, rows: Sample, compute: Callable[[Stack, Sample], Any], *shape: int
    ) -> np.ndarray:
        """Return values (m, *shape, q), each row's from the stack that serves it."""
        values = np.empty((len(rows), *shape, self._layout.n_responses))
        for chosen, stack in self._ensemble.serving(rows):
            values[chosen] = compute(stack, rows.take(chosen))
        return values

    def predict(
        self, exog: Any = None, *, groups: Any = None, concomitant: Any = None
    ) -> Any:
        """Predict the response from the predictors alone.

        Parameters
        ----------
        exog : DataFrame, dict, Series or array, optional
            The rows. By default the training rows, which are fitted much more
            closely than new ones will be: judge by `rmse`.
        groups : array, optional
            The rows' groups, if `exog` has no column for them.
        concomitant : array, optional
            For a mixture whose concomitant variables came as an array.

        Returns
        -------
        Series, DataFrame or ndarray
            One row for each row given; NaN where a predictor is missing.
        """
        request = self._layout.request(exog, groups, concomitant)
        values = self._gather(request.rows, lambda s, rows: s.blend.predict(rows))
        return self._layout.by_response(request.filled(values), request.index)

    def equations(
        self, exog: Any = None, *, groups: Any = None, concomitant: Any = None
    ) -> Any:
        """Return each row's own linear equation, in the original units.

        Applied to its row, an equation gives `predict`. Its slopes are not the
        prediction's derivatives: another row gets another equation.

        Parameters
        ----------
        exog, groups, concomitant
            As in `predict`.

        Returns
        -------
        DataFrame or ndarray
            Rows by terms, or by (response, term). If the model has no constant
            column, the intercept comes first, as ``Intercept``.
        """
        layout = self._layout
        request = layout.request(exog, groups, concomitant)
        width = 1 + request.rows.x.shape[1]
        values = self._gather(
            request.rows, lambda stack, rows: stack.blend.equations(rows), width
        )
        terms = layout.data.column_names
        if layout.data.constant is None:
            terms = ["Intercept", *terms]
        else:
            values = layout.in_design_order(values.swapaxes(0, 1)).swapaxes(0, 1)
        columns = pd.Index(terms)
        if layout.n_responses > 1:
            levels = [layout.data.response_names, terms]
            columns = pd.MultiIndex.from_product(levels, names=["response", "term"])
        flat = values.swapaxes(1, 2).reshape(len(values), len(columns))
        return labelled(request.filled(flat), request.index, columns)

    def get_prediction(
        self,
        exog: Any = None,
        *,
        groups: Any = None,
        concomitant: Any = None,
        weights: Any = None,
    ) -> PredictionResults:
        """Predict with intervals.

        Those for a new observation come from the errors on held-out rows, and widen
        where the data are noisy or the members disagree. Those for the mean show how
        the folds' fits differ, and leave out any bias that they share.

        Parameters
        ----------
        exog, groups, concomitant
            As in `predict`.
        weights : float or array, optional
            The new rows' weights; by default the mean training weight.

        Returns
        -------
        PredictionResults
            Call its ``summary_frame(alpha)``.
        """
        request = self._layout.request(exog, groups, concomitant)
        rows, held_out = request.rows, self._ensemble.stacks[0].held_out
        own_weights = new_weights(weights, request, held_out.weights.mean())
        mean, spread, se = np.empty((3, len(rows), self._layout.n_responses))
        for chosen, stack in self._ensemble.serving(rows):
            some = rows.take(chosen)
            forecast = stack.forecast(some)
            mean[chosen] = forecast.mean
            spread[chosen] = forecast.spread(own_weights[chosen])
            se[chosen] = jackknife_se(stack.held_out, some, "weighted")

        def for_mean(alpha: float) -> Bounds:
            margin = stats.t.isf(alpha / 2, len(held_out.predictors) - 1) * se
            return mean - margin, mean + margin

        def for_observation(alpha: float) -> Bounds:
            # The spread has the members' disagreement, so `se` is not added again.
            half = spread * self._gather(
                rows, lambda stack, _: error_multiple(stack.held_out, alpha)
            )
            lower, upper = for_mean(alpha)
            return np.minimum(mean - half, lower), np.maximum(mean + half, upper)

        intervals = Intervals(mean, se, for_mean, for_observation)
        return PredictionResults(self._layout, request, intervals)

    def summary(self) -> Report:
        """Return the error on held-out rows, and the members with their weights."""
        data, stacks = self._layout.data, self._ensemble.stacks
        left = [
            ("Dep. variable", ", ".join(data.response_names)),
            ("No. observations", f"{self.nobs:,}"),
            ("Folds", str(len(stacks[0].held_out.predictors))),
        ]
        right = [
            ("Held-out RMSE", number(self.rmse)),
            ("Std. error", number(self.rmse_se)),
            ("Held-out R-squared", fixed(np.mean(self.rsquared))),
        ]
        header = ["member", "clusters", "fits", "RMSE", "weight"]
        notes = [
            "The pooled member is one ridge regression. Each layer adds fits of up to "
            "so many clusters to the residuals of the member above it. All of these "
            "have an intercept."
        ]
        if len(stacks) > 1:
            right.append(("RMSE, known group", number(stacks[1].held_out.rmse)))
            header += ["RMSE, known", "weight, known"]
            notes.append(
                "Whole groups were held out. The figures marked known are for new rows "
                "of the groups seen in training."
            )
        if self._layout.n_responses > 1:
            notes.append("Errors are in the responses' standard deviations.")
        formats: list[Callable] = [str, str, number, fixed, number, fixed]
        rows = [
            [name, *(show(value) for show, value in zip(formats, row, strict=False))]
            for name, _, *row in self.members.itertuples()
        ]
        facts = Table.of_facts(left, right, "Aggregated Clusterwise Regression")
        return Report([facts, Table(rows, header)], notes)


def _check_linear(method: Method, sample: Sample) -> None:
    """Refuse a model whose mean is not a linear equation in the predictors alone."""
    if isinstance(method, PanelMethod):
        raise ValueError(
            "aggregate combines equations in the predictors, and cannot absorb a "
            "panel's effects. Use the panel's own fit().predict, or aggregate "
            "clusterwise_ols(..., groups=) with the entities as groups."
        )
    if isinstance(method, MixtureMethod) and not (
        method.family.name in ("gaussian", "t")
        and method.family.link == "identity"
        and not method.family.inflated
        and sample.offset is None
    ):
        raise ValueError(
            "aggregate averages linear equations, so it would ignore this mixture's "
            "family, link or offset, and could predict outside the response's range. "
            "Use the mixture's own fit().predict, or aggregate a Gaussian model."
        )


def aggregate(
    model: ClusterwiseModel,
    seed: int = 0,
    n_jobs: int | None = None,
    disp: bool | None = None,
) -> AggregateResults:
    """Combine many clusterwise fits, weighted by their errors on held-out rows.

    The members are the model with one, two, three and its own number of clusters,
    a penalised mixture of eight experts, and a ridge regression corrected by layers
    of many small clusters. One regression takes all the weight unless the
    combination clearly beats it.

    Parameters
    ----------
    model : ClusterwiseModel
        The model, not its results.
    seed, n_jobs, disp
        As in ``fit``.

    Returns
    -------
    AggregateResults
        With `predict`, `get_prediction`, `equations`, `members` and `rmse`.

    References
    ----------
    Breiman, L. (1996). Stacked regressions. Machine Learning, 24, 49-64.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> data = cw.datasets.simulate(case=1)
    >>> res = cw.aggregate(cw.clusterwise_pls("y ~ .", data, n_components=1))
    >>> res.members["weight"].idxmax()
    'PLS, K=2'
    """
    check_model(model)
    rng = Stream.FOLDS.rng(whole_number(seed, "seed", 0))
    method, sample = model.method(), model.sample.counted()
    _check_linear(method, sample)
    if len(sample) < _FEWEST_ROWS:
        raise TooFewRowsError(
            f"aggregate needs at least {_FEWEST_ROWS} rows to weigh its members, and "
            f"there are {len(sample)}. Use the model's fit()."
        )
    if not np.ptp(sample.x, axis=0).any():
        raise ValueError("aggregate needs a predictor that varies. Add one.")
    with one_blas_thread():
        method.problem(sample)  # refuses settings that a fold would cap in silence
        return AggregateResults(model, fit_ensemble(method, sample, rng, n_jobs, disp))
