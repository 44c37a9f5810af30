"""A fit together with what made it: what inference and evidence read."""

from dataclasses import dataclass

import numpy as np

from .method import Fit, Method
from .sample import Sample


@dataclass
class Estimate:
    """A method, its rows and its fit, and the settings for any further work."""

    method: Method
    sample: Sample
    fit: Fit
    seed: int = 0
    n_jobs: int | None = None
    disp: bool | None = None

    @property
    def searched(self) -> bool:
        """Whether the data chose the partition."""
        return self.fit.search is not None

    def rows_of(self, k: int) -> np.ndarray:
        """Return the positions of a cluster's rows, without those of weight zero."""
        return np.flatnonzero((self.fit.labels == k) & (self.sample.w > 0))
