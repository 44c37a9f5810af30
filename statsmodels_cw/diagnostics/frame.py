"""A data frame that prints with its title and its notes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..report.tables import Displayed, Report, Table, number, significant

MAX_ROWS, MAX_COLUMNS = 40, 16


class NotedFrame(Displayed, pd.DataFrame):
    """A data frame with notes. What pandas derives from it is a plain frame."""

    _metadata = ["title", "notes"]  # noqa: RUF012 (pandas' own protocol)
    title: str
    notes: list[str]
    _max_width: float = 104  # in characters; a wider table is printed in parts

    @classmethod
    def of(cls, data: Any, index: Any, title: str, notes: Sequence[str]) -> Any:
        """Build the frame."""
        frame = cls(data, index)
        frame.title, frame.notes = title, list(notes)
        return frame

    def _cell(self, column: Any, value: Any) -> str:
        if not isinstance(value, float):
            return str(value)
        if np.isnan(value):
            return ""
        return f"{value:.6g}" if column == "df" else number(value)

    def _rows_shown(self, count: int) -> tuple[pd.DataFrame, str]:
        return self.iloc[:count], "the first"

    def _columns_shown(self) -> tuple[list[Any], list[str]]:
        """Return the columns to print, and notes that stand for the others."""
        return list(self.columns), []

    def _footer(self, columns: pd.Index) -> list[list[str]]:
        return []

    def summary(
        self, max_rows: int | None = MAX_ROWS, max_columns: int | None = MAX_COLUMNS
    ) -> Report:
        """Return the table and its notes, for text, HTML, LaTeX or CSV.

        Parameters
        ----------
        max_rows, max_columns : int or None
            The most to show; None shows all.
        """
        return self._report(max_rows, max_columns, self._max_width)

    def _repr_html_(self) -> str:
        return self._report(MAX_ROWS, MAX_COLUMNS, np.inf).as_html()  # it scrolls

    def _report(
        self, max_rows: int | None, max_columns: int | None, width: float
    ) -> Report:
        columns, notes = self._columns_shown()
        shown, notes = self, notes + self.notes
        if max_rows is not None and len(self) > max_rows:
            shown, which = self._rows_shown(max_rows)
            notes.append(f"Of {len(self):,} rows, {which} {max_rows} are shown.")
        shown = shown.loc[:, shown.columns.isin(columns)].iloc[:, :max_columns]
        if shown.shape[1] < len(columns):
            notes.append(f"Of {self.shape[1]:,} columns, {max_columns} are shown.")
        rows = [[str(self.index.name or ""), *map(str, shown.columns)]]
        for label, *values in shown.itertuples(name=None):
            rows.append([str(label), *map(self._cell, shown.columns, values)])
        rows += self._footer(shown.columns)
        tables: list[Table] = []
        for run in _runs(rows, width):
            header, *body = ([row[j] for j in run] for row in rows)
            tables.append(Table(body, header, "" if tables else self.title))
        return Report(tables, notes)


class HandTable(NotedFrame):
    """A table to be checked by hand: in one piece, and with digits to spare."""

    _max_width = np.inf
    # A column of these that holds one figure is printed under the table.
    _single = ("t_critical", "rsquared", "rsquared_adj", "sigma")
    _exact = ("sum_sq", "mean_sq", "estimate", "std_err")

    def _cell(self, column: Any, value: Any) -> str:
        if not isinstance(value, float) or np.isnan(value) or column == "df":
            return super()._cell(column, value)
        if column == "pvalue":
            return significant(value, 3)
        return significant(value, 7 if column in self._exact else 5)

    def _columns_shown(self) -> tuple[list[Any], list[str]]:
        single = {}
        for name in self.columns.intersection(self._single):
            texts = {significant(value, 6) for value in self[name].dropna()}
            if len(texts) == 1:
                single[name] = f"{name} = {texts.pop()}"
        names = [name for name in self.columns if name not in single]
        return names, [", ".join(single.values()) + "."] if single else []


def _runs(rows: list[list[str]], width: float) -> Iterator[list[int]]:
    """Share the columns among tables that fit a terminal, each with the labels."""
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    room = max(width + 2 - widths[0], width / 2)
    run: list[int] = []
    for j in range(1, len(widths)):
        if run and sum(widths[i] for i in [*run, j]) > room:
            yield [0, *run]
            run = []
        run.append(j)
    yield [0, *run]
