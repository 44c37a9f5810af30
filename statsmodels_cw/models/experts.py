"""What `alpha` changes in a mixture: it is trained to predict, under a penalty."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.experts.method import NO_LABELS, ExpertsMethod
from ..engine.fit import Fit
from ..engine.method import Method
from ..engine.partition.search import Effort
from ..engine.sample import Sample
from ..engine.scaling import Geometry
from ..evidence.folds import Learner
from ..local import Ridge
from ..results.experts import ExpertsResults
from ..runtime.seeds import Stream
from .arguments import is_auto, non_negative
from .base import ClusterwiseModel


@dataclass(frozen=True)
class _Chooser:
    """Chooses again in each training fold whatever was left to the data."""

    method: ExpertsMethod
    count: int | None

    def __call__(
        self, sample: Sample, rows: np.ndarray, rng: np.random.Generator
    ) -> Fit:
        return self.method.choose_and_fit(sample.take(rows), rng, self.count)[1]


class PenalisedModel(ClusterwiseModel):
    """A mixture that becomes a penalised mixture of experts if it has an `alpha`."""

    alpha: float | str | None = None

    def _penalise(self, alpha: Any, **used: bool) -> None:
        """Read `alpha`; `used` marks the options that only a likelihood can honour."""
        if alpha is not None and not is_auto(alpha):
            alpha = non_negative(alpha, "alpha", ", or 'auto'") or None
        self.alpha = self._options["alpha"] = alpha
        if alpha is None:
            return
        self._results_class = ExpertsResults
        if self.layout.has_rows:
            self._check_options(used)

    def _check_options(self, used: dict[str, bool]) -> None:
        used["shared"] = bool(self.layout.shared)
        used["offset"] = self.sample.offset is not None
        used["min_cluster_size"] = self.min_cluster_size is not None
        for name in filter(used.__getitem__, used):
            raise ValueError(
                f"alpha cannot be combined with {name}: with alpha, the equations are "
                "fitted by penalised least squares to predict the response, and there "
                f"is no likelihood. Leave out alpha or {name}."
            )
        if self.sample.concomitant is None or self.sample.concomitant.shape[1] < 2:
            raise ValueError(
                "alpha trains the equations together with a logit that weighs them, "
                "and the logit needs variables. Pass concomitant='~ .' to use all the "
                "predictors, or with arrays concomitant=exog."
            )

    def _experts(self) -> ExpertsMethod:
        geometry = Geometry(intercept=self.layout.data.constant is not None)
        alpha = None if isinstance(self.alpha, str) else self.alpha
        return ExpertsMethod(Ridge(), geometry, tuning=None, alpha=alpha)

    @property
    def _given_count(self) -> int | None:
        return None if is_auto(self.n_clusters) else int(self.n_clusters)

    def check_assign(self, assign: Any) -> None:
        """Refuse an assignment rule that this model cannot use."""
        super().check_assign(assign)
        if self.alpha is not None and assign != "auto":
            raise ValueError(
                "With alpha, the logit is trained with the equations and weighs them "
                "for new rows too. Leave out assign."
            )

    def _estimate(
        self, effort: Effort, seed: int, start: np.ndarray | None, assign: Any
    ) -> tuple[Method, Fit, Any]:
        if self.alpha is None:
            return super()._estimate(effort, seed, start, assign)
        if start is not None:
            raise ValueError(NO_LABELS.format("start_labels"))
        rng = Stream.SEARCH.rng(seed)
        return self._experts().choose_and_fit(self.sample, rng, self._given_count)

    def _results(self, method: Method, fit: Fit, **options: Any) -> Any:
        if self.alpha is not None and options["covariance_request"].kind != "auto":
            raise ValueError(
                "With alpha, the coefficients are shrunk and have no standard errors. "
                "Leave out cov_type, or alpha."
            )
        return super()._results(method, fit, **options)

    def learner(self, assign: Any, effort: Effort) -> Learner:
        """Return what fits a training fold, every automatic choice included."""
        if self.alpha is None:
            return super().learner(assign, effort)
        return _Chooser(self._experts(), self._given_count)
