"""Small data sets with a known truth."""

import numpy as np
import pandas as pd


def two_planes(n=120, seed=0, noise=0.3, gap=6.0):
    """Two laws, apart in x1. The true cluster is the row number modulo 2."""
    rng = np.random.default_rng(seed)
    z = np.arange(n) % 2
    x1, x2, x3 = rng.normal(size=(3, n))
    x1 += gap * z
    y = np.where(z, 40 - x1 + 0.5 * x2, 1 + 2 * x1 - x2) + noise * rng.normal(size=n)
    return pd.DataFrame({"y": y, "x1": x1, "x2": x2, "x3": x3})


def crossing_lines(n=200, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    y = np.where(np.arange(n) % 2, 2 * x, -2 * x) + noise * rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x})


def one_plane(n=100, seed=0, p=2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    data = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)])
    return data.assign(y=x[:, 0] + rng.normal(size=n))


def misplaced(labels, truth=None):
    """Count the rows outside their true cluster, of two."""
    labels = np.asarray(labels)
    truth = np.arange(len(labels)) % 2 if truth is None else np.asarray(truth)
    return min(np.sum(labels != truth), np.sum(labels == truth))
