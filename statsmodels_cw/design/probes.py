"""Try a factor's code on a few values, to see that it means what it should."""

import ast
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import patsy.builtins
from patsy import EvalEnvironment, PatsyError, Treatment
from patsy.contrasts import code_contrast_matrix

from .objects import Named
from .values import Values, is_numeric, missing_rows, tidy

# Standard deviations from the mean; the far ones meet a cap that no row reached.
_STEPS = np.array([-1e6, -30, -3, -1.3, -0.6, -0.2, 0.1, 0.4, 0.9, 1.7, 4, 50, 1e6])
_LEVEL_ROWS = 5  # a value that so many rows share is a level, and no row's own
_BITWISE = {
    ast.BitXor: "^ is not a power: write I(x**2)",
    ast.BitOr: "to keep a group's rows in one cluster, pass groups= and not '| id'",
    ast.BitAnd: "put brackets around each comparison, as in I((x > 0) & (z > 0))",
    ast.Invert: "write I(1 - x) or I(x == 0)",
}


def refuse_bitwise(code: str, name: str, env: EvalEnvironment, data: Any) -> None:
    """Refuse ``^``, ``|``, ``&`` and ``~`` on numbers, where they act on the bits."""
    tree = ast.parse(code, mode="eval").body
    env = env.with_outer_namespace(vars(patsy.builtins))
    for node in ast.walk(tree):
        if (operator := type(getattr(node, "op", None))) not in _BITWISE:
            continue
        # Inside a call, & and | are logical on zeros and ones too.
        lenient = node is not tree and operator in (ast.BitAnd, ast.BitOr)
        operands = [n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)]
        for operand in operands:
            try:
                values = tidy(env.eval(ast.unparse(operand), inner_namespace=data))
            except Exception:  # it is reported when the whole factor runs
                continue
            if values.dtype != bool and not (lenient and np.isin(values, [0, 1]).all()):
                cure = _BITWISE[operator]
                raise ValueError(f"{name!r} would act on the bits of numbers; {cure}.")


def is_elementwise(code: str, objects: Mapping[str, Named]) -> bool:
    """Tell whether code is only operators, patsy's functions and NumPy's ufuncs."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Subscript | ast.MatMult):
            return False
        if isinstance(node, ast.Attribute):
            function = getattr(np, node.attr, None)
            is_ufunc = isinstance(function, np.ufunc) and not function.signature
            if not (is_ufunc and ast.unparse(node.value) == "np"):
                return False
        called = getattr(node, "func", None)
        if isinstance(called, ast.Name) and called.id not in patsy.builtins.__all__:
            return False
    return "_v0" in code and not calls_users_code(objects)


def calls_users_code(objects: Mapping[str, Named]) -> bool:
    """Tell whether some object is more than NumPy or a number."""
    values = [named.get(name) for name, named in objects.items()]
    return not all(v is np or isinstance(v, np.ufunc) or np.isscalar(v) for v in values)


def ignores_other_rows(run: Callable, inputs: list[Values], values: Values) -> bool:
    """Try extremes and gaps alone, where a mean or a rank shows the most."""
    if not inputs or values.shape[:1] != inputs[0].shape[:1]:
        return False
    rows = set(np.linspace(0, len(values) - 1, 4, dtype=int))
    for variable in [*inputs[-3:], values]:
        column = variable if variable.ndim == 1 else variable[:, 0]
        is_real = column.dtype.kind in "fiu"
        ranks = np.nan_to_num(column) if is_real else pd.factorize(column)[0]
        rows |= {ranks.argmin(), ranks.argmax(), missing_rows(variable).argmax()}
    chosen = sorted(rows)
    alone = outputs(run, [variable[chosen] for variable in inputs], contrasts=False)
    return agree(alone, [plain(values[row]) for row in chosen])


def made_up(values: Values) -> np.ndarray:
    """Return a few values like these, of which none can be traced to a row."""
    present = values[~missing_rows(values)]
    if values.ndim > 1:
        shape = present.std() * np.sin(range(values.shape[1]))
        return np.add.outer(_around(present), shape)
    counts = pd.Series(present).value_counts(sort=False)
    levels = counts[counts >= _LEVEL_ROWS]
    if 2 * levels.sum() <= len(present):
        if is_numeric(present):
            numbers = _around(present)
            return numbers if values.dtype.kind == "f" else numbers.round()
        if (dates := pd.Series(present).infer_objects()).dtype.kind in "mM":
            centre, spread = dates.mean(), dates.std()
            return np.array([centre + spread * step for step in _STEPS.clip(-4, 4)])
        if isinstance(present[0], str):  # the same shape, in other letters and digits
            shape = re.sub(r"[^\W\d]", "a", present[0])
            digits = (str(i % 10) for i in range(len(_STEPS)))
            return np.array([re.sub(r"\d", digit, shape) for digit in digits], object)
        levels = counts  # objects that cannot be imitated
    places = np.linspace(0, len(levels) - 1, len(_STEPS), dtype=int)
    return np.asarray(levels.index, object)[places]


def _around(values: np.ndarray) -> np.ndarray:
    """Spread numbers around the mean, which is given to two digits of the spread."""
    spread = float(f"{values.astype(float).std():.2g}") or 1.0
    return spread * (np.round(values.astype(float).mean() / spread, 1) + _STEPS)


def outputs(run: Callable, inputs: list[Values], contrasts: bool = True) -> list[Any]:
    """Return what each row gives alone; None where the code fails."""
    found: list[Any] = []
    for row in range(max(map(len, inputs), default=0)):
        found.append(None)
        with suppress(ValueError, IndexError, PatsyError):
            # The row goes in twice, since code may squeeze a single row to a scalar.
            outcome = run([tidy(values[[row, row]]) for values in inputs])
            found[-1] = plain(outcome.values[0])
            if contrasts and (contrast := outcome.contrast) is not None:
                coding = code_contrast_matrix(False, [0, 1, 2], contrast, Treatment)
                found[-1] = coding.matrix.ravel().tolist()
    return found


def plain(value: Any) -> list[float] | str:
    """Return one row's output as numbers, or else as text."""
    array = np.ravel(value)
    return array.astype(float).tolist() if array.dtype.kind in "fiub" else str(value)


def agree(found: list[Any], expected: list[Any]) -> bool:
    """Compare outputs up to rounding, which may vary with the number of rows."""
    sizes = [abs(v) for row in expected if isinstance(row, list) for v in row]
    tolerance = 1e-12 * np.median([size for size in sizes if size < np.inf] or 0)
    return all(
        len(a) == len(b) and np.allclose(a, b, 1e-9, tolerance, equal_nan=True)
        if isinstance(a, list) and isinstance(b, list)
        else a == b
        for a, b in zip(found, expected, strict=True)
    )
