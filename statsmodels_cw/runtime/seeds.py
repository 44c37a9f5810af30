"""One seed gives every job a random stream of its own."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """The jobs. Each draws the same numbers whichever others have run."""

    SEARCH = 0
    ASSIGN = 1
    FOLDS = 2
    CHOICE = 3
    BOOTSTRAP = 4
    PERMUTATION = 5
    SUBSAMPLE = 6

    def rng(self, seed: int) -> np.random.Generator:
        """Return this job's generator."""
        return np.random.default_rng([seed, self.value])
