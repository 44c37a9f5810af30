"""Which cluster a new row belongs to, judged from its predictors alone."""

from .predictor import Predictor, check_method, make_predictor
from .rules import check_rule

__all__ = ["Predictor", "check_method", "check_rule", "make_predictor"]
