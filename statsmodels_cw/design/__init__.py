"""From the user's formulas, frames and arrays to checked numbers."""

from .data import Data, align, with_shared
from .reading import from_arrays, from_formula
from .rows import IndexLevel
from .scope import capture_environment
from .table import as_frame

__all__ = [
    "Data",
    "IndexLevel",
    "align",
    "as_frame",
    "capture_environment",
    "from_arrays",
    "from_formula",
    "with_shared",
]
