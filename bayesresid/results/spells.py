"""A cohort's rows as spells at risk, for the methods that compare people in a risk set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.nonparametric.product_limit import ProductLimit, product_limit
from bayesresid.nonparametric.rows import Flags, Floats, Indices

#: A time from onset is a sum of two, so times that agree to this share are one and the same.
_TIED = 1e-11
#: A period with nobody at risk matters if it is longer than this share of the cohort's scale.
_NOTABLE_GAP = 0.02


@dataclass(frozen=True)
class Spells:
    """Each is at risk on (`entry`, `time`], and holds a `share` of the weight of its `row`."""

    row: Indices
    share: Floats
    entry: Floats
    time: Floats
    event: Flags

    @classmethod
    def of(cls, cohort: Cohort, start: float = 0.0) -> Self:
        """The time at risk from `start` on. An event within an interval is at its midpoint.

        Where all events are in intervals, a censoring that ties with some counts half before them
        and half after, as in a life table.
        """
        onset, n = cohort.entry_time, len(cohort)
        entry = np.maximum(onset + cohort.start, start)
        ends = np.where(cohort.event, cohort.upper, cohort.lower)
        entry, time, end = np.split(_tied(np.r_[entry, onset + cohort.midpoints, onset + ends]), 3)
        if coarse := (cohort.lower < cohort.upper).all():
            # Whoever enters in the middle of a unit of age is at risk from the next unit on, so
            # an event in what is left of the first is not counted either.
            units = (time + 1j * end)[cohort.event]
            time = np.where(np.isin(entry + 1j * end, units), entry, time)
        halved = np.flatnonzero(~cohort.event & coarse)
        row, share = np.r_[np.arange(n), halved], np.ones(n + len(halved))
        share[halved] = share[n:] = 0.5
        time = np.r_[time, time[halved] * (1 - _TIED)]
        return cls(row, share, entry[row], time, cohort.event[row])

    def table(self, weight: Floats) -> ProductLimit:
        """Under these weights of the cohort's rows."""
        return product_limit(self.time, self.event, weight[self.row] * self.share, entry=self.entry)


def breaks(table: ProductLimit, scale: float) -> Floats:
    """The periods (from, to) across which Kaplan–Meier's curve cannot be carried.

    In each, nobody was at risk, or all who were had the event, and yet others entered later.
    """
    before = np.r_[0.0, table.times[:-1]]
    empty = (table.at_risk == 0) & (table.times - before > _NOTABLE_GAP * scale)
    emptied = np.r_[False, ((table.events == table.at_risk) & (table.events > 0))[:-1]]
    broken = (empty & (table.at_risk.cumsum() > 0)) | emptied
    return np.c_[before, np.where(table.at_risk == 0, table.times, before)][broken]


def _tied(times: Floats) -> Floats:
    distinct, index = np.unique(times, return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > _TIED * distinct
    return distinct[is_new][is_new.cumsum() - 1][index]
