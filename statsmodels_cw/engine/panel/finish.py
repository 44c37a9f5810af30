"""From a partition's estimator to its fit: effects, residuals, degrees of freedom."""

import numpy as np

from ..exact import LocalFit
from ..sample import Sample
from ..scaling import Scaling
from .effects import times
from .estimator import Estimator
from .exact import Within
from .fit import PanelFit, Surface


def make_fit(sample: Sample, estimator: Estimator, scaling: Scaling) -> PanelFit:
    """Return the fit of rows of positive weight."""
    within = estimator.within
    columns, memberships = within.columns, within.memberships
    grid, entity_labels = columns.grid, memberships.argmax(axis=0)
    labels = entity_labels[grid.entities]
    surface, row_effects, residuals = _surface(sample, estimator, labels)
    alternative = None
    if not within.estimable.all():
        alternative = _surface(sample, estimator, labels, within.slack)[0]

    observed = times(memberships, grid.calendar.weights) > 0
    if not columns.effects.by_cluster:
        observed[:] = observed.any(axis=0)
    df_resid = len(sample) - columns.effects.count(sample, labels) - within.rank
    ssr = np.bincount(labels, sample.w * residuals**2)
    df_resids = _share_out(df_resid, within, observed)
    both = np.column_stack([residuals, sample.y])
    squares = grid.by_entity((both - grid.means(both)[grid.entities]) ** 2)
    least = within.solved.solution.criterion[0] * columns.ssr_unit
    assert sample.groups is not None
    entity_effects = surface.entity_effects[sample.groups[grid.some_row]]
    return PanelFit(
        labels,
        _clusters(within, surface, ssr, df_resids, scaling.mean_weight),
        scaling,
        criterion=float(least if estimator.halves else ssr.sum()),
        min_size=1,
        surface=surface,
        alternative=alternative,
        entity_labels=_by_code(sample, labels, -1),
        observed=observed.T,
        effect_variances=_pooled_variances(entity_effects, memberships),
        corrected=estimator.corrected,
        df_resid=df_resid,
        within_squares=(memberships @ squares).T * scaling.mean_weight,
        row_effects=row_effects,
    )


def _surface(
    sample: Sample,
    estimator: Estimator,
    labels: np.ndarray,
    shift: np.ndarray | float = 0.0,
) -> tuple[Surface, np.ndarray, np.ndarray]:
    """Return the fitted surface, and each row's effects and residual."""
    grid, memberships = estimator.within.columns.grid, estimator.within.memberships
    (coefficients,), (paths,) = estimator.equations(memberships[None], shift)
    of_time = paths[labels, grid.periods] if grid.effects.time else 0.0
    of_slopes = np.einsum("np,np->n", sample.x, coefficients[labels, 1:])
    left = sample.y[:, 0] - coefficients[labels, 0] - of_slopes - of_time
    of_entity = grid.means(left[:, None])[grid.entities, 0] * grid.effects.entity
    surface = Surface(coefficients, _by_code(sample, of_entity, 0.0), paths.T)
    return surface, of_entity + of_time, left - of_entity


def _by_code(sample: Sample, values: np.ndarray, default: float) -> np.ndarray:
    """Return a table, by the entity's code, of values that its rows have in common."""
    assert sample.groups is not None
    table = np.full(sample.groups.max() + 1, default)
    table[sample.groups] = values
    return table


def _clusters(
    within: Within,
    surface: Surface,
    ssr: np.ndarray,
    df_resids: np.ndarray,
    mean_weight: float,
) -> tuple[LocalFit, ...]:
    totals = within.memberships @ within.columns.totals
    centres = totals[:, 1:] / totals[:, :1]
    return tuple(
        LocalFit(
            intercept=coefficients[:1],
            slopes=coefficients[1:, None],
            tuning_value=0.0,
            weight=float(totals[k, 0] * mean_weight),
            x_mean=centres[k, :-1],
            y_mean=centres[k, -1:],
            root=np.empty((len(coefficients) - 1, 0)),  # all is fitted jointly
            df_model=float(within.estimable[k, 1:].sum()),
            ssr=ssr[k : k + 1],
            df_resid=float(df_resids[k]),
            estimable=within.estimable[k],
            components=None,
            shared_root=within.root[k] / np.sqrt(mean_weight),
        )
        for k, coefficients in enumerate(surface.coefficients)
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
