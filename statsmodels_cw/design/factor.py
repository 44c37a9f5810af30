"""A factor of a formula: patsy evaluates it, and what it learns is plain data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from patsy import EvalEnvironment, EvalFactor, PatsyError
from patsy.util import SortAnythingKey

from . import probes
from .messages import listing
from .objects import Named
from .table import Table
from .values import (
    Values,
    as_index,
    as_numbers,
    is_numeric,
    missing_rows,
    places_of,
    refuse_infinite,
    refuse_merged,
    refuse_numbers_as_text,
    refuse_respelt,
    tidy,
)

_IDENTIFIER_SHARE = 0.75  # levels for each row; a panel of two periods has 0.5
_READS_GAPS = (
    "fillna(",
    "isna(",
    "isnull(",
    "notna(",
    "notnull(",
    "isnan(",
    "_to_num(",
)
_NO_LEVELS = ("date", "time", "period", "complex")  # how pandas' names for them start


class Variable(NamedTuple):
    """What a variable was like in training, so that new values can be made alike."""

    name: str
    kind: str  # "number", "integer", "boolean", "matrix", "ordered" or "label"
    lag: int = 0
    labels: list[Any] | None = None  # its categories, or the columns of its frame

    @classmethod
    def of(cls, table: Table, name: str, lag: int = 0) -> "Variable":
        """Describe a variable of the training data."""
        if isinstance(source := table.others.get(name), pd.DataFrame):
            return cls(name, "matrix", lag, source.columns.tolist())
        values = table.read(name)
        if isinstance(values, pd.Categorical):
            kind = "ordered" if values.ordered else "label"
            return cls(name, kind, lag, values.categories.tolist())
        kind = "matrix" if values.ndim > 1 else infer_dtype(table[name])
        if kind not in ("matrix", "integer", "boolean"):
            kind = "number" if is_numeric(values) else "label"
        return cls(name, kind, lag)

    @property
    def key(self) -> str:
        """Its name in a table, which holds each lag as a variable of its own."""
        return f"lag({self.name}, {self.lag})" if self.lag else self.name

    def read(self, table: Table) -> Values:
        """Return its values on all the rows of `table`."""
        source = table.others.get(self.key, table.frame)
        if self.kind == "matrix" and self.labels and isinstance(source, pd.DataFrame):
            return Table(source).matrix(list(map(str, self.labels)))
        values = table.read(self.key)
        exact = self.kind == "integer" and is_numeric(values)
        if self.kind in ("number", "integer", "matrix") and not exact:
            return as_numbers(values, self.name)
        return values

    def for_code(self, values: Values, integers: bool) -> Any:
        """Present values to a formula's code: a copy, in pandas as in training."""
        if self.kind == "matrix":
            matrix = values.astype(float)
            return (
                matrix
                if self.labels is None
                else pd.DataFrame(matrix, None, self.labels)
            )
        if self.labels is not None:
            codes = level_codes(values, self.labels, self.name)
            ordered = self.kind == "ordered"
            values = pd.Categorical.from_codes(codes, as_index(self.labels), ordered)
        elif self.kind == "boolean" and values.dtype != bool:
            codes = level_codes(values, [False, True], self.name)
            values = tidy(np.array([False, True, None])[codes])
        elif self.kind == "integer" and integers and values.dtype.kind != "f":
            values = (
                values if values.dtype in (object, np.uint64) else values.astype(int)
            )
        elif self.kind in ("number", "integer"):
            values = as_numbers(values, self.name).astype(float)
            if self.kind == "integer" and integers and (values % 1 == 0).all():
                values = values.astype(int)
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
        return any(call in (self.code or "") for call in _READS_GAPS)

    def train(self, inputs: list[Values]) -> Outcome:
        """Evaluate on the training rows, fitting ``center()`` and its like."""
        if self.code is None:
            return Outcome(
                tidy(inputs[0]) if self.variables[0].kind == "boolean" else inputs[0]
            )
        for variable, values in zip(self.variables, inputs, strict=True):
            if values.dtype.kind == "f":
                refuse_infinite(values.reshape(-1, 1), [variable.name])
        return self.program()(inputs, learn=True)

    def define(self, inputs: list[Values], outcome: Outcome) -> None:
        """Learn the levels or the width, from values of which none is missing."""
        values = outcome.values
        if outcome.levels is not None:
            self.levels = as_index(list(outcome.levels)).tolist()
        elif outcome.qualitative or (values.ndim == 1 and not is_numeric(values)):
            self.levels = self._levels(values, outcome.qualitative)
        else:
            self.width = values.size // len(values)
        if self.code is not None and not probes.is_elementwise(self.code, self.objects):
            run = self.program()
            self.row_by_row = probes.ignores_other_rows(run, inputs, values)
            if probes.calls_users_code(self.objects):
                self.probe = [probes.made_up(values) for values in inputs]
                self.expected = probes.outputs(run, self.probe)

    def coded(self, outcome: Outcome) -> Outcome:
        """Turn the values into a matrix of numbers, or into level codes."""
        if self.levels is not None:
            return outcome._replace(
                values=level_codes(outcome.values, self.levels, self.name)
            )
        values = as_numbers(outcome.values, self.name)
        if values.size != len(values) * self.width:
            raise ValueError(
                f"{self.name!r} had {self.width} columns in training, but has shape "
                f"{values.shape} in the new data."
            )
        return Outcome(values.reshape(len(values), self.width))

    def evaluate(self, table: Table) -> Outcome:
        """Evaluate on the training rows again."""
        inputs = [variable.read(table) for variable in self.variables]
        return Outcome(inputs[0]) if self.code is None else self.program()(inputs)

    def encode(self, table: Table) -> Outcome:
        """Code new rows; a row with a missing input gets NaN, or the code -1."""
        inputs = [variable.read(table) for variable in self.variables]
        if self.code is None:
            return self.coded(Outcome(inputs[0]))
        usable = np.ones(len(table.frame), bool)
        for values in () if self.reads_gaps else inputs:
            usable &= ~missing_rows(values)
        values = np.full((len(usable), self.width), np.nan)
        if self.levels is not None:
            values = np.full(len(usable), -1)
        if not usable.any():
            return Outcome(values)
        found = self.coded(self._as_in_training([v[usable] for v in inputs]))
        values[usable] = found.values
        return found._replace(values=values)

    def _as_in_training(self, inputs: list[Values]) -> Outcome:
        run = self.program()
        if self.probe and not probes.agree(
            probes.outputs(run, self.probe), self.expected
        ):
            raise ValueError(
                f"{self.name!r} uses a function that has changed since the model was "
                "built, or reads something that has. Restore it, or fit again."
            )
        if self.row_by_row and inputs:
            found = run(inputs)
            if probes.is_elementwise(self.code or "", self.objects) or (
                probes.ignores_other_rows(run, inputs, found.values)
            ):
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
        # Products of integers would overflow in silence.
        integers = (
            "*" not in code or code.startswith("C(") or "&" in code or "|" in code
        )

        def run(inputs: list[Values], learn: bool = False) -> Outcome:
            pairs = enumerate(zip(self.variables, inputs, strict=True))
            data = {f"_v{i}": v.for_code(values, integers) for i, (v, values) in pairs}
            try:
                with np.errstate(
                    all="ignore"
                ):  # NaN and inf are reported by name later
                    if learn:
                        probes.refuse_bitwise(code, self.name, env, data)
                        for step in range(passes):
                            factor.memorize_chunk(state, step, data)
                            factor.memorize_finish(state, step)
                        self.memory = {
                            n: vars(t) for n, t in state["transforms"].items()
                        }
                    for name, transform in state["transforms"].items():
                        transform.__dict__ = self.memory[name]
                    outcome = _outcome(factor.eval(state, data))
            except PatsyError as error:
                self._blame_text(inputs)
                raise self._failure(error.__cause__ or error) from error
            if learn and outcome.values.dtype == object and not outcome.qualitative:
                self._blame_text(inputs)  # I(2 * x) repeats text without complaint
            return outcome

        return run

    def _blame_text(self, inputs: list[Values]) -> None:
        if ".str" not in (self.code or ""):
            for variable, values in zip(self.variables, inputs, strict=True):
                refuse_numbers_as_text(values, variable.name)

    def _failure(self, cause: BaseException) -> ValueError:
        reason = f"{type(cause).__name__}: {cause}"
        if "outside the outermost knots" in reason:
            reason = (
                "some values lie outside the range of its knots. Fit with a wider "
                "lower_bound= and upper_bound=, or with cr(), which extrapolates."
            )
        return ValueError(f"{self.name!r} cannot be computed: {reason}")

    def _levels(self, values: Values, declared: bool) -> list[Any]:
        name = self.name
        written = name if self.code or name.isidentifier() else f"`{name}`"
        if values.ndim > 1 or not pd.api.types.is_hashable(values[0]):
            raise ValueError(
                f"{name!r} must hold one number or one label in each row. Pass a "
                "matrix as a 2-D array, or as separate columns."
            )
        if not declared:
            if (kind := infer_dtype(values)).startswith(_NO_LEVELS):
                raise ValueError(
                    f"{name!r} holds {kind} values. Convert them to real numbers, "
                    f"write C({written}) if it is qualitative, or pass it as time=."
                )
            refuse_numbers_as_text(
                values, name, f"; write C({written}) if it is qualitative"
            )
        if isinstance(values, pd.Categorical):
            levels = values.remove_unused_categories().categories.tolist()
        elif values.dtype == bool:
            levels = [False, True]
        else:
            levels = sorted(as_index(pd.unique(values)).tolist(), key=SortAnythingKey)
        if len(levels) > max(5, _IDENTIFIER_SHARE * len(values)):
            raise ValueError(
                f"{name!r} has {len(levels):,} levels in {len(values):,} rows (such "
                f"as {levels[0]!r}), so it identifies rows and cannot predict them. "
                f"Leave it out of the formula (with a dot, '. - {written}'), or make "
                "it the index."
            )
        refuse_merged(values, name)
        refuse_respelt(levels, name)
        return levels


def _outcome(result: Any) -> Outcome:
    if not isinstance(result, pd.Series | pd.DataFrame) and hasattr(result, "contrast"):
        return Outcome(tidy(result.data), True, result.contrast, result.levels)
    return Outcome(tidy(result))


def level_codes(values: Values, levels: list[Any], name: str) -> np.ndarray:
    """Find each value's place among `levels`; -1 where it is missing."""
    codes = places_of(values, levels)
    others = values[codes < 0]
    if len(unknown := others[~pd.isna(others)]):
        raise ValueError(
            f"{name!r} has the level {as_index(unknown[:1]).tolist()[0]!r}, which the "
            f"model does not know. The known levels are {listing(levels)}. Correct or "
            "drop those rows."
        )
    return codes
