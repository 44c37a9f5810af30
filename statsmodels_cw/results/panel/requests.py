"""Which new rows a panel fit can predict."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.tools.sm_exceptions import EstimationWarning

from ... import design
from ...design.messages import listing
from ...engine.panel.fit import PanelFit
from ..layout import Layout, Request


def panel_request(
    layout: Layout, fit: PanelFit, exog: Any, cluster: int | None, **row_values: Any
) -> Request:
    """Read rows to predict, in one `cluster` or else each in its entity's own."""
    if "entity" in row_values:
        row_values["groups"] = row_values.pop("entity")
    request = layout.request(exog, **row_values)
    rows, labels = request.rows, fit.known_labels(request.rows)
    if rows.groups is not None:  # an entity that was left out is as good as new
        rows = replace(rows, groups=np.where(labels < 0, -1, rows.groups))
    if len(fit.observed) and exog is not None:
        _refuse_new_periods(layout, fit, request, exog, row_values.get("time"))
    own = labels if cluster is None else np.full(len(rows), cluster)
    settled = fit.determines(rows)[np.arange(len(rows)), own] | (own < 0)
    if settled.all():
        return replace(request, rows=rows)
    warnings.warn(
        f"{np.sum(~settled):,} of the rows cannot be estimated, and get NaN: their "
        "cluster has no row in that period, or they change a predictor whose slope it "
        "cannot identify.",
        EstimationWarning,
        stacklevel=4,
    )
    complete = request.complete.copy()
    complete[complete] = settled
    return replace(request, rows=rows.take(np.flatnonzero(settled)), complete=complete)


def _refuse_new_periods(
    layout: Layout, fit: PanelFit, request: Request, exog: Any, given: Any
) -> None:
    codes, source = request.rows.time, layout.data.encoder.sources["time"]
    if codes is None:
        column = f"a column {source!r}, or " * isinstance(source, str)
        raise ValueError(
            f"The model has time effects, so the new rows need their periods: {column}"
            "time=."
        )
    seen = np.flatnonzero(fit.observed.any(axis=1))
    unseen = np.flatnonzero(request.complete)[~np.isin(codes, seen)]
    if not len(unseen):
        return
    which, frame = f"{len(unseen):,} of the rows", design.as_frame(exog)
    if given is None and frame is not None and source in [*frame, *frame.index.names]:
        values = frame[source] if source in frame else frame.index.to_frame()[source]
        which = listing(values.iloc[unseen].drop_duplicates().tolist(), 5)
    assert layout.data.periods is not None
    first, last = layout.data.periods[seen[[0, -1]]]
    raise ValueError(
        f"There is no time effect for the period of {which}: the fit has them only for "
        f"its own periods, from {first} to {last}. To forecast, use a trend in place "
        "of time_effects."
    )
