"""What all the models share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from statsmodels.base.model import Model

from .. import design
from ..design.blocks import Blocks
from ..design.curves import Curve
from ..design.data import Names
from ..engine.method import Method
from ..engine.sample import Sample
from ..results import ClusterwiseResults
from ..results.analysis import Analysis
from ..results.layout import Layout
from ..results.saving import AnalysisWithoutRows
from ..storage.saved import Saved
from .arguments import is_auto, non_negative, whole_number
from .fitting import Fitting


class ClusterwiseModel(Fitting, Model, ABC):
    """A regression in each of several hidden clusters of rows.

    These arguments are common to all the models.

    Parameters
    ----------
    endog : array_like
        The response, or a column for each of several.
    exog : array_like
        The predictors. A constant column is the intercept.
    n_clusters : int or "auto"
        With ``"auto"``, a further cluster is kept if it predicts better, or if
        there is clear evidence of a further regression.
    groups : str or array_like, optional
        The rows of a group stay in one cluster.
    weights : str or array_like, optional
        As in ``WLS``: inversely proportional to the errors' variances.
    time : str or array_like, optional
        The period of each row, if rows depend on those before them: a column, a
        level of the index, or values. Numbers, dates and periods all serve.
    shared : str or list, optional
        Terms with one coefficient for all clusters, as in ``"~ z1 + z2"``; write
        ``"~ 1 + z1"`` to share the intercept too. With arrays, a list of columns by
        name or position. Only least squares, mixtures and panels take it.
    cohesion : float
        Adds to each row's squared residual this multiple of its squared distance
        from its cluster's centre. The distance is the mean over standardised
        predictors, times the variance of the response, so 1 weighs them alike.
    min_cluster_size : int, optional
        By default, two rows more than a cluster has coefficients or components.
    missing : {"raise", "drop"}
        What to do with incomplete rows; ``from_formula`` drops them by default.
    """

    title: ClassVar[str]
    _always_has_intercept: ClassVar[bool] = True
    # The model's own arguments that are read in step with the rows.
    _data_arguments: ClassVar[tuple[str, ...]] = ()
    _takes_shared: ClassVar[bool] = False
    _absorbs_groups: ClassVar[bool] = False
    _regularised: bool = False
    blocks: Blocks | None = None
    curve: Curve | None = None

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        n_clusters: int | str = "auto",
        groups: Any = None,
        weights: Any = None,
        time: Any = None,
        shared: Any = None,
        cohesion: float = 0.0,
        min_cluster_size: int | None = None,
        missing: str = "raise",
        **reading: Any,
    ) -> None:
        for name in reading.keys() - {*self._data_arguments, "binomial", "env"}:
            raise TypeError(f"{type(self).__name__} has no argument {name!r}.")
        if not is_auto(n_clusters):
            n_clusters = whole_number(n_clusters, "n_clusters", other=", or 'auto'")
        if min_cluster_size is not None:
            min_cluster_size = whole_number(min_cluster_size, "min_cluster_size", 2)
        self.n_clusters, self.min_cluster_size = n_clusters, min_cluster_size
        self.cohesion = non_negative(cohesion, "cohesion")
        if isinstance(endog, Names):
            data: Any = endog
        else:
            data = design.from_arrays(
                endog,
                exog,
                missing=missing,
                weights=weights,
                groups=groups,
                time=time,
                ensure_constant=self._always_has_intercept,
                **reading,
            )
        if shared is not None:
            data = design.with_shared(data, shared)
        if data.shared and not self._takes_shared:
            raise ValueError(
                f"{type(self).__name__} cannot share coefficients between clusters. "
                "Use ClusterwiseOLS or RegressionMixture, or leave shared out."
            )
        if data.group_dummies and n_clusters != 1 and not self._absorbs_groups:
            raise ValueError(
                "The predictors have a dummy for each of the groups, and such dummies "
                "would pass for clusters. Use ClusterwisePanel (cw.clusterwise_panel), "
                "which absorbs them, or n_clusters=1."
            )
        if self._regularised:
            data = replace(data, regularised=True)
        self._layout = Layout(data)
        single = len(data.response_names) == 1
        if self._layout.has_rows:
            y = data.y[:, 0] if single else data.y
            super().__init__(y, data.x, hasconst=self._layout.has_constant)
        else:
            self.endog = self.exog = None
            self.data = SimpleNamespace()
        self.data.xnames = list(data.column_names)
        self.data.ynames = data.response_names[0] if single else data.response_names
        self.formula = data.formula
        self._options: dict[str, Any] = {
            "n_clusters": n_clusters,
            "cohesion": cohesion,
            "min_cluster_size": min_cluster_size,
        }

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        subset: Any = None,
        *,
        missing: str = "drop",
        weights: Any = None,
        groups: Any = None,
        time: Any = None,
        shared: Any = None,
        eval_env: Any = 0,
        **options: Any,
    ) -> Self:
        """Build the model from a formula.

        Parameters
        ----------
        formula : str
            A patsy formula. As in R, ``y ~ .`` takes all other columns, and
            backticks quote an awkward name.
        data : DataFrame or dict
            The variables.
        subset : array_like, optional
            The rows to use, as booleans or labels.
        missing : {"drop", "raise"}
            What to do with incomplete rows.
        weights, groups, time : str or array_like, optional
            A column's name, or a value for each row.
        shared : str, optional
            Terms with one coefficient for all clusters, as in ``"~ z1 + z2"``. They
            are added to the model if `formula` lacks them.
        eval_env : int or dict
            Where the formula finds functions: by default, where this is called.
        **options
            The model's other arguments.

        Returns
        -------
        ClusterwiseModel
            The model, ready to `fit`.
        """
        rows = design.from_formula(
            formula,
            data,
            env=design.capture_environment(eval_env),
            subset=subset,
            missing=missing,
            weights=weights,
            groups=groups,
            time=time,
            shared=shared,
            ensure_constant=cls._always_has_intercept,
            **cls._reading(options),
        )
        return cls(rows, None, **options)

    @classmethod
    def restore(cls, saved: Saved) -> ClusterwiseResults:
        """Return the results that `saved` describes; `statsmodels_cw.load` calls it."""
        model = cls(saved.data, None, **saved.options)
        method: Any = model.method(len(saved.fit.clusters))
        if saved.penalty is not None:
            method = replace(method, alpha=saved.penalty)
        known: dict[str, Any] = {
            "method": method,
            "fit": saved.fit,
            "choice": saved.choice,
        }
        known |= {"rule": saved.assign, "covariance_request": saved.request}
        known |= {"seed": saved.seed, "disp": saved.disp}
        if saved.remains is None:
            analysis = Analysis(sample=model.sample, **known)
        else:
            analysis = AnalysisWithoutRows(**known)
            model.blocks = None  # their importance is among the figures kept
        analysis.predictor = saved.predictor
        results = model._results_class(model, model.layout, analysis)
        if saved.remains is not None:
            results._adopt(saved.remains)
        return results

    @classmethod
    def _reading(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Take out of `options` what the design reads in step with the rows."""
        return {name: options.pop(name, None) for name in cls._data_arguments}

    @property
    def layout(self) -> Layout:
        """The training data's names and shapes."""
        return self._layout

    @cached_property
    def _sample(self) -> Sample:  # type: ignore[override]
        return self._layout.sample()

    @property
    def sample(self) -> Sample:
        """The training rows, as the engine sees them."""
        return self._sample

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that, with the data, make this model again."""
        return dict(self._options)

    def method(self, n_clusters: int | None = None) -> Method:
        """Return the engine's method; one cluster stands in for ``"auto"``."""
        return self._method(n_clusters)

    def __repr__(self) -> str:
        rows, columns = self._sample.x.shape
        size = f"{rows} rows, {columns} predictors, n_clusters={self.n_clusters!r}"
        return f"<{type(self).__name__}: {size}>"

    def with_options(self, **changes: Any) -> Self:
        """Return a model of the same rows, with some other arguments."""
        for name in changes.keys() - self._options.keys():
            raise TypeError(
                f"{type(self).__name__} has no option {name!r} to change. It has "
                f"{', '.join(self._options)}."
            )
        return type(self)(self._layout.data, None, **self._options | changes)

    @abstractmethod
    def _local_method(self) -> Method:
        """Return the method with its local model, geometry and levels set."""

    def _method(self, n_clusters: int | None = None) -> Method:
        """Return the engine's method; one cluster stands in for ``"auto"``."""
        own = 1 if is_auto(self.n_clusters) else self.n_clusters
        return replace(
            self._local_method(),
            n_clusters=int(n_clusters or own),
            cohesion=self.cohesion,
            min_size=self.min_cluster_size,
            shared=self._layout.shared,
        )

    def predict(self, *args: Any, **options: Any) -> np.ndarray:
        """Refuse: coefficients alone do not say which cluster a row is in."""
        raise TypeError(
            "A model cannot predict before it is fitted. Use fit().predict."
        )
