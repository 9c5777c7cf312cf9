"""From times as they were recorded to the intervals that the likelihood reads."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesresid.cohort.columns import Flags, Floats, Origin, counted, listing, numbers
from bayesresid.errors import DataError
from bayesresid.validation import positive

# How far below a recorded time its unit begins, as a share of the unit.
_SHIFT = {"down": 0.0, "nearest": 0.5, "up": 1.0}
# 0.3 / 0.1 is not 3 in floating point, so a time this close to a unit's edge is on it.
_SLACK = 1e-9


@dataclass
class Spans:
    """Each row's interval while it is being worked out. Every step changes it in place."""

    time: Floats
    event: Flags
    lower: Floats
    upper: Floats
    truncation: Floats
    kept: Flags
    origin: Origin
    resolution: Floats | None = None
    shift: float = 0.0
    notes: list[str] = field(default_factory=list)

    @classmethod
    def recorded(cls, time: Floats, event: Flags, upper: Floats | None, origin: Origin) -> "Spans":
        """Exact events and censored rows, and the intervals that `upper` states."""
        end = np.where(event, time, np.inf)
        if upper is not None:
            mend = "The time is an interval's start and upper its end."
            origin.refuse(upper < time, "upper", "is below the time", mend, upper)
            mend = "Leave upper blank where the event was not seen, and only there."
            clash = np.where(event, np.isinf(upper), np.isfinite(upper) & (upper > time))
            origin.refuse(clash, "upper", "contradicts the event flag", mend, upper)
            end = np.where(event & np.isfinite(upper), upper, end)
        length = len(time)
        return cls(
            time, event, time.copy(), end, np.full(length, np.inf), np.ones(length, bool), origin
        )

    def round(self, rounding: str | None, resolution: Any) -> None:
        """Widen each event to the unit that it was reported in."""
        if rounding not in list(_SHIFT):
            raise DataError(
                f"rounding must be one of {listing(_SHIFT)}, not {rounding!r}. "
                'Completed units, as in an age, are rounded "down".'
            )
        time, event = self.time, self.event
        if resolution is None:
            mend = "Give the unit that times were rounded to with resolution=."
            self.origin.refuse(time % 1 != 0, "time", "is not a whole number", mend, time)
            resolution = 1.0
        unit = numbers(resolution, "resolution", self.origin, len(time))
        self.origin.refuse(unit == 0, "resolution", "is zero", "Give a positive unit.")
        self.resolution, self.shift = unit, _SHIFT[str(rounding)]

        start = time - self.shift * unit
        end = np.where(start + unit > 0, start + unit, unit)
        start = np.maximum(start, 0)
        # Censoring falls anywhere in its unit, so it counts at the middle, as in a life table.
        middle = np.where(time > 0, (start + end) / 2, (1 - self.shift) * unit / 2)
        last = time == time.max()
        if (last & ~event).any():
            # But at the last time it is the close of the study, which no event can follow.
            if not (self.shift == 0 and (last & event).any()):
                middle = np.where(last, time, middle)
            end = np.where(last & (start < time), time, end)
        stated = event & (self.upper > self.lower)
        self.lower = np.where(stated, self.lower, np.where(event, start, middle))
        self.upper = np.where(event & ~stated, end, self.upper)
        how = "to the nearest" if rounding == "nearest" else f"{rounding} to a"
        units = listing(np.unique(unit), 4)
        self.notes.append(
            f"Times were rounded {how} multiple of {' or '.join(units.rsplit(', ', 1))}."
        )

    def truncate(self, cutoff: Any) -> None:
        """Drop the rows recorded at or beyond the cut-off, and condition the rest on that."""
        cutoff = positive("truncate_at", cutoff)
        self.kept = self.time < cutoff
        if self.resolution is None:
            self.truncation[:] = cutoff
        else:
            # A row is dropped by its rounded time, so the true limit is where that unit begins.
            first_dropped = np.ceil(cutoff / self.resolution - _SLACK)
            self.truncation = (first_dropped - self.shift) * self.resolution
            self.kept &= self.truncation > 0
            self.lower = np.minimum(self.lower, self.truncation - self.resolution / 2).clip(0)
        if not self.kept.any():
            raise DataError(f"No time is below truncate_at={cutoff:g}. Choose a later cut-off.")
        dropped = counted(np.count_nonzero(~self.kept), "row")
        self.notes.append(f"Truncated at {cutoff:g}, which dropped {dropped} at or beyond it.")

    def censor(self, cutoff: Any) -> None:
        """Of the rows that outlast the cut-off, keep only that they did."""
        cutoff = positive("censor_at", cutoff)
        edge = np.full(len(self.time), cutoff)
        if self.resolution is None:
            across = self.kept & self.event & (self.lower < cutoff) & (self.upper > cutoff)
            fault = f"starts an interval that holds censor_at={cutoff:g}"
            mend = "Choose a cut-off at which the intervals end."
            self.origin.refuse(across, "time", fault, mend, self.time)
        else:
            # Nobody can be placed on one side of a cut-off inside a unit: use the unit's start.
            units = np.floor(cutoff / self.resolution + self.shift + _SLACK)
            edge = ((units - self.shift) * self.resolution).clip(0)
        beyond = np.where(self.event, self.upper, self.lower) > edge * (1 + _SLACK)
        changed = counted(np.count_nonzero(beyond & self.event & self.kept), "event")
        self.time = np.where(beyond, np.minimum(self.time, cutoff), self.time)
        self.event = self.event & ~beyond
        self.lower = np.where(beyond, np.minimum(self.lower, edge), self.lower)
        self.upper = np.where(beyond, np.inf, self.upper)
        self.notes.append(f"Censored at {cutoff:g}, which hid {changed}.")

    def close(self) -> None:
        """Give events at zero a width, and end every interval at its truncation."""
        zeros = (self.upper == 0) & self.kept
        if zeros.any():
            # An exact zero would make the likelihood unbounded as the mean shrinks.
            width = _resolution_of(self.time)
            self.upper = np.where(zeros, width, self.upper)
            events = counted(np.count_nonzero(zeros), "event")
            self.notes.append(f"{events} at time 0: read as lying between 0 and {width:.4g}.")
        self.upper = np.minimum(self.upper, self.truncation)


def _resolution_of(time: Floats) -> float:
    """The step of the grid that the times lie on, or else the smallest positive time."""
    first = float(time.min(where=time > 0, initial=np.inf))
    if first == np.inf:
        raise DataError("Every time is 0. Check the time column, or record it in a finer unit.")
    early = np.unique(time[time < 100 * first])
    step = float(np.diff(early).min())
    # A grid far finer than the first time is the file's precision, not the measurement's.
    on_grid = first < 20.5 * step and np.allclose(early / step, np.round(early / step), 0, 1e-3)
    return step if on_grid else first
