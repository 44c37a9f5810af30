"""How firmly a partition holds when the rows are resampled."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..report.tables import Displayed, Report, Table, fixed


@dataclass(frozen=True, repr=False)
class Stability(Displayed):
    """How firmly the partition holds when the rows are resampled.

    Attributes
    ----------
    rows : Series or ndarray
        The share of replicates in which each row stays in its cluster.
    clusters : Series or ndarray
        Each cluster's mean Jaccard overlap with its match. Slices of noise can be
        stable too: the homogeneity test says whether clusters are real.
    """

    rows: Any
    clusters: Any

    def summary(self) -> Report:
        """Return the clusters' stability as a table."""
        rows = [[str(k), fixed(value)] for k, value in enumerate(self.clusters)]
        firm = np.mean(np.asarray(self.rows) >= 0.9)
        note = f"{firm:.0%} of the rows keep their cluster in nine replicates of ten."
        table = Table(rows, ["cluster", "Jaccard overlap"], "Stability")
        return Report([table], [note])
