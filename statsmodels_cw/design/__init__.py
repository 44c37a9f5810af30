"""From the user's formulas, frames and arrays to checked numbers."""

from .arrays import from_arrays
from .data import Data, align
from .environment import capture_environment
from .formula import from_formula
from .pairing import IndexLevel
from .shared import with_shared
from .submodel import Subformula, subformula

__all__ = [
    "Data",
    "IndexLevel",
    "Subformula",
    "align",
    "capture_environment",
    "from_arrays",
    "from_formula",
    "subformula",
    "with_shared",
]
