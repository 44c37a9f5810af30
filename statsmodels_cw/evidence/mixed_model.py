"""Mixtures of linear mixed models (Verbeke and Lesaffre, 1996), from cross-products.

Group g of cluster k has the coefficients b_k + u_g, with u_g normal. Each group has a
scale of its own, so that its rows follow a multivariate t (Pinheiro, Liu and Wu, 2001).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .stepwise import coefficient_places

_VAGUE = 1e6  # a variance of the groups' coefficients that leaves them free
_T_DF = np.array([2.0, 4, 8, 20, 60, 1e4])[:, None, None, None]
MOST_STEPS = 30


@dataclass(frozen=True)
class GroupProducts:
    """Each group's cross-products of (random columns, other columns, response)."""

    gram: np.ndarray  # (G, m + 1, m + 1), after whitening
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

    def restricted_deviance(self) -> float:
        """Return REML's criterion when every group has a regression of its own."""
        gram, log_det = self.marginal(np.full((1, self.width), _VAGUE))
        rank = _VAGUE * np.einsum("gii->", gram[0, :, : self.width, : self.width])
        df, ssr = self.sizes.sum() - rank, max(gram[0, :, -1, -1].sum(), 1e-12)
        return float(df * np.log(ssr) + log_det.sum() - 2 * self.log_jacobian.sum())


class MixedFit(NamedTuple):
    """A batch of B fitted mixtures."""

    posterior: np.ndarray  # (B, K, G)
    variances: np.ndarray  # (B, d) of u_g, over the errors' variance
    loglik: np.ndarray  # (B, G)
    scores: np.ndarray  # (B, K, G, d) X'V^-1 (y - X b_k), over the group's scale
    information: np.ndarray  # (B, G, d, d) their covariance
    t_df: float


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
    half = (_T_DF + sizes) / 2
    constant = gammaln(half) - gammaln(_T_DF / 2) - sizes / 2 * np.log(np.pi * _T_DF)
    weights, before = posterior, np.full(len(posterior), -np.inf)
    for _ in range(steps):
        gram, log_det = groups.marginal(variances)
        products, ssr = _residual_products(gram, weights, places)
        rows = np.sum(weights * sizes, axis=(1, 2), keepdims=True)
        noise = np.sum(weights * ssr, axis=(1, 2), keepdims=True) / rows
        densities = constant - half * np.log1p(ssr / noise / _T_DF)
        best = np.einsum("vbkg,bkg->v", densities, posterior).argmax()
        joint = densities[best] - (sizes * np.log(noise) + log_det[:, None]) / 2
        joint += np.log(posterior.mean(axis=2, keepdims=True) + 1e-12)
        loglik = np.logaddexp.reduce(joint, axis=1)
        posterior = np.exp(joint - loglik[:, None])
        precision = 2 * half[best] / (_T_DF[best] + ssr / noise)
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
    return MixedFit(posterior, variances, loglik, scores, information, _T_DF[best].item())


def _residual_products(
    gram: np.ndarray, weights: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the clusters by GLS; return each group's Z'V^-1 e and e'V^-1 e under each."""
    size, count, _ = weights.shape
    sums = (weights @ gram.reshape(*gram.shape[:2], -1)).reshape(size, count, *gram.shape[2:])
    choices = np.eye(places.max() + 1)[places]
    left = np.sum(choices.swapaxes(1, 2) @ sums[..., :-1, :-1] @ choices, axis=1)
    right = np.sum(choices.swapaxes(1, 2) @ sums[..., :-1, -1:], axis=1)
    coef = np.linalg.solve(left + 1e-9 * np.eye(left.shape[1]), right)[:, places, 0]
    forms = np.concatenate([-coef, np.ones((size, count, 1))], axis=2)
    products = (gram @ forms.swapaxes(1, 2)[:, None]).transpose(0, 3, 1, 2)
    return products, np.einsum("bkgm,bkm->bkg", products, forms).clip(1e-14)
