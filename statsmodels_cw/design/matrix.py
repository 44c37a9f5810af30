"""One side of a formula as columns: patsy makes all but the plain numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import patsy
from patsy.builtins import C

from ..runtime.memory import chunks, require_memory
from .factor import Factor, Outcome, Variable
from .table import Table, as_slice, as_table
from .values import refuse_infinite

Term = tuple[str, ...]  # the names of its factors; the intercept has none
Coded = Mapping[str, Outcome]


@dataclass(frozen=True)
class Design:
    """How named variables become columns. Unlike patsy's, it can be saved."""

    terms: list[Term]
    widths: list[int]
    column_names: list[str]
    factors: dict[str, Factor]  # any other name in a term is a column of numbers
    constant_added: bool = False  # the first column, which the contrasts ignore
    by_position: list[str] | None = None  # the columns of an array, without a formula
    named: bool = True  # those are the user's own names

    @classmethod
    def of(cls, terms: list[Term], factors: Mapping[str, Factor], coded: Coded) -> Self:
        """Order and name the columns, as patsy does."""
        families: dict[frozenset[str], list[Term]] = {frozenset(): []}
        qualitative = {name for name, factor in factors.items() if factor.levels}
        for term in terms:
            families.setdefault(frozenset(term) - qualitative, []).append(term)
        terms = [t for family in families.values() for t in sorted(family, key=len)]
        used = {n: factors[n] for term in terms for n in term if n in factors}
        design = cls(terms, [], [], used)
        names = {term: list(term or ["Intercept"]) for term in terms}
        for name, factor in used.items():
            if factor.width > 1:
                names[name,] = [f"{name}[{j}]" for j in range(factor.width)]
        if crossed := design._crossed():
            info = design.info(crossed, coded)
            for term, run in zip(crossed, info.term_slices.values(), strict=True):
                names[term] = info.column_names[run]
        widths = [len(names[term]) for term in terms]
        return cls(terms, widths, [n for term in terms for n in names[term]], used)

    @classmethod
    def of_columns(cls, names: list[str], named: bool, constant: Any = None) -> Self:
        """Take numeric columns as they are; new rows may leave out the `constant`."""
        terms: list[Term] = [() if j == constant else (n,) for j, n in enumerate(names)]
        return cls(terms, [1] * len(names), names, {}, by_position=names, named=named)

    def with_constant(self, name: str) -> Self:
        """Put a constant first, leaving the other columns as they are."""
        added = replace(
            self, constant_added=True, column_names=[name, *self.column_names]
        )
        return replace(added, terms=[(), *self.terms], widths=[1, *self.widths])

    def constant_first(self) -> Self:
        """Give columns without a formula a first constant, in place of their own."""
        varying = self.of_columns(self.plain, self.named)
        return replace(varying, by_position=self.by_position).with_constant("const")

    @cached_property
    def slices(self) -> dict[Term, slice]:
        """Each term's columns."""
        edges = np.cumsum([0, *self.widths]).tolist()
        return dict(zip(self.terms, map(slice, edges, edges[1:]), strict=True))

    @cached_property
    def plain(self) -> list[str]:
        """The names of the numeric columns that are copied as they are."""
        return [term[0] for term in self.terms if term and term[0] not in self.factors]

    @cached_property
    def variables(self) -> list[str]:
        """The names of all the variables that it reads."""
        read = [v.name for factor in self.factors.values() for v in factor.variables]
        return list(dict.fromkeys([*read, *self.plain]))

    def keys(self, terms: Iterable[Term]) -> list[str]:
        """Name the variables of some terms, with each lag as a variable of its own."""
        factors = (self.factor(name) for term in terms for name in term)
        return list(dict.fromkeys(v.key for f in factors for v in f.variables))

    def factor(self, name: str) -> Factor:
        """Return a factor, be it only a column of numbers."""
        return self.factors.get(name) or Factor(name, None, [Variable(name, "number")])

    def columns(self, terms: Iterable[Term]) -> list[int]:
        """Return the places of some terms' columns."""
        every = range(len(self.column_names))
        return [j for term in terms for j in every[self.slices[term]]]

    def lags_of(self, names: list[str]) -> tuple[int, ...]:
        """Return the columns that read a lag of one of these variables."""
        read = ((n, v) for n, factor in self.factors.items() for v in factor.variables)
        lagged = {name for name, v in read if v.lag and v.name in names}
        return tuple(self.columns(t for t in self.terms if not lagged.isdisjoint(t)))

    def copies(self, table: Table) -> np.ndarray:
        """Give each column of the frame the column that is its copy, or else -1."""
        found = np.full(len(table.dtypes), -1)
        for name in self.plain:
            if table.dtypes[place := table.place(name)] == np.float64:
                found[place] = self.slices[name,].start
        return found

    def is_qualitative(self, term: Term) -> bool:
        """Tell whether some factor of `term` has levels."""
        return any(n in self.factors and self.factors[n].levels for n in term)

    def _crossed(self) -> list[Term]:
        """Return the terms that patsy builds: contrasts, products and their margins."""
        crossed = {n for term in self.terms if len(term) > 1 for n in term}
        crossed |= {name for name, factor in self.factors.items() if factor.levels}
        terms = self.terms[self.constant_added :] if crossed else []
        return [term for term in terms if crossed.issuperset(term)]

    def info(self, terms: list[Term], coded: Coded) -> patsy.DesignInfo:
        """Code `terms` as patsy would if they were the whole formula."""
        termlist = [
            patsy.Term([_PatsyFactor(self.factor(n), coded.get(n)) for n in term])
            for term in terms
        ]
        try:
            return patsy.design_matrix_builders([termlist], lambda: [None], 0)[0]
        except (patsy.PatsyError, ValueError) as error:
            names = ", ".join(n for n, factor in self.factors.items() if factor.levels)
            raise ValueError(
                f"The levels of {names} cannot be coded: {error}"
            ) from error

    def build(self, table: Table, coded: Coded, spare: bool = False) -> np.ndarray:
        """Make the matrix from the factors' values, after a `spare` constant."""
        count, names = len(table.rows), self.column_names
        what = f"A matrix of {count:,} rows and {len(names):,} columns"
        require_memory(8 * count * len(names), what, "Use fewer rows, terms or levels.")
        whole = np.empty((count, spare + len(names)), order="F")
        matrix = whole[:, spare:]
        whole[:, :spare] = matrix[:, self.slices.get((), slice(0))] = 1
        places = as_slice([self.slices[name,].start for name in self.plain])
        for run, numbers in table.numbers(self.plain):
            matrix[run, places] = numbers
        crossed = self._crossed()
        for name in self.factors.keys() - {n for term in crossed for n in term}:
            for run in chunks(count, self.factors[name].width, 2**15):  # in the cache
                matrix[run, self.slices[name,]] = coded[name].values[run]
        if crossed:
            info, places = self.info(crossed, coded), as_slice(self.columns(crossed))
            keep = patsy.NAAction(NA_types=[])
            for run in chunks(count, min(len(info.column_names), 64)):
                with np.errstate(all="ignore"):
                    (found,) = patsy.build_design_matrices([info], run, keep)
                matrix[run, places] = found
        refuse_infinite(matrix, names)
        return whole

    def encode(self, table: Table) -> np.ndarray:
        """Return the matrix of new rows; an incomplete row holds a NaN."""
        coded = {name: factor.encode(table) for name, factor in self.factors.items()}
        absent = np.zeros(len(table.rows), bool)
        for name, factor in self.factors.items():
            if factor.levels:
                absent |= coded[name].values < 0
        if absent.all():  # no row has shown the contrasts
            return np.full((len(absent), len(self.column_names)), np.nan)
        matrix = self.build(table, coded)
        matrix[absent] = np.nan
        return matrix


class _PatsyFactor(patsy.LookupFactor):
    """A trained factor as patsy sees it.

    Its data is None while patsy learns the coding, then a run of the rows already
    `coded`, or any new rows.
    """

    def __init__(self, factor: Factor, coded: Any) -> None:
        super().__init__(factor.name)
        self.factor, self.coded = factor, coded

    def eval(self, state: Any, data: Any) -> Any:
        levels = self.factor.levels
        if data is None and levels:
            what = f"Coding the {len(levels):,} levels of {self.name()!r}"
            require_memory(16 * len(levels) ** 2, what, "Merge its rare levels.")
            return C([], self.coded and self.coded.contrast, levels)
        if data is None:
            return np.zeros((1, self.factor.width))
        if isinstance(data, slice):
            values = self.coded.values[data]
            values = values.clip(0) if levels else values  # `encode` blanks such rows
        else:
            table = data if isinstance(data, Table) else as_table(data)
            values = self.factor.encode(table).values
        if not levels:
            return values.astype(float)
        index = pd.Index(levels, object, tupleize_cols=False)
        return pd.Categorical.from_codes(values, index)  # which patsy reads fastest


def find_constant(x: np.ndarray) -> int | None:
    """Return the first column that is constant and not zero."""
    suspects = np.flatnonzero((x[0] == x[-1]) & (x[0] != 0))
    return next((int(j) for j in suspects if (x[:, j] == x[0, j]).all()), None)
