"""Explanations of rows in groups, each of which departs a little from its regression.

With one cluster, the mixed model covers groups that differ along a continuum.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from ..engine.sample import Sample
from .explanation import MAX_CLUSTERS, Explanation, small_sample_correction
from .mixed_model import GroupProducts, MixedFit, fit_mixed
from .stepwise import count_peaks, with_any_law
from .terms import orthogonal, smooth_terms

_STARTS, _HEAT_STEPS = 8, 4


def _whitened(sample: Sample, z: np.ndarray, width: int, rho: float) -> GroupProducts:
    """Apply Prais and Winsten's transformation; rows are sorted by group and time."""
    firsts = np.flatnonzero(np.diff(sample.units, prepend=-1))
    steps = np.ones(len(z)) if sample.time is None else np.diff(sample.time, prepend=0)
    link = rho ** np.maximum(steps, 1)
    link[firsts] = 0
    z = z * np.sqrt(sample.w)[:, None]
    factor = (1 - link**2) ** -0.5
    z = (z - link[:, None] * np.roll(z, 1, axis=0)) * factor[:, None]
    gram = np.stack([np.add.reduceat(z * column[:, None], firsts) for column in z.T], 1)
    log_jacobian = np.add.reduceat(np.log(factor) + np.log(sample.w) / 2, firsts)
    return GroupProducts(gram, np.diff(np.r_[firsts, len(z)]), log_jacobian, width)


def _persistence(sample: Sample, z: np.ndarray, width: int) -> float:
    """Return the errors' autocorrelation by REML, or zero unless BIC asks for it."""

    def deviance(rho: float) -> float:
        return _whitened(sample, z, width, rho).restricted_deviance()

    found = minimize_scalar(deviance, bounds=(-0.9, 0.98), options={"xatol": 0.02})
    return float(found.x) if found.fun + np.log(len(z)) < deviance(0.0) else 0.0


def _one_cluster(groups: GroupProducts) -> MixedFit:
    everyone = np.ones((1, 1, len(groups.sizes)))
    return fit_mixed(groups, 0, everyone, np.ones((1, groups.width)))


def _effects(single: MixedFit) -> np.ndarray:
    """Return the groups' predicted departures from one regression, up to a factor."""
    return single.scores[0, 0] * single.variances


def _add_cluster(
    groups: GroupProducts,
    n_own: int,
    fewer: MixedFit,
    single: MixedFit,
    rng: np.random.Generator,
) -> MixedFit:
    """Return the best mixture with a cluster more, from greedy k-means++ starts."""
    inside = fewer.posterior[0]
    count, size = len(inside) + 1, len(groups.sizes)
    labels = np.empty((_STARTS, size), int)
    for i, start in enumerate(labels):
        # Clusters often differ in just one coefficient.
        emphasis = rng.exponential(size=n_own) ** 2 if i >= 2 else 1.0
        points = _effects(single)[:, :n_own] * emphasis
        centres = points[rng.integers(size), None]
        if i % 2:  # keep the clusters found so far
            centres = inside @ points / (inside.sum(axis=1, keepdims=True) + 1e-12)
        distances = np.sum((points - centres[:, None]) ** 2, axis=2)
        while len(distances) < count:
            chances = distances.min(axis=0) + 1e-300
            drawn = points[rng.choice(size, 3, p=chances / chances.sum())]
            options = np.sum((points - drawn[:, None]) ** 2, axis=2)
            best = np.minimum(options, chances).sum(axis=1).argmin()
            distances = np.vstack([distances, options[best]])
        start[:] = distances.argmin(axis=0)
    posterior = (labels[:, None] == np.arange(count)[:, None]) * 1.0
    variances = np.repeat(single.variances / 10, _STARTS, axis=0)
    heat = fit_mixed(groups, n_own, posterior, variances, _HEAT_STEPS)
    leader = [heat.loglik.sum(axis=1).argmax()]
    return fit_mixed(groups, n_own, heat.posterior[leader], heat.variances[leader])


def _rotated(groups: GroupProducts, single: MixedFit) -> GroupProducts:
    """Return the groups on their effects' principal axes, so that those may covary."""
    effects, d = _effects(single), groups.width
    turn = np.eye(groups.gram.shape[1])
    turn[:d, :d] = np.linalg.eigh(effects.T @ effects)[1]
    return replace(groups, gram=turn.T @ groups.gram @ turn)


def _explanation(
    verdict: str, groups: GroupProducts, fit: MixedFit, n_params: float, rho: float
) -> Explanation:
    """Score a fit that has `n_params` more than one regression.

    The groups are the observations (Delattre, Lavielle and Poursat, 2014). Few of them
    need a correction if they differ by more than the noise in their coefficients.
    """
    count, size = fit.posterior.shape[1:]
    precisions = np.einsum("gii->i", groups.gram[:, : groups.width, : groups.width])
    penalty = n_params * np.log(size)
    if varied := np.any(fit.variances[0] * precisions > size):
        penalty += small_sample_correction(2 * count, size)
    features = {
        "persistence": rho,
        "group effects": varied,
        "unequal variance": fit.t_df < 10,
    }
    named = tuple(name for name, present in features.items() if present)
    return Explanation(verdict, count, fit.loglik[0], penalty, named)


def _one_law(
    verdict: str, groups: GroupProducts, penalty: float, rho: float
) -> list[Explanation]:
    """Explain the groups by effects that may covary, and be of any law on one axis."""
    d, found = groups.width, []
    independent = _one_cluster(groups)
    rotated = _rotated(groups, independent)
    fits = [(groups, independent, 0), (rotated, _one_cluster(rotated), d * (d - 1) / 2)]
    for products, fit, n_params in fits:
        normal = _explanation(verdict, products, fit, n_params, rho)
        normal = replace(normal, penalty=normal.penalty + penalty)
        sds = np.sqrt(np.einsum("gii->gi", fit.information[0]).clip(1e-12))
        standard = fit.scores[0, 0] / sds
        axes = {0, *np.argsort(fit.variances[0])[-2:]}
        found += [
            with_any_law(normal, standard[:, axis], standard[:, :0])
            for axis in sorted(axes)
        ]
    return found


def _several_laws(
    groups: GroupProducts, fit: MixedFit, n_own: int, rho: float
) -> Explanation:
    """Explain the groups by a mixture; a cluster of one group is an outlier."""
    sizes = fit.posterior[0].sum(axis=1)
    found = _explanation("latent", groups, fit, (len(sizes) - 1) * (n_own + 1), rho)
    # With a scale for each group, a cluster of few rows could fit them exactly.
    rows = fit.posterior[0] @ groups.sizes
    found = replace(found, penalty=found.penalty + small_sample_correction(n_own, rows))
    return found.with_outliers(int(np.sum(sizes < 1.5)))


def _several_levels(groups: GroupProducts, start: MixedFit, rho: float) -> Explanation:
    """Explain the groups by a mixture of levels alone, with a law for each peak."""
    fit = fit_mixed(groups, 1, start.posterior, start.variances)
    shares = fit.posterior[0].mean(axis=1)
    found = _explanation("latent", groups, fit, 2 * (len(shares) - 1), rho)
    sd = np.median(fit.information[0, :, :1, 0], axis=0) ** -0.5
    peaks = count_peaks(fit.coef[0, :, 0], sd, shares)
    if peaks == 1:
        found = replace(found, features=(*found.features, "group effects"))
    return found.counted_as(peaks)


def explain_groups(
    sample: Sample, shared: tuple[int, ...], rng: np.random.Generator
) -> list[Explanation]:
    """Return the line, the curve and the mixtures.

    Without `time`, a group's rows are taken to come in order. If they do not, the
    autocorrelation is zero and the groups' effects absorb the persistence.
    """
    time = np.arange(len(sample)) if sample.time is None else sample.time
    sample = sample.take(np.lexsort((time, sample.units)))
    columns = np.c_[np.ones(len(sample)), sample.x]
    own = np.delete(columns, shared, axis=1)
    *blocks, common = orthogonal(own[:, :1], own[:, 1:], columns[:, shared])
    design = np.hstack([*blocks, common])
    d, n_own = design.shape[1], design.shape[1] - common.shape[1]
    rho = _persistence(sample, np.c_[design, sample.y], d)
    groups = _whitened(sample, np.c_[design, sample.y], d, rho)
    found = _one_law("single", groups, 0.0, rho)
    found += _one_law("single", groups.with_own_variances(), 0.0, rho)

    single = fit = _one_cluster(groups)
    for _ in range(2, min(MAX_CLUSTERS, len(groups.sizes) // 2) + 1):
        fit = _add_cluster(groups, n_own, fit, single, rng)
        found.append(_several_laws(groups, fit, n_own, rho))
        if n_own and 0 not in shared:
            found.append(_several_levels(groups, fit, rho))

    terms, choosing = smooth_terms(sample.x, sample.y[:, 0], sample.w)
    others = orthogonal(design, terms)[1]
    if others.size:
        curved = _whitened(sample, np.c_[design, others, sample.y], d, rho)
        penalty = others.shape[1] * np.log(len(sample)) + terms.shape[1] * choosing
        found += _one_law("piecewise", curved, penalty, rho)
    return found
