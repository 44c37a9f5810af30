"""The caller's functions and constants, kept for predicting later."""

import io
import pickle
from collections.abc import Collection
from contextlib import suppress
from copy import deepcopy
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, Self
from weakref import WeakValueDictionary

import pandas as pd
from patsy import stateful_transform

from .fingerprint import fingerprint

# Lambdas and local functions cannot be pickled, but one process can find them again.
_ALIVE: WeakValueDictionary[str, Any] = WeakValueDictionary()


class Captured:
    """An object that a formula names. Data is copied; functions are watched.

    Pickling always succeeds. What cannot be restored is reported when it is
    needed, so the rest of a saved model stays usable.
    """

    def __init__(self, name: str, value: Any, attributes: Collection[str]) -> None:
        with suppress(TypeError, pickle.PickleError):  # modules, open files
            value = deepcopy(value)
        self.name = name
        self.attributes = sorted(attributes)
        self.digest = fingerprint(value, attributes)
        self.held = [value]  # empty once unpickled, until first use
        self.pickled: bytes | None = None
        if callable(value):
            with suppress(TypeError):
                _ALIVE[self.digest] = value

    def get(self) -> Any:
        """Return the object, provided that it is what it was in training."""
        if not self.held:
            self.held = [self._restore()]
        if fingerprint(self.held[0], self.attributes) != self.digest:
            raise ValueError(
                f"The formula uses {self.name!r}, and it or something that it reads "
                "has changed since the model was built. Restore it, or fit again."
            )
        return self.held[0]

    def _restore(self) -> Any:
        if self.pickled is not None:
            with suppress(AttributeError, ImportError):
                return pickle.loads(self.pickled)
        if (alive := _ALIVE.get(self.digest)) is not None:
            return alive
        raise ValueError(
            f"The formula uses {self.name!r}, which cannot be found here. A function "
            "is saved by its name, so it must be defined at the top level of the same "
            "module or script; a lambda or a local function cannot be saved. Define "
            "it, or fit again."
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        pickled = self.pickled
        if pickled is None and self.held:
            with suppress(pickle.PickleError, AttributeError, TypeError):
                stream = io.BytesIO()
                _PortablePickler(stream).dump(self.held[0])
                pickled = stream.getvalue()
        return vars(self) | {"held": [], "pickled": pickled}


class _PortablePickler(pickle.Pickler):
    """Writes modules by name, and pandas objects as calls to public constructors."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            return import_module, (obj.__name__,)
        transform = getattr(obj, "__patsy_stateful_transform__", None)
        if isinstance(obj, FunctionType) and transform:
            return stateful_transform, (transform,)
        if isinstance(obj, pd.Index):
            return pd.Index, (obj.tolist(),)
        if isinstance(obj, pd.Series | pd.DataFrame):
            return type(obj), (obj.to_numpy(), *obj.axes)
        return NotImplemented
