"""Weighted Kaplan–Meier and Nelson–Aalen estimates."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bayesresid.nonparametric.rows import Floats, censored_rows, freeze_arrays, tail_sums

type Side = Literal["left", "right"]


@dataclass(frozen=True, eq=False)
class ProductLimit:
    """The weights at risk, failing and censored at each distinct time, and the curves they give.

    Each curve is right-continuous, and `side="left"` gives its limit from the left. Past the
    last time it keeps its last value.
    """

    times: Floats
    at_risk: Floats
    events: Floats
    censored: Floats

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def survival(self, times: ArrayLike, side: Side = "right") -> Floats:
        """Kaplan–Meier: S(t) = Π (1 − events / at risk), over the times up to t."""
        return self._step(1.0, np.cumprod(1 - self.events / self.at_risk), times, side)

    def cumulative_hazard(self, times: ArrayLike, side: Side = "right") -> Floats:
        """Nelson–Aalen: A(t) = Σ events / at risk, over the times up to t."""
        return self._step(0.0, np.cumsum(self.events / self.at_risk), times, side)

    def censoring_survival(self, times: ArrayLike, side: Side = "right") -> Floats:
        """G(t) = P(C > t), where an event precedes a censoring at the same time.

        So S(t) G(t) is the share of the weight beyond t, and the inverse-probability weight of
        an event at t is 1 / G(t−).
        """
        beyond = np.append(self.at_risk[1:], 0.0)
        exposed = beyond + self.censored
        kept = np.divide(beyond, exposed, out=np.ones_like(beyond), where=exposed > 0)
        return self._step(1.0, np.cumprod(kept), times, side)

    def at_risk_at(self, times: ArrayLike) -> Floats:
        """Y(t), the weight of the rows whose time is t or later."""
        return self._step(self.at_risk[0], np.append(self.at_risk[1:], 0.0), times, "left")

    def _step(self, start: float, values: Floats, times: ArrayLike, side: Side) -> Floats:
        passed = np.searchsorted(self.times, np.asarray(times, dtype=float), side)
        return np.concatenate(([start], values))[passed]


def product_limit(
    time: ArrayLike, event: ArrayLike, weight: ArrayLike | None = None
) -> ProductLimit:
    """Tabulate right-censored rows, in O(n log n). Rows of zero weight are left out.

    >>> table = product_limit([1, 2, 3, 4], [1, 0, 1, 1])
    >>> table.survival([0.5, 1, 3]).tolist()
    [1.0, 0.75, 0.375]
    """
    time, event, weight = censored_rows(time, event, weight)
    kept = weight > 0
    times, index = np.unique(time[kept], return_inverse=True)
    events = np.bincount(index, (weight * event)[kept]).astype(float, copy=False)
    censored = np.bincount(index, (weight * ~event)[kept]).astype(float, copy=False)
    return ProductLimit(times, tail_sums(events + censored), events, censored)
