"""Weighted Kaplan–Meier and Nelson–Aalen estimates."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bayesresid.errors import DataError
from bayesresid.nonparametric.rows import Floats, censored_rows, freeze_arrays, tail_sums

type Side = Literal["left", "right"]


@dataclass(frozen=True, eq=False)
class ProductLimit:
    """The weights at risk, failing and censored at each distinct time, and the curves they give.

    Each curve is right-continuous, and `side="left"` gives its limit from the left. Past the
    last time it keeps its last value. The times include those of late entry, and whoever has
    `entered` at a time is at risk only after it.
    """

    times: Floats
    at_risk: Floats
    events: Floats
    censored: Floats
    entered: Floats

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @property
    def hazards(self) -> Floats:
        """Events over those at risk, at each time; 0 where nobody is at risk."""
        return self.events / np.where(self.at_risk > 0, self.at_risk, 1.0)

    def survival(self, times: ArrayLike, side: Side = "right") -> Floats:
        """Kaplan–Meier: S(t) = Π (1 − events / at risk), over the times up to t."""
        return self._step(1.0, np.cumprod(1 - self.hazards), times, side)

    def cumulative_hazard(self, times: ArrayLike, side: Side = "right") -> Floats:
        """Nelson–Aalen: A(t) = Σ events / at risk, over the times up to t."""
        return self._step(0.0, np.cumsum(self.hazards), times, side)

    def censoring_survival(self, times: ArrayLike, side: Side = "right") -> Floats:
        """G(t) = P(C > t), where an event precedes a censoring at the same time.

        So S(t) G(t) is the share of the weight beyond t, and the inverse-probability weight of
        an event at t is 1 / G(t−).
        """
        beyond = np.append(self.at_risk[1:], 0.0) - self.entered
        exposed = beyond + self.censored
        kept = np.divide(beyond, exposed, out=np.ones_like(beyond), where=exposed > 0)
        return self._step(1.0, np.cumprod(kept), times, side)

    def at_risk_at(self, times: ArrayLike) -> Floats:
        """Y(t), the weight of the rows that entered before t, and whose time is t or later."""
        return self._step(self.at_risk[0], np.append(self.at_risk[1:], 0.0), times, "left")

    def _step(self, start: float, values: Floats, times: ArrayLike, side: Side) -> Floats:
        passed = np.searchsorted(self.times, np.asarray(times, dtype=float), side)
        return np.concatenate(([start], values))[passed]


def product_limit(
    time: ArrayLike,
    event: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    entry: ArrayLike | None = None,
) -> ProductLimit:
    """Tabulate right-censored rows, in O(n log n). Rows of zero weight are left out.

    A row with an `entry` above 0 is at risk on (entry, time], and is left out if that is empty.

    >>> table = product_limit([1, 2, 3, 4], [1, 0, 1, 1])
    >>> table.survival([0.5, 1, 3]).tolist()
    [1.0, 0.75, 0.375]
    >>> product_limit([1, 2, 3, 4], [1, 0, 1, 1], entry=[0, 0, 1, 2.5]).at_risk_at([1, 3]).tolist()
    [2.0, 2.0]
    """
    time, event, weight = censored_rows(time, event, weight)
    entry = np.zeros(time.size) if entry is None else np.asarray(entry, dtype=float)
    kept = (weight > 0) & ((time > entry) | (entry == 0))
    if not kept.any():
        raise DataError("Nobody is at risk at any time. Each time must come after its entry.")
    late = kept & (entry > 0)
    times, index = np.unique(np.r_[time[kept], entry[late]], return_inverse=True)
    leaves, enters = np.split(index, [kept.sum()])

    def tally(places: np.ndarray, weights: Floats | None = None) -> Floats:
        return np.bincount(places, weights, times.size).astype(float, copy=False)

    events, censored = (tally(leaves, (weight * each)[kept]) for each in (event, ~event))
    entered = tally(enters, weight[late])
    at_risk = tail_sums(events + censored - entered)
    # Sums of weights leave rounding error, so counts of rows decide when nobody stays at risk.
    staying = tail_sums(tally(leaves) - tally(enters)) - tally(leaves)
    at_risk = np.where(staying > 0, np.maximum(at_risk, events + censored), events + censored)
    return ProductLimit(times, at_risk, events, censored, entered)
