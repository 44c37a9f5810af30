"""From a partition's estimator to its fit: effects, residuals, degrees of freedom."""

import numpy as np

from ..exact import LocalFit
from ..sample import Sample
from ..scaling import Scaling
from .effects import times
from .estimator import Estimator
from .exact import Within
from .fit import PanelFit


def make_fit(sample: Sample, estimator: Estimator, scaling: Scaling) -> PanelFit:
    """Return the fit of rows of positive weight."""
    assert sample.groups is not None
    within = estimator.within
    columns, memberships = within.columns, within.memberships
    grid, effects = columns.grid, columns.effects
    labels = memberships.argmax(axis=0)[grid.entities]
    (coefficients,), (paths,) = estimator.equations(memberships[None])

    row_effects = paths[labels, grid.periods] if effects.time else np.zeros(len(labels))
    slopes = np.einsum("np,np->n", sample.x, coefficients[labels, 1:])
    residuals = sample.y[:, 0] - coefficients[labels, 0] - slopes - row_effects
    both = np.column_stack([residuals, sample.y])
    means = grid.by_entity(both) / grid.entity_weights[:, None]
    within_ssr, within_tss = sample.w @ (both - means[grid.entities]) ** 2
    of_entity = means[:, 0] * effects.entity
    by_code = np.full(sample.groups.max() + 1, np.nan)
    by_code[sample.groups[grid.some_row]] = of_entity
    residuals -= of_entity[grid.entities]

    observed = times(memberships, grid.calendar.weights) > 0
    if not effects.by_cluster:
        observed[:] = observed.any(axis=0)
    df_resid = len(sample) - effects.count(sample, labels) - within.rank
    ssr = np.bincount(labels, sample.w * residuals**2)
    totals = memberships @ columns.totals
    centres = totals[:, 1:] / totals[:, :1]
    df_resids = _share_out(df_resid, within, observed)
    clusters = tuple(
        LocalFit(
            intercept=coefficients[k, :1],
            slopes=coefficients[k, 1:, None],
            tuning_value=0.0,
            weight=float(totals[k, 0] * scaling.mean_weight),
            x_mean=centres[k, :-1],
            y_mean=centres[k, -1:],
            root=within.root[k, 1:] / np.sqrt(scaling.mean_weight),
            df_model=float(within.estimable[k, 1:].sum()),
            ssr=ssr[k : k + 1],
            df_resid=float(df_resids[k]),
            estimable=within.estimable[k],
            components=None,
        )
        for k in range(len(memberships))
    )
    least = within.solved.solution.criterion[0] * columns.ssr_unit
    return PanelFit(
        labels,
        clusters,
        scaling,
        criterion=float(least if estimator.halves else ssr.sum()),
        min_size=1,
        entity_effects=by_code,
        time_effects=paths.T,
        observed=observed.T,
        effect_variances=_pooled_variances(of_entity, memberships),
        corrected=estimator.corrected,
        df_resid=df_resid,
        within_tss=float(within_tss),
        within_ssr=float(within_ssr),
        row_effects=row_effects + of_entity[grid.entities],
    )


def _share_out(df_resid: int, within: Within, observed: np.ndarray) -> np.ndarray:
    """Return each cluster's part of the residual degrees of freedom.

    A cluster pays for its own parameters, and for the common ones by what it has left.
    """
    columns, effects = within.columns, within.columns.effects
    own = columns.places[: columns.moments.n_own]
    left = within.memberships @ (np.bincount(columns.grid.entities) - effects.entity)
    left -= (observed.sum(axis=1) - effects.entity) * effects.by_cluster
    left = (left - within.estimable[:, own].sum(axis=1)).clip(0)
    return left * df_resid / max(left.sum(), 1)


def _pooled_variances(effects: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    """Return each cluster's variance of entity effects, with one pooled degree."""
    squares, df = memberships @ effects**2, memberships.sum(axis=1) - 1
    return (squares + squares.sum() / max(df.sum(), 1)) / (df + 1)
