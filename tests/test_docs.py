"""Every example in the README, the manual and the docstrings runs as shown."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import statsmodels_cw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = r"^```(?P<kind>python|pycon|text)\n(?P<code>.*?)^```"
TRANSLATION = r"^\| `[^\n]*? \| `(?P<call>[^`\n]*)` \|$"  # a row of "Coming from R"
NUMBER = re.compile(r"-?\d+\.?\d*")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def run(test):
    report = []
    runner = doctest.DocTestRunner(optionflags=FLAGS)
    assert not runner.run(test, out=report.append, clear_globs=False).failed, report
    return test.globs


def assert_alike(printed, shown):
    """Resampled figures move a little with the platform's rounding."""
    texts = [re.sub(r"[-=]{9,}", "", text) for text in (printed, shown)]
    words = [NUMBER.sub("", text).split() for text in texts]
    assert words[0] == words[1]
    found, expected = ([float(n) for n in NUMBER.findall(text)] for text in texts)
    assert found == pytest.approx(expected, rel=0.2, abs=0.02)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```py" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_a_page(page, capsys):
    if "from chemotools" in page.read_text("utf-8"):
        pytest.importorskip("chemotools")  # it needs NumPy 2, so only `dev` has it
    names = {"__name__": "__main__"}
    pattern = BLOCK + f"|{TRANSLATION}" * (page.name == "from-r.md")
    for found in re.finditer(pattern, page.read_text("utf-8"), re.M | re.S):
        if found["kind"] == "pycon":
            parser = doctest.DocTestParser()
            names |= run(parser.get_doctest(found["code"], names, page.name, None, 0))
        elif found["kind"] == "text":
            assert_alike(capsys.readouterr().out, found["code"])
        else:
            exec(found["code"] or found["call"], names)


def test_the_docstrings():
    modules = pkgutil.walk_packages(statsmodels_cw.__path__, "statsmodels_cw.")
    finder = doctest.DocTestFinder()
    tests = [t for m in modules for t in finder.find(importlib.import_module(m.name))]
    assert sum(bool(test.examples) for test in tests) > 10
    for test in tests:
        run(test)


def test_the_reference_has_every_public_name():
    text = (ROOT / "docs/api.rst").read_text("utf-8")
    text += (ROOT / "docs/models.md").read_text("utf-8")
    assert [name for name in statsmodels_cw.__all__ if name not in text] == []


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^python3 .*pytest.*$", PAGES[0].read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci/run").read_text("utf-8")
