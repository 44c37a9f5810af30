"""Simulated data of known truth, written without sight of the procedure."""

import numpy as np
from scipy import signal, special

from .kinds import Kind, frame


def correlated(rng, n, p, rho):
    """Standard normal columns with correlation rho ** |i - j|."""
    lags = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    return rng.normal(size=(n, p)) @ np.linalg.cholesky(rho**lags).T


def dummies(rng, n, shares):
    """Indicators of a factor, without its first level."""
    return np.eye(len(shares))[rng.choice(len(shares), n, p=shares), 1:]


def autoregression(rng, shape, rho):
    """Stationary AR(1) series of unit variance along the last axis."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], shocks)


def garch(rng, n, alpha, beta, burn=200):
    """GARCH(1, 1) errors of unit variance."""
    errors = rng.normal(size=n + burn)
    variance = 1.0
    for i in range(n + burn):
        errors[i] *= np.sqrt(variance)
        variance = 1 - alpha - beta + alpha * errors[i] ** 2 + beta * variance
    return errors[burn:]


def panel_index(entities, periods):
    """The entity and the period of each row of a balanced panel."""
    return np.divmod(np.arange(entities * periods), periods)


def labels(rng, n, shares):
    """Shuffled labels in the given shares, so that no draw lacks a class."""
    edges = np.cumsum(shares)[:-1]
    return rng.permutation(np.searchsorted(edges, (np.arange(n) + 0.5) / n))


def planes(x, z, coefs):
    """Each row's mean under its own row of coefs, the intercept first."""
    own = np.asarray(coefs, dtype=float)[z]
    return own[:, 0] + (own[:, 1:] * x).sum(axis=1)


# One linear law


def left_skewed_small(rng):
    n = 60
    x = np.column_stack([rng.uniform(0, 20, n), rng.integers(0, 2, n)])
    return frame(55 + x @ [1.2, 4] - rng.exponential(6, n), x)


def pareto_costs(rng):
    n = 1500
    x = np.column_stack(
        [rng.integers(18, 90, n), rng.poisson(1.2, n), rng.random(n) < 0.2]
    )
    return frame(800 + x @ [25, 600, 900] + 4000 * rng.pareto(3.5, n), x)


def heavy_tails_collinear(rng):
    n = 450
    x = correlated(rng, n, 8, 0.9)
    slopes = [1, -0.5, 0, 0.8, 0, 0, 0.3, -1]
    return frame(x @ slopes + rng.standard_t(2.5, n), x)


def light_tails_designed(rng):
    x = np.tile([[a, b] for a in (20, 40, 60, 80) for b in (1, 2, 3)], (200, 1))
    errors = 0.004 * (rng.beta(1.5, 1.5, len(x)) - 0.5)
    return frame(0.25 + x @ [0.0001, -0.002] + errors, x)


def gross_errors(rng):
    n = 700
    x = rng.normal([170, 45, 12], [9, 12, 3], (n, 3))
    wild = rng.random(n) < 0.05
    errors = rng.normal(0, 4, n) + wild * rng.uniform(-60, 60, n)
    return frame(-60 + x @ [0.75, 0.2, -0.4] + errors, x)


def spread_proportional_to_mean(rng):
    n = 900
    x = np.column_stack([rng.lognormal(10.4, 0.7, n), 1 + rng.poisson(1.4, n)])
    return frame((1500 + x @ [0.12, 700]) * rng.gamma(9, 1 / 9, n), x)


def means_of_unequal_cells(rng):
    n = 350
    size = np.round(np.exp(rng.uniform(np.log(10), np.log(1000), n)))
    x = np.column_stack([size, rng.beta(2, 4, n), dummies(rng, n, [0.5, 0.3, 0.2])])
    errors = rng.normal(size=n) * 80 / np.sqrt(size)
    return frame(510 + x @ [0.01, -70, 8, -12] + errors, x)


def persistent_series(rng):
    n = 160
    t = np.arange(n)
    x = np.column_stack([t, rng.normal(size=n).cumsum(), autoregression(rng, n, 0.7)])
    errors = 1.5 * autoregression(rng, n, 0.85)
    return frame(100 + x @ [0.3, 0.6, -1] + errors, x, t=t)


def volatile_returns(rng):
    n = 2000
    x = 0.01 * np.column_stack([garch(rng, n, 0.08, 0.9), rng.normal(size=n)])
    errors = 0.012 * garch(rng, n, 0.12, 0.85)
    return frame(0.0002 + x @ [1.1, 0.4] + errors, x, t=np.arange(n))


def unbalanced_panel(rng):
    entities, periods = 70, 22
    g, t = panel_index(entities, periods)
    x = autoregression(rng, (2, entities, periods), 0.8).reshape(2, -1).T
    x = x + rng.normal(size=(entities, 2))[g]
    own = autoregression(rng, (entities, periods), 0.75).ravel()
    common = rng.normal(0, 0.5, periods)[t]
    y = 2 + x @ [0.7, -0.4] + own * rng.lognormal(0, 0.3, entities)[g] + common
    seen = t >= rng.integers(0, 16, entities)[g]
    return frame(y[seen], x[seen], g=g[seen], t=1995 + t[seen])


def pupils_in_schools(rng):
    schools = 45
    g = np.repeat(np.arange(schools), rng.integers(5, 50, schools))
    n = len(g)
    background = rng.normal(0, 0.6, schools)[g] + rng.normal(size=n)
    treated = labels(rng, schools, [0.5, 0.5])[g]
    x = np.column_stack([background, treated, rng.integers(0, 2, n)])
    errors = rng.normal(0, 5, schools)[g] + rng.normal(0, 10, n)
    return frame(50 + x @ [4, 3, 1] + errors, x, g=g)


def rows_copied_unevenly(rng):
    n = 140
    x = np.column_stack([rng.gamma(3, 2, n), rng.normal(size=n)])
    y = 4 + x @ [0.5, -1.5] + rng.normal(0, 2, n)
    rows = rng.permutation(np.repeat(np.arange(n), rng.geometric(0.4, n)))
    return frame(y[rows], x[rows])


def overdispersed_counts(rng):
    n = 1200
    x = np.column_stack([rng.uniform(0, 4, n), rng.random(n) < 0.35])
    mean = 0.5 + x @ [0.7, 1.2]
    return frame(rng.negative_binomial(3, 3 / (3 + mean)), x)


def seven_point_score(rng):
    n = 800
    x = np.column_stack([rng.integers(1, 6, (n, 3)), rng.integers(0, 2, n)])
    return frame(1 + rng.binomial(6, 0.1 + x @ [0.07, 0.05, 0.03, 0.08]), x)


def bounded_share(rng):
    n = 250
    x = rng.uniform(0, 1, (n, 2))
    mean = 0.12 + x @ [0.45, 0.2]
    return frame(rng.beta(12 * mean, 12 * (1 - mean)), x)


def heaped_hours(rng):
    n = 3000
    x = np.column_stack([rng.integers(20, 65, n), dummies(rng, n, [0.4, 0.4, 0.2])])
    hours = 34 + x @ [0.12, 3, -4] + rng.normal(0, 7, n)
    step = rng.choice([1, 5], n, p=[0.35, 0.65])
    return frame(step * np.round(hours / step), x)


def clumps_on_one_plane(rng):
    n = 200
    centres = np.array([[0, 0], [8, 1], [3, 9]])
    x = centres[labels(rng, n, [0.6, 0.3, 0.1])] + rng.normal(size=(n, 2))
    return frame(1 + x @ [0.9, -0.6] + rng.laplace(0, 0.7, n), x)


# One curve


def saturation(rng):
    n = 150
    dose = rng.uniform(0.5, 60, n)
    return frame(200 * dose / (7 + dose) + rng.normal(0, 7, n), dose[:, None])


def heating_kink(rng):
    n = 730
    x = np.column_stack([rng.normal(13, 8, n), rng.random(n) < 2 / 7])
    mean = 40 + 3.5 * np.maximum(15.5 - x[:, 0], 0) - 6 * x[:, 1]
    return frame(mean + rng.normal(0, 4, n), x)


def earnings_hump(rng):
    n = 2500
    years = rng.integers(0, 46, n)
    x = np.column_stack([years, rng.integers(8, 21, n), rng.integers(0, 2, n)])
    mean = 1 + x @ [0.08, 0.09, -0.15] - 0.0015 * years**2
    return frame(mean + 0.25 * rng.standard_t(6, n), x)


def production_in_levels(rng):
    n = 500
    x = np.exp([4, 6] + 0.8 * correlated(rng, n, 2, 0.3))
    mean = 3 * x[:, 0] ** 0.5 * x[:, 1] ** 0.35
    return frame(mean * rng.lognormal(0, 0.06, n), x)


def sigmoid_among_others(rng):
    n = 400
    x = np.column_stack([rng.uniform(-4, 4, n), correlated(rng, n, 3, 0.5)])
    mean = 10 * special.expit(2.5 * x[:, 0]) + x[:, 1:] @ [0.5, -0.3, 0]
    return frame(mean + rng.normal(0, 0.6, n), x)


# Clear latent regressions


def two_lines_small(rng):
    n = 80
    x = rng.uniform(1, 10, (n, 1))
    z = labels(rng, n, [0.55, 0.45])
    return frame(planes(x, z, [[2, 2], [6, -0.5]]) + rng.normal(0, 0.7, n), x)


def minority_tariff(rng):
    n = 1000
    x = np.column_stack([100 + rng.gamma(4, 80, n), rng.integers(1, 6, n)])
    z = labels(rng, n, [0.92, 0.08])
    mean = planes(x, z, [[200, 1.5, 30], [300, 3, -20]])
    return frame(mean + rng.normal(0, 40, n), x)


def tight_and_loose_planes(rng):
    n = 600
    x = correlated(rng, n, 6, 0.5)
    z = labels(rng, n, [0.35, 0.65])
    coefs = [[0, 3, -2, 1, 0, 0.5, 1], [2, -2, 2, 1, 3, 0.5, -1]]
    return frame(planes(x, z, coefs) + rng.normal(0, np.array([0.3, 1.2])[z]), x)


def two_lines_skewed_errors(rng):
    n = 500
    x = np.column_stack([rng.uniform(0, 10, n), rng.integers(0, 2, n)])
    z = labels(rng, n, [0.6, 0.4])
    errors = rng.gamma(4, 0.5, n) - 2
    return frame(planes(x, z, [[5, 2, 1], [20, -1, 4]]) + errors, x)


def three_planes_heavy_tails(rng):
    n = 750
    x = rng.uniform(-3, 3, (n, 2))
    z = labels(rng, n, [0.5, 0.3, 0.2])
    mean = planes(x, z, [[0, 3, 1], [5, -2, 2], [-5, 0, -3]])
    return frame(mean + 0.5 * rng.standard_t(5, n), x)


def three_kinds_of_firm(rng):
    entities, periods = 60, 12
    g, t = panel_index(entities, periods)
    x = autoregression(rng, (2, entities, periods), 0.6).reshape(2, -1).T
    z = labels(rng, entities, [0.5, 0.3, 0.2])[g]
    mean = planes(x, z, [[1, 2, 0], [0, -1, 1.5], [3, 0.5, -2]])
    errors = 0.6 * autoregression(rng, (entities, periods), 0.5).ravel()
    return frame(mean + errors, x, g=g, t=t)


def four_consumer_segments(rng):
    people = 160
    g = np.repeat(np.arange(people), rng.integers(6, 13, people))
    n = len(g)
    x = np.column_stack([rng.integers(1, 6, n), dummies(rng, n, [0.4, 0.3, 0.3])])
    z = labels(rng, people, [0.4, 0.25, 0.2, 0.15])[g]
    coefs = [[85, -14, 0, 5], [40, -2, 35, 0], [45, -4, -15, 35], [20, 10, 5, -10]]
    return frame(np.round(planes(x, z, coefs) + rng.normal(0, 5, n)), x, g=g)


def fan_of_five(rng):
    n = 1250
    x = rng.uniform(2, 12, (n, 1))
    z = labels(rng, n, [0.3, 0.25, 0.2, 0.15, 0.1])
    slope = np.array([0.010, 0.004, 0.016, -0.002, 0.024])[z]
    noise = np.array([0.003, 0.002, 0.004, 0.002, 0.004])[z]
    return frame(0.1 + slope * x[:, 0] + rng.normal(0, noise), x)


def eight_planes(rng):
    n = 2400
    x = rng.uniform(-2, 2, (n, 2))
    z = labels(rng, n, [0.16, 0.15, 0.14, 0.13, 0.12, 0.11, 0.1, 0.09])
    angle = np.arange(8) * np.pi / 4
    intercept = [0, 9, -6, 3, -9, 6, -3, 12]
    coefs = np.column_stack([intercept, 4 * np.cos(angle), 4 * np.sin(angle)])
    return frame(planes(x, z, coefs) + rng.normal(0, 0.25, n), x)


KINDS = {
    "left skewed small": Kind("single", 1, left_skewed_small),
    "pareto costs": Kind("single", 1, pareto_costs),
    "heavy tails collinear": Kind("single", 1, heavy_tails_collinear),
    "light tails designed": Kind("single", 1, light_tails_designed),
    "gross errors": Kind("single", 1, gross_errors),
    "spread proportional to mean": Kind("single", 1, spread_proportional_to_mean),
    "means of unequal cells": Kind("single", 1, means_of_unequal_cells),
    "persistent series": Kind("single", 1, persistent_series),
    "volatile returns": Kind("single", 1, volatile_returns),
    "unbalanced panel": Kind("single", 1, unbalanced_panel),
    "pupils in schools": Kind("single", 1, pupils_in_schools),
    "rows copied unevenly": Kind("single", 1, rows_copied_unevenly),
    "overdispersed counts": Kind("single", 1, overdispersed_counts),
    "seven point score": Kind("single", 1, seven_point_score),
    "bounded share": Kind("single", 1, bounded_share),
    "heaped hours": Kind("single", 1, heaped_hours),
    "clumps on one plane": Kind("single", 1, clumps_on_one_plane),
    "saturation": Kind("piecewise", None, saturation),
    "heating kink": Kind("piecewise", None, heating_kink),
    "earnings hump": Kind("piecewise", None, earnings_hump),
    "production in levels": Kind("piecewise", None, production_in_levels),
    "sigmoid among others": Kind("piecewise", None, sigmoid_among_others),
    "two lines small": Kind("latent", 2, two_lines_small),
    "minority tariff": Kind("latent", 2, minority_tariff),
    "tight and loose planes": Kind("latent", 2, tight_and_loose_planes),
    "two lines skewed errors": Kind("latent", 2, two_lines_skewed_errors),
    "three planes heavy tails": Kind("latent", 3, three_planes_heavy_tails),
    "three kinds of firm": Kind("latent", 3, three_kinds_of_firm),
    "four consumer segments": Kind("latent", 4, four_consumer_segments),
    "fan of five": Kind("latent", 5, fan_of_five),
    "eight planes": Kind("latent", 8, eight_planes),
}
