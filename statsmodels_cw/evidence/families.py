"""Explanations of a count, a share, or a positive or censored response."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ..engine.mixture.fit import MixtureFit
from ..engine.mixture.method import MixtureMethod
from ..engine.sample import Sample
from .explanation import Explanation, best_of
from .groups import explain_groups
from .history import past_errors
from .ladder import fit_mixture, mixture_ladder
from .regions import likeliest_region
from .stepwise import normal_law, with_any_law, with_flexible_errors
from .terms import scale_terms, smooth_terms, standardised


def _working_response(fit: MixtureFit, sample: Sample) -> Sample:
    """Return the weighted linear problem that one step of Fisher scoring solves."""
    score, weight = fit.family.working(
        fit.response_of(sample), *fit.parameters(sample)
    )[0]
    weights = np.broadcast_to(weight, score.shape)[0]
    weights = np.maximum(weights, 1e-6 * weights.mean())
    y = fit.predictions(sample.x)[:, 0] + (score / weights).T
    if not fit.family.scale_name:
        weights = weights * sample.w
    weights = weights / weights.mean()
    return replace(sample, y=y, weights=weights, offset=None, trials=None)


def _normal_scores(
    fit: MixtureFit, sample: Sample, rng: np.random.Generator
) -> np.ndarray:
    """Return Dunn and Smyth's (1996) randomised quantile residuals."""
    response, parameters = fit.response_of(sample), fit.parameters(sample)
    gap = 0.5 / response.trials if fit.family.discrete else 1e-9 * np.std(response.y)
    below = fit.family.cdf(replace(response, y=response.y - gap), *parameters)[0]
    above = fit.family.cdf(response, *parameters)[0]
    drawn = below + rng.random(len(sample)) * (above - below)
    return ndtri(np.clip(drawn, 1e-15, 1 - 1e-15))


class _Rivals:
    """Fits the model's family, and those with longer tails, to one sample."""

    def __init__(
        self, method: MixtureMethod, sample: Sample, rng: np.random.Generator
    ) -> None:
        self.method, self.sample, self.rng = method, sample, rng

    def explanation(
        self, verdict: str, fit: MixtureFit, rows: Sample, penalty: float = 0.0
    ) -> Explanation:
        """Score a fit to `rows`; its features point to any other family."""
        loglik = fit.log_density(rows, fit.membership_model(rows))
        penalty += fit.score + 2 * fit.criteria.llf
        pointer = ("overdispersion", f"family={fit.family.name!r}")
        features = pointer * (fit.family != self.method.family)
        return Explanation(verdict, len(fit.clusters), loglik, penalty, features)

    def one_regression(self, rows: Sample) -> MixtureFit:
        """Return the best family's fit with one component."""
        single, own = replace(self.method, n_clusters=1, shared=()), self.method.family
        fits = [
            fit_mixture(replace(single, family=family), rows, self.rng)
            for family in (own, *own.rivals)
        ]
        return min(fits, key=lambda fit: fit.score)

    def one_law(self, verdict: str, x: np.ndarray, penalty: float) -> Explanation:
        """Explain the rows by one regression, with errors of any kind."""
        rows = replace(self.sample, x=x)
        fit, features = self.one_regression(rows), []
        scores = _normal_scores(fit, rows, self.rng)
        if rows.time is not None:
            lagged = replace(rows, x=np.c_[x, past_errors(scores, rows.time)])
            if (persistent := self.one_regression(lagged)).score < fit.score:
                fit, rows, features = persistent, lagged, ["persistence"]
                scores = _normal_scores(fit, rows, self.rng)
        on_mean = np.c_[fit.predictions(rows.x)[:, 0], rows.x]
        candidates = scale_terms(standardised(on_mean))
        if fit.family.scale_name:  # a censored row tells little until the fit is right
            law = with_flexible_errors(normal_law(scores), candidates)
            if n_terms := law.scale_terms.shape[1]:
                rows = replace(rows, weights=rows.w / law.spread**2)
                fit, penalty = (
                    self.one_regression(rows),
                    penalty + n_terms * np.log(len(x)),
                )
                scores = _normal_scores(fit, rows, self.rng)
                features.append("unequal variance")
        found = self.explanation(verdict, fit, rows, penalty)
        wider = with_any_law(found, scores, candidates)
        misfit = ["another law"] * (wider is not found)
        return replace(wider, features=(*found.features, *features) or tuple(misfit))

    def several_laws(self, fit: MixtureFit) -> list[Explanation]:
        """Explain the rows by the mixture's clusters, with longer tails in each."""
        method = self.method.with_clusters(len(fit.clusters))
        rivals = [replace(method, family=family) for family in method.family.rivals]
        fits = [fit_mixture(m, self.sample, self.rng, start=fit.labels) for m in rivals]
        return [self.explanation("latent", each, self.sample) for each in fits]


def explain_family(
    method: MixtureMethod, sample: Sample, rng: np.random.Generator
) -> list[Explanation]:
    """Return the line, the curve and the mixtures, on the scale of the link."""
    rivals = _Rivals(method, sample, rng)
    single = rivals.one_regression(sample)
    working = _working_response(single, sample)
    if sample.groups is not None:  # penalised quasi-likelihood
        pointer = rivals.explanation("single", single, sample).features
        found = []
        for each in explain_groups(working, method.shared, rng):
            named = [f for f in each.features if f in ("persistence", "group effects")]
            features = named or pointer * (each.n_clusters == 1)
            found.append(replace(each, features=tuple(features)))
        return found

    mixtures = mixture_ladder(method, sample, rng)[1:]
    found = [rivals.explanation("latent", fit, sample) for fit in mixtures]
    found.append(rivals.one_law("single", sample.x, 0.0))
    terms, choosing = smooth_terms(sample.x, working.y[:, 0], working.w)
    if terms.size:
        columns = np.c_[sample.x, terms]
        found.append(rivals.one_law("piecewise", columns, choosing * terms.shape[1]))
    if (best := best_of(found)).verdict != "latent":
        return found

    fit = mixtures[best.n_clusters - 2]
    region = likeliest_region(sample.x, fit.labels, sample.w)
    pieces = fit.predictions(sample.x)[np.arange(len(region)), region]
    penalty = fit.n_params * np.log(len(sample))
    found.append(rivals.one_law("piecewise", np.c_[sample.x, pieces], penalty))
    if best.n_clusters > 2:
        for fit in mixtures[: best.n_clusters - 1]:
            found += rivals.several_laws(fit)
    return found
