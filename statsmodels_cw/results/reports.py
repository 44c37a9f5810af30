"""Everything that presents a fit."""

from .descriptions import Descriptions
from .frames import Frames
from .plots import Plots
from .summaries import Summaries
from .table import Tables


class Reports(Summaries, Tables, Descriptions, Frames, Plots):
    """A fit's summary, tables, frames and plots."""
