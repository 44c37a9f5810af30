"""One side of a formula as columns: patsy makes all but the plain numbers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import patsy
from patsy.builtins import C

from ..runtime.memory import chunks, require_memory
from .factor import Factor, Outcome
from .rows import Rows
from .table import Table, as_slice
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
    def of(
        cls, terms: Iterable[Term], factors: Mapping[str, Factor], coded: Coded
    ) -> Self:
        """Order and name the columns, as patsy does."""
        families: dict[frozenset[str], list[Term]] = {frozenset(): []}
        qualitative = {n for n, factor in factors.items() if factor.levels is not None}
        for term in terms:
            families.setdefault(frozenset(term) - qualitative, []).append(term)
        terms = [
            term for family in families.values() for term in sorted(family, key=len)
        ]
        used = {n: factors[n] for term in terms for n in term if n in factors}
        design = cls(terms, [], [], used)
        names: dict[Term, list[str]] = {}
        if info := design.info(crossed := design._crossed(), coded):
            runs = zip(crossed, info.term_slices.values(), strict=True)
            names = {term: info.column_names[run] for term, run in runs}
        for term in terms:
            if term not in names:
                (name,) = term or ("Intercept",)
                width = used[name].width if name in used else 1
                names[term] = (
                    [name] if width == 1 else [f"{name}[{j}]" for j in range(width)]
                )
            design.widths.append(len(names[term]))
            design.column_names.extend(names[term])
        return design

    @classmethod
    def of_columns(cls, names: list[str], named: bool) -> Self:
        """Take numeric columns as they are, without a formula."""
        terms: list[Term] = [(name,) for name in names]
        return cls(terms, [1] * len(names), names, {}, by_position=names, named=named)

    def with_constant(self, name: str) -> Self:
        """Put a constant first, leaving the other columns as they are."""
        terms, names = [(), *self.terms], [name, *self.column_names]
        return replace(
            self,
            terms=terms,
            widths=[1, *self.widths],
            column_names=names,
            constant_added=True,
        )

    @cached_property
    def slices(self) -> dict[Term, slice]:
        """Each term's columns."""
        stops = np.cumsum(self.widths).tolist()
        return {
            t: slice(s - w, s)
            for t, w, s in zip(self.terms, self.widths, stops, strict=True)
        }

    @cached_property
    def plain(self) -> list[str]:
        """The names of the numeric columns that are copied as they are."""
        return [term[0] for term in self.terms if term and term[0] not in self.factors]

    @cached_property
    def variables(self) -> list[str]:
        """The names of all the variables that it reads."""
        read = [v.name for factor in self.factors.values() for v in factor.variables]
        return list(dict.fromkeys([*read, *self.plain]))

    @property
    def keys(self) -> list[str]:
        """The same in the terms' order, with each lag as a variable of its own."""
        factors = [self.factors.get(name, name) for term in self.terms for name in term]
        keys = (
            [f] if isinstance(f, str) else [v.key for v in f.variables] for f in factors
        )
        return list(dict.fromkeys(key for found in keys for key in found))

    def lags_of(self, names: list[str]) -> tuple[int, ...]:
        """Return the columns that read a lag of one of these variables."""
        factors = self.factors.items()
        lagged = {
            n for n, f in factors for v in f.variables if v.lag and v.name in names
        }
        runs = (
            [run for term, run in self.slices.items() if lagged & set(term)]
            if lagged
            else []
        )
        return tuple(j for run in runs for j in range(run.start, run.stop))

    def is_qualitative(self, term: Term) -> bool:
        """Tell whether some factor of `term` has levels."""
        return any(
            n in self.factors and self.factors[n].levels is not None for n in term
        )

    def _crossed(self) -> list[Term]:
        """Return the terms that patsy builds: contrasts, products and their margins."""
        crossed = {n for term in self.terms if len(term) > 1 for n in term}
        crossed |= {n for n in self.factors if self.is_qualitative((n,))}
        terms = self.terms[self.constant_added :] if crossed else []
        return [term for term in terms if crossed.issuperset(term)]

    def info(
        self, terms: list[Term], coded: Coded, lookup: Callable = patsy.LookupFactor
    ) -> patsy.DesignInfo | None:
        """Return patsy's description of `terms`, if there are any."""
        if not terms:
            return None
        stand_ins = {}
        for name in {name for term in terms for name in term}:
            factor = self.factors.get(name)
            if factor is None or factor.levels is None:
                stand_ins[name] = np.zeros((1, factor.width if factor else 1))
            else:
                what = f"Coding the {len(factor.levels):,} levels of {name!r}"
                require_memory(
                    16 * len(factor.levels) ** 2, what, "Merge its rare levels."
                )
                stand_ins[name] = C([], coded[name].contrast, factor.levels)
        termlist = [patsy.Term(list(map(lookup, term))) for term in terms]
        try:
            return patsy.design_matrix_builders(
                [termlist], lambda: iter([Evaluated(stand_ins)]), 0
            )[0]
        except (patsy.PatsyError, ValueError) as error:
            names = ", ".join(n for n in stand_ins if self.is_qualitative((n,)))
            raise ValueError(
                f"The levels of {names} cannot be coded: {error}"
            ) from error

    def build(
        self, table: Table, rows: Rows, coded: Coded, spare: bool = False
    ) -> np.ndarray:
        """Make the matrix of `rows` from their factors, after a `spare` constant."""
        names, slices = self.column_names, self.slices
        require_memory(
            8 * len(rows) * len(names),
            f"A matrix of {len(rows):,} rows and {len(names):,} columns",
            "Use fewer rows, terms or levels.",
        )
        whole = np.empty((len(rows), spare + len(names)), order="F")
        matrix = whole[:, spare:]
        whole[:, :spare] = matrix[:, slices.get((), slice(0))] = 1
        plain = self.plain
        starts = [slices[name,].start for name in plain]
        for run, columns, numbers in table.numbers(plain, rows):
            matrix[run, as_slice(starts[columns])] = numbers
        crossed = self._crossed()
        for name in self.factors.keys() - {n for term in crossed for n in term}:
            for run in chunks(
                len(rows), self.factors[name].width, 2**15
            ):  # turned in the cache
                matrix[run, slices[name,]] = coded[name].values[run]
        if info := self.info(crossed, coded):
            places = as_slice(
                [j for t in crossed for j in range(slices[t].start, slices[t].stop)]
            )
            for run in chunks(len(rows), min(len(info.column_names), 64)):
                matrix[run, places] = self._patsy_rows(info, coded, run)
        refuse_infinite(matrix, names)
        return whole

    def _patsy_rows(self, info: patsy.DesignInfo, coded: Coded, run: slice) -> Any:
        data = {}
        for name in (factor.name() for factor in info.factor_infos):
            values = coded[name].values[run]
            # patsy refuses a missing level; `encode` blanks that row afterwards.
            data[name] = self.for_patsy(
                name, values.clip(0) if values.ndim == 1 else values
            )
        with np.errstate(all="ignore"):
            return patsy.build_design_matrices(
                [info], data, patsy.NAAction(NA_types=[])
            )[0]

    def for_patsy(self, name: str, values: np.ndarray) -> Any:
        """Return a factor's coded values in the form that patsy reads fastest."""
        if not self.is_qualitative((name,)):
            return values.astype(float)
        levels = pd.Index(self.factors[name].levels, object, tupleize_cols=False)
        return pd.Categorical.from_codes(values, levels)

    def encode(self, table: Table) -> np.ndarray:
        """Return the matrix of new rows; an incomplete row holds a NaN."""
        coded = {name: factor.encode(table) for name, factor in self.factors.items()}
        absent = np.zeros(len(table.frame), bool)
        for name, outcome in coded.items():
            if self.is_qualitative((name,)):
                absent |= outcome.values < 0
        if absent.all():  # no row has shown the contrasts
            return np.full((len(absent), len(self.column_names)), np.nan)
        matrix = self.build(table, table.rows, coded)
        matrix[absent] = np.nan
        return matrix


class Evaluated(dict):
    """Factors' values, as against the variables that they are computed from."""
