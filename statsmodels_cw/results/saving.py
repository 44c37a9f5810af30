"""Saving and loading."""

from .fitted import Fitted


class Saving(Fitted):
    """Saving and loading."""
