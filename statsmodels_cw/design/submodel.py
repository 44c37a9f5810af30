"""Describe some of a formula's terms to statsmodels, in patsy's own types."""

import keyword
from typing import Any

import patsy

from .matrix import Design, Term
from .syntax import Symbol, expand, parse, symbols_of
from .table import Table


def design_info(design: Design, terms: list[Term], table: Table) -> patsy.DesignInfo:
    """Code `terms` afresh, with the contrasts that the rows of `table` show."""
    coded = {}
    for factor in map(design.factor, {name for term in terms for name in term}):
        if factor.levels and factor.code:
            outcome = factor.program()(factor.inputs(table))
            coded[factor.name] = outcome._replace(values=None)
    return design.info(terms, coded)


def build(info: patsy.DesignInfo, table: Table) -> Any:
    """Return the columns that `info` describes, NaN where a row is incomplete."""
    if not info.factor_infos:
        return table.frame.iloc[:, :0].assign(Intercept=1.0).reset_index(drop=True)
    data = table if table.others else table.frame.reset_index(drop=True)
    (matrix,) = patsy.build_design_matrices([info], data, return_type="dataframe")
    return matrix.reindex(range(len(table.frame)))


def patsy_formula(formula: str, table: Table, terms: list[Term]) -> str:
    """Write the formula with these terms alone, so that patsy itself can read it."""
    left, right = (
        expand(side, table.names, list(table.names)) for side in parse(formula)
    )
    codes = {symbol.name: _code(symbol) for symbol in symbols_of([*left, *right])}
    written = [":".join(codes[name] for name in term) for term in terms if term]
    written = (written or ["1"]) if () in terms else ["0", *written]
    return f"{':'.join(map(_code, left[0]))} ~ {' + '.join(written)}"


def _code(symbol: Symbol) -> str:
    bare = symbol.name.isidentifier() and not keyword.iskeyword(symbol.name)
    return symbol.code or (symbol.name if bare else f"Q({symbol.name!r})")
