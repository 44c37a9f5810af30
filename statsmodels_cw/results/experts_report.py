"""What the summary and the table of a mixture of experts say."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.capacity import TooFewRowsError
from ..engine.scaling import mean_and_sd, reciprocal
from ..evidence.folds import OutOfFold
from ..report.side_by_side import PaperTable, Section, SectionedTable
from ..report.tables import Report, Table, fixed, number, significant
from . import notes, variables
from .layout import Layout
from .verdict import finding

_MAX_TERMS = 20
_EQUATIONS_ACROSS = 5
_MOST_CONDITIONS = 3
_LEAST_GAP = 0.3  # standard deviations from the overall mean, for a further condition
_HOW_TO_PREDICT = (
    "A prediction is the mean of all the equations, with weights proportional to the "
    "exponentials of their log-odds. An equation describes the response by itself "
    "only where its weight is near 1."
)
_NO_ERRORS = (
    "The coefficients are shrunk, and other sets of equations predict almost alike, so "
    "there are no standard errors. For inference, leave out alpha."
)


def _rows(names: Any, values: np.ndarray, shown: Any) -> list[Any]:
    return [[names[j], *(significant(v, 4) for v in values[j])] for j in shown]


def _largest(coefficients: np.ndarray, columns: np.ndarray, most: int) -> np.ndarray:
    """Return the places of the constant and of the terms with the largest effects."""
    sd = columns.std(axis=0)
    effects = np.where(sd > 0, np.abs(coefficients).max(axis=1) * sd, np.inf)
    return np.sort(np.argsort(-effects, kind="stable")[:most])


def _typical(values: np.ndarray, inside: np.ndarray) -> str:
    """Describe a variable's values in some rows."""
    if np.isin(values, (0, 1)).all():
        return f"{values[inside].mean():.0%} (all rows: {values.mean():.0%})"
    bounds = np.quantile(values[inside], [0.1, 0.9], method="nearest")
    texts = (significant(bound, 3 * (bound % 1 > 0)) for bound in bounds)
    return " to ".join(dict.fromkeys(texts))


@dataclass
class ExpertsReport:
    """The parts of the summary and of the table."""

    results: Any
    layout: Layout
    analysis: Any

    @cached_property
    def _held_out(self) -> list[OutOfFold]:
        """One regression's cross-validation, then the fit's; none with too few rows."""
        validation = self.analysis.validation
        with suppress(TooFewRowsError):
            return [validation.single, validation.held_out()]
        return []

    @property
    def _n_tried(self) -> int:
        choice = self.analysis.choice
        return 0 if choice is None else len(choice.trials)

    def _headline(self) -> str:
        evidence, count = self.analysis.evidence, self.results.n_clusters
        sentences = [finding(evidence)]
        if evidence.verdict == "latent":
            sentences.append("This fit only predicts; to find them, leave out alpha.")
        if count == 1 and self._n_tried > 1:
            sentences.append(
                "Several equations did not predict held-out rows clearly better than "
                "one ridge regression."
            )
        elif count > 1 and self._held_out:
            single, own = (significant(held.rmse, 3) for held in self._held_out)
            sentences.append(
                f"The cross-validated RMSE is {own} with these {count} equations, and "
                f"{single} with one regression."
            )
        return " ".join(sentences)

    def _facts(self) -> Table:
        results = self.results
        left = [
            ("Dep. Variable", self.layout.data.response_names[0]),
            ("Model", type(results.model).__name__),
            ("No. Observations", str(results.nobs)),
            ("No. Equations", str(results.n_clusters)),
        ]
        right = []
        if self._held_out:
            single, own = self._held_out
            right.append(("R-squared (cross-validated)", fixed(own.rsquared[0])))
            right.append(("RMSE (cross-validated)", number(own.rmse)))
            if results.n_clusters > 1:
                right.append(("  with one regression", number(single.rmse)))
        right.append(("R-squared (in-sample)", fixed(results.rsquared)))
        if results.n_clusters > 1:
            left.append(("Penalty (alpha)", f"{results.alpha:.4g}"))
        return Table.of_facts(left, right, "Mixture of Experts Results")

    def _regions(self) -> Table:
        """Name, for each equation, the variables that set its rows apart."""
        sample, names = self.analysis.sample, self.layout.data.concomitant_names or []
        kept = sample.w > 0
        z, shares = sample.concomitant[kept], self.analysis.fit.shares[kept]
        mean, sd = mean_and_sd(z, np.ones(len(z)))
        rows = []
        for k in range(self.results.n_clusters):
            inside = self.analysis.fit.labels[kept] == k
            if not inside.any():
                rows.append([str(k), "0", "", "never the largest weight", ""])
                continue
            gaps = np.abs(z[inside].mean(axis=0) - mean) * reciprocal(sd)
            first, *others = np.argsort(-gaps)[:_MOST_CONDITIONS]
            lead = [str(k), f"{inside.sum():,}", fixed(shares[inside, k].mean(), 2)]
            for j in [first, *(j for j in others if gaps[j] > _LEAST_GAP)]:
                rows.append([*lead, names[j], _typical(z[:, j], inside)])
                lead = [""] * len(lead)
        header = ["equation", "rows", "weight", "variable", "typical values"]
        return Table(rows, header, "Where each equation applies", left=(0, 3))

    def summary(self, most: int | None) -> Report:
        """Return the summary."""
        results, data, most = self.results, self.layout.data, most or _MAX_TERMS
        count, tables, found = results.n_clusters, [self._facts()], []
        parts: list[Any] = [("Equations", data.column_names, results.params, data.x, 0)]
        if count > 1:
            tables.append(self._regions())
            title, logits = "Log-odds against equation 0", results.concomitant_params
            parts.append((title, data.concomitant_names, logits, data.concomitant, 1))
            found += [
                _HOW_TO_PREDICT,
                "An equation's rows are those where it has the largest weight, and "
                "weight is its mean there. Typical values run from their 10th to their "
                "90th percentile, for the variables that set them apart most.",
            ]
        for title, names, coefficients, columns, first in parts:
            values = np.asarray(coefficients)
            shown = _largest(values, columns, most)
            n_blocks = -(-(count - first) // _EQUATIONS_ACROSS)
            for block in np.array_split(np.arange(first, count), n_blocks):
                header = ["", *(f"equation {k}" for k in block)]
                tables.append(
                    Table(_rows(names, values[:, block], shown), header, title)
                )
        if (longest := max(len(part[1]) for part in parts)) > most:
            found.append(
                f"The tables show the {most} terms of the largest standardised effect. "
                f"All are in params, and in summary(max_terms={longest})."
            )
        found += [*self._choice_notes(), _NO_ERRORS]
        found += notes.on_data(self.layout, self.analysis)
        return Report(tables, found, self._headline())

    def _choice_notes(self) -> list[str]:
        found, n_rows = [], len(self.analysis.validation.rows)
        if self._n_tried > 1:
            found.append(
                f"This model was chosen among {self._n_tried} on held-out rows: see "
                "selection. The cross-validated figures take that choice as given; "
                "cross_validate(model) repeats it in each fold."
            )
        if n_rows < self.results.nobs:
            found.append(f"Cross-validation used a random sample of {n_rows:,} rows.")
        return found

    def table(self, terms: Any, title: str | None) -> Report:
        """Return the table for a paper."""
        results, data = self.results, self.layout.data
        count, names = results.n_clusters, data.column_names
        places = {name: np.array([j]) for j, name in enumerate(names)}
        known = places | {t: np.arange(len(names))[at] for t, at in data.terms.items()}
        picked = places if terms is None else variables.pick(known, terms, "terms")
        shown = dict.fromkeys(np.hstack(list(picked.values())))
        header, fits = ["", "Pooled"], [results._pooled]
        logit = Section("Log-odds (base: Equation 0)", [])
        if count > 1:
            header += [f"Equation {k}" for k in range(count)]
            fits.append(results)
            logits = np.asarray(results.concomitant_params)[:, 1:]
            rows = _rows(data.concomitant_names, logits, range(len(logits)))
            logit.rows.extend([name, "", "", *cells] for name, *cells in rows)
        figures: list[Any] = [
            ["Mean weight", *(fixed(v) for fit in fits for v in fit.proportions)],
            ["Observations", *(f"{v:,}" for fit in fits for v in fit.sizes)],
        ]
        if self._held_out:
            errors = [number(held.rmse) for held in self._held_out[: len(fits)]]
            figures.append(["Cross-validated RMSE", *errors, *[None] * (count - 1)])
        values = np.hstack([fit.params for fit in fits])
        sections = [
            Section("", _rows(names, values, shown)),
            logit,
            Section("", figures),
        ]
        title = title or f"Mixture of Experts: {data.response_names[0]}"
        table = SectionedTable(header, sections, title)
        return PaperTable(table, [_HOW_TO_PREDICT] * (count > 1) + [_NO_ERRORS])
