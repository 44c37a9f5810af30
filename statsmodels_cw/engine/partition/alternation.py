"""The paper's loop, on a batch: fit each cluster, move each row, repeat."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...runtime.memory import chunks
from ...runtime.progress import Progress
from ...runtime.workers import run_tasks
from ..partitioning import PLAIN, Partitioning, Variants

MAX_STEPS = 500
BATCH_SIZE = 2**19  # numbers in play in one task
_PATIENCE = 4  # steps without a new best, after which PLS is taken to be cycling
_PROGRESS = 1e-8  # a smaller relative gain is not a new best
_HOPE = 12  # a member is dropped if this many steps like its last would not do


@dataclass(frozen=True)
class Partitions:
    """A batch of partitions; the criterion is infinite if a cluster is too small."""

    labels: np.ndarray  # (B, units)
    criterion: np.ndarray  # (B,)
    steps: np.ndarray  # (B,) fits spent on each

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, members: np.ndarray | slice) -> Self:
        parts = (self.labels, self.criterion, self.steps)
        return type(self)(*(part[members] for part in parts))

    @classmethod
    def join(cls, batches: list[Self]) -> Self:
        """Return several batches as one."""
        parts = zip(*((b.labels, b.criterion, b.steps) for b in batches), strict=True)
        return cls(*map(np.concatenate, parts))


def alternate(
    problem: Partitioning,
    labels: np.ndarray,
    variants: Variants = PLAIN,
    max_steps: int = MAX_STEPS,
    to_beat: np.ndarray | None = None,
) -> Partitions:
    """Run each partition to convergence and return the best that it met.

    Members with no hope of getting below their `to_beat` stop early.
    """
    count, n_clusters = len(labels), problem.n_clusters
    best = Partitions(labels.copy(), np.full(count, np.inf), np.zeros(count, int))
    active, stalled = np.arange(count), np.zeros(count, int)
    sums = problem.sums(problem.indicators(labels), variants)
    sizes = problem.sizes(labels, variants)
    for step in range(1, max_steps + 1):
        planes = problem.fit(sums, sizes)
        criterion = np.where(sizes.min(1) < problem.min_size, np.inf, planes.criterion)
        previous = best.criterion[active]
        better = criterion < previous
        best.labels[active[better]] = labels[better]
        best.criterion[active[better]] = criterion[better]
        best.steps[active] = step
        if step == max_steps:
            break
        no_gain = criterion + _PROGRESS * np.abs(criterion) >= previous
        stalled = (stalled + 1) * no_gain
        going = stalled < _PATIENCE
        if to_beat is not None and step > 2:
            with np.errstate(invalid="ignore"):
                reach = criterion - _HOPE * np.abs(previous - criterion)
            going &= ~(reach > to_beat[active])

        moved = problem.nearest(planes, variants)
        change, resized, busy = problem.changes(labels, moved, variants)
        if (sizes + resized).min() < problem.min_size:
            refill(problem, planes, moved, sizes + resized, variants)
            change, resized, busy = problem.changes(labels, moved, variants)
        going &= busy
        if not going.any():
            break
        labels, sizes = moved, sizes + resized
        sums += change
        if not going.all():
            active, stalled = active[going], stalled[going]
            labels, sizes = labels[going], sizes[going]
            sums, variants = sums[going.repeat(n_clusters)], variants.members(going)
    return best


def descend(
    problem: Partitioning,
    labels: np.ndarray,
    variants: Variants = PLAIN,
    max_steps: int = MAX_STEPS,
    *,
    to_beat: np.ndarray | None = None,
    n_jobs: int | None = 1,
    progress: Progress | None = None,
) -> Partitions:
    """Run `alternate` on any number of partitions, in batches of bounded size."""
    tasks = []
    for run in chunks(len(labels), problem.member_size, BATCH_SIZE):
        target = None if to_beat is None else to_beat[run]
        tasks.append((problem, labels[run], variants.members(run), max_steps, target))
    return Partitions.join(run_tasks(alternate, tasks, n_jobs, progress))


def refill(
    problem: Partitioning,
    planes: Any,
    labels: np.ndarray,
    sizes: np.ndarray,
    variants: Variants = PLAIN,
) -> None:
    """Bring small clusters up to size, in place, with the units that lose least."""
    short = np.flatnonzero(sizes.min(axis=1) < problem.min_size)
    distances = problem.distances(planes, variants, short)
    counted = problem.counted_sizes(variants.members(short))
    labels[short] = fill_clusters(labels[short], distances, counted, problem.min_size)


def fill_clusters(
    labels: np.ndarray, distances: np.ndarray, unit_sizes: np.ndarray, min_size: int
) -> np.ndarray:
    """Return labels with each cluster's shortfall taken from those that can spare."""
    labels = labels.copy()
    count, n_clusters, n_units = distances.shape
    unit_sizes = np.broadcast_to(unit_sizes, labels.shape)
    each = np.arange(count)[:, None]
    # Enough candidates even if every other cluster keeps its own cheapest.
    shortlist = min(n_units, 2 * n_clusters * min_size)
    for _ in range(n_clusters):
        slots = (labels + each * n_clusters).ravel()
        sizes = np.bincount(slots, unit_sizes.ravel(), count * n_clusters)
        spare = sizes.reshape(count, n_clusters) - min_size
        if spare.min() >= 0:
            break
        needy = spare.argmin(axis=1)[:, None]
        loss = distances[each[:, 0], needy[:, 0]]
        loss = loss - np.take_along_axis(distances, labels[:, None], axis=1)[:, 0]
        loss[(unit_sizes == 0) | (unit_sizes > spare[each, labels])] = np.inf
        order = np.argpartition(loss, shortlist - 1, axis=1)[:, :shortlist]
        order = order[each, np.argsort(loss[each, order], axis=1, kind="stable")]
        donors, gifts = labels[each, order], unit_sizes[each, order]
        gifts = gifts * np.isfinite(loss[each, order])
        by_donor = gifts[:, None] * (donors[:, None] == np.arange(n_clusters)[:, None])
        given = np.take_along_axis(by_donor.cumsum(axis=2), donors[:, None], axis=1)
        gifts = gifts * (given[:, 0] <= spare[each, donors])
        taken = (gifts > 0) & (gifts.cumsum(axis=1) - gifts < -spare[each, needy])
        labels[each, order] = np.where(taken, needy, donors)
    return labels
