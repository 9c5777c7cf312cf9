"""Evaluate a smooth function at very many points, from a table of local polynomials."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesresid.numerics.dual import Dual, constant, formula, inlined, lane, load

CELLS = 256
_NODES = 12
_TOLERANCE = 1e-10

_POINTS = np.polynomial.chebyshev.chebpts1(_NODES)
_TO_POWERS = np.linalg.inv(np.vander(_POINTS))
# The two highest Chebyshev coefficients measure what the polynomial misses.
_TO_ERROR = np.linalg.inv(np.polynomial.chebyshev.chebvander(_POINTS, _NODES - 1))[-2:].copy()


@formula
def _combine(weights: np.ndarray, values: np.ndarray) -> Dual:
    total = constant(0.0)
    for node in range(_NODES):
        total += weights[node] * load(values, node)
    return total


@formula
def new_tables(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Empty tables: each cell's panel as (first cell, 2 / cells), and the polynomials."""
    return np.empty((count, CELLS, 2)), np.empty((count, CELLS, _NODES, 4))


def tabulator(function: Callable[..., Dual]) -> Any:
    """Compile `fill`, which tabulates `function(x, arguments)` over CELLS cells from `start`.

    A panel is halved until its polynomial is good to 1e-10. Where it never is, `look_up`
    answers NaN.
    """

    @formula
    def fill(panels: Any, powers: Any, start: float, cell: float, arguments: Any) -> None:
        values = np.empty((_NODES, 4))
        first, cells = 0, CELLS // 4
        while first < CELLS:
            smallest = np.inf
            for node in range(_NODES):
                x = start + cell * (first + cells * (1 + _POINTS[node]) / 2)
                value = function(x, arguments)
                smallest = min(smallest, abs(lane(value, 0)))
                for which in range(4):
                    values[node, which] = lane(value, which)
            error = abs(lane(_combine(_TO_ERROR[0], values), 0)) / 10
            error += abs(lane(_combine(_TO_ERROR[1], values), 0))
            good = error < _TOLERANCE * (1 + smallest)
            if not good and cells > 1:
                cells //= 2
                continue
            for node in range(_NODES):
                power = _combine(_TO_POWERS[node], values)
                for which in range(4):
                    powers[first, node, which] = lane(power, which)
            for each in range(first, first + cells):
                panels[each, 0], panels[each, 1] = first, 2 / cells if good else np.nan
            first += cells
            if first % (2 * cells) == 0 and cells < CELLS // 4:
                cells *= 2

    return fill


@inlined
def look_up(panels: np.ndarray, powers: np.ndarray, table: int, position: float) -> Dual:
    """The tabulated function at `position`, counted in cells from the start."""
    row, cell = np.uint64(table), np.uint64(min(position, CELLS - 1))
    x = (position - panels[row, cell, 0]) * panels[row, cell, 1] - 1
    start, square = (
        (row * np.uint64(CELLS) + np.uint64(panels[row, cell, 0])) * np.uint64(_NODES),
        x * x,
    )
    # Horner's rule in x², as two chains that the processor can run side by side.
    odd, even = load(powers, start), load(powers, start + np.uint64(1))
    for node in range(2, _NODES, 2):
        odd = odd * square + load(powers, start + np.uint64(node))
        even = even * square + load(powers, start + np.uint64(node + 1))
    return odd * x + even
