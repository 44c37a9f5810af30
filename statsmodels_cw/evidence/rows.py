"""Explanations of a continuous response, on rows that are not in groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.mixture.method import MixtureFit
from ..engine.sample import Sample
from .explanation import Explanation, best_of, small_sample_correction
from .flexible import Flexible
from .history import past_errors, switching_prior
from .regions import likeliest_region
from .stepwise import (
    OUTLYING,
    bic,
    error_features,
    error_peaks,
    normal_mixture,
    small_sample_factor,
    with_errors_of,
    with_flexible_errors,
    with_mixed_errors,
    with_one_scale,
)
from .terms import orthogonal, scale_terms, smooth_terms, standardised

_SPARE_ROWS = 10  # a small component with no more may be outliers, aligned by chance
_VERY_STRONG = 10  # Kass and Raftery's gain in BIC; with less, no feature is named


class _Regression(NamedTuple):
    model: Flexible
    features: tuple[str, ...]


class _Mixture(NamedTuple):
    model: Flexible
    features: tuple[str, ...]
    penalty: float  # for its model of membership


class _Rows:
    """Fits each kind of explanation to one sample."""

    def __init__(self, sample: Sample, shared: tuple[int, ...]) -> None:
        self.sample, self.y, self.w = sample, sample.y[:, 0], sample.w
        self.ones = np.ones((len(sample), 1))
        self.log_n = np.log(len(sample))
        self.x = standardised(sample.x)
        self.scale_terms = scale_terms(self.x)
        columns = np.hstack([self.ones, sample.x])
        self.own, self.common = np.delete(columns, shared, 1), columns[:, shared]

    def _normal(
        self,
        own: np.ndarray,
        common: np.ndarray,
        posterior: np.ndarray,
        prior: np.ndarray,
    ) -> _Regression:
        """Fit normal errors, and let them depend on the past if BIC asks for it."""

        def fitted(common: np.ndarray) -> Flexible:
            first, second = orthogonal(own, common)
            return normal_mixture(
                self.y, first, second, self.w, posterior, np.log(prior)
            )

        model = fitted(common)
        if self.sample.time is None:
            return _Regression(model, ())
        errors = self.y - np.sum(posterior * model.means, axis=0)
        persistent = fitted(np.c_[common, past_errors(errors, self.sample.time)])
        if bic(persistent) < bic(model):
            return _Regression(persistent, ("persistence",))
        return _Regression(model, ())

    def regression(
        self, columns: np.ndarray, like: Flexible | None = None
    ) -> _Regression:
        """Fit one regression with errors of any kind, starting from those of `like`."""
        model, features = self._normal(self.ones, columns, self.ones.T, self.ones[:1])
        normal, on_mean = bic(model), scale_terms(standardised(model.means.T))
        if like is not None:
            model = with_errors_of(model, like)
        model = with_flexible_errors(model, np.hstack([self.scale_terms, on_mean]))
        named = normal - bic(model) > _VERY_STRONG
        return _Regression(model, features + error_features(model) * named)

    def one_law(
        self,
        verdict: str,
        regression: _Regression,
        penalty: float,
        mixtures: Sequence[MixtureFit] = (),
    ) -> list[Explanation]:
        """Explain the rows by the regression, or by it with errors that are mixed."""
        model, features = regression
        found = [self._explanation(verdict, 1, model, penalty, features)]
        for fit in mixtures:
            unequal = with_mixed_errors(model, fit.posterior.T)
            equal = with_one_scale(unequal)
            peaks = error_peaks(equal)
            if error_peaks(unequal) == 1:
                found.append(self._explanation(verdict, 1, unequal, penalty, features))
            if peaks == 1:
                found.append(self._explanation(verdict, 1, equal, penalty, features))
            if verdict == "single" and peaks > 1:  # parallel laws
                found.append(self._explanation("latent", peaks, equal, 0.0, ()))
        return found

    def mixture(self, fit: MixtureFit) -> _Mixture:
        """Return a normal mixture here, letting its memberships persist over time."""
        posterior, count = fit.posterior.T, len(fit.clusters)
        prior, n_logits = fit.proportions[:, None], 0
        if fit.has_membership_model:
            prior = fit.membership_model(self.sample).T
            n_logits = fit.logits[1:, 1:].size
        elif self.sample.time is not None:
            switching = switching_prior(posterior, self.sample.time)
            n_moves = (count - 1) ** 2
            gain = np.log(np.sum(posterior * switching / prior, axis=0)).sum()
            if 2 * gain > n_moves * self.log_n:
                prior, n_logits = switching, n_moves
        model, features = self._normal(self.own, self.common, posterior, prior + 1e-12)
        return _Mixture(model, features, n_logits * self.log_n)

    def several_laws(
        self, fit: MixtureFit, promising: bool, flexible: bool = False
    ) -> list[Explanation]:
        """Explain the rows by a mixture; if it is promising, try one variance too."""
        own, features, penalty = self.mixture(fit)
        # A component that had to be kept from collapsing gets no variance of its own.
        models = [own] * (not fit.held)
        if promising or fit.held:
            models.append(with_one_scale(own))
        if flexible:
            models = [with_flexible_errors(min(models, key=bic), self.scale_terms)]
        found, width = [], self.own.shape[1]
        for model in models:
            rows = model.terms.posterior.sum(axis=1)
            if rows.min() > width:
                named = features + error_features(model)
                whole = self._explanation("latent", len(rows), model, penalty, named)
                few = (rows < width + _SPARE_ROWS) & (rows < OUTLYING * rows.sum())
                found.append(whole.with_outliers(int(few.sum())))
        return found

    def _explanation(
        self,
        verdict: str,
        count: int,
        model: Flexible,
        penalty: float,
        features: tuple[str, ...],
    ) -> Explanation:
        sets = len(model.parameters.log_scale)
        rows = model.terms.posterior.sum(axis=1).reshape(sets, -1).sum(axis=1)
        n_shared = np.sum(model.places[0] == model.places[-1]) * (sets > 1)
        n_own = (len(model.parameters.coef) - n_shared) / sets + 1
        n_errors = (len(model.free_shape) + model.scale_terms.shape[1]) / sets
        penalty += small_sample_correction(n_own + n_errors, rows)
        penalty += model.n_params * self.log_n
        # Chen and Chen's charge for picking among many terms, with their gamma at 1/2.
        penalty += model.scale_terms.shape[1] * np.log(
            1 + 2 * self.scale_terms.shape[1]
        )
        penalty *= small_sample_factor(model)
        return Explanation(verdict, count, model.terms.loglik, penalty, features)


def _curves(
    rows: _Rows, weights: np.ndarray, mixtures: Sequence[MixtureFit]
) -> list[Explanation]:
    """Explain the rows by any non-linear terms that weighted least squares picks."""
    terms, choosing = smooth_terms(rows.x, rows.y, weights)
    if not terms.size:
        return []
    curve = rows.regression(np.hstack([rows.x, terms]))
    # The curve must win by its mean, not by a luckier search for its errors.
    line = rows.regression(rows.x, curve.model)
    found = rows.one_law("piecewise", curve, choosing * terms.shape[1], mixtures)
    return found + rows.one_law("single", line, 0.0)


def explain_rows(
    sample: Sample, shared: tuple[int, ...], mixtures: Sequence[MixtureFit]
) -> list[Explanation]:
    """Return the line, the curve and the mixtures; `mixtures` are normal ones."""
    rows = _Rows(sample, shared)
    by_count = {len(fit.clusters): fit for fit in mixtures}
    top = min(by_count, key=lambda count: by_count[count].score, default=1)
    promising = [
        by_count[count] for count in sorted({2, min(3, top), top} & by_count.keys())
    ]
    line = rows.regression(sample.x)
    found = rows.one_law("single", line, 0.0, promising)
    for fit in mixtures:
        found += rows.several_laws(fit, len(fit.clusters) <= top + 1)

    found += _curves(rows, rows.w, promising)
    if line.model.scale_terms.size and best_of(found).verdict != "piecewise":
        # A variance function can hide a curve, whose terms then show under its weights.
        found += _curves(rows, line.model.spread**-2.0, promising)
    if (best := best_of(found)).verdict != "latent":
        return found

    fit = by_count.get(best.n_clusters, by_count[top])
    region = likeliest_region(rows.x, fit.labels, rows.w)
    pieces = fit.predictions(sample.x)[np.arange(len(region)), region]
    pieced = rows.regression(np.c_[sample.x, pieces])
    found += rows.one_law("piecewise", pieced, fit.n_params * rows.log_n)
    if best_of(found) is best and best.n_clusters > 2:
        # Errors that are not normal make a normal mixture add components.
        for count in range(2, best.n_clusters + 1):
            found += rows.several_laws(by_count[count], True, flexible=True)
    return found
