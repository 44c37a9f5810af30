"""Patsy's formula language, plus ``.``, backticks and sums of any length."""

import ast
import re
from collections.abc import Collection, Sequence
from tokenize import TokenError
from typing import Any, NamedTuple

from patsy import PatsyError, Term
from patsy.desc import Evaluator, IntermediateExpr
from patsy.parse_formula import parse_formula

from .messages import unknown_column

_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_BACKTICKS = re.compile(rf"{_STRING}|`([^`]*)`")
_QUOTED = re.compile(rf"{_STRING}|(?<![\w.])Q\(({_STRING})\)")
ADVICE = (
    "Join terms with +, put backticks around a name that has spaces or symbols or is "
    "a number, and I() around arithmetic. R's (a + b)^2 is (a + b)**2."
)
_PATSY_OPERATORS = Evaluator()._evaluators


class Symbol(NamedTuple):
    """One factor of a formula: a variable, or Python code."""

    name: str  # as tables show it
    code: str | None = None  # None for a variable


Terms = list[tuple[Symbol, ...]]  # the intercept is the empty term


def parse(formula: str) -> tuple[Any, Any]:
    """Return the syntax trees of the two sides; the left may be None."""
    if not isinstance(formula, str):
        raise TypeError(
            f"The formula must be text such as 'y ~ x', not {type(formula).__name__}."
        )
    *left, right = _parse(formula).args
    if left and left[0].type in ("-", "*", "/", ":", "**"):
        text = formula.partition("~")[0].strip()
        raise ValueError(f"{text!r} is not arithmetic in a formula. Write I({text}).")
    return (left[0] if left else None), right


def expand(
    side: Any, columns: Collection[str], dot: Sequence[str], *, intercept: bool = False
) -> Terms:
    """List the terms of one side, where ``.`` stands for the names in `dot`."""
    try:
        found = _Expander(columns, dot).eval(side)
    except PatsyError as error:
        raise _unreadable(error) from None
    terms = [term.factors for term in found.terms]
    implied = intercept and not found.intercept_removed
    return [(), *terms] if found.intercept or implied else terms


def one_sided(
    formula: str, name: str, columns: Collection[str], dot: Sequence[str]
) -> Terms:
    """List the terms of the argument `name`, with an intercept only if it says 1."""
    left, right = parse(formula)
    if left is not None:
        raise ValueError(f"{name}={formula!r} must be one-sided, as in '~ z1 + z2'.")
    return expand(right, columns, dot)


def symbols_of(terms: Terms) -> list[Symbol]:
    """List the terms' factors, each once, in order."""
    return list(dict.fromkeys(symbol for term in terms for symbol in term))


def _parse(formula: str) -> Any:
    quoted = _BACKTICKS.sub(lambda m: m[0] if m[1] is None else f"Q({m[1]!r})", formula)
    try:
        return parse_formula(quoted)
    except (PatsyError, TokenError, SyntaxError, AssertionError) as error:
        raise _unreadable(error) from None


def _unreadable(error: Exception) -> ValueError:
    return ValueError(f"The formula cannot be read: {error}\n{ADVICE}")


def _symbol(code: str, columns: Collection[str]) -> Symbol:
    # Python could not read the column names "class" or "Sepal.Length" as variables.
    if code.isidentifier() or (code in columns and "(" not in code):
        return Symbol(code)
    name = _QUOTED.sub(lambda m: ast.literal_eval(m[1]) if m[1] else m[0], code)
    whole = _QUOTED.fullmatch(code)
    return Symbol(name) if whole and whole[1] else Symbol(name, code)


def _product(evaluator: Evaluator, tree: Any) -> IntermediateExpr:
    """Refuse ``x**2`` and ``x*x``, which patsy reads as ``x``."""
    first, second = (node.token.extra if not node.args else None for node in tree.args)
    if first not in (None, ".") and (tree.type == "**" or first == second):
        power = tree.args[1].origin.relevant_code() if tree.type == "**" else 2
        raise ValueError(
            f"In a formula, {tree.type} crosses terms, so "
            f"{tree.origin.relevant_code()} is just {first}. For a power, write "
            f"I({first}**{power})."
        )
    return _PATSY_OPERATORS[tree.type, 2](evaluator, tree)


class _Expander(Evaluator):
    def __init__(self, columns: Collection[str], dot: Sequence[str]) -> None:
        super().__init__()
        self.columns, self.dot = columns, dot
        self.add_op("PYTHON_EXPR", 0, _Expander.factor)
        self.add_op("+", 2, _Expander.total)
        self.add_op("-", 2, _Expander.total)
        for operator in ("**", "*", ":"):
            self.add_op(operator, 2, _product)

    def factor(self, tree: Any) -> IntermediateExpr:
        code = tree.token.extra
        if code == ".":
            symbols = [Symbol(name) for name in self.dot]
        else:
            symbols = [_symbol(code, self.columns)]
        return IntermediateExpr(False, None, False, [Term([s]) for s in symbols])

    def total(self, tree: Any) -> IntermediateExpr:
        """Add and subtract in a loop; patsy recurses once for each operand."""
        origin, steps = tree.origin, []
        while tree.type in ("+", "-") and len(tree.args) == 2:
            steps.append((tree.type == "+", tree.args[1]))
            tree = tree.args[0]
        first = self.eval(tree)
        terms = dict.fromkeys(first.terms)
        intercept, removed = first.intercept, first.intercept_removed
        for adds, node in reversed(steps):
            operand = self.eval(node)
            if node.type == "ZERO":
                intercept, removed = not adds, adds
            elif operand.intercept:
                intercept, removed = adds, not adds
            for term in operand.terms:
                if adds:
                    terms.setdefault(term)
                else:
                    self.require_columns(term, terms)
                    terms.pop(term, None)
        return IntermediateExpr(intercept, origin, removed, terms)

    def require_columns(self, term: Term, present: Collection[Term]) -> None:
        """Refuse ``. - idd``, which would leave ``id`` in the model unnoticed."""
        for name, code in () if term in present else term.factors:
            if code is None and name not in self.columns:
                raise unknown_column(name, self.columns)
