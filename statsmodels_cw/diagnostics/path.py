"""The walk from model to model, on one small factor of the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from ..engine.exact import triangular_factor
from .regression import EXACT
from .span import Span, lengths, orthonormal


class Step(NamedTuple):
    """A model, and the move that led to it."""

    action: str  # "start", "add" or "drop"
    term: str
    df: int  # the independent columns that the move adds or drops
    rank: int
    ssr: float
    F: float = np.nan
    pvalue: float = np.nan


@dataclass(frozen=True)
class Rule:
    """Which moves are allowed, and which is best."""

    direction: str
    criterion: str
    alpha_enter: float
    alpha_remove: float

    def choose(self, now: Step, moves: list[Step], n: int) -> Step | None:
        """Return the best move, or None if none is worth making."""
        drops = [move for move in moves if move.action == "drop"]
        if redundant := [move for move in drops if not move.df]:
            return redundant[-1]
        if self.criterion == "f":
            if weak := [move for move in drops if move.pvalue > self.alpha_remove]:
                return max(weak, key=lambda move: move.pvalue)
            strong = [
                move
                for move in moves
                if move.action == "add" and move.pvalue < self.alpha_enter
            ]
            # F settles it between p-values that have underflowed to zero.
            return min(strong, key=lambda move: (move.pvalue, -move.F), default=None)
        penalty = 2 if self.criterion == "aic" else np.log(n)
        best = min([now, *moves], key=lambda s: n * np.log(s.ssr) + penalty * s.rank)
        return None if best is now else best


class Candidates:
    """Terms to choose among.

    One QR factorisation turns the n rows into as many as there are columns. Each
    step then factorises the current model once, and reads every neighbour from it.

    Parameters
    ----------
    columns : dict
        Each term's columns, which may be dependent.
    y, root_weights : ndarray
        The response, and the roots of the weights.
    factors : dict
        The factors of each term that may come and go; the others always stay.
    """

    def __init__(
        self,
        columns: dict[str, np.ndarray],
        y: np.ndarray,
        root_weights: np.ndarray,
        factors: dict[str, frozenset[str]],
    ) -> None:
        data = np.column_stack([*columns.values(), y])
        data *= root_weights[:, None]
        factor = triangular_factor(data)
        self.n, self.y = len(y), factor[:, -1]
        self.x = factor[:, :-1] / lengths(factor[:, :-1])
        widths = [block.shape[1] for block in columns.values()]
        self.owner = np.repeat(np.arange(len(columns)), widths)
        self.terms = list(columns)
        self.fixed = frozenset(columns.keys() - factors.keys())
        self.margins = {
            term: {other for other in factors if factors[other] < own}
            for term, own in factors.items()
        }
        # Exact fits tie at this sum, so that rounding does not choose among them.
        self.floor = max(EXACT * self.y @ self.y, np.finfo(float).tiny)

    def walk(self, rule: Rule) -> tuple[list[str], list[Step]]:
        """Return the terms chosen, and the steps taken."""
        model = self._start(rule.direction)
        steps: list[Step] = []
        move: Step | None = Step("start", "", 0, 0, 0.0)
        seen = set()
        while move is not None:
            seen.add(model)
            inside = np.array([term in model for term in self.terms], bool)[self.owner]
            span = Span(self.x[:, inside])
            ssr = max(np.sum(span.outside(self.y) ** 2), self.floor)
            now = move._replace(rank=span.rank, ssr=ssr)
            steps.append(now)
            moves: list[Step] = []
            if rule.direction != "forward":
                moves += self._drops(model, span, self.owner[inside], now)
            if rule.direction != "backward":
                moves += self._additions(model, span, now)
            moves = [move for move in moves if model ^ {move.term} not in seen]
            if move := rule.choose(now, moves, self.n):
                model ^= {move.term}
        return [term for term in self.terms if term in model], steps

    def _start(self, direction: str) -> frozenset[str]:
        if direction == "forward":
            return self.fixed
        if self.x.shape[1] < self.n or Span(self.x).rank < self.n:
            return frozenset(self.terms)
        raise ValueError(
            f"The full model fits its {self.n} rows exactly, so "
            f"direction={direction!r} cannot start from it. Use direction='forward', "
            "or ClusterwisePLS."
        )

    def _drops(
        self, model: frozenset[str], span: Span, owner: np.ndarray, now: Step
    ) -> Iterator[Step]:
        needed = self.fixed.union(*(self.margins.get(term, ()) for term in model))
        effects = self.y @ span.basis
        for j, term in enumerate(self.terms):
            if term in model and term not in needed:
                block = np.flatnonzero(owner == j)
                lost = orthonormal((span.testable(block) @ span.root[block]).T, 0)
                df, loss = lost.shape[1], np.sum((effects @ lost) ** 2)
                loss *= loss > self.floor
                test = self._partial_f(loss, df, now.ssr, now.rank)
                yield Step("drop", term, df, now.rank - df, now.ssr + loss, *test)

    def _additions(
        self, model: frozenset[str], span: Span, now: Step
    ) -> Iterator[Step]:
        x, y = span.outside(self.x), span.outside(self.y)
        for j, term in enumerate(self.terms):
            if term not in model and self.margins[term] <= model:
                added = orthonormal(x[:, self.owner == j])
                df, rank = added.shape[1], now.rank + added.shape[1]
                if df and rank < self.n:
                    ssr = max(np.sum((y - added @ (y @ added)) ** 2), self.floor)
                    test = self._partial_f(max(now.ssr - ssr, 0), df, ssr, rank)
                    yield Step("add", term, df, rank, ssr, *test)

    def _partial_f(
        self, change: float, df: int, ssr: float, rank: int
    ) -> tuple[float, float]:
        """Test a term, given the larger model's `ssr` and `rank`."""
        if not df:
            return np.nan, np.nan
        statistic = change / df / (ssr / (self.n - rank))
        return statistic, fdtrc(df, self.n - rank, statistic)
