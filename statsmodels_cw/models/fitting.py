"""How a model is fitted."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from ..assign import check_rule
from ..engine.method import Fit, Method
from ..engine.partition.search import Effort
from ..engine.sample import Sample
from ..evidence.folds import Learner, Searcher
from ..evidence.n_clusters import Choice, Chooser
from ..evidence.verdict import check_response
from ..local import PLS
from ..results import ClusterwiseResults
from ..results.analysis import Analysis
from ..results.layout import Layout
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .arguments import is_auto, partition, whole_number
from .covariance import read_covariance


class Fitting(ABC):
    """The two ways to fit a model: by search, or to a known partition."""

    n_clusters: int | str
    _layout: Layout
    _sample: Sample
    _results_class: type[ClusterwiseResults] = ClusterwiseResults

    @abstractmethod
    def _method(self, n_clusters: int | None = None) -> Method:
        """Return the engine's method; one cluster stands in for ``"auto"``."""

    def check_assign(self, assign: Any) -> None:
        """Refuse an assignment rule that this model cannot use."""
        check_rule(assign, self._sample.weights)
        if assign == "compromise" and not isinstance(self._method().local, PLS):
            raise ValueError("assign='compromise' needs a PLS model. Use 'auto' here.")

    def check_data(self) -> None:
        """Refuse now what resampling would pass over, or blame on one of its folds."""
        method = self._method()
        with one_blas_thread():
            method.check_room(method.problem(self._sample))

    def _estimate(
        self, effort: Effort, seed: int, start: np.ndarray | None, assign: Any
    ) -> tuple[Method, Fit, Choice | None]:
        """Choose the number of clusters if that is left to the data, and search."""
        sample = self._sample
        if start is None and is_auto(self.n_clusters):
            self.check_data()
            fit, choice = Chooser(self._method(), effort, assign).fit(sample, seed)
            return self._method(choice.chosen.n_clusters), fit, choice
        method = self._method(None if start is None else start.max() + 1)
        check_response(method, sample)
        return method, method.fit(sample, effort, Stream.SEARCH.rng(seed), start), None

    def learner(self, assign: Any, effort: Effort) -> Learner:
        """Return what fits a training fold, every automatic choice included."""
        if is_auto(self.n_clusters):
            return Chooser(self._method(), effort, assign)
        check_response(self._method(), self._sample)
        return Searcher(self._method(), effort)

    def fit_chosen(self, choice: Choice, **options: Any) -> ClusterwiseResults:
        """Fit with `options`, and record that a comparison chose this model."""
        results = self.fit(**options)
        results._analysis.choice = choice
        return results

    def _results(self, method: Method, fit: Fit, **options: Any) -> ClusterwiseResults:
        """Return the results of a fit; `options` are the other fields of `Analysis`."""
        analysis = Analysis(method, self._sample, fit, **options)
        return self._results_class(self, self._layout, analysis)

    def fit(
        self,
        n_starts: int | None = None,
        refine: int | None = None,
        start_labels: Any = None,
        assign: Any = "auto",
        seed: int = 0,
        n_jobs: int | None = None,
        disp: bool | None = None,
        *,
        cov_type: str = "auto",
        cov_kwds: dict[str, Any] | None = None,
    ) -> ClusterwiseResults:
        """Search for the partition, and fit each cluster.

        Parameters
        ----------
        n_starts : int, optional
            The number of first partitions: 20, or just `start_labels` if given.
        refine : int, optional
            Rounds of improvement after the starts. By default 5 to 80, more where
            the starts are slow to settle; 0 is the paper's plain algorithm.
        start_labels : str or array_like, optional
            A partition to use as the first start.
        assign : {"auto", "lda", "qda", "knn", "compromise"} or classifier
            How a new row's cluster is judged from its predictors. ``"auto"`` takes
            the rule that does best on held-out rows; any scikit-learn classifier
            works too.
        seed : int
            Fixes the result, and all later resampling, whatever `n_jobs`.
        n_jobs : int, optional
            joblib's workers, for starts, folds and replicates.
        disp : bool, optional
            Show progress always or never; by default, once work turns out slow.
        cov_type : str
            The standard errors: ``"auto"``, ``"bootstrap"``, or statsmodels'
            ``"nonrobust"``, ``"HC0"`` to ``"HC3"``, ``"cluster"`` and ``"HAC"``.
        cov_kwds : dict, optional
            Their options, as in statsmodels. ``"cluster"`` without any uses the
            model's groups.

        Returns
        -------
        ClusterwiseResults
            The best partition met, and its regressions.
        """
        seed = whole_number(seed, "seed", 0)
        effort = check_effort(Effort(n_jobs=n_jobs, disp=disp), n_starts, refine)
        self.check_assign(assign)
        request = read_covariance(cov_type, cov_kwds, self._layout.data)
        start = None
        if start_labels is not None:
            start, _ = partition(
                start_labels, self._layout.data, "start_labels", self.n_clusters
            )
            effort = replace(effort, n_starts=n_starts or 1)
        method, fit, choice = self._estimate(effort, seed, start, assign)
        return self._results(
            method,
            fit,
            rule=assign,
            covariance_request=request,
            seed=seed,
            n_jobs=n_jobs,
            disp=disp,
            choice=choice,
        )

    def fit_partition(
        self,
        labels: Any,
        assign: Any = "auto",
        seed: int = 0,
        n_jobs: int | None = None,
        disp: bool | None = None,
        *,
        cov_type: str = "auto",
        cov_kwds: dict[str, Any] | None = None,
    ) -> ClusterwiseResults:
        """Fit each cluster of a known partition, with no search.

        Least squares then has its textbook inference, which holds only if the
        labels were not derived from the response.

        Parameters
        ----------
        labels : str or array_like
            A column's name, or a label for each row. Clusters are renumbered,
            largest first; equal ones keep the labels' sorted order. The summary and
            `cluster_names` tell which is which.
        assign, seed, n_jobs, disp, cov_type, cov_kwds
            As in `fit`.

        Returns
        -------
        ClusterwiseResults
            The clusters' regressions.
        """
        seed = whole_number(seed, "seed", 0)
        self.check_assign(assign)
        request = read_covariance(cov_type, cov_kwds, self._layout.data)
        codes, names = partition(labels, self._layout.data, "labels", self.n_clusters)
        method = self._method(codes.max() + 1)
        fit = method.fit_partition(self._sample, codes)
        firsts = np.unique(fit.labels, return_index=True)[1]
        fit = replace(fit, names=tuple(names[code] for code in codes[firsts]))
        return self._results(
            method,
            fit,
            rule=assign,
            covariance_request=request,
            seed=seed,
            n_jobs=n_jobs,
            disp=disp,
        )


def check_effort(default: Effort, n_starts: int | None, refine: int | None) -> Effort:
    """Return the effort that the user asks for."""
    if n_starts is not None:
        default = replace(default, n_starts=whole_number(n_starts, "n_starts"))
    if refine is not None:
        default = replace(default, refine=whole_number(refine, "refine", 0))
    return default
