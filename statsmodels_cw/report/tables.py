"""statsmodels' tables and summaries, safe for any text in any format."""

import csv
import html
import io
import math
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

from .escaping import for_csv, for_latex

WIDTH = 78
# These HTML classes keep notebooks from reading dollar signs as mathematics.
PLAIN_TEXT = "tex2jax_ignore mathjax_ignore"


def number(value: float) -> str:
    """Format a number so that small and large ones keep their meaning."""
    if math.isnan(value):
        return "n/a"
    if value == 0 or 0.01 <= abs(value) < 1e3:
        return f"{value + 0.0:.4f}"
    return significant(value, 6 if abs(value) > 1 else 3)


def significant(value: float, digits: int) -> str:
    """Format a number to at least so many digits, without an exponent if it can."""
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def fixed(value: float, digits: int = 3) -> str:
    """Format a probability, a share or a test statistic."""
    if math.isnan(value):
        return "n/a"
    return f"{value:z.{digits}f}" if abs(value) < 1e9 else f"{value:.6g}"


def counted(count: float, noun: str) -> str:
    """Return '1 row' or '2 rows'."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def wrapped(text: str, indent: str = "") -> str:
    """Break a paragraph into lines, but not at its hyphens."""
    return textwrap.fill(text, WIDTH, subsequent_indent=indent, break_on_hyphens=False)


class Table(SimpleTable):
    """Rows of text. Columns listed in `left` are labels; the others are figures."""

    def __init__(
        self,
        rows: Sequence[Sequence[str]],
        header: Sequence[str] | None = None,
        title: str = "",
        left: Sequence[int] = (0,),
    ) -> None:
        self._rows = [list(row) for row in ([header, *rows] if header else rows)]
        self._has_header, self._left = bool(header), left
        super().__init__(self._rows, title=title)

    def _asdict(self) -> dict[str, Any]:
        """Return the arguments that make this table again."""
        return {
            "rows": self._rows[self._has_header :],
            "header": self._rows[0] if self._has_header else None,
            "title": self.title,
            "left": self._left,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._asdict().values())

    @classmethod
    def of_facts(
        cls,
        left: Sequence[tuple[str, str]],
        right: Sequence[tuple[str, str]],
        title: str,
    ) -> "Table":
        """Return two columns of named facts, as at the top of a summary."""
        pairs = zip_longest(left, right, fillvalue=("", ""))
        rows = [[a and a + ":", b, c and c + ":", d] for (a, b), (c, d) in pairs]
        return cls(rows, title=title, left=(0, 2))

    def as_text(self, **options: Any) -> str:
        """Return the table as plain text."""
        widths = [max(map(len, column)) for column in zip(*self._rows, strict=True)]
        figures = [j for j in range(len(widths)) if j not in self._left] or [0]
        spare = max(0, WIDTH - sum(widths) - 2 * (len(widths) - 1))
        for i, j in enumerate(figures):
            widths[j] += (spare + i) // len(figures)
        lines = [
            "  ".join(
                cell.ljust(width) if j in self._left else cell.rjust(width)
                for j, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            for row in self._rows
        ]
        width = len(lines[0])
        if self._has_header:
            lines.insert(1, "-" * width)
        title = [self.title.center(width)] if self.title else []
        lines = [*title, "=" * width, *lines, "=" * width]
        return "\n".join(line.rstrip() for line in lines)

    def as_html(self, **options: Any) -> str:
        """Return the table as HTML."""
        lines = [f'<table class="simpletable {PLAIN_TEXT}">']
        if self.title:
            lines.append(f"<caption>{html.escape(self.title)}</caption>")
        for i, row in enumerate(self._rows):
            tags = [
                "th" if j in self._left or (self._has_header and not i) else "td"
                for j in range(len(row))
            ]
            cells = zip(tags, map(html.escape, row), strict=True)
            lines.append(f"<tr>{''.join(f'<{t}>{c}</{t}>' for t, c in cells)}</tr>")
        return "\n".join([*lines, "</table>"])

    def as_latex_tabular(self, center: bool = True, **options: Any) -> str:
        """Return the table as LaTeX; it needs the booktabs package."""
        count = len(self._rows[0])
        rows = [" & ".join(map(for_latex, row)) + r" \\" for row in self._rows]
        if self._has_header:
            rows.insert(1, r"\midrule")
        columns = "".join("l" if j in self._left else "r" for j in range(count))
        lines = [rf"\begin{{tabular}}{{{columns}}}"]
        if self.title:
            title = rf"\textbf{{{for_latex(self.title)}}}"
            lines.append(rf"\multicolumn{{{count}}}{{c}}{{{title}}} \\")
        lines += [r"\toprule", *rows, r"\bottomrule", r"\end{tabular}"]
        if center:
            lines = [r"\begin{center}", *lines, r"\end{center}"]
        return "\n".join(lines)

    def as_csv(self, **options: Any) -> str:
        """Return the table as CSV."""
        return _csv([[self.title], *self._rows] if self.title else self._rows)

    def __str__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return self.as_html()


def _csv(rows: Sequence[Sequence[str]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(for_csv, row) for row in rows)
    return buffer.getvalue().rstrip("\n")


class Report(Summary):
    """A statsmodels ``Summary``: an optional headline, tables, then notes."""

    def __init__(
        self, tables: Sequence[Table], notes: Sequence[str] = (), headline: str = ""
    ) -> None:
        super().__init__()
        self.tables, self.headline = list(tables), headline
        self.extra_txt: str | None = None
        if notes:
            self.add_extra_txt([f"[{i}] {note}" for i, note in enumerate(notes, 1)])

    def add_extra_txt(self, etext: Sequence[str]) -> None:
        """Add paragraphs under the tables."""
        self.extra_txt = "\n".join([*self._notes, *etext])

    @property
    def _notes(self) -> list[str]:
        return self.extra_txt.split("\n") if self.extra_txt else []

    def _join(self, headline: str, tables: list[str], notes: str) -> str:
        parts = [headline * bool(self.headline), *tables, notes * bool(self._notes)]
        return "\n\n".join(filter(None, parts))

    def as_text(self) -> str:
        """Return the summary as plain text."""
        notes = [wrapped(note, "    ") for note in self._notes]
        tables = [table.as_text() for table in self.tables]
        headline = wrapped(self.headline)
        return self._join(headline, tables, "\n".join(["Notes:", *notes]))

    def as_html(self) -> str:
        """Return the summary as HTML."""
        paragraph = f'<p class="{PLAIN_TEXT}">{{}}</p>'
        headline = paragraph.format(f"<strong>{html.escape(self.headline)}</strong>")
        notes = paragraph.format("<br/>\n".join(map(html.escape, self._notes)))
        return self._join(headline, [table.as_html() for table in self.tables], notes)

    def as_latex(self) -> str:
        """Return the summary as LaTeX; it needs the booktabs package."""
        headline = rf"\noindent\textbf{{{for_latex(self.headline)}}}"
        notes = "\n\n".join(rf"\noindent {for_latex(note)}" for note in self._notes)
        tables = [table.as_latex_tabular() for table in self.tables]
        return self._join(headline, tables, notes)

    def as_csv(self) -> str:
        """Return the summary as CSV."""
        tables = [table.as_csv() for table in self.tables]
        notes = _csv([[note] for note in self._notes])
        return self._join(_csv([[self.headline]]), tables, notes)

    def __repr__(self) -> str:
        return self.as_text()


class Displayed:
    """Shows an object as its summary, in a terminal and in a notebook."""

    def summary(self) -> Report:
        """Return the object as a summary."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
