"""Quantiles of a whole batch of distributions at once, from their tail probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np

_MAX_STEPS = 200
_TOLERANCE = 1e-11
_TABLE = 30_000


def invert_tail(log_tail: Callable[[Any], Any], probability: Any, log_guess: Any) -> np.ndarray:
    """The time t at which `log_tail(log t)` = log(1 − probability), elementwise.

    Secant steps on log(−log tail) against log t, which is a straight line for a Weibull and
    nearly one for most else; a step that leaves the bracket becomes a bisection.
    """
    probability = np.asarray(probability, dtype=float)
    inside = (probability > 0) & (probability < 1)
    target = np.log(-np.log1p(-np.where(inside, probability, 0.5)))

    def excess(log_time: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(-log_tail(log_time), 0)) - target

    with np.errstate(all="ignore"):
        miss = excess(np.asarray(log_guess, dtype=float))
        point = np.broadcast_to(log_guess, miss.shape)
        low, high = np.full(miss.shape, -np.inf), np.full(miss.shape, np.inf)
        slope, reach, last_step = np.ones(miss.shape), 2.0, np.full(miss.shape, np.inf)
        for count in range(_MAX_STEPS):
            low, high = np.where(miss < 0, point, low), np.where(miss < 0, high, point)
            settled = (np.abs(miss) < _TOLERANCE) | (high - low < _TOLERANCE) | (low > 700)
            if np.all(settled | np.isnan(miss)):
                break
            proposal = point - np.clip(miss / slope, -reach, reach)
            crawling = (count > 8) & (np.abs(proposal - point) > last_step / 2)
            usable = (proposal > low) & (proposal < high) & ~crawling
            fallback = np.where(
                np.isfinite(high - low), (low + high) / 2, point - np.sign(miss) * reach
            )
            proposal = np.where(settled, point, np.where(usable, proposal, fallback))
            new_miss = excess(proposal)
            slope, last_step = (new_miss - miss) / (proposal - point), np.abs(proposal - point)
            point, miss, reach = proposal, new_miss, min(2 * reach, 64.0)
        time = np.where(np.isnan(miss), np.nan, np.where(low > 700, np.inf, np.exp(point)))
    edge = np.select([probability == 0, probability == 1], [0.0, np.inf], np.nan)
    return np.where(inside, time, edge)


def invert_tail_by_table(
    log_tail: Callable[[Any], Any], probability: Any, log_guess: Any
) -> np.ndarray:
    """`invert_tail` for one distribution, quicker for very many probabilities and less exact.

    Lines on the same scales join a table of exact points, close enough for random draws.
    """
    if np.size(probability) < 3 * _TABLE:
        return invert_tail(log_tail, probability, log_guess)
    # The quantiles that frame the table crowd its points wherever the distribution is dense.
    frame = np.linspace(0, 1, 101).clip(1e-12, 1 - 1e-12)
    log_frame = np.log(invert_tail(log_tail, frame, log_guess).clip(1e-300, 1e300))
    log_times = np.interp(np.linspace(0, 100, _TABLE), np.arange(101), log_frame)
    with np.errstate(divide="ignore"):
        table = np.log(np.maximum(-log_tail(log_times), 1e-300))
        wanted = np.log(-np.log1p(-probability))
    return np.exp(np.interp(wanted, table, log_times))
