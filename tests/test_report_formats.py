import csv
import io
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from statsmodels.iolib.summary2 import summary_col
from statsmodels.regression.linear_model import OLS

import statsmodels_cw as cw
from statsmodels_cw.results import analysis
from tests.saved.make import make_rows

ROWS = make_rows()
NAMES = ["<b>x</b>", "a_b & c%", "$x^$", "=1+1", "[a]\\b{~#", "*é β ≤ 5--6", '@"a,b"']


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(80, len(NAMES))), columns=NAMES)
    rows["kind"] = np.resize(["!", *NAMES], 80)
    rows["-<i>y_%"] = rng.normal(size=80)
    model = cw.clusterwise_ols("`-<i>y_%` ~ .", rows, n_clusters=2)
    return model.fit_partition(np.repeat(NAMES[:2], 40))


SHOWN = [*NAMES, *(f"kind[T.{name}]" for name in NAMES)]


def texts(html):
    found, parser = [], HTMLParser()
    parser.handle_data = found.append
    parser.feed(html)
    return found


def test_html_shows_names_as_text(results):
    for shown in (
        results.summary(),
        results.clusters[0].summary(),
        results.table(),
        results,
    ):
        assert set(SHOWN) <= set(texts(shown._repr_html_()))
    assert "-<i>y_%" in texts(results.summary().as_html())


def test_csv_keeps_names_and_runs_none(results):
    rows = csv.reader(io.StringIO(results.summary().as_csv()))
    cells = {cell for row in rows for cell in row}
    assert set(SHOWN) <= {cell.removeprefix("'") for cell in cells}
    assert {"'=1+1", "'-<i>y_%", '\'@"a,b"'} <= cells
    assert f"{results.params.min(axis=None):.4f}" in cells  # a negative number


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(results, tmp_path):
    body = results.summary().as_latex() + results.clusters[0].summary().as_latex()
    body += results.table().as_latex()
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{start}\n{body}\n\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-800:]
    assert r"a\_b \& c\% &" in body
    assert r"\$x\textasciicircum{}\$ &" in body


@pytest.mark.parametrize("kind", ["formula", "frame", "array"])
def test_summary_col_beside_least_squares(kind):
    y, x = ROWS.y, ROWS[["x", "z"]].assign(Intercept=1.0)
    if kind == "array":
        y, x = y.to_numpy(), x.to_numpy()
    model = cw.ClusterwisePLS(y, x, n_clusters=2, n_components=2)
    if kind == "formula":
        model = cw.clusterwise_pls("y ~ x + z", ROWS, n_clusters=2, n_components=2)
    fits = [OLS(y, x).fit(), *model.fit(n_starts=2, refine=0).clusters]
    table = summary_col(fits, stars=False, info_dict={"N": lambda r: f"{r.nobs:.0f}"})
    table = table.tables[0]
    assert len(table) == 2 * 3 + 3  # the terms line up
    for column, fit in zip(table, fits, strict=True):
        j = fit.model.exog_names.index("x1" if kind == "array" else "x")
        row = list(table.index).index(fit.model.exog_names[j])
        expected = [
            f"{np.asarray(fit.params)[j]:.4f}",
            f"({np.asarray(fit.bse)[j]:.4f})",
        ]
        assert table[column].iloc[row : row + 2].tolist() == expected


def test_many_terms_and_clusters_stay_readable():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 120))
    model = cw.ClusterwisePLS(x[:, 0], x[:, 1:], n_components=1)
    results = model.fit_partition(np.arange(60) % 10, assign="lda")
    lines = results.summary().as_text().splitlines()
    assert len(lines) < 170
    assert max(map(len, lines)) <= 80
    assert results._repr_html_().count("<tr>") == 21
    assert results.params.shape == (120, 10)


def test_display_starts_no_resampling(monkeypatch):
    results = cw.clusterwise_pls("y ~ x + z", ROWS, n_clusters=2).fit(n_starts=2)
    for job in ("covariance", "validation", "predictor"):
        monkeypatch.setattr(analysis.Analysis, job, property(pytest.fail))
    assert f"{results.params.loc['x', 0]:.4f}" in texts(results._repr_html_())
    assert "30 rows" in repr(results) + repr(results.clusters)
