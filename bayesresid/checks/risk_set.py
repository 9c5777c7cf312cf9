"""With delayed entry, were enough people at risk all along the curve?"""

import numpy as np

from bayesresid.checks.finding import Finding
from bayesresid.observation.spec import ModelSpec
from bayesresid.results import curves
from bayesresid.results.curves import Curve
from bayesresid.results.display import number
from bayesresid.results.spells import Spells, breaks

_FEW = 10
#: A thin period matters if this share of people have the event in it, or it is this share of time.
_LARGEST_FALL, _LONGEST = 0.1, 0.3


def risk_set(spec: ModelSpec, curve: Curve) -> Finding:
    """Every risk set is thin as it begins and ends, so only a period that matters is flagged.

    An error there is carried into the whole of the later curve. The end is left to extrapolation.
    """
    table = Spells.of(spec.cohort, spec.start).table(spec.cohort.counts)
    if not (ample := table.at_risk >= _FEW).any():
        return Finding(
            False,
            f"At no time were {_FEW} people at risk together, so the curve rests on very few.",
            "Show the numbers at risk beside the curve, and treat it as a rough guide.",
        )
    last = np.flatnonzero(ample)[-1]
    times, end = np.r_[spec.start, table.times], table.times[last]
    changes = np.flatnonzero(np.diff(np.r_[False, ~ample[:last], False]))
    periods = times[changes].reshape(-1, 2)
    resumes = periods.max(initial=spec.start)
    found = f"At least {_FEW} people were at risk from {number(resumes)} to {number(end)}."
    if resumes == spec.start:
        return Finding(True, found)

    # One period for each dip would be slow where the risk set hovers about the limit.
    periods = periods[np.argsort(np.diff(periods)[:, 0])[-20:]]
    levels = curve.thinned(200).values(curves.survival, periods.ravel())
    fall = -np.diff(levels.interval(0.5, mean=True)["estimate"].reshape(-1, 2)).sum()
    gaps = breaks(table, spec.cohort.scale)
    gaps = gaps[gaps[:, 1] <= end]
    begin, until = periods[-1]
    if len(gaps):
        begin, until = gaps[np.diff(gaps).argmax()]
        found = f"The risk set empties at {number(begin)}" + (
            f", and nobody is at risk again until {number(until)}." if until > begin else "."
        )
        until = times[1:][ample & (table.times > until)][0]
    elif fall > _LARGEST_FALL or np.diff(periods).sum() > _LONGEST * (end - spec.start):
        found = (
            f"Fewer than {_FEW} people were at risk from {number(begin)} to {number(until)}. The "
            f"curve falls by {100 * fall:.0f} percentage points while so few are at risk."
        )
    else:
        return Finding(True, found)
    return Finding(
        False,
        f"{found} The data say little of that period, and all of the later curve depends on it.",
        f"Report survival among those who reach a later time, with given={until:.4g}.",
    )
