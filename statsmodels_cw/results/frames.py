"""A fit as broom's data frames."""

from .fitted import Fitted


class Frames(Fitted):
    """A fit as broom's data frames."""
