"""Quick fits of a mixture, with each number of components in turn."""

from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np

from ..engine.capacity import TooFewRowsError
from ..engine.estimate import Estimate
from ..engine.mixture.method import MixtureFit, MixtureMethod
from ..engine.partition.search import Effort
from ..engine.sample import Sample
from ..runtime.seeds import Stream
from .explanation import MAX_CLUSTERS

_MANY = 30  # coefficients in a component
_CRITERIA_ROWS = 20_000
_THOROUGH = Effort(n_starts=12, n_jobs=1, disp=False, tolerance=0.1)
_QUICK = Effort(n_starts=4, refine=0, n_jobs=1, disp=False, tolerance=0.1)


def fit_mixture(
    method: MixtureMethod,
    sample: Sample,
    rng: np.random.Generator,
    effort: Effort = _QUICK,
    start: np.ndarray | None = None,
) -> MixtureFit:
    """Return a quick fit; from `start` alone, if there is one."""
    effort = effort if start is None else replace(effort, n_starts=1)
    return cast(MixtureFit, method.fit(sample, effort, rng, start))


def mixture_ladder(
    method: MixtureMethod, sample: Sample, rng: np.random.Generator
) -> list[MixtureFit]:
    """Return the fits with one component, two, and so on while the rows allow."""
    fits, n_own = [], 1 + sample.x.shape[1] - len(method.shared)
    # With fewer rows for many coefficients, a search is slow and finds only noise.
    most = max(2, len(sample) // (3 * n_own)) if n_own > _MANY else MAX_CLUSTERS
    with suppress(TooFewRowsError):
        fits.append(fit_mixture(method.with_clusters(1), sample, rng))
        while len(fits) < min(most, MAX_CLUSTERS) and method.with_clusters(
            2
        ).identifies(sample):
            fits.append(method.grow(sample, fits[-1], _QUICK, rng))
        _search_again(method, sample, fits, rng)
    return fits


def _search_again(
    method: MixtureMethod,
    sample: Sample,
    fits: list[MixtureFit],
    rng: np.random.Generator,
) -> None:
    """Search the best of many components, and its neighbours, more thoroughly.

    Otherwise a quick search that misses one of the laws would decide their number.
    """
    waiting = set(range(3, len(fits) + 1))
    while (best := 1 + int(np.argmin([fit.score for fit in fits]))) > 2:
        if not (near := waiting & {best - 1, best, best + 1}):
            return
        waiting.remove(count := min(near))
        again = fit_mixture(method.with_clusters(count), sample, rng, _THOROUGH)
        fits[count - 1] = min(fits[count - 1], again, key=lambda fit: fit.score)


def information_criteria(estimate: Estimate) -> dict[int, dict[str, float]]:
    """Return a mixture's log-likelihood, AIC, BIC and ICL by K; nothing for others."""
    method, sample, fit = estimate.method, estimate.sample, estimate.fit
    if not (isinstance(method, MixtureMethod) and isinstance(fit, MixtureFit)):
        return {}
    rng = Stream.SEARCH.rng(estimate.seed)
    part = sample.draw(_CRITERIA_ROWS, rng)
    fits = mixture_ladder(method.for_share(len(part) / sample.n_counted), part, rng)
    if len(part) == sample.n_counted:
        fits.append(fit)
    return {len(each.clusters): each.criteria._asdict() for each in fits}
