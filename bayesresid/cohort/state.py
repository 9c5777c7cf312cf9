"""From the arguments of `Cohort` to its attributes, with every check on the way."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesresid.cohort.coarsening import Intervals
from bayesresid.cohort.columns import (
    Floats,
    Origin,
    as_floats,
    check_rows,
    counted,
    numbers,
    vector,
)
from bayesresid.cohort.design import check_options, designs_and_onsets
from bayesresid.cohort.events import read_exits
from bayesresid.cohort.frames import covariate_frame
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.cohort.schemes import Law, present, scheme_codes, trait
from bayesresid.cohort.units import in_unit
from bayesresid.cohort.weighting import weighting
from bayesresid.errors import DataError
from bayesresid.validation import positive

_FROM_INTERVALS = (
    *("time", "event", "lower", "upper", "start", "truncation", "cut_off"),
    *("before", "before_width"),
)
ARRAYS = (
    *(*_FROM_INTERVALS, "time_before", "design", "cause"),
    *("counts", "weights", "stratum", "cluster", "stratum_size"),
)


def state_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes of the cohort that these arguments describe."""
    origin, unit = given["origin"] or Origin(), given["unit"]
    time, upper, time_before = (
        in_unit(given[name], name, origin, unit) for name in ("time", "upper", "time_before")
    )
    times = numbers(time, "time", origin, blanks=upper is not None)
    n = len(times)
    if n == 0:
        raise DataError("There are no rows. Give at least one time.")
    check_rows(n)
    designs, before, onset_notes = designs_and_onsets(given["design"], time_before, origin, n)
    scheme = scheme_codes(designs, ~np.isnan(before))
    onset_rate = OnsetRate.of(given["growth"], given["onset_counts"])
    check_options(present(scheme), onset_rate=bool(onset_rate), window=given["window"] is not None)
    ends = None
    if upper is not None:
        ends = as_floats(vector(upper, "upper", origin, n), "upper", origin)
        times[np.isnan(times) & np.isfinite(ends)] = 0.0  # left censoring
        origin.refuse_missing(np.isnan(times), "time")
    exits = read_exits(
        given["event"],
        given["event_value"],
        given["censored_value"],
        origin,
        implied=np.ones(n, bool) if ends is None else np.isfinite(ends),
        optional=~trait("followed", scheme) | (ends is not None),
        schemes=present(scheme),
    )
    state = weighting(
        given["counts"], given["weights"], given["strata"], given["clusters"], origin, n
    )
    people = state["counts"]
    if state["weights"] is not None:
        people = people * state["weights"]
        people *= state["counts"].sum() / (people.sum() or 1.0)

    intervals = Intervals.recorded(times, exits.event, ends, before, origin)
    _coarsen(intervals, given, scheme, state["counts"], people)
    if onset_rate is not None and onset_rate.ends:
        _refuse_without_onsets(intervals, onset_rate, scheme, people)

    state |= {name: getattr(intervals, name) for name in _FROM_INTERVALS}
    state |= {"time_before": before, "design": designs, "onset_rate": onset_rate}
    cause = None if exits.cause is None else np.where(intervals.event, exits.cause, -1)
    state |= {"cause": cause, "causes": exits.causes}
    state["_covariates"] = covariate_frame(given["covariates"], n)
    notes = [*origin.notes, *exits.notes, *onset_notes, *intervals.notes]
    if (empty := people == 0).any():
        notes.append(f"Dropped {counted(empty.sum(), 'row')} with a count or weight of 0.")
    if not (kept := intervals.kept & ~empty).all():
        state = rows_of(state, np.flatnonzero(kept))
    if not state["event"].any():
        raise DataError(
            f"{origin.name('event')} marks no events among the {counted(kept.sum(), 'row')} "
            "kept, and censored rows alone cannot give a curve. Check its coding "
            "(event_value=) and any cut-off."
        )
    return state | {"unit": None if unit is None else str(unit), "notes": tuple(notes)}


def rows_of(state: dict[str, Any], rows: NDArray[np.intp]) -> dict[str, Any]:
    taken = state | {name: state[name][rows] for name in ARRAYS if state[name] is not None}
    if state["_covariates"] is not None:
        taken["_covariates"] = state["_covariates"].take(rows).reset_index(drop=True)
    return taken


def _coarsen(
    intervals: Intervals,
    given: Mapping[str, Any],
    scheme: NDArray[np.int8],
    counts: Floats,
    people: Floats,
) -> None:
    """Apply the rounding and the cut-offs, whose order matters. `people` are weighted counts."""
    whole_length, censor_at = trait("whole_length", scheme), given["censor_at"]
    latest = np.inf if censor_at is None else positive("censor_at", censor_at)
    if given["rounding"] is not None or given["resolution"] is not None:
        intervals.round(given["rounding"], given["resolution"], people, latest)
    if given["truncate_at"] is not None:
        intervals.truncate(given["truncate_at"])
    if given["start_at"] is not None:
        intervals.start_at(given["start_at"])
    if given["window"] is not None:
        intervals.end_at_window(given["window"])
    if given["truncate_at"] is None and not whole_length.any():
        intervals.censor_before_close(latest)
    if censor_at is not None:
        intervals.censor(latest)
    intervals.find_top_class(whole_length, counts, given["upper"] is not None)
    intervals.finish()


def _refuse_without_onsets(
    intervals: Intervals, rate: OnsetRate, scheme: NDArray[np.int8], people: Floats
) -> None:
    """An interval from onset in which no onset can lie has no chance under any lifetime."""
    law = trait("law", scheme)
    earliest = np.where(law == Law.AGE, intervals.lower, 0.0)
    latest = np.minimum(intervals.upper, np.maximum(rate.horizon, intervals.lower) + 1)
    read = np.isin(law, (Law.AGE, Law.WHOLE)) & (intervals.upper > intervals.lower)
    read &= intervals.kept & (people > 0)
    none = read & (rate.cumulative(latest) <= rate.cumulative(earliest))
    fix = (
        "Check that `before` counts back from entry in the times' own unit, or merge that period "
        "with the next."
    )
    fault = "puts an onset in a period in which onset_counts has none"
    intervals.origin.refuse(none, "time", fault, fix, intervals.time)
