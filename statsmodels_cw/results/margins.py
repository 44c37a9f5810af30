"""Average marginal effects of a mixture."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd
from scipy import stats

from ..design.changes import predictor_changes
from ..engine.mixture.fit import MixtureFit
from ..engine.sample import Sample
from ..inference.mixture import MixtureCovariance
from ..inference.mixture_means import average_means
from ..report.tables import Displayed, Report, Table, fixed, number
from .analysis import Analysis
from .layout import Layout, check_alpha

# statsmodels' own, but for its misspelt last one.
COLUMNS = ["dy/dx", "Std. Err.", "z", "Pr(>|z|)", "Conf. Int. Low", "Conf. Int. Hi."]


@dataclass(frozen=True, repr=False)
class MarginalEffects(Displayed):
    """Average marginal effects on the mean response.

    Attributes
    ----------
    margeff, margeff_se : DataFrame
        The effects and their standard errors: a row for each predictor, and a column
        for each cluster and for ``"overall"``.
    """

    margeff: pd.DataFrame
    margeff_se: pd.DataFrame
    _df: np.ndarray
    _response: str
    _notes: tuple[str, ...]

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the effects, tests and intervals, a row for each (cluster, term)."""
        check_alpha(alpha)
        effect, se = self.margeff.to_numpy(), self.margeff_se.to_numpy()
        with np.errstate(divide="ignore", invalid="ignore"):
            z = effect / se
        pvalue, margin = (
            2 * stats.t.sf(np.abs(z), self._df),
            stats.t.isf(alpha / 2, self._df) * se,
        )
        values = [effect, se, z, pvalue, effect - margin, effect + margin]
        index = pd.MultiIndex.from_product(self.margeff.axes[::-1])
        return pd.DataFrame(
            np.transpose(values).reshape(-1, len(COLUMNS)), index, COLUMNS
        )

    def summary(self, alpha: float = 0.05) -> Report:
        """Return a table for each cluster and one for the whole population."""
        law = "z" if np.isinf(self._df).all() else "t"
        header = [
            "",
            "dy/dx",
            "std err",
            law,
            f"P>|{law}|",
            f"[{alpha / 2:g}",
            f"{1 - alpha / 2:g}]",
        ]
        formats = (number, number, fixed, fixed, number, number)
        frame, tables = self.summary_frame(alpha), []
        keys = self.margeff.columns
        blocks = frame.to_numpy().reshape(len(keys), -1, len(COLUMNS))
        for key, block in zip(keys, blocks, strict=True):
            rows = [
                [name, *(show(value) for show, value in zip(formats, row, strict=True))]
                for name, row in zip(self.margeff.index, block, strict=True)
            ]
            where = "overall" if key == "overall" else f"cluster {key}"
            title = f"Average marginal effects on {self._response}: {where}"
            tables.append(Table(rows, header, title))
        return Report(tables[-1:] if len(keys) == 2 else tables, list(self._notes))


def marginal_effects(
    layout: Layout, analysis: Analysis, dummy: bool
) -> MarginalEffects:
    """Return the effects, averaged over the training rows."""
    fit, covariance = (
        cast(MixtureFit, analysis.fit),
        cast(MixtureCovariance, analysis.covariance),
    )
    unknown = np.array([~part.estimable[1:] for part in fit.components])
    stuck = np.array([part.separated for part in fit.components])

    def rows_at(matrices: list[np.ndarray]) -> Sample:
        x, z = layout.predictors(matrices[0]), matrices[1] if matrices[1:] else None
        rows = replace(analysis.sample.without_response(), x=x, concomitant=z)
        return rows.counted()

    names, effects, errors, discrete = [], [], [], False
    for name, before, after, distance in predictor_changes(layout.data, dummy):
        start, end = rows_at(before), rows_at(after)
        ends = [average_means(fit, covariance, rows) for rows in (end, start)]
        change = (ends[0] - ends[1]) / (distance or 1.0)
        lost = unknown @ np.any(end.x != start.x, axis=0)
        lost = np.r_[lost, np.any(lost & ~stuck) or lost.all()]
        names.append(name)
        effects.append(change[:, 0])
        errors.append(np.where(lost, np.nan, np.linalg.norm(change[:, 1:], axis=1)))
        discrete |= distance is None
    if not names:
        raise ValueError("The model has no predictors, so it has no marginal effects.")
    notes = [
        "Each effect is averaged over all the rows. Its error is by the delta method."
    ]
    notes += ["A dummy's effect is the change from its base level."] * discrete
    axes = (
        pd.Index(names, name="term"),
        pd.Index([*range(len(stuck)), "overall"], name="cluster"),
    )
    return MarginalEffects(
        pd.DataFrame(effects, *axes),
        pd.DataFrame(errors, *axes),
        np.r_[covariance.test_df, covariance.test_df.max()],
        layout.data.response_names[0],
        (*notes, covariance.note),
    )
