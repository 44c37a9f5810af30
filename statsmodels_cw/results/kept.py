"""Figures that outlive the rows from which they were computed."""

from copy import deepcopy
from functools import partial
from inspect import isfunction, signature
from typing import TYPE_CHECKING, Any

from ..design.errors import rows_removed


class Kept:
    """After ``remove_data``, answers from the figures kept where it lacks the rows."""

    def _keep(self, figures: dict[str, Any]) -> None:
        self._figures = figures
        for name, value in figures.items():
            if isfunction(method := getattr(type(self), name, None)):
                setattr(self, name, partial(_answer, method, value))

    if not TYPE_CHECKING:  # which would take any attribute for granted

        def __getattr__(self, name: str) -> Any:
            # Python comes here when a property refuses.
            if name in (figures := vars(self).get("_figures", ())):
                return deepcopy(figures[name])
            return object.__getattribute__(self, name)


def _answer(method: Any, value: Any, *args: Any, **options: Any) -> Any:
    """Return what `method` gave with its default arguments; refuse other arguments."""
    call = signature(method).bind(None, *args, **options)
    for name, given in list(call.arguments.items())[1:]:
        default = call.signature.parameters[name].default
        if type(given) is not type(default) or given != default:
            raise rows_removed(f"{method.__name__}() with this {name}")
    return deepcopy(value)
