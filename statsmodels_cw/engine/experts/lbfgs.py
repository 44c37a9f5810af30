"""Limited-memory BFGS (Nocedal, 1980) on a batch of separate problems."""

from collections import deque
from collections.abc import Callable

import numpy as np

_MEMORY = 8
_TINY = 1e-20

# From points (B, P) to their values (B,) and gradients (B, P).
Function = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a[:, None] @ b[:, :, None])[:, 0]


def _newton_step(gradient: np.ndarray, history: deque, scale: np.ndarray) -> np.ndarray:
    """Return the inverse Hessian times the gradient, by the two-loop recursion."""
    step, lengths = gradient.copy(), []
    for _, change, dual in reversed(history):
        lengths.append(_dot(dual, step))
        step -= lengths[-1] * change
    step *= scale
    for move, change, dual in history:
        step += lengths.pop() * move - _dot(change, step) * dual
    return step


def minimise(function: Function, points: np.ndarray, n_steps: int) -> np.ndarray:
    """Return points (B, P) whose values are no higher.

    SciPy's L-BFGS takes one problem at a time, and on small ones most of the time
    goes to the calls. Here all problems share each call, so there is no line
    search: a step that fails is dropped, and the next is shorter.
    """
    value, gradient = function(points)
    history: deque = deque(maxlen=_MEMORY)
    scale = 0.1 / np.sqrt(_dot(gradient, gradient) + _TINY)
    length = np.ones_like(scale)
    for _ in range(n_steps):
        move = -length * _newton_step(gradient, history, scale)
        new_value, new_gradient = function(points + move)
        change = new_gradient - gradient
        curvature = _dot(move, change)
        convex = curvature > _TINY
        history.append((move, change, move / np.where(convex, curvature, np.inf)))
        scale = np.where(convex, curvature / (_dot(change, change) + _TINY), scale)
        better = (new_value < value)[:, None]
        length = np.where(better, np.where(convex, 1, 2 * length), length / 3)
        points = np.where(better, points + move, points)
        gradient = np.where(better, new_gradient, gradient)
        value = np.minimum(value, new_value)
        if length.max() < 1e-4:  # only rounding is left
            break
    return points
