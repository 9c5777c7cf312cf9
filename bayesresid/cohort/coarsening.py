"""From times as they were recorded to the intervals that the likelihood reads."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesresid.cohort.closing import LifeTable
from bayesresid.cohort.columns import Flags, Floats, Origin, counted, listing, numbers
from bayesresid.errors import DataError
from bayesresid.validation import positive

# How far below a recorded time its unit begins, as a share of the unit.
_SHIFT = {"down": 0.0, "nearest": 0.5, "up": 1.0}
# 0.3 / 0.1 is not 3 in floating point, so a time this close to a unit's edge is on it.
_SLACK = 1e-9
_WITHOUT_ROUNDING = "Give every row as an interval, and leave out rounding=."


@dataclass
class Intervals:
    """Each row's interval while it is being worked out. Every step changes it in place."""

    time: Floats
    event: Flags
    lower: Floats
    upper: Floats
    start: Floats
    truncation: Floats
    #: Rows of which it is known only that their time outlasts a cut-off.
    cut_off: Flags
    #: The time before entry, or the middle of its unit; and the width of that unit.
    before: Floats
    before_width: Floats
    kept: Flags
    #: Events that were given as an interval, which rounding leaves as it is.
    stated: Flags
    origin: Origin
    resolution: Floats | None = None
    shift: Floats | float = 0.0
    table: LifeTable | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def recorded(
        cls, time: Floats, event: Flags, upper: Floats | None, before: Floats, origin: Origin
    ) -> Intervals:
        """Exact events and censored rows, and the intervals that `upper` states."""
        end = np.where(event, time, np.inf)
        if upper is not None:
            fix = "The time is an interval's start and upper its end."
            origin.refuse(upper < time, "upper", "is below the time", fix, upper)
            fix = "Leave upper blank where the event was not seen, and only there."
            clash = np.where(event, np.isinf(upper), np.isfinite(upper) & (upper > time))
            origin.refuse(clash, "upper", "contradicts the event flag", fix, upper)
            end = np.where(event & np.isfinite(upper), upper, end)
        n = len(time)
        return cls(
            time=time,
            event=event,
            lower=time.copy(),
            upper=end,
            start=np.zeros(n),
            truncation=np.full(n, np.inf),
            cut_off=np.zeros(n, bool),
            before=before,
            before_width=np.zeros(n),
            kept=np.ones(n, bool),
            stated=event & (end > time),
            origin=origin,
        )

    def round(self, rounding: str | None, resolution: Any, counts: Floats, latest: float) -> None:
        """Widen each event, and each known onset, to the unit that it was reported in.

        `latest` is a time up to which the user vouches for the follow-up.
        """
        if rounding not in list(_SHIFT):
            raise DataError(
                f"rounding must be one of {listing(_SHIFT)}, not {rounding!r}. "
                'Completed units, as in an age, are rounded "down".'
            )
        time, event = self.time, self.event
        if resolution is None:
            fix = "Give the unit that times were rounded to with resolution=."
            self.origin.refuse(time % 1 != 0, "time", "is not a whole number", fix, time)
            resolution = 1.0
        unit = numbers(resolution, "resolution", self.origin, len(time))
        self.origin.refuse(unit == 0, "resolution", "is zero", "Give a positive unit.")
        self.resolution = unit
        self.shift = shift = _SHIFT[str(rounding)]
        clock = np.round(time + self.before, 9) if self.origin.start_stop else time
        onsets_too = self._round_onsets(unit, counts)

        start, end = self._unit_of(time, unit)
        stated = self.stated
        # Where every event lies between two visits, a censored time is a visit too.
        if (rounded := event & ~stated).any() or not stated.any():
            self.table = table = LifeTable.of(clock, event, counts, unit)
            shares = np.full(len(time), 0.5)
            if not self.origin.start_stop:
                shares = table.shares_at_risk(shift, from_events=not stated.any())[table.place]
                shares[table.heaps[table.place] & (time >= latest)] = shift
            seen = start + shares * ((time + (1 - self.shift) * unit).clip(0) - start)
            self.lower = np.where(stated, self.lower, np.where(event, start, seen))
            self.upper = np.where(rounded, end, self.upper)
        how = "to the nearest" if rounding == "nearest" else f"{rounding} to a"
        units = " or ".join(listing(np.unique(unit), 4).rsplit(", ", 1))
        which = "Times before and after entry" if onsets_too else "Times"
        self.notes.append(f"{which} were rounded {how} multiple of {units}.")

    def censor_before_close(self, latest: float) -> None:
        """Censor at the start of the unit in which the study closed, at a moment that is hidden."""
        if self.table is None or (close := self.table.last_close()) is None or close >= latest:
            return
        assert self.resolution is not None
        past = self.table.times[self.table.place] - close
        if self.origin.start_stop:
            edge = self._unit_of(self.time - past, self.resolution)[0]
        else:
            edge = self._start_of(past == 0)
        fix = f"If everybody was followed to the end of it, say so with censor_at={close:g}."
        if not (self.kept & self.event & (self.lower < edge)).any():
            raise DataError(
                f"Follow-up ends somewhere in the unit recorded as {close:g}, and no event comes "
                f"before that unit. Record the times in a finer one. {fix}"
            )
        fault = f"starts an interval that runs into the unit in which follow-up ends, {close:g}"
        hidden = self._censor_from(edge, fault, _WITHOUT_ROUNDING)
        self.time = np.where(past > 0, (self.time - past).clip(0), self.time)
        if hidden:
            self.notes.append(
                f"Follow-up ends somewhere in the unit recorded as {close:g}, so rows were "
                f"censored at its start, which hid {counted(hidden, 'event')}."
                + f" {fix}"
                * bool(np.all(self.shift == 1))
            )

    def _unit_of(self, time: Floats, unit: Floats) -> tuple[Floats, Floats]:
        start = time - self.shift * unit
        return np.maximum(start, 0), np.where(start + unit > 0, start + unit, unit)

    def _round_onsets(self, unit: Floats, counts: Floats) -> bool:
        """Times before entry that all lie on the grid were rounded like the times after it."""
        known = ~np.isnan(self.before)
        units = (self.before / unit)[known]
        if not (known.any() and np.allclose(units, np.round(units), 0, 1e-6)):
            return False
        start, end = self._unit_of(self.before, unit)
        recorded, self.before = self.before, (start + end) / 2
        if self.origin.start_stop:
            # Both ends were rounded on one clock, so the stop keeps its own unit wherever the
            # start is put. A heap of starts at 0 is the onset itself, and not late entry.
            at_zero, next_unit = (counts[np.isclose(recorded, k * unit)].sum() for k in (0, 1))
            if self.shift == 1 or at_zero > 2 * next_unit:
                self.before = np.where(recorded > 0, self.before, 0.0)
            self.shift = self.shift + (self.before - recorded) / unit
        else:
            self.before_width = np.where(known, end - start, 0.0)
        return True

    def truncate(self, cutoff: Any) -> None:
        """Drop the rows recorded at or beyond the cut-off, and condition the rest on that."""
        cutoff = positive("truncate_at", cutoff)
        self.truncation = self._edge_at(cutoff, "truncate_at")
        self.kept = self._is_below(cutoff) & (self.truncation > 0)
        if not self.kept.any():
            raise DataError(f"No time is below truncate_at={cutoff:g}. Choose a later cut-off.")
        fix = (
            "Such a row may end on either side of the cut-off, so truncation would bias the "
            f"curve. Use censor_at={cutoff:g} in its place."
        )
        fault = f"marks a row as censored before truncate_at={cutoff:g}"
        self.origin.refuse(self.kept & ~self.event, "event", fault, fix)
        dropped = counted(np.count_nonzero(~self.kept), "row")
        self.notes.append(f"Truncated at {cutoff:g}, which dropped {dropped} at or beyond it.")

    def start_at(self, cutoff: Any) -> None:
        """Drop the rows recorded before the cut-off, and condition the rest on that."""
        cutoff = positive("start_at", cutoff)
        self.start = self._edge_at(cutoff, "start_at").clip(0)
        early = self._is_below(cutoff)
        self.kept = self.kept & ~early
        if not self.kept.any():
            raise DataError(f"No time is left from start_at={cutoff:g} on. Choose an earlier one.")
        self.lower = np.where(early, self.lower, np.maximum(self.lower, self.start))
        self.upper = np.maximum(self.upper, self.lower)
        self.notes.append(
            f"Started at {cutoff:g}, which dropped {counted(early.sum(), 'row')} before it."
        )

    def end_at_window(self, window: Any) -> None:
        window = positive("window", window)
        fix = "A waiting time is always seen. Leave out people with no event in the window."
        self.origin.refuse(~self.event, "event", "marks a row as censored", fix)
        fix = "Count each time from the start of the window, in the window's own unit."
        late = self.kept & ((self.time > window) | ((self.lower >= window) & (self.upper > window)))
        self.origin.refuse(late, "time", f"is beyond window={window:g}", fix, self.time)
        self.truncation = np.minimum(self.truncation, window)

    def _is_below(self, cutoff: float) -> Flags:
        return self.time < cutoff * (1 - _SLACK)

    def _edge_at(self, cutoff: float, argument: str) -> Floats:
        """Rows are dropped by their recorded time, so the true limit is where that unit begins."""
        edge = np.full(len(self.time), cutoff)
        if self.resolution is not None:
            edge = (np.ceil(cutoff / self.resolution - _SLACK) - self.shift) * self.resolution
        across = (
            self.kept & self.event & self._is_below(cutoff) & (self.upper > edge * (1 + _SLACK))
        )
        fault = f"starts an interval that holds {argument}={cutoff:g}"
        fix = "Choose a cut-off at which the intervals end, or use censor_at at such a time."
        self.origin.refuse(across & (edge > 0), "time", fault, fix, self.time)
        return edge

    def find_top_class(self, whole_length: Flags, counts: Floats, from_upper: bool) -> None:
        """Follow-up ends at a different whole length in each row, and an open top class at one."""
        censored = whole_length & self.kept & ~self.event & ~self.cut_off
        if not censored.any():
            return
        top = self.time[whole_length & self.kept].max()
        at_top = censored & (self.time == top)
        lost = censored & ~at_top
        if not lost.any() and (from_upper or counts[at_top].sum() > 1):
            if self.resolution is not None:
                # The class may begin anywhere in its unit, so that unit's events join it.
                edge = np.where(whole_length, self._start_of(at_top), np.inf)
                fault = f"starts an interval that runs into the unit of the top class, {top:g}"
                self._censor_from(edge, fault, _WITHOUT_ROUNDING)
            self.cut_off = self.cut_off | at_top
            self.notes.append(f"Whole lengths censored at {top:g} were read as an open top class.")
            return
        tallest = np.bincount(np.unique(self.time[lost], return_inverse=True)[1], counts[lost])
        if (
            self.cut_off.any()
            or self.start.any()
            or counts[at_top].sum() > 4 + tallest.max(initial=0)
        ):
            raise DataError(
                "Some whole lengths are censored by the end of follow-up, and there is also a "
                "cut-off or an open top class. Who reaches it then depends on the follow-up, which "
                "whole lengths do not show. Give the time from entry, with time_before=, or leave "
                "out the cut-off (censor_at, start_at)."
            )

    def censor(self, cutoff: float) -> None:
        """Of the rows that outlast the cut-off, keep only that they did."""
        edge = self._edge_below(cutoff)
        fault = f"starts an interval that holds censor_at={cutoff:g}"
        fault += "" if self.resolution is None else ", once that is moved to the edge of a unit"
        hidden = self._censor_from(edge, fault, "Choose a cut-off at which the intervals end.")
        self.time = np.where(self.cut_off, np.minimum(self.time, cutoff), self.time)
        shortened = counted(hidden, "uncensored time")
        self.notes.append(f"Censored at {cutoff:g}, which cut short {shortened}.")

    def _edge_below(self, cutoff: float) -> Floats:
        """Nobody can be placed on one side of a cut-off inside a unit, so it moves to the start."""
        if self.resolution is None:
            return np.full(len(self.time), cutoff)
        units = np.floor(cutoff / self.resolution + self.shift + _SLACK)
        return ((units - self.shift) * self.resolution).clip(0)

    def _start_of(self, rows: Flags) -> Floats:
        """For every row, the last edge of a unit of its own that comes before all of these rows."""
        assert self.resolution is not None
        return self._edge_below(self._unit_of(self.time, self.resolution)[0][rows].min())

    def _censor_from(self, edge: Floats, fault: str, fix: str) -> int:
        """Censor the rows that outlast their edge, and count the events that this hides."""
        beyond = np.where(self.event, self.upper, self.lower) > edge * (1 + _SLACK)
        hidden = beyond & self.event & self.kept
        across = hidden & self.stated & (self.lower < edge * (1 - _SLACK))
        self.origin.refuse(across, "time", fault, fix, self.time)
        self.event, self.cut_off = self.event & ~beyond, self.cut_off | beyond
        self.lower = np.where(beyond, np.minimum(self.lower, edge), self.lower)
        self.upper = np.where(beyond, np.inf, self.upper)
        return int(hidden.sum())

    def finish(self) -> None:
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
