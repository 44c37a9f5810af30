"""A fit as a file knows it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..assign import Predictor
from ..engine.fit import Fit
from ..engine.sample import Sample
from ..evidence.domain import Domain
from ..evidence.explanation import Evidence
from ..evidence.intervals import Calibration
from ..inference.base import Covariance, CovarianceRequest


@dataclass(frozen=True)
class Remains:
    """What was learnt from the rows before they were removed."""

    figures: dict[str, Any]  # by their public names
    cluster_figures: list[dict[str, Any]]  # by cluster, then by response
    covariance: Covariance | None = None
    evidence: Evidence | None = None
    domain: Domain | None = None
    calibrations: dict[tuple[str, bool], Calibration] = field(default_factory=dict)


@dataclass(frozen=True)
class Saved:
    """All that rebuilds a fit; the rest is resampled from the seed."""

    model: str
    options: dict[str, Any]
    data: Any  # without its rows if there are `remains`
    fit: Fit
    predictor: Predictor
    assign: Any = "auto"
    seed: int = 0
    disp: bool | None = None
    penalty: float | None = None  # that a mixture's alpha="auto" chose
    request: CovarianceRequest = field(default_factory=CovarianceRequest)
    choice: Any = None
    remains: Remains | None = None


@dataclass(frozen=True)
class FoldCalibration(Calibration):
    """Intervals of a format-1 file without rows, from its folds' whole predictors."""

    predictors: tuple[Predictor, ...]

    def standard_errors(
        self, rows: Sample, memberships: np.ndarray, between: np.ndarray, method: str
    ) -> np.ndarray:
        """Return the jackknife's errors of the mean; NaN if the folds were not kept."""
        if not self.predictors:
            return np.full_like(between, np.nan)
        values = [fold.predict(rows, method) for fold in self.predictors]
        return np.sqrt(self.variance_factors * (len(values) - 1) * np.var(values, 0))
