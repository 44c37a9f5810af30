"""Local models: a batch of cross-products in, a batch of coefficients out."""

from .base import LocalModel
from .components import ComponentModel, Components
from .ols import OLS
from .pcr import PCR
from .pls import PLS
from .products import CrossProducts, DenseProducts, RowProducts
from .redundancy import Redundancy
from .ridge import Ridge

__all__ = [
    "OLS",
    "PCR",
    "PLS",
    "ComponentModel",
    "Components",
    "CrossProducts",
    "DenseProducts",
    "LocalModel",
    "Redundancy",
    "Ridge",
    "RowProducts",
]
