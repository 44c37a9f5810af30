"""A digest of a user's function and of everything that it reads."""

import hashlib
import logging
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

_SCALARS = (str, bytes, int, float, complex, range, np.generic, type(None))


def fingerprint(value: Any, attributes: Collection[str]) -> str:
    """Digest `value`, the same in any process; modules count for `attributes` only.

    Installed libraries count by name, so that an upgrade does not void a model.
    """
    digest = hashlib.sha256()
    for piece in _pieces(value, sorted(attributes), {}):
        digest.update(piece if isinstance(piece, bytes) else piece.encode() + b"\0")
    return digest.hexdigest()


def _pieces(value: Any, names: list[str], seen: dict[int, Any]) -> Iterator[Any]:
    if isinstance(value, _SCALARS):
        yield ascii(value.item() if isinstance(value, np.generic) else value)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype}{value.shape}", value.tobytes())
    elif id(value) not in seen:
        seen[id(value)] = value
        if isinstance(value, FunctionType):
            names = sorted({*names, *_names_read(value.__code__)})
        yield "("
        for part in _parts(value, names):
            yield from _pieces(part, names, seen)
        yield ")"
        # Which tuples Python shares varies, and each reader sees a module differently.
        if isinstance(value, ModuleType) or not hasattr(value, "__dict__"):
            del seen[id(value)]


def _parts(value: Any, names: list[str]) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, np.ndarray | pd.Index | pd.Categorical):
        return value.tolist()
    if isinstance(value, pd.Series | pd.DataFrame):
        return [value.to_numpy(), *value.axes]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, ModuleType):
        if value.__name__ != "__main__" and _installed(vars(value).get("__file__")):
            return [value.__name__]
        return [vars(value)[name] for name in names if name in vars(value)]
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, np.ufunc | logging.Logger):  # a logger changes as it runs
        return [getattr(value, "__name__", "")]
    if isinstance(value, np.vectorize):  # it fills a cache as it runs
        return [value.pyfunc]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    state = getattr(value, "__dict__", {})
    slots = [getattr(value, s, None) for s in getattr(value, "__slots__", ())]
    if state or slots:
        return [type(value), sorted(state.items()), slots]
    text = repr(value)
    return [getattr(value, "__name__", type(value)) if " at 0x" in text else text]


def _function_parts(function: FunctionType) -> list[Any]:
    code = function.__code__
    if _installed(code.co_filename):
        return [function.__name__, getattr(function, "__wrapped__", None)]
    scope = function.__globals__
    return [
        code,
        function.__defaults__,
        function.__kwdefaults__,
        vars(function),
        [cell.cell_contents for cell in function.__closure__ or ()],
        [scope[name] for name in sorted(_names_read(code)) if name in scope],
    ]


def _class_parts(cls: type) -> list[Any]:
    module = sys.modules.get(cls.__module__)
    if cls.__module__ != "__main__" and _installed(getattr(module, "__file__", None)):
        return [cls.__name__]
    members = [
        member
        for name, member in sorted(vars(cls).items())
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc"))
    ]
    return [members, cls.__bases__]


def _names_read(code: CodeType) -> set[str]:
    inner = (_names_read(c) for c in code.co_consts if isinstance(c, CodeType))
    return set(code.co_names).union(*inner)


def _installed(file: str | None) -> bool:
    return (
        file is None
        or "site-packages" in file
        or "dist-packages" in file
        or file.startswith(("<frozen", sysconfig.get_path("stdlib")))
    )
