"""Everything that presents a fit."""

from .frames import Frames
from .plots import Plots
from .summaries import Summaries


class Reports(Summaries, Frames, Plots):
    """A fit's summary, tables, frames and plots."""
