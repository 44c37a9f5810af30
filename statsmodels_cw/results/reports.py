"""Everything that presents a fit."""

from .descriptions import Descriptions
from .frames import Frames
from .pictures import Pictures
from .summaries import Summaries


class Reports(Summaries, Descriptions, Frames, Pictures):
    """A fit's summary, tables, frames and plots."""
