"""`aggregate` beside OLS, a random forest and LightGBM, and its cost by size."""

import pickle

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

import statsmodels_cw as cw

from .common import load_arrays, one_thread, table, timed

NAMES = ["auto_mpg", "boston", "cps1985", "concrete", "abalone", "power_plant"]


def fit(y, x):
    return cw.aggregate(cw.ClusterwisePLS(y, x), disp=False)


def accuracy(name):
    y, x = load_arrays(name)
    folds = list(KFold(5, shuffle=True, random_state=0).split(x))
    ours, covered, claimed = np.empty(len(y)), np.empty(len(y)), []
    for train, test in folds:
        res = fit(y[train], x[train])
        frame = res.get_prediction(x[test]).summary_frame(0.05)
        ours[test] = frame["mean"]
        covered[test] = (frame.obs_ci_lower < y[test]) & (y[test] < frame.obs_ci_upper)
        claimed.append(res.rmse)
    rivals = [LinearRegression(), RandomForestRegressor(random_state=0)]
    rivals.append(LGBMRegressor(random_state=0, n_jobs=1, verbose=-1))
    predictions = [*(cross_val_predict(r, x, y, cv=folds) for r in rivals), ours]
    errors = [np.sqrt(np.mean((values - y) ** 2)) for values in predictions]
    figures = [f"{value:.2f}" for value in [*errors, np.mean(claimed)]]
    gaps = [f"{errors[-1] / error - 1:+.1%}" for error in errors[1:-1]]
    return name, *figures, *gaps, f"{covered.mean():.1%}"


def cost(n):
    x, y = make_friedman1(n, noise=1.0, random_state=0)
    res, fitting = timed(lambda: fit(y, x))
    _, predicting = timed(lambda: res.predict(x))
    size = len(pickle.dumps(res)) / 1e6
    return f"{n:,}", f"{fitting:.1f}", f"{predicting:.2f}", f"{size:.0f}"


if __name__ == "__main__":
    with one_thread():
        header = ["Data", "OLS", "Random forest", "LightGBM", "Aggregate"]
        header += ["Its own estimate", "Against the forest", "Against LightGBM"]
        header += ["95% intervals cover"]
        table("Five-fold RMSE, all defaults", header, map(accuracy, NAMES))
        header = ["Rows", "Fit (s)", "Predict as many (s)", "Pickle (MB)"]
        table("CPU time, 10 predictors", header, map(cost, [1_000, 10_000, 100_000]))
