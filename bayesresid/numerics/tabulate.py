"""Evaluate a smooth function at very many points, from a table of local polynomials."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesresid.numerics.dual import Dual, constant, dual, formula, lane

CELLS = 256
_NODES = 12
_TOLERANCE = 1e-10

_POINTS = np.polynomial.chebyshev.chebpts1(_NODES)
_TO_POWERS = np.linalg.inv(np.vander(_POINTS))
# The two highest Chebyshev coefficients measure what the polynomial misses.
_TO_ERROR = np.linalg.inv(np.polynomial.chebyshev.chebvander(_POINTS, _NODES - 1))[-2:].copy()


@formula
def _read(row: np.ndarray, node: int) -> Dual:
    return dual(row[node, 0], row[node, 1], row[node, 2], row[node, 3])


@formula
def _combine(weights: np.ndarray, values: np.ndarray) -> Dual:
    total = constant(0.0)
    for node in range(_NODES):
        total += weights[node] * _read(values, node)
    return total


@formula
def new_tables(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Empty tables: the panel of each cell as (first cell, cells), and each panel's polynomial."""
    return np.zeros((count, CELLS, 2), np.int64), np.empty((count, CELLS, _NODES, 4))


def tabulator(function: Callable[..., Dual]) -> Any:
    """Compile `fill`, which tabulates `function(x, arguments)` over CELLS cells from `start`.

    A panel is halved until its polynomial is good to 1e-10. One that never is gets a width
    of 0, and `look_up` answers NaN there.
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
                panels[each, 0], panels[each, 1] = first, cells if good else 0
            first += cells
            if first % (2 * cells) == 0 and cells < CELLS // 4:
                cells *= 2

    return fill


@formula
def look_up(panels: np.ndarray, powers: np.ndarray, table: int, position: float) -> Dual:
    """The tabulated function at `position`, counted in cells from the start."""
    cell = min(int(position), CELLS - 1)
    first, cells = panels[table, cell, 0], panels[table, cell, 1]
    x = 2 * (position - first) / cells - 1 if cells else np.nan
    total = constant(0.0)
    for node in range(_NODES):
        total = total * x + dual(
            powers[table, first, node, 0],
            powers[table, first, node, 1],
            powers[table, first, node, 2],
            powers[table, first, node, 3],
        )
    return total
