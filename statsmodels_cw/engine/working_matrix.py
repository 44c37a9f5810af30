"""The matrix that the search runs on."""

from dataclasses import dataclass

import numpy as np

from ..local import LocalModel
from ..runtime.memory import chunks
from .exact import rank_of, triangular_factor
from .sample import Sample
from .scaling import Geometry, Scaling, reciprocal

_ILL_CONDITIONED = 1e-7  # ratio of eigenvalues past which single precision fails
_PROBE_ROWS = 512


@dataclass(frozen=True)
class WorkingMatrix:
    """The rows as z = (1, x, y), near zero and near unit size.

    Columns stand in an order, and have signs, that depend on their values alone.
    With rounding to single precision, this makes the search the same whatever the
    user's units, offsets and column order.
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
    sample: Sample, local: LocalModel, geometry: Geometry, scaling: Scaling
) -> WorkingMatrix:
    """Centre, scale and, if it is wide or ill-conditioned, rotate the sample."""
    n, q = sample.y.shape
    probe = sample.take(slice(None, None, -(-n // _PROBE_ROWS)))
    both = np.hstack([probe.x, probe.y])
    # Medians, so that one wild value does not cost the others their digits.
    origin = _median(both) * geometry.intercept
    typical = _median(np.abs(both - origin))
    wild = (np.r_[scaling.x_sd, scaling.y_sd] > 1e3 * typical) & (typical > 0)
    x_origin, y_origin = origin[:-q], origin[-q:]
    y_unit = np.sqrt(scaling.y_variance) or 1.0
    y = (sample.y - y_origin) * (scaling.y_factor / y_unit)

    probe_columns = scaling.columns(probe.x - x_origin)
    m = probe_columns.shape[1]
    wide = m > n and local.rotation_invariant
    nearly_exact = False
    rotation: np.ndarray | None
    if wide:
        rotation = _row_space(scaling.columns(sample.x - scaling.x_mean))
        rank = rotation.shape[1]
    else:
        rotation, rank, nearly_exact = _conditioning(sample, scaling, local)
    rotated = rotation is not None or scaling.basis is not None
    if rotation is None:
        rotation = np.eye(m)[:, scaling.columns(scaling.factor) != 0]
    keys = np.sin(np.arange(len(probe)) ** 2 + 1.0) @ probe_columns @ rotation
    order = np.argsort(np.abs(keys).astype(np.float32), kind="stable")
    rotation = (rotation * np.where(keys < 0, -1.0, 1.0))[:, order]
    if not rotated:
        local = local.on_columns(np.nonzero(rotation.T)[1])

    dtype = np.float64 if nearly_exact or wild.any() else np.float32
    z = np.ones((n, 1 + rotation.shape[1] + q), dtype)
    for run in chunks(n, m):
        z[run, 1:-q] = scaling.columns(sample.x[run] - x_origin) @ rotation
    z[:, -q:] = y
    return WorkingMatrix(
        z=z,
        n_responses=q,
        local=local,
        intercept=geometry.intercept,
        rank=rank,
        scaling=scaling,
        rotation=rotation,
        rotated=rotated,
        x_origin=x_origin,
        y_origin=y_origin,
        y_unit=float(y_unit),
    )


def _median(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values, axis=0)
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def _row_space(x: np.ndarray) -> np.ndarray:
    """Return orthonormal axes that span the rows of a wide matrix."""
    values, vectors = np.linalg.eigh(x @ x.T)
    kept = values > len(x) * np.finfo(float).eps * values[-1]
    return x.T @ (vectors[:, kept] / np.sqrt(values[kept]))


def _conditioning(
    sample: Sample, scaling: Scaling, local: LocalModel
) -> tuple[np.ndarray | None, int, bool]:
    """Return a whitening if OLS needs one, the rank, and whether y is nearly exact."""
    q = sample.y.shape[1]
    counted = (sample.w > 0)[:, None]

    def block(run: slice) -> np.ndarray:
        x = scaling.columns(sample.x[run] - scaling.x_mean)
        return np.hstack([x, sample.y[run] - scaling.y_mean]) * counted[run]

    width = sample.x.shape[1] + q
    runs = chunks(len(sample), width, max(2**16, 4 * width**2))
    gram = sum(part.T @ part for part in map(block, runs))
    unit = reciprocal(np.sqrt(np.diag(gram)))
    live = unit > 0
    values = np.linalg.eigvalsh((gram * unit * unit[:, None])[live][:, live])
    if not live.any() or values[0] > _ILL_CONDITIONED * values[-1]:
        return None, int(live[:-q].sum()), False

    factor = None
    for run in runs:
        factor = triangular_factor(block(run) * unit, factor)
    assert factor is not None
    scores, values, axes = np.linalg.svd(factor[:, :-q], full_matrices=False)
    offset = np.linalg.norm(scaling.x_mean * reciprocal(scaling.x_sd))
    rank = rank_of(values, max(len(sample), width), float(offset))
    unexplained = 1 - np.sum((scores[:, :rank].T @ factor[:, -q:]) ** 2, axis=0)
    nearly_exact = bool(unexplained.min() < 10 * _ILL_CONDITIONED)
    if not rank or (values[rank - 1] / values[0]) ** 2 > _ILL_CONDITIONED:
        return None, rank, nearly_exact
    if not local.affine_invariant:
        return None, rank, True
    return axes[:rank].T * (values[0] / values[:rank]), rank, nearly_exact
