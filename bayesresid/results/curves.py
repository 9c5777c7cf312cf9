"""Quantities of one lifetime curve, with their intervals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families.lifetime import Lifetime
from bayesresid.numerics.blocks import blocks_of
from bayesresid.results.blend import Blend, susceptible
from bayesresid.results.ensemble import Ensemble

type Quantity = Callable[[Lifetime, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Values:
    """Some numbers: their point estimate if the method has one, and their draws if it has any."""

    point: np.ndarray | None
    draws: np.ndarray | None
    #: The factor by which a survey's resamples fall short of Student's interval.
    widening: Any = 1.0
    ceiling: float = np.inf

    def combine(self, other: Values, how: Callable[[Any, Any], Any]) -> Values:
        point = None if self.point is None else how(self.point, other.point)
        if self.draws is None or other.draws is None:
            return Values(point, None)
        # Groups can lose different numbers of resamples.
        widening = max(self.widening, other.widening)
        shared = min(len(self.draws), len(other.draws))
        return Values(point, how(self.draws[:shared], other.draws[:shared]), widening)

    def interval(self, ci_prob: float, *, mean: bool) -> dict[str, np.ndarray]:
        """The equal-tailed interval. Without a point, the estimate is the draws' mean or median."""
        if not (isinstance(ci_prob, float) and 0 < ci_prob < 1):
            raise DataError(f"ci_prob must lie between 0 and 1, such as 0.95, not {ci_prob!r}.")
        if self.draws is None:
            unknown = np.full_like(self.point, np.nan)
            return {"estimate": np.asarray(self.point), "lower": unknown, "upper": unknown}
        # No interpolation, which would turn an infinite time into NaN.
        shares = [(1 - ci_prob) / 2, 0.5, (1 + ci_prob) / 2]
        lower, median, upper = np.quantile(self.draws, shares, axis=0, method="inverted_cdf")
        centre = self.draws.mean(0) if mean else median
        if np.any(self.widening != 1):
            lower, upper = (self._widened(each, median) for each in (lower, upper))
        return {
            "estimate": centre if self.point is None else self.point,
            "lower": lower,
            "upper": upper,
        }

    def _widened(self, limit: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """On the log scale, where the quantity is positive."""
        positive = (np.asarray(self.draws) >= 0).all(0)
        with np.errstate(all="ignore"):
            scaled = centre * (limit / centre) ** self.widening
            widened = np.where(positive, scaled, centre + self.widening * (limit - centre))
        return np.where(np.isnan(widened), limit, np.minimum(widened, self.ceiling))


@dataclass(frozen=True)
class Curve:
    """One curve: its point estimate as a batch of one, its draws, or both."""

    point: Lifetime | None
    draws: Ensemble[Lifetime] | None
    widening: float = 1.0
    #: Nobody was at risk before this time, so nothing is known of the curve there.
    start: float = 0.0

    def thinned(self, most: int) -> Curve:
        return self if self.draws is None else replace(self, draws=self.draws.thinned(most))

    def values(self, quantity: Quantity, at: Any = (np.inf,)) -> Values:
        """The quantity `at` some times or probabilities, if it takes any."""

        def evaluate(lifetime: Lifetime) -> np.ndarray:
            at_all = np.asarray(at, dtype=float)
            width = np.size(
                lifetime.log_stretch if isinstance(lifetime, Blend) else lifetime.log_mean
            )
            with np.errstate(invalid="ignore", over="ignore"):
                found = [quantity(lifetime, at_all[b]) for b in blocks_of(len(at_all), width // 8)]
            unseen = (at_all < self.start) & (quantity is not quantile)
            return np.where(unseen, np.nan, np.hstack(found))

        return Values(
            None if self.point is None else evaluate(self.point)[0],
            None if self.draws is None else self.draws.gather(evaluate),
            self.widening,
            1.0 if getattr(quantity, "is_share", False) else np.inf,
        )


def share(quantity: Quantity) -> Quantity:
    """Mark a quantity as never above 1."""
    quantity.is_share = True  # type: ignore[attr-defined]
    return quantity


@share
def survival(lifetime: Lifetime, times: np.ndarray) -> np.ndarray:
    return lifetime.survival(times)


def survival_given(reached: float) -> Quantity:
    """S(t) / S(reached)."""

    @share
    def quantity(lifetime: Lifetime, times: np.ndarray) -> np.ndarray:
        log_survival = lifetime.log_survival(np.r_[reached, np.maximum(times, reached)])
        return np.exp(log_survival[:, 1:] - log_survival[:, :1])

    return quantity


def hazard(lifetime: Lifetime, times: np.ndarray) -> np.ndarray:
    times = np.maximum(times, np.finfo(float).tiny)
    return np.exp(lifetime.log_density(times) - lifetime.log_survival(times))


def rmst(lifetime: Lifetime, times: np.ndarray) -> np.ndarray:
    return lifetime.restricted_mean(times)


def quantile(lifetime: Lifetime, probabilities: np.ndarray) -> np.ndarray:
    return lifetime.quantile(probabilities)


def median(lifetime: Lifetime, _: np.ndarray) -> np.ndarray:
    return lifetime.quantile(0.5)


def mean(lifetime: Lifetime, _: np.ndarray) -> np.ndarray:
    """The mean lifetime of those who will have the event."""
    return lifetime.mean


def median_susceptible(lifetime: Lifetime, _: np.ndarray) -> np.ndarray:
    return susceptible(lifetime).quantile(0.5)


@share
def cured(lifetime: Lifetime, _: np.ndarray) -> np.ndarray:
    return lifetime.background if isinstance(lifetime, Blend) else np.zeros_like(lifetime.log_mean)


@share
def prevalent_share(lifetime: Lifetime, at: np.ndarray) -> np.ndarray:
    return 1 - cured(lifetime, at)


#: What can be asked for by name, at times or probabilities.
QUANTITIES: dict[str, Quantity] = {
    "survival": survival,
    "hazard": hazard,
    "rmst": rmst,
    "quantile": quantile,
}
