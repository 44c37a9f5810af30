"""From the user's arguments to a family, and from a family to plain values."""

from dataclasses import fields
from typing import Any

import numpy as np
from statsmodels.genmod import families as statsmodels_families

from .base import Family
from .beta_binomial import BetaBinomial
from .binomial import Binomial
from .gamma import Gamma
from .gaussian import Gaussian
from .inverse_gaussian import InverseGaussian
from .links import read_link
from .lognormal import LogNormal
from .negative_binomial import NegativeBinomial
from .poisson import Poisson
from .student import Student
from .tobit import HeavyTobit, Tobit
from .zero_inflated import ZeroInflated

_CONTINUOUS = (Gaussian, Student, Gamma, LogNormal, InverseGaussian, Tobit, HeavyTobit)
_DISCRETE = (Binomial, BetaBinomial, Poisson, NegativeBinomial)
FAMILIES: dict[str, Any] = {kind.name: kind for kind in _CONTINUOUS + _DISCRETE}
_OF_STATSMODELS = {
    statsmodels_families.Gaussian: "gaussian",
    statsmodels_families.Binomial: "binomial",
    statsmodels_families.Poisson: "poisson",
    statsmodels_families.NegativeBinomial: "negbin",
    statsmodels_families.Gamma: "gamma",
    statsmodels_families.InverseGaussian: "inverse_gaussian",
}


def plain_family(family: Any) -> Any:
    """Return a statsmodels family as plain values, and anything else as it is."""
    if isinstance(family, type) and family in _OF_STATSMODELS:
        family = family()
    name = _OF_STATSMODELS.get(type(family))
    if name is None:
        return family
    fixed = {"alpha": float(family.alpha)} if name == "negbin" else {}
    return {"name": name, "link": read_link(family.link), **fixed}


def family_record(family: Family) -> dict[str, Any]:
    """Return plain values that `read_family` turns back into the family."""
    if isinstance(family, ZeroInflated):
        return family_record(family.base) | {"zero_inflated": True}
    values = {field.name: getattr(family, field.name) for field in fields(family)}
    return {"name": family.name, **values}


def read_family(
    family: Any, link: Any = None, limits: Any = None, zero_inflated: bool = False
) -> Family:
    """Return the family that a name, a statsmodels family or a record stands for."""
    plain = plain_family(family)
    options = dict(plain) if isinstance(plain, dict) else {"name": plain}
    name = options.pop("name")
    if not isinstance(name, str) or name not in FAMILIES:
        shown = repr(name) if isinstance(name, str) else type(name).__name__
        raise ValueError(
            f"family={shown} is unknown. Use one of {', '.join(map(repr, FAMILIES))}, "
            "or statsmodels' family of one of these."
        )
    kind, inflated = FAMILIES[name], options.pop("zero_inflated", zero_inflated)
    if link is not None:
        options["link"] = read_link(link)
        if issubclass(kind, (Tobit, LogNormal)) and options["link"] != kind.link:
            raise ValueError(f"family={name!r} has no link but {kind.link!r}.")
    if limits is not None or "limits" in options:
        if not issubclass(kind, Tobit):
            raise ValueError(f"limits needs family='tobit', not {name!r}.")
        options["limits"] = _read_limits(options.get("limits", limits))
    return ZeroInflated(base=kind(**options)) if inflated else kind(**options)


def _read_limits(limits: Any) -> tuple[float | None, float | None]:
    try:
        lower, upper = (None if end is None else float(end) for end in limits)
        ordered = np.less(*Tobit(limits=(lower, upper)).bounds)
    except (TypeError, ValueError):
        ordered = False
    if not ordered:
        raise ValueError(
            f"limits={limits!r} must be (lower, upper), the lower one first. Write "
            "None for a side that is not censored, as in (0, None)."
        )
    return lower, upper
