"""Choose the penalty and the number of equations on held-out rows."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from .basis import Basis
from .criterion import Parameters
from .path import PENALTIES, at_pooled, lowering, penalties_down_to, pruning

N_FOLDS = 5
TOLERANCE = 0.01  # a simpler model is taken if its held-out RMSE is this close
_PATIENCE = 2  # penalties tried past the best
_ALWAYS_TRIED = 0.5  # above this penalty, the equations may not have parted yet


class Trial(NamedTuple):
    """A model's error on held-out rows."""

    n_clusters: int
    alpha: float
    rmse: float


@dataclass(frozen=True)
class ExpertsChoice:
    """The models that were tried, and the one chosen."""

    trials: tuple[Trial, ...]
    chosen: Trial
    evidence: ClassVar[None] = None  # the verdict plays no part in this choice


class _Folds:
    """Fits all the folds at once, and records their held-out errors."""

    def __init__(self, basis: Basis, rng: np.random.Generator) -> None:
        self.basis = basis
        splits = basis.sample.dependence.splits(N_FOLDS, rng)
        self.fold = np.empty(len(basis.sample), np.intp)
        for number, (_, test) in enumerate(splits):
            self.fold[test] = number
        self.criterion = basis.criterion(self.fold != np.c_[: len(splits)])
        self.squares: dict[Trial, np.ndarray] = {}

    def score(self, parameters: Parameters, alpha: float) -> Trial:
        errors = self.criterion.errors(parameters).astype(float) * self.basis.sigma
        squares = self.basis.sample.w * np.choose(self.fold, errors) ** 2
        trial = Trial(parameters.n_clusters, float(alpha), float(squares.mean() ** 0.5))
        self.squares[trial] = squares
        return trial

    def clearly_beats(self, trial: Trial, other: Trial) -> bool:
        """Return whether the gain is over one standard error, and worth having."""
        blocks = self.basis.sample.dependence.blocks
        gains = np.bincount(blocks, self.squares[other] - self.squares[trial])
        clear = gains.sum() > np.sqrt(len(gains)) * gains.std(ddof=1)
        return bool(clear) and other.rmse - trial.rmse > TOLERANCE * self.basis.sigma


def choose(
    basis: Basis, count: int | None, alpha: float | None, rng: np.random.Generator
) -> ExpertsChoice:
    """Choose whichever of `count` and `alpha` is None.

    The penalty is chosen first, with `count` equations or the most allowed.
    """
    folds = _Folds(basis, rng)
    criterion = folds.criterion
    penalties = list(PENALTIES) if alpha is None else penalties_down_to(alpha)
    single = folds.score(at_pooled(criterion, 1), alpha or np.inf)
    fits: dict[Trial, Parameters] = {}
    path = lowering(criterion, penalties, count or 1, rng)
    for penalty, found in zip(penalties, path, strict=True):
        if alpha in (None, penalty):
            *_, found = pruning(criterion, found, penalty, count or found.n_clusters)
            fits[folds.score(found, penalty)] = found
            best = min(fits, key=lambda trial: trial.rmse)
            if penalty <= _ALWAYS_TRIED and best not in list(fits)[-_PATIENCE:]:
                break
    if count is None:
        fewer = pruning(criterion, fits[best], best.alpha, 2)
        trials = [folds.score(found, best.alpha) for found in fewer]
        limit = (1 + TOLERANCE) * min(trial.rmse for trial in trials)
        best = min(trial for trial in trials if trial.rmse <= limit)
        best = best if folds.clearly_beats(best, single) else single
    return ExpertsChoice(tuple(folds.squares), best)
