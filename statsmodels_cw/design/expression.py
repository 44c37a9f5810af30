"""A factor that is Python code: run by patsy, and held to its training behaviour."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from patsy import EvalEnvironment, EvalFactor, PatsyError

from .captured import Captured
from .probe import agree, portable, telling_rows
from .values import Values, refuse_infinite, refuse_numbers_as_text, tidy
from .variable import Variable

_READS_MISSING = re.compile(r"\b(fillna|isna|isnull|notna|notnull|isnan|nan_to_num)\(")


class Outcome(NamedTuple):
    """A factor's values, with what ``C()`` said about them."""

    values: Values
    declared_qualitative: bool = False
    contrast: Any = None
    levels: Any = None


class Expression:
    """Code on variables named _v0, _v1, ..., with what its transforms have learnt."""

    def __init__(
        self, name: str, code: str, inputs: list[str], captured: list[Captured]
    ) -> None:
        self.name, self.code, self.inputs, self.captured = name, code, inputs, captured
        self.reads_missing = bool(_READS_MISSING.search(code))
        self.variables: list[Variable] = []
        self.memory: dict[str, dict[str, Any]] = {}  # patsy's own cannot be pickled
        self.probe: list[np.ndarray] = []  # a few training rows of each input
        self.expected = np.empty(0)  # and what they gave
        self.row_by_row = False  # shown to ignore the other rows

    def learn(self, variables: list[Variable], inputs: list[Values]) -> Outcome:
        """Evaluate on the training rows, fitting ``center()`` and its like."""
        self.variables = variables
        for variable, values in zip(variables, inputs, strict=True):
            if values.dtype.kind == "f":
                refuse_infinite(values.reshape(-1, 1), [variable.name])
        outcome = _Program(self).run(inputs, learn=True)
        if outcome.values.dtype == object and not outcome.declared_qualitative:
            self.blame_text(inputs)  # I(2 * x) repeats text without complaint
        if inputs and len(outcome.values) == len(inputs[0]):
            rows = telling_rows([*inputs, outcome.values])
            self.probe = [portable(values[rows]) for values in inputs]
            self.expected = portable(outcome.values[rows])
        return outcome

    def replay(self, inputs: list[Values]) -> Outcome:
        """Evaluate on the training rows again."""
        return _Program(self).run(inputs)

    def evaluate(self, inputs: list[Values]) -> Values:
        """Evaluate on new rows, or raise if training's meaning cannot be kept."""
        program = _Program(self)
        if not self._ignores_other_rows(program):
            raise self._not_reproducible()
        if self.probe and not program.gives(self.probe, self.expected):
            raise self._not_reproducible()
        values = program.run(inputs).values
        if len(values) != len(inputs[0]):
            raise self._not_reproducible()
        if len(values) > 1:
            rows = telling_rows([*inputs, values], spread=0)
            if not program.gives_row_by_row([v[rows] for v in inputs], values[rows]):
                raise self._not_reproducible()
        return values

    def forget_rows(self) -> None:
        """Drop the probe, once it has given its verdict."""
        self._ignores_other_rows(_Program(self))
        self.probe, self.expected = [], np.empty(0)

    def blame_text(self, inputs: list[Values]) -> None:
        """Raise if an input is numbers that arrived as text."""
        if ".str" not in self.code:
            for name, values in zip(self.inputs, inputs, strict=True):
                refuse_numbers_as_text(values, name)

    def _ignores_other_rows(self, program: "_Program") -> bool:
        if self.probe and not self.row_by_row:
            self.row_by_row = program.gives_row_by_row(self.probe, self.expected)
        return self.row_by_row

    def _not_reproducible(self) -> ValueError:
        return ValueError(
            f"{self.name!r} cannot be computed for new rows as it was in training: a "
            "row's value depends on the other rows, or on something that has changed. "
            "Use center(x) or standardize(x), which remember the training values, or "
            "compute the column before fitting."
        )


class _Program:
    """An expression made ready to run."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression
        self.factor = EvalFactor(expression.code)
        self.state: dict[str, Any] = {}
        objects = {captured.name: captured.get() for captured in expression.captured}
        env = EvalEnvironment([objects])
        self.passes = self.factor.memorize_passes_needed(self.state, env)

    def run(self, inputs: list[Values], learn: bool = False) -> Outcome:
        expression, transforms = self.expression, self.state["transforms"]
        pairs = enumerate(zip(expression.variables, inputs, strict=True))
        data = {f"_v{i}": variable.for_code(values) for i, (variable, values) in pairs}
        try:
            with np.errstate(all="ignore"):  # NaN and inf are reported by name later
                if learn:
                    for step in range(self.passes):
                        self.factor.memorize_chunk(self.state, step, data)
                        self.factor.memorize_finish(self.state, step)
                    expression.memory = {n: vars(t) for n, t in transforms.items()}
                for name, transform in transforms.items():
                    transform.__dict__ = expression.memory[name]
                result = self.factor.eval(self.state, data)
        except (PatsyError, ValueError) as error:
            expression.blame_text(inputs)
            raise self._failure(error.__cause__ or error) from error
        declared = hasattr(result, "contrast") and hasattr(result, "levels")
        declared &= not isinstance(result, pd.DataFrame)
        values = tidy(result.data if declared else result)
        if not 1 <= values.ndim <= 2:
            raise ValueError(
                f"{expression.name!r} must give a value or a row of values for each "
                f"row, but gives shape {values.shape}."
            )
        if declared:
            return Outcome(values, True, result.contrast, result.levels)
        return Outcome(values)

    def gives(self, inputs: list[Values], expected: Values) -> bool:
        try:
            values = self.run(inputs).values
        except ValueError:
            return False
        return agree(values, expected)

    def gives_row_by_row(self, inputs: list[Values], expected: Values) -> bool:
        # Each row goes in twice, since code may squeeze a single row to a scalar.
        twice = ([row, row] for row in range(len(expected)))
        return all(self.gives([v[r] for v in inputs], expected[r]) for r in twice)

    def _failure(self, cause: BaseException) -> ValueError:
        name = self.expression.name
        if "outside the outermost knots" in str(cause):
            knots = [m.get("_all_knots") for m in self.expression.memory.values()]
            ranges = [f" ({k[0]:g} to {k[-1]:g})" for k in knots if k is not None]
            return ValueError(
                f"{name!r} is not defined outside the range of its knots"
                f"{''.join(ranges)}, where some values lie. Fit with a wider "
                "lower_bound= and upper_bound=, or with cr(), which extrapolates."
            )
        return ValueError(
            f"{name!r} cannot be computed: {type(cause).__name__}: {cause}"
        )
