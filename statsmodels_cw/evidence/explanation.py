"""Rival explanations of the same rows, and the evidence that comparing them gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

LEVEL = 0.05  # of the homogeneity test
MAX_CLUSTERS = 8
_STRONG = 6  # Kass and Raftery's gain in BIC


@dataclass(frozen=True)
class Explanation:
    """A fitted model of the response, scored by BIC."""

    verdict: str  # what it would mean if it won: "single", "piecewise" or "latent"
    n_clusters: int
    loglik: np.ndarray  # of each independent row or group
    penalty: float
    # What it needs besides normal errors of one variance, such as "skew".
    features: tuple[str, ...] = ()
    n_parts: int = 1  # of a mixture in which some are no populations

    @property
    def bic(self) -> float:
        """Schwarz's criterion: lower is better."""
        return float(self.penalty - 2 * self.loglik.sum())

    def counted_as(self, count: int) -> "Explanation":
        """Return the explanation if only `count` of its parts are populations."""
        verdict = "latent" if count > 1 else "single"
        return replace(
            self, verdict=verdict, n_clusters=max(count, 1), n_parts=self.n_clusters
        )

    def with_outliers(self, count: int) -> "Explanation":
        """Return a mixture's explanation if `count` of its parts only hold outliers."""
        named = replace(self, features=self.features + ("outliers",) * (count > 0))
        return named.counted_as(self.n_clusters - count)


@dataclass(frozen=True)
class Evidence:
    """Whether the rows follow one linear law, one curved law, or several laws."""

    verdict: str
    n_clusters: int  # of laws: one unless the verdict is "latent"
    statistic: float
    null_statistics: np.ndarray
    pvalue: float  # of one linear law; at most LEVEL unless the verdict is "single"
    n_rows: int
    features: tuple[str, ...] = ()  # of the winning explanation
    # For each number of clusters tried, its figures by name. "score" decides.
    figures: dict[int, dict[str, float]] = field(default_factory=dict)


def small_sample_correction(n_params: float, rows: np.ndarray | float) -> float:
    """Return Hurvich and Tsai's (1989) term, for sets of rows with a variance each."""
    spare = np.maximum(rows - n_params - 1, 1)
    return float(np.sum(2 * n_params * (n_params + 1) / spare))


def best_of(explanations: Sequence[Explanation]) -> Explanation:
    """Return the explanation with the lowest BIC."""
    return min(explanations, key=lambda explanation: explanation.bic)


def _fewest_clusters(
    explanations: Sequence[Explanation], best: Explanation
) -> Explanation:
    """Return the simplest explanation that `best` does not beat strongly."""
    near = [
        each
        for each in explanations
        if each.verdict == best.verdict and each.bic < best.bic + _STRONG
    ]
    return min(near, key=lambda each: (each.n_clusters, each.bic))


def compare(
    explanations: Sequence[Explanation],
    n_rows: int,
    n_draws: int,
    rng: np.random.Generator,
) -> Evidence:
    """Test the best single line against the best of the other explanations.

    Under the line, twice a log-likelihood ratio is near normal with mean -V and
    variance 4 V, V being the variance of the ratio itself (Le Cam's first lemma).
    Random signs on the independent terms of the ratio draw from that law.
    """
    line = best_of([e for e in explanations if e.verdict == "single"])
    other = best_of([e for e in explanations if e.verdict != "single"] or [line])
    statistic = line.bic - other.bic
    terms = other.loglik - line.loglik
    terms -= terms.mean()
    signs = 2 * rng.integers(2, size=(n_draws, len(terms)), dtype=np.int8) - 1
    null = 2 * (signs @ terms) - terms @ terms
    pvalue = (1 + np.sum(null >= statistic)) / (1 + n_draws)
    if statistic <= 0:  # a line that is imperfect may still be the best explanation
        pvalue = max(pvalue, 0.5)
    winner = line if pvalue > LEVEL else _fewest_clusters(explanations, other)
    figures: dict[int, dict[str, float]] = {}
    for each in sorted(explanations, key=lambda e: (e.n_clusters, e.bic)):
        figures.setdefault(each.n_clusters, {"score": each.bic - line.bic})
    for each in sorted(explanations, key=lambda e: e.bic):
        figures.setdefault(each.n_parts, {"score": each.bic - line.bic})
    return Evidence(
        winner.verdict,
        winner.n_clusters,
        statistic,
        null,
        float(pvalue),
        n_rows,
        tuple(dict.fromkeys(winner.features)),
        figures,
    )
