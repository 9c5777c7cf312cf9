"""Covariate values that would decide an effect alone: slips, and codes for "unknown"."""

import re

import numpy as np

from bayesresid.cohort.columns import Flags, Floats

# 99, 998, 9997, 999.9, 888 and the like, with either sign; and 9, -9, -8 and -7.
_CODE = re.compile(r"-?(9+[6-9]|9{2,}\.9+|8{2,}|7{2,})|9|-[789]")
#: At most this many distinct values at one end can be outlying together.
_MOST_VALUES = 5


def missing_codes(values: Floats) -> Flags:
    """Rows with a usual code for "unknown" that lies well apart from all the other values."""
    distinct = np.unique(values)
    usual = np.ones(len(distinct), bool)
    for end in (np.arange(len(distinct)), np.arange(len(distinct))[::-1]):
        for place in end[:_MOST_VALUES]:
            if not _CODE.fullmatch(f"{distinct[place]:.10g}"):
                break
            usual[place] = False
    if usual.sum() < 2:
        return np.zeros(len(values), bool)
    low, high = distinct[usual][[0, -1]]
    # A code lies above the real values, unless it is negative.
    codes = distinct[~usual & ((distinct > high) | (distinct < 0))]
    gaps = np.maximum(codes - high, low - codes) / (high - low)
    # A count may well be 9, whereas a lone negative number is suspect at a short distance.
    # The range of a few rows understates that of their population.
    least = np.where(codes == 9, 2.5, np.where((codes < 0) & (low >= 0), 0.2, 1.0))
    least *= 1 + 10 / len(values)
    return np.isin(values, codes[gaps > least])


def outliers(values: Floats) -> Flags:
    """A few rows that are far from the rest, on the values' own scale and on a logarithmic one.

    A skewed covariate often has one value far beyond the next, but not in logarithms.
    """
    ordered = np.sort(values)
    return (values > _last_usual(ordered)) | (-values > _last_usual(-ordered[::-1]))


def _last_usual(ordered: Floats) -> float:
    n = len(ordered)
    steps = np.flatnonzero(np.diff(ordered) > 0) + 1
    for first in steps[steps >= n - max(1, n // 20)][-4 * _MOST_VALUES :]:
        rest, suspect = ordered[:first], ordered[first]
        if not 0 < 4 * (rest[-1] - rest[0]) < suspect - rest[-1]:
            continue
        # Measured from the lower quartile, so that neither the origin nor a heap of zeros matters.
        origin = rest[len(rest) // 4] if rest[len(rest) // 4] < rest[-1] else rest[0]
        above = rest[rest > origin] - origin
        reach, leap = np.log(np.array([above[-1], suspect - origin]) / np.median(above))
        # Few rows show little of a tail, so they need a longer leap.
        if len(above) >= 5 and leap > (2.2 + 40 / len(above)) * reach:
            return float(rest[-1])
    return np.inf
