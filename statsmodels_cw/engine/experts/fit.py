"""A fitted mixture of experts, in the user's units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from ..exact import LocalFit
from ..fit import Fit
from ..sample import Sample
from .basis import Basis


@dataclass(frozen=True, kw_only=True)
class ExpertsFit(Fit):
    """Equations and their logit. A row's label is its likeliest one, without y.

    The criterion is the sum of squared errors of the weighted prediction.
    """

    logits: np.ndarray  # (c, K) on the concomitant columns, zero for the first
    shares: np.ndarray  # (n, K) the training rows' weights on the equations

    @property
    def memberships(self) -> np.ndarray:
        """Each training row's weight on each equation, (n, K)."""
        return self.shares

    @property
    def has_membership_model(self) -> bool:
        """Whether the logit has equations to choose from."""
        return len(self.clusters) > 1

    def membership_model(self, rows: Sample) -> np.ndarray:
        """Return each row's weight on each equation, (m, K)."""
        return softmax(rows.concomitant @ self.logits, axis=1)

    def fitted(self, x: np.ndarray) -> np.ndarray:
        """Return each training row's weighted mean of the equations, (n, 1)."""
        return np.einsum("nk,nkq->nq", self.shares, self.predictions(x))

    def between(
        self, probabilities: np.ndarray, values: np.ndarray, mean: np.ndarray
    ) -> np.ndarray:
        """Return the squared gap to the weighted mean, whose errors `variances` has."""
        return (np.einsum("mk,mkq->mq", probabilities, values) - mean) ** 2

    def without_rows(self) -> Self:
        """Return the fit without anything that describes a training row."""
        return replace(super().without_rows(), shares=self.shares[:0].copy())

    def on_all_rows(self, sample: Sample) -> Self:
        """Label the rows of weight zero too."""
        shares = self.membership_model(sample)
        return replace(self, labels=shares.argmax(axis=1), shares=shares)


def make_fit(
    sample: Sample,
    basis: Basis,
    equations: np.ndarray,
    logits: np.ndarray,
    alpha: float,
) -> ExpertsFit:
    """Return the fit, the equation that leads in the most rows first."""
    pooled, w = basis.pooled, sample.w
    shares = softmax(sample.concomitant @ logits.T, axis=1)
    labels = shares.argmax(axis=1)
    values = sample.x @ equations[:, 1:].T + equations[:, 0]
    squares = w * (np.sum(shares * values, axis=1) - sample.y[:, 0]) ** 2
    order = np.argsort(-np.bincount(labels, minlength=len(logits)), kind="stable")

    def cluster(k: int) -> LocalFit:
        share = shares[:, k]
        return replace(
            pooled,
            intercept=equations[k, :1],
            slopes=equations[k, 1:, None],
            tuning_value=alpha,
            weight=float(share @ w),
            ssr=np.array([share @ squares]),
            df_resid=float(share.mean() * pooled.df_resid),
        )

    return ExpertsFit(
        labels=np.argsort(order)[labels],
        clusters=tuple(map(cluster, order)),
        scaling=replace(basis.scaling, mean_weight=float(w.mean())),
        criterion=float(squares.sum()),
        min_size=0,
        logits=(logits[order] - logits[order[0]]).T,
        shares=shares[:, order],
    )
