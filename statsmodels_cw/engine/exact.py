"""The reported fit of one cluster, from an orthogonal factorisation of its rows."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np

from ..local import ComponentModel, Components, DenseProducts, LocalModel
from ..runtime.memory import chunks
from .sample import Sample
from .scaling import Scaling, mean_and_sd, reciprocal

_EPS = np.finfo(float).eps


@dataclass(frozen=True)
class LocalFit:
    """One cluster's equation, in the user's units."""

    intercept: np.ndarray  # (q,)
    slopes: np.ndarray  # (p, q)
    tuning_value: float  # the components really used, or the penalty
    weight: float
    x_mean: np.ndarray
    y_mean: np.ndarray
    # (p, r): the slopes are root @ root.T @ X'Wy, with the components held fixed.
    root: np.ndarray
    df_model: float  # the trace of the hat matrix, without the intercept
    ssr: np.ndarray  # (q,)
    df_resid: float
    estimable: np.ndarray  # (1 + p,) intercept first
    components: Components | None  # (H, p) each, on the scaled predictors
    _: KW_ONLY
    centred: bool = True  # whether the cluster has an intercept of its own
    # (1 + p, s): what the shared coefficients add to `own_root`, in every cluster.
    shared_root: np.ndarray | None = None

    @property
    def coefficients(self) -> np.ndarray:
        """The intercept above the slopes, (1 + p, q)."""
        return np.vstack([self.intercept, self.slopes])

    @property
    def variance(self) -> np.ndarray:
        """Each response's residual variance, for a row of weight one."""
        return self.ssr / max(self.df_resid, 1)

    @property
    def own_root(self) -> np.ndarray:
        """F, intercept first, with F F' the inverse of X'WX for the own terms."""
        root = np.vstack([-self.x_mean @ self.root, self.root])
        if not self.centred:
            return root
        return np.column_stack([np.eye(len(root), 1) * self.weight**-0.5, root])

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Return the equation's value for each row."""
        return x @ self.slopes + self.intercept

    def unit_scores(self, x: np.ndarray) -> np.ndarray:
        """Return the rows on the axes of `root`; their squares sum to a leverage."""
        return (x - self.x_mean) @ self.root


def triangular_factor(
    values: np.ndarray, above: np.ndarray | None = None
) -> np.ndarray:
    """Return R with R'R = V'V, for `values` stacked under an earlier factor."""
    stacked = values if above is None or not len(above) else np.vstack([above, values])
    if len(stacked) <= stacked.shape[1]:
        return stacked
    return np.asarray(np.linalg.qr(stacked, "r"))


def rank_of(singular_values: np.ndarray, size: int, offset: float = 0.0) -> int:
    """Count the singular values above rounding.

    `offset` is the norm of what centring took away; its rounding stays in the data.
    """
    largest = singular_values.max(initial=0.0)
    return int(np.sum(singular_values > _EPS * (size * largest + 2 * offset)))


def factor_of_rows(
    columns: Callable[[slice], np.ndarray], weights: np.ndarray, width: int
) -> np.ndarray:
    """Return R with R'R = V'WV, where `columns` gives V a run of rows at a time."""
    factor = np.empty((0, width))
    for run in chunks(len(weights), width, max(2**16, 4 * width**2)):
        block = columns(run) * np.sqrt(weights[run])[:, None]
        factor = triangular_factor(block, factor)
    return factor


def row_space(
    x: np.ndarray, size: int, offset: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return V, s and U' of x = U diag(s) V', without what `rank_of` calls rounding."""
    # Transposed, since LAPACK is much faster on tall matrices.
    axes, values, scores = np.linalg.svd(x.T, full_matrices=False)
    rank = rank_of(values, size, offset)
    return axes[:, :rank], values[:rank], scores[:rank]


def estimable_terms(
    axes: np.ndarray, x_mean: np.ndarray, varies: np.ndarray, factor: np.ndarray
) -> np.ndarray:
    """Return which of the intercept and the slopes rows that span `axes` identify."""
    slopes = varies & (np.sum(axes**2, axis=1) > 1 - 1e-9)
    # The intercept is the fit at the origin, which the rows must be able to reach.
    origin = x_mean * np.where(varies, factor, reciprocal(x_mean))
    outside = origin - axes @ (axes.T @ origin)
    return np.r_[np.all(np.abs(outside[~slopes & (factor > 0)]) < 1e-7), slopes]


def fit_cluster(
    rows: Sample,
    local: LocalModel,
    tuning_value: float,
    scaling: Scaling,
    intercept: bool,
) -> LocalFit:
    """Fit the local model to one cluster's rows.

    On the rows' own singular vectors X'X is diagonal, so a rotation-invariant
    model loses no digits here, though it works from cross-products.
    """
    weights = rows.w / scaling.mean_weight
    total = weights.sum()
    x_mean, x_sd = mean_and_sd(rows.x, weights, intercept)
    y_mean, _ = mean_and_sd(rows.y, weights, intercept)
    varies = (x_sd > 0) & (scaling.factor > 0)

    def columns(run: slice) -> np.ndarray:
        x = scaling.columns((rows.x[run] - x_mean) * varies)
        return np.hstack([x, (rows.y[run] - y_mean) * scaling.y_factor])

    q = len(y_mean)
    width = scaling.n_columns + q
    factor = factor_of_rows(columns, weights, width)
    x, y = factor[:, :-q], factor[:, -q:]
    offset = np.linalg.norm(x_mean * scaling.factor * varies) * np.sqrt(total)
    span, values, scores = row_space(x, max(len(rows), width), float(offset))
    if local.rotation_invariant:
        axes, xx, xy = span, np.diag(values**2), scores @ y * values[:, None]
        noise = np.zeros(len(values))
    else:
        axes, xx, xy = np.eye(x.shape[1]), x.T @ x, x.T @ y
        noise = 1e-13 * np.diag(xx) + (np.diag(xx) == 0)
    means = (np.zeros((1, len(xx))), np.zeros((1, len(xx))), np.zeros((1, q)))
    products = DenseProducts(
        np.array([total]), *means, xy[None], np.sum(y**2)[None], noise, xx[None]
    )

    local = local.for_weights(scaling.mean_weight)
    tuning = np.array([tuning_value], float)
    components = None
    if isinstance(local, ComponentModel):
        found = local.kept(products, tuning)
        used = found.rotations[0].any(axis=1)
        root, tuning_value = found.rotations[0][used].T, int(used.sum())
        coef = axes @ (root @ (root.T @ xy))
        by_predictor = [scaling.spread_out(axes @ part[0][used].T).T for part in found]
        components = Components(*by_predictor).for_weights(scaling.mean_weight)
    else:
        root = _square_root(local.smoother(products, tuning)[0])
        coef = axes @ local.solve(products, tuning)[0]
    slopes = scaling.slopes(coef) * varies[:, None]
    df_model = round(float(np.sum(root * (xx @ root))), 9)
    root = scaling.spread_out(axes @ root) * (scaling.factor * varies)[:, None]
    estimable = np.r_[True, varies]
    if not local.shrinks and scaling.basis is None:  # a basis ties the slopes together
        estimable = estimable_terms(span, x_mean, varies, scaling.factor)
    ssr = np.sum((y - x @ coef) ** 2, axis=0) / scaling.y_factor**2
    return LocalFit(
        intercept=y_mean - x_mean @ slopes,
        slopes=slopes,
        tuning_value=tuning_value,
        weight=float(total * scaling.mean_weight),
        x_mean=x_mean,
        y_mean=y_mean,
        root=root / np.sqrt(scaling.mean_weight),
        df_model=df_model,
        ssr=ssr * scaling.mean_weight,
        df_resid=len(rows) - intercept - df_model,
        estimable=estimable,
        components=components,
        centred=intercept,
    )


def _square_root(smoother: np.ndarray) -> np.ndarray:
    """Return F with F F' the smoother, whose diagonal may span many decades."""
    scale = np.sqrt(np.diag(smoother))
    unit = reciprocal(scale)
    values, vectors = np.linalg.eigh(smoother * unit * unit[:, None])
    return scale[:, None] * vectors * np.sqrt(values.clip(0))
