"""The clusters side by side, for a paper."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..engine.method import TooFewRowsError
from ..report.side_by_side import PaperTable, Row, Section, SectionedTable
from ..report.tables import Report, counted, fixed, significant
from . import variables
from .accuracy import response_position
from .fitted import Fitted
from .frames import membership_tests, rmse_by_response
from .summaries import largest_terms, shared_columns
from .verdict import finding

STAR_LEVELS = (0.1, 0.05, 0.01)
_MAX_TERMS, _MAX_DECIMALS = 40, 7


def _decimals(estimates: np.ndarray, errors: np.ndarray) -> int:
    """Return three decimals, or as many as give the smallest error two digits."""
    largest = np.nanmax(np.abs(estimates), initial=0.0)
    known = errors[errors > 1e-9 * largest]  # not those of an exact fit
    return max(3, 1 - int(np.floor(np.log10(known.min(initial=1.0)))))


def _estimate_rows(
    name: str, tests: np.ndarray, digits: int | None, stars: Sequence[float]
) -> tuple[list[Any], list[Any]]:
    """Return a row of starred estimates and a row of errors, from `_tests`."""
    estimates, errors, _ = tests.T
    decimals = _decimals(estimates, errors) if digits is None else digits
    form = f".{decimals}f" if digits is not None or decimals <= _MAX_DECIMALS else ".2e"
    above, below = [name], [""]
    for estimate, error, pvalue in tests:
        marks = "*" * sum(pvalue < level for level in stars)
        above.append("n/a" if np.isnan(estimate) else f"{estimate:z{form}}{marks}")
        below.append("" if np.isnan(error) else f"({error:{form}})")
    return above, below


def _tests(part: Any) -> np.ndarray:
    """Return a cluster's estimates, errors and p-values, (terms, 3)."""
    estimates = np.where(part.estimable, part.params, np.nan)
    return np.column_stack([estimates, part.bse, part.pvalues])


def _figure(value: Any) -> str:
    if isinstance(value, Integral):
        return f"{value:,}"
    if np.isnan(value):
        return ""
    return fixed(value) if value == 0 or abs(value) >= 0.01 else significant(value, 2)


def _pvalue(value: float) -> str:
    return "<0.001" if value < 0.001 else "" if np.isnan(value) else fixed(value)


class Tables(Fitted):
    """The clusters side by side, for a paper."""

    @cached_property
    def _pooled(self: Any) -> Any:
        """The same model with one cluster."""
        analysis = self._analysis
        if self.n_clusters == 1:
            return self
        method = analysis.method.with_clusters(1)
        fit = method.fit_partition(analysis.sample, np.zeros_like(analysis.fit.labels))
        single = replace(analysis, method=method, fit=fit, choice=None)
        return type(self)(self.model, self._layout, single)

    def table(
        self: Any,
        terms: Any = None,
        *,
        response: Any = None,
        digits: int | None = None,
        stars: Sequence[float] | bool = True,
        title: str | None = None,
    ) -> Report:
        """Put the pooled regression and the clusters side by side, as journals do.

        Standard errors stand in parentheses under the coefficients, and the last
        column tests that a coefficient is equal in all clusters. Shared terms are
        printed once. Below come the clusters' sizes, the cross-validated fit, and a
        mixture's membership logit.

        Parameters
        ----------
        terms : str or list of str, optional
            The terms or coefficients to print, in order. By default all, or of more
            than 40 those with the largest t statistics.
        response : str, optional
            One of several responses; by default the first.
        digits : int, optional
            Decimals. By default three, or more where a standard error needs them.
        stars : bool or sequence of float
            The p-values below which each star is given; True is 0.1, 0.05 and 0.01.
        title : str, optional
            The caption.

        Returns
        -------
        Summary
            With ``as_text``, ``as_latex`` (for booktabs), ``as_html`` and ``as_csv``.

        Examples
        --------
        >>> import statsmodels_cw as cw
        >>> data = cw.datasets.simulate()
        >>> res = cw.clusterwise_ols("y ~ x1", data, n_clusters=2).fit()
        >>> latex = res.table(title="Two regimes").as_latex()
        """
        if digits is not None and not (isinstance(digits, Integral) and digits >= 0):
            raise ValueError(f"digits={digits!r} must be a whole number, 0 or more.")
        levels = (
            STAR_LEVELS * stars if isinstance(stars, bool) else tuple(np.ravel(stars))
        )
        if not all(0 < level < 1 for level in levels):
            raise ValueError(f"stars={stars!r} must be p-values, as (0.05, 0.01).")
        j = response_position(self._layout.data.response_names, response)
        build = _TableBuilder(self, j, digits, sorted(levels, reverse=True))
        shown = build.chosen_terms(terms)
        name = self._layout.data.response_names[j]
        table = SectionedTable(
            build.header(),
            [
                *build.coefficients(shown),
                build.membership(),
                build.sizes(),
                build.fit(),
            ],
            f"{self.model.title}: {name}" if title is None else title,
        )
        return PaperTable(table, build.notes(len(shown)))


class _TableBuilder:
    """The sections of one response's table."""

    def __init__(
        self, results: Any, response: int, digits: int | None, stars: Sequence[float]
    ) -> None:
        self.results, self.response = results, response
        self.digits, self.stars = digits, stars
        self.layout, self.analysis = results._layout, results._analysis
        self.count = results.n_clusters
        self.fits = [results._pooled, results] if self.count > 1 else [results]
        step = self.layout.n_responses
        parts = [part for fit in self.fits for part in fit._parts[response::step]]
        self.tests = np.stack([_tests(part) for part in parts], axis=1)

    def _row(self, cells: Sequence[Any], equal: str = "") -> Row:
        """Complete a row; one that ends at the first cluster spans all clusters."""
        if self.count == 1:
            return cells
        return [*cells, *[None] * (self.count + 2 - len(cells)), equal]

    def header(self) -> list[str]:
        if self.count == 1:
            return ["", "Pooled"]
        names = self.analysis.fit.names or [f"Cluster {k}" for k in range(self.count)]
        return ["", "Pooled", *names, "p (equal)"]

    def chosen_terms(self, terms: Any) -> np.ndarray:
        data = self.layout.data
        places = np.arange(len(data.column_names))
        if terms is None:
            pvalues = np.fmin.reduce(self.tests[:, :, 2], axis=1)
            return places[
                largest_terms(self.layout, stats.norm.isf(pvalues / 2), _MAX_TERMS)
            ]
        known = dict(zip(data.column_names, places[:, None], strict=True))
        known |= {term: places[columns] for term, columns in data.terms.items()}
        return pd.unique(
            np.hstack(list(variables.pick(known, terms, "terms").values()))
        )

    def coefficients(self, shown: np.ndarray) -> list[Section]:
        names = self.layout.data.column_names
        shared, equal = shared_columns(self.layout, self.analysis), np.zeros(len(names))
        if self.count > 1:
            pvalues = self.results.cluster_differences()["pvalue"]
            pvalues = pvalues.reindex(self.layout.term_index()).to_numpy()
            equal = pvalues.reshape(-1, len(names))[self.response]
        own, common = Section("", []), Section("Shared by all clusters", [])
        for i in shown:
            tests = self.tests[i, :2] if shared[i] else self.tests[i]
            above, below = _estimate_rows(names[i], tests, self.digits, self.stars)
            rows = (
                self._row(above, _pvalue(equal.item(i)) * (not shared[i])),
                self._row(below),
            )
            (common if shared[i] else own).rows.extend(rows)
        return [own, common]

    def membership(self) -> Section:
        names = self.layout.data.concomitant_names
        if names is None or self.count == 1:
            return Section("", [])
        section = Section(f"Membership logit (base: {self.header()[2]})", [])
        for name, tests in zip(names, membership_tests(self.results), strict=True):
            for label, *cells in _estimate_rows(name, tests, self.digits, self.stars):
                section.rows.append(self._row([label, "", "", *cells]))
        return section

    def sizes(self) -> Section:
        *pooled, own = (fit._cluster_figures(self.response) for fit in self.fits)
        rows = []
        for name, values in own.items():
            first = [
                value for figures in pooled for value in figures.get(name, [np.nan])
            ]
            rows.append(self._row([name, *map(_figure, [*first, *values])]))
        if "Observations" not in own:  # a mixture's rows belong to every component
            totals = {"Observations": self.results.nobs}
            if (groups := self.layout.data.group_names) is not None:
                totals["Groups"] = len(groups)
            for name, total in totals.items():
                rows.append(self._row([name, *[_figure(total)] * len(self.fits)]))
        return Section("", rows)

    def fit(self) -> Section:
        figures: dict[str, list[float]] = {}
        if hasattr(self.results, "icl"):
            figures["Log-likelihood"] = [fit.llf for fit in self.fits]
            figures["BIC"] = [fit.bic for fit in self.fits]
        validation, j = self.analysis.validation, self.response
        with suppress(TooFewRowsError):
            both = [validation.single, validation.held_out()][: len(self.fits)]
            figures["Cross-validated R²"] = [held.rsquared[j] for held in both]
            figures["Cross-validated RMSE"] = [
                rmse_by_response(held)[j] for held in both
            ]
            if not np.isnan(both[0].log_score):
                figures["Cross-validated log score"] = [h.log_score for h in both]
        return Section(
            "", [self._row([k, *map(_figure, v)]) for k, v in figures.items()]
        )

    def notes(self, n_shown: int) -> list[str]:
        first, own = (
            self.fits[0]._analysis.covariance.note,
            self.analysis.covariance.note,
        )
        notes = ["Standard errors in parentheses."]
        if self.stars:
            marks = (f"{'*' * i} p < {p:g}" for i, p in enumerate(self.stars, 1))
            notes.append(", ".join(marks) + ".")
        notes += (
            [own] if own.startswith(first) else [f"Pooled: {first}", f"Clusters: {own}"]
        )
        if self.count > 1:
            notes.append(
                "p (equal): Wald test that all clusters have the same coefficient."
            )
            if self.analysis.searched and self.results.verdict == "single":
                notes.append("It is never below the homogeneity test's p-value.")
        if np.isnan(self.tests[:, :, 0]).any():
            notes.append("n/a: not identified from that cluster's rows.")
        if hidden := len(self.tests) - n_shown:
            notes.append(f"Not shown: {counted(hidden, 'coefficient')}.")
        if self.analysis.validation.made:
            notes.append(
                "Cross-validation predicts held-out rows without their response."
            )
        notes += self.results._extra_notes()
        if self.analysis.searched:
            evidence = self.analysis.evidence
            # A paper's reader needs the finding, without the advice to its author.
            notes.append(finding(replace(evidence, features=())))
            if evidence.verdict == "latent" and evidence.n_clusters != self.count:
                notes.append(f"This fit has {self.count}.")
        return notes
