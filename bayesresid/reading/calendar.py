"""Times from when spells began and ended, as dates or as times from onset."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort.columns import Flags, Floats, counted
from bayesresid.cohort.events import Exits
from bayesresid.cohort.units import DAY, seconds_in
from bayesresid.errors import DataError
from bayesresid.reading.cells import as_spans, marks_of
from bayesresid.reading.dates import parse_date, parse_dates
from bayesresid.reading.table import Table

_COMPACT_DATE = re.compile(r"[12]\d{3}(0[1-9]|1[0-2])[0-3]\d")


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column's first cells are mostly numbers or durations, and not dates as 20200131."""
    cells = column.dropna().iloc[:100]
    if as_spans(cells) is not None:
        return True
    texts = [str(cell).removesuffix(".0") for cell in cells]
    numerals = [text for text in texts if marks_of(text) and not _COMPACT_DATE.fullmatch(text)]
    return 2 * len(numerals) > len(texts)


@dataclass(frozen=True)
class Calendar:
    """The date columns of a table, by argument name, and the dates that frame the study."""

    columns: dict[str, str]
    unit: str | None
    prevalent_on: Any
    follow_until: Any
    dayfirst: bool | None
    #: Whether the columns hold times from onset, in place of dates.
    start_stop: bool = False

    def day(self, argument: str) -> float | None:
        value = getattr(self, argument)
        return None if value is None else parse_date(value, argument, self.dayfirst)

    def select(self, table: Table, *, drop_reversed: bool) -> Table:
        """Turn the date columns into days, and keep the spells that the study would have seen."""
        names = list(self.columns.values())
        if self.start_stop:
            days = [table.times(name, self.unit) for name in names]
        else:
            dated = [(table.frame[name], table.origin(date=name)) for name in names]
            days = parse_dates(dated, self.dayfirst)
        frame = table.frame.copy(deep=False)
        for name, values in zip(names, days, strict=True):
            frame[name] = values
        dates = dict(zip(self.columns, days, strict=True))
        entry, exit_ = dates["entry"], dates["exit"]

        start, end = self.day("prevalent_on"), self.day("follow_until")
        if start is not None and end is not None and end <= start:
            raise DataError("follow_until must be later than prevalent_on.")
        seen, notes = np.ones(len(table), dtype=bool), []
        # A comparison with a blank date is false, so such rows stay, to be counted as missing.
        if start is not None:
            seen = ~(entry > start) & ~(exit_ <= start)
            notes.append(
                f"Under way on {self.prevalent_on}: {seen.sum():,} of {len(table):,} spells."
            )
        elif end is not None and not (seen := ~(entry > end)).all():
            notes.append(
                f"Dropped {counted((~seen).sum(), 'row')} entering after {self.follow_until}."
            )
        if not seen.any():
            raise DataError(f"{notes[-1]} That leaves no rows: choose another date.")

        for first, second in (("onset", "entry"), ("entry", "exit")):
            backwards = seen & (dates[second] < dates.get(first, -np.inf))
            if not backwards.any():
                continue
            if not drop_reversed:
                fault = f"is earlier than {self.columns[first]!r}"
                fix = "Correct the values, or drop those rows with drop_reversed=True."
                origin = table.origin(**self.columns)
                origin.refuse(backwards, second, fault, fix, table.frame[self.columns[second]])
            notes.append(f"Dropped {counted(backwards.sum(), 'row')} with {second} before {first}.")
            seen &= ~backwards
        return replace(table, frame=frame).keep(seen).noting(*notes)

    def durations(self, table: Table) -> tuple[Floats, Floats | None, Flags]:
        """The time from entry, the time before it if known, and who outlasted the follow-up."""
        dates = {argument: table.numbers(name) for argument, name in self.columns.items()}
        if (start := self.day("prevalent_on")) is not None:
            dates |= {"onset": dates["entry"], "entry": np.full(len(table), start)}
        outlasted = np.zeros(len(table), dtype=bool)
        if (end := self.day("follow_until")) is not None:
            outlasted = ~(dates["exit"] <= end)
            dates["exit"] = np.where(outlasted, end, dates["exit"])
        if self.start_stop:
            return dates["exit"] - dates["entry"], dates["entry"], outlasted

        def between(first: str, second: str) -> Floats:
            # Fractions of a day are inexact, and two hours must not come out as 1.99999999997.
            return np.round((dates[second] - dates[first]) * DAY, 4) / seconds_in(self.unit)

        before = between("onset", "entry") if "onset" in dates else None
        return between("entry", "exit"), before, outlasted

    def censored(self, exits: Exits, outlasted: Flags, is_open: Flags) -> Exits:
        """The exits that had been seen when the follow-up ended."""
        if not outlasted.any():
            return exits
        open_ones = f", {is_open.sum():,} of them with no exit date" if is_open.any() else ""
        note = f"Censored on {self.follow_until}: {counted(outlasted.sum(), 'row')}{open_ones}."
        return replace(exits, event=exits.event & ~outlasted, notes=(*exits.notes, note))
