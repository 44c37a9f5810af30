"""The starts and moves that suit one kind of problem."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .moves import Move

Starts = Callable[[Any, int, np.random.Generator], np.ndarray]


class Strategy(NamedTuple):
    """The first partitions, the moves, and what follows a move before the loop."""

    starts: Starts
    moves: tuple[Move, ...]
    costly: bool = False  # whether a child takes so long that a round has fewer
    anneal: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None
