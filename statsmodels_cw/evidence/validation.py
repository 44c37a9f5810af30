"""The cross-validation behind a fit's summary and prediction intervals."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.estimate import Estimate
from ..engine.method import Method
from ..runtime.seeds import Stream
from .folds import (
    KnownPartition,
    Learner,
    OutOfFold,
    Searcher,
    make_splits,
    out_of_fold,
)

N_FOLDS = 10
MAX_ROWS = 5_000


@dataclass
class Validation:
    """Held-out predictions of an estimate's rows, each kind made on first use."""

    estimate: Estimate
    rule: Any
    made: dict[tuple[str, bool], OutOfFold] = field(default_factory=dict)

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows that are used: all, or a large random part."""
        sample, method = self.estimate.sample, self.estimate.method
        size = max(MAX_ROWS, 50 * method.n_clusters * sample.x.shape[1])
        return sample.draw_rows(size, Stream.SUBSAMPLE.rng(self.estimate.seed))

    def held_out(self, how: str = "weighted", by_row: bool | None = None) -> OutOfFold:
        """Cross-validate; `by_row` holds out rows of known groups, not whole groups."""
        if by_row is None:
            by_row = not self.estimate.sample.predicts_new_groups
        if (how, by_row) not in self.made:
            self.made[how, by_row] = self._run(self.estimate.method, how, by_row)
        return self.made[how, by_row]

    @cached_property
    def single(self) -> OutOfFold:
        """One regression, cross-validated on the same folds."""
        method = self.estimate.method
        if method.n_clusters == 1:
            return self.held_out()
        return self._run(method.with_clusters(1), "weighted", None)

    def _run(self, method: Method, how: str, by_row: bool | None) -> OutOfFold:
        estimate, sample, rows = self.estimate, self.estimate.sample, self.rows
        part = sample if len(rows) == len(sample) else sample.take(rows)
        method = method.for_share(len(rows) / sample.n_counted)
        learn: Learner = Searcher(method)
        if method.n_clusters > 1 and not estimate.searched:
            learn = KnownPartition(method, estimate.fit.labels[rows])
        rng = Stream.FOLDS.rng(estimate.seed)
        splits = make_splits(part, N_FOLDS, rng, by_row)
        return out_of_fold(
            part,
            splits,
            learn,
            [self.rule],
            rng,
            method=how,
            keep=True,
            n_jobs=estimate.n_jobs,
            disp=estimate.disp,
        )[0]
