"""A factor of a formula: patsy evaluates it, and what it learns is plain data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from patsy import EvalEnvironment, EvalFactor, PatsyError

from . import probes
from .levels import learn_levels, level_codes
from .objects import Named
from .table import Table
from .values import (
    Values,
    as_index,
    as_numbers,
    is_numeric,
    missing_rows,
    refuse_infinite,
    refuse_numbers_as_text,
    tidy,
)

_READS_GAPS = re.compile(r"(fillna|isna|isnull|notna|notnull|isnan|_to_num)\(")
_KNOTS = (
    "some values lie outside the range of its knots. Fit with a wider lower_bound= "
    "and upper_bound=, or with cr(), which extrapolates."
)


class Variable(NamedTuple):
    """What a variable was like in training, so that new values can be made alike."""

    name: str
    kind: str  # "number", "integer", "boolean", "matrix", "ordered" or "label"
    lag: int = 0
    labels: list[Any] | None = None  # its categories, or the columns of its frame

    @classmethod
    def of(cls, table: Table, name: str, lag: int = 0) -> "Variable":
        """Describe a variable of the training data."""
        if isinstance(source := table[name], pd.DataFrame):
            return cls(name, "matrix", lag, source.columns.tolist())
        values = table.read(name)
        if isinstance(values, pd.Categorical):
            kind = "ordered" if values.ordered else "label"
            return cls(name, kind, lag, values.categories.tolist())
        kind = "matrix" if values.ndim > 1 else infer_dtype(source)
        if kind not in ("matrix", "integer", "boolean"):
            kind = "number" if is_numeric(values) else "label"
        return cls(name, kind, lag)

    @property
    def key(self) -> str:
        """Its name in a table, which holds each lag as a variable of its own."""
        return f"lag({self.name}, {self.lag})" if self.lag else self.name

    def read(self, table: Table) -> Values:
        """Return its values on the rows of `table`."""
        source = table.others.get(self.key, table.frame)
        if self.kind == "matrix" and self.labels and isinstance(source, pd.DataFrame):
            runs = Table(source).numbers(list(map(str, self.labels)))
            return table.rows.take(np.vstack([numbers for _, numbers in runs]))
        values = table.read(self.key)
        if self.kind in ("number", "integer", "matrix") and not is_numeric(values):
            return as_numbers(values, self.name)
        return values

    def for_code(self, values: Values, integers: bool) -> Any:
        """Present values to a formula's code: a copy, in pandas as in training."""
        if self.kind == "matrix":
            matrix = values.astype(float)
            return pd.DataFrame(matrix, None, self.labels) if self.labels else matrix
        if self.labels is not None:
            codes = level_codes(values, self.labels, self.name)
            ordered = self.kind == "ordered"
            values = pd.Categorical.from_codes(codes, as_index(self.labels), ordered)
        elif self.kind == "boolean" and values.dtype != bool:
            codes = level_codes(values, [False, True], self.name)
            values = tidy(np.array([False, True, None])[codes])
        elif self.kind in ("number", "integer"):
            numbers = as_numbers(values, self.name).astype(float)
            whole = self.kind == "integer" and (numbers == numbers.round()).all()
            if not (whole and integers and np.isfinite(numbers).all()):
                values = numbers
            elif values.dtype not in (object, np.uint64):  # which hold long identifiers
                values = values.astype(int)
        elif getattr(values.dtype, "na_value", None) is pd.NA:
            values = tidy(values)
        return pd.Series(values, name=self.name, copy=True).infer_objects()


class Outcome(NamedTuple):
    """A factor's values, with what ``C()`` said about them."""

    values: Values
    qualitative: bool = False
    contrast: Any = None
    levels: Any = None


@dataclass
class Factor:
    """A variable, or code on variables named _v0, _v1, ..."""

    name: str
    code: str | None
    variables: list[Variable]
    objects: dict[str, Named] = field(default_factory=dict)
    memory: dict[str, dict[str, Any]] = field(default_factory=dict)  # centres, knots
    levels: list[Any] | None = None  # None if it is numeric
    width: int = 1  # of a numeric factor
    row_by_row: bool = True  # a row's value ignores the other rows
    probe: list[np.ndarray] = field(default_factory=list)  # made-up inputs
    expected: list[Any] = field(default_factory=list)  # and what each row gave

    @property
    def reads_gaps(self) -> bool:
        """Whether its code deals with missing values itself."""
        return bool(_READS_GAPS.search(self.code or ""))

    def inputs(self, table: Table) -> list[Values]:
        """Return its variables' values."""
        return [variable.read(table) for variable in self.variables]

    def train(self, table: Table) -> Outcome:
        """Evaluate on the training rows, fitting ``center()`` and its like."""
        inputs = self.inputs(table)
        if self.code is None:
            is_boolean = self.variables[0].kind == "boolean"
            return Outcome(tidy(inputs[0]) if is_boolean else inputs[0])
        for variable, values in zip(self.variables, inputs, strict=True):
            if values.dtype.kind == "f":
                refuse_infinite(values.reshape(-1, 1), [variable.name])
        outcome = self.program()(inputs, learn=True)
        shape = outcome.values.shape
        if len(shape) not in (1, 2) or shape[0] != len(table.rows):
            raise ValueError(
                f"{self.name!r} must give a value or a row of values for each row, "
                f"but gives shape {shape} for {len(table.rows):,} rows."
            )
        if outcome.values.dtype == object and not outcome.qualitative:
            self._blame_text(inputs)  # I(2 * x) repeats text without complaint
        return outcome

    def define(self, table: Table, outcome: Outcome) -> Outcome:
        """Learn the levels or the width from complete training values; code them."""
        values = outcome.values
        if self.code is not None and not probes.is_elementwise(self.code, self.objects):
            run, inputs = self.program(), self.inputs(table)
            self.row_by_row = probes.ignores_other_rows(run, inputs, values)
            if probes.calls_users_code(self.objects):
                self.probe = list(map(probes.made_up, inputs))
                self.expected = probes.outputs(run, self.probe)
        if outcome.levels is not None:
            self.levels = as_index(list(outcome.levels)).tolist()
        elif outcome.qualitative or (values.ndim == 1 and not is_numeric(values)):
            bare = self.code or self.name.isidentifier()
            written = self.name if bare else f"`{self.name}`"
            self.levels, codes = learn_levels(
                values, self.name, written, outcome.qualitative
            )
            return outcome._replace(values=codes)
        else:
            self.width = values.size // len(values)
        return self._coded(outcome)

    def encode(self, table: Table) -> Outcome:
        """Code new rows; a row with a missing input gets NaN, or the code -1."""
        inputs = self.inputs(table)
        if self.code is None:
            return self._coded(Outcome(inputs[0]))
        usable = np.ones(len(table.rows), bool)
        for values in () if self.reads_gaps else inputs:
            usable &= ~missing_rows(values)
        values = np.full((len(usable), self.width), np.nan)
        if self.levels is not None:
            values = np.full(len(usable), -1)
        if not usable.any():
            return Outcome(values)
        found = self._coded(self._as_in_training([v[usable] for v in inputs]))
        values[usable] = found.values
        return found._replace(values=values)

    def _coded(self, outcome: Outcome) -> Outcome:
        """Turn the values into a matrix of numbers, or into level codes."""
        values = outcome.values
        if self.levels is not None:
            return outcome._replace(values=level_codes(values, self.levels, self.name))
        if values.size != len(values) * self.width:
            raise ValueError(
                f"{self.name!r} had {self.width} columns in training, but has shape "
                f"{values.shape} in the new data."
            )
        return Outcome(as_numbers(values, self.name).reshape(len(values), self.width))

    def _as_in_training(self, inputs: list[Values]) -> Outcome:
        run = self.program()
        if not probes.agree(probes.outputs(run, self.probe), self.expected):
            raise ValueError(
                f"{self.name!r} uses a function that has changed since the model was "
                "built, or reads something that has. Restore it, or fit again."
            )
        if self.row_by_row and inputs:
            found = run(inputs)
            plain = probes.is_elementwise(self.code or "", self.objects)
            if plain or probes.ignores_other_rows(run, inputs, found.values):
                return found
        raise ValueError(
            f"{self.name!r} cannot be computed for new rows as it was in training: a "
            "row's value depends on the other rows. Use center(x) or standardize(x), "
            "which remember the training values, or compute the column before fitting."
        )

    def program(self) -> Callable[..., Outcome]:
        """Return its code as a function of the variables' values."""
        code, state = self.code or "", dict[str, Any]()
        env = EvalEnvironment([{n: named.get(n) for n, named in self.objects.items()}])
        factor = EvalFactor(code)
        passes = factor.memorize_passes_needed(state, env)
        transforms = state["transforms"].items()
        # Products of integers would overflow in silence.
        exact = "*" not in code or code.startswith("C(") or "&" in code or "|" in code

        def evaluate(data: dict[str, Any], learn: bool) -> Any:
            if learn:
                probes.refuse_bitwise(code, self.name, env, data)
                for step in range(passes):
                    factor.memorize_chunk(state, step, data)
                    factor.memorize_finish(state, step)
                self.memory = {name: vars(transform) for name, transform in transforms}
            for name, transform in transforms:
                transform.__dict__ = self.memory[name]
            return factor.eval(state, data)

        def run(inputs: list[Values], learn: bool = False) -> Outcome:
            pairs = enumerate(zip(self.variables, inputs, strict=True))
            data = {f"_v{i}": v.for_code(values, exact) for i, (v, values) in pairs}
            try:
                with np.errstate(all="ignore"):  # NaN and inf are reported by name
                    found = evaluate(data, learn)
            except PatsyError as error:
                self._blame_text(inputs)
                cause = error.__cause__ or error
                why = f"{type(cause).__name__}: {cause}"
                why = _KNOTS if "outside the outermost knots" in why else why
                raise ValueError(f"{self.name!r} cannot be computed: {why}") from error
            if hasattr(found, "iloc") or not hasattr(found, "contrast"):
                return Outcome(tidy(found))
            values = tidy(found.data, keep_text=True)
            return Outcome(values, True, found.contrast, found.levels)

        return run

    def _blame_text(self, inputs: list[Values]) -> None:
        if ".str" not in (self.code or ""):
            for variable, values in zip(self.variables, inputs, strict=True):
                refuse_numbers_as_text(values, variable.name)
