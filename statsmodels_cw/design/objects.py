"""The caller's functions and constants, kept for predicting later."""

import io
import pickle
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, Self
from weakref import WeakValueDictionary

from patsy import stateful_transform

# Lambdas and local functions cannot be pickled, but one process can find them again.
_ALIVE: WeakValueDictionary[int, Any] = WeakValueDictionary()


@dataclass
class Named:
    """An object that a formula names.

    It is unpickled on first use, so a fit stays usable where a function is absent.
    """

    value: Any = None
    pickled: bytes | None = None  # of `value`, until that is restored
    address: int = 0

    @classmethod
    def of(cls, value: Any) -> Self:
        """Keep a copy, so that later changes to a constant do not matter."""
        with suppress(TypeError, pickle.PickleError):  # modules, open files
            value = deepcopy(value)
        return cls(value)

    def get(self, name: str) -> Any:
        """Return the object."""
        if self.pickled is None:
            return self.value
        with suppress(AttributeError, ImportError, EOFError):
            return pickle.loads(self.pickled)
        if self.address in _ALIVE:
            return _ALIVE[self.address]
        raise ValueError(
            f"The formula uses {name!r}, which cannot be found here. A function is "
            "saved by its name, so it must be defined at the top level of the same "
            "module or script; a lambda or a local function cannot be saved. Define "
            "it, or fit again."
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        if self.pickled is not None:
            return vars(self)
        try:
            _Pickler(stream := io.BytesIO()).dump(self.value)
        except (pickle.PickleError, AttributeError, TypeError):
            with suppress(TypeError):
                _ALIVE[id(self.value)] = self.value
            return {"pickled": b"", "address": id(self.value)}
        return {"pickled": stream.getvalue()}


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            return import_module, (obj.__name__,)
        transform = getattr(obj, "__patsy_stateful_transform__", None)
        if isinstance(obj, FunctionType) and transform:
            return stateful_transform, (transform,)
        return NotImplemented
