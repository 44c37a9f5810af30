"""The code that a file may ask for without being trusted."""

import ast
import math
import re
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..design.factor import Factor
from ..design.scope import PATSY

_NUMPY = """where clip round around column_stack stack hstack digitize interp isin
    nan_to_num select sinc polyval dot mean median std var sum prod min max nanmean
    array asarray arange linspace ones_like zeros_like float32 float64 int32 int64
    datetime64 timedelta64 quantile percentile cumsum diff gradient pi e nan inf"""
_PANDAS = """Timestamp Timedelta Period Interval Categorical cut qcut isna notna
    to_datetime to_timedelta to_numeric"""
_BUILT_IN = "abs round min max sum pow len int float str bool list range"
# Of columns and constants. None takes a method's name, a path or code.
_ATTRIBUTES = """abs round clip astype fillna isna notna isnull notnull isin between
    where mask map replace pow eq ne gt ge lt le mean median std var sum min max
    quantile rank values to_numpy T iloc loc shape str upper lower strip len contains
    startswith endswith slice cat codes dt year quarter month day hour minute weekday
    dayofweek day_of_week dayofyear day_of_year days total_seconds"""
_SYNTAX = (
    *(ast.Expression, ast.Constant, ast.Call, ast.keyword, ast.Subscript, ast.Slice),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Load),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.List, ast.Tuple, ast.Dict),
)


class UntrustedFileError(ValueError):
    """Loading the file would run code that it holds or names."""


def untrusted(reason: str) -> UntrustedFileError:
    """Explain why the file is not opened, and how to open it."""
    return UntrustedFileError(
        f"This saved fit {reason}, so loading it could run any code. If you trust "
        "where it comes from, use load(path, trusted=True)."
    )


@cache
def harmless() -> dict[str, Any]:
    """Return the modules and the functions that need no trust, by their full names."""
    found = {f"patsy.{name}": value for name, value in PATSY.items() if name != "Q"}
    modules = {np: _NUMPY.split(), pd: _PANDAS.split(), special: [], math: dir(math)}
    for module, listed in modules.items():
        found[module.__name__] = module
        for name, value in vars(module).items():
            if name[0] != "_" and (name in listed or isinstance(value, np.ufunc)):
                found[f"{module.__name__}.{name}"] = value
    return found


def require_harmless(factor: Factor) -> None:
    """Raise unless a factor is only arithmetic, constants and `harmless` functions."""
    for name, named in factor.objects.items():
        if named.pickled is not None:
            raise untrusted(f"uses {name!r}, a function or an object of your own")
    if factor.code is not None:
        objects = {name: named.value for name, named in factor.objects.items()}
        tree = ast.parse(factor.code, mode="eval")
        if (culprit := _culprit(tree, objects)) is not None:
            raise untrusted(f"computes {factor.name!r} with {ast.unparse(culprit)!r}")
        factor.code = ast.unparse(tree)  # so that what runs is what was checked


def _culprit(node: ast.AST, objects: Mapping[str, Any]) -> ast.AST | None:
    """Return the first part of some code that is not known to be harmless."""
    if isinstance(node, ast.Name):
        if node.id in objects:
            return node if isinstance(objects[node.id], ModuleType) else None
        known = node.id in _BUILT_IN.split() or f"patsy.{node.id}" in harmless()
        return None if known or re.fullmatch(r"_v\d+", node.id) else node
    if isinstance(node, ast.Attribute):
        owner = objects.get(node.value.id) if isinstance(node.value, ast.Name) else None
        if isinstance(owner, ModuleType):
            return None if f"{owner.__name__}.{node.attr}" in harmless() else node
        return (
            _culprit(node.value, objects) if node.attr in _ATTRIBUTES.split() else node
        )
    if not isinstance(node, _SYNTAX):
        return node
    found = (_culprit(child, objects) for child in ast.iter_child_nodes(node))
    return next(filter(None, found), None)
