"""A fit, and all that is learnt about it on first use."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..assign import Predictor, make_predictor
from ..engine.exact import fit_cluster
from ..engine.levels import FEW_ROWS
from ..engine.method import Fit, Method, TooFewRowsError
from ..engine.sample import Sample, draw_rows
from ..local import OLS
from ..runtime.workers import one_blas_thread
from .bootstrap import (
    N_REPLICATES,
    Replicates,
    bootstrap,
    resampled_root,
    textbook_root,
    with_rare_columns,
)
from .choice import Choice
from .folds import (
    KnownPartition,
    Learner,
    OutOfFold,
    Searcher,
    make_splits,
    out_of_fold,
)
from .permutation import EVIDENCE_LEVEL, N_PERMUTATIONS, Drops, against_one_regression
from .seeds import Stream

N_FOLDS = 10
MAX_VALIDATION_ROWS = 5_000


@dataclass
class Analysis:
    """Assignment, cross-validation, the bootstrap and the homogeneity test."""

    method: Method
    sample: Sample
    fit: Fit
    rule: Any
    seed: int
    n_jobs: int | None = None
    disp: bool | None = None
    choice: Choice | None = None
    _held_out: dict[tuple[str, bool], OutOfFold] = field(default_factory=dict)

    @property
    def searched(self) -> bool:
        """Whether the data chose the partition."""
        return self.fit.search is not None

    @property
    def textbook(self) -> bool:
        """Whether the exact theory of least squares holds in each cluster."""
        return self.method.local.affine_invariant and not self.searched

    @property
    def cov_type(self) -> str:
        """The kind of standard errors, in a word."""
        return "nonrobust" if self.textbook else "bootstrap"

    @property
    def inference_note(self) -> str:
        """Where the standard errors come from, in a sentence."""
        if self.textbook:
            return "Standard errors assume independent errors of constant variance."
        units = "rows" if self.sample.groups is None else "groups"
        again = ", each searched again" * self.searched
        return (
            f"Standard errors come from {N_REPLICATES} resamples of the {units}{again}."
        )

    @cached_property
    def predictor(self) -> Predictor:
        """The fit with its assignment rule."""
        rng = Stream.ASSIGN.rng(self.seed)
        with one_blas_thread():
            return make_predictor(self.sample, self.fit, self.rule, rng)

    @cached_property
    def replicates(self) -> Replicates:
        """The bootstrap."""
        rng = Stream.BOOTSTRAP.rng(self.seed)
        with one_blas_thread():
            return bootstrap(
                self.method, self.sample, self.fit, rng, self.n_jobs, self.disp
            )

    def rows_of(self, k: int) -> np.ndarray:
        """Return the positions of a cluster's rows, without those of weight zero."""
        return np.flatnonzero((self.fit.labels == k) & (self.sample.w > 0))

    def _n_units(self, k: int) -> int:
        rows, groups = self.rows_of(k), self.sample.groups
        return len(rows if groups is None else np.unique(groups[rows]))

    def inference_df(self, k: int) -> float:
        """Return the degrees of freedom of a cluster's t and F tests."""
        df = self.fit.clusters[k].df_resid
        return df if self.textbook else max(1, min(df, self._n_units(k) - 1))

    def covariance_root(self, k: int, response: int) -> np.ndarray:
        """Return F with F F' the covariance of a cluster's intercept and slopes."""
        cluster = self.fit.clusters[k]
        if self.method.local.affine_invariant:
            textbook = textbook_root(cluster, self.method.geometry.intercept, response)
            if not self.searched:
                return textbook
            return resampled_root(self.deviations(k, response), textbook)
        root = resampled_root(self.deviations(k, response), None)
        rows = self.sample.take(self.rows_of(k))
        if self.counts_shrinkage(k):
            full = fit_cluster(rows, OLS(), 0.0, self.fit.scaling, True)
            bias = cluster.coefficients - full.coefficients
            root = np.column_stack([root, bias[:, response]])
        return with_rare_columns(root, rows, cluster, response)

    def counts_shrinkage(self, k: int) -> bool:
        """Return whether a cluster's errors include its distance from least squares.

        A user who leaves the level to the data asks about the true slopes, and
        resampling cannot see the bias. Few rows cannot measure it either.
        """
        cluster = self.fit.clusters[k]
        rows = cluster.df_resid + cluster.df_model
        return self.method.levels is None and rows >= FEW_ROWS * self.sample.x.shape[1]

    def deviations(self, k: int, response: int) -> np.ndarray:
        """Return the replicates' departures (R, 1 + p) from a cluster's equation."""
        # Resampling sees residuals, which are smaller than the errors.
        units, cluster = self._n_units(k), self.fit.clusters[k]
        lost = 1 if self.sample.groups is not None else units - cluster.df_resid
        inflation = np.sqrt(units / max(units - lost, units / 2, 1))
        return self.replicates.deviations[:, k, :, response] * inflation

    def joint_discount(self, k: int, count: int) -> float:
        """Return the factor on a Wald statistic of `count` constraints.

        Inverting a noisy covariance inflates it, as in Hotelling's T-squared. A
        resampled one is as noisy as a textbook one from a quarter of the units.
        """
        if self.cov_type != "bootstrap":
            return 1.0
        df = 1 / (4 / self._n_units(k) + 1 / N_REPLICATES)
        return df / (df + count - 1)

    def covariance_between(self, a: int, b: int, response: int) -> np.ndarray:
        """Return, term by term, the covariance of two clusters' coefficients."""
        if not self.searched:
            return np.zeros(1 + self.sample.x.shape[1])
        return np.mean(self.deviations(a, response) * self.deviations(b, response), 0)

    @cached_property
    def validation_rows(self) -> np.ndarray:
        """The rows that cross-validation uses: all, or a large random part."""
        sample, rng = self.sample, Stream.SUBSAMPLE.rng(self.seed)
        size = max(MAX_VALIDATION_ROWS, 50 * self.method.n_clusters * sample.x.shape[1])
        return draw_rows(sample.w, sample.groups, size, rng)

    def _validate(self, method: Method, how: str, by_row: bool) -> OutOfFold:
        rows = self.validation_rows
        part = self.sample if len(rows) == len(self.sample) else self.sample.take(rows)
        method = method.for_share(len(rows) / self.sample.n_counted)
        learn: Learner = Searcher(method)
        if method.n_clusters > 1 and not self.searched:
            learn = KnownPartition(method, self.fit.labels[rows])
        rng = Stream.FOLDS.rng(self.seed)
        units = np.arange(len(part)) if by_row else part.units
        splits = make_splits(units, N_FOLDS, rng)
        return out_of_fold(
            part,
            splits,
            learn,
            [self.rule],
            rng,
            method=how,
            keep=True,
            n_jobs=self.n_jobs,
            disp=self.disp,
        )[0]

    def held_out(self, how: str = "weighted", by_row: bool = False) -> OutOfFold:
        """Cross-validate; `by_row` holds out rows of known groups, not whole groups."""
        if (how, by_row) not in self._held_out:
            self._held_out[how, by_row] = self._validate(self.method, how, by_row)
        return self._held_out[how, by_row]

    @cached_property
    def held_out_single(self) -> OutOfFold:
        """One regression, cross-validated on the same folds."""
        if self.method.n_clusters == 1:
            return self.held_out()
        return self._validate(self.method.with_clusters(1), "weighted", False)

    @cached_property
    def homogeneity(self) -> Drops | None:
        """The test of one regression against several; None if two cannot be fitted."""
        rng = Stream.PERMUTATION.rng(self.seed)
        try:
            with one_blas_thread():
                return against_one_regression(
                    self.method,
                    self.sample,
                    N_PERMUTATIONS,
                    rng,
                    self.n_jobs,
                    self.disp,
                )
        except TooFewRowsError:
            return None

    @cached_property
    def lacks_evidence(self) -> bool:
        """Whether neither the test nor prediction speaks for several regressions."""
        if self.homogeneity is None or self.homogeneity.pvalue <= EVIDENCE_LEVEL:
            return False
        try:
            return not self.held_out().beats(self.held_out_single)
        except TooFewRowsError:
            return True
