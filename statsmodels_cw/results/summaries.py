"""What the summaries say."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.method import TooFewRowsError
from ..report.tables import Report, Table, counted, fixed, number
from .analysis import Analysis
from .layout import Layout
from .verdict import choice_notes, verdict_sentence

_COEFFICIENT_LINES = 60  # shared among the clusters
_RULE_NAMES = {
    "prior": "fixed shares, the same for every row",
    "lda": "linear discriminant analysis",
    "qda": "quadratic discriminant analysis",
    "knn": "nearest neighbours",
}

Facts = list[tuple[str, str]]


def _listed(names: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def _level(analysis: Analysis, k: int) -> list[str]:
    level, name = (
        analysis.fit.clusters[k].tuning_value,
        analysis.method.local.tuning_name,
    )
    if name is None:
        return []
    return [f"alpha {level:.4g}" if name == "alpha" else counted(level, "component")]


def _coefficient_tables(
    layout: Layout,
    parts: Sequence[Any],
    titles: Sequence[str],
    alpha: float,
    most: int | None,
) -> tuple[list[Table], list[str]]:
    """Return a table for each `ClusterResults` in `parts`, and notes on them."""
    names = layout.data.column_names
    most = most or max(4, min(40, _COEFFICIENT_LINES // len(parts)))
    bounds = f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"
    header = ["", "coef", "std err", "t", "P>|t|", *bounds]
    formats = (number, number, fixed, fixed, number, number)
    tables, notes = [], []
    for part, title in zip(parts, titles, strict=True):
        tests = part.params, part.bse, part.tvalues, part.pvalues
        values = np.column_stack([*tests, part.conf_int(alpha)])
        rank = np.nan_to_num(np.abs(values[:, 2]), nan=-1.0, posinf=1e300)
        if layout.data.constant is not None:
            rank[layout.data.constant] = np.inf
        shown = np.sort(np.argsort(-rank, kind="stable")[:most])
        rows = [
            [names[j], *(show(v) for show, v in zip(formats, values[j], strict=True))]
            for j in shown
        ]
        tables.append(Table(rows, header, title))
        lost = [name for name, ok in zip(names, part.estimable, strict=True) if not ok]
        note = (
            f"Cluster {part.cluster} cannot estimate {_listed(lost)}: in its rows a "
            "column is constant or depends on others. Its equation still fits them."
        )
        if lost and note not in notes:
            notes.append(note)
    if len(names) > most:
        notes.append(
            f"Each table shows the {most} of {len(names):,} terms with the largest "
            f"|t|. All are in params, and in summary(max_terms={len(names)})."
        )
    return tables, notes


def _data_notes(layout: Layout, analysis: Analysis) -> list[str]:
    data, notes = layout.data, [analysis.covariance.inference_note]
    if all(
        map(analysis.covariance.counts_shrinkage, range(analysis.method.n_clusters))
    ):
        notes[0] += " They include the shrinkage away from least squares."
    elif analysis.method.local.tuning_name:
        notes[0] += (
            f" They describe the {analysis.method.local.name} coefficients, which are "
            "shrunk and share an effect among correlated predictors."
        )
    if data.constant_added:
        notes.append(
            f"An intercept was added: {analysis.method.local.name} always has one."
        )
    if not layout.has_constant:
        notes.append("The model has no intercept, so R-squared is not centred.")
    if data.n_dropped:
        notes.append(f"Dropped for missing values: {counted(data.n_dropped, 'row')}.")
    return notes


def _choice_notes(analysis: Analysis) -> list[str]:
    notes, method = choice_notes(analysis), analysis.method
    if method.tuning is None:
        notes.append(
            f"{method.local.tuning_name} was chosen in each cluster, by "
            "cross-validation among its rows."
        )
    if method.n_clusters > 1 and analysis.rule == "auto":
        rule = analysis.predictor.rule
        mixed = f", blended with fixed shares ({rule.trust:.0%} to the rule)"
        if rule.name in _RULE_NAMES:
            notes.append(
                f"New rows are assigned by {_RULE_NAMES[rule.name]}"
                f"{mixed * (rule.trust < 1)}: no rule did better on held-out rows."
            )
    return notes


def _small_cluster_notes(analysis: Analysis) -> list[str]:
    fit, last = analysis.fit, analysis.method.n_clusters - 1
    size = len(analysis.rows_of(last))
    if not analysis.searched or size > min(fit.min_size + 2, len(fit.labels) / 10):
        return []
    return [
        f"Cluster {last} has about the fewest rows allowed. It may "
        "only be gathering outliers: check those rows."
    ]


def _validation(analysis: Analysis) -> tuple[Facts, list[str]]:
    """Return the cross-validated figures, and notes on them."""
    try:
        held_out, single = analysis.validation.held_out(), analysis.validation.single
    except TooFewRowsError:
        note = "The rows or groups are too few to cross-validate."
        return [("R-squared (cross-validated)", "n/a")], [note]
    rows, notes = analysis.validation.rows, []
    facts = [("R-squared (cross-validated)", fixed(held_out.rsquared.mean()))]
    if held_out is not single:
        facts.append(("  with one regression", fixed(single.rsquared.mean())))
    facts.append(("RMSE (cross-validated)", number(held_out.rmse)))
    if len(rows) < analysis.sample.n_counted:
        notes.append(f"Cross-validation used a random {len(rows):,} of the rows.")
    if analysis.searched:
        notes.append(
            "The in-sample R-squared puts each row in the cluster that fits it best, "
            "and is high even for noise. Judge by the cross-validated one."
        )
    return facts, notes


def _cluster_title(analysis: Analysis, part: Any, several: bool) -> str:
    facts = [counted(part.nobs, "row"), *_level(analysis, part.cluster)]
    facts.append(f"R-squared {fixed(part.rsquared)}")
    response = f", {part.model.endog_names}" * several
    names = analysis.fit.names
    given = f" (label {names[part.cluster]})" if names else ""
    return f"Cluster {part.cluster}{given}{response}: {', '.join(facts)}"


def fit_summary(
    results: Any, layout: Layout, analysis: Analysis, alpha: float, most: int | None
) -> Report:
    """Return the summary of a `ClusterwiseResults`."""
    data, count = layout.data, analysis.method.n_clusters
    left = [
        ("Dep. Variable", _listed(data.response_names, 2)),
        ("Model", type(results.model).__name__),
        ("No. Observations", str(results.nobs)),
        ("No. Clusters", str(count)),
    ]
    if data.group_names is not None:
        left.append(("No. Groups", str(len(data.group_names))))
    if count > 1:
        left.append(("Assignment", results.assign))
    validated, validation_notes = _validation(analysis)
    right = [("R-squared (in-sample)", fixed(np.mean(results.rsquared))), *validated]
    right += results._criterion_facts()
    headline = ""
    if analysis.searched or count == 1:
        test, headline = analysis.homogeneity, verdict_sentence(layout, analysis)
        pvalue = test.pvalue if test else np.nan
        right.append(("Homogeneity test p-value", fixed(pvalue)))
    else:
        left.append(("Partition", "given"))
    several = layout.n_responses > 1
    if several:
        validation_notes.append(
            "The overall R-squared is a mean over the responses; the RMSE is in their "
            "standard deviations."
        )
    parts = results._parts
    titles = [_cluster_title(analysis, part, several) for part in parts]
    tables, term_notes = _coefficient_tables(layout, parts, titles, alpha, most)
    top = Table.of_facts(left, right, f"{results.model.title} Results")
    notes = _choice_notes(analysis) + validation_notes + _data_notes(layout, analysis)
    notes += _small_cluster_notes(analysis) + term_notes
    return Report([top, *tables, *results._extra_tables()], notes, headline)


def cluster_summary(
    layout: Layout,
    analysis: Analysis,
    parts: Sequence[Any],
    alpha: float,
    most: int | None,
) -> Report:
    """Return the summary of one cluster, from its `ClusterResults` by response."""
    first, several = parts[0], len(parts) > 1
    model = [analysis.method.local.name, *_level(analysis, first.cluster)]
    left = [
        ("Dep. Variable", _listed([part.model.endog_names for part in parts], 2)),
        ("Model", ", ".join(model)),
        ("No. Observations", f"{first.nobs:.0f}"),
        ("Df Residuals", f"{first.df_resid:.6g}"),
        ("Df Model", f"{first.df_model:.4g}"),
    ]
    right = [("Covariance Type", first.cov_type)]
    if not several:
        right[:0] = [
            ("R-squared", fixed(first.rsquared)),
            ("Adj. R-squared", fixed(first.rsquared_adj)),
            ("Residual std. error", number(np.sqrt(first.scale))),
        ]
        if analysis.textbook:
            right.insert(2, ("F-statistic", number(first.fvalue)))
            right.insert(3, ("Prob (F-statistic)", f"{first.f_pvalue:.3g}"))
    titles = [_cluster_title(analysis, part, True) * several for part in parts]
    tables, term_notes = _coefficient_tables(layout, parts, titles, alpha, most)
    notes = _data_notes(layout, analysis) + term_notes
    if analysis.searched:
        notes.insert(1, "The rows were chosen to fit well, which flatters R-squared.")
    top = Table.of_facts(left, right, f"Cluster {first.cluster} Regression Results")
    return Report([top, *tables], notes)
