"""Whether the clusters are real, in a word and in a sentence."""

import pandas as pd

from ..evidence.bic import BicChoice
from .analysis import Analysis
from .fitted import Fitted
from .layout import Layout


class Verdict(Fitted):
    """Whether the clusters are real."""

    @property
    def selection(self) -> pd.DataFrame | None:
        """The numbers of clusters that ``"auto"`` tried; None if one was given."""
        choice = self._analysis.choice
        if choice is None:
            return None
        table = pd.DataFrame(choice.verdicts).set_index("n_clusters")
        if not isinstance(choice, BicChoice):
            return table
        criteria = pd.DataFrame(choice.criteria, table.index)
        return criteria.join(table.drop(columns="score"))


def choice_notes(analysis: Analysis) -> list[str]:
    """Return the summary's notes on the number of clusters."""
    return [] if analysis.choice is None else [analysis.choice.explanation()]


def verdict_sentence(layout: Layout, analysis: Analysis) -> str:
    """Return the sentence that opens the summary."""
    count, test = analysis.method.n_clusters, analysis.homogeneity
    if test is None or (count > 1 and not analysis.lacks_evidence):
        return ""
    if not analysis.lacks_evidence:
        return (
            "One linear regression does not describe all the rows (homogeneity test "
            f"p = {test.pvalue:.3f}). Clusters, curvature or unequal variance can each "
            "be the cause."
        )
    text = (
        f"The data give no evidence of clusters (homogeneity test p = "
        f"{test.pvalue:.3f}): one regression may be enough."
    )
    if analysis.method.typological or analysis.method.cohesion:
        text += " The test looks at the response alone; rows may still cluster in X."
    elif count > 1:
        text += f" The {count} clusters below may be mere slices of its noise."
    return text
