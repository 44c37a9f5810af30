"""Users' text stays text in every format."""

import re
import unicodedata


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.lower() if letter.islower() else name.title()}$"


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # pdflatex reads accented Latin letters by itself, but none of these.
    | {letter: _greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
    | {chr(0x2080 + digit): f"$_{digit}$" for digit in range(10)}
    | {"≤": r"$\leq$", "≥": r"$\geq$", "\N{MINUS SIGN}": "$-$"}
    | dict.fromkeys("\n\r\t", " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # at the start of a row, it would be an option of the line break
        "*": "{*}",
        "`": r"\textasciigrave{}",
    }
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def for_latex(text: str) -> str:
    """Escape LaTeX's special characters."""
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX))  # or they join into a dash


def for_csv(text: str) -> str:
    """Quote what a spreadsheet would run as a formula."""
    like_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if like_formula and not _NUMBER.fullmatch(text) else text
