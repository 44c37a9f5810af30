"""From the evidence to a number of clusters."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ..engine.capacity import TooFewRowsError
from ..engine.fit import Fit
from ..engine.method import Method
from ..engine.partition.search import Effort
from ..engine.sample import Sample
from ..runtime.progress import Progress
from ..runtime.seeds import Stream
from .explanation import LEVEL, MAX_CLUSTERS, Evidence
from .folds import FOLD_EFFORT, OutOfFold, Searcher, make_splits, out_of_fold
from .verdict import assess, expects_continuous

MAX_ROWS = 3_000
_FOLDS = 5
_MISSES = 2  # further pieces that fail to predict better, before the search stops
_OF_VALUES = "its clusters would only be values of the response"


class Trial(NamedTuple):
    """What became of one number of clusters."""

    n_clusters: int
    figures: dict[str, float]
    kept: bool
    reason: str


@dataclass(frozen=True)
class Choice:
    """The numbers of clusters tried, in order."""

    trials: tuple[Trial, ...]
    evidence: Evidence | None = None  # that they were judged on

    @property
    def chosen(self) -> Trial:
        """The last one kept."""
        return [trial for trial in self.trials if trial.kept][-1]

    def explanation(self) -> str:
        """Return what was chosen and why, as a sentence or two."""
        chosen = self.chosen
        text = f"n_clusters={chosen.n_clusters} was chosen: {chosen.reason}."
        for later in self.trials:
            if later.n_clusters > chosen.n_clusters:
                return f"{text} Not {later.n_clusters}: {later.reason}."
        return text


@dataclass(frozen=True)
class Candidates:
    """The numbers of clusters on offer, from one, and how to learn more of each."""

    sample: Sample
    methods: dict[int, Method]
    held_out: Callable[[int], OutOfFold | None]  # None if the folds cannot hold so many

    def made_of_values(self, count: int) -> bool:
        """Return whether a cluster would mostly be rows with one same response."""
        method, rng = self.methods[count], np.random.default_rng(0)
        if (
            count == 1
            or self.sample.groups is not None
            or not expects_continuous(method)
        ):
            return False
        part = self.sample.draw(MAX_ROWS, rng)
        values = np.unique(part.y[:, 0], return_inverse=True)[1]
        if np.bincount(values).max() < len(part) / (2 * MAX_CLUSTERS):
            return False
        with suppress(TooFewRowsError):
            share = len(part) / self.sample.n_counted
            labels = method.for_share(share).fit(part, FOLD_EFFORT, rng).labels
            tallies = [np.bincount(values[labels == k]) for k in range(count)]
            return any(2 * tally.max() > tally.sum() for tally in tallies)
        return False


def choose(evidence: Evidence, candidates: Candidates) -> Choice:
    """Take the number of laws, or as many pieces of a curve as predict better."""
    if evidence.verdict == "piecewise":
        return Choice(tuple(_pieces(evidence, candidates)), evidence)
    counts = sorted(candidates.methods.keys() & evidence.figures.keys())
    # If the number of laws is not on offer, the most that are; failing that, the least.
    wanted = sorted(counts, key=lambda k: (k > evidence.n_clusters, -k))
    if evidence.verdict == "latent" and wanted[0] == 1 and len(counts) > 1:
        wanted.insert(0, counts[1])
    best = next(k for k in wanted if not candidates.made_of_values(k))
    trials = []
    for count in counts:
        reason = f"it does not fit clearly better than {best}"
        if count == best:
            reason = "no other number explains the data clearly better"
        elif wanted.index(count) < wanted.index(best):
            reason = _OF_VALUES
        elif count < best:
            reason = "more clusters fit clearly better"
        trials.append(Trial(count, evidence.figures[count], count == best, reason))
    return Choice(tuple(trials), evidence)


def _margin(scores: dict[int, float], kept: int, count: int) -> float:
    """Return by how many standard errors `count` pieces must predict better.

    One is Breiman's rule. Where the mixtures' BIC has a say, any gain will do if it
    agrees, and the gain must be significant if it does not.
    """
    if scores.get(count, np.inf) < scores.get(kept, -np.inf):
        return 0.0
    return float(ndtri(1 - LEVEL)) if scores.get(kept, np.inf) < 0 else 1.0


def _pieces(evidence: Evidence, candidates: Candidates) -> list[Trial]:
    """Add clusters for as long as they predict held-out rows better."""

    def trial(count: int, held_out: OutOfFold | None, kept: bool, why: str) -> Trial:
        figures = {"rmse": held_out.rmse} if held_out else {}
        return Trial(count, evidence.figures.get(count, {}) | figures, kept, why)

    kept, standard = 1, candidates.held_out(1)
    if standard is None:
        return [trial(1, None, True, "there are too few rows to try more")]
    trials = [trial(1, standard, True, "no larger number predicts clearly better")]
    scores = {k: f.get("score", np.inf) for k, f in evidence.figures.items() if k > 1}
    likeliest = min(scores, key=scores.__getitem__, default=1)
    for count in sorted(candidates.methods)[1:]:
        misses = sum(earlier.n_clusters > kept for earlier in trials)
        if misses >= _MISSES and count != likeliest:
            continue
        if (held_out := candidates.held_out(count)) is None:
            break
        errors = f"cross-validated RMSE {held_out.rmse:.4g} against {standard.rmse:.4g}"
        if not held_out.beats(standard, _margin(scores, kept, count)):
            trials.append(trial(count, held_out, False, f"no clear gain ({errors})"))
        elif candidates.made_of_values(count):
            trials.append(trial(count, held_out, False, _OF_VALUES))
        else:
            why = f"it predicts better than {kept} ({errors})"
            trials.append(trial(count, held_out, True, why))
            kept, standard = count, held_out
    return trials


@dataclass(frozen=True)
class Chooser:
    """Fits a method with the number of clusters left to the data."""

    method: Method
    effort: Effort
    rule: Any

    def __call__(
        self, sample: Sample, rows: np.ndarray, rng: np.random.Generator
    ) -> Fit:
        """Fit a fold's training rows."""
        train, seed = sample.take(rows), int(rng.integers(2**31))
        method = self.method.for_fold(train, len(rows) / len(sample))
        return replace(self, method=method).fit(train, seed)[0]

    def fit(self, sample: Sample, seed: int) -> tuple[Fit, Choice]:
        """Return the fit, and how its number of clusters was chosen."""
        evidence, rng = assess(self.method, sample, seed), Stream.CHOICE.rng(seed)
        part = sample.draw(max(MAX_ROWS, 30 * min(sample.x.shape[1], 500)), rng)
        share, n_jobs = len(part) / sample.n_counted, self.effort.n_jobs
        progress = Progress("Choosing n_clusters", MAX_CLUSTERS, self.effort.disp)

        def held_out(count: int) -> OutOfFold | None:
            learn, rng = (
                Searcher(methods[count].for_share(share)),
                Stream.FOLDS.rng(seed),
            )
            progress.advance()
            with suppress(TooFewRowsError):
                splits = make_splits(part, _FOLDS, rng)
                return out_of_fold(
                    part, splits, learn, [self.rule], rng, n_jobs=n_jobs
                )[0]
            return None

        counts = range(1, max(MAX_CLUSTERS, evidence.n_clusters) + 1)
        while True:
            methods = {count: self.method.with_clusters(count) for count in counts}
            with progress:
                choice = choose(evidence, Candidates(sample, methods, held_out))
            count = choice.chosen.n_clusters
            try:
                fit = methods[count].fit(sample, self.effort, Stream.SEARCH.rng(seed))
                return fit, choice
            except TooFewRowsError:
                if count == 1:
                    raise
                counts = range(1, count)
