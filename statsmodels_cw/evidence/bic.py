"""Choose a mixture's number of components by BIC."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from ..engine.method import TooFewRowsError
from ..engine.mixture.method import Criteria, MixtureFit, MixtureMethod
from ..engine.partition.search import Effort
from ..engine.sample import Sample
from ..runtime.progress import Progress
from .choice import MAX_CLUSTERS, Choice, Verdict

MAX_ROWS = 20_000
_MISSES = 2  # further components refused in a row, before the search for K stops


@dataclass(frozen=True)
class BicChoice(Choice):
    """The numbers of components tried, with their criteria."""

    criteria: tuple[Criteria, ...]

    @classmethod
    def among(cls, tried: dict[int, MixtureFit], where: str = "") -> "BicChoice":
        """Keep the lowest BIC, unless small components owe it to chance.

        `where` names the rows, if they were not all.
        """
        best = min(tried, key=lambda count: tried[count].score)
        least, verdicts = tried[best].criteria.bic, []
        passed_over = any(fit.criteria.bic < least for fit in tried.values())
        corrected = " once corrected for small components" * passed_over
        for count, fit in tried.items():
            bic = fit.criteria.bic
            reason = f"its BIC is higher ({bic:.1f})"
            if len(tried) == 1:
                reason = "no other number could be tried"
            elif count == best:
                reason = f"it has the lowest BIC ({bic:.1f}{where}){corrected}"
            elif bic < least:
                reason = f"its BIC ({bic:.1f}) gains only what so few rows do by chance"
            verdicts.append(Verdict(count, bic, count == best, reason))
        return cls(tuple(verdicts), tuple(fit.criteria for fit in tried.values()))


def choose_by_bic(
    method: MixtureMethod, sample: Sample, effort: Effort, rng: np.random.Generator
) -> BicChoice:
    """Add components while BIC falls. Each is fitted from a copy of `rng`."""
    part = sample.draw(max(MAX_ROWS, 200 * sample.x.shape[1]), deepcopy(rng))
    method = method.for_share(len(part) / sample.n_counted)
    quiet = replace(effort, disp=False)
    tried: dict[int, MixtureFit] = {}
    with Progress("Choosing n_clusters", MAX_CLUSTERS, effort.disp) as progress:
        for count in range(1, MAX_CLUSTERS + 1):
            try:
                fit = method.with_clusters(count).fit(part, quiet, deepcopy(rng))
            except TooFewRowsError:
                if count == 1:
                    raise
                break
            tried[count] = fit
            exact = count == 1 and fit.components[0].sigma < 1e-9 * np.std(part.y)
            if exact or count >= BicChoice.among(tried).chosen.n_clusters + _MISSES:
                break
            progress.advance()
    where = f" on a random {len(part):,} rows" * (len(part) < sample.n_counted)
    return BicChoice.among(tried, where)
