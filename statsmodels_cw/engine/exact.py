"""The reported fit of one cluster, from an orthogonal factorisation of its rows."""

from dataclasses import dataclass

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

    @property
    def coefficients(self) -> np.ndarray:
        """The intercept above the slopes, (1 + p, q)."""
        return np.vstack([self.intercept, self.slopes])

    @property
    def variance(self) -> np.ndarray:
        """Each response's residual variance, for a row of weight one."""
        return self.ssr / max(self.df_resid, 1)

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
    stacked = values if above is None else np.vstack([above, values])
    if len(stacked) <= stacked.shape[1]:
        return stacked
    return np.asarray(np.linalg.qr(stacked, "r"))


def rank_of(singular_values: np.ndarray, size: int, offset: float = 0.0) -> int:
    """Count the singular values above rounding.

    `offset` is the norm of what centring took away; its rounding stays in the data.
    """
    largest = singular_values.max(initial=0.0)
    return int(np.sum(singular_values > _EPS * (size * largest + 2 * offset)))


def fit_cluster(
    rows: Sample,
    local: LocalModel,
    tuning_value: float,
    scaling: Scaling,
    intercept: bool,
) -> LocalFit:
    """Fit the local model to one cluster's rows.

    On the rows' own singular vectors X'X is diagonal, so the plug-in that serves
    the search loses no digits here.
    """
    weights = rows.w
    total = weights.sum()
    x_mean, x_sd = mean_and_sd(rows.x, weights, intercept)
    y_mean, _ = mean_and_sd(rows.y, weights, intercept)
    varies = (x_sd > 0) & (scaling.factor > 0)
    q = len(y_mean)
    factor = None
    width = len(x_mean) + q
    for run in chunks(len(rows), width, max(2**16, 4 * width**2)):
        x = scaling.columns((rows.x[run] - x_mean) * varies)
        block = np.hstack([x, (rows.y[run] - y_mean) * scaling.y_factor])
        factor = triangular_factor(block * np.sqrt(weights[run])[:, None], factor)
    assert factor is not None
    x, y = factor[:, :-q], factor[:, -q:]
    if local.rotation_invariant:
        # Transposed, since LAPACK is much faster on tall matrices.
        axes, values, scores = np.linalg.svd(x.T, full_matrices=False)
        offset = np.linalg.norm(x_mean * scaling.factor * varies) * np.sqrt(total)
        rank = rank_of(values, max(len(rows), width), float(offset))
        axes, values = axes[:, :rank], values[:rank]
        xx, xy = np.diag(values**2), (scores @ y)[:rank] * values[:, None]
        noise = np.zeros(rank)
    else:
        axes, xx, xy = np.eye(x.shape[1]), x.T @ x, x.T @ y
        noise = 1e-13 * np.diag(xx) + (np.diag(xx) == 0)
    means = (np.zeros((1, len(xx))), np.zeros((1, len(xx))), np.zeros((1, q)))
    products = DenseProducts(
        np.array([total]), *means, xy[None], np.sum(y**2)[None], noise, xx[None]
    )

    tuning = np.array([tuning_value], float)
    components = None
    if isinstance(local, ComponentModel):
        found = local.kept(products, tuning)
        used = found.rotations[0].any(axis=1)
        root, tuning_value = found.rotations[0][used].T, int(used.sum())
        by_predictor = [scaling.spread_out(axes @ part[0][used].T).T for part in found]
        components = Components(*by_predictor)
    else:
        root = np.sqrt(local.smoother(products, tuning)[0])  # diagonal on these axes
    coef = axes @ (root @ (root.T @ xy))
    slopes = scaling.slopes(coef) * varies[:, None]
    df_model = round(float(np.sum(root * (xx @ root))), 9)

    estimable = np.r_[True, varies]
    if local.affine_invariant:
        estimable[1:] &= np.sum(axes**2, axis=1) > 1 - 1e-9
        # The intercept is the fit at the origin, which the rows must be able to reach.
        origin = x_mean * np.where(varies, scaling.factor, reciprocal(x_mean))
        outside = origin - axes @ (axes.T @ origin)
        lost = ~estimable[1:] & (scaling.factor > 0)
        estimable[0] = np.all(np.abs(outside[lost]) < 1e-7)
    return LocalFit(
        intercept=y_mean - x_mean @ slopes,
        slopes=slopes,
        tuning_value=tuning_value,
        weight=float(total),
        x_mean=x_mean,
        y_mean=y_mean,
        root=scaling.spread_out(axes @ root) * (scaling.factor * varies)[:, None],
        df_model=df_model,
        ssr=np.sum((y - x @ coef) ** 2, axis=0) / scaling.y_factor**2,
        df_resid=len(rows) - intercept - df_model,
        estimable=estimable,
        components=components,
    )
