"""Data that is not part of the repository, and reference numbers that are."""

import json
from pathlib import Path

import pandas as pd
import pytest

SHARED = Path(__file__).parents[2] / "shared"


def shared_csv(name):
    path = SHARED / "data" / f"{name}.csv"
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}.csv, which is not distributed")
    return pd.read_csv(path)


def reference(name):
    return json.loads(
        (Path(__file__).parent / "reference" / f"{name}.json").read_text()
    )
