"""The order of a formula's terms and the contrasts of each, as patsy sets them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import patsy
from patsy.builtins import C

from ..runtime.memory import require_memory
from .factor import Factor
from .syntax import Symbol, Terms, symbols_of


class Part(NamedTuple):
    """A factor's share in a run of columns, which is the product of its parts."""

    symbol: Symbol
    contrast: np.ndarray | None = None  # levels by columns; None if numeric
    suffixes: list[str] | None = None  # None for a single numeric column


def code_terms(
    terms: Terms, factors: Mapping[Symbol, Factor], contrasts: Mapping[Symbol, Any]
) -> dict[tuple[Symbol, ...], list[list[Part]]]:
    """Order `terms` and give the products that make up each one's columns."""
    # Terms compete for contrasts only with those that share their numeric factors,
    # so patsy need not see the purely numeric families, which may be thousands.
    families: dict[frozenset[Symbol], Terms] = {frozenset(): []}
    mixed = set()
    for term in terms:
        numeric = frozenset([s for s in term if factors[s].levels is None])
        families.setdefault(numeric, []).append(term)
        if len(numeric) < len(term):
            mixed.add(numeric)
    coded = {}
    for numeric, family in families.items():
        if numeric in mixed:
            coded.update(_ask_patsy(family, factors, contrasts))
        elif family:
            coded[family[0]] = [[_numeric_part(s, factors[s]) for s in family[0]]]
    return coded


def _numeric_part(symbol: Symbol, factor: Factor) -> Part:
    if factor.width == 1:
        return Part(symbol)
    return Part(symbol, None, [f"[{column}]" for column in range(factor.width)])


def _ask_patsy(
    terms: Terms, factors: Mapping[Symbol, Factor], contrasts: Mapping[Symbol, Any]
) -> dict[tuple[Symbol, ...], list[list[Part]]]:
    stand_ins: dict[str, Any] = {}
    lookups: dict[Symbol, Any] = {}
    for symbol in symbols_of(terms):
        key, levels = f"f{len(lookups)}", factors[symbol].levels
        lookups[symbol] = patsy.LookupFactor(key)
        if levels is None:
            stand_ins[key] = np.zeros(1)
        else:
            what = f"Coding the {len(levels):,} levels of {symbol.name!r}"
            require_memory(16 * len(levels) ** 2, what, "Merge its rare levels.")
            stand_ins[key] = C([], contrasts.get(symbol), levels)
    symbols = {lookup: symbol for symbol, lookup in lookups.items()}
    asked = {patsy.Term([lookups[symbol] for symbol in term]): term for term in terms}
    try:
        (info,) = patsy.design_matrix_builders(
            [list(asked)], lambda: iter([stand_ins]), patsy.EvalEnvironment([])
        )
    except (patsy.PatsyError, ValueError) as error:
        names = ", ".join(s.name for s in lookups if factors[s].levels is not None)
        raise ValueError(f"The levels of {names} cannot be coded: {error}") from error

    def part(subterm: Any, lookup: Any) -> Part:
        symbol, coding = symbols[lookup], subterm.contrast_matrices.get(lookup)
        if coding is None:
            return _numeric_part(symbol, factors[symbol])
        return Part(symbol, coding.matrix, coding.column_suffixes)

    return {
        asked[term]: [[part(sub, lookup) for lookup in sub.factors] for sub in subterms]
        for term, subterms in info.term_codings.items()
    }
