"""The rate of onsets before entry, where it was not steady."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from bayesresid.cohort.columns import Floats, Origin, find_column, numbers
from bayesresid.cohort.frames import as_frame
from bayesresid.cohort.labels import several
from bayesresid.errors import DataError, error_prefix

#: Going back in time, a declining rate is held level once it is this many times that at entry.
#: Otherwise a long tail would make infinitely many prevalent cases.
LARGEST_DECLINE = 1000.0
MAX_PERIODS = 2000
#: Going back in time, a growing rate is negligible from this share of that at entry.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class OnsetRate:
    """g(a), the rate of onsets a time a before entry, up to a constant.

    Either g(a) = exp(−growth · a), or g is `rates[j]` up to `ends[j]`, and level before the last.
    """

    growth: float = 0.0
    #: The standard deviation of the growth, where it was given as an interval.
    growth_sd: float = 0.0
    ends: tuple[float, ...] = ()
    rates: tuple[float, ...] = ()

    @classmethod
    def of(cls, growth: Any = None, onset_counts: Any = None) -> Self | None:
        """The rate that a user describes; None if it is steady."""
        if growth is not None and onset_counts is not None:
            raise DataError("Give the rate of onsets as growth= or as onset_counts=, not both.")
        if onset_counts is not None:
            return cls._counted(onset_counts)
        if growth is None:
            return None
        given = several(growth)
        real = all(isinstance(x, Real) and not isinstance(x, bool) for x in given)
        if not (real and len(given) in (1, 2) and -math.inf < given[0] <= given[-1] < math.inf):
            raise DataError(
                "growth is the rate at which onsets grew per unit of time, such as 0.03 or -0.05, "
                f"or a 95% interval (low, high) for it, not {growth!r}."
            )
        low, high = given[0], given[-1]
        sd = (high - low) / (2 * NormalDist().inv_cdf(0.975))
        return cls(float(low + high) / 2, float(sd)) if low or high else None

    @classmethod
    def _counted(cls, table: Any) -> Self:
        frame = as_frame(table, "onset_counts")
        with error_prefix("In onset_counts"):
            before, count = (
                numbers(frame[find_column(name, frame)].to_numpy(), name, Origin())
                for name in ("before", "count")
            )
        order = np.argsort(before)
        widths = np.diff(before[order], prepend=0.0)
        if not (widths > 0).all() or not count.any() or len(before) > MAX_PERIODS:
            raise DataError(
                f"onset_counts needs from 1 to {MAX_PERIODS:,} periods, with some onsets. `before` "
                "is the time from the start of each period to entry: above 0, and different in "
                "each row. For yearly counts it is 1, 2, 3, ... back from entry."
            )
        rates = count[order] / widths
        return cls(ends=tuple(before[order].tolist()), rates=tuple((rates / rates.mean()).tolist()))

    def moved(self, deviate: float) -> Self:
        """The rate whose growth lies this many standard deviations away."""
        return replace(self, growth=self.growth + deviate * self.growth_sd)

    @property
    def horizon(self) -> float:
        """The time before entry beyond which the rate is level."""
        if self.ends or not self.growth:
            return self.ends[-1] if self.ends else 0.0
        return -math.log(LARGEST_DECLINE if self.growth < 0 else _NEGLIGIBLE) / self.growth

    def rate(self, before: Floats) -> Floats:
        if self.ends:
            return np.array(self.rates)[np.searchsorted(self.ends[:-1], before, "right")]
        return np.exp(-self.growth * np.minimum(before, self.horizon))

    def cumulative(self, before: Floats) -> Floats:
        """The onsets from this long before entry up to entry."""
        within = np.minimum(before, self.horizon)
        if self.ends:
            edges = np.r_[0, self.ends]
            early = np.interp(within, edges, np.r_[0, np.cumsum(np.diff(edges) * self.rates)])
        else:
            early = -np.expm1(-self.growth * within) / self.growth if self.growth else within
        return early + (before - within) * self.rate(within)

    def over_units(self, middle: Floats, width: Floats) -> tuple[Floats, np.ndarray]:
        """The mean rate over each unit of time, and whether the counts change within it."""
        if not self.ends:
            half = self.growth * width / 2
            gain = np.divide(np.sinh(half), half, np.ones(len(half)), where=half != 0)
            return self.rate(middle) * gain, np.zeros(len(middle), bool)
        start, stop = middle - width / 2, middle + width / 2
        onsets, changes = self.cumulative(stop) - self.cumulative(start), self.ends[:-1]
        uneven = np.searchsorted(changes, start, "right") < np.searchsorted(changes, stop)
        return np.divide(onsets, width, self.rate(middle), where=uneven), uneven & (onsets > 0)

    def describe(self, unit: str | None) -> str:
        if self.ends:
            return f"Onsets followed the counts given for {len(self.ends):,} periods before entry."
        half = NormalDist().inv_cdf(0.975) * self.growth_sd
        span = f" (95% interval {self.growth - half:.3g} to {self.growth + half:.3g})" * (half > 0)
        per = unit.removesuffix("s") if unit else "unit of time"
        return f"Onsets grew at the rate {self.growth:.3g} per {per}{span}."
