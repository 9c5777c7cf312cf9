"""A normal approximation to a regression's posterior, whose prior has unknown scales.

The likelihood is replaced by a quadratic whose slope and curvature are averaged over the
approximation itself (Opper and Archambeau, 2009). Unlike the curvature at the mode, that average
sees the one-sided likelihood of an outcome that never occurs in part of the range.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax

#: A function that gives this many draws of the coefficients, in opposite pairs.
type Draws = Callable[[int], np.ndarray]
#: The log-likelihood's gradient and its Fisher information, each averaged over some draws.
type Slopes = Callable[[Draws], tuple[np.ndarray, np.ndarray]]

_STOCK, _LONGEST_MOVE, _MOST_PASSES = 64, 4.0, 20
#: Steps, and the share of the approximation's spread that is averaged over. Newton's method comes
#: first, and shrinking steps at the end average out the noise of the draws.
_SCHEDULE: Sequence[tuple[float, float]] = (
    *[(1.0, 0.0)] * 5,
    *[(0.5, 0.5)] * 2,
    *[(0.4, 1.0)] * 8,
    *[(1 / k, 1.0) for k in range(3, 13)],
)


@dataclass(frozen=True)
class Quadratic:
    """The log-likelihood `linear · x − x · information · x / 2`, under several normal priors."""

    linear: np.ndarray
    information: np.ndarray
    #: The priors' standard deviations, with the axes (prior, coefficient), and their log weights.
    sds: np.ndarray
    log_weights: np.ndarray

    @cached_property
    def _parts(self) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """Each prior's posterior weight, mean, and Cholesky factor of the precision."""
        evidence, means, factors = [], [], []
        for sd in self.sds:
            factor = np.linalg.cholesky(self.information + np.diag(sd**-2.0))
            half = solve_triangular(factor, self.linear, lower=True)
            evidence.append(half @ half / 2 - np.log(np.diag(factor) * sd).sum())
            means.append(solve_triangular(factor.T, half))
            factors.append(factor)
        return softmax(self.log_weights + evidence), np.array(means), factors

    @property
    def mean(self) -> np.ndarray:
        return self._parts[0] @ self._parts[1]

    @property
    def prior_precision(self) -> np.ndarray:
        return np.diag(1 / (self._parts[0] @ self.sds**2))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        weights, means, factors = self._parts
        picked = rng.choice(len(weights), count, p=weights)
        draws = rng.standard_normal((count, len(self.linear)))
        for k in np.unique(picked):
            own = picked == k
            draws[own] = means[k] + solve_triangular(factors[k].T, draws[own].T).T
        return draws

    def towards(self, linear: np.ndarray, information: np.ndarray, step: float) -> Quadratic:
        return Quadratic(
            self.linear + step * (linear - self.linear),
            self.information + step * (information - self.information),
            self.sds,
            self.log_weights,
        )


def approximate(
    sds: np.ndarray,
    log_weights: np.ndarray,
    pilot: Slopes,
    whole: Slopes | None,
    longest: Callable[[np.ndarray], float],
    rng: np.random.Generator,
) -> Quadratic:
    """Fit the `pilot` rows, and go on to the `whole` if they were only a sample.

    `longest` is the largest change that some coefficients make to any linear predictor.
    """
    size = sds.shape[1]
    found, centre = (
        Quadratic(np.zeros(size), np.zeros((size, size)), sds, log_weights),
        np.zeros(size),
    )

    def advance(slopes: Slopes, step: float, spread: float) -> float:
        nonlocal found, centre
        stock = spread * (found.draw(_STOCK, rng) - found.mean)

        def draws(count: int) -> np.ndarray:
            half = stock[rng.choice(_STOCK, count // 2, replace=False)]
            return centre + np.r_[half, -half]

        gradient, information = slopes(draws)
        found = found.towards(gradient + information @ centre, information, step)
        move = found.mean - centre
        centre = centre + move * _LONGEST_MOVE / max(longest(move), _LONGEST_MOVE)
        return float(move @ information @ move)

    for step, spread in _SCHEDULE:
        advance(pilot, step, spread)
    for _ in range(_MOST_PASSES):
        if whole is None or advance(whole, 1.0, 1.0) < size:
            break
    return found
