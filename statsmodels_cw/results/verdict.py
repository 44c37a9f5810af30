"""Whether the clusters are real, in a word and in a sentence."""

import numpy as np
import pandas as pd

from ..engine.dependence import RepeatedRows, rounding_step
from ..evidence.explanation import Evidence
from ..evidence.reduction import piled_bounds, two_valued
from ..evidence.regions import lie_apart
from ..evidence.verdict import expects_continuous
from .analysis import Analysis
from .fitted import Fitted
from .layout import Layout

_AMPLE_ROWS = 10  # for each coefficient
# What can pass for clusters: its name in a sentence, and the tool made for it.
_MIMICS = {
    "skew": ("skewed errors", "a transformed response"),
    "heavy tails": ("heavy tails or outliers", "family='t'"),
    "light tails": ("light-tailed errors", ""),
    "outliers": ("outliers", "family='t'"),
    "unequal variance": ("unequal variance", "cov_type='HC3'"),
    "persistence": ("persistence (serial correlation)", "lagged terms"),
    "group effects": (
        "groups that differ along a continuum",
        "fixed effects",
    ),
    "common shocks": ("common shocks", "time_effects=True"),
    "overdispersion": ("overdispersion", ""),
    "another law": ("a spread or a shape that its family lacks", "cov_type='HC0'"),
}


class Verdict(Fitted):
    """Whether the clusters are real."""

    @property
    def verdict(self) -> str:
        """What explains the rows best, whatever the number of clusters fitted.

        ``"single"``: one linear regression. ``"piecewise"``: one relation that is not
        linear. ``"latent"``: rows with the same predictors follow different laws.
        """
        return self._analysis.evidence.verdict

    @property
    def selection(self) -> pd.DataFrame | None:
        """The numbers of clusters that ``"auto"`` tried; None if one was given."""
        if self._analysis.choice is None:
            return None
        trials = self._analysis.choice.trials
        criteria = {} if "llf" in trials[0].figures else self._analysis.criteria
        rows = [
            {
                "n_clusters": k,
                **criteria.get(k, {}),
                **figures,
                "kept": kept,
                "reason": why,
            }
            for k, figures, kept, why in trials
        ]
        table = pd.DataFrame(rows).set_index("n_clusters")
        return table[[*table.columns.drop(["kept", "reason"]), "kept", "reason"]]


def mimics_sentence(evidence: Evidence) -> str:
    """Return what in one regression's errors can pass for clusters, if anything."""
    known = [_MIMICS[name] for name in evidence.features if name in _MIMICS]
    if not known:
        return ""
    text = f"It shows {_joined([name for name, _ in known])}, which can mimic clusters."
    tools = [tool for _, tool in known if tool]
    tools += [name for name in evidence.features if name not in _MIMICS]
    if tools:
        text += f" Instead of clusters, consider {_joined([*dict.fromkeys(tools)])}."
    return text


def finding(evidence: Evidence) -> str:
    """Return the verdict as a sentence."""
    test = f"(homogeneity test p = {evidence.pvalue:.3f})"
    if evidence.verdict == "single":
        text = f"One linear regression describes the data {test}."
        return f"{text} {mimics_sentence(evidence)}".strip()
    text = (
        "There are latent groups: rows with the same predictors follow "
        f"{evidence.n_clusters} different regressions {test}."
    )
    if evidence.verdict == "piecewise":
        text = (
            f"The relation is not linear {test}. One curve explains the data better "
            "than latent groups do."
        )
    families = [name for name in evidence.features if name.startswith("family=")]
    return " ".join([text, *(f"Its errors call for {name}." for name in families)])


def verdict_sentence(layout: Layout, analysis: Analysis) -> str:
    """Return the sentences that open the summary."""
    sentences = [
        finding(analysis.evidence),
        _of_clusters(analysis),
        _of_response(analysis),
    ]
    return " ".join(filter(None, sentences))


def choice_notes(analysis: Analysis) -> list[str]:
    """Return the summary's notes on the number of clusters."""
    notes = [] if analysis.choice is None else [analysis.choice.explanation()]
    if not (analysis.searched or analysis.method.n_clusters == 1):
        return notes
    sample, used = analysis.sample, analysis.evidence.n_rows
    if isinstance(sample.dependence, RepeatedRows):
        notes.append("Some rows are exact copies. The verdict counts each once.")
    elif used < sample.n_counted:
        notes.append(f"The verdict rests on {used:,} of the rows.")
    return notes


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _of_clusters(analysis: Analysis) -> str:
    """Return what the verdict means for the clusters that were fitted."""
    evidence, method = analysis.evidence, analysis.method
    count, sample = method.n_clusters, analysis.sample
    if evidence.verdict == "latent":
        return f"This fit has {count}." * (count != evidence.n_clusters)
    if evidence.verdict == "single":
        if method.typological or method.cohesion:
            return "This concerns the response alone; rows may still cluster in X."
        if evidence.n_rows < _AMPLE_ROWS * (1 + sample.x.shape[1]):
            missed = "With so few rows for the predictors, real clusters can be missed"
            return missed + f"; the {count} below are unproven" * (count > 1) + "."
        return f"The {count} clusters below are only slices of it." * (count > 1)
    if count == 1:
        return "Add non-linear terms, such as bs(x, df=5) or an interaction."
    rows = sample.draw_rows(5_000, np.random.default_rng(0))
    if lie_apart(sample.covariates[rows], analysis.fit.labels[rows], sample.w[rows]):
        return f"The {count} clusters lie apart in X, each with its own linear piece."
    return f"The {count} clusters only cut a curve into linear pieces."


def _of_response(analysis: Analysis) -> str:
    """Return a pointer to the family that suits a response that is not continuous."""
    y = analysis.sample.y
    if y.shape[1] > 1 or not expects_continuous(analysis.method):
        return ""
    use = "RegressionMixture with family="
    if two_valued(y):
        return f"The response has two values: use {use}'binomial'."
    sides = piled_bounds(y[:, 0])
    if rounding_step(y[:, 0]) == 1 and y.min() == 0:
        return (
            f"The response looks like a count: consider {use}'poisson' or 'negbin'"
            + ", and zero_inflated=True" * bool(sides.any())
            + "."
        )
    if sides.any():
        bounds = " and ".join(f"{value:g}" for value in np.unique(y[sides != 0]))
        return f"The response piles up at {bounds}: consider {use}'tobit'."
    return ""
