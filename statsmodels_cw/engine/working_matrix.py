"""The matrix that the search runs on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..local import LocalModel
from ..runtime.memory import chunks
from .exact import factor_of_rows, rank_of, row_space
from .sample import Sample
from .scaling import Geometry, Scaling, reciprocal

_ILL_CONDITIONED = 1e-7  # ratio of eigenvalues past which single precision fails
_PROBE_ROWS = 512


@dataclass(frozen=True)
class WorkingMatrix:
    """The rows as z = (1, x, y), near zero and near unit size.

    For a rotation-invariant model, the columns' order and signs depend on their
    values alone. With rounding to single precision, this makes the search the same
    whatever the user's units, offsets and column order.
    """

    z: np.ndarray  # (n, 1 + r + q)
    n_responses: int
    local: LocalModel
    intercept: bool
    rank: int
    scaling: Scaling
    rotation: np.ndarray  # (m, r) from the model's columns to those of z
    rotated: bool  # False if each column of z is one predictor
    x_origin: np.ndarray
    y_origin: np.ndarray
    y_unit: float
    shared: np.ndarray | None = None  # (1 + r,) coefficients common to all clusters

    @property
    def n_shared(self) -> int:
        """The number of shared slopes."""
        return 0 if self.shared is None else int(self.shared[1:].sum())

    def min_rows(self, tuning_value: float) -> int:
        """Return the fewest rows that a cluster's own coefficients need."""
        return self.local.min_rows(max(self.rank - self.n_shared, 0), tuning_value)

    def on_leading_axes(self, count: int, weights: np.ndarray) -> Self:
        """Return the rows on the predictors' first `count` principal axes."""
        x, y = self.z[:, 1 : -self.n_responses], self.z[:, -self.n_responses :]
        axes = np.linalg.eigh(np.cov(x.T, aweights=weights))[1][:, -count:]
        axes = _in_canonical_order(axes, x[:_PROBE_ROWS])
        z = np.hstack([self.z[:, :1], x @ axes.astype(x.dtype), y])
        rotation = self.rotation @ axes
        return replace(self, z=z, rank=count, rotation=rotation, rotated=True)

    def equations(self, intercept: np.ndarray, coef: np.ndarray) -> np.ndarray:
        """Return fits on z, (..., q) and (..., r, q), as (..., 1 + p, q) user units."""
        slopes = self.scaling.slopes(self.rotation @ coef) * self.y_unit
        constant = intercept * self.y_unit / self.scaling.y_factor + self.y_origin
        constant = constant - self.x_origin @ slopes
        return np.concatenate([constant[..., None, :], slopes], axis=-2)

    def responses(self, y: np.ndarray) -> np.ndarray:
        """Return responses (..., q) in the units of z."""
        scaled = (y - self.y_origin) * (self.scaling.y_factor / self.y_unit)
        return scaled.astype(self.z.dtype)


def make_working_matrix(
    sample: Sample,
    local: LocalModel,
    geometry: Geometry,
    scaling: Scaling,
    shared: tuple[int, ...] = (),
    double: bool = False,
) -> WorkingMatrix:
    """Centre, scale and, if it is wide or ill-conditioned, rotate the sample."""
    n, q = sample.y.shape
    m = scaling.n_columns
    common = np.isin(np.arange(1 + m), shared)
    common[0] &= geometry.intercept
    probe = sample.take(slice(None, None, -(-n // _PROBE_ROWS)))
    both = np.hstack([probe.x, probe.y])
    # Medians, so that one wild value does not cost the others their digits.
    origin = _median(both) * geometry.intercept
    typical = _median(np.abs(both - origin))
    wild = (np.r_[scaling.x_sd, scaling.y_sd] > 1e3 * typical) & (typical > 0)
    x_origin, y_origin = origin[:-q], origin[-q:]
    if common[0]:  # the clusters' planes meet where their own predictors are zero
        x_origin = x_origin * common[1:]
    y_unit = np.sqrt(scaling.y_variance) or 1.0

    rotation: np.ndarray | None
    if m > n and local.rotation_invariant and not shared:
        rotation = _wide_axes(scaling.columns(sample.x - scaling.x_mean))
        rank, delicate = rotation.shape[1], False
    else:
        rotation, rank, delicate = _conditioning(sample, scaling, local, common)
    rotated = rotation is not None or scaling.basis is not None
    if rotation is None:
        constant = scaling.columns(scaling.factor) == 0
        rotation = np.eye(m)[:, ~(constant & local.rotation_invariant)]
    if local.rotation_invariant:
        rotation = _in_canonical_order(rotation, scaling.columns(probe.x - x_origin))

    double = double or delicate or wild.any() or common[0]
    z = np.ones((n, 1 + rotation.shape[1] + q), np.float64 if double else np.float32)
    for run in chunks(n, m):
        z[run, 1:-q] = scaling.columns(sample.x[run] - x_origin) @ rotation
    z[:, -q:] = (sample.y - y_origin) * (scaling.y_factor / y_unit)
    return WorkingMatrix(
        z=z,
        n_responses=q,
        local=local.for_weights(scaling.mean_weight),
        intercept=geometry.intercept,
        rank=rank,
        scaling=scaling,
        rotation=rotation,
        rotated=rotated,
        x_origin=x_origin,
        y_origin=y_origin,
        y_unit=float(y_unit),
        shared=np.r_[common[0], rotation[common[1:]].any(axis=0)] if shared else None,
    )


def _in_canonical_order(rotation: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """Sort and reflect the axes by a fixed combination of some rows' values."""
    keys = np.sin(np.arange(len(probe)) ** 2 + 1.0) @ probe @ rotation
    order = np.argsort(np.abs(keys).astype(np.float32), kind="stable")
    return (rotation * np.where(keys < 0, -1.0, 1.0))[:, order]


def _median(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values, axis=0)
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def _wide_axes(x: np.ndarray) -> np.ndarray:
    """Return orthonormal axes that span the rows of a wide matrix."""
    values, vectors = np.linalg.eigh(x @ x.T)
    kept = values > len(x) * np.finfo(float).eps * values[-1]
    return x.T @ (vectors[:, kept] / np.sqrt(values[kept]))


def _conditioning(
    sample: Sample, scaling: Scaling, local: LocalModel, shared: np.ndarray
) -> tuple[np.ndarray | None, int, bool]:
    """Return a whitening if one is due, the rank, and if single precision fails."""
    q = sample.y.shape[1]

    def block(run: slice) -> np.ndarray:
        x = scaling.columns(sample.x[run] - scaling.x_mean)
        return np.hstack([x, sample.y[run] - scaling.y_mean])

    width = sample.x.shape[1] + q
    runs = chunks(len(sample), width, max(2**16, 4 * width**2))
    gram = sum(part.T @ part for part in map(block, runs))
    unit = reciprocal(np.sqrt(np.diag(gram)))
    live = unit > 0
    values = np.linalg.eigvalsh((gram * unit * unit[:, None])[live][:, live])
    if not live.any() or values[0] > _ILL_CONDITIONED * values[-1]:
        return None, int(live[:-q].sum()), False

    factor = factor_of_rows(
        lambda run: block(run) * unit, np.ones(len(sample)), len(unit)
    )
    scores, values, axes = np.linalg.svd(factor[:, :-q], full_matrices=False)
    offset = np.linalg.norm(scaling.x_mean * reciprocal(scaling.x_sd))
    rank = rank_of(values, max(len(sample), width), float(offset))
    unexplained = 1 - np.sum((scores[:, :rank].T @ factor[:, -q:]) ** 2, axis=0)
    nearly_exact = bool(unexplained.min() < 10 * _ILL_CONDITIONED)
    if not rank or (values[rank - 1] / values[0]) ** 2 > _ILL_CONDITIONED:
        return None, rank, nearly_exact
    if not (local.affine_invariant and local.rotation_invariant) or shared[0]:
        return None, rank, True
    if not shared.any():
        return axes[:rank].T * (values[0] / values[:rank]), rank, nearly_exact
    # Own and shared columns must not mix, so each kind is whitened by itself.
    whitenings = []
    for kind in (~shared[1:], shared[1:]):
        axes, part, _ = row_space(factor[:, :-q] * kind, len(sample), float(offset))
        whitenings.append(axes * kind[:, None] * (values[0] / part))
    return np.hstack(whitenings), rank, True
