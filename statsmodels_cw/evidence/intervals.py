"""Prediction intervals from the errors on held-out rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import stats

from ..assign import Predictor
from ..assign.predictor import combine
from ..engine.dependence import renumber
from ..engine.fit import Fit
from ..engine.sample import Sample
from ..engine.scaling import reciprocal
from .folds import OutOfFold
from .validation import Validation

_PROBE_ROWS = 256


@dataclass(frozen=True)
class Calibration:
    """What cross-validation says about a predictor's errors. It holds no row."""

    scores: np.ndarray  # (n, q) held-out errors over their expected size, sorted
    # (2, q) degrees of freedom in their mean square: as they are, and if independent.
    score_df: np.ndarray
    fits: tuple[Fit, ...]  # one for each fold
    matches: np.ndarray  # (folds, K) each fold's counterpart of each cluster
    # A prediction's variance is the jackknife's over the folds' equations, times the
    # first (q,), plus the spread between the clusters, times the second.
    variance_factors: np.ndarray

    @classmethod
    def of(
        cls, validation: Validation, predictor: Predictor, method: str, by_row: bool
    ) -> Self:
        """Cross-validate; `by_row` is for new rows of known groups."""
        held_out, sample = (
            validation.held_out(method, by_row),
            validation.estimate.sample,
        )
        rows = validation.rows[:: -(-len(validation.rows) // _PROBE_ROWS)]
        probe = sample.take(rows).without_response()
        if probe.groups is not None and not by_row:
            probe = replace(probe, groups=np.full(len(probe), -1))
        fits = tuple(fold.fit for fold in held_out.predictors)
        means = predictor.fit.means(probe)
        gaps = (means[:, :, None] - fit.means(probe)[:, None] for fit in fits)
        matches = np.array([np.sum(gap**2, axis=(0, 3)).argmin(axis=1) for gap in gaps])

        # The folds' rules may be slow, and may hold rows. So their part of the
        # jackknife is measured once, and then scaled by the doubt about the cluster.
        whole = np.sum(jackknife_se(held_out, probe, method) ** 2, axis=0)
        memberships = predictor.probabilities(probe)
        equations = _by_equations(fits, matches, probe, memberships, method).sum(axis=0)
        between = predictor.forecast(probe, method, memberships).between.sum(axis=0)
        own = np.minimum(whole, equations)
        factors = np.array([own, whole - own]) * reciprocal(
            np.array([equations, between])
        )
        # Folds of a subsample differ more than folds of all the rows would.
        factors *= len(validation.rows) / sample.n_counted
        return cls(held_out.scores, _score_df(held_out), fits, matches, factors)

    def multiple(self, alpha: float) -> np.ndarray:
        """Return, by response, the multiple of a row's spread that covers 1 - `alpha`.

        Dependent errors tell less than their number, which Student's t allows for.
        """
        dependent, independent = stats.t.isf(alpha / 2, self.score_df)
        return _quantile(self.scores, alpha) * np.maximum(dependent / independent, 1)

    def standard_errors(
        self, rows: Sample, memberships: np.ndarray, between: np.ndarray, method: str
    ) -> np.ndarray:
        """Return the standard errors (m, q) of the rows' predictions."""
        equations = _by_equations(self.fits, self.matches, rows, memberships, method)
        first, second = self.variance_factors
        return np.sqrt(first * equations + second * between)


def error_multiple(held_out: OutOfFold, alpha: float) -> np.ndarray:
    """Return, by response, the multiple of a row's spread that covers 1 - `alpha`."""
    return _quantile(held_out.scores, alpha)


def jackknife_se(held_out: OutOfFold, rows: Sample, method: str) -> np.ndarray:
    """Return the standard error of predictions, from how the folds' models differ."""
    return np.sqrt(_jackknife([p.predict(rows, method) for p in held_out.predictors]))


def _jackknife(values: list[np.ndarray]) -> np.ndarray:
    return (len(values) - 1) * np.var(values, axis=0)


def _by_equations(
    fits: tuple[Fit, ...],
    matches: np.ndarray,
    rows: Sample,
    memberships: np.ndarray,
    method: str,
) -> np.ndarray:
    """Return the jackknife variance of predictions, with the memberships held fixed."""
    pairs = zip(fits, matches, strict=True)
    return _jackknife(
        [combine(memberships, f.means(rows)[:, k], method) for f, k in pairs]
    )


def _quantile(scores: np.ndarray, alpha: float) -> np.ndarray:
    n = len(scores)
    position = (n + 1) * (1 - alpha)
    if position <= n:  # a new error falls below the j-th of n with chance j / (n + 1)
        return np.quantile(scores, max(position - 1, 0) / max(n - 1, 1), axis=0)
    # Too few rows to see that far into the tail: extend it as a heavy one would go.
    tail = stats.t(4)
    return scores[-1] * tail.isf(alpha / 2) / tail.isf(0.5 / (n + 1))


def _score_df(held_out: OutOfFold) -> np.ndarray:
    """Return Satterthwaite's degrees of freedom, by independent block and by row."""
    squares = held_out.errors**2 * held_out.weights[:, None]
    shares = squares * reciprocal(squares.sum(axis=0)) - 1 / len(squares)
    blocks = renumber(held_out.units)
    totals = np.column_stack([np.bincount(blocks, column) for column in shares.T])
    variances = np.array([np.sum(totals**2, axis=0), np.sum(shares**2, axis=0)])
    return 2 / np.maximum(variances, 1e-12)
