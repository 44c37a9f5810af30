"""The distributions that a mixture's components can have, one file each."""

from .base import Family, Response, Working
from .binomial import Binomial
from .gaussian import Gaussian
from .links import link_name
from .reading import FAMILIES, family_record, plain_family, read_family

__all__ = [
    "FAMILIES",
    "Binomial",
    "Family",
    "Gaussian",
    "Response",
    "Working",
    "family_record",
    "link_name",
    "plain_family",
    "read_family",
]
