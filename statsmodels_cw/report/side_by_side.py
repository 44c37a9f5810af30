"""A table of regressions side by side, as journals print them."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .escaping import for_latex
from .tables import PLAIN_TEXT, Report, Table, wrapped

_FIGURE = re.compile(r"(\(?-?[\d.]+)(?:e([-+]\d+))?(\)?)(\**)")

Row = Sequence[str | None]  # a label, then figures; None widens the cell on its left


class Section(NamedTuple):
    """Rows between two rules."""

    heading: str
    rows: list[Row]


def _cells(row: Row) -> Iterator[tuple[int, int, str]]:
    """Yield each cell's first column, its number of columns, and its text."""
    starts = [j for j, cell in enumerate(row) if cell is not None]
    for start, end in zip(starts, [*starts[1:], len(row)], strict=True):
        yield start, end - start, row[start] or ""


def _aligned(cell: str) -> str:
    """Pad a figure so that last digits line up, whatever stars or bracket follow."""
    return cell + " " * (3 - len(cell) + len(cell.rstrip("*)")))


def _latex_figure(cell: str) -> str:
    if not (match := _FIGURE.fullmatch(cell)):
        return for_latex(cell)
    digits, exponent, bracket, stars = match.groups()
    power = rf"\times 10^{{{int(exponent)}}}" if exponent else ""
    return f"${digits}{power}{bracket}{stars and f'{{}}^{{{stars}}}'}$"


class SectionedTable(Table):
    """A table with rules between its sections, and cells that span columns."""

    def __init__(
        self, header: Sequence[str], sections: Sequence[Section], title: str
    ) -> None:
        self._header, self._sections = header, [s for s in sections if s.rows]
        rows: list[Row] = []
        for heading, body in self._sections:
            rows += [[heading, *[""] * (len(header) - 1)]] * bool(heading) + list(body)
        super().__init__([[cell or "" for cell in row] for row in rows], header, title)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._header, self._sections, self.title)

    def as_text(self, **options: Any) -> str:
        """Return the table as plain text."""
        rows = [self._header, *(row for s in self._sections for row in s.rows)]
        widths = [0] * len(self._header)
        for row in rows:
            for j, _, cell in _cells(row):
                size = len(cell if row is self._header else _aligned(cell)) + 2
                widths[j] = max(widths[j], size)

        def line(row: Row, pad: Any = _aligned) -> str:
            cells = [(row[0] or "").ljust(widths[0])]
            for j, count, cell in list(_cells(row))[1:]:
                own = pad(cell).rjust(widths[j])
                cells.append(own.center(sum(widths[j : j + count])))
            return "".join(cells).rstrip()

        width = sum(widths)
        lines = [
            self.title.center(width).rstrip(),
            "=" * width,
            line(self._header, str),
        ]
        for heading, body in self._sections:
            lines += ["-" * width, *[heading] * bool(heading), *map(line, body)]
        return "\n".join([*lines, "=" * width])

    def as_html(self, **options: Any) -> str:
        """Return the table as HTML."""

        def line(row: Row, tag: str = "td") -> str:
            cells = []
            for j, count, cell in _cells(row):
                style = f'style="text-align:{"center" if j else "left"}"'
                cells.append(
                    f'<{tag} colspan="{count}" {style}>{html.escape(cell)}</{tag}>'
                )
            return f"<tr>{''.join(cells)}</tr>"

        lines = [
            f'<table class="{PLAIN_TEXT}" style="border-collapse:collapse">',
            f"<caption>{html.escape(self.title)}</caption>",
            f"<thead>{line(self._header, 'th')}</thead>",
        ]
        for heading, body in self._sections:
            lines.append('<tbody style="border-top:1px solid;border-bottom:1px solid">')
            if heading:
                lines.append(line([heading, *[None] * (len(self._header) - 1)], "th"))
            lines += [*map(line, body), "</tbody>"]
        return "\n".join([*lines, "</table>"])

    def as_latex_tabular(self, center: bool = True, **options: Any) -> str:
        """Return the ``tabular`` alone; it needs the booktabs package."""

        def line(row: Row) -> str:
            cells = [for_latex(row[0] or "")]
            for _, count, cell in list(_cells(row))[1:]:
                text = _latex_figure(cell)
                cells.append(
                    rf"\multicolumn{{{count}}}{{c}}{{{text}}}" if count > 1 else text
                )
            return " & ".join(cells) + r" \\"

        count = len(self._header)
        lines = [rf"\begin{{tabular}}{{l{'c' * (count - 1)}}}", r"\toprule"]
        lines.append(line(self._header))
        for heading, body in self._sections:
            lines.append(r"\midrule")
            if heading:
                text = rf"\textit{{{for_latex(heading)}}}"
                lines.append(rf"\multicolumn{{{count}}}{{l}}{{{text}}} \\")
            lines += map(line, body)
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


class PaperTable(Report):
    """One table and a paragraph of notes; in LaTeX, a float with a caption."""

    def __init__(self, table: SectionedTable, notes: Sequence[str]) -> None:
        super().__init__([table])
        self.add_extra_txt([" ".join(["Notes:", *notes])])

    def as_text(self) -> str:
        """Return the table as plain text."""
        return "\n".join([self.tables[0].as_text(), *map(wrapped, self._notes)])

    def as_latex(self) -> str:
        """Return a ``table`` environment; it needs the booktabs package."""
        [table] = self.tables
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{for_latex(table.title)}}}",
            r"\smallskip",
            table.as_latex_tabular(),
            r"\par\smallskip",
            r"\begin{minipage}{\linewidth}\footnotesize",
            "\n\n".join(map(for_latex, self._notes)),
            r"\end{minipage}",
            r"\end{table}",
        ]
        return "\n".join(lines)
