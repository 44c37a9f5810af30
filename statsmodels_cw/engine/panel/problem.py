"""A panel's entities, as a problem for the partition search."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..partitioning import ALL, PLAIN, Change, Members, Partitioning, Variants
from .moments import Moments

_RACE_ENTITIES = 1_000


class Planes(NamedTuple):
    """The fitted clusters of B partitions."""

    forms: np.ndarray  # (B, K, c)
    paths: np.ndarray  # (B, K, T)
    criterion: np.ndarray  # (B,)


@dataclass
class PanelProblem(Partitioning):
    """Entities to split. To the search each is one row, and sizes count entities."""

    moments: Moments
    count: int
    min_size: int = 1
    unit: float = 1.0  # of the criterion
    share: float = 1.0  # of all the entities, in a subsample

    def __post_init__(self) -> None:
        self.n_rows = self.n_units = len(self.moments)
        self.unit_sizes = np.ones(self.n_units, np.int32)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return self.count

    @property
    def slot_size(self) -> int:
        """How many numbers one cluster's sums are."""
        return self.moments.width

    @property
    def race_size(self) -> int:
        """The entities that the starts need."""
        return max(_RACE_ENTITIES, 100 * self.count)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        """Return a problem on `size` random entities, and which they are."""
        drawn = np.sort(rng.choice(self.n_units, min(size, self.n_units), False))
        share = len(drawn) / self.n_units
        min_size = max(1, int(self.min_size * share))
        moments = self.moments.take(drawn)
        return replace(self, moments=moments, min_size=min_size, share=share), drawn

    def per_row(self, values: np.ndarray) -> np.ndarray:
        """Return the values as they are."""
        return values

    def unit_labels(self, row_labels: np.ndarray) -> np.ndarray:
        """Return the entities' labels in the search's own type."""
        return row_labels.astype(self.label_type)

    def sums(self, shares: np.ndarray, variants: Variants = PLAIN) -> np.ndarray:
        """Return the sums (B * K, width) of memberships (B, K, N)."""
        counts = variants.member_counts()
        weights = shares.astype(float) if counts is None else shares * counts[:, None]
        sums = self.moments.sums(weights, variants.responses())
        return sums.reshape(-1, sums.shape[2])

    def changes(self, old: np.ndarray, new: np.ndarray, variants: Variants) -> Change:
        """Return what going from the `old` labels to the `new` ones changes."""
        moves = self.indicators(new).view(np.int8) - self.indicators(old).view(np.int8)
        sizes = self.sizes(new, variants) - self.sizes(old, variants)
        return Change(self.sums(moves, variants), sizes, np.any(old != new, axis=1))

    def fit(self, sums: np.ndarray, sizes: np.ndarray) -> Planes:
        """Fit every cluster of a batch from its sums."""
        solution = self.moments.solve(sums.reshape(*sizes.shape, -1))
        paths = self.moments.paths(solution)
        return Planes(solution.forms, paths, solution.criterion / self.share)

    def distances(
        self, planes: Planes, variants: Variants = PLAIN, members: Members = ALL
    ) -> np.ndarray:
        """Return each entity's sum of squared residuals in each cluster, (B, K, N)."""
        y = variants.responses(members)
        return self.moments.distances(planes.forms[members], planes.paths[members], y)

    def in_user_units(self, criterion: np.ndarray) -> np.ndarray:
        """Return sums of squared residuals in the response's units."""
        return criterion * self.unit
