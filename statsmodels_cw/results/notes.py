"""The notes under a summary."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..report.tables import counted
from .analysis import Analysis
from .layout import Layout

_RULE_NAMES = {
    "prior": "the clusters' shares alone, the same for every row",
    "lda": "linear discriminant analysis",
    "qda": "quadratic discriminant analysis",
    "knn": "nearest neighbours",
}
_TUNING_NAMES = {"n_components": "number of components", "alpha": "penalty"}


def listed(names: Sequence[str], most: int = 6) -> str:
    """Return the first few names, and how many more there are."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def on_choices(analysis: Analysis) -> list[str]:
    """Say what was chosen on held-out rows, other than the number of clusters."""
    notes, method = [], analysis.method
    if method.tuning is None:
        name = _TUNING_NAMES.get(method.local.tuning_name or "", "tuning value")
        where = " within each cluster" * (method.n_clusters > 1)
        notes.append(f"The {name} was chosen by cross-validation{where}.")
    if method.n_clusters > 1 and analysis.rule == "auto":
        rule = analysis.predictor.rule
        if rule.name in _RULE_NAMES:
            shrunk = (
                f" They are averaged with the clusters' shares, with weight "
                f"{rule.trust:.2f} on the classifier."
            )
            notes.append(
                f"A new row's probabilities of the clusters come from "
                f"{_RULE_NAMES[rule.name]}; no other classifier did better on held-out "
                f"rows.{shrunk * (rule.trust < 1)}"
            )
    return notes


def on_validation(layout: Layout, analysis: Analysis) -> list[str]:
    """Say how to read the measures of fit."""
    notes, rows = [], analysis.validation.rows
    if len(rows) < analysis.sample.n_counted:
        notes.append(f"Cross-validation used a random sample of {len(rows):,} rows.")
    if analysis.searched:
        notes.append(
            "In-sample fit improves with every added cluster, even when one regression "
            "is true, because the response helps to assign the rows. The "
            "cross-validated figures predict held-out rows without their response: "
            "compare models by those."
        )
    if not np.isnan(analysis.validation.held_out().log_score):
        notes.append(
            "The log score is the mean log-likelihood of a held-out row; higher is "
            "better. It judges the whole distribution, and R-squared only its mean."
        )
    if layout.n_responses > 1:
        notes.append(
            "R-squared is the mean over the responses. The RMSE is in units of their "
            "standard deviations."
        )
    return notes


def on_data(layout: Layout, analysis: Analysis) -> list[str]:
    """Say what was done to the design and the rows."""
    data, notes = layout.data, []
    if data.constant_added:
        name = analysis.method.local.name
        notes.append(f"An intercept was added: {name} always has one.")
    if not layout.has_constant:
        notes.append("The model has no intercept, so R-squared is not centred.")
    if data.n_dropped:
        notes.append(f"Dropped for missing values: {counted(data.n_dropped, 'row')}.")
    return notes


def on_small_cluster(analysis: Analysis) -> list[str]:
    """Point to a cluster that is as small as the search allows."""
    fit, last = analysis.fit, analysis.method.n_clusters - 1
    size = len(analysis.rows_of(last))
    if not analysis.searched or size > min(fit.min_size + 2, len(fit.labels) / 10):
        return []
    return [
        f"Cluster {last} has about the fewest rows allowed. It may only be a "
        "collection of outliers: check its members()."
    ]


def on_estimability(
    layout: Layout, analysis: Analysis, parts: Sequence[Any]
) -> list[str]:
    """Name the coefficients that a cluster's rows do not identify."""
    notes = []
    for part in parts:
        if getattr(analysis.fit.clusters[part.cluster], "separated", False):
            continue  # the mixture gives its own reason
        pairs = zip(layout.data.column_names, part.estimable, strict=True)
        if lost := [name for name, estimable in pairs if not estimable]:
            notes.append(
                f"Cluster {part.cluster} cannot estimate {listed(lost)}: within the "
                "cluster, a column is constant or collinear with others. The fitted "
                "values are not affected."
            )
    return list(dict.fromkeys(notes))
