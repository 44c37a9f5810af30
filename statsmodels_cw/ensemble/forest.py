"""Randomised trees that say which training rows a new row resembles."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from ..engine.sample import Sample
from ..runtime.memory import chunks

_MOST_TRIED = 32  # columns at each split
_MOST_ROWS = 20_000  # that shape a tree; all rows then fill its leaves
_GREEDY_SHARE = 0.6  # of the rows and of the columns, for a tree of best splits


def leaf_limits(sample: Sample, size: int) -> dict[str, float]:
    """Return tree options that leave no leaf to rows of little weight."""
    share = size * float(np.median(sample.w) / sample.w.sum()) / 2
    return {"min_samples_leaf": size, "min_weight_fraction_leaf": min(share, 0.5)}


def _random_tree(sample: Sample, leaf_size: int, rng: np.random.Generator) -> Any:
    from sklearn.tree import ExtraTreeRegressor

    grower = ExtraTreeRegressor(
        **leaf_limits(sample, leaf_size),
        max_features=min(sample.x.shape[1], _MOST_TRIED),
        random_state=rng.integers(2**31),
    )
    return grower.fit(sample.x, sample.y, sample.w, check_input=False).tree_


def _greedy_tree(sample: Sample, leaf_size: int, rng: np.random.Generator) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    sizes = (len(sample), min(sample.x.shape[1], _MOST_TRIED), leaf_size)
    n_rows, n_tried, leaf_size = (round(_GREEDY_SHARE * size) for size in sizes)
    part = sample.draw(n_rows, rng)
    grower = DecisionTreeRegressor(
        **leaf_limits(part, leaf_size),
        max_features=n_tried,
        random_state=rng.integers(2**31),
    )
    return grower.fit(part.x, part.y, part.w, check_input=False).tree_


@dataclass(frozen=True)
class Forest:
    """All the trees' nodes, depth first, so that a left child follows its parent.

    These arrays take a fifth of the memory of scikit-learn's trees, and their
    pickle does not depend on its version.
    """

    roots: np.ndarray
    column: np.ndarray  # negative in a leaf
    threshold: np.ndarray
    to_right: np.ndarray  # how far ahead the right child stands
    contents: csr_array  # (nodes, n) the training rows in each leaf
    weights: np.ndarray  # (n,)
    importance: np.ndarray  # each column's share in the splits' gain

    @classmethod
    def grow(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        n_trees: int,
        leaf_size: int,
        rng: np.random.Generator,
    ) -> Self:
        """Grow trees that predict y (n, q)."""
        x, rows = x.astype(np.float32), np.arange(len(x), dtype=np.int32)
        sample = Sample(x, y, weights)
        nodes, contents, importance = [], [], np.full(x.shape[1], 1e-9)
        for number in range(n_trees):
            # Best splits find sharp edges; grown to single rows, they follow noise.
            grow = _greedy_tree if number % 2 and leaf_size > 1 else _random_tree
            tree = grow(sample.draw(_MOST_ROWS, rng), leaf_size, rng)
            to_right = tree.children_right - np.arange(tree.node_count)
            column, threshold = tree.feature.astype("i4"), tree.threshold.astype("f4")
            nodes.append((column, threshold, to_right.astype("i4")))
            entries = np.ones(len(x), bool), (tree.apply(x).astype("i4"), rows)
            contents.append(csr_array(entries, shape=(tree.node_count, len(x))))
            importance += np.maximum(tree.compute_feature_importances(), 0)
        roots = np.cumsum([0, *(part.shape[0] for part in contents[:-1])])
        column, threshold, to_right = map(np.concatenate, zip(*nodes, strict=True))
        stacked = csr_array(vstack(contents, format="csr"))
        importance /= importance.sum()
        return cls(roots, column, threshold, to_right, stacked, weights, importance)

    def _leaves(self, x: np.ndarray, roots: np.ndarray) -> np.ndarray:
        """Return the leaf of each (tree, row), flat."""
        node = roots.repeat(len(x))
        row_start = np.tile(np.arange(len(x)) * x.shape[1], len(roots))
        moving = np.flatnonzero(self.column[node] >= 0)
        while len(moving):
            at = node[moving]
            left = x.take(row_start[moving] + self.column[at]) <= self.threshold[at]
            at += np.where(left, 1, self.to_right[at])
            node[moving] = at
            moving = moving[self.column[at] >= 0]
        return node

    def average(self, values: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Average the training rows' `values` (n, ...) over each new row's leaves."""
        flat = np.c_[np.ones(len(values)), values.reshape(len(values), -1)]
        flat *= self.weights[:, None]
        x = np.ascontiguousarray(np.clip(x, -1e30, 1e30), np.float32)
        total = np.zeros((len(x), flat.shape[1] - 1))
        for run in chunks(len(self.roots), total.size, 2**19):
            roots = self.roots[run]
            leaves, places = np.unique(self._leaves(x, roots), return_inverse=True)
            sums = self.contents[leaves] @ flat
            means = sums[:, 1:] / sums[:, :1]
            total += means[places.reshape(len(roots), len(x))].sum(axis=0)
        return total.reshape(len(x), *values.shape[1:]) / len(self.roots)
