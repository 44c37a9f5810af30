"""Clusters of the entities of a panel."""

import warnings
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from statsmodels.tools.sm_exceptions import EstimationWarning

from .. import design
from ..design import panel
from ..design.data import Names
from ..design.messages import listing
from ..engine.panel.effects import Effects
from ..engine.panel.method import PanelMethod
from ..engine.panel.sample import PanelSample
from ..engine.sample import Sample
from ..engine.scaling import Geometry
from ..local import OLS
from ..results.panel import PanelResults
from .arguments import flag, is_auto
from .base import ClusterwiseModel


class ClusterwisePanel(ClusterwiseModel):
    """A panel regression whose entities fall into hidden clusters.

    For entity i of cluster k, in period t,
    ``y[i, t] = a[i] + d[k, t] + x[i, t] b[k] + z[i, t] c + e[i, t]``. The clusters,
    the slopes and the effects together minimise the sum of squared residuals.

    Parameters
    ----------
    endog, exog : array_like
        The response and the predictors.
    entity, time : str or array_like, optional
        Each row's entity and period. By default the two levels of the data's index.
    entity_effects : bool
        Give each entity an intercept of its own, ``a[i]``.
    time_effects : {False, True, "cluster"}
        No effects ``d``, the same for all clusters, or a path for each cluster.
    bias_correction : {"auto", "jackknife", None}
        The half-panel jackknife removes the bias of order 1 / T that entity effects
        give a dynamic model. ``"auto"`` uses it if the formula has a ``lag`` of the
        response.
    min_cluster_size : int, optional
        The fewest entities in a cluster; by default one.
    **options
        `n_clusters`, `shared` (the terms z), `weights` and `missing`, as in
        `ClusterwiseModel`.

    References
    ----------
    Bonhomme, S. and Manresa, E. (2015). Grouped patterns of heterogeneity in panel
    data. Econometrica, 83, 1147-1184.

    Lin, C.-C. and Ng, S. (2012). Estimation of panel data models with parameter
    heterogeneity when group membership is unknown. Journal of Econometric Methods, 1,
    42-55.

    Dhaene, G. and Jochmans, K. (2015). Split-panel jackknife estimation of
    fixed-effect models. Review of Economic Studies, 82, 991-1030.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> from statsmodels.datasets import grunfeld
    >>> data = grunfeld.load_pandas().data
    >>> model = cw.clusterwise_panel(
    ...     "invest ~ value + capital", data, entity="firm", time="year", n_clusters=1
    ... )
    >>> model.fit().params[0][["value", "capital"]].round(3).tolist()
    [0.11, 0.31]
    """

    title = "Clusterwise Panel Regression"
    _always_has_intercept = False
    _takes_shared = _absorbs_groups = True
    _results_class = PanelResults

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        entity: Any = None,
        time: Any = None,
        entity_effects: bool = True,
        time_effects: bool | str = False,
        bias_correction: str | None = "auto",
        **options: Any,
    ) -> None:
        _refuse_row_options(options)
        if options.get("min_cluster_size") == 1:
            options["min_cluster_size"] = None
        by_cluster = isinstance(time_effects, str) and time_effects == "cluster"
        if not by_cluster and not isinstance(time_effects, bool | np.bool_):
            raise ValueError(
                f"time_effects={time_effects!r} must be False, True or 'cluster'."
            )
        if bias_correction not in ("auto", "jackknife", None):
            raise ValueError(
                f"bias_correction={bias_correction!r} must be 'auto', 'jackknife' or "
                "None."
            )
        self.entity_effects = flag(entity_effects, "entity_effects")
        self.time_effects, self.bias_correction = time_effects, bias_correction
        self._effects = Effects(self.entity_effects, bool(time_effects), by_cluster)
        reading = not isinstance(endog, Names)
        if reading:
            labelled = exog if design.as_frame(exog) is not None else endog
            entity, time = panel.entity_and_time(labelled, entity, time)
        super().__init__(endog, exog, groups=entity, time=time, **options)
        self._options |= {
            "entity_effects": self.entity_effects,
            "time_effects": "cluster" if by_cluster else bool(time_effects),
            "bias_correction": bias_correction,
        }
        if self._layout.has_rows:
            self._check_panel()
        if reading:
            self._warn_of_single_rows()

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        subset: Any = None,
        *,
        entity: Any = None,
        time: Any = None,
        eval_env: Any = 0,
        **options: Any,
    ) -> Self:
        """Build the model from a formula.

        Parameters
        ----------
        formula : str
            A patsy formula, without the effects. ``lag(x, k=1)`` is the entity's value
            of ``x``, k periods earlier.
        data : DataFrame or dict
            A row for each entity and period, in any order.
        subset, eval_env
            As in `ClusterwiseModel.from_formula`.
        entity, time : str or array_like, optional
            A column's name, or a value for each row. By default the two levels of
            the data's index.
        **options
            The model's other arguments.

        Returns
        -------
        ClusterwisePanel
            The model, ready to `fit`.
        """
        _refuse_row_options(options)
        entity, time = panel.entity_and_time(data, entity, time)
        env = design.capture_environment(eval_env)
        model = super().from_formula(
            formula, data, subset, groups=entity, time=time, eval_env=env, **options
        )
        model._warn_of_single_rows()
        return model

    @cached_property
    def _sample(self) -> Sample:  # type: ignore[override]
        rows = self._layout.sample()
        sample = PanelSample(rows.x, rows.y, rows.weights, rows.groups, time=rows.time)
        single = panel.single_rows(self._layout.data)
        if not self.entity_effects or not single.any():
            return sample
        return replace(sample, weights=rows.w * ~single[rows.groups])

    def _check_panel(self) -> None:
        layout, data, effects = self._layout, self._layout.data, self._effects
        if layout.n_responses > 1:
            raise ValueError("A panel has one response. Fit a model for each.")
        panel.refuse_repeats(data)
        if not self._sample.n_counted:
            raise ValueError(
                "Every entity has one row, which its effect would fit exactly. Check "
                "entity=, or pass entity_effects=False."
            )
        panel.refuse_absorbed(data, self._sample, effects)
        own = set(range(len(data.column_names))) - set(data.shared)
        if effects.entity:
            own -= {data.constant}
        if not own and not effects.by_cluster and self.n_clusters != 1:
            raise ValueError(
                "Nothing could differ between the clusters. Leave a term out of "
                "shared, or pass time_effects='cluster'."
            )
        if effects.absorb_intercept and data.constant in data.shared:
            # The effects would take up whatever a common intercept left.
            slopes = tuple(j for j in data.shared if j != data.constant)
            self._layout = replace(layout, data=replace(data, shared=slopes))

    def _warn_of_single_rows(self) -> None:
        data = self._layout.data
        assert data.group_names is not None
        if self.entity_effects and (single := panel.single_rows(data)).any():
            warnings.warn(
                "These entities have one usable row, which their effects would fit "
                f"exactly, so they are left out: {listing(data.group_names[single])}.",
                EstimationWarning,
                stacklevel=3,
            )

    def check_data(self) -> None:
        """Refuse nothing more: the panel was checked when the model was built."""

    def _local_method(self) -> PanelMethod:
        data, correction = self._layout.data, self.bias_correction
        dynamic = self.entity_effects and bool(data.response_lags)
        return PanelMethod(
            OLS(),
            Geometry(intercept=data.constant is not None),
            effects=self._effects,
            jackknife=dynamic if is_auto(correction) else correction is not None,
        )


def _refuse_row_options(options: dict[str, Any]) -> None:
    if "groups" in options:
        raise TypeError("ClusterwisePanel calls its groups entities. Pass entity=.")
    if options.get("cohesion"):
        raise TypeError("ClusterwisePanel has no argument 'cohesion'.")
