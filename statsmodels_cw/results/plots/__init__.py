"""The plot methods of a fit; `report` does the drawing."""

from .components import ComponentPlots
from .rows import RowPlots
from .terms import TermPlots


class Plots(RowPlots, TermPlots, ComponentPlots):
    """Each method draws in the `ax` or `fig` given, or else in a new figure."""
