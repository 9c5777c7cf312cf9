"""Dates in any usual spelling, as days since 1970."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort.columns import Floats, Origin, factorize
from bayesresid.cohort.units import DAY
from bayesresid.errors import DataError
from bayesresid.reading.cells import marks_of
from bayesresid.reading.placeholders import placeholders

_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4})((?:[ T,].*)?)")
_HAS_YEAR_AND_DAY = re.compile(
    r"(?=.*(?<!\d)[1-9]\d{3}(?!\d))(?=.*(?<![\d:])\d{1,2}(?![\d:]| ?[ap]m\b)).*", re.I
)
_ISO = re.compile(r"(\d{8}|\d{4}([-/. ])\d\d?\2\d\d?)(?![\d.])")
_HAS_MONTH = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.I)
_YEAR_FIRST = re.compile(r"\d{4}-(\d\d)-(\d\d)(?: 00:00:00)?")
_ZONED = re.compile(r"(.*\d:\d\d(?:\.\d+)?(?: ?[AP]M)?) ?(?:Z|UTC|GMT|([-+])([01]\d):?([0-5]\d)?)")
_SPELLING = "Write dates in full, as in 2020-01-31, with a day and a four-digit year."


def parse_dates(columns: Sequence[tuple[pd.Series, Origin]], dayfirst: bool | None) -> list[Floats]:
    """Each column as days. One date with a day above 12 settles the order for all the columns."""
    coded = [factorize(column) if column.dtype.kind != "M" else None for column, _ in columns]
    texts = [[_text(cell) for cell in pair[1]] if pair else [] for pair in coded]
    if dayfirst is None:
        dayfirst = _order(text for column in texts for text in column)
    read = [
        _from_moments(column)
        if pair is None
        else _from_text(cells, pair[0], column, origin, dayfirst)
        for (column, origin), pair, cells in zip(columns, coded, texts, strict=True)
    ]
    for (column, origin), (days, _) in zip(columns, read, strict=True):
        fix = "Leave an unknown date blank. For an open end, also give follow_until=."
        origin.refuse(placeholders(days), "date", "is a placeholder", fix, column)
    return _on_one_clock(read)


def parse_date(value: Any, argument: str, dayfirst: bool | None) -> float:
    """An option that is one date."""
    try:
        day = parse_dates([(pd.Series([str(value)]), Origin())], dayfirst)[0][0]
    except DataError as error:
        raise DataError(f"{argument}={value!r} is not a clear date. {_SPELLING}") from error
    return float(day)


def _on_one_clock(columns: list[tuple[Floats, Floats]]) -> list[Floats]:
    """Local times, with their offsets from UTC, as times on the clock that most of them use.

    Midnights are dates, whose differences must stay whole across summer time.
    """
    local, offset = (np.concatenate(part) for part in zip(*columns, strict=True))
    zoned = ~np.isnan(offset)
    if not (local[zoned] % 1).any():
        return [days for days, _ in columns]
    offsets, counts = np.unique(offset[zoned], return_counts=True)
    return [days + np.nan_to_num(offsets[counts.argmax()] - own) for days, own in columns]


def _from_moments(column: pd.Series) -> tuple[Floats, Floats]:
    """Local times, and their offsets from UTC where they have a zone."""
    moments = pd.Series(pd.DatetimeIndex(column))
    if moments.dt.tz is None:
        return _days(moments), np.full(len(column), np.nan)
    local = moments.dt.tz_localize(None)
    offset = (local - moments.dt.tz_convert(None)).dt.total_seconds() / DAY
    return _days(local), offset.to_numpy()


def _without_zone(text: str) -> tuple[str, float]:
    if not (match := _ZONED.fullmatch(text)):
        return text, np.nan
    seconds = 3600 * int(match[3] or 0) + 60 * int(match[4] or 0)
    return match[1], (-seconds if match[2] == "-" else seconds) / DAY


def _half_converted(texts: list[str]) -> list[bool]:
    """The dates that a spreadsheet left as text, if it seems to have misread the others.

    Where it expects the month first it turns 03/04 into 4 March, and cannot convert 25/04.
    """
    left = [_YEAR_LAST.fullmatch(text) for text in texts]
    converted = [match for text in texts if (match := _YEAR_FIRST.fullmatch(text))]
    early = [match for match in converted if int(match[2]) <= 12]
    suspect = (
        any(match[1] != match[2] for match in early)
        and len(early) >= 0.9 * len(converted)
        and all(max(int(match[1]), int(match[3])) > 12 for match in left if match)
    )
    return [suspect and match is not None for match in left]


def _text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _order(texts: Iterable[str]) -> bool | None:
    """Whether the day comes first, or None if the dates do not tell."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    day_first = any(int(match[1]) > 12 for match in matches)
    month_first = any(int(match[3]) > 12 for match in matches)
    if day_first != month_first:
        return day_first
    # No country writes the month first with full stops.
    return True if not day_first and all(match[2] == "." for match in matches) else None


def _from_text(
    texts: list[str], codes: Any, column: pd.Series, origin: Origin, dayfirst: bool | None
) -> tuple[Floats, Floats]:
    def refuse(flags: Any, fault: str, fix: str) -> None:
        origin.refuse(np.append(flags, False).astype(bool)[codes], "date", fault, fix, column)

    fix = (
        "A spreadsheet seems to have converted the other dates with day and month swapped. "
        "Import the original file again, with this column as text."
    )
    refuse(_half_converted(texts), "is text among converted dates", fix)
    if dayfirst is None:
        unclear = [bool((m := _YEAR_LAST.fullmatch(t)) and int(m[1]) != int(m[3])) for t in texts]
        fix = "Say whether the day comes first with dayfirst=True or dayfirst=False."
        refuse(unclear, "does not settle the order of day and month", fix)

    def year_first(text: str) -> str:
        if not (match := _YEAR_LAST.fullmatch(text)):
            return text
        day, month = (match[1], match[3]) if dayfirst else (match[3], match[1])
        return f"{match[4]}-{month:0>2}-{day:0>2}{match[5]}"

    def read(cells: list[str | None], style: str) -> Floats:
        series = pd.Series(cells, dtype=object)
        return _days(pd.to_datetime(series, format=style, errors="coerce", utc=True))

    # The parsers would quietly complete a partial date, and swap an impossible month for the day.
    parts = [_without_zone(year_first(text)) for text in texts]
    texts, offsets = [text for text, _ in parts], [offset for _, offset in parts]
    days = read([text if _ISO.match(text) else None for text in texts], "ISO8601")
    rest = [i for i in np.flatnonzero(np.isnan(days)) if _is_whole_date(texts[i])]
    days[rest] = read([texts[i] for i in rest], "mixed")
    fix = (
        "Programs count days from different dates: format the column as dates, and save again. "
        'If these are ages or times from onset, give design="delayed-entry", and no other dates.'
    )
    unread = zip(np.isnan(days), texts, strict=True)
    refuse([failed and bool(marks_of(text)) for failed, text in unread], "is a bare number", fix)
    refuse(np.isnan(days), "is not a date", _SPELLING)
    return np.append(days, np.nan)[codes], np.append(offsets, np.nan)[codes]


def _is_whole_date(text: str) -> bool:
    if numeric := re.match(r"\d{4}\D(\d\d?)\D\d", text):
        return int(numeric[1]) <= 12
    return bool(_HAS_MONTH.search(text) and _HAS_YEAR_AND_DAY.fullmatch(text))


def _days(dates: pd.Series) -> Floats:
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.array((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
