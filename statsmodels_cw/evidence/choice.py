"""Choose the number of clusters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..engine.method import Fit, Method, TooFewRowsError
from ..engine.partition.search import Effort
from ..engine.sample import Sample
from ..runtime.progress import Progress
from . import permutation
from .folds import OutOfFold, Searcher, make_splits, out_of_fold
from .null_model import unrounded

MAX_CLUSTERS = 8
MAX_ROWS = 3_000
ONE_IS_BEST = "no larger number did clearly better"
_FOLDS, _PERMUTATIONS = 5, 19
# A poor fit of the smaller model would pass for evidence against it.
_THOROUGH = Effort(share=0.4, n_jobs=1, disp=False)
_MISSES = 2  # further clusters refused in a row, before the search for K stops
_CLEAR_SCORE = 3.5  # standard deviations above the drops on rebuilt data
# Of the criterion that chance would have left. Whole groups can gain little by chance.
_CLEAR_SHARE, _CLEAR_SHARE_IN_GROUPS = 0.75, 0.93
_HARMLESS = (0.01, 0.03)  # least and most loss in prediction that evidence outweighs
_PLAIN_SHARE, _MOST_LOSS = 0.3, 0.1  # the same, for regressions that are plain to see


class Verdict(NamedTuple):
    """What became of one number of clusters."""

    n_clusters: int
    score: float  # the cross-validated RMSE, or an information criterion
    kept: bool
    reason: str


@dataclass(frozen=True)
class Choice:
    """The numbers of clusters tried, in order."""

    verdicts: tuple[Verdict, ...]

    @property
    def chosen(self) -> Verdict:
        """The last one kept."""
        return [verdict for verdict in self.verdicts if verdict.kept][-1]

    def explanation(self) -> str:
        """Return what was chosen and why, as a sentence or two."""
        chosen = self.chosen
        text = f"n_clusters={chosen.n_clusters} was chosen: {chosen.reason}."
        for later in self.verdicts:
            if later.n_clusters > chosen.n_clusters:
                return f"{text} Not {later.n_clusters}: {later.reason}."
        return text + " No larger number was tried." * (chosen.n_clusters > 1)


class Judge:
    """Weighs each number of clusters, in rising order, against the last one kept."""

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self._sample = unrounded(sample.draw(permutation.MAX_ROWS, rng), rng)
        self._share, self._rng = len(self._sample) / sample.n_counted, rng
        self._best: OutOfFold | None = None  # of those kept: small losses can add up
        self._evident: Method | None = None  # the most regressions shown to exist
        self.peaks_left = False  # in the residuals of the last one kept

    def verdict(
        self, method: Method, held_out: OutOfFold, kept: Method, standard: OutOfFold
    ) -> Verdict:
        """Keep `method` if it predicts better, or is clearly real and no worse."""
        if self._best is None or standard.rmse < self._best.rmse:
            self._best = standard
        count, rmse, best = method.n_clusters, held_out.rmse, self._best

        def decide(keep: bool, reason: str, rival: OutOfFold = standard) -> Verdict:
            self.peaks_left &= not keep
            figures = f"RMSE {rmse:.4g} against {rival.rmse:.4g}, on the same folds"
            return Verdict(count, rmse, keep, f"{reason} ({figures})")

        if best.rmse <= 1e-6 * np.std(self._sample.y * standard.y_factor):
            return Verdict(count, rmse, False, "the fit is exact already")
        if held_out.beats(standard):
            return decide(True, f"it predicts better than {kept.n_clusters}")
        loss, noise = rmse / best.rmse - 1, 2 * best.gap_se(held_out) / best.rmse
        if loss > _MOST_LOSS:
            return decide(False, "it predicts worse", best)
        if self._evident and self._evident.n_clusters > kept.n_clusters:
            kept = self._evident
        left = self._share_left(method, kept)
        if left is None:
            return decide(False, "no clear evidence for it, and no clear gain")
        self._evident = method
        # Noise excuses a loss only so far: a few wild predictions inflate it too.
        if loss > np.clip(noise, *_HARMLESS) and left > _PLAIN_SHARE:
            return decide(False, "it predicts worse", best)
        more = f"{kept.n_clusters} regression{'s' * (kept.n_clusters > 1)}"
        return decide(
            True,
            f"there is clear evidence of more than {more}, though prediction gains "
            "little or nothing",
        )

    def _share_left(self, method: Method, kept: Method) -> float | None:
        """Return the criterion as a share of what chance leaves; None if not clear."""
        sample, rng = self._sample, self._rng
        method, kept = method.for_share(self._share), kept.for_share(self._share)
        if kept.n_clusters == 1:
            sample, simpler = permutation.one_regression(kept, sample)
        else:
            simpler = kept.plain().fit(sample, _THOROUGH, rng)
        drops = permutation.criterion_drops(method, sample, simpler, _PERMUTATIONS, rng)
        self.peaks_left = drops.many_peaks
        left = np.log(np.maximum(1 - np.r_[drops.observed, drops.rebuilt], 1e-12))
        grouped = len(sample) >= 2 * (sample.units.max() + 1)
        share = _CLEAR_SHARE_IN_GROUPS if grouped else _CLEAR_SHARE
        margin = max(_CLEAR_SCORE * left[1:].std(), -np.log(share))
        clear = left[0] < min(left[1:].mean() - margin, left[1:].min())
        return float(np.exp(left[0] - left[1:].mean())) if clear else None


def choose_n_clusters(
    method: Method, sample: Sample, effort: Effort, rng: np.random.Generator, rule: Any
) -> Choice:
    """Add clusters for as long as they earn their place."""
    no_room = Choice((Verdict(1, np.nan, True, "there are too few rows to try more"),))
    part = sample.draw(max(MAX_ROWS, 30 * min(sample.x.shape[1], 500)), rng)
    if part.units.max() < 2 or len(part) < 2 * _FOLDS:
        return no_room
    limit = min(MAX_CLUSTERS, sample.n_counted // (method.min_size or 1))
    method = method.for_share(len(part) / sample.n_counted)
    splits = make_splits(part, _FOLDS, rng)
    judge = Judge(part, rng)

    def validate(candidate: Method) -> OutOfFold:
        learn = Searcher(candidate)
        return out_of_fold(part, splits, learn, [rule], rng, n_jobs=effort.n_jobs)[0]

    kept = method.with_clusters(1)
    verdicts = []
    try:
        standard = validate(kept)
        verdicts.append(Verdict(1, standard.rmse, True, ONE_IS_BEST))
        with Progress("Choosing n_clusters", limit - 1, effort.disp) as progress:
            for count in range(2, limit + 1):
                # Two planes fit four parallel ones no better than they do noise.
                if count > kept.n_clusters + _MISSES and not judge.peaks_left:
                    break
                candidate = method.with_clusters(count)
                held_out = validate(candidate)
                verdicts.append(judge.verdict(candidate, held_out, kept, standard))
                if verdicts[-1].kept:
                    kept, standard = candidate, held_out
                progress.advance()
    except TooFewRowsError:
        if len(verdicts) < 2:
            return no_room
    return Choice(tuple(verdicts))


@dataclass(frozen=True)
class Chooser:
    """Learns the number of clusters too."""

    method: Method
    effort: Effort
    choose: Callable[..., Choice]  # from a method, a sample, an effort and a generator

    def __call__(
        self, sample: Sample, rows: np.ndarray, rng: np.random.Generator
    ) -> Fit:
        """Fit the training rows."""
        train = sample.take(rows)
        method = self.method.for_fold(train, len(rows) / len(sample))
        count = self.choose(method, train, self.effort, rng).chosen.n_clusters
        return method.with_clusters(count).fit(train, self.effort, rng)
