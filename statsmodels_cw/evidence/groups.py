"""Explanations of rows in groups, each of which departs a little from its regression.

Group g of cluster k has the coefficients b_k + u_g, with u_g normal, and errors that
follow an AR(1) in time: the linear mixed model of Verbeke and Lesaffre (1996). With one
cluster, it covers groups that differ along a continuum.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from ..engine.sample import Sample
from .explanation import MAX_CLUSTERS, Explanation
from .stepwise import error_features, normal_mixture, with_flexible_errors
from .terms import orthogonal, smooth_terms

_VAGUE = 1e6  # a variance of the groups' coefficients that leaves them free
_PRIOR_DF = 4  # the pooled variance counts as this many rows in each group's own
_STARTS, _HEAT_STEPS, _MOST_STEPS = 8, 4, 30


@dataclass(frozen=True)
class _Groups:
    """Each group's cross-products of (random columns, other columns, response)."""

    gram: np.ndarray  # (G, m, m), after whitening
    sizes: np.ndarray  # (G,)
    log_jacobian: np.ndarray  # (G,) of the whitening
    width: int  # the number of random columns

    def marginal(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Z'V^-1 Z and log |V|, for V = I + X diag(variances (B, d)) X'."""
        root = np.sqrt(variances)[:, None, :, None]
        top = root * self.gram[:, : self.width]
        inner = top[..., : self.width] * root.swapaxes(2, 3) + np.eye(self.width)
        explained = top.swapaxes(2, 3) @ np.linalg.solve(inner, top)
        return self.gram - explained, np.linalg.slogdet(inner)[1]

    def own_residuals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the SSR, its df and log |V| of each group's own fit."""
        gram, log_det = self.marginal(np.full((1, self.width), _VAGUE))
        rank = _VAGUE * np.einsum("gii->g", gram[0, :, : self.width, : self.width])
        df = np.maximum(self.sizes - rank, 0)
        return np.maximum(gram[0, :, -1, -1], 0), df, log_det[0]


class _Fit(NamedTuple):
    """A batch of B fitted mixtures."""

    posterior: np.ndarray  # (B, K, G)
    variances: np.ndarray  # (B, d) of u_g, over the errors' variance
    loglik: np.ndarray  # (B, G)
    scores: np.ndarray  # (B, K, G, d) X'V^-1 (y - X b_k), over the errors' SD
    information: np.ndarray  # (B, G, d, d) their covariance


def _whitened(sample: Sample, z: np.ndarray, width: int, rho: float) -> _Groups:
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
    return _Groups(gram, np.diff(np.r_[firsts, len(z)]), log_jacobian, width)


def _persistence(sample: Sample, z: np.ndarray, width: int) -> float:
    """Return the errors' autocorrelation by REML, or zero unless BIC asks for it."""

    def deviance(rho: float) -> float:
        groups = _whitened(sample, z, width, rho)
        ssr, df, log_det = groups.own_residuals()
        fit = df.sum() * np.log(ssr.sum() + 1e-12)
        return float(fit + log_det.sum() - 2 * groups.log_jacobian.sum())

    found = minimize_scalar(deviance, bounds=(-0.9, 0.98), options={"xatol": 0.02})
    return float(found.x) if found.fun + np.log(len(z)) < deviance(0.0) else 0.0


def _moderated_variances(groups: _Groups) -> np.ndarray:
    """Return each group's error variance, shrunk to the pooled one (Smyth, 2004)."""
    ssr, df, _ = groups.own_residuals()
    if df.sum() < 1 or not ssr.any():
        return np.ones(len(df))
    return (ssr * df.sum() / ssr.sum() + _PRIOR_DF) / (df + _PRIOR_DF)


def _climb(
    groups: _Groups,
    n_own: int,
    posterior: np.ndarray,
    variances: np.ndarray,
    steps: int,
) -> _Fit:
    """Run EM from memberships; only the first `n_own` columns differ by cluster."""
    count, d, m = posterior.shape[1], groups.width, groups.gram.shape[1] - 1
    places = np.tile(np.arange(m), (count, 1))
    places[:, :n_own] += n_own * np.arange(count)[:, None]
    places[:, n_own:] += n_own * (count - 1)
    choices, before = np.eye(places.max() + 1)[places], -np.inf
    for _ in range(steps):
        gram, log_det = groups.marginal(variances)
        sums = (posterior @ gram.reshape(*log_det.shape, -1)).reshape(
            -1, count, m + 1, m + 1
        )
        left = np.sum(choices.swapaxes(1, 2) @ sums[..., :m, :m] @ choices, axis=1)
        right = np.sum(choices.swapaxes(1, 2) @ sums[..., :m, m:], axis=1)
        coef = np.linalg.solve(left + 1e-9 * np.eye(left.shape[1]), right)[:, places, 0]
        forms = np.concatenate([-coef, np.ones((len(coef), count, 1))], axis=2)
        products = (gram @ forms.swapaxes(1, 2)[:, None]).transpose(0, 3, 1, 2)
        ssr = np.einsum("bkgm,bkm->bkg", products, forms).clip(1e-14)
        noise = np.sum(posterior * ssr, axis=(1, 2), keepdims=True) / groups.sizes.sum()
        joint = (
            np.log(posterior.mean(axis=2, keepdims=True) + 1e-12) + groups.log_jacobian
        )
        joint -= (
            ssr / noise + groups.sizes * np.log(2 * np.pi * noise) + log_det[:, None]
        ) / 2
        loglik = logsumexp(joint, axis=1)
        posterior = np.exp(joint - loglik[:, None])
        scores, information = (
            products[..., :d] / np.sqrt(noise[..., None]),
            gram[..., :d, :d],
        )
        # MacKay's update reaches a variance of zero in a few steps, as EM's does not.
        spread = np.einsum("bkg,bkgd->bd", posterior, scores**2)
        ratio = spread / (np.einsum("bgdd->bd", information) + 1e-12)
        variances = np.clip(variances * ratio, 1e-6, _VAGUE)
        if np.all(np.abs(loglik.sum(axis=1) - before) < 0.02):
            break
        before = loglik.sum(axis=1)
    return _Fit(posterior, variances, loglik, scores, information)


def _one_cluster(groups: _Groups) -> _Fit:
    everyone = np.ones((1, 1, len(groups.sizes)))
    return _climb(groups, 0, everyone, np.ones((1, groups.width)), _MOST_STEPS)


def _add_cluster(
    groups: _Groups, n_own: int, fewer: _Fit, single: _Fit, rng: np.random.Generator
) -> _Fit:
    """Return the best mixture with a cluster more, from splits and from k-means++."""
    count, size = fewer.posterior.shape[1] + 1, len(groups.sizes)
    effects = (single.scores[0, 0] * single.variances)[:, :n_own]
    labels = np.empty((_STARTS, size), int)
    for i, start in enumerate(labels):
        points = effects * (rng.exponential(size=n_own) ** 2 if i % 4 > 1 else 1.0)
        if i % 2:  # the groups nearer to a new centre than to their own leave
            inside = fewer.posterior[0]
            centres = inside @ points / (inside.sum(axis=1, keepdims=True) + 1e-12)
        else:
            centres = points[rng.integers(size), None]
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
    heat = _climb(groups, n_own, posterior, variances, _HEAT_STEPS)
    leader = [heat.loglik.sum(axis=1).argmax()]
    return _climb(
        groups, n_own, heat.posterior[leader], heat.variances[leader], _MOST_STEPS
    )


def _rotated(groups: _Groups, single: _Fit) -> _Groups:
    """Return the groups on the principal axes of their effects, to let these covary."""
    effects, d = single.scores[0, 0] * single.variances, groups.width
    turn = np.eye(groups.gram.shape[1])
    turn[:d, :d] = np.linalg.eigh(effects.T @ effects)[1]
    return replace(groups, gram=turn.T @ groups.gram @ turn)


def _with_any_shape(normal: Explanation, fit: _Fit, axis: int) -> Explanation:
    """Let the groups' effects on one axis follow a law that is not normal."""
    z = fit.scores[0, 0, :, axis] / np.sqrt(
        fit.information[0, :, axis, axis].clip(1e-12)
    )
    size = len(z)
    ones, nothing = np.ones((size, 1)), np.empty((size, 0))
    plain = normal_mixture(z, ones, nothing, ones[:, 0], ones.T, np.zeros((1, 1)))
    shaped = with_flexible_errors(plain, nothing)
    return replace(
        normal,
        loglik=normal.loglik + shaped.terms.loglik - plain.terms.loglik,
        penalty=normal.penalty + len(shaped.free_shape) * np.log(size),
        features=normal.features + error_features(shaped),
    )


def explain_groups(
    sample: Sample, shared: tuple[int, ...], rng: np.random.Generator
) -> list[Explanation]:
    """Return the line, the curve and the mixtures; a group's rows come in order."""
    time = np.arange(len(sample)) if sample.time is None else sample.time
    sample = sample.take(np.lexsort((time, sample.groups)))
    n, log_n, covariates = len(sample), np.log(len(sample)), sample.covariates
    columns = np.c_[np.ones(n), sample.x]
    own = np.delete(columns, shared, axis=1)
    *blocks, common = orthogonal(own[:, :1], own[:, 1:], columns[:, shared])
    own = np.hstack(blocks)
    design = np.c_[own, common]
    n_own, d = own.shape[1], design.shape[1]
    rho = _persistence(sample, np.c_[design, sample.y], d)
    variances = _moderated_variances(_whitened(sample, np.c_[design, sample.y], d, rho))
    sample = replace(sample, weights=sample.w / variances[sample.units])
    groups = _whitened(sample, np.c_[design, sample.y], d, rho)
    features = ("persistence",) * bool(rho)

    def explanation(verdict: str, fit: _Fit, penalty: float = 0.0) -> Explanation:
        count = fit.posterior.shape[1]
        # The groups are the observations of what differs between them (Delattre,
        # Lavielle and Poursat, 2014). Few of them need Hurvich and Tsai's correction.
        size, used = len(groups.sizes), 2 * count
        penalty += ((count - 1) * (n_own + 1) + 2 * d) * np.log(size)
        penalty += 2 * used * (used + 1) / max(size - used - 1, 1)
        signal = fit.variances[0] * np.einsum("gii->i", groups.gram[:, :d, :d])
        varied = ("group effects",) * bool(signal.max() > len(groups.sizes))
        return Explanation(verdict, count, fit.loglik[0], penalty, features + varied)

    single = fit = _one_cluster(groups)
    found = []
    for _ in range(2, min(MAX_CLUSTERS, len(groups.sizes) // 2) + 1):
        fit = _add_cluster(groups, n_own, fit, single, rng)
        found.append(explanation("latent", fit))

    rivals = [("single", groups, 0.0)]
    terms, choosing = smooth_terms(covariates, sample.y[:, 0], sample.w)
    others = orthogonal(design, np.c_[covariates, terms])[1]
    if others.size:
        curved = _whitened(sample, np.c_[design, others, sample.y], d, rho)
        rivals.append(
            ("piecewise", curved, others.shape[1] * log_n + terms.shape[1] * choosing)
        )
    for verdict, rival, penalty in rivals:
        fit = _one_cluster(rival)
        covarying = _one_cluster(_rotated(rival, fit))
        for each, extra in ((fit, 0), (covarying, d * (d - 1) / 2)):
            normal = explanation(
                verdict, each, penalty + extra * np.log(len(groups.sizes))
            )
            axes = {0, *np.argsort(each.variances[0])[-2:]}
            found += [_with_any_shape(normal, each, axis) for axis in axes]
    return found
