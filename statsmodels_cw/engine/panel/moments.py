"""The M-step of a panel: sums over entities in, slopes and time effects out."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .effects import Calendar, Grid, Table, times

NEGLIGIBLE = 1e-12  # a sum of squares, of columns whose own is one


class Solution(NamedTuple):
    """The least-squares fits of B partitions. The response is the last of c columns."""

    forms: np.ndarray  # (B, K, c) times the columns gives y - x b
    time_effects: np.ndarray  # (B, K, c, T) of each column, in each cluster
    gram: np.ndarray  # (B, m, m) of the joint design and y, net of all the effects
    criterion: np.ndarray  # (B,)


@dataclass(frozen=True)
class Moments:
    """Each entity's cross-products of d predictors, the response and the periods.

    Entity effects are already taken out. A cluster's are the sum of its entities'.
    """

    calendar: Calendar
    n_own: int  # the first predictors have a coefficient for each cluster
    xx: np.ndarray  # (N, d, d)
    xt: Table  # (N, d * T)
    y: Table  # (N, d + 1 + T) with the predictors, itself and the periods

    @classmethod
    def of(cls, grid: Grid, columns: np.ndarray, n_own: int) -> Self:
        """Sum the columns (n, d + 1) over each entity."""
        x = columns[:, :-1]
        xx = np.empty((grid.n_entities, x.shape[1], x.shape[1]))
        for j, column in enumerate(x.T):
            xx[:, j] = grid.by_entity(x * column[:, None])
        y = columns[:, -1:]
        parts = [grid.by_entity(columns * y), grid.by_period(y)]
        joined = (
            sparse.hstack(parts, "csr")
            if sparse.issparse(parts[1])
            else np.hstack(parts)
        )
        return cls(grid.calendar, n_own, xx, grid.by_period(x), joined)

    def __len__(self) -> int:
        return len(self.xx)

    def take(self, entities: np.ndarray) -> Self:
        """Return the moments of some entities."""
        parts = {name: getattr(self, name)[entities] for name in ("xx", "xt", "y")}
        return replace(self, calendar=self.calendar.take(entities), **parts)

    @cached_property
    def _tables(self) -> list[Table]:
        xx = self.xx.reshape(len(self), self.xx[0].size)
        return [
            self.y,
            xx,
            self.xt,
            self.calendar.weights,
            self.calendar.pattern_of_entity,
        ]

    @property
    def width(self) -> int:
        """The number of sums that describe a cluster."""
        return sum(table.shape[1] for table in self._tables)

    def sums(self, memberships: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
        """Add up by memberships (B, K, N); `y` is a table for each of the B."""
        own, *others = self._tables
        first = times(memberships, own) if y is None else memberships @ y
        return np.concatenate([first, *(times(memberships, t) for t in others)], axis=2)

    def selection(self, n_clusters: int) -> np.ndarray:
        """Return (K, c, m): where each cluster's columns stand in the joint design."""
        columns = np.arange(self.xx.shape[1] + 1)
        block = np.where(
            columns < self.n_own, np.arange(n_clusters)[:, None], n_clusters - 1
        )
        places = block * self.n_own + columns
        return np.eye(places.max() + 1)[places]

    def solve(self, sums: np.ndarray) -> Solution:
        """Fit the clusters of B partitions jointly, from their sums (B, K, width)."""
        size, count, d = *sums.shape[:2], self.xx.shape[1]
        ends = accumulate((table.shape[1] for table in self._tables), initial=0)
        y, xx, xt, weights, patterns = (sums[..., a:b] for a, b in pairwise(ends))
        grams = np.empty((size, count, d + 1, d + 1))
        grams[:, :, :d, :d] = xx.reshape(size, count, d, d)
        grams[:, :, d] = grams[:, :, :, d] = y[..., : d + 1]
        totals = np.concatenate([xt, y[..., d + 1 :]], axis=2)
        totals = totals.reshape(size, count, d + 1, weights.shape[2])

        selection = self.selection(count)
        gather = selection.reshape(count * (d + 1), -1).T

        def joint(values: np.ndarray) -> np.ndarray:
            return gather @ values.reshape(size, gather.shape[1], values.shape[3])

        if not self.calendar.effects.time:
            effects, gram = totals, joint(grams @ selection)
        elif self.calendar.effects.by_cluster:
            effects = self.calendar.time_effects(totals, weights, patterns)
            gram = joint((grams - totals @ effects.swapaxes(2, 3)) @ selection)
        else:
            pooled = weights.sum(1, keepdims=True), patterns.sum(1, keepdims=True)
            effects = self.calendar.time_effects(totals, *pooled)
            gram = joint(grams @ selection) - joint(totals) @ joint(effects).swapaxes(
                1, 2
            )
        ridge = NEGLIGIBLE * np.eye(len(gather) - 1)
        slopes = np.linalg.solve(gram[:, :-1, :-1] + ridge, gram[:, :-1, -1:])[..., 0]
        form = np.column_stack([-slopes, np.ones(size)])
        ssr = np.einsum("bi,bij,bj->b", form, gram, form)
        forms = (form @ gather).reshape(size, count, d + 1)
        return Solution(forms, effects, gram, np.maximum(ssr, 0))

    def paths(self, solution: Solution) -> np.ndarray:
        """Return each cluster's time effects, (B, K, T)."""
        own = np.einsum("bkc,bkct->bkt", solution.forms, solution.time_effects)
        if self.calendar.effects.by_cluster:
            return own
        return own.sum(axis=1, keepdims=True).repeat(own.shape[1], axis=1)

    def distances(
        self, forms: np.ndarray, paths: np.ndarray, y: np.ndarray | None = None
    ) -> np.ndarray:
        """Return each entity's sum of squared residuals in each cluster, (B, K, N)."""
        slopes = forms[..., :-1]

        def outer(other: np.ndarray) -> np.ndarray:
            products = slopes[..., None] * other[:, :, None]
            return products.reshape(*forms.shape[:2], products[0, 0].size)

        on_y = np.dstack([2 * slopes, forms[..., -1:], -2 * paths]) * forms[..., -1:]
        found = times(on_y, self.y.T) if y is None else on_y @ y.swapaxes(1, 2)
        found += times(outer(slopes), self._tables[1].T)
        if self.calendar.effects.time:
            found += times(outer(-2 * paths), self.xt.T) + self.calendar.squares(paths)
        return np.maximum(found, 0, out=found)
