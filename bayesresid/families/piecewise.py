"""The terms of a piecewise-constant hazard, and their gradient, in time linear in the rows."""

import math

import numba
import numpy as np

# As in lifetime.py and kernel.py; Numba's cache would not notice a change in another file.
_DENSITY, _SURVIVAL, _RESIDUAL, _LOG_MEAN = range(4)

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@_compiled
def _life_left(hazard: float, span: float, beyond: float) -> tuple[float, float, float]:
    """Mean residual life `span` before a knot at which it is `beyond`.

    Also its slopes in the log hazard and in `beyond`.
    """
    if span == np.inf:
        return 1 / hazard, -1 / hazard, 0.0
    passing = math.exp(-hazard * span)
    within = -math.expm1(-hazard * span) / hazard
    return within + passing * beyond, passing * span * (1 - hazard * beyond) - within, passing


@_compiled
def piecewise_terms(
    knots: np.ndarray,
    log_hazard: np.ndarray,
    term: np.ndarray,
    log_time: np.ndarray,
    weight: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each term, its slope in log time, and the gradient in log hazard of their weighted sum."""
    pieces = len(log_hazard)
    if len(knots) != pieces - 1:
        raise ValueError("A flexible lifetime needs one more hazard than knots.")
    table = np.zeros((7, pieces + 1))
    edge, hazard, cumulative, life = table[0], table[1], table[2], table[3]
    by_hazard, by_cumulative, by_life = table[4], table[5], table[6]
    for j in range(pieces):
        edge[j + 1] = knots[j] if j < pieces - 1 else np.inf
        hazard[j] = math.exp(log_hazard[j])
        cumulative[j + 1] = cumulative[j] + hazard[j] * (edge[j + 1] - edge[j])
    for j in range(pieces - 1, -1, -1):
        life[j] = _life_left(hazard[j], edge[j + 1] - edge[j], life[j + 1])[0]

    value, slope = np.zeros(len(log_time)), np.zeros(len(log_time))
    for i in range(len(log_time)):
        time, w = math.exp(log_time[i]), weight[i]
        if term[i] == _LOG_MEAN:
            value[i] = math.log(life[0])
            by_life[0] += w / life[0]
            continue
        if time == np.inf:
            value[i] = -np.inf
            continue
        j, after = 0, pieces
        while after - j > 1:
            middle = (j + after) // 2
            j, after = (middle, after) if time >= edge[middle] else (j, middle)
        exposure = hazard[j] * (time - edge[j])
        value[i], slope[i] = -cumulative[j] - exposure, -hazard[j] * time
        by_cumulative[j] -= w
        by_hazard[j] -= w * exposure
        if term[i] == _DENSITY:
            value[i] += log_hazard[j] + log_time[i]
            slope[i] += 1
            by_hazard[j] += w
        elif term[i] == _RESIDUAL:
            left, own_slope, passing = _life_left(hazard[j], edge[j + 1] - time, life[j + 1])
            value[i] += math.log(left / life[0])
            if j == 0 and value[i] > -0.1:  # keeps 1 − R accurate at tiny times
                value[i] = math.log1p(math.expm1(-exposure) / (hazard[0] * life[0]))
            slope[i] = -time / left
            by_hazard[j] += w * own_slope / left
            by_life[j + 1] += w * passing / left
            by_life[0] -= w / life[0]

    # The two recurrences above, in reverse.
    for j in range(pieces):
        _, own_slope, passing = _life_left(hazard[j], edge[j + 1] - edge[j], life[j + 1])
        by_hazard[j] += by_life[j] * own_slope
        by_life[j + 1] += by_life[j] * passing
    for j in range(pieces - 2, -1, -1):
        by_hazard[j] += by_cumulative[j + 1] * hazard[j] * (edge[j + 1] - edge[j])
        by_cumulative[j] += by_cumulative[j + 1]
    return value, slope, by_hazard[:pieces].copy()


@_compiled
def piecewise_batch(
    knots: np.ndarray, log_hazard: np.ndarray, term: np.ndarray, log_time: np.ndarray
) -> np.ndarray:
    """The terms alone, for one distribution a row."""
    values, no_weight = np.empty(log_time.shape), np.zeros(log_time.shape[1])
    for i in range(len(values)):
        row = piecewise_terms(knots[i], log_hazard[i], term[i], log_time[i], no_weight)[0]
        for j in range(len(row)):
            values[i, j] = row[j]
    return values
