"""The rows, predictors and response on which explanations are compared."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri
from scipy.stats import truncnorm

from ..engine.dependence import RepeatedRows, rounding_step
from ..engine.sample import Sample
from .terms import orthogonal, standardised

_ROWS_PER_PREDICTOR = 5  # with fewer, principal components stand in for the predictors
_MOST_COMPONENTS = 20
_MOST_DUMMIES = 20
_MOST_RESPONSES = 3
_PILE = 0.02  # of the rows, on the least or the greatest value
_IMPUTATIONS = 15


def distinct_rows(
    sample: Sample, size: int, rng: np.random.Generator, with_rare: bool
) -> Sample:
    """Return about `size` rows of some weight, with one copy of each."""
    sample = sample.counted()
    if isinstance(sample.dependence, RepeatedRows):
        sample = sample.take(np.unique(sample.dependence.blocks, return_index=True)[1])
    rows = sample.draw_rows(size, rng)
    if with_rare and len(sample) > 2 * size and sample.dependence.independent:
        rows = np.union1d(rows, _rare_rows(sample, sample.take(rows)))
    return sample if len(rows) == len(sample) else sample.take(rows)


def _rare_rows(sample: Sample, part: Sample) -> np.ndarray:
    """Return the rows beyond normal errors, if too rare to show in `part`."""
    origin = part.x.mean(axis=0)
    design = np.c_[np.ones(len(part)), part.x - origin]
    unit = np.linalg.norm(design, axis=0) + 1e-300
    coef = np.linalg.lstsq(design / unit, part.y[:, 0], rcond=1e-10)[0] / unit
    errors = sample.y[:, 0] - sample.x @ coef[1:] + (origin @ coef[1:] - coef[0])
    sizes = np.abs(errors) * np.sqrt(sample.w)
    bound = np.median(sizes) / ndtri(0.75) * -ndtri(0.5 / len(sample))
    rare = np.flatnonzero(sizes > bound)
    hidden = len(rare) * len(part) / len(sample) < design.shape[1] + 2
    return rare[: len(part) // 20] if hidden else rare[:0]


def without_gating_predictors(sample: Sample) -> Sample:
    """Drop the concomitant variables that are predictors too.

    With them a mixture can follow any curve, and would pass for latent groups.
    """
    if sample.concomitant is None:
        return sample
    z = sample.concomitant[:, 1:] - sample.concomitant[:, 1:].mean(axis=0)
    others = np.std(_residuals(sample.x, z), axis=0) > 1e-8 * z.std(axis=0)
    kept = sample.concomitant[:, np.r_[True, others]] if others.any() else None
    return replace(sample, concomitant=kept)


def _residuals(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    [basis] = orthogonal(np.c_[np.ones(len(x)), x - x.mean(axis=0)])
    return y - basis @ (basis.T @ y) / len(y)


def without_many_dummies(sample: Sample) -> Sample:
    """Take the effects of all but the commonest dummies out of the response.

    A level of a few rows cannot show whether its effect differs between clusters.
    """
    x = sample.x
    at_top = x == x.max(axis=0)
    dummies = np.flatnonzero(np.all(at_top | (x == x.min(axis=0)), axis=0))
    if len(dummies) <= _MOST_DUMMIES or x.shape[1] > len(x) / 2:
        return sample
    rare = dummies[np.argsort(-at_top[:, dummies].var(axis=0))[_MOST_DUMMIES:]]
    centred = x - x.mean(axis=0)
    centred /= np.abs(centred).max(axis=0) + 1e-300
    coef = np.linalg.lstsq(centred.T @ centred, centred.T @ sample.y, rcond=1e-12)[0]
    y = sample.y - centred[:, rare] @ coef[rare]
    return replace(sample, x=np.delete(x, rare, axis=1), y=y)


def with_few_predictors(sample: Sample) -> Sample:
    """Return the rows on scaled predictors or, if they are many, on their scores."""
    n, p = sample.x.shape
    if p <= max(n / _ROWS_PER_PREDICTOR, 1):
        centred = sample.x - sample.x.mean(axis=0)
        return replace(sample, x=centred / (np.abs(centred).max(axis=0) + 1e-300))
    x = standardised(sample.x)
    values, scores = np.linalg.eigh(x @ x.T)
    count = int(np.clip(n / (2 * _ROWS_PER_PREDICTOR), 1, _MOST_COMPONENTS))
    kept = np.flatnonzero(values > 1e-12 * values[-1])[::-1][:count]
    return replace(sample, x=scores[:, kept])


def fits_exactly(sample: Sample) -> bool:
    """Return whether one regression leaves nothing but rounding to explain."""
    return bool(np.all(np.abs(_residuals(sample.x, standardised(sample.y))) < 1e-7))


def two_valued(y: np.ndarray) -> bool:
    """Return whether there is one response, and it takes just two values."""
    return y.shape[1] == 1 and bool(np.all((y == y.min()) | (y == y.max())))


def piled_bounds(y: np.ndarray) -> np.ndarray:
    """Return -1 or 1 for the rows of a continuous response that pile up on a bound."""
    values, counts = np.unique(y, return_counts=True)
    most = max(3 * counts[1:-1].max(initial=1), _PILE * len(y))
    low, high = counts[[0, -1]] > most
    return high * (y == values[-1]) * 1 - low * (y == values[0])


def _heaping_step(y: np.ndarray) -> float:
    """Return the step of the round numbers on which answers heap up; else zero."""
    (values, counts), step = np.unique(y, return_counts=True), 0.0
    while len(values) > 4:  # heaps on fives may in turn heap on tens
        beside = (counts[:-2] + counts[2:]) / 2
        heaped = 1 + np.flatnonzero(counts[1:-1] > beside + 3 * np.sqrt(1.5 * beside))
        if len(heaped) < 3:
            break
        values, counts = values[heaped], counts[heaped]
        gap = np.quantile(np.diff(values), 0.5, method="lower")
        if np.mean(np.isclose(values / gap, np.round(values / gap))) < 0.5:
            break
        step = float(gap)
    return step


def continuous(sample: Sample, rng: np.random.Generator) -> Sample:
    """Draw the responses as they were before any rounding or censoring.

    Rows that share a value lie on a plane, which is no sign of a cluster.
    """
    responses = []
    for y in sample.y.T:
        sides, step = piled_bounds(y), max(rounding_step(y), _heaping_step(y))
        drawn = y + step * rng.uniform(-0.5, 0.5, len(y))
        if sides.any():
            drawn = _uncensored(sample.x, y, drawn, sides, rng)
        responses.append(drawn)
    return replace(sample, y=np.column_stack(responses))


def _uncensored(
    x: np.ndarray,
    y: np.ndarray,
    start: np.ndarray,
    sides: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw the piled rows beyond their bound, by stochastic EM for the tobit."""
    [basis] = orthogonal(np.c_[np.ones(len(x)), x])
    drawn, piled = start.copy(), sides != 0
    bound, side = y[piled], sides[piled]
    for _ in range(_IMPUTATIONS):
        fitted = basis @ (drawn @ basis) / len(y)
        sd, mean = np.std(drawn - fitted), fitted[piled]
        beyond = truncnorm.rvs(side * (bound - mean) / sd, np.inf, random_state=rng)
        drawn[piled] = mean + side * sd * beyond
    return drawn


def single_responses(sample: Sample) -> list[Sample]:
    """Return a sample for each leading principal axis of one regression's residuals."""
    y = standardised(sample.y)
    if y.shape[1] > 1:
        errors = _residuals(sample.x, y)
        values, axes = np.linalg.eigh(errors.T @ errors)
        kept = np.flatnonzero(values >= 1e-12 * values[-1])[::-1]
        y = standardised(y @ axes[:, kept[:_MOST_RESPONSES]])
    weights = None if sample.weights is None else sample.w / sample.w.mean()
    return [replace(sample, y=column[:, None], weights=weights) for column in y.T]
