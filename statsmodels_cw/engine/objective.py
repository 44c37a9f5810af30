"""The criterion of a partition, and each row's distance from each cluster."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..local import ComponentModel, CrossProducts
from .m_step import m_step
from .partitioning import Members
from .sample import Sample
from .scaling import reciprocal
from .working_matrix import WorkingMatrix


@dataclass(frozen=True)
class Planes:
    """The fitted clusters of B partitions. Forms are linear in the rows of z."""

    products: CrossProducts  # B * K of them
    tuning: np.ndarray  # (B * K,)
    residual_forms: np.ndarray  # (B, K, q, d) give fitted minus observed
    criteria: np.ndarray  # (B, K)
    extra: tuple[np.ndarray, ...] = ()  # (B, ...) arrays private to the objective

    @property
    def criterion(self) -> np.ndarray:
        """Each partition's criterion."""
        return self.criteria.sum(axis=1)


class SquaredResiduals:
    """The paper's criterion."""

    # The distance is the residual squared, so its size alone orders the clusters.
    residual_only = True

    def __init__(self, matrix: WorkingMatrix, weights: np.ndarray) -> None:
        self.matrix = matrix

    def fit(self, products: CrossProducts, tuning: np.ndarray) -> Planes:
        """Fit every cluster of a batch; `tuning` is (B, K)."""
        matrix, q = self.matrix, self.matrix.n_responses
        coef, ssr = m_step(matrix.local, products, tuning, matrix.shared)
        forms = np.empty((*tuning.shape, q, matrix.z.shape[1]))
        forms[..., :-q], forms[..., -q:] = coef.swapaxes(2, 3), -np.eye(q)
        return Planes(products, tuning.ravel(), forms, ssr)

    def _apply(self, forms: np.ndarray, rows: slice) -> np.ndarray:
        z = self.matrix.z[rows]
        flat = forms.reshape(-1, z.shape[1]).astype(z.dtype)
        return (flat @ z.T).reshape(*forms.shape[:-1], len(z))

    def residuals(
        self, planes: Planes, members: Members, rows: slice, y: np.ndarray | None
    ) -> np.ndarray:
        """Return fitted minus observed, (B, K, q, n); `y` replaces z's responses."""
        forms = planes.residual_forms[members]
        if y is None:
            return self._apply(forms, rows)
        forms = forms.copy()
        forms[..., -self.matrix.n_responses :] = 0
        fitted = self._apply(forms, rows)
        fitted -= y.swapaxes(1, 2)[:, None]
        return fitted

    def distances(
        self, planes: Planes, members: Members, rows: slice, y: np.ndarray | None
    ) -> np.ndarray:
        """Return every row's distance from every cluster, (B, K, n)."""
        squares = self.residuals(planes, members, rows, y)
        np.square(squares, out=squares)
        return squares[:, :, 0] if squares.shape[2] == 1 else squares.sum(axis=2)

    def in_user_units(self, criterion: np.ndarray) -> np.ndarray:
        """Return criteria as the user reads them."""
        return criterion * self.matrix.y_unit**2 * self.matrix.scaling.mean_weight


MakeObjective = Callable[[WorkingMatrix, np.ndarray], SquaredResiduals]


def _linear_form(constant: np.ndarray, on_x: np.ndarray, q: int) -> np.ndarray:
    on_y = np.zeros((*constant.shape, q))
    return np.concatenate([constant[..., None], on_x, on_y], axis=-1)


class Cohesive(SquaredResiduals):
    """Squared residuals plus the squared distance from the cluster's centre in X."""

    residual_only = False

    def __init__(
        self, matrix: WorkingMatrix, weights: np.ndarray, metric: np.ndarray
    ) -> None:
        super().__init__(matrix, weights)
        self._metric = metric
        x = matrix.z[:, 1 : -matrix.n_responses]
        self._norms = np.einsum("ij,ij->i", x @ self._metric.astype(x.dtype), x)
        self._total = weights @ self._norms

    def fit(self, products: CrossProducts, tuning: np.ndarray) -> Planes:
        """Fit every cluster, and find its centre."""
        planes = super().fit(products, tuning)
        pull = products.centre @ self._metric
        length = np.einsum("np,np->n", pull, products.centre)
        between = (products.weight * length).reshape(tuning.shape)
        # The total is the same for every partition of the same weighted rows.
        criteria = planes.criteria - between + self._total / tuning.shape[1]
        form = _linear_form(length, -2 * pull, self.matrix.n_responses)
        extra = (form.reshape(*tuning.shape, -1),)
        return Planes(products, planes.tuning, planes.residual_forms, criteria, extra)

    def distances(
        self, planes: Planes, members: Members, rows: slice, y: np.ndarray | None
    ) -> np.ndarray:
        """Return every row's distance from every cluster."""
        distances = super().distances(planes, members, rows, y)
        distances += self._apply(planes.extra[0][members], rows)
        distances += self._norms[rows]
        return distances


def standardised_metric(sample: Sample, matrix: WorkingMatrix) -> np.ndarray:
    """Return the metric on z of the mean squared standardised predictor."""
    scaling = matrix.scaling
    rows = slice(None, None, -(-len(sample) // max(20_000, 2 * matrix.z.shape[1])))
    if scaling.basis is None and len(matrix.rotation) <= len(sample):
        # From z back to the scaled columns, and from there to standardised ones.
        unit = reciprocal(scaling.x_sd * scaling.factor)
        root = np.linalg.pinv(matrix.rotation) * unit
    else:
        standardised = (sample.x[rows] - matrix.x_origin) * reciprocal(scaling.x_sd)
        z = matrix.z[rows, : -matrix.n_responses].astype(float)
        root = np.linalg.lstsq(z, standardised, rcond=1e-6)[0][1:]
    return root @ root.T / max(1, np.count_nonzero(scaling.x_sd))


class Typological(SquaredResiduals):
    """Residuals in X and in y, each over its mean square in the cluster.

    Each also pays the logarithm of that mean square; otherwise the loosest
    cluster would be the closest to every row.
    """

    residual_only = False
    FLOOR = 1e-6  # of the total variance; a smaller spread counts as this

    def __init__(self, matrix: WorkingMatrix, weights: np.ndarray) -> None:
        super().__init__(matrix, weights)
        x = matrix.z[:, 1 : -matrix.n_responses]
        self._norms = np.einsum("ij,ij->i", x, x)
        self._x_floor = self.FLOOR * matrix.scaling.variance

    def fit(self, products: CrossProducts, tuning: np.ndarray) -> Planes:
        """Fit every cluster, and measure its spreads."""
        planes = super().fit(products, tuning)
        local, q = self.matrix.local, self.matrix.n_responses
        assert isinstance(local, ComponentModel)
        rotations, loadings, *_ = local.kept(products, planes.tuning)
        loadings = loadings * rotations.any(axis=2, keepdims=True)
        x_ssr = products.squares().sum(axis=1) - np.sum(loadings**2, axis=(1, 2))
        x_spread = np.maximum(x_ssr, 0) / products.weight + self._x_floor
        y_spread = planes.criteria.ravel() / products.weight + self.FLOOR
        cost = np.log(x_spread / self._x_floor) + np.log(y_spread / self.FLOOR)

        # |u - P'Ru|^2 = |u|^2 + (Ru).((PP'R - 2P)u), with u the centred row.
        mean = products.x_mean
        partners = loadings @ loadings.swapaxes(1, 2) @ rotations - 2 * loadings
        pair = np.stack([rotations, partners / x_spread[:, None, None]], axis=1)
        pair = _linear_form(-np.einsum("nshp,np->nsh", pair, mean), pair, q)
        constant = np.sum(mean**2, axis=1) / x_spread + cost
        linear = _linear_form(constant, -2 * mean / x_spread[:, None], q)
        parts = (pair, linear, 1 / x_spread[:, None], 1 / y_spread[:, None])
        extra = tuple(part.reshape(*tuning.shape, *part.shape[1:]) for part in parts)
        criteria = (products.weight * cost).reshape(tuning.shape)
        return Planes(products, planes.tuning, planes.residual_forms, criteria, extra)

    def distances(
        self, planes: Planes, members: Members, rows: slice, y: np.ndarray | None
    ) -> np.ndarray:
        """Return every row's distance from every cluster."""
        pair, linear, x_precision, y_precision = (e[members] for e in planes.extra)
        distances = super().distances(planes, members, rows, y)
        distances *= y_precision
        sides = self._apply(pair, rows)
        distances += np.einsum("bkhn,bkhn->bkn", sides[:, :, 0], sides[:, :, 1])
        distances += self._apply(linear, rows)
        distances += x_precision * self._norms[rows]
        return distances

    def in_user_units(self, criterion: np.ndarray) -> np.ndarray:
        """Return criteria in the units of the weights: they have no others."""
        return criterion * self.matrix.scaling.mean_weight
