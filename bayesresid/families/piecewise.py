"""The terms of a hazard whose reciprocal is linear between knots, and their gradient.

Each piece is a generalised Pareto distribution. That keeps the hazard continuous, which a
gradient in the covariates needs, and both S and its integral in closed form.
"""

import math

import numba
import numpy as np

# As in lifetime.py and kernel.py; Numba's cache would not notice a change in another file.
_DENSITY, _SURVIVAL, _RESIDUAL, _LOG_MEAN = range(4)

# Columns of a piece: where it starts, its values there, and the slopes of the two recurrences
# in the log hazard at its first and last end.
_START, _WAIT, _CUMULATIVE, _LIFE, _PASSING = range(5)
_EXPOSURE_FIRST, _EXPOSURE_LAST, _LIFE_FIRST, _LIFE_LAST = range(5, 9)

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@_compiled
def _exprel(x: float, exp_x: float) -> tuple[float, float]:
    """(eˣ − 1) / x, and the slope of its logarithm."""
    if abs(x) < 0.02:
        rest = 1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x / 5040)))
        return 1 + x * (0.5 + x * rest), 0.5 + x * (1 / 12 - x * x * (1 / 720 - x * x / 30240))
    return (exp_x - 1) / x, exp_x / (exp_x - 1) - 1 / x


@_compiled
def _exposure(
    span: float, wait: float, growth: float, log_growth: float
) -> tuple[float, float, float]:
    """The cumulative hazard while 1/hazard grows from `wait` by a factor, and its two slopes."""
    average, tilt = _exprel(log_growth, growth)
    exposure = span / (wait * average)
    return exposure, exposure * (1 - tilt), exposure * tilt


@_compiled
def _life_left(
    span: float, wait: float, growth: float, log_growth: float, beyond: float
) -> tuple[float, float, float, float]:
    """Mean residual life `span` before a knot at which it is `beyond`.

    Also its slopes in the first and the last log hazard, and in `beyond`.
    """
    if span == np.inf:
        return wait, -wait, 0.0, 0.0
    exposure, first, last = _exposure(span, wait, growth, log_growth)
    average, tilt = _exprel(log_growth, growth)
    passing = math.exp(-exposure)
    alive, alive_tilt = _exprel(log_growth - exposure, growth * passing)
    within, later = span * alive / average, passing * beyond
    by_first = within * (alive_tilt * (1 - first) - tilt) - later * first
    by_last = within * (tilt - alive_tilt * (1 + last)) - later * last
    return within + later, by_first, by_last, passing


@_compiled
def piecewise_terms(
    knots: np.ndarray, log_hazard: np.ndarray, term: np.ndarray, log_time: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each term and its slope in log time, then what `piecewise_gradient` needs of the work.

    Piece j ends at knot j. The first and the last have a constant hazard.
    """
    count = len(knots)
    if len(log_hazard) != count or not count:
        raise ValueError("A flexible lifetime needs one log hazard for each knot.")
    pieces, log_growth = np.zeros((count + 2, 9)), np.zeros(count + 1)
    for j in range(count + 2):
        pieces[j, _START] = 0.0 if j == 0 else knots[j - 1] if j <= count else np.inf
        pieces[j, _WAIT] = math.exp(-log_hazard[min(max(j - 1, 0), count - 1)])
    for j in range(count, -1, -1):
        span, wait = pieces[j + 1, _START] - pieces[j, _START], pieces[j, _WAIT]
        log_growth[j] = log_hazard[j - 1] - log_hazard[j] if 0 < j < count else 0.0
        growth = pieces[j + 1, _WAIT] / wait
        life = _life_left(span, wait, growth, log_growth[j], pieces[j + 1, _LIFE])
        pieces[j, _LIFE], pieces[j, _LIFE_FIRST], pieces[j, _LIFE_LAST], pieces[j, _PASSING] = life
        exposure = _exposure(span, wait, growth, log_growth[j])
        pieces[j + 1, _CUMULATIVE], pieces[j, _EXPOSURE_FIRST], pieces[j, _EXPOSURE_LAST] = exposure
    for j in range(count):
        pieces[j + 1, _CUMULATIVE] += pieces[j, _CUMULATIVE]

    mean, size = pieces[0, _LIFE], len(log_time)
    # A row's piece, and its slopes in that piece's two log hazards, in the next life, and in μ.
    value, slope, rows = np.zeros(size), np.zeros(size), np.zeros((size, 5))
    for i in range(size):
        time = math.exp(log_time[i])
        if term[i] == _LOG_MEAN:
            value[i], rows[i, 4] = math.log(mean), 1 / mean
            continue
        if time == np.inf:
            value[i] = -np.inf
            continue
        j, step = 0, count + 1
        while step > 1:
            half = step // 2
            j, step = j + half * (time >= pieces[j + half, _START]), step - half
        start, end, wait = pieces[j, _START], pieces[j + 1, _START], pieces[j, _WAIT]
        rise = (pieces[j + 1, _WAIT] - wait) / (end - start)
        own = wait + rise * (time - start)
        log_own_growth = math.log(own / wait)
        exposure, by_first, by_own = _exposure(time - start, wait, own / wait, log_own_growth)
        value[i], slope[i] = -pieces[j, _CUMULATIVE] - exposure, -time / own
        by_first, by_own, by_last = -by_first, -by_own, 0.0
        if term[i] == _DENSITY:
            value[i] += log_hazard[max(j - 1, 0)] - log_own_growth + log_time[i]
            slope[i] += 1 - time * rise / own
            by_own += 1
        elif term[i] == _RESIDUAL:
            growth, log_rest = pieces[j + 1, _WAIT] / own, log_growth[j] - log_own_growth
            left, first, last, passing = _life_left(
                end - time, own, growth, log_rest, pieces[j + 1, _LIFE]
            )
            value[i] += math.log(left / mean)
            if j == 0 and value[i] > -0.1:  # keeps 1 − R accurate at tiny times
                value[i] = math.log1p(math.expm1(-exposure) * wait / mean)
            slope[i], by_own, by_last = -time / left, by_own + first / left, last / left
            rows[i, 3], rows[i, 4] = passing / left, -1 / mean
        nearness = (1 - (time - start) / (end - start)) * wait / own
        rows[i, 0] = j
        rows[i, 1], rows[i, 2] = by_first + by_own * nearness, by_last + by_own * (1 - nearness)
    return value, slope, rows, pieces


@_compiled
def piecewise_gradient(weight: np.ndarray, rows: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """The gradient in log hazard of the terms' weighted sum: the two recurrences in reverse."""
    count = len(pieces) - 2
    by_end, by_cumulative, by_life = np.zeros(count + 2), np.zeros(count + 2), np.zeros(count + 2)
    for i in range(len(weight)):
        j = int(rows[i, 0])
        by_cumulative[j] -= weight[i]
        by_end[j] += weight[i] * rows[i, 1]
        by_end[j + 1] += weight[i] * rows[i, 2]
        by_life[j + 1] += weight[i] * rows[i, 3]
        by_life[0] += weight[i] * rows[i, 4]
    for j in range(count + 1):
        by_end[j] += by_life[j] * pieces[j, _LIFE_FIRST]
        by_end[j + 1] += by_life[j] * pieces[j, _LIFE_LAST]
        by_life[j + 1] += by_life[j] * pieces[j, _PASSING]
    for j in range(count - 1, -1, -1):
        by_end[j] += by_cumulative[j + 1] * pieces[j, _EXPOSURE_FIRST]
        by_end[j + 1] += by_cumulative[j + 1] * pieces[j, _EXPOSURE_LAST]
        by_cumulative[j] += by_cumulative[j + 1]
    by_end[1] += by_end[0]
    by_end[count] += by_end[count + 1]
    return by_end[1:-1].copy()


@_compiled
def piecewise_batch(
    knots: np.ndarray, log_hazard: np.ndarray, term: np.ndarray, log_time: np.ndarray
) -> np.ndarray:
    """The terms alone, for one distribution a row."""
    values = np.empty(log_time.shape)
    for i in range(len(values)):
        row = piecewise_terms(knots[i], log_hazard[i], term[i], log_time[i])[0]
        for j in range(len(row)):
            values[i, j] = row[j]
    return values
