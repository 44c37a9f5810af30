"""How hard to search, and what the search met."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Effort:
    """How hard to search."""

    n_starts: int = 20
    refine: int | None = None  # None: in step with how long the starts took to settle
    share: float = 1.0  # of that default number of rounds
    n_jobs: int | None = None
    disp: bool | None = None
    # A mixture stops once a cycle of EM gains less in log-likelihood; 0: to the end.
    tolerance: float = 0.0


@dataclass(frozen=True)
class SearchReport:
    """What the search met on its way.

    Attributes
    ----------
    starts : ndarray
        The criterion at which each start ended.
    trace : ndarray
        The best criterion after the starts, after each round, and at the end.
    n_steps : int
        The number of partitions fitted.
    n_rows : int
        The rows that the starts ran on. On large data this is a subsample, and
        the criteria, but for the last in `trace`, are estimates for all rows.
    """

    starts: np.ndarray
    trace: np.ndarray
    n_steps: int
    n_rows: int

    @property
    def n_best(self) -> int:
        """How many starts reached the best criterion without further help."""
        return int(np.isclose(self.starts, self.trace[-2], rtol=1e-6, atol=0).sum())

    @property
    def n_rounds(self) -> int:
        """The number of improvement rounds."""
        return len(self.trace) - 2

    def ending_at(self, criterion: float) -> "SearchReport":
        """Return the report with the exact criterion in place of the search's own.

        The search may run in single precision. If no more than that sets the two
        apart, all the figures are corrected alike.
        """
        ratio = criterion / self.trace[-1] if self.trace[-1] else 1.0
        ratio = ratio if abs(ratio - 1) < 1e-4 else 1.0
        trace = np.r_[self.trace[:-1] * ratio, criterion]
        return replace(self, starts=self.starts * ratio, trace=trace)
