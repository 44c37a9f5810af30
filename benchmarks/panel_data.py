"""Simulated panels with known clusters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_BURN_IN = 30


@dataclass(frozen=True)
class Panel:
    """``y = effect + path + slope x + 0.5 z + rho lag(y) + curve + error``."""

    slopes: tuple[float, ...] = (1.0,)  # of x, in each cluster
    n_entities: int = 50
    n_periods: int = 10
    persistence: float = 0.0  # AR(1) coefficient of the errors and the predictors
    spread: float = 0.0  # standard deviation of the log of each entity's error scale
    tails: float = np.inf  # degrees of freedom of the errors
    skewed: bool = False  # lognormal errors
    fan: float = 0.0  # what the errors' spread gains with abs(x)
    shocks: float = 0.0  # size of a common shock, felt by x too
    loadings: float = 0.0  # half the range of the entities' exposures to it
    paths: float = 0.0  # size of each cluster's own time effects
    rho: float = 0.0
    curve: float = 0.0  # coefficient of x squared
    missing: float = 0.0  # share of rows lost, half in gaps and half by late entry

    def draw(self, seed: int) -> pd.DataFrame:
        """Return one data set; ``cluster`` is the truth."""
        rng = np.random.default_rng(seed)
        shape = n, length = self.n_entities, self.n_periods + _BURN_IN
        cluster = np.arange(n) % len(self.slopes)

        def series(steps: np.ndarray, memory: float) -> np.ndarray:
            for t in range(1, length):
                steps[:, t] += memory * steps[:, t - 1]
            return steps

        def noise(tails: float = np.inf) -> np.ndarray:
            steps = rng.standard_t(min(tails, 1e9), shape)
            return series(steps * np.sqrt(1 - self.persistence**2), self.persistence)

        effect, shock = rng.normal(size=(n, 1)), self.shocks * rng.normal(size=length)
        x, z = noise() + effect + shock / 2, noise()
        y = effect + np.array(self.slopes)[cluster, None] * x + 0.5 * z
        y += self.curve * x**2 + shock * (
            1 + self.loadings * rng.uniform(-1, 1, (n, 1))
        )
        y += self.paths * rng.normal(size=(len(self.slopes), length))[cluster]
        errors = np.exp(noise()) if self.skewed else noise(self.tails)
        errors *= 1 + self.fan * np.abs(x)
        y += errors * np.exp(self.spread * rng.normal(size=(n, 1)))
        entity, time = np.indices(shape)
        entry = rng.uniform(0, self.missing * self.n_periods, (n, 1)).round()
        kept = (time >= _BURN_IN + entry) & (rng.random(shape) >= self.missing / 2)
        columns = {"id": entity, "t": time - _BURN_IN, "x": x, "z": z}
        columns |= {"y": series(y, self.rho), "cluster": cluster[entity]}
        return pd.DataFrame({name: values[kept] for name, values in columns.items()})
