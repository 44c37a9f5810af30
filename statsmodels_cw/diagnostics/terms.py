"""Find a fit's columns from the names that a user gives its terms."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..design.messages import listing
from .regression import Equation

_QUOTED = re.compile(r"""\bQ\((["'])(.*?)\1\)|`(.*?)`""")
_QUALITATIVE = re.compile(r"C\((.*?)(,.*)?\)")


def _split(text: str, operator: str) -> list[str]:
    """Split at an operator that is outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == operator and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def factors(term: str) -> frozenset[str]:
    """Return a term's factors, whatever their order, spacing, quoting and coding."""
    plain = (_QUOTED.sub(lambda m: m[2] or m[3], part) for part in _split(term, ":"))
    tight = (part.replace(" ", "") for part in plain)
    return frozenset(m[1] if (m := _QUALITATIVE.fullmatch(p)) else p for p in tight)


def find_columns(fit: Equation, wanted: Any) -> dict[str, np.ndarray]:
    """Return the columns of each term or coefficient named, under the fit's names."""
    positions = np.arange(len(fit.names))
    known = {name: positions[run] for name, run in fit.terms.items()}
    known = {name: positions[[j]] for j, name in enumerate(fit.names)} | known
    if isinstance(wanted, str) and wanted not in known:
        wanted = [part.strip() for part in _split(wanted, "+")]
    elif isinstance(wanted, str) or not isinstance(wanted, Iterable):
        wanted = [wanted]
    found = [_find(str(name), known, fit) for name in wanted]
    if not found:
        raise ValueError(f"Name at least one of the terms {listing(fit.terms)}.")
    return {name: known[name] for name in found}


def _find(name: str, known: dict[str, np.ndarray], fit: Equation) -> str:
    if name in known:
        return name
    matches = [term for term in known if factors(term) == factors(name)]
    if len(matches) == 1:
        return matches[0]
    folded = {term.casefold(): term for term in known}
    nearest = matches or [folded[m] for m in get_close_matches(name.casefold(), folded)]
    hint = f" The nearest is {nearest[0]!r}." if nearest else ""
    raise ValueError(
        f"The model has no term {name!r}. It has {listing(fit.terms)}.{hint}"
    )
