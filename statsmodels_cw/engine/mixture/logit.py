"""The multinomial logit that gives a mixture's prior memberships."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

# On standardised variables. It keeps the coefficients finite where they separate
# the components, and is otherwise far below their standard errors.
RIDGE = 1e-5
_HALVINGS = 8
_LEAST_LOG = -200.0  # further down, products turn subnormal and slow


def softmax(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return probabilities along the last axis but one, and the log of their sum."""
    top = logs.max(axis=-2, keepdims=True)
    shares = logs - top
    np.exp(np.maximum(shares, _LEAST_LOG, out=shares), out=shares)
    total = shares.sum(axis=-2, keepdims=True)
    shares /= total
    return shares, (top + np.log(total))[..., 0, :]


def log_softmax(logs: np.ndarray) -> np.ndarray:
    """Return the logarithms of `softmax`'s probabilities."""
    return logs - softmax(logs)[1][..., None, :]


@dataclass(frozen=True)
class MembershipLogit:
    """The units' concomitant variables. Coefficients are (B, K, c)."""

    z: np.ndarray  # (units, c), whitened, a constant first; (1, 1) if there are none
    basis: np.ndarray  # from coefficients on z to those on the user's columns

    @classmethod
    def of(cls, values: np.ndarray | None) -> "MembershipLogit":
        """Whiten the variables, which come with a constant first."""
        if values is None or values.shape[1] == 1:
            return cls(np.ones((1, 1)), np.ones((1, 1)))
        mean = values[:, 1:].mean(axis=0)
        centred = values[:, 1:] - mean
        sd = np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), np.inf)
        centred /= sd
        variances, axes = np.linalg.eigh(centred.T @ centred / len(values))
        kept = variances > 1e-12
        axes = axes[:, kept] / np.sqrt(variances[kept])
        basis = np.zeros((values.shape[1], 1 + axes.shape[1]))
        basis[1:, 1:] = axes / sd[:, None]
        basis[0] = np.r_[1, -mean @ basis[1:, 1:]]
        return cls(np.column_stack([values[:, 0], centred @ axes]), basis)

    @property
    def width(self) -> int:
        """The number of coefficients for each component."""
        return self.z.shape[1]

    def log_prior(self, coef: np.ndarray) -> np.ndarray:
        """Return the log-probabilities, to be broadcast to (B, K, units)."""
        return log_softmax(coef if self.width == 1 else coef @ self.z.T)

    def penalty(self, coef: np.ndarray) -> np.ndarray | float:
        """Return what the ridge takes from each log-likelihood."""
        return RIDGE / 2 * np.sum(coef**2, axis=(1, 2)) if self.width > 1 else 0.0

    def information(self, prior: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return minus the Hessian, (B, K c, K c), for units counted (B, units)."""
        size, count, _ = prior.shape
        z = np.broadcast_to(self.z, (counts.shape[1], self.width))
        blocks = np.empty((size, count, self.width, count, self.width))
        for a, b in combinations_with_replacement(range(count), 2):
            weights = counts * prior[:, a] * ((a == b) - prior[:, b])
            blocks[:, a, :, b] = blocks[:, b, :, a] = (z.T * weights[:, None]) @ z
        side = count * self.width
        return blocks.reshape(size, side, side) + RIDGE * np.eye(side)

    def improve(self, coef: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return coefficients that fit the memberships (B, K, units) no worse."""
        if self.width == 1:
            logs = np.log(shares.sum(axis=2, keepdims=True) + 1e-100)
            return logs - logs.mean(axis=1, keepdims=True)
        logs, counts = self.log_prior(coef), shares.sum(axis=1)
        prior = np.exp(logs)
        slope = (shares - counts[:, None] * prior) @ self.z - RIDGE * coef
        step = np.linalg.solve(
            self.information(prior, counts), slope.reshape(len(coef), -1, 1)
        ).reshape(coef.shape)
        before = np.einsum("bku,bku->b", shares, logs) - self.penalty(coef)
        coef, left = coef.copy(), np.arange(len(coef))
        for halving in range(_HALVINGS):
            tried = coef[left] + step[left] / 4**halving
            after = np.einsum("bku,bku->b", shares[left], self.log_prior(tried))
            good = after - self.penalty(tried) >= before[left] - 1e-10
            coef[left[good]] = tried[good]
            if not len(left := left[~good]):
                break
        return coef
