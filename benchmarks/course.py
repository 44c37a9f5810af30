"""Stepwise selection and influence measures, beside statsmodels' refitting."""

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

import statsmodels_cw as cw

from .common import one_thread, table, timed


def simulate(n_rows, n_terms):
    """Return data in which every fifth predictor matters."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, n_terms))
    y = x[:, ::5].sum(axis=1) + rng.normal(size=n_rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def with_constant(data):
    x = np.column_stack([np.ones(len(data)), data.drop(columns="y")])
    return data["y"].to_numpy(), x


def by_refitting(data, direction):
    """Select by AIC with one OLS per candidate, on arrays: its fastest form."""
    y, x = with_constant(data)
    every = set(range(1, x.shape[1]))

    def aic(columns):
        return OLS(y, x[:, [0, *sorted(columns)]], hasconst=True).fit().aic

    model = set() if direction == "forward" else every
    best = aic(model)
    while True:
        moves = {"forward": every - model, "backward": model, "both": every}[direction]
        score, column = min((aic(model ^ {j}), j) for j in moves)
        if score >= best:
            return [data.columns[j - 1] for j in sorted(model)]
        model, best = model ^ {column}, score


def stepwise_row(data, direction):
    chosen, ours = timed(lambda: cw.stepwise("y ~ .", data, direction), 3)
    terms, theirs = timed(lambda: by_refitting(data, direction))
    same = "yes" if chosen.terms[1:] == terms else "no"
    return direction, f"{ours:.3f}", f"{theirs:.1f}", f"{theirs / ours:.0f}x", same


def influence_row(n_rows, refit):
    fit = OLS(*with_constant(simulate(n_rows, 10))).fit()
    _, ours = timed(lambda: cw.influence_report(fit), 3)
    theirs = (
        f"{timed(fit.get_influence().summary_frame)[1]:.1f}" if refit else "not run"
    )
    return f"{n_rows:,}", f"{ours:.3f}", theirs


def main():
    data = simulate(10_000, 50)
    table(
        "Stepwise by AIC on 10,000 rows and 50 terms, CPU seconds",
        ["Direction", "`stepwise`", "Refitting OLS", "Ratio", "Same terms"],
        (stepwise_row(data, way) for way in ["forward", "backward", "both"]),
    )
    table(
        "Influence measures with 10 predictors, CPU seconds",
        ["Rows", "`influence_report`", "statsmodels' `summary_frame`"],
        (influence_row(n, refit=n < 100_000) for n in [2_000, 100_000]),
    )


if __name__ == "__main__":
    with one_thread():
        main()
