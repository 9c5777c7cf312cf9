"""A list of real lifetimes, taken as the truth."""

from typing import Any

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families.lifetime import RESIDUAL, SURVIVAL, Lifetime
from bayesresid.nonparametric.rows import tail_sums
from bayesresid.numerics.arrays import Array, log


class Resampled(Lifetime):
    """The distribution that gives each of these completed lifetimes the same chance.

    >>> Resampled([1, 2, 3, 10]).quantile([0.25, 0.9]).tolist()
    [1.0, 10.0]
    """

    def __init__(self, lifetimes: Any) -> None:
        try:
            values = np.asarray(lifetimes, dtype=float)
        except TypeError, ValueError:
            values = np.empty(0)
        if values.ndim != 1 or not values.size:
            raise DataError(
                "A lifetime is a distribution, such as Weibull(shape=2, scale=2), or a flat list "
                "of real lifetimes to resample."
            )
        if (wrong := ~(np.isfinite(values) & (values > 0))).any():
            raise DataError(
                f"Lifetimes to resample must be finite and above 0, but number "
                f"{wrong.argmax() + 1} is {values[wrong][0]:g}. Leave such values out."
            )
        self.values, self.parameters = np.sort(values), {}
        self.log_mean = np.log(self.values.mean())

    def log_term(self, term: Array, log_time: Array) -> Array:
        ended = np.searchsorted(np.log(self.values), log_time, side="right")
        alive = len(self.values) - ended
        if term == SURVIVAL:
            return log(alive / len(self.values))
        if term != RESIDUAL:
            raise DataError("Resampled lifetimes have no density.")
        totals = np.r_[tail_sums(self.values), 0.0]
        time = np.minimum(np.exp(log_time), self.values[-1])
        return log(np.maximum(totals[ended] - alive * time, 0) / totals[0])

    def quantile(self, probability: Any) -> np.ndarray:
        return np.quantile(self.values, probability, method="inverted_cdf")

    def residual_quantile(self, probability: Any) -> np.ndarray:
        """Exact, since R is linear between the lifetimes."""
        knots = np.r_[0.0, np.unique(self.values)]
        return np.interp(probability, -np.expm1(self.log_residual_survival(knots)), knots)

    def draw(self, rng: np.random.Generator, size: Any = None) -> np.ndarray:
        return rng.choice(self.values, size)

    def draw_length_biased(self, rng: np.random.Generator, size: Any = None) -> np.ndarray:
        return rng.choice(self.values, size, p=self.values / self.values.sum())

    def __repr__(self) -> str:
        return f"Resampled({len(self.values):,} lifetimes)"
