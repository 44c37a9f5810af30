"""A mixture's observed information, by Louis's (1982) identity."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ..engine.mixture.em import Mixture
from ..engine.mixture.method import MixtureFit
from ..engine.sample import Sample
from ..runtime.memory import chunks
from .bootstrap import textbook_root


class Roots(NamedTuple):
    """Each is F, with F F' a covariance; they share their last axis."""

    equations: np.ndarray  # (K, 1 + p, P), intercept first
    logits: np.ndarray  # (K, c, P)


def observed_roots(
    mixture: Mixture, sample: Sample, fit: MixtureFit, intercept: bool
) -> Roots | None:
    """Invert the observed information; None if the fit is no strict maximum.

    It is what the labels would have told, less the variance of the score under the
    posterior. Each component's coefficients are taken on axes where the first part
    is the identity, so that the user's units cost no digits.
    """
    gate, components, count = mixture.gate, fit.components, len(fit.components)
    axes = [textbook_root(component, intercept, 0) for component in components]
    ends = np.cumsum([0, *(root.shape[1] for root in axes)])
    own = [slice(*ends[k : k + 2]) for k in range(count)]
    log_sigma = ends[-1] + np.arange(count) * (not mixture.equal)
    first_logit = log_sigma[-1] + 1
    size = first_logit + count * gate.width

    units = sample.units
    by_unit = np.argsort(units, kind="stable")
    bounds = np.r_[0, np.bincount(units).cumsum()]
    z = np.broadcast_to(gate.z, (len(bounds) - 1, gate.width))
    searched, information = fit.search is not None, np.zeros((size, size))
    for run in chunks(len(z), count * size * len(sample) // len(z)):
        positions = by_unit[bounds[run.start] : bounds[run.stop]]
        rows, firsts = sample.take(positions), bounds[run] - bounds[run.start]
        posterior = fit.posterior[positions]
        scores = np.zeros((count, len(firsts), size))
        for k, component in enumerate(components):
            root = np.sqrt(rows.w)[:, None]
            x = component.unit_scores(rows.x)
            if intercept:
                x = np.column_stack([np.full(len(x), component.weight**-0.5), x])
            x *= root
            errors = (rows.y - component.predict(rows.x)) * root / component.sigma
            terms = np.hstack([x, errors])
            # Minus the Hessian in (coefficients, log sigma), were the label known.
            block = (terms.T * posterior[:, k]) @ terms
            block[-1] *= 2
            block[:-1, -1] *= 2
            places = np.r_[own[k], log_sigma[k]]
            information[np.ix_(places, places)] += block
            terms *= errors
            terms[:, -1] -= rows.w > 0
            grouped = len(firsts) < len(terms)
            scores[k][:, places] = np.add.reduceat(terms, firsts) if grouped else terms
            # The prior's part of this score is the same under every label.
            scores[k, :, first_logit + k * gate.width :][:, : gate.width] = z[run]
        if searched:
            shares = posterior[firsts].T * (mixture.problem.unit_sizes[run] > 0)
            scores -= np.einsum("ku,kup->up", shares, scores)
            flat = (scores * np.sqrt(shares)[..., None]).reshape(-1, size)
            information -= flat.T @ flat
    prior = np.exp(gate.log_prior(mixture.split(fit.theta)[2]))
    counted = mixture.problem.unit_sizes[None] > 0
    information[first_logit:, first_logit:] += gate.information(prior, counted)[0]

    free = np.ones(size, bool)
    free[first_logit : first_logit + gate.width] = False  # the reference component
    free[log_sigma] = [not component.at_floor for component in components]
    try:
        lower = np.linalg.cholesky(information[np.ix_(free, free)])
    except np.linalg.LinAlgError:
        return None
    root = np.zeros((size, len(lower)))
    root[free] = solve_triangular(lower, np.eye(len(lower)), lower=True).T
    return Roots(
        np.stack([axes[k] @ root[own[k]] for k in range(count)]),
        gate.basis @ root[first_logit:].reshape(count, gate.width, -1),
    )
