"""Evaluate a formula's factors on the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .columns import Numbers
from .expression import Expression, Outcome
from .factor import Factor, learn_factor
from .matrix import Recipe
from .messages import listing
from .scope import Scope
from .syntax import Symbol, Terms, symbols_of
from .training import TrainingRows, find_gaps
from .values import Values, as_numbers, tidy
from .variable import describe


class Learner:
    """Drops the incomplete rows of `training`, then learns factors from the rest."""

    def __init__(
        self, sides: Sequence[Terms], scope: Scope, training: TrainingRows
    ) -> None:
        self.training = training
        symbols = symbols_of([term for side in sides for term in side])
        self.expressions: dict[Symbol, Expression] = {}
        required: list[str] = []
        optional: list[str] = []  # read by code that deals with gaps itself
        for symbol in symbols:
            if symbol.code is None:
                scope.require_variable(symbol.name)
                required.append(symbol.name)
            else:
                expression = self.expressions[symbol] = scope.compile(symbol)
                names = optional if expression.reads_missing else required
                names.extend(expression.inputs)
        sources = scope.table.matrices | scope.arrays
        used = dict.fromkeys(required + optional)
        self.outside = [name for name in used if name in sources]
        self.values = scope.table.read([name for name in used if name not in sources])
        self.values |= {name: _read(sources[name], name) for name in self.outside}
        self.variables = {
            name: describe(name, values, sources.get(name))
            for name, values in self.values.items()
        }
        # One gap would otherwise spread to every row through center() or bs().
        training.drop_incomplete({name: self.values[name] for name in required})
        self.outcomes = self._evaluate()
        if undefined := self._undefined():
            training.drop(undefined)
            self.outcomes = self._evaluate()
            if undefined := self._undefined():
                raise ValueError(
                    f"{listing(undefined)} depends on the other rows, and dropping its "
                    "missing values makes more. Compute the column before fitting."
                )

    def kept(self, name: str) -> Values:
        """Return a variable's values on the rows kept."""
        return self.training.rows.take(self.values[name])

    def outcome(self, symbol: Symbol) -> Outcome:
        """Return a factor's values on the rows kept."""
        if symbol.code is None:
            return Outcome(self.kept(symbol.name))
        return self.outcomes[symbol]

    def recipe(self, terms: Terms) -> Recipe:
        """Learn the levels, contrasts and columns of one side."""
        factors = {}
        for symbol in symbols_of(terms):
            variable = self.variables[symbol.name] if symbol.code is None else None
            if variable and variable.kind in "fiu" and not variable.shape:
                factors[symbol] = Factor(symbol.name, None)
            else:
                expression = self.expressions.get(symbol)
                outcome = self.outcome(symbol)
                factors[symbol] = learn_factor(symbol.name, expression, outcome)
        contrasts = {symbol: found.contrast for symbol, found in self.outcomes.items()}
        return Recipe(terms, factors, contrasts, self.variables)

    def build(self, recipe: Recipe) -> np.ndarray:
        """Make the training matrix of one side."""

        def coded(symbol: Symbol) -> np.ndarray:
            return recipe.factors[symbol].coded(self.outcome(symbol).values)

        return recipe.build(coded, len(self.training.rows))

    def _undefined(self) -> dict[str, np.ndarray]:
        return find_gaps({s.name: found.values for s, found in self.outcomes.items()})

    def _evaluate(self) -> dict[Symbol, Outcome]:
        outcomes = {}
        for symbol, expression in self.expressions.items():
            outcome = outcomes[symbol] = expression.learn(
                [self.variables[name] for name in expression.inputs],
                [self.kept(name) for name in expression.inputs],
            )
            if len(outcome.values) != len(self.training.rows):
                raise ValueError(
                    f"{symbol.name!r} gives {len(outcome.values):,} values for "
                    f"{len(self.training.rows):,} rows. Make it a column of the data."
                )
        return outcomes


def _read(source: Any, name: str) -> Values:
    """Read a variable that is not a column of the data."""
    if isinstance(source, pd.DataFrame):
        return np.column_stack(Numbers(source, name).columns)
    values = tidy(source)
    if values.ndim > 2:
        raise ValueError(f"{name!r} has shape {values.shape}. Reshape it to a matrix.")
    return values if values.ndim == 1 else as_numbers(values, name)
