"""Slopes by finite differences."""

from collections.abc import Callable

import numpy as np

STEP = 1e-5
_LEAST_AXES = 48


def slopes(
    function: Callable[[np.ndarray], np.ndarray],
    point: np.ndarray,
    directions: np.ndarray,
    value: np.ndarray | None = None,
    step: float = STEP,
) -> np.ndarray:
    """The slope along each row of `directions`, of a function that takes a matrix of points.

    The differences are central, unless the `value` at the point is given to halve the work.
    """
    if value is not None:
        return (function(point + step * directions) - value) / step
    ahead, behind = np.split(function(point + step * np.r_[directions, -directions]), 2)
    return (ahead - behind) / (2 * step)


def average_slopes(
    gradient: Callable[[np.ndarray], np.ndarray],
    point: np.ndarray,
    spread: np.ndarray,
    bounds: np.ndarray,
) -> np.ndarray:
    """A function's gradient above its Hessian, averaged over the normal `point + z @ spread`.

    They are fitted to its gradient at opposite points on turned axes, at the normal's usual radius.
    """
    size, rng = len(spread), np.random.default_rng(0)
    turns = np.linalg.qr(rng.standard_normal((1 + _LEAST_AXES // size, size, size))).Q
    turns = turns.reshape(-1, size)
    points = np.clip(point + np.sqrt(size) * np.r_[turns, -turns] @ spread, *bounds)
    inverse = np.linalg.pinv(spread)
    design = np.c_[np.ones(len(points)), (points - point) @ inverse]
    fitted = np.linalg.lstsq(design, gradient(points) @ spread.T)[0]
    return np.vstack([fitted[0], inverse @ (fitted[1:] + fitted[1:].T) / 2]) @ inverse.T
