"""A fit and an assignment rule together: all that predicting needs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..engine.fit import Fit
from ..engine.sample import Sample
from ..engine.scaling import reciprocal
from ..runtime.memory import chunks
from .neighbours import Neighbours
from .rules import Rule, fit_rule

_METHODS = ("weighted", "direct")
_LOGIT = "concomitant"  # the rule that is a mixture's own model of membership


def check_method(method: str) -> None:
    """Refuse an unknown way to combine the clusters' predictions."""
    if method not in _METHODS:
        raise ValueError(f"method={method!r} is unknown. Use 'weighted' or 'direct'.")


class Forecast(NamedTuple):
    """Predictions (m, q), and the parts of their errors' expected size."""

    mean: np.ndarray
    between: np.ndarray  # from not knowing the cluster
    within: np.ndarray  # around the cluster's plane, for a row of weight one

    @staticmethod
    def join(forecasts: Iterable["Forecast"]) -> "Forecast":
        """Return the forecasts of several sets of rows as one."""
        return Forecast(*map(np.concatenate, zip(*forecasts, strict=True)))

    def spread(self, weights: np.ndarray) -> np.ndarray:
        """Return the errors' expected size, up to a factor, for rows so weighted."""
        return np.sqrt(self.between + self.within / weights[:, None])


@dataclass(frozen=True)
class Predictor:
    """Predicts rows from their predictors, and their group if it has been seen."""

    fit: Fit  # without its labels
    rule: Rule
    shares_of_group: np.ndarray | None  # (codes, K) memberships; zeros if unseen

    def probabilities(self, rows: Sample) -> np.ndarray:
        """Return each row's probability of each cluster; `rows.y` is never read."""
        count = len(self.fit.clusters)
        found = np.empty((len(rows.x), count))
        for run in chunks(len(rows.x), rows.x.shape[1] + count, 2**20):
            if run.stop:  # classifiers refuse no rows
                found[run] = self.rule(rows.x[run])
        if self.rule.name == _LOGIT:
            found = self.fit.membership_model(rows)
        if self.shares_of_group is not None and rows.groups is not None:
            # The table's last row, of zeros, serves every code outside it.
            last = len(self.shares_of_group) - 1
            known = self.shares_of_group[np.minimum(rows.groups, last)]
            found = np.where(known.any(axis=1, keepdims=True), known, found)
        return found

    def predict(self, rows: Sample, method: str) -> np.ndarray:
        """Return the predictions, (m, q)."""
        return combine(self.probabilities(rows), self.fit.means(rows), method)

    @property
    def keeps_rows(self) -> bool:
        """Whether the rule holds the predictors of training rows."""
        classify = self.rule.classify
        return isinstance(classify, Neighbours) and not classify.aggregated

    def without_rows(self) -> Self:
        """Return the predictor with means of several rows in place of single ones."""
        if not self.keeps_rows:
            return self
        assert isinstance(self.rule.classify, Neighbours)
        rule = replace(self.rule, classify=self.rule.classify.aggregate())
        return replace(self, rule=rule)

    def log_density(self, rows: Sample) -> np.ndarray:
        """Return the log predictive density of each row's response."""
        return self.fit.log_density(rows, self.probabilities(rows))

    def forecast(
        self, rows: Sample, method: str, probabilities: np.ndarray | None = None
    ) -> Forecast:
        """Return the predictions, with how uncertain each looks."""
        found = self.probabilities(rows) if probabilities is None else probabilities
        values = self.fit.means(rows)
        mean = combine(found, values, method)
        between = self.fit.between(found, values, mean)
        clusters, scaling = self.fit.clusters, self.fit.scaling
        variances = np.sum(found[..., None] * self.fit.variances(rows), axis=1)
        variances += scaling.mean_weight * (1e-12 * scaling.y_sd) ** 2
        # Far from the data the planes themselves are less sure.
        standardised = (rows.x - scaling.x_mean) * reciprocal(scaling.x_sd)
        remoteness = np.sum(standardised**2, axis=1) / max(rows.x.shape[1], 1)
        df_resid = sum(max(cluster.df_resid, 1) for cluster in clusters)
        per_row = sum(cluster.df_model for cluster in clusters) / df_resid
        within = variances * (1 + per_row * remoteness[:, None])
        return Forecast(mean, between, within)


def combine(probabilities: np.ndarray, values: np.ndarray, method: str) -> np.ndarray:
    """Return the likeliest cluster's value, or the probability-weighted mean."""
    if method == "direct":
        return values[np.arange(len(values)), probabilities.argmax(axis=1)]
    return np.einsum("mk,mkq->mq", probabilities, values)


def make_predictor(
    sample: Sample, fit: Fit, rule: Any, rng: np.random.Generator
) -> Predictor:
    """Learn to assign new rows to the fit's clusters."""
    count, shares_of_group = len(fit.clusters), None
    if sample.groups is not None:
        rows = np.flatnonzero(sample.w)
        shares_of_group = np.zeros((sample.groups.max() + 2, count))
        shares_of_group[sample.groups[rows]] = fit.memberships[rows]
    if rule == "auto" and fit.has_membership_model and count > 1:
        fitted_rule = Rule(_LOGIT, None, None, np.full(count, 1 / count))
    else:
        fitted_rule = fit_rule(rule, sample, fit, rng)
    if fit.priors is not None:  # where clusters overlap, labels misjudge their shares
        fitted_rule = replace(fitted_rule, priors=fit.priors)
    return Predictor(fit.without_rows(), fitted_rule, shares_of_group)
