"""The summary of a fit, and of one cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.method import TooFewRowsError
from ..report.tables import Report, Table, counted, fixed, number
from . import notes
from .analysis import Analysis
from .fitted import Fitted
from .layout import Layout
from .verdict import choice_notes, verdict_sentence

_COEFFICIENT_LINES = 60  # shared among the clusters

Facts = list[tuple[str, str]]


class Summaries(Fitted):
    """The summary of a fit. A kind of model overrides the methods that describe it."""

    def _model_facts(self) -> Facts:
        """Return what the top left adds about the model and its data."""
        names = self._layout.data.group_names
        return [] if names is None else [("No. Groups", str(len(names)))]

    def _fit_facts(self: Any) -> Facts:
        """Return the in-sample measures of fit, for the top right."""
        method, name = self._analysis.method, "Sum of sq. residuals"
        if method.cohesion or method.typological or self._layout.n_responses > 1:
            name = "Criterion"
        rsquared = fixed(np.mean(self.rsquared))
        return [("R-squared (in-sample)", rsquared), (name, number(self.criterion))]

    def _heading(self, part: Any) -> list[str]:
        """Return what describes one of `clusters`, above its coefficients."""
        return _heading(self._analysis, part)

    def _cluster_figures(self: Any, response: int) -> dict[str, Sequence[Any]]:
        """Return the rows of `table` under the coefficients: a value by cluster."""
        sizes, fits = np.asarray(self.sizes), self._analysis.fit.clusters
        figures: dict[str, Any] = {"Share": sizes / sizes.sum(), "Observations": sizes}
        if self._analysis.sample.groups is not None:
            figures["Groups"] = [len(members) for members in self.members()]
        if self.n_components is not None:
            figures["Components"] = np.asarray(self.n_components)
        variances = [fit.variance[response] for fit in fits]
        figures["Residual std. error"] = np.sqrt(variances)
        return figures

    def _extra_tables(self: Any) -> list[Table]:
        """Return the tables that follow the coefficients."""
        if self.model.blocks is None:
            return []
        table = self.block_importance
        rows = [[str(name), *map(fixed, row)] for name, row in table.iterrows()]
        return [Table(rows, ["cluster", *map(str, table.columns)], "Block importance")]

    def _extra_notes(self) -> list[str]:
        """Return notes on this kind of model, for the summary and for `table`."""
        return []

    def summary(self: Any, alpha: float = 0.05, max_terms: int | None = None) -> Report:
        """Summarise the fit: the verdict, measures of fit, and each regression.

        Parameters
        ----------
        alpha : float
            The intervals cover with probability ``1 - alpha``.
        max_terms : int, optional
            The most coefficients to print for a cluster; by default as many as
            read well.

        Returns
        -------
        Summary
            With ``as_text``, ``as_html``, ``as_latex`` and ``as_csv``.

        See Also
        --------
        table : The clusters side by side, for a paper.
        """
        layout, analysis, parts = self._layout, self._analysis, self._parts
        left = [
            ("Dep. Variable", notes.listed(layout.data.response_names, 2)),
            ("Model", type(self.model).__name__),
            ("No. Observations", str(self.nobs)),
            ("No. Clusters", str(self.n_clusters)),
            *self._model_facts(),
        ]
        if self.n_clusters > 1:
            left.append(("Assignment", self.assign))
        left.append(("Covariance Type", analysis.covariance.cov_type))
        validated, validation_notes = _validation(layout, analysis)
        right = [*validated, *self._fit_facts()]
        headline = ""
        if analysis.searched or self.n_clusters == 1:
            headline = verdict_sentence(layout, analysis)
            right.append(("Homogeneity test p-value", fixed(analysis.evidence.pvalue)))
        else:
            left.append(("Partition", "given"))
        top = Table.of_facts(left, right, f"{self.model.title} Results")
        titles = [_title(layout, analysis, p, self._heading(p)) for p in parts]
        tables, term_notes = coefficient_tables(
            layout, analysis, parts, titles, alpha, max_terms
        )
        return Report(
            [top, *tables, *self._extra_tables()],
            [
                *choice_notes(analysis),
                *notes.on_choices(analysis),
                *validation_notes,
                analysis.covariance.note,
                *self._extra_notes(),
                *notes.on_data(layout, analysis),
                *notes.on_small_cluster(analysis),
                *term_notes,
            ],
            headline,
        )


def _tuning(analysis: Analysis, k: int) -> list[str]:
    name = analysis.method.local.tuning_name
    if name is None:
        return []
    value = analysis.fit.clusters[k].tuning_value
    return [f"alpha {value:.4g}" if name == "alpha" else counted(value, "component")]


def _heading(analysis: Analysis, part: Any) -> list[str]:
    tuning, rsquared = _tuning(analysis, part.cluster), fixed(part.rsquared)
    return [counted(part.nobs, "row"), *tuning, f"R-squared {rsquared}"]


def _title(layout: Layout, analysis: Analysis, part: Any, facts: list[str]) -> str:
    response = f", {part.model.endog_names}" * (layout.n_responses > 1)
    names = analysis.fit.names
    given = f" (label {names[part.cluster]})" if names else ""
    return f"Cluster {part.cluster}{given}{response}: {', '.join(facts)}"


def shared_columns(layout: Layout, analysis: Analysis) -> np.ndarray:
    """Mark the design's columns that have one coefficient for all clusters."""
    marks = np.zeros(1 + len(layout.predictor_names), bool)
    marks[list(analysis.method.shared)] = analysis.method.n_clusters > 1
    return layout.in_design_order(marks, False)


def largest_terms(layout: Layout, statistics: np.ndarray, most: int) -> np.ndarray:
    """Mark the intercept and the terms with the largest statistics, `most` in all."""
    rank = np.nan_to_num(np.abs(statistics), nan=-1.0, posinf=1e300)
    if layout.data.constant is not None:
        rank[layout.data.constant] = np.inf
    return np.argsort(np.argsort(-rank, kind="stable")) < most


def _coefficient_table(
    layout: Layout, part: Any, columns: np.ndarray, title: str, alpha: float, most: int
) -> Table:
    """Return the tests of the marked `columns`, the `most` significant of them."""
    tests = part.params, part.bse, part.tvalues, part.pvalues
    values = np.column_stack([*tests, part.conf_int(alpha)])
    shown = columns & largest_terms(layout, np.where(columns, values[:, 2], 0), most)
    formats = (number, number, fixed, fixed, number, number)
    rows = [
        [name, *(show(value) for show, value in zip(formats, row, strict=True))]
        for name, row, kept in zip(layout.data.column_names, values, shown, strict=True)
        if kept
    ]
    law = "t" if part.use_t else "z"
    bounds = f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"
    return Table(rows, ["", "coef", "std err", law, f"P>|{law}|", *bounds], title)


def coefficient_tables(
    layout: Layout,
    analysis: Analysis,
    parts: Sequence[Any],
    titles: Sequence[str],
    alpha: float,
    most: int | None,
) -> tuple[list[Table], list[str]]:
    """Return a table for each `ClusterResults` in `parts`, and notes on them."""
    most = most or max(4, min(40, _COEFFICIENT_LINES // len(parts)))
    # One cluster's own summary lists the shared terms with the others.
    shared = shared_columns(layout, analysis) & (len(parts) > layout.n_responses)
    tables = [
        _coefficient_table(layout, part, ~shared, title, alpha, most)
        for part, title in zip(parts, titles, strict=True)
    ]
    for part in parts[: layout.n_responses] if shared.any() else ():
        response = f", {part.model.endog_names}" * (layout.n_responses > 1)
        title = f"Shared by all clusters{response}"
        tables.append(_coefficient_table(layout, part, shared, title, alpha, most))
    found, count = notes.on_estimability(layout, analysis, parts), len(shared)
    if count > most:
        found.append(
            f"Each table shows at most {most} of the {count:,} terms, those with the "
            f"largest |t|. All are in params, and in summary(max_terms={count})."
        )
    return tables, found


def _validation(layout: Layout, analysis: Analysis) -> tuple[Facts, list[str]]:
    """Return the cross-validated figures, and notes on them."""
    try:
        held_out, single = analysis.validation.held_out(), analysis.validation.single
    except TooFewRowsError:
        note = "The rows or groups are too few to cross-validate."
        return [("R-squared (cross-validated)", "n/a")], [note]
    facts = [("R-squared (cross-validated)", fixed(held_out.rsquared.mean()))]
    if held_out is not single:
        facts.append(("  with one regression", fixed(single.rsquared.mean())))
    facts.append(("RMSE (cross-validated)", number(held_out.rmse)))
    if not np.isnan(held_out.log_score):
        facts.append(("Log score (cross-validated)", number(held_out.log_score)))
        if held_out is not single:
            facts.append(("  with one regression", number(single.log_score)))
    return facts, notes.on_validation(layout, analysis)


def cluster_summary(
    layout: Layout,
    analysis: Analysis,
    parts: Sequence[Any],
    alpha: float,
    most: int | None,
) -> Report:
    """Return the summary of one cluster, from its `ClusterResults` by response."""
    first, several = parts[0], len(parts) > 1
    model = [analysis.method.local.name, *_tuning(analysis, first.cluster)]
    left = [
        ("Dep. Variable", notes.listed([part.model.endog_names for part in parts], 2)),
        ("Model", ", ".join(model)),
        ("No. Observations", f"{first.nobs:.0f}"),
        ("Df Residuals", f"{first.df_resid:.6g}"),
        ("Df Model", f"{first.df_model:.4g}"),
    ]
    right = [] if several else cluster_facts(first)
    right.append(("Covariance Type", first.cov_type))
    titles = [_title(layout, analysis, p, _heading(analysis, p)) for p in parts]
    tables, term_notes = coefficient_tables(
        layout, analysis, parts, titles if several else [""], alpha, most
    )
    found = [analysis.covariance.note]
    if analysis.searched:
        found.append(
            "The rows were assigned to this cluster because they fit it, so R-squared "
            "is too high and the residual standard error too low."
        )
    top = Table.of_facts(left, right, f"Cluster {first.cluster} Regression Results")
    return Report([top, *tables], found + notes.on_data(layout, analysis) + term_notes)


def cluster_facts(part: Any) -> Facts:
    """Return one least-squares cluster's measures of fit."""
    facts = [
        ("R-squared", fixed(part.rsquared)),
        ("Adj. R-squared", fixed(part.rsquared_adj)),
    ]
    if part.textbook:
        facts.append(("F-statistic", number(part.fvalue)))
        facts.append(("Prob (F-statistic)", f"{part.f_pvalue:.3g}"))
    return [*facts, ("Residual std. error", number(np.sqrt(part.scale)))]
