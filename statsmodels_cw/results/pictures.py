"""The plot methods of a fit."""

from .fitted import Fitted


class Pictures(Fitted):
    """The plot methods of a fit."""
