"""Decide what each name in a formula refers to."""

import ast
import builtins
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import patsy.builtins
from patsy import EvalEnvironment

from .captured import Captured
from .expression import Expression
from .messages import unknown_column
from .rows import Rows
from .syntax import Symbol
from .table import Table

_ARRAYS = (np.ndarray, pd.Series, pd.DataFrame, pd.Categorical, pd.Index, list, range)
_PATSY = {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__}


class Scope:
    """The data's columns first, then the caller's names, then patsy's."""

    def __init__(self, table: Table, env: EvalEnvironment) -> None:
        self.table = table
        self.env = env
        self.namespace = env.namespace
        self.arrays: dict[str, Any] = {}  # the caller's, with a value for each row
        self._compiled: dict[Symbol, Expression] = {}

    def is_variable(self, name: str) -> bool:
        """Tell whether `name` has a value for each row."""
        return name in self.table.names or self.adopt(name, self.namespace.get(name))

    def adopt(self, name: str, value: Any) -> bool:
        """Take the caller's `value` as a variable, if it is as long as the data."""
        index = self.table.frame.index
        if not isinstance(value, _ARRAYS) or getattr(value, "ndim", 1) == 0:
            return False
        if len(value) != len(index):
            return False
        self.arrays[name] = Rows.every(len(index), index).pair(value, name)
        return True

    def require_variable(self, name: str) -> None:
        """Raise unless `name` has a value for each row."""
        if self.is_variable(name):
            return
        error = unknown_column(name, self.table.names)
        if isinstance(value := self.namespace.get(name), _ARRAYS):
            raise ValueError(
                f"{error} Your own {name!r} has shape {np.shape(value)}, but the data "
                f"has {len(self.table.frame):,} rows."
            )
        raise error

    def inputs(self, symbol: Symbol) -> list[str]:
        """Return the variables that a factor reads."""
        return self.compile(symbol).inputs if symbol.code else [symbol.name]

    def compile(self, symbol: Symbol) -> Expression:
        """Tie a factor's code to its variables and to the caller's objects, once."""
        if symbol not in self._compiled:
            self._compiled[symbol] = self._bind(symbol)
        return self._compiled[symbol]

    def _bind(self, symbol: Symbol) -> Expression:
        try:
            tree = ast.parse(symbol.code or "", mode="eval")
        except SyntaxError:
            raise ValueError(
                f"The formula cannot be read at {symbol.name!r}. Join terms with +, "
                "and put backticks around a name that has spaces or symbols."
            ) from None
        attributes = {n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute)}
        binder = _Binder(self, symbol.name)
        try:
            code = ast.unparse(binder.visit(tree))
        except RecursionError:
            raise ValueError(
                f"The term {symbol.name[:40]!r}... is too long to evaluate. Compute "
                "that column before fitting."
            ) from None
        captured = [Captured(n, v, attributes) for n, v in binder.objects.items()]
        return Expression(symbol.name, code, list(binder.variables), captured)


class _Binder(ast.NodeTransformer):
    """Renames variables _v0, _v1, ..., so that a column ``C`` cannot hide ``C()``."""

    def __init__(self, scope: Scope, name: str) -> None:
        self.scope, self.name = scope, name
        self.variables: dict[str, int] = {}
        self.objects: dict[str, Any] = {}

    def variable(self, name: str) -> ast.Name:
        return ast.Name(f"_v{self.variables.setdefault(name, len(self.variables))}")

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if self.scope.is_variable(node.id):
            return self.variable(node.id)
        if node.id in self.scope.namespace:
            self.objects[node.id] = self.scope.namespace[node.id]
        elif node.id not in _PATSY and not hasattr(builtins, node.id):
            raise unknown_column(node.id, self.scope.table.names)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not isinstance(node.func, ast.Name):
            return self.generic_visit(node)
        name = node.func.id
        if name == "Q" and len(node.args) == 1:
            column = str(self.scope.env.eval(ast.unparse(node.args[0])))
            self.scope.require_variable(column)
            return self.variable(column)
        if callable(function := self.scope.namespace.get(name)):
            self.objects[name] = function
        elif name not in _PATSY and not hasattr(builtins, name):
            hint = f"np.{name}" if hasattr(np, name) else "backticks around a column"
            raise ValueError(
                f"In {self.name!r}, {name!r} is not a known function. Define or import "
                f"it where the model is built, or write {hint}."
            )
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name):
            owner = self.scope.namespace.get(node.value.id)
            if isinstance(owner, ModuleType) and hasattr(owner, node.attr):
                self.objects[node.value.id] = owner
                return node
        return self.visit_Subscript(node)

    def visit_Subscript(self, node: ast.Attribute | ast.Subscript) -> ast.AST:
        """Read ``df.x`` or ``df.iloc[:, 1:]`` alone, whatever else ``df`` holds."""
        scope, name = self.scope, ast.unparse(node)
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        if names.isdisjoint(scope.table.names) and any(
            isinstance(scope.namespace.get(owner), pd.DataFrame) for owner in names
        ):
            with suppress(AttributeError, LookupError, NameError, TypeError):
                part = scope.env.eval(name)
                labelled = isinstance(part, pd.Series | pd.DataFrame)
                if labelled and scope.adopt(name, part):
                    return self.variable(name)
        return self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Lambda) or any(
            isinstance(child, ast.comprehension) for child in ast.iter_child_nodes(node)
        ):
            raise ValueError(
                f"A formula cannot hold a lambda or a comprehension, as {self.name!r} "
                "does. Put it in a function of your own."
            )
        return super().generic_visit(node)
