"""The summary's table of a hard partition beside a mixture that disagrees with it."""

import numpy as np

from ..engine.scaling import reciprocal
from ..report.tables import Table, number
from .analysis import Analysis
from .layout import Layout

_MOST_LINES = 12


def mixture_table(layout: Layout, analysis: Analysis) -> list[Table]:
    """Return the coefficients that overlap has moved most, if it has moved any."""
    mixture, data = analysis.covariance.mixture, layout.data
    if mixture is None:
        return []
    own = np.stack([cluster.coefficients.T for cluster in analysis.fit.clusters])
    hard, soft, errors = (
        layout.in_design_order(values.T).T
        for values in (own, mixture.coefficients, mixture.errors)
    )
    gaps = np.abs(hard - soft) * reciprocal(np.abs(errors))
    shown = np.sort(np.argsort(-gaps, axis=None, kind="stable")[:_MOST_LINES])
    rows = []
    for k, j, term in zip(*np.unravel_index(shown, gaps.shape), strict=True):
        response = f"{data.response_names[j]}, " * (layout.n_responses > 1)
        figures = hard[k, j, term], soft[k, j, term], abs(errors[k, j, term])
        name = f"Cluster {k}: {response}{data.column_names[term]}"
        rows.append([name, *map(number, figures)])
    header = ["", "partition", "mixture", "its std err"]
    return [Table(rows, header, "The clusters overlap: a mixture's estimates differ")]
