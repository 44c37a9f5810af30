"""The penalised mixture of experts as a method, and its fit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from ...local import OLS
from ...runtime.workers import one_blas_thread
from ..exact import LocalFit
from ..fit import Fit
from ..method import Method, TooFewRowsError
from ..partition.search import Effort, SearchReport
from ..sample import Sample
from .basis import Basis
from .choice import N_FOLDS, ExpertsChoice, Trial, choose
from .path import N_STEPS, lowering, penalties_down_to, pruning

_SEARCH_ROWS, _SEARCH_ROWS_PER_PREDICTOR = 5_000, 50  # the rest join the last steps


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


@dataclass(frozen=True)
class ExpertsMethod(Method):
    """Penalised least squares for a mixture of experts (Jacobs et al., 1991).

    `local` and `tuning` describe the ridge regression that the equations start from.
    """

    alpha: float | None = None  # None: chosen on held-out rows

    def choose(
        self, sample: Sample, rng: np.random.Generator, count: int | None
    ) -> ExpertsChoice:
        """Choose the penalty unless it is given, and `count` likewise."""
        part = sample.counted().draw(_search_size(sample), rng)
        if count == 1 or part.dependence.n_blocks < N_FOLDS:
            if count not in (None, 1):
                raise TooFewRowsError(
                    f"Choosing on held-out rows needs at least {N_FOLDS} "
                    f"{part.dependence.noun}. Give both alpha and n_clusters."
                )
            return ExpertsChoice((), Trial(1, self.alpha or np.inf, np.nan))
        with one_blas_thread():
            return choose(self._basis(part), count, self.alpha, rng)

    def choose_and_fit(
        self, sample: Sample, rng: np.random.Generator, count: int | None
    ) -> tuple[Self, Fit, ExpertsChoice | None]:
        """Return the method as chosen, its fit, and the choice if there was one."""
        method, choice = self, None
        if count is None or self.alpha is None:
            # A stream of its own, so that giving the chosen values repeats the fit.
            choice = self.choose(sample, rng.spawn(1)[0], count)
            count, alpha, _ = choice.chosen
            method = replace(self, alpha=alpha)
        method = method.with_clusters(count)
        return method, method.fit(sample, Effort(), rng), choice

    def _basis(self, sample: Sample) -> Basis:
        single = self.plain().with_clusters(1)
        if not np.ptp(sample.x, axis=0).any():
            single = replace(single, local=OLS(), tuning=(0.0,))
        sample = replace(sample, weights=sample.w / sample.w.mean())
        fit = single.fit_partition(sample, np.zeros(len(sample), np.intp))
        return Basis.fit(sample, fit, self.geometry.intercept)

    def _search(
        self,
        sample: Sample,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None,
    ) -> ExpertsFit:
        count = self.n_clusters
        alpha = self.alpha or self.choose(sample, rng, count).chosen.alpha
        basis = self._basis(sample)
        whole = basis.criterion(np.ones((1, len(sample))))
        rows = sample.draw_rows(_search_size(sample), rng)
        part = whole.take(rows)
        *_, found = lowering(part, penalties_down_to(alpha), count, rng)
        *_, found = pruning(part, found, alpha, count)
        if len(rows) < len(sample):
            found = whole.descend(found, alpha, 2 * N_STEPS)
        fit = _describe(sample, basis, *basis.in_user_units(found), alpha)
        ends = np.full(2, fit.criterion)  # one start, and no rounds after it
        return replace(fit, search=SearchReport(ends[:1], ends, 1, len(rows)))

    def _fit_known(self, sample: Sample, labels: np.ndarray) -> ExpertsFit:
        if self.n_clusters > 1:
            raise ValueError(NO_LABELS.format("fit_partition"))
        basis = self._basis(sample)
        logits = np.zeros((1, len(basis.columns.places)))
        equations = basis.pooled.coefficients.T
        return _describe(sample, basis, equations, logits, self.alpha or np.inf)


NO_LABELS = (
    "With alpha, the equations are trained to predict and no row belongs to one "
    "alone. Leave out alpha to use {}."
)


def _search_size(sample: Sample) -> int:
    return max(_SEARCH_ROWS, _SEARCH_ROWS_PER_PREDICTOR * sample.x.shape[1])


def _describe(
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
