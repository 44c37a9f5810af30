"""The M-step: the clusters' cross-products in, all their coefficients out."""

import numpy as np

from ..local import CrossProducts, LocalModel
from ..local.products import add_to_diagonal

_ROUNDING = 1e-13  # of a diagonal entry; keeps a singular system solvable


def m_step(
    local: LocalModel,
    products: CrossProducts,
    tuning: np.ndarray,
    shared: np.ndarray | None = None,
    precisions: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the K clusters of B partitions; `tuning` and `precisions` are (B, K).

    Returns the coefficients (B, K, 1 + p, q), intercept first, and the sums of
    squared residuals (B, K). `shared` marks the coefficients that a partition's
    clusters have in common. They are fitted by least squares, and each cluster
    counts towards them by its precision.
    """
    if shared is None:
        slopes = local.solve(products, tuning.ravel())
        intercept = products.y_mean - np.einsum("np,npq->nq", products.x_mean, slopes)
        coef = np.concatenate([intercept[:, None], slopes], axis=1)
        ssr = local.ssr(products, slopes)
    else:
        gram, moments = _uncentred(products)
        scale = np.ones(tuning.shape) if precisions is None else precisions
        gram, moments = (
            part.reshape(*tuning.shape, *part.shape[1:]) * scale[..., None, None]
            for part in (gram, moments)
        )
        coef = solve_jointly(gram, moments, shared).reshape(-1, *moments.shape[2:])
        at_mean = coef[:, 0] + np.einsum("np,npq->nq", products.x_mean, coef[:, 1:])
        bias = np.sum((at_mean - products.y_mean) ** 2, axis=1)
        ssr = local.ssr(products, coef[:, 1:]) + products.weight * bias
    shape = tuning.shape
    return coef.reshape(*shape, *coef.shape[1:]), np.maximum(ssr, 0).reshape(shape)


def solve_jointly(
    gram: np.ndarray, moments: np.ndarray, shared: np.ndarray
) -> np.ndarray:
    """Solve the normal equations (B, K, d, d) and (B, K, d, q) of K clusters as one.

    Each cluster's own coefficients are eliminated first. What is left, summed over
    the clusters, is the Schur complement that determines the `shared` ones.
    """
    own, count = ~shared, np.count_nonzero(shared)
    diagonal = np.einsum("...ii->...i", gram)
    gram = add_to_diagonal(gram, _ROUNDING * diagonal + (diagonal == 0) * 1e-200)
    targets = np.concatenate([gram[..., shared], moments], axis=-1)
    on_own = np.linalg.solve(gram[..., own, :][..., own], targets[..., own, :])
    left = targets[..., shared, :] - gram[..., shared, :][..., own] @ on_own
    left = left.sum(axis=-3, keepdims=True)
    common = np.linalg.solve(left[..., :count], left[..., count:])
    coef = np.empty(moments.shape)
    coef[..., shared, :] = common
    coef[..., own, :] = on_own[..., count:] - on_own[..., :count] @ common
    return coef


def _uncentred(products: CrossProducts) -> tuple[np.ndarray, np.ndarray]:
    """Return X'X and X'y with the constant as the first column of X."""
    mean = np.insert(products.x_mean, 0, 1.0, axis=1)
    total = products.weight[:, None, None] * mean[:, :, None]
    gram, moments = total * mean[:, None], total * products.y_mean[:, None]
    gram[:, 1:, 1:] += add_to_diagonal(products.xx(), products.noise)
    moments[:, 1:] += products.xy
    return gram, moments
