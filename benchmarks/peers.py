"""What people use today: a loop over scikit-learn estimators, and R's flexmix."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression

FLEXMIX = """
suppressMessages(library(flexmix))
args <- commandArgs(TRUE)
data <- read.csv(args[1], header = FALSE)
set.seed(1)
time <- system.time(fit <- stepFlexmix(
    V1 ~ ., data = data, k = as.integer(args[2]), nrep = 20, verbose = FALSE))
cat(time[["user.self"]] + time[["sys.self"]], clusters(fit))
"""


def sklearn_loop(y, x, n_clusters, n_components=None, seed=0):
    """Run the paper's loop from 20 random starts; return the lowest criterion met."""
    rng, best = np.random.default_rng(seed), np.inf
    least_rows = (n_components or x.shape[1]) + 3
    x = (x - x.mean(axis=0)) / x.std(axis=0)

    def fit(rows):
        model = (
            PLSRegression(n_components, scale=False)
            if n_components
            else LinearRegression()
        )
        return model.fit(x[rows], y[rows]).predict(x)

    for _ in range(20):
        labels, seen = rng.integers(n_clusters, size=len(y)), set()
        # It ends at a fixed point, in a cycle, or when a cluster gets too small.
        while labels.tobytes() not in seen:
            if np.bincount(labels, minlength=n_clusters).min() < least_rows:
                break
            seen.add(labels.tobytes())
            squares = np.array([(y - fit(labels == k)) ** 2 for k in range(n_clusters)])
            best = min(best, squares[labels, np.arange(len(y))].sum())
            labels = squares.argmin(axis=0)
    return best


def flexmix(y, x, n_clusters):
    """Return the criterion of the best of 20 default EM runs, and their CPU time."""
    if shutil.which("Rscript") is None:
        return np.nan, np.nan
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        np.savetxt(path, np.column_stack([y, x]), delimiter=",")
        command = ["Rscript", "-e", FLEXMIX, str(path), str(n_clusters)]
        seconds, *labels = subprocess.check_output(command, text=True).split()
    labels = np.array(labels)
    parts = [(x[labels == k], y[labels == k]) for k in set(labels)]
    residuals = [b - LinearRegression().fit(a, b).predict(a) for a, b in parts]
    return np.sum(np.concatenate(residuals) ** 2), float(seconds)
