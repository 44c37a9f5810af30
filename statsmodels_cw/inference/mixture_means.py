"""A mixture's mean response, with its standard error by the delta method."""

from typing import NamedTuple

import numpy as np

from ..engine.mixture.fit import MixtureFit
from ..engine.sample import Sample
from ..runtime.memory import chunks
from .mixture import MixtureCovariance

_STEP = 1e-5  # of the central differences in the ancillary parameters


class _Dependency(NamedTuple):
    """How the components' means move with one of the family's parameters."""

    slopes: np.ndarray  # (K, m)
    design: np.ndarray  # (m, width)
    root: np.ndarray  # (K, width, R) of the design's coefficients


def _dependencies(
    fit: MixtureFit, covariance: MixtureCovariance, rows: Sample
) -> tuple[np.ndarray, list[_Dependency]]:
    """Return the components' means (K, m), and what they depend on."""
    family, parameters = fit.family, fit.parameters(rows)
    response, design = fit.response_of(rows), np.insert(rows.x, 0, 1.0, axis=1)
    slopes = family.mean_slope(response, *parameters)
    found = [_Dependency(slopes, design, covariance.root[:, 0])]
    for j, root in enumerate(covariance.ancillary_roots, 1):
        above, below = (
            family.mean(response, *parameters[:j], end, *parameters[j + 1 :])
            for end in (parameters[j] + _STEP, parameters[j] - _STEP)
        )
        own = design[:, :1] if root.shape[1] == 1 else fit.concomitant_of(rows)
        found.append(_Dependency((above - below) / (2 * _STEP), own, root))
    return family.mean(response, *parameters), found


def _of_logit(
    fit: MixtureFit,
    covariance: MixtureCovariance,
    rows: Sample,
    means: np.ndarray,
    priors: np.ndarray,
) -> _Dependency:
    assert covariance.logit_root is not None
    gaps = means - np.sum(priors * means, axis=0)
    return _Dependency(gaps, fit.concomitant_of(rows), covariance.logit_root)


def row_means(
    fit: MixtureFit, covariance: MixtureCovariance, rows: Sample, priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's mean under its memberships (K, m), and its standard error."""
    mean, se = np.empty((2, len(rows)))
    for run in chunks(len(rows), len(priors) * covariance.root.shape[-1]):
        some, own = rows.take(run), priors[:, run]
        means, found = _dependencies(fit, covariance, some)
        found.append(_of_logit(fit, covariance, some, means, own))
        moves = [np.einsum("km,kmr->mr", own * s, d @ root) for s, d, root in found]
        mean[run] = np.sum(own * means, axis=0)
        se[run] = np.linalg.norm(np.sum(moves, axis=0), axis=1)
    return mean, se


def average_means(
    fit: MixtureFit, covariance: MixtureCovariance, rows: Sample
) -> np.ndarray:
    """Return the rows' average mean in each component and overall, (K + 1, 1 + R).

    Beside each average stands a root of its covariance with the others.
    """
    means, found = _dependencies(fit, covariance, rows)
    priors = fit.membership_model(rows).T
    own = sum(np.einsum("kw,kwr->kr", s @ d, root) for s, d, root in found)
    found.append(_of_logit(fit, covariance, rows, means, priors))
    overall = sum(np.einsum("kw,kwr->r", priors * s @ d, root) for s, d, root in found)
    totals = np.r_[means.sum(axis=1), np.sum(priors * means)]
    return np.column_stack([totals, np.vstack([own, overall])]) / len(rows)
