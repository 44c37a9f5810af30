"""The folders show the design: each imports only from those before it."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import statsmodels_cw

PACKAGE = Path(statsmodels_cw.__file__).parent
LAYERS = [
    "runtime",
    "families",
    "local",
    "engine",
    "design",
    "assign",
    "inference",
    "evidence",
    "ensemble",
    "report",
    "storage",
    "results",
    "models",
]
LAYERS += ["selection", "diagnostics", "datasets", "sklearn", "__init__", "__main__"]
ARRAYS_ONLY = {
    "runtime",
    "local",
    "engine",
    "assign",
    "inference",
    "evidence",
    "ensemble",
}


def imports(path):
    """Yield the dotted names that a file imports, relative ones made absolute."""
    here = path.relative_to(PACKAGE.parent).parts
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*here[: -node.level or 0], *(node.module or "").split(".")]
            yield from ([*filter(None, base), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[:-2])
def test_imports_run_one_way(layer):
    files = [*PACKAGE.glob(f"{layer}/*.py"), *PACKAGE.glob(f"{layer}.py")]
    names = [name for path in files for name in imports(path)]
    assert names
    inside = {name[1] for name in names if name[0] == PACKAGE.name} - {"__version__"}
    outside = {name[0] for name in names}
    assert inside <= set(LAYERS[: LAYERS.index(layer) + 1])
    assert layer == "design" or "patsy" not in outside
    assert layer not in ARRAYS_ONLY or not outside & {"pandas", "statsmodels"}


def test_every_folder_is_a_layer():
    found = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == set(LAYERS)


def test_the_tour_runs_without_loading_what_it_does_not_use():
    script = """
import runpy, sys
runpy.run_module("statsmodels_cw", run_name="__main__")
print({"sklearn", "matplotlib", "joblib", "statsmodels.api"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.count("Clusterwise PLS Regression Results") == 2
    assert "obs_ci_lower" in output
    assert output.endswith("set()\n")
