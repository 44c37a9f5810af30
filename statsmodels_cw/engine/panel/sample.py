"""The rows of a panel: its groups are the entities."""

import numpy as np

from ..dependence import Split
from ..sample import Sample


class PanelSample(Sample):
    """Rows with an entity and a period, at most one for each pair."""

    @property
    def predicts_new_groups(self) -> bool:
        """False: a new entity's effect and cluster cannot be known."""
        return False

    def splits(self, count: int, rng: np.random.Generator, by_row: bool) -> list[Split]:
        """Return up to `count` folds; `by_row` holds out a stretch of each entity.

        The stretches fall in different periods, and a row stays in if its entity or
        its period would otherwise be lost to the training rows.
        """
        if not by_row:
            return super().splits(count, rng, by_row)
        assert self.time is not None
        entities, (places, lengths) = self.units, places_in_time(self)
        turn = rng.permutation(entities.max() + 1)[entities]
        folds = (places * count // lengths + turn) % count
        # Periods that most rows have to themselves cannot carry time effects.
        kept = [entities] + [self.time] * (2 * len(np.unique(self.time)) <= len(self))
        splits = []
        for fold in range(count):
            test = folds == fold
            for codes in kept:
                test &= np.bincount(codes, self.w * ~test)[codes] > 0
            splits.append((np.flatnonzero(~test), np.flatnonzero(test)))
        return [split for split in splits if len(split[1])]


def places_in_time(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return how many rows of its entity come before each row, and how many it has."""
    assert sample.time is not None
    entities = sample.units
    sizes, order = np.bincount(entities), np.lexsort((sample.time, entities))
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
    return places, sizes[entities]
