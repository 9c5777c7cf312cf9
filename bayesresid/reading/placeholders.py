"""Dates that stand for "unknown" or "not yet"."""

import numpy as np

from bayesresid.cohort.columns import Flags, Floats


def _days(*dates: str) -> Floats:
    return np.array(dates, "M8[D]").astype(float)


_FIRST, _LAST = _days("1200-01-01", "2200-01-01")
#: The zeros and limits of databases and statistical programs, and what data managers type.
_USUAL = _days(
    *("1582-10-14", "1582-10-15", "1600-01-01", "1601-01-01", "1677-09-21", "1677-09-22"),
    *("1700-01-01", "1753-01-01", "1800-01-01", "1840-12-31", "1858-11-17", "1888-08-08"),
    *("1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01", "1904-01-01", "1909-09-09"),
    *("1911-11-11", "1960-01-01", "1969-12-31", "1970-01-01", "2079-06-06", "2099-09-09"),
    *(f"{year}-{day}" for year in range(2049, 2200) for day in ("01-01", "12-31")),
)
_YEAR = 365.25


def placeholders(days: Floats) -> Flags:
    """Dates beyond belief, and the usual placeholders if they lie well outside the other dates."""
    day = np.floor(days)
    absurd, usual = (day < _FIRST) | (day >= _LAST), np.isin(day, _USUAL)
    if not usual.any() or not len(others := np.unique(day[~(absurd | usual | np.isnan(day))])):
        return absurd
    spacing = np.median(np.diff(others)) if len(others) > 1 else 10 * _YEAR
    margin = max(5 * _YEAR, 3 * float(spacing))
    return absurd | (usual & ((day < others[0] - margin) | (day > others[-1] + margin)))
