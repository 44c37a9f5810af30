"""What the parts of a results class share."""

from typing import Any

from .analysis import Analysis
from .kept import Kept
from .layout import Layout


class Fitted(Kept):
    """A model, its data's names, and what was learnt from it."""

    def __init__(self, model: Any, layout: Layout, analysis: Analysis) -> None:
        self.model, self._layout, self._analysis = model, layout, analysis
