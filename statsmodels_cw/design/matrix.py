"""The recipe for a design matrix: plain data that, unlike patsy's, can be pickled."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np

from ..runtime.memory import require_memory
from .coding import Part, code_terms
from .factor import Factor
from .syntax import Symbol, Terms, term_name
from .table import Table
from .values import refuse_infinite
from .variable import Variable, read_new


def allocate(n_rows: int, n_columns: int) -> np.ndarray:
    """Make room for a matrix, column after column as pandas stores its data."""
    require_memory(
        8 * n_rows * n_columns,
        f"A matrix of {n_rows:,} rows and {n_columns:,} columns",
        "Use fewer rows, terms or levels.",
    )
    return np.empty((n_rows, n_columns), order="F")


def incomplete_rows(matrix: np.ndarray) -> np.ndarray:
    """Mark the rows that have a NaN, in a matrix with no infinite value."""
    with np.errstate(all="ignore"):
        suspects = np.isnan(matrix @ np.ones(matrix.shape[1]))
    suspects[suspects] = np.isnan(matrix[suspects]).any(axis=1)
    return suspects


def require_distinct(names: list[str]) -> None:
    """Raise if two columns would share a name."""
    if len(set(names)) < len(names):
        ((name, _),) = Counter(names).most_common(1)
        raise ValueError(f"Two columns would be named {name!r}. Rename or drop one.")


class Recipe:
    """How one side of a formula becomes columns."""

    def __init__(
        self,
        terms: Terms,
        factors: Mapping[Symbol, Factor],
        contrasts: Mapping[Symbol, Any],
        variables: Mapping[str, Variable],
    ) -> None:
        self.factors = {symbol: factors[symbol] for term in terms for symbol in term}
        needed = (name for factor in self.factors.values() for name in factor.inputs)
        self.variables = [variables[name] for name in dict.fromkeys(needed)]
        self.products: list[list[Part]] = []
        self.column_names: list[str] = []
        self.terms: dict[str, tuple[Symbol, ...]] = {}
        self.slices: dict[str, slice] = {}
        for term, products in code_terms(terms, factors, contrasts).items():
            name, start = term_name(term), len(self.column_names)
            for parts in products:
                self.products.append(parts)
                self.column_names += _column_names(parts)
            self.terms[name] = term
            self.slices[name] = slice(start, len(self.column_names))
        require_distinct(self.column_names)

    def add_intercept(self) -> None:
        """Put an intercept first, leaving the other columns as they are."""
        self.products.insert(0, [])
        self.column_names.insert(0, "Intercept")
        require_distinct(self.column_names)
        self.terms = {"Intercept": (), **self.terms}
        self.slices = {"Intercept": slice(0, 1)} | {
            name: slice(run.start + 1, run.stop + 1)
            for name, run in self.slices.items()
        }

    def build(self, coded: Callable[[Symbol], np.ndarray], n_rows: int) -> np.ndarray:
        """Make the matrix from each factor's numbers or level codes."""
        matrix = allocate(n_rows, len(self.column_names))
        column = 0
        with np.errstate(all="ignore"):
            for parts in self.products:
                if len(parts) == 1 and parts[0].suffixes is None:
                    matrix[:, column] = coded(parts[0].symbol).reshape(n_rows)
                    column += 1
                else:
                    column = _multiply(parts, coded, matrix, column)
        refuse_infinite(matrix, self.column_names)
        return matrix

    def encode(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Return the matrix of new rows, and which of them are complete."""
        variables = read_new(self.variables, table)
        coded = {s: factor.encode(variables) for s, factor in self.factors.items()}
        matrix = self.build(coded.__getitem__, len(table.frame))
        complete = ~incomplete_rows(matrix)
        for symbol, factor in self.factors.items():
            if factor.levels is not None:
                complete &= coded[symbol] >= 0
        return matrix, complete


def _column_names(parts: list[Part]) -> list[str]:
    if len(parts) == 1 and parts[0].suffixes is None:
        return [parts[0].symbol.name]
    pieces = []
    for part in parts:
        suffixes = [""] if part.suffixes is None else part.suffixes
        pieces.append([part.symbol.name + suffix for suffix in suffixes])
    # As in patsy, the first factor varies fastest.
    return [":".join(names[::-1]) or "Intercept" for names in product(*pieces[::-1])]


def _multiply(
    parts: list[Part],
    coded: Callable[[Symbol], np.ndarray],
    matrix: np.ndarray,
    column: int,
) -> int:
    """Write the products of `parts` from `column` on; return the next column."""
    values = [coded(part.symbol) for part in parts]
    widths = [1 if part.suffixes is None else len(part.suffixes) for part in parts]
    for choice in product(*map(range, widths[::-1])):
        target = matrix[:, column]
        target[:] = 1
        for part, value, which in zip(parts, values, choice[::-1], strict=True):
            if part.contrast is not None:
                target *= part.contrast[:, which][value]
            else:
                target *= value if value.ndim == 1 else value[:, which]
        column += 1
    return column
