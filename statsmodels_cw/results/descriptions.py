"""A fit's profile and equations."""

from .fitted import Fitted


class Descriptions(Fitted):
    """A fit's profile and equations."""
