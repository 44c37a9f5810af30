"""Decide what each name in a formula refers to."""

import ast
import builtins
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import patsy.builtins
from patsy import EvalEnvironment

from .factor import Factor, Variable
from .messages import unknown_column, unknown_function
from .objects import Named
from .syntax import ADVICE, Symbol
from .table import Table

PATSY = {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__}
_ARRAYS = (np.ndarray, pd.Series, pd.DataFrame, pd.Categorical, pd.Index, list, range)


def capture_environment(eval_env: Any, reference: int = 1) -> EvalEnvironment:
    """Capture a formula's namespace, as statsmodels does, with ``np`` always in it.

    `reference` counts the frames between this function's caller and the user's call.
    """
    if isinstance(eval_env, Mapping):
        eval_env = EvalEnvironment([eval_env])
    elif not isinstance(eval_env, Integral | EvalEnvironment | None):
        raise TypeError(
            "eval_env must be an integer, a dict or a patsy EvalEnvironment, not "
            f"{type(eval_env).__name__}."
        )
    elif eval_env == -1:
        eval_env = EvalEnvironment([])
    captured = EvalEnvironment.capture(eval_env or 0, reference=reference + 1)
    return captured.with_outer_namespace({"np": np})


class Scope(ast.NodeTransformer):
    """Ties code to the data's columns first, then to the caller's names.

    Variables are renamed _v0, _v1, ..., so that a column ``C`` cannot hide ``C()``.
    The caller's arrays join the table.
    """

    def __init__(self, table: Table, env: EvalEnvironment, timed: bool) -> None:
        self.table, self.env, self.timed = table, env, timed
        self.namespace = env.namespace

    def factor(self, symbol: Symbol) -> Factor:
        """Return a factor that has yet to learn from the rows."""
        self.term, self.lag = symbol.name, 0
        self.variables: dict[tuple[str, int], int] = {}
        self.objects: dict[str, Any] = {}
        code = None
        if symbol.code is None:
            self._variable(symbol.name)
        else:
            code = self._bind(symbol.code)
        variables = [Variable.of(self.table, *key) for key in self.variables]
        objects = {name: Named.of(value) for name, value in self.objects.items()}
        return Factor(symbol.name, code, variables, objects)

    def _bind(self, code: str) -> str:
        try:
            return ast.unparse(self.visit(ast.parse(code, mode="eval")))
        except SyntaxError:
            if code.startswith("as."):  # R's as.factor
                raise unknown_function(code[3:].partition("(")[0], self.term) from None
            cure = ADVICE
        except RecursionError:
            cure = "It is too long: compute that column before fitting."
        raise ValueError(f"The formula cannot be read at {self.term[:60]!r}. {cure}")

    def _has_rows(self, name: str, value: Any) -> bool:
        """Tell whether `name` is a variable; `value` becomes one if it is as long."""
        table = self.table
        shape = np.shape(value) if isinstance(value, _ARRAYS) else ()
        if shape[:1] == (len(table.rows),) and name not in table.names:
            table.others[name] = table.rows.pair(value, name)
        return name in table.names or name in table.others

    def _variable(self, name: str) -> ast.Name:
        value = self.namespace.get(name)
        if not self._has_rows(name, value) and isinstance(value, _ARRAYS):
            raise ValueError(
                f"{unknown_column(name, self.table.names)} Your own {name!r} has shape "
                f"{np.shape(value)}, but the data has {len(self.table.frame):,} rows."
            )
        place = self.variables.setdefault((name, self.lag), len(self.variables))
        return ast.Name(f"_v{place}")

    def _keep(self, name: str) -> None:
        if self.namespace[name] is not PATSY.get(name, ...):
            self.objects[name] = self.namespace[name]

    def visit_Name(self, node: ast.Name) -> ast.AST:
        """Read a variable, or keep the caller's object."""
        if self._has_rows(node.id, self.namespace.get(node.id)):
            return self._variable(node.id)
        if node.id in self.namespace:
            self._keep(node.id)
        elif node.id not in PATSY and not hasattr(builtins, node.id):
            raise unknown_column(node.id, self.table.names)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Find a function, whatever the columns are called."""
        # Keep the number in df.x.mean(), or all of df would be saved with the fit.
        if isinstance(number := self._of_callers_frame(node), Real):
            return ast.parse(repr(np.asarray(number).item()), mode="eval").body
        if not isinstance(node.func, ast.Name):
            return self.generic_visit(node)
        name = node.func.id
        is_callers = callable(self.namespace.get(name))
        if name == "Q" and len(node.args) == 1:
            return self._variable(str(self.env.eval(ast.unparse(node.args[0]))))
        if name == "lag" and (self.timed or not is_callers):
            return self._lagged(node)
        if is_callers:
            self._keep(name)
        elif name not in PATSY and not hasattr(builtins, name):
            raise unknown_function(name, self.term)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def _lagged(self, node: ast.Call) -> ast.AST:
        """Read ``lag(f(x), k)`` as ``f`` of the lag of ``x``."""
        if not self.timed:
            raise ValueError(
                f"{self.term!r} needs the order of the rows. Pass time=, and groups= "
                "if there are several series."
            )
        steps = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
        k = self.env.eval(ast.unparse(steps[0])) if steps else 1
        if not node.args or len(steps) > 1 or not isinstance(k, Integral) or int(k) < 1:
            raise ValueError(
                f"{self.term!r} must read lag(x) or lag(x, k), with k of 1 or more."
            )
        self.lag += int(k)
        lagged = self.visit(node.args[0])
        self.lag -= int(k)
        return lagged

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """Keep a module, whatever the columns are called."""
        if isinstance(node.value, ast.Name):
            owner = self.namespace.get(node.value.id)
            if isinstance(owner, ModuleType) and hasattr(owner, node.attr):
                self._keep(node.value.id)
                return node
        if node.attr in ("shift", "diff", "pct_change"):
            raise ValueError(
                f"{self.term!r} takes a lag, by the rows' positions. Write "
                f"lag({ast.unparse(node.value)}) and pass time=, which respects gaps "
                "and groups; or make it a column of the data."
            )
        return self.visit_Subscript(node)

    def visit_Subscript(self, node: ast.Attribute | ast.Subscript) -> ast.AST:
        """Read ``df.x`` or ``df.iloc[:, 1:]`` alone, whatever else ``df`` holds."""
        part = self._of_callers_frame(node)
        if hasattr(part, "iloc") and self._has_rows(name := ast.unparse(node), part):
            return self._variable(name)
        return self.generic_visit(node)

    def _of_callers_frame(self, node: ast.expr) -> Any:
        """Evaluate code that reads one of the caller's frames and no column."""
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        frames = (isinstance(self.namespace.get(n), pd.DataFrame) for n in names)
        if names.isdisjoint(self.table.names) and any(frames):
            with suppress(Exception), np.errstate(all="ignore"):  # reported later
                return self.env.eval(ast.unparse(node))
        return None

    def visit_Lambda(self, node: ast.AST) -> ast.AST:
        """Refuse code with names of its own."""
        raise ValueError(
            f"A formula cannot hold a lambda or a comprehension, as {self.term!r} "
            "does. Put it in a function of your own."
        )

    visit_ListComp = visit_GeneratorExp = visit_DictComp = visit_SetComp = visit_Lambda
