"""The variables that a mixture's membership probabilities depend on."""

from typing import Any

import numpy as np
import pandas as pd

from .columns import Columns, Numbers, learn_columns
from .learning import Learner
from .matrix import Recipe
from .rows import Rows
from .syntax import Terms, expand, parse
from .table import Table
from .training import TrainingRows


class Concomitant:
    """Reads `concomitant`, a one-sided formula or a matrix, in step with the rows."""

    def __init__(
        self, given: Any, training: TrainingRows, table: Table | None, dot: list[str]
    ) -> None:
        self.training = training
        self.terms: Terms = []
        self.names: list[str] | None = None
        if isinstance(given, str):
            left, right = parse(given)
            if left is not None or table is None:
                raise ValueError(
                    f"concomitant={given!r} must be a one-sided formula such as "
                    "'~ z1 + z2', on data with named columns; or pass a matrix."
                )
            terms = expand(right, table.names, dot, intercept=False)
            self.terms = [(), *filter(None, terms)]
        elif given is not None:
            numbers = Numbers(training.rows.pair(given, "concomitant"), "concomitant")
            self.names = numbers.names
            every = Rows.every(numbers.n_rows, None)
            training.beside["concomitant"] = numbers.copy(every)

    def learn(
        self, learner: Learner | None
    ) -> tuple[Recipe | Columns, np.ndarray] | tuple[None, None]:
        """Return how to encode the variables, and their matrix, a constant first."""
        if self.terms and learner is not None:
            recipe = learner.recipe(self.terms)
            return recipe, learner.build(recipe)
        if "concomitant" not in self.training.beside:
            return None, None
        numbers = Numbers(self.training.beside["concomitant"], "concomitant")
        numbers.names = self.names
        rows = Rows.every(numbers.n_rows, None)
        columns, matrix = learn_columns(numbers, rows, ensure_constant=True, stem="z")
        return columns, _constant_first(columns, matrix)


def concomitant_names(source: Recipe | Columns) -> list[str]:
    """Name the columns of the concomitant matrix."""
    if isinstance(source, Recipe):
        return list(source.column_names)
    return ["const", *source.varying]


def encode_concomitant(
    source: Recipe | Columns, table: Table | None, given: Any, rows: Rows
) -> tuple[np.ndarray, np.ndarray]:
    """Return the concomitant matrix of new rows, and which of them are complete."""
    if given is not None:
        if isinstance(source, Columns) and len(rows) == 1 and np.ndim(given) < 2:
            given = source.as_table(given, []) or given
        else:
            given = rows.pair(given, "concomitant")
        if isinstance(given, pd.Series):
            given = given.to_frame()
        table = Table(given) if isinstance(given, pd.DataFrame) else None
    if isinstance(source, Recipe):
        if table is None:
            raise ValueError(
                "The concomitant variables come from a formula, so the new rows must "
                "have named columns. Pass a DataFrame."
            )
        return source.encode(table)
    in_table = source.named and table and all(n in table.names for n in source.varying)
    if given is None and not in_table:
        raise ValueError(
            "The model was built with a matrix of concomitant variables, and the new "
            "rows need theirs too. Pass concomitant=."
        )
    matrix, complete = source.encode(table or given, "concomitant")
    if len(matrix) != len(rows):
        raise ValueError(
            f"concomitant has {len(matrix)} rows for {len(rows)} new ones."
        )
    return _constant_first(source, matrix), complete


def _constant_first(columns: Columns, matrix: np.ndarray) -> np.ndarray:
    if columns.constant is not None:
        place = columns.constant[0]
        matrix[:, 1 : place + 1] = matrix[:, :place]
        matrix[:, 0] = 1
    return matrix
