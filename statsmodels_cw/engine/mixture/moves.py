"""New starts made from a mixture that is already good."""

from itertools import combinations

import numpy as np

from ...runtime.memory import chunks
from ..levels import levels
from .logit import softmax
from .steps import Mixture

_CUTS, _CORES = 4, 2
_SPLITS = 8
_TRADES, _DEAREST_TRADE = 4, 30.0  # the loss of log-likelihood that EM may make good
_SEED_SIZES = (3, 12)  # of a rare component, in multiples of the least size


class _Parent:
    """What a mixture (1, K, w) says about the units."""

    def __init__(self, mixture: Mixture, theta: np.ndarray) -> None:
        self.problem = problem = mixture.problem
        self.logs = mixture.log_joint(theta)[0]
        self.residuals = problem.mean_by_unit(mixture.residuals(theta)[0])
        self.x = problem.mean_by_unit(problem.matrix.z[:, :-1].T)

    def without(self, gone: int) -> np.ndarray:
        """Return the labels once a component is dissolved."""
        others = np.delete(np.arange(len(self.logs)), gone)
        return others[self.logs[others].argmax(axis=0)].astype(self.problem.label_type)

    def cut(
        self, gone: int, cut: int, kind: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return labels in which one component is dissolved, and halves another."""
        labels = self.without(gone)
        if (inside := labels == cut).any():
            along = rng.normal(size=len(self.x)) @ self.x
            along -= np.median(along[inside])
            # Into parallel planes, crossing ones, a core and its fringe, or two ends.
            residuals = self.residuals[cut]
            key = (residuals, residuals * along, self.logs[cut], along)[kind]
            labels[inside & (key > np.median(key[inside]))] = gone
        return labels

    def core(self, gone: int) -> np.ndarray:
        """Return labels in which a component keeps the half that it fits best."""
        labels, size = self.without(gone), np.sum(self.logs.argmax(axis=0) == gone)
        labels[np.argsort(-self.logs[gone])[: size // 2]] = gone
        return labels


def rearranged(
    mixture: Mixture, theta: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return partitions in which one component is dissolved, and made anew."""
    parent, count = _Parent(mixture, theta), theta.shape[1]
    order = np.resize(rng.permutation(count), _CUTS + _CORES)
    children = [
        parent.cut(gone, (gone + rng.integers(1, count)) % count, kind, rng)
        for kind, gone in enumerate(order[:_CUTS])
    ]
    return np.stack([*children, *map(parent.core, order[_CUTS:])])


def split(mixture: Mixture, theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return partitions in which the last component, a spare one, halves another."""
    parent, spare = _Parent(mixture, theta), theta.shape[1] - 1
    pairs = [(k, kind) for kind in range(_CUTS) for k in rng.permutation(spare)]
    chosen = np.linspace(0, len(pairs) - 1, min(len(pairs), _SPLITS)).astype(int)
    return np.stack([parent.cut(spare, *pairs[i], rng) for i in chosen])


def from_worst_fitted(mixture: Mixture, theta: np.ndarray) -> np.ndarray:
    """Return starts where the least useful component takes the worst fitted units."""
    problem, parent = mixture.problem, _Parent(mixture, theta)
    shares, by_unit = softmax(parent.logs)
    counts = np.ones(problem.n_units) if mixture.counts is None else mixture.counts
    priors = shares @ counts / counts.sum()
    # The log-likelihood that is lost if a component's prior goes to the others.
    left = np.maximum(1 - shares, 1e-300) / np.maximum(1 - priors, 1e-300)[:, None]
    gone = int(np.argmax(np.log(left) @ counts))
    order = np.argsort(by_unit / problem.unit_sizes)
    rows_before = problem.unit_sizes[order].cumsum() - problem.unit_sizes[order]
    labels = np.tile(parent.without(gone), (len(_SEED_SIZES), 1))
    for child, size in zip(labels, _SEED_SIZES, strict=True):
        child[order[rows_before < size * problem.min_size]] = gone
    return mixture.from_labels(labels)


def relabelled(mixture: Mixture, theta: np.ndarray) -> np.ndarray:
    """Return the likeliest starts in which two components trade a level's rows.

    With parallel lines, nothing says which line of one level continues which line of
    another, and EM cannot get from one answer to the other.
    """
    z, block = mixture.problem.matrix.z[:, :-1], mixture.blocks[0]
    own = (mixture.places[0, block] >= 0) & ~mixture.common[block]
    found = list(levels(mixture.sample.x))
    if not found or not own.any():
        return theta[:0]
    totals = np.array([z[rows].sum(axis=0) for rows in found])
    directions = np.zeros(totals.shape)  # of the coefficients that lift one level
    gram = z[:, own].T @ z[:, own]
    directions[:, own] = np.linalg.lstsq(gram, totals[:, own].T, rcond=None)[0].T
    starts = []
    for total, direction in zip(totals, directions, strict=True):
        if total @ direction > (1 - 1e-6) * total[0]:  # the level has a coefficient
            heights = theta[0, :, block] @ total / total[0]
            for a, b in combinations(range(len(heights)), 2):
                start = theta[0].copy()
                start[[a, b], block] += np.outer(
                    heights[[b, a]] - heights[[a, b]], direction
                )
                starts.append(start)
    if not starts:
        return theta[:0]
    batch = np.array([theta[0], *starts])
    runs = chunks(len(batch), mixture.problem.member_size)
    values = np.concatenate([mixture.evaluate(batch[run])[0] for run in runs])
    best = 1 + np.argsort(-values[1:], kind="stable")[:_TRADES]
    return batch[best[values[best] > values[0] - _DEAREST_TRADE]]
