"""Users' text stays text in every format."""

import re

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # at the start of a row, it would be an option of the line break
        "*": "{*}",
        "\n": " ",
    }
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def for_latex(text: str) -> str:
    """Escape LaTeX's special characters."""
    return text.translate(_LATEX)


def for_csv(text: str) -> str:
    """Quote what a spreadsheet would run as a formula."""
    runs = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(
        text
    )
    return "'" + text if runs else text
