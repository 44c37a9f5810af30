"""The penalised mixture of experts as a method, and its fit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...local import OLS
from ...runtime.workers import one_blas_thread
from ..capacity import TooFewRowsError
from ..fit import Fit
from ..method import Method
from ..partition.search import Effort, SearchReport
from ..sample import Sample
from .basis import Basis
from .choice import N_FOLDS, ExpertsChoice, Trial, choose
from .fit import ExpertsFit, make_fit
from .path import N_STEPS, lowering, penalties_down_to, pruning

_SEARCH_ROWS, _SEARCH_ROWS_PER_PREDICTOR = 5_000, 50  # the rest join the last steps
NO_LABELS = (
    "With alpha, the equations are trained to predict and no row belongs to one "
    "alone. Leave out alpha to use {}."
)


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
        fit = make_fit(sample, basis, *basis.in_user_units(found), alpha)
        ends = np.full(2, fit.criterion)  # one start, and no rounds after it
        return replace(fit, search=SearchReport(ends[:1], ends, 1, len(rows)))

    def _fit_known(self, sample: Sample, labels: np.ndarray) -> ExpertsFit:
        if self.n_clusters > 1:
            raise ValueError(NO_LABELS.format("fit_partition"))
        basis = self._basis(sample)
        logits = np.zeros((1, len(basis.columns.places)))
        equations = basis.pooled.coefficients.T
        return make_fit(sample, basis, equations, logits, self.alpha or np.inf)


def _search_size(sample: Sample) -> int:
    return max(_SEARCH_ROWS, _SEARCH_ROWS_PER_PREDICTOR * sample.x.shape[1])
