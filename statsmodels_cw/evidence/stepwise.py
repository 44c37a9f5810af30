"""Give a regression's errors the features that BIC asks for, one at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .explanation import Explanation, best_of, small_sample_correction
from .flexible import NORMAL, POWER, SKEW, TAILS, Flexible, Parameters

_MOST_SCALE_TERMS = 8
OUTLYING = 0.07  # a peak with a smaller share of the rows is a heap of outliers


def small_sample_factor(model: Flexible) -> float:
    """Return McQuarrie's (1999) factor on a penalty: few rows gain more by chance."""
    return len(model.y) / max(len(model.y) - model.n_params - 2, 0.5)


def bic(model: Flexible) -> float:
    """Return Schwarz's criterion, corrected for few rows."""
    penalty = model.n_params * np.log(len(model.y)) * small_sample_factor(model)
    return float(penalty - 2 * model.terms.loglik.sum())


def coefficient_places(count: int, n_own: int, width: int) -> np.ndarray:
    """Return each cluster's coefficients' positions; those past `n_own` are common."""
    places = np.tile(np.arange(width), (count, 1))
    places[:, :n_own] += n_own * np.arange(count)[:, None]
    places[:, n_own:] += n_own * (count - 1)
    return places


def normal_mixture(
    y: np.ndarray,
    own: np.ndarray,
    common: np.ndarray,
    weights: np.ndarray,
    posterior: np.ndarray,
    log_prior: np.ndarray,
) -> Flexible:
    """Return the model with normal errors that fits these memberships (K, n).

    Each component has coefficients on the columns of `own`; all share `common`.
    """
    count, design = len(posterior), np.hstack([own, common])
    places = coefficient_places(count, own.shape[1], design.shape[1])
    size = places.max() + 1
    weighted = design.T * (posterior * weights)[:, None]
    grams, moments = weighted @ design, weighted @ y
    variances = np.ones(count)
    for _ in range(1 + (common.size > 0 and count > 1)):  # to weigh the components
        gram, moment = np.zeros((size, size)), np.zeros(size)
        for k, at in enumerate(places):
            gram[np.ix_(at, at)] += grams[k] / variances[k]
            moment[at] += moments[k] / variances[k]
        coef = np.linalg.solve(gram + 1e-12 * gram.max() * np.eye(size), moment)
        squares = posterior * weights * (y - coef[places] @ design.T) ** 2
        variances = squares.sum(axis=1) / (posterior.sum(axis=1) + 1e-9) + 1e-14
    start = Parameters(
        coef, np.log(2 * variances) / 2, np.zeros(count), np.empty(0), NORMAL
    )
    no_terms = np.empty((len(y), 0))
    return Flexible(y, design, places, log_prior, -np.log(weights) / 2, no_terms, start)


def with_one_scale(model: Flexible) -> Flexible:
    """Return the mixture refitted with one variance for all its components."""
    shares = model.terms.posterior.mean(axis=1)
    pooled = np.log(shares @ np.exp(2 * model.parameters.log_scale)) / 2
    return model.with_parameters(log_scale=np.array([pooled])).fit()


def with_errors_of(model: Flexible, other: Flexible) -> Flexible:
    """Return the model refitted with another's shape and variance function."""
    borrowed = replace(
        model, scale_terms=other.scale_terms, free_shape=other.free_shape
    )
    parameters = other.parameters._replace(coef=model.parameters.coef)
    return replace(borrowed, parameters=parameters).fit()


def _extensions(model: Flexible, candidates: np.ndarray) -> Iterator[Flexible]:
    """Yield the models with one parameter more that are worth fitting."""
    n, score = len(model.y), model.terms.scale_score
    if candidates.size and model.scale_terms.shape[1] < _MOST_SCALE_TERMS:
        used = np.linalg.qr(model.scale_terms)[0]
        left = n - np.sum((used.T @ candidates) ** 2, axis=0)
        rao = (score @ candidates) ** 2 / np.maximum(left, 1e-3 * n) / score.var()
        if rao.max() > np.log(n) / 2:
            terms = np.c_[model.scale_terms, candidates[:, rao.argmax()]]
            wider = model.with_parameters(scale_coef=np.r_[model.parameters[3], 0.0])
            yield replace(wider, scale_terms=terms)
    heavy = model.terms.gradient.shape[TAILS] > 0
    for j in (SKEW, POWER, *[TAILS] * int(heavy)):
        if j not in model.free_shape:
            yield replace(model, free_shape=(*model.free_shape, j))


def _well_posed(model: Flexible) -> bool:
    """Return whether each component rests on more rows than it could fit exactly.

    The likelihood is unbounded where a few rows get all the weight.
    """
    weights = model.terms.posterior / model.spread**2 + 1e-300
    weights /= weights.max(axis=1, keepdims=True)
    rows = weights.sum(axis=1) ** 2 / np.sum(weights**2, axis=1)  # Kish's
    return bool(rows.min() > 2 * model.design.shape[1])


def with_flexible_errors(model: Flexible, candidates: np.ndarray) -> Flexible:
    """Add the shape parameter or scale term that lowers BIC most, while one does."""
    while True:
        fits = [wider.fit() for wider in _extensions(model, candidates)]
        best = min([model, *filter(_well_posed, fits)], key=bic)
        if best is model:
            return model
        model = best


def normal_law(values: np.ndarray) -> Flexible:
    """Return the normal law that fits some values."""
    ones = np.ones((len(values), 1))
    return normal_mixture(values, ones, ones[:, :0], ones[:, 0], ones.T, ones[:1])


def with_any_law(
    explanation: Explanation, normal_scores: np.ndarray, candidates: np.ndarray
) -> Explanation:
    """Let scores that the explanation takes for normal follow a flexible law."""
    size, plain = len(normal_scores), normal_law(normal_scores)
    shaped = with_flexible_errors(plain, candidates)
    extra = shaped.n_params - plain.n_params
    penalty = extra * np.log(size) + small_sample_correction(2 + extra, size)
    penalty -= small_sample_correction(2, size)
    wider = replace(
        explanation,
        loglik=explanation.loglik + shaped.terms.loglik - plain.terms.loglik,
        penalty=explanation.penalty + penalty,
        features=explanation.features + error_features(shaped),
    )
    return best_of([explanation, wider])


def with_mixed_errors(single: Flexible, posterior: np.ndarray) -> Flexible:
    """Return one regression whose errors are a mixture of normal laws.

    It starts from the memberships of a mixture of regressions, and shares all their
    slopes. The first column of the design must be the constant.
    """
    spread, design = single.spread, single.design
    log_prior = np.log(posterior.mean(axis=1, keepdims=True) + 1e-9)
    model = normal_mixture(
        single.y, design[:, :1], design[:, 1:], spread**-2.0, posterior, log_prior
    )
    model = replace(model, log_spread=single.log_spread, scale_terms=single.scale_terms)
    return model.with_parameters(scale_coef=single.parameters.scale_coef).fit()


def error_peaks(model: Flexible) -> int:
    """Count the peaks of such errors."""
    centres = model.parameters.coef[model.places[:, 0]]
    sds = np.exp(model.parameters.log_scale) * np.median(model.spread) / np.sqrt(2)
    return count_peaks(centres, sds, model.terms.posterior.mean(axis=1))


def count_peaks(centres: np.ndarray, sds: np.ndarray, shares: np.ndarray) -> int:
    """Count the peaks of a normal mixture that hold more than a few outliers."""
    grid = np.sort(centres + sds * np.linspace(-3, 3, 61)[:, None], axis=None)
    density = np.exp(-(((grid[:, None] - centres) / sds) ** 2) / 2) @ (shares / sds)
    slopes = np.diff(density)
    valleys = grid[1:-1][(slopes[:-1] < 0) & (slopes[1:] >= 0)]
    masses = np.bincount(np.searchsorted(valleys, centres), shares)
    return max(1, int(np.sum(masses > OUTLYING)))


def error_features(model: Flexible) -> tuple[str, ...]:
    """Name what sets the model's errors apart from normal ones of equal variance."""
    shape, features = model.parameters.shape, []
    if SKEW in model.free_shape:
        features.append("skew")
    if shape[TAILS] > NORMAL[TAILS] or shape[POWER] < NORMAL[POWER]:
        features.append("heavy tails")
    elif POWER in model.free_shape:
        features.append("light tails")
    if model.scale_terms.size:
        features.append("unequal variance")
    return tuple(features)
