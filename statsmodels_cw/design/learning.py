"""Evaluate a formula's factors on the training rows."""

from collections.abc import Sequence

import numpy as np

from .expression import Expression, Outcome
from .factor import Factor, learn_factor
from .matrix import Recipe
from .sample import Sample, find_gaps
from .scope import Scope
from .syntax import Symbol, Terms
from .values import Values, as_numbers, tidy
from .variable import describe


class Learner:
    """Drops the incomplete rows of `sample`, then learns factors from the rest."""

    def __init__(self, sides: Sequence[Terms], scope: Scope, sample: Sample) -> None:
        self.sample = sample
        symbols = dict.fromkeys(s for side in sides for term in side for s in term)
        self.expressions: dict[Symbol, Expression] = {}
        required, optional = [], []
        for symbol in symbols:
            if symbol.code is None:
                scope.require_variable(symbol.name)
                required.append(symbol.name)
            else:
                expression = self.expressions[symbol] = scope.compile(symbol)
                names = optional if expression.reads_missing else required
                names.extend(expression.inputs)
        sources = scope.table.matrices | scope.arrays
        columns = [n for n in dict.fromkeys(required + optional) if n not in sources]
        self.values = scope.table.read(columns)
        self.outside = [n for n in dict.fromkeys(required + optional) if n in sources]
        for name in self.outside:
            values = tidy(sources[name])
            if values.ndim > 2:
                raise ValueError(
                    f"{name!r} has shape {values.shape}. Reshape it to a matrix."
                )
            self.values[name] = values if values.ndim == 1 else as_numbers(values, name)
        self.variables = {
            name: describe(name, values, sources.get(name))
            for name, values in self.values.items()
        }
        # One gap would otherwise spread to every row through center() or bs().
        sample.drop_incomplete({name: self.values[name] for name in required})
        self.outcomes = self._evaluate()
        while gaps := find_gaps({s.name: o.values for s, o in self.outcomes.items()}):
            sample.drop(gaps)
            self.outcomes = self._evaluate()

    def kept(self, name: str) -> Values:
        """Return a variable's values on the rows kept."""
        return self.sample.rows.take(self.values[name])

    def outcome(self, symbol: Symbol) -> Outcome:
        """Return a factor's values on the rows kept."""
        if symbol.code is None:
            return Outcome(self.kept(symbol.name))
        return self.outcomes[symbol]

    def recipe(self, terms: Terms) -> Recipe:
        """Learn the levels, contrasts and columns of one side."""
        factors = {}
        for symbol in dict.fromkeys(symbol for term in terms for symbol in term):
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

        return recipe.build(coded, len(self.sample.rows))

    def _evaluate(self) -> dict[Symbol, Outcome]:
        outcomes = {}
        for symbol, expression in self.expressions.items():
            outcome = outcomes[symbol] = expression.learn(
                [self.variables[name] for name in expression.inputs],
                [self.kept(name) for name in expression.inputs],
            )
            if len(outcome.values) != len(self.sample.rows):
                raise ValueError(
                    f"{symbol.name!r} gives {len(outcome.values):,} values for "
                    f"{len(self.sample.rows):,} rows. Make it a column of the data."
                )
        return outcomes
