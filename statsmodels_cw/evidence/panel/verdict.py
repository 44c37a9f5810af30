"""A panel's verdict and number of clusters."""

from dataclasses import replace

import numpy as np

from ...engine.panel.exact import Within
from ...engine.panel.fit import PanelFit
from ...engine.panel.method import PanelMethod
from ...engine.panel.moves import strategy_for
from ...engine.partition.search import Effort, search
from ...engine.sample import Sample
from ..explanation import LEVEL, MAX_CLUSTERS, Evidence
from ..terms import smooth_terms
from ..verdict import N_DRAWS, weigh_evidence
from .features import features_of
from .gains import Gains, weigh_gains
from .rivals import series_of

_ROWS, _FEWEST_ENTITIES, _MOST_ENTITIES = 5_000, 50, 400
# A further cluster must beat every draw.
_FURTHER_DRAWS, _FURTHER_LEVEL = 99, LEVEL / 2
_BACKFITS = 3


@weigh_evidence.register(PanelMethod)
def weigh_panel(
    method: PanelMethod,
    sample: Sample,
    rng: np.random.Generator,
    n_draws: int = N_DRAWS,
) -> Evidence:
    """Test one cluster against more, then two against more, until a test accepts.

    Before clusters count as latent they must also beat one curved regression.
    """
    rows = _some_entities(sample.counted(), rng)
    method = replace(method, n_clusters=1, jackknife=False, lenient=True, min_size=None)
    ladder = Ladder(method, rows, rng)
    first, figures = ladder.test(1, n_draws), ladder.figures()
    pvalues, verdict, features = [first.pvalue], "latent", tuple[str, ...]()
    if first.pvalue > LEVEL:
        residuals = ladder.within(1).residuals() / ladder.columns.y_unit
        series, _ = series_of(rows, residuals)
        verdict, features = "single", features_of(series, method.effects)
    elif curved := _with_curve(method, rows):
        ladder = Ladder(*curved, rng)
        if ladder.test(1, n_draws).pvalue > LEVEL:
            verdict = "piecewise"
    count = 1 + (verdict == "latent")
    while 1 < count < ladder.most:
        pvalues.append(ladder.test(count, _FURTHER_DRAWS).pvalue)
        if pvalues[-1] > _FURTHER_LEVEL:
            break
        count += 1
    for k, row in figures.items():
        row["pvalue"] = pvalues[k - 1] if k <= len(pvalues) else np.nan
    return Evidence(
        verdict,
        count,
        first.statistic,
        first.null_statistics,
        first.pvalue,
        len(rows),
        features,
        figures,
    )


class Ladder:
    """The best partitions of one sample into 1, 2, ... clusters, made on first use."""

    def __init__(
        self, method: PanelMethod, sample: Sample, rng: np.random.Generator
    ) -> None:
        self.method, self.sample, self.rng = method, sample, rng
        self.columns = method.columns(sample)
        self.problem = method.entity_problem(self.columns)
        n_entities = self.problem.n_units
        self.most = min(MAX_CLUSTERS, max(n_entities // 2, min(n_entities, 2)))
        self._labels = {1: np.zeros(n_entities, np.uint8)}

    def labels(self, count: int) -> np.ndarray:
        """Return each entity's cluster."""
        if count not in self._labels:
            problem = replace(self.problem, count=count)
            effort = Effort(refine=(count + 1) // 2, n_jobs=1, disp=False)
            found, _ = search(problem, effort, self.rng, None, strategy_for(problem))
            self._labels[count] = problem.unit_labels(found)
        return self._labels[count]

    def within(self, count: int) -> Within:
        """Return the fit of the best partition."""
        return Within(self.columns, np.eye(count)[:, self.labels(count)])

    def test(self, count: int, n_draws: int) -> Gains:
        """Test `count` clusters against more."""
        within, problem = self.within(count), replace(self.problem, count=count)
        return weigh_gains(self.sample, within, problem, self.most, n_draws, self.rng)

    def figures(self) -> dict[int, dict[str, float]]:
        """Return each count's SSR, and the BIC of Bonhomme and Manresa (2015).

        That is ``(SSR + s2 * parameters * log(n)) / n``, where an entity's cluster is
        one parameter and s2 is the residual variance of the most clusters.
        """
        n, entities = len(self.sample), self.columns.grid.entities
        fits = [
            self.method.with_clusters(k).fit_partition(
                self.sample, self.labels(k)[entities]
            )
            for k in range(1, self.most + 1)
        ]
        ssr = np.array([fit.criterion for fit in fits])
        df = np.array([sum(c.df_resid for c in fit.clusters) for fit in fits])
        df -= self.problem.n_units
        bic = (ssr + ssr[-1] / max(df[-1], 1) * (n - df) * np.log(n)) / n
        return {k + 1: {"ssr": ssr[k], "bic": bic[k]} for k in range(self.most)}


def _some_entities(sample: Sample, rng: np.random.Generator) -> Sample:
    length = len(sample) / sample.dependence.n_blocks
    count = int(np.clip(_ROWS / length, _FEWEST_ENTITIES, _MOST_ENTITIES))
    ranks = rng.permutation(sample.dependence.n_blocks)[sample.units]
    return sample.take(np.flatnonzero(ranks < count))


def _with_curve(
    method: PanelMethod, sample: Sample
) -> tuple[PanelMethod, Sample] | None:
    """Add shared non-linear terms to the model, if the response has a curve.

    Entity effects take up part of a curve, so the two are fitted in turn.
    """
    curved, together, p = sample, np.zeros(len(sample), np.intp), sample.x.shape[1]
    for _ in range(_BACKFITS):
        fit = method.fit_partition(curved, together)
        assert isinstance(fit, PanelFit)
        net = sample.y[:, 0] - fit.row_effects
        terms, _ = smooth_terms(sample.x, net, sample.w)
        if not terms.size:
            return None
        curved = replace(sample, x=np.hstack([sample.x, terms]))
    shared = (*method.shared, *range(p + 1, curved.x.shape[1] + 1))
    return replace(method, shared=shared), curved
