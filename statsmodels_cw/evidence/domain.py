"""How far a row lies from a cluster's components, and how far ordinary rows do."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..engine.dependence import Dependence
from ..engine.estimate import Estimate
from ..engine.exact import LocalFit, fit_cluster
from ..engine.scaling import Scaling
from ..runtime.memory import chunks
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread

ALPHA = 0.025  # of ordinary rows pass each limit, so at most 5% pass either
_FOLDS, _MAX_ROWS = 10, 2_000
_ROUNDING = 1e-18  # of a row's squared length


def distances(cluster: LocalFit, scaling: Scaling, x: np.ndarray) -> np.ndarray:
    """Return each row's Hotelling's T² and X residual Q, (m, 2)."""
    assert cluster.components is not None
    n_rows = cluster.df_resid + cluster.df_model + 1
    found = np.empty((len(x), 2))
    for run in chunks(*x.shape):
        scores = cluster.unit_scores(x[run])
        scaled = scaling.spread_out(scaling.columns(x[run] - cluster.x_mean).T).T
        q = np.sum((scaled - scores @ cluster.components.loadings) ** 2, axis=1)
        found[run, 0] = np.sum(scores**2, axis=1) * cluster.weight * (1 - 1 / n_rows)
        found[run, 1] = q * (q > _ROUNDING * np.sum(scaled**2, axis=1))
    return found


def fitted_limits(found: np.ndarray, n_components: int, alpha: float) -> np.ndarray:
    """Return the limits of T² and Q for the rows that a cluster was fitted to.

    T² has a scaled beta law (Tracy, Young and Mason, 1992). The cube root of Q is
    about normal, and its median and MAD are not swayed by the outliers looked for.
    """
    n = len(found)
    shape = n_components / 2, (n - n_components - 1) / 2
    t2 = (n - 1) ** 2 / n * stats.beta.isf(alpha, *shape) if min(shape) > 0 else np.inf
    roots = np.cbrt(found[:, 1])
    spread = stats.median_abs_deviation(roots, scale="normal") or roots.std()
    return np.array([t2, (np.median(roots) + stats.norm.isf(alpha) * spread) ** 3])


def _new_limit(held_out: np.ndarray, alpha: float) -> float:
    """Return the distance that a share `alpha` of new rows exceeds.

    This is the conformal quantile. Where the rows are too few to reach it, a scaled
    chi-squared of the same mean and variance (Box, 1954) extends their tail.
    """
    rank = int(np.ceil((1 - alpha) * (len(held_out) + 1)))
    if rank <= len(held_out) or not held_out.std():
        return float(held_out[min(rank, len(held_out)) - 1])
    mean, variance = held_out.mean(), held_out.var(ddof=1)
    tail = variance / (2 * mean) * stats.chi2.isf(alpha, 2 * mean**2 / variance)
    return float(max(tail, held_out[-1]))


@dataclass(frozen=True)
class Domain:
    """Where a model with components was calibrated. It holds no training row.

    The components follow the noise of their own rows, which therefore lie closer to
    them than new rows will. So the limits for new rows come from held-out ones.
    """

    clusters: tuple[LocalFit, ...]
    scaling: Scaling
    held_out: tuple[np.ndarray, ...]  # by cluster, (n, 2): T² and Q, each sorted

    def distances(self, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return each row's T² and Q in the cluster of its label, (m, 2)."""
        found = np.empty((len(x), 2))
        for k in np.unique(labels):
            rows = labels == k
            found[rows] = distances(self.clusters[k], self.scaling, x[rows])
        return found

    def limits(self, alpha: float = ALPHA) -> np.ndarray:
        """Return each cluster's limits of T² and Q for new rows, (K, 2)."""
        return np.array(
            [[_new_limit(column, alpha) for column in own.T] for own in self.held_out]
        )

    def outside(self, x: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Mark the new rows that pass either limit."""
        return np.any(self.distances(x, labels) > self.limits()[labels], axis=1)


def learn_domain(estimate: Estimate) -> Domain | None:
    """Cross-validate each cluster's distances; None for a model without components."""
    fit = estimate.fit
    if fit.clusters[0].components is None:
        return None
    rng = Stream.FOLDS.rng(estimate.seed)
    with one_blas_thread():
        held_out = [_held_out(estimate, k, rng) for k in range(len(fit.clusters))]
    return Domain(fit.clusters, fit.scaling, tuple(held_out))


def _held_out(estimate: Estimate, k: int, rng: np.random.Generator) -> np.ndarray:
    """Return the sorted distances of a cluster's rows from fits without them."""
    local, scaling = estimate.method.local, estimate.fit.scaling
    count = estimate.fit.clusters[k].tuning_value
    rows = estimate.sample.take(estimate.rows_of(k)).draw(_MAX_ROWS, rng)
    dependence = rows.dependence
    if dependence.n_blocks < 2:  # one group, or copies of one row
        dependence = Dependence(np.arange(len(rows)))
    found = []
    for train, test in dependence.splits(_FOLDS, rng):
        cluster = fit_cluster(rows.take(train), local, count, scaling, True)
        found.append(distances(cluster, scaling, rows.x[test]))
    return np.sort(np.concatenate(found), axis=0)
