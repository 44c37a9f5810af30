"""What a panel adds to the summary and to `table`."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ...design import panel
from ...report.tables import WIDTH, Table, counted, fixed, number
from ..notes import listed
from ..overlap import mixture_table
from ..summaries import Facts, Summaries

_MEMBERS_SHOWN = 240  # shared among the clusters
_TEXT_WIDTH = WIDTH - len("Cluster 10  ")


class PanelSummaries(Summaries):
    """Counts entities, names the members, and says what became of the effects."""

    @property
    def _entity_counts(self: Any) -> np.ndarray:
        return np.bincount(self.entity_labels)

    def _model_facts(self: Any) -> Facts:
        effects, sample = self._analysis.method.effects, self._analysis.sample
        time = (
            "by cluster" if effects.by_cluster else "common" if effects.time else "no"
        )
        return [
            ("No. Entities", str(self._entity_counts.sum())),
            ("No. Periods", str(len(np.unique(sample.time[sample.w > 0])))),
            ("Entity effects", "yes" if effects.entity else "no"),
            ("Time effects", time),
        ]

    def _fit_facts(self: Any) -> Facts:
        return [
            ("R-squared (in-sample)", fixed(self.rsquared)),
            ("R-squared (within)", fixed(self.rsquared_within)),
            ("Sum of sq. residuals", number(self.ssr)),
        ]

    def _heading(self, part: Any) -> list[str]:
        count = self._entity_counts[part.cluster]
        entities = "1 entity" if count == 1 else f"{count:,} entities"
        within = f"within R-squared {fixed(part.rsquared_within)}"
        return [entities, counted(part.nobs, "row"), within]

    def _cluster_figures(self, response: int) -> dict[str, Sequence[Any]]:
        counts, figures = self._entity_counts, super()._cluster_figures(response)
        own: dict[str, Any] = {"Share": counts / counts.sum(), "Entities": counts}
        return own | {n: figures[n] for n in ("Observations", "Residual std. error")}

    def _extra_tables(self: Any) -> list[Table]:
        if self.n_clusters == 1:
            return []
        most = max(_MEMBERS_SHOWN // self.n_clusters, 10)
        rows: list[tuple[str, str]] = []
        for k, members in enumerate(self.members()):
            names = list(map(str, members[:most]))
            text = ("; " if "," in "".join(names) else ", ").join(names)
            if len(members) > most:
                text += f" and {len(members) - most:,} more in members()"
            lines = textwrap.wrap(text, _TEXT_WIDTH, break_on_hyphens=False)
            rows += zip_longest([f"Cluster {k}"], lines, fillvalue="")
        rows = [(name, line.ljust(_TEXT_WIDTH)) for name, line in rows]
        members_table = Table(rows, title="Members", left=(0, 1))
        return [*mixture_table(self._layout, self._analysis), members_table]

    def _extra_notes(self: Any) -> list[str]:
        data, effects = self._layout.data, self._analysis.method.effects
        notes = self._bias_notes()
        if effects.absorb_intercept and data.constant is not None:
            kind = "entity" if effects.entity else "time"
            notes.append(f"A cluster's intercept is the mean of its {kind} effects.")
        if effects.entity and (single := panel.single_rows(data)).any():
            names = listed(list(map(str, data.group_names[single])))
            notes.append(f"Left out, as entities with one usable row: {names}.")
        return notes

    def _bias_notes(self: Any) -> list[str]:
        layout, method, fit = self._layout, self._analysis.method, self._analysis.fit
        if fit.corrected.any():
            return [
                "The slopes are corrected for the bias of order 1/T by the half-panel "
                "jackknife (Dhaene and Jochmans, 2015)."
            ]
        if method.jackknife:
            return [
                "The half-panel jackknife could not correct the slopes' bias of order "
                "1/T: each entity's half of the periods is too short to estimate them."
            ]
        names = [layout.data.column_names[j] for j in layout.data.response_lags]
        if method.effects.entity and (lags := names or panel.lags_by_hand(layout.data)):
            return [
                f"{listed(lags)} is a lag of the response, so the entity effects bias "
                "the slopes by order 1/T (Nickell, 1981). bias_correction='jackknife' "
                "corrects that."
            ]
        return []
