"""Mixtures of linear mixed models (Verbeke and Lesaffre, 1996), from cross-products.

Group g of cluster k has the coefficients b_k + u_g, with u_g normal. Each group has a
scale of its own, so that its rows follow a multivariate t (Pinheiro, Liu and Wu, 2001).
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .stepwise import coefficient_places

_VAGUE = 1e6  # a variance of the groups' coefficients that leaves them free
_T_DF = np.array([2.0, 4, 8, 20, 60, 1e4])
MOST_STEPS = 30


@dataclass(frozen=True)
class GroupProducts:
    """Each group's cross-products of (random columns, other columns, response)."""

    gram: np.ndarray  # (G, m + 1, m + 1), after whitening
    sizes: np.ndarray  # (G,)
    log_jacobian: np.ndarray  # (G,) of the whitening
    width: int  # the number of random columns
    t_df: np.ndarray = field(default_factory=_T_DF.copy)  # the values to try

    def marginal(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Z'V^-1 Z and log |V|, for V = I + X diag(variances (B, d)) X'."""
        root = np.sqrt(variances)[:, None, :, None]
        top = root * self.gram[:, : self.width]
        inner = top[..., : self.width] * root.swapaxes(2, 3) + np.eye(self.width)
        explained = top.swapaxes(2, 3) @ np.linalg.solve(inner, top)
        return self.gram - explained, np.linalg.slogdet(inner)[1]

    def own_residuals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the SSR, its df and log |V| of each group's own regression."""
        gram, log_det = self.marginal(np.full((1, self.width), _VAGUE))
        rank = _VAGUE * np.einsum("gii->g", gram[0, :, : self.width, : self.width])
        df = np.maximum(self.sizes - rank, 0)
        return np.maximum(gram[0, :, -1, -1], 1e-12), df, log_det[0]

    def restricted_deviance(self) -> float:
        """Return REML's criterion for those regressions."""
        ssr, df, log_det = (part.sum() for part in self.own_residuals())
        return float(df * np.log(ssr) + log_det - 2 * self.log_jacobian.sum())

    def with_own_variances(self) -> "GroupProducts":
        """Return the groups, weighted by their moderated variances (Smyth, 2004).

        Unlike the t's scale, these leave the spread of the coefficients alone. The
        residuals that set them keep their t likelihood, so that they are paid for.
        """
        ssr, df, _ = self.own_residuals()
        if df.sum() < 1:
            return self
        noise, t_df = np.full((len(_T_DF), 1), ssr.sum() / df.sum()), _T_DF[:, None]
        for _ in range(10):
            precision = (t_df + df) / (t_df + ssr / noise)
            noise = (precision @ ssr / (precision @ df))[:, None]
        as_t = _t_constant(t_df, df) - df / 2 * np.log(noise)
        as_t -= (t_df + df) / 2 * np.log1p(ssr / noise / t_df)
        best = as_t.sum(axis=1).argmax()
        variances = noise[best] / precision[best]
        as_normal = -(df * np.log(2 * np.pi * variances) + ssr / variances) / 2
        change = as_t[best] - as_normal + self.sizes / 2 * np.log(precision[best])
        return replace(
            self,
            gram=self.gram * precision[best, :, None, None],
            log_jacobian=self.log_jacobian + change,
            t_df=_T_DF[-1:],
        )


def _t_constant(df: np.ndarray, size: np.ndarray) -> np.ndarray:
    return gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(np.pi * df)


class MixedFit(NamedTuple):
    """A batch of B fitted mixtures."""

    posterior: np.ndarray  # (B, K, G)
    variances: np.ndarray  # (B, d) of u_g, over the errors' variance
    loglik: np.ndarray  # (B, G)
    scores: np.ndarray  # (B, K, G, d) X'V^-1 (y - X b_k), over the group's scale
    information: np.ndarray  # (B, G, d, d) their covariance
    t_df: float
    coef: np.ndarray  # (B, K, m), over the errors' scale


def fit_mixed(
    groups: GroupProducts,
    n_own: int,
    posterior: np.ndarray,
    variances: np.ndarray,
    steps: int = MOST_STEPS,
) -> MixedFit:
    """Run EM from memberships; only the first `n_own` columns differ by cluster."""
    d, sizes = groups.width, groups.sizes
    places = coefficient_places(posterior.shape[1], n_own, groups.gram.shape[1] - 1)
    t_df = groups.t_df[:, None, None, None]
    constant = _t_constant(t_df, sizes)
    weights, before = posterior, np.full(len(posterior), -np.inf)
    for _ in range(steps):
        gram, log_det = groups.marginal(variances)
        coef, products, ssr = _residual_products(gram, weights, places)
        rows = np.sum(weights * sizes, axis=(1, 2), keepdims=True)
        noise = np.sum(weights * ssr, axis=(1, 2), keepdims=True) / rows
        densities = constant - (t_df + sizes) / 2 * np.log1p(ssr / noise / t_df)
        best = np.einsum("vbkg,bkg->v", densities, posterior).argmax()
        joint = densities[best] - (sizes * np.log(noise) + log_det[:, None]) / 2
        joint += np.log(posterior.mean(axis=2, keepdims=True) + 1e-12)
        loglik = np.logaddexp.reduce(joint, axis=1)
        posterior = np.exp(joint - loglik[:, None])
        precision = (t_df[best] + sizes) / (t_df[best] + ssr / noise)
        weights = posterior * precision
        scores = products[..., :d] * np.sqrt(precision / noise)[..., None]
        # MacKay's update reaches a variance of zero in a few steps, as EM's does not.
        spread = np.einsum("bkg,bkgd->bd", posterior, scores**2)
        ratio = spread / (np.einsum("bgdd->bd", gram[..., :d, :d]) + 1e-12)
        variances = np.clip(variances * ratio, 1e-6, _VAGUE)
        if np.all(np.abs(loglik.sum(axis=1) - before) < 0.02):
            break
        before = loglik.sum(axis=1)
    loglik += groups.log_jacobian
    information = gram[..., :d, :d]
    coef /= np.sqrt(noise)
    return MixedFit(
        posterior, variances, loglik, scores, information, t_df[best].item(), coef
    )


def _residual_products(
    gram: np.ndarray, weights: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the clusters' GLS fits, and each group's Z'V^-1 e and e'V^-1 e there."""
    size, count, _ = weights.shape
    sums = (weights @ gram.reshape(*gram.shape[:2], -1)).reshape(
        size, count, *gram.shape[2:]
    )
    choices = np.eye(places.max() + 1)[places]
    left = np.sum(choices.swapaxes(1, 2) @ sums[..., :-1, :-1] @ choices, axis=1)
    right = np.sum(choices.swapaxes(1, 2) @ sums[..., :-1, -1:], axis=1)
    coef = np.linalg.solve(left + 1e-9 * np.eye(left.shape[1]), right)[:, places, 0]
    forms = np.concatenate([-coef, np.ones((size, count, 1))], axis=2)
    products = (gram @ forms.swapaxes(1, 2)[:, None]).transpose(0, 3, 1, 2)
    return coef, products, np.einsum("bkgm,bkm->bkg", products, forms).clip(1e-14)
