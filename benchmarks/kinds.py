"""Kinds of data with a known truth, for the verdict and the choice of K."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter


class Kind(NamedTuple):
    verdict: str
    n_clusters: int | None  # None: any number will do
    draw: Callable  # from a generator to a frame; "g" and "t" are groups and time


def frame(y, x, **others):
    x = np.reshape(x, (len(y), -1))
    return pd.DataFrame({"y": y, **{f"x{j}": v for j, v in enumerate(x.T)}, **others})


def line(errors, n=300, p=1):
    def draw(rng):
        x = rng.normal(size=(n, p))
        return frame(1 + x.sum(axis=1) + errors(rng, x[:, 0]), x)

    return Kind("single", 1, draw)


def curve(mean, n=300, p=1, noise=0.3):
    def draw(rng):
        x = rng.uniform(-2, 2, (n, p))
        return frame(mean(*x.T) + rng.normal(0, noise, n), x)

    return Kind("piecewise", None, draw)


def laws(coef, n, errors, verdict="latent", shift=0.0):
    """`coef` gives rows of intercept and slopes; `shift` sets the clusters apart."""

    def draw(rng):
        b = np.array(coef(rng) if callable(coef) else coef, float)
        labels, x = rng.integers(len(b), size=n), rng.normal(size=(n, b.shape[1] - 1))
        x[:, 0] += shift * labels
        mean = b[labels, 0] + np.sum(x * b[labels, 1:], axis=1)
        return frame(mean + errors(rng, x[:, 0]), x)

    return Kind(
        verdict, len(coef(np.random.default_rng(0)) if callable(coef) else coef), draw
    )


def planes(count, p=3):
    return laws(lambda rng: rng.normal(0, 3, (count, p + 1)), 150 * count, normal(0.3))


def normal(sd=1.0):
    return lambda rng, x: rng.normal(0, sd, len(x))


def fanning(spread):
    return lambda rng, x: rng.normal(0, spread(x))


def outliers(size):
    def errors(rng, x):
        wild = rng.random(len(x)) < 0.03
        return rng.normal(size=len(x)) + wild * size(rng, len(x))

    return errors


def persistent(rng, rho, shape):
    """Return stationary AR(1) series of variance one, along the last axis."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], shocks)


def panel(slopes, rho=0.0, levels=None, shape=(48, 17), errors=None, spread=0.0):
    def draw(rng):
        x, e = persistent(rng, rho, (2, *shape))
        e = e if errors is None else errors(rng, shape)
        own = rng.choice(slopes, shape[0]) + rng.normal(0, spread, shape[0])
        y = own[:, None] * x + e + (levels(rng, (shape[0], 1)) if levels else 0)
        return frame(y.ravel(), x, g=np.arange(shape[0]).repeat(shape[1]))

    return Kind("latent" if len(slopes) > 1 else "single", len(slopes), draw)


def series(rho, intercepts=(0,), slopes=(1,), n=300):
    def draw(rng):
        x, e = persistent(rng, rho, (2, n))
        regime = np.arange(n) * len(slopes) // n
        y = np.take(intercepts, regime) + np.take(slopes, regime) * x + e
        return frame(y, x, t=np.arange(n))

    return Kind("latent" if len(slopes) > 1 else "single", len(slopes), draw)


def recorded(change, n=400):
    def draw(rng):
        x = rng.normal(size=(n, 2))
        return frame(change(rng, 0.6 * x[:, 0] + 0.3 * x[:, 1]) * 1.0, x)

    return Kind("single", 1, draw)


def twice(kind):
    return kind._replace(draw=lambda rng: pd.concat([kind.draw(rng)] * 2))


def by_dummy(rng):
    x, dummy = rng.normal(size=300), rng.integers(2, size=300)
    return frame(x + dummy + rng.normal(0, 0.5 + 1.5 * dummy), np.c_[x, dummy])


def heavy(rng, x):
    return rng.standard_t(3, len(x))


def skewed(rng, x):
    return rng.gamma(2, size=len(x))


CROSSING = [[0, 2], [0, -2]]
KINDS = {
    "normal": line(normal(), p=3),
    "normal, 12 rows": line(normal(), n=12),
    "normal, 40 rows": line(normal(), n=40, p=2),
    "t(3)": line(heavy),
    "t(6)": line(lambda rng, x: rng.standard_t(6, len(x)), n=200),
    "gamma": line(skewed),
    "lognormal": line(lambda rng, x: rng.lognormal(size=len(x)), n=1000, p=2),
    "uniform": line(lambda rng, x: rng.uniform(-2, 2, len(x))),
    "3% outliers": line(outliers(lambda rng, n: rng.normal(0, 10, n))),
    "3% outliers, above": line(outliers(lambda rng, n: 8), n=500),
    "spread by a dummy": Kind("single", 1, by_dummy),
    "spread 0.2 + abs(x)": line(fanning(lambda x: 0.2 + np.abs(x))),
    "spread 1 + abs(x) / 2": line(fanning(lambda x: 1 + np.abs(x) / 2)),
    "spread exp(x / 2)": line(fanning(lambda x: np.exp(x / 2)), p=2),
    "each row twice": twice(line(normal(), n=150, p=2)),
    "score": recorded(lambda rng, m: np.clip(np.round(rng.normal(3 + m, 0.7)), 1, 5)),
    "count": recorded(lambda rng, m: rng.negative_binomial(2, 2 / (2 + np.exp(m)))),
    "censored": recorded(lambda rng, m: np.maximum(rng.normal(m), 0)),
    "series, AR(0.9)": series(0.9),
    "panel, AR(0.9)": panel([1], 0.9),
    "panel, random levels": panel([1], levels=lambda rng, s: rng.normal(0, 2, s)),
    "panel, skewed levels": panel([1], levels=lambda rng, s: rng.lognormal(size=s)),
    "panel, random slopes": panel([1], shape=(15, 30), spread=0.7),
    "short skewed panel": panel(
        [1], shape=(200, 3), errors=lambda r, s: r.gamma(1, size=s)
    ),
    "logarithm": curve(lambda x: 2 * np.log(x + 2.1)),
    "sine": curve(lambda x: np.sin(3 * x)),
    "product": curve(lambda a, b, c: a * b + c, n=500, p=3),
    "step": curve(lambda a, b: b + 3 * (a + b > 0.5), p=2),
    "two planes apart": laws([[0, 1, 2], [25, -1, 0.5]], 200, normal(), "piecewise", 6),
    "crossing": laws(CROSSING, 200, normal(0.5)),
    "crossing, t(3)": laws(CROSSING, 500, lambda rng, x: heavy(rng, x) / 2),
    "parallel": laws([[0, 1, 1], [5, 1, 1]], 200, normal()),
    "parallel, gamma": laws([[0, 1], [9, 1]], 500, skewed),
    "three parallel": laws([[0, 1], [5, 1], [10, 1]], 300, normal()),
    "slopes 1 and -1, 300": laws([[0, 1], [0, -1]], 300, normal()),
    "slopes 1 and -1, 500": laws([[0, 1], [0, -1]], 500, normal()),
    "four planes": planes(4),
    "six planes": planes(6),
    "eight planes": planes(8),
    "series, two regimes": series(0.5, (0, 4), (1, -1)),
    "panel, slopes 0 and 2": panel([0, 2], 0.85),
    "panel, three slopes": panel([-2, 0, 2], levels=lambda r, s: r.normal(0, 2, s)),
}
