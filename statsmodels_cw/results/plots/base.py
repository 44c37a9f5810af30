"""What the plot methods share."""

from typing import Any

import numpy as np

from ...report.term_plots import curve_points
from ..accuracy import response_position
from ..fitted import Fitted
from ..layout import check_alpha


def percent_level(alpha: float) -> str:
    """Return '95%' for 0.05."""
    check_alpha(alpha)
    return f"{100 * (1 - alpha):g}%"


class Plotting(Fitted):
    """What the plot methods share."""

    clusters: Any

    def _response_position(self, response: Any) -> int:
        return response_position(self._layout.data.response_names, response)

    def _points(self) -> tuple[np.ndarray | None, str]:
        """Return where the predictors lie along a curve, if they do, and the label."""
        if self.model.curve is not None:
            return self.model.curve.grid, "grid"
        return curve_points(self._layout.predictor_names), "predictor"
