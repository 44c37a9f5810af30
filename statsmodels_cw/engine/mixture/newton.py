"""The last steps to a maximum. EM creeps where components overlap; Newton's do not."""

import numpy as np

from .em import Runs, climb
from .information import Information
from .steps import Mixture

_NEWTON_STEPS, _EM_CYCLES = 100, 300
_LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e3  # in the information of known labels


def settle(mixture: Mixture, theta: np.ndarray, cycles: int = 2) -> Runs:
    """Take one run (1, K, w) to its maximum, starting with some cycles of EM."""
    # On many rows a step is dear, and a small gain is a small part of a standard error.
    tolerance = max(1e-11, (3e-8 * mixture.problem.n_rows) ** 2)
    no = np.zeros(1, bool)
    run = Runs(theta, np.full(1, -np.inf), no, no, np.zeros(1, int))
    if cycles:
        run = climb(mixture, theta, cycles, tolerance)
    exact = run.converged[0] and mixture.family.least_squares
    if not (exact or run.held[0]):
        run = _newton(mixture, run, tolerance)
    if run.converged[0]:
        return run
    last = climb(mixture, run.theta, _EM_CYCLES, tolerance)
    return last._replace(steps=last.steps + run.steps)


@np.errstate(over="ignore", invalid="ignore")  # of a step too far, which is cut
def _newton(mixture: Mixture, run: Runs, tolerance: float) -> Runs:
    """Newton's method, damped as by Marquardt (1963); it gives up at a bound."""
    theta, damping, converged, steps = run.theta, 0.0, False, 0
    value, found = mixture.evaluate(theta)
    while not converged and steps < _NEWTON_STEPS and damping < _MOST_DAMPING:
        steps += 1
        information = Information.at(mixture, theta[0], found.shares[0])
        values, vectors = np.linalg.eigh(information.observed)
        values, slope = np.abs(values) + 1e-10, information.gradient @ vectors
        converged = slope**2 @ (1 / values) < 2 * tolerance
        while damping < _MOST_DAMPING:
            step = information.axes @ (vectors @ (slope / (values + damping)))
            tried = mixture.clip(theta + step)
            gate = tried[..., mixture.gate_block]
            gate -= gate.mean(axis=1, keepdims=True)
            reached, there = mixture.evaluate(tried)
            held = mixture.keep_wide(tried, mixture.rows_in(there.shares))
            slack = (tolerance + 1e-13 * np.abs(value)) * converged  # for rounding
            if reached + slack >= value and not (held[0] or there.cost[0]):
                converged |= bool(reached - value < tolerance and damping < 1)
                theta, value, found = tried, reached, there
                damping = damping / 5 if damping > _LEAST_DAMPING else 0.0
                break
            if converged:
                break
            damping = max(5 * damping, 100 * _LEAST_DAMPING)
    return Runs(theta, value, run.held, np.array([converged]), run.steps + steps)
