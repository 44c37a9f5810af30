"""What the benchmarks share. Run each as ``python -m benchmarks.<name>``."""

import os
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

DATA = Path(os.environ.get("CW_DATA", Path(__file__).parents[2] / "shared" / "data"))
RESPONSES = {
    "cigarettes": "CO",
    "gasoline": "octane",
    "tone": "tuned",
    "npreg": "yn",
    "tecator": "fat",
    "grunfeld": "invest",
    "auto_mpg": "mpg",
    "boston": "medv",
    "cps1985": "wage",
    "concrete": "strength",
    "abalone": "rings",
    "power_plant": "power",
}
NOT_PREDICTORS = ["brand", "water", "protein", "firm", "yp", "yb", "true_class"]
NOT_PREDICTORS += ["id1", "id2"]


def load(name):
    """Return a data set's response and predictors in one frame, and its formula."""
    path = DATA / f"{name}.csv"
    if not path.exists():
        raise SystemExit(f"{path} is missing. Set CW_DATA to the data sets' folder.")
    data = pd.read_csv(path)
    if name != "concrete":  # where water is a predictor
        data = data.drop(columns=NOT_PREDICTORS, errors="ignore")
    return data, f"{RESPONSES[name]} ~ ."


def load_arrays(name):
    """Return the response, and the predictors with text as dummies."""
    data, _ = load(name)
    y = data.pop(RESPONSES[name]).to_numpy(float)
    return y, pd.get_dummies(data, drop_first=True).to_numpy(float)


def timed(function, repeats=1):
    """Return the function's value and its least CPU time, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        value = function()
        times.append(time.process_time() - start)
    return value, min(times)


def one_thread():
    return threadpool_limits(1)


def table(title, header, rows):
    """Print a Markdown table, row by row as they come."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
